"""The functions that JAX would expand, and Fourier transforms with large prime factors."""

import math

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax import lax
from jax.sharding import Mesh, NamedSharding, PartitionSpec
from numpy.testing import assert_allclose, assert_array_equal

RNG = np.random.default_rng(0)
SPECIAL = [0.0, -0.0, 1.0, -1.0, 2.0, -2.0, -1e4, np.inf, -np.inf, np.nan]

lgamma = np.vectorize(math.lgamma)


def on_xla(function, *arguments):
    with jax.default_device(jax.devices("cpu")[0]):
        return np.asarray(jax.jit(function)(*arguments))


def flops(function, *arguments):
    return jax.jit(function).lower(*arguments).compile().cost_analysis()["flops"]


def complex_normal(dtype, *shape):
    return (RNG.standard_normal(shape) + 1j * RNG.standard_normal(shape)).astype(dtype)


@pytest.mark.parametrize("dtype", [jnp.bfloat16, np.float16, np.float32, np.float64])
@pytest.mark.parametrize("name", ["bessel_i1e", "digamma", "erf_inv", "lgamma", "logistic"])
def test_a_real_function_agrees_with_xla(device, name, dtype):
    function = getattr(lax, name)
    x = np.array([*SPECIAL, *RNG.uniform(-1, 1, 100), *RNG.normal(0, 5, 100)], dtype)
    with jax.enable_x64():
        result, expected = function(x), on_xla(function, x.astype(np.float64))
    limits = jnp.finfo(dtype)
    assert result.dtype == dtype
    assert_allclose(
        np.asarray(result, np.float64),
        expected,
        rtol=float(limits.eps) * (8 if dtype == np.float64 else 2),
        atol=float(limits.tiny),
    )


@pytest.mark.parametrize("dtype", [np.complex64, np.complex128])
@pytest.mark.parametrize("name", ["arctan", "cos", "exp", "log", "log1p", "sin", "sqrt"])
def test_a_complex_function_agrees_with_numpy(device, name, dtype):
    z = 3 * complex_normal(dtype, 100)
    with jax.enable_x64():
        result = getattr(jnp, name)(z)
    assert_allclose(result, getattr(np, name)(z.astype(np.clongdouble)), 8 * np.finfo(dtype).eps)


@pytest.mark.parametrize(("dtype", "large"), [(np.complex64, 89.5), (np.complex128, 710.6)])
@pytest.mark.parametrize("name", ["sin", "cos"])
def test_a_complex_sine_overflows_only_with_its_result(device, name, dtype, large):
    z = np.array([0.8 + large * 1j, -0.8 - large * 1j], dtype)
    with jax.enable_x64():
        result = np.asarray(getattr(jnp, name)(z))
    expected = getattr(np, name)(z)
    for part in (np.real, np.imag):
        assert np.isfinite(part(result)).all()
        assert_allclose(part(result), part(expected), 8 * np.finfo(dtype).eps)


def test_a_sigmoid_keeps_its_subnormal_results(device):
    x = np.array([-88, -95, -103], np.float32)
    assert_array_equal(jax.nn.sigmoid(x), np.exp(x.astype(np.float64)).astype(np.float32))


@pytest.mark.parametrize("function", [lax.lgamma, lax.digamma])
def test_a_gamma_function_is_a_short_program(device, function):
    assert flops(function, np.ones(1000, np.float32)) <= 250 * 1000


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_a_gamma_function_may_combine_elements(device, dtype):
    def combine(x):
        return lax.reduce(x, dtype(0), lambda a, b: a + b + 0 * lax.lgamma(a + b + 1), (0,))

    with jax.enable_x64():
        assert jax.jit(combine)(np.arange(4, dtype=dtype)) == 6


def test_a_function_may_be_sharded(platform):
    sharding = NamedSharding(Mesh(jax.devices(platform), "x"), PartitionSpec("x"))
    x = RNG.uniform(3, 9, 64).astype(np.float32)
    result = jax.jit(lax.lgamma)(jax.device_put(x, sharding))
    assert result.sharding.is_equivalent_to(sharding, 1)
    assert_allclose(result, lgamma(x), 2e-7)


@pytest.mark.parametrize("size", ["5", "n"])
def test_a_function_may_be_exported(device, size):
    shape = jax.ShapeDtypeStruct(jax.export.symbolic_shape(size), np.float32)
    exported = jax.export.export(jax.jit(lax.lgamma), platforms=[device.platform, "cpu"])(shape)
    x = np.arange(3, 8, dtype=np.float32)
    assert_allclose(exported.call(x), lgamma(x), 2e-7)
    assert_allclose(on_xla(exported.call, x), lgamma(x), 2e-7)


@pytest.mark.parametrize("dtype", [np.complex64, np.complex128])
@pytest.mark.parametrize(
    "shape", [(29,), (3, 61), (9, 4 * 31), (2, 31 * 37), (17, 251), (2, 6 * 257), (257 * 263,)]
)
def test_a_transform_has_any_prime_factors(device, shape, dtype):
    def transforms(numpy, z):
        fft, length = numpy.fft, shape[-1]
        return fft.fft(z), fft.ifftn(z), fft.rfft(z.real), fft.irfft(z, length)

    z = complex_normal(dtype, *shape)
    with jax.enable_x64():
        results = jax.jit(lambda z: transforms(jnp, z))(z)
    for result, expected in zip(results, transforms(np, z.astype(np.complex128)), strict=True):
        error = np.linalg.norm(np.asarray(result) - expected) / np.linalg.norm(expected)
        assert error <= 6 * np.finfo(dtype).eps


@pytest.mark.parametrize("prime", [31, 61])
def test_a_prime_factor_does_not_pad_a_transform(device, prime):
    def per_element(length):
        return flops(jnp.fft.fft, np.ones((16, length), np.complex64)) / (16 * length)

    assert per_element(64 * prime) <= per_element(64) + 3 * prime
