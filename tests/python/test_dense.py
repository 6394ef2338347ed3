"""Large arrays of 2 or 4 bits are stored densely, and behave as if they were not."""

import ctypes

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax import lax

TYPES = {jnp.int4: 4, jnp.uint4: 4, jnp.int2: 2, jnp.uint2: 2, jnp.float4_e2m1fn: 4}
SHAPE = (6, 12, 1001)


def elements(dtype, shape=SHAPE):
    bits = np.random.default_rng(0).integers(1 << TYPES[dtype], size=shape, dtype=np.uint8)
    return bits.view(dtype)


def temporary_bytes(function, *arguments):
    return jax.jit(function).lower(*arguments).compile().memory_analysis().temp_size_in_bytes


@pytest.mark.parametrize("dtype", TYPES)
def test_an_array_takes_only_its_bits(device, dtype):
    x = elements(dtype)
    before = device.memory_stats()["bytes_in_use"]
    array = jax.device_put(x)
    assert device.memory_stats()["bytes_in_use"] - before <= x.size * TYPES[dtype] // 8
    np.testing.assert_array_equal(np.asarray(array).view(np.uint8), x.view(np.uint8))


@pytest.mark.parametrize("dtype", TYPES)
@pytest.mark.parametrize("shape", [SHAPE, (12, 1, 6000, 1), (7, 10_000), (70_000,), (9000, 8)])
def test_programs_read_and_write_any_shape(device, dtype, shape):
    def function(x):
        return x, x.astype(np.float32), x.T, x[::-1], x.reshape(-1)[3:], x.reshape(2, -1)

    x = elements(dtype, shape[::-1]).T  # Not row-major on the host.
    for got, want in zip(jax.jit(function)(x), function(x), strict=True):
        np.testing.assert_array_equal(np.asarray(got, np.float32), want.astype(np.float32))


def test_donation_mixes_no_forms(device):
    @jax.jit(donate_argnums=(0, 1))
    def function(x, y):
        return (y + 1).astype(jnp.int4).T, x.astype(jnp.int8)[:, ::2], x[::-1]

    x = elements(jnp.int4, (256, 512))
    y = np.arange(256 * 256).reshape(256, 256).astype(np.int8) % 7
    got = function(*jax.device_put((x, y)))
    for array, want in zip(got, [(y + 1).T, x.astype(np.int8)[:, ::2], x[::-1]], strict=True):
        np.testing.assert_array_equal(np.asarray(array, np.int8), want.astype(np.int8))


def test_a_host_that_takes_the_address_finds_bytes():
    x = elements(jnp.uint4)
    array = jax.device_put(x, jax.devices("tenon_cpu")[0])
    assert ctypes.string_at(array.unsafe_buffer_pointer(), x.size) == x.tobytes()
    moved = jax.device_put(array, jax.devices("tenon_cpu")[1])
    for argument in (array, moved, moved):
        np.testing.assert_array_equal(argument.astype(np.int32), x.astype(np.int32))


@pytest.mark.parametrize("form", ["scan", "loop", "calls"])
def test_weights_are_never_unpacked_whole(form):
    @jax.jit
    def layer(x, w):
        for _ in range(40):  # Too long to be inlined for its own sake.
            x = jnp.where(x > 1, x - 1, x + 0.5)
        return x @ w.astype(np.float32) / 1024

    functions = {
        "scan": lambda x, w: lax.scan(lambda x, w: (layer(x, w), None), x, w)[0],
        "loop": lambda x, w: lax.fori_loop(0, 4, lambda i, x: layer(x, w[i]), x),
        "calls": lambda x, w: layer(layer(layer(layer(x, w[0]), w[1]), w[2]), w[3]),
    }
    x, w = np.ones((1, 512), np.float32), elements(jnp.int4, (4, 512, 512))
    with jax.default_device(jax.devices("tenon_cpu")[0]):
        assert temporary_bytes(functions[form], x, w) < w[0].size // 2
        got = jax.jit(functions[form])(x, w)
        np.testing.assert_allclose(got, functions["calls"](x, w.astype(np.int8)), atol=1e-3)
