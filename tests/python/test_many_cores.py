"""Kernels that are cut for a large machine have tasks for it, and give a small machine's bits."""

import re

SCRIPT = """
    import hashlib, jax, jax.numpy as jnp, numpy as np
    from jax import lax
    jax.config.update("jax_enable_x64", True)
    rng = np.random.default_rng(0)

    def floats(*shape):
        return rng.normal(size=shape).astype(np.float32)

    def product(a, b):
        return a @ b

    def weight_gradient(x, y):
        return x.T @ y

    def convolution(x, w):
        return jnp.tanh(lax.conv(x, w, (1, 1), "SAME"))

    def order(x):
        return jnp.argsort(x, axis=0)

    def stacks(x):
        def step(v, _):
            return v * 1.5, (v + 1, v > 0, (v * v).astype(jnp.float16), v[::-1], v[:, :300] - 2)

        return lax.scan(step, x, length=3)[1]

    few = rng.integers(-2, 3, 300_007)  # The greatest key of each type is that of padding too.
    rows = [floats(1 << 20), floats(70_001, 3), few.astype(np.uint8), few + (2**63 - 3)]
    for x in rows:
        np.testing.assert_array_equal(jax.jit(order)(x), np.argsort(x, 0, kind="stable"))
    x = few.astype(np.float32) + rng.integers(500, size=few.size)
    for k in (1, 37, 700, 290_000):
        np.testing.assert_array_equal(lax.top_k(x, k)[1], np.argsort(-x, kind="stable")[:k])

    results = [
        jax.jit(product)(floats(1024, 1024), floats(1024, 1024)),
        jnp.einsum("bik,bjk->bij", floats(3, 301, 170), floats(3, 205, 170)),
        jax.jit(weight_gradient)(floats(8192, 128), floats(8192, 384)),
        *jax.jit(stacks)(floats(256, 500)),
        jax.nn.softmax(floats(200, 333)),
        jnp.sum(floats(600, 500), axis=0),
        jax.jit(lax.dynamic_update_slice)(floats(3, 400, 130), floats(1, 400, 130), (1, 0, 0)),
        jax.jit(convolution)(floats(2, 24, 19, 23), floats(70, 24, 3, 3)),
    ]
    print([hashlib.sha1(np.asarray(result)).hexdigest() for result in results])
"""


def test_the_cut_follows_the_cores_and_changes_no_bit(python, tmp_path):
    def run(cores, **variables):
        variables |= {"TENON_CPU_CORES": cores, "TENON_THREADS": cores}
        return python(SCRIPT, JAX_PLATFORMS="tenon_cpu", **variables)

    assert run(64, TENON_DUMP_DIR=tmp_path) == run(2)
    for name in ("product", "weight_gradient", "order"):
        kernels = min(tmp_path.glob(f"*jit_{name}*/*.kernels")).read_text()
        tasks = [int(count) for count in re.findall(r": (\d+) tasks", kernels)]
        assert max(tasks) >= 56
        assert name != "order" or 64 in tasks  # The runs.
    loop = next(tmp_path.glob("*jit_stacks*/*.plan")).read_text().partition("repeat")[2]
    assert len(re.findall("\n      launch.*dynamic_update_slice", loop)) == 5  # Side by side.
    assert "copy" not in loop


SIDE_BY_SIDE = """
    import jax, jax.numpy as jnp, numpy as np
    from jax import lax
    rng = np.random.default_rng(0)
    x, *weights = rng.integers(-3, 4, (4, 192, 192)).astype(np.float32)

    def heads(x, weights):
        return [x @ w for w in weights]

    def chain(x, weights):
        return x @ weights[0] @ weights[1] % 7 @ weights[2]

    def barred(x, weights):
        first = x @ weights[0]
        x, second = lax.optimization_barrier((x, first))
        return x @ weights[1], second

    def reuse(x, weights):  # The later products could take the memory that the earlier ones read.
        y, z = x @ weights[0] % 7, x @ weights[1] % 7
        return (y @ weights[2]) % 5 @ ((z @ weights[2]) % 5)

    def swap(x, weights):  # Each product overwrites what the other reads.
        step = lambda _, pair: (pair[1] @ weights[0] % 7, pair[0] @ weights[1] % 7)
        return lax.fori_loop(0, 3, step, (x, x.T))

    for function in (heads, chain, barred, reuse, swap):
        with jax.disable_jit():
            wanted = function(jnp.asarray(x), weights)
        for _ in range(5):
            np.testing.assert_array_equal(jax.jit(function)(x, weights), wanted)
"""


def test_only_independent_kernels_run_side_by_side(python, tmp_path):
    many = {"TENON_CPU_CORES": 16, "TENON_THREADS": 16, "TENON_DUMP_DIR": tmp_path}
    python(SIDE_BY_SIDE, JAX_PLATFORMS="tenon_cpu", **many)

    def batches(name):
        plan = next(tmp_path.glob(f"*jit_{name}*/*.plan")).read_text()
        found = re.findall(r"^( +)side by side\n((?:\1  launch.*\n)+)", plan, re.MULTILINE)
        return [launches.count("launch") for _, launches in found]

    assert batches("heads") == [3]
    assert batches("chain") == batches("barred") == []
    assert batches("reuse") == [2, 2]
