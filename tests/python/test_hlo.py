"""Programs give the same results as an HloModuleProto, which JAX writes here, as in StableHLO."""

import subprocess

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax import lax
from jax._src.lib import _jax

X = np.linspace(-2, 3, 24, dtype=np.float32).reshape(4, 6)
IMAGES = np.sin(np.arange(2 * 4 * 7 * 6, dtype=np.float32)).reshape(2, 4, 7, 6)
POSITIVE = X[:, :4] @ X[:, :4].T + np.eye(4, dtype=np.float32)


def constants(x):
    dtypes = [bool, "i1", "i2", "i4", "u1", "u2", "u4", "f2", "c8", jnp.bfloat16, jnp.int4]
    dtypes += [jnp.float8_e4m3fn, jnp.float8_e5m2, jnp.float4_e2m1fn]
    steps = np.array([0, 1, 2, 3, 4, 6])
    arrays = (lax.optimization_barrier(jnp.asarray(steps.astype(dtype))) for dtype in dtypes)
    return [x * jnp.real(array).astype(x.dtype) for array in arrays]


def convolution_gradients(images):
    def loss(images, kernel):
        features = lax.conv_general_dilated(
            images, kernel, (2, 1), ((1, 0), (2, 1)), (1, 2), (2, 1), feature_group_count=2
        )
        return (
            lax.reduce_window(features, -np.inf, lax.max, (1, 1, 2, 3), (1, 1, 1, 2), "SAME") ** 2
        ).sum()

    return jax.grad(loss, (0, 1))(images, images[:, :2, :2, :3])


def control_flow(x):
    count, grown = lax.while_loop(lambda s: s[1].sum() < 99, lambda s: (s[0] + 1, s[1] * 2), (0, x))
    chosen = lax.switch(count - 3, [jnp.sin, jnp.cos, jnp.tanh], grown)
    return count, chosen, lax.scan(lambda total, row: (total + row, total), x[0], x)[1]


PROGRAMS = {
    "constants": (constants, X),
    "elementwise": (lambda x: (lax.erf(x), jnp.arcsinh(x), lax.reduce_precision(x, 4, 3)), X),
    "movement": (lambda x: lax.pad(x.T[::-2, 1:], 7.0, [(1, -1, 2), (0, 2, 0)]), X),
    "indexing": (lambda x: jax.vmap(lambda r, i: r[i] + r.at[i].mul(3))(x, jnp.arange(4)), X),
    "reductions": (lambda x: (x.argmax(1), x.sum(0), jnp.cumsum(x, 1), (x > 0).any(1)), X),
    "sorting": (lambda x: (jnp.argsort(jnp.sin(x), 0), *lax.top_k(jnp.cos(x), 2)), X),
    "zeros in order": (lambda x: jnp.signbit(lax.sort(-x * 0)), X),
    "products": (lambda x: jnp.einsum("abij,abkj->aik", x, x, precision="highest"), IMAGES),
    "convolution": (convolution_gradients, IMAGES),
    "control flow": (control_flow, X),
    "fft": (lambda x: jnp.fft.irfft(jnp.fft.rfft(x) ** 2), X),
    "bits": (lambda x: lax.rng_bit_generator(x[:, 0].view(np.uint32), (5,))[1], X),
    "solve": (
        lambda a: lax.linalg.triangular_solve(a, a.T, lower=True, transpose_a=True),
        POSITIVE,
    ),
}


def as_hlo(text, tupled):
    module = _jax.mlir.mlir_module_to_xla_computation(text, tupled, True)
    return module.as_serialized_hlo_module_proto()


@pytest.mark.parametrize("tupled", [False, True])
@pytest.mark.parametrize("name", PROGRAMS)
def test_hlo_gives_what_stablehlo_does(name, tupled, platform, device, tmp_path):
    function, x = PROGRAMS[name]
    lowered = jax.jit(function).lower(x)
    expected = jax.tree.leaves(lowered.compile()(x))
    (tmp_path / "program.pb").write_bytes(as_hlo(lowered.as_text(debug_info=True), tupled))
    np.save(tmp_path / "x.npy", x)

    outputs = [f"--output={i}.npy" for i in range(len(expected))]
    command = ["tenon", "run", "program.pb", "--platform", platform, "--input=x.npy", *outputs]
    subprocess.run(command, cwd=tmp_path, check=True)
    for i, value in enumerate(expected):
        np.testing.assert_array_equal(np.load(tmp_path / f"{i}.npy"), value, strict=True)


def test_rng_draws_anew_in_each_iteration_and_each_execution(device):
    """TensorFlow's dropout and its initial weights count on that."""

    def row(*_):
        return None, lax.rng_uniform(0.0, 1.0, (8,))

    draw = jax.jit(lambda: lax.scan(row, None, length=3)[1])
    assert len(np.unique(np.concatenate([draw(), draw()]), axis=0)) == 6


def test_a_scatter_drops_a_window_that_is_partly_outside(platform):
    def update(starts):
        numbers = lax.ScatterDimensionNumbers((1,), (), (0,))
        return lax.scatter_add(jnp.zeros(4), starts, jnp.ones((2, 2)), numbers)

    text = jax.jit(lambda: update(np.int32([[0], [3]]))).trace().lower(lowering_platforms=("tpu",))
    command = ["tenon", "run", "-", "--platform", platform]
    output = subprocess.check_output(command, input=as_hlo(text.as_text(), tupled=False))
    assert output.splitlines()[1] == b"[1, 1, 0, 0]"
