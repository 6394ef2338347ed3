"""Ops along a sharded axis gather nothing whole: the bytes that each device receives and holds."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax import lax
from jax.sharding import Mesh, NamedSharding
from jax.sharding import PartitionSpec as P
from numpy.testing import assert_array_equal

from sharded_programs import Program, bytes_held, bytes_moved

X = np.random.default_rng(0).integers(-4, 5, (1024, 64)).astype(np.float32)
ROW_BYTES = X[0].nbytes
TOKENS = np.array([1023, 0, 517, 128, 127, 517])
KERNEL = X[:12, :16].reshape(3, 4, 16)


def run(function, argument, result_spec):
    """Checks the result for rows on 8 devices against one device's, and returns the program."""
    mesh = Mesh(jax.devices("tenon_cpu"), ("x",))
    sharded = jax.device_put(argument, NamedSharding(mesh, P("x")))
    jitted = jax.jit(function, out_shardings=NamedSharding(mesh, result_spec))
    compiled = jitted.lower(sharded).compile()
    want = jax.jit(function)(jax.device_put(argument, mesh.devices[0]))
    jax.tree.map(assert_array_equal, compiled(sharded), want)
    return compiled


def convolve(x, kernel=KERNEL[..., :4], stride=1):
    signals = x.reshape(len(x), 16, 4)
    numbers = ("WNC", "WIO", "WNC")
    return lax.conv_general_dilated(signals, kernel, (stride,), "SAME", dimension_numbers=numbers)


def depthwise_loss(kernel, x):
    images = x.reshape(32, 32, 64)
    numbers = ("NWC", "WIO", "NWC")
    y = lax.conv_general_dilated(images, kernel, (1,), "VALID", None, None, numbers, 64)
    return jnp.square(y).sum()


def pool(x):
    return lax.reduce_window(x, -np.inf, lax.max, (3, 1), (2, 1), "SAME")


def inner_rows(x):
    return x[2:] + x[:-2] - 2 * x[1:-1]


def moving_start(x):
    return x[0, 0].astype(int) + 380


ROWS, WHOLE = P("x"), P()

# The function, how its result is sharded, and the most rows' worth that a device may receive.
CASES = {
    "periodic stencil": (lambda x: jnp.roll(x, 1, 0) + jnp.roll(x, -1, 0) - 2 * x, ROWS, 2),
    "long roll": (lambda x: jnp.roll(x, 50, 0), ROWS, 100),
    "padded stencil": (lambda x: inner_rows(jnp.pad(x, ((1, 1), (0, 0)))), ROWS, 40),
    "update of the inner rows": (lambda x: x.at[1:-1].add(inner_rows(x)), ROWS, 5),
    "boundary rows": (lambda x: x.at[0].set(0).at[-1].set(x[-2]), ROWS, 2),
    "difference": (lambda x: jnp.diff(x, axis=0, prepend=0.0), ROWS, 19),
    "every other row": (lambda x: x[1::2], ROWS, 0),
    "flip": (lambda x: x[::-1], ROWS, 128),
    "pooling": (pool, ROWS, 1),
    "pooling's gradient": (jax.grad(lambda x: jnp.square(pool(x)).sum()), ROWS, 5),
    "convolution": (convolve, ROWS, 2),
    "gradient of an input": (jax.grad(lambda x: (convolve(x, stride=2) ** 2).sum()), ROWS, 2),
    "gradient of a kernel": (
        lambda x: jax.grad(lambda k: (convolve(x, k) % 3 * convolve(x, k)).sum())(KERNEL[..., :4]),
        WHOLE,
        10,
    ),
    "depthwise gradient": (lambda x: jax.grad(depthwise_loss)(X[:3, None] % 2, x), WHOLE, 6),
    "lookup": (lambda x: x[TOKENS], WHOLE, 12),
    "lookup's gradient": (jax.grad(lambda x: jnp.square(x[TOKENS]).sum()), ROWS, 12),
    "argmax": (lambda x: x.argmax(0), WHOLE, 14),
    "product": (lambda x: (x != 0).astype(int)[:, :4].prod(0), WHOLE, 1),
    "top_k": (lambda x: lax.top_k(x.T, 2), WHOLE, 28),
    "running sum": (lambda x: x.cumsum(0), ROWS, 7),
    "running maximum from the end": (lambda x: lax.cummax(x, reverse=True), ROWS, 7),
    "dynamic slice": (lambda x: lax.dynamic_slice_in_dim(x, moving_start(x), 8), WHOLE, 15),
    "dynamic update": (
        lambda x: lax.dynamic_update_slice_in_dim(x, X[:8], moving_start(x), 0),
        ROWS,
        1,
    ),
    "uneven sum": (lambda x: x[3:].sum(0) + x[:-5].max(0), WHOLE, 7),
    "uneven product": (lambda x: x[1:].T @ x[:-1, :1], WHOLE, 3),
    "uneven reshape": (lambda x: x[1:].argmax() + x[:-4].reshape(60, -1).sum(1).max(), WHOLE, 64),
    "sort": (lambda x: jnp.sort(x, 0), ROWS, 224),
}


@pytest.mark.parametrize("name", CASES)
def test_work_along_a_sharded_axis_gathers_nothing(name):
    function, result_spec, rows = CASES[name]
    compiled = run(function, X, result_spec)
    assert bytes_moved(compiled) <= rows * ROW_BYTES
    assert bytes_held(compiled) < 0.75 * X.nbytes


@pytest.mark.parametrize(("spec", "tiles"), [(P("y"), 4), (P("y", "x"), 1.75)])
def test_resharding_gathers_no_mesh_axis_that_it_keeps(spec, tiles):
    mesh = Mesh(np.reshape(jax.devices("tenon_cpu"), (4, 2)), ("x", "y"))
    x = jax.device_put(X, NamedSharding(mesh, P(("x", "y"))))
    compiled = jax.jit(jnp.negative, out_shardings=NamedSharding(mesh, spec)).lower(x).compile()
    assert_array_equal(compiled(x), -X)
    assert bytes_moved(compiled) <= tiles * X.nbytes / 8


def test_a_lookup_keeps_the_sign_of_zero():
    table = np.where(X > 0, X, -0.0).astype(np.float32)
    run(lambda x: jnp.signbit(x[TOKENS]) & jnp.signbit(x[700]), table, WHOLE)


def test_an_uneven_constraint_divides_the_work():
    def scaled_sums(v):
        grid = v[:1021, None] * v[:50]
        mesh = Mesh(jax.devices("tenon_cpu"), ("x",))
        return jnp.sort(lax.with_sharding_constraint(grid, NamedSharding(mesh, P("x"))), 1).sum(0)

    compiled = jax.jit(scaled_sums).lower(X[:, 0]).compile()
    assert "f32[128,50]" in compiled.as_text()
    assert_array_equal(compiled(X[:, 0]), np.sort(X[:1021, :1] * X[:50, 0], 1).sum(0))


@pytest.mark.parametrize("seed", range(16))
def test_randomly_sharded_programs_match_one_device(seed):
    program = Program(seed)
    got, _ = program.run_sharded("tenon_cpu")
    assert_array_equal(got, program.run_whole("tenon_cpu"), str(program))
