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
    assert 1 <= len(re.findall("launch.*dynamic_update_slice", loop)) <= 3
    assert "copy" not in loop
