"""Products of narrow factors on each form of matrix unit: the real one, or its portable form."""

from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax import lax

# One of each packing and tile, and whatever the processor has.
UNITS = {
    "integers": ["native", "amx_int8", "avx512_vnni", "neon_i8mm"],
    "floats": ["native", "amx_bf16", "avx512_bf16", "neon_bfmmla"],
}


@pytest.mark.parametrize(("kind", "unit"), [(kind, u) for kind in UNITS for u in UNITS[kind]])
def test_narrow_products_match_f64(python, kind, unit):
    script = Path(__file__).with_name("narrow_products.py")
    python(script, kind, JAX_PLATFORMS="tenon_cpu,cpu", TENON_MATRIX_UNITS=unit)


def test_a_dot_algorithm_rounds_its_operands(device):
    a, b = np.random.default_rng(0).uniform(0.5, 1, (2, 64, 64)).astype(np.float32)
    rounded_a, rounded_b = (x.astype(jnp.bfloat16).astype(np.float64) for x in (a, b))
    presets = lax.DotAlgorithmPreset
    for precision, want in [
        (None, a.astype(np.float64) @ b),
        (presets.BF16_BF16_F32, rounded_a @ rounded_b),
        (presets.BF16_BF16_F32_X6, a.astype(np.float64) @ b),
    ]:
        np.testing.assert_allclose(jnp.dot(a, b, precision=precision), want, rtol=2e-6)


@pytest.mark.parametrize("rows", [1, 3, 11])
@pytest.mark.parametrize("weights", [np.float32, jnp.bfloat16, np.int8, jnp.int4])
def test_few_rows_times_large_weights(rows, weights):
    is_integer = jnp.issubdtype(weights, np.integer)
    inputs, sums = (np.int8, np.int32) if is_integer else (weights, np.float32)

    def layer(x, w, bias):
        return jnp.maximum(jnp.matmul(x, w.astype(inputs), preferred_element_type=sums) + bias, 0)

    rng = np.random.default_rng(0)
    x, w, bias = (
        rng.integers(-128, 128, (rows, 1031)),
        rng.integers(-8, 8, (1031, 1050)),
        rng.integers(-99, 99, (rows, 1050)),
    )
    x[0], w[:, 0] = -128, -8  # The largest sum.
    with jax.default_device(jax.devices("tenon_cpu")[0]):
        got = jax.jit(layer)(x.astype(inputs), w.astype(weights), bias.astype(sums))
    np.testing.assert_array_equal(got, np.maximum(x @ w + bias, 0))


CODEBOOK = np.linspace(-2, 1.75, 16, dtype=np.float32)[np.arange(16) * 7 % 16]
FOUR_BIT_FORMATS = {
    "codebook": lambda nibbles: jnp.asarray(CODEBOOK)[nibbles],
    "offset": lambda nibbles: (nibbles.astype(np.float32) - 8) / 4,
    "float": lambda nibbles: nibbles.astype(jnp.uint4).view(jnp.float4_e2m1fn).astype(np.float32),
}


@pytest.mark.parametrize("word", [np.uint8, np.uint32])
@pytest.mark.parametrize("form", FOUR_BIT_FORMATS)
def test_nibbles_that_a_program_unpacks_itself(form, word):
    def layer(x, words):
        shifts = range(0, 8 * words.itemsize, 4)
        return sum(x @ FOUR_BIT_FORMATS[form](words >> shift & 15) for shift in shifts)

    rng = np.random.default_rng(0)
    x = rng.integers(-4, 4, (1, 300)).astype(np.float32)
    words = rng.integers(0, np.iinfo(word).max, (300, 557), word, endpoint=True)
    got, want = (
        jax.jit(layer)(*jax.device_put((x, words), jax.devices(name)[0]))
        for name in ("tenon_cpu", "cpu")
    )
    np.testing.assert_array_equal(got, want)


@pytest.mark.parametrize("rows", [1, 4, 100])
@pytest.mark.parametrize("dtype", [np.float32, jnp.bfloat16])
def test_weights_are_dequantized_inside_the_product(rows, dtype):
    def layer(x, values, scales):
        weights = values.astype(dtype) * scales.astype(dtype)
        return jnp.matmul(x, weights.reshape(-1, 2048), preferred_element_type=np.float32)

    rng = np.random.default_rng(0)
    x = rng.integers(-4, 4, (rows, 1024)).astype(dtype)
    values = rng.integers(-8, 8, (32, 32, 2048)).astype(jnp.int4)
    scales = rng.integers(1, 8, (32, 1, 2048)).astype(np.float16) / 4
    with jax.default_device(jax.devices("tenon_cpu")[0]):
        compiled = jax.jit(layer).lower(x, values, scales).compile()
        assert compiled.memory_analysis().temp_size_in_bytes < values.size
        weights = (values.astype(np.float32) * scales).reshape(-1, 2048)
        np.testing.assert_array_equal(compiled(x, values, scales), x.astype(np.float32) @ weights)
