"""Calls from a compiled program back to Python."""

import contextlib

import jax
import jax.numpy as jnp
import ml_dtypes
import numpy as np
import pytest
from jax import lax
from jax.experimental import checkify, io_callback
from numpy.testing import assert_array_equal

pytestmark = pytest.mark.usefixtures("device")

X = np.arange(6, dtype=np.float32).reshape(2, 3)


@pytest.mark.parametrize(
    "dtype", [np.bool_, np.int8, ml_dtypes.int4, ml_dtypes.bfloat16, np.float32, np.complex64]
)
def test_pure_callback_passes_arrays_both_ways(dtype):
    x, empty = X.astype(dtype), np.zeros((0, 2), dtype)

    def on_host(a, b):
        return np.asarray(a).T, b, np.int32(a.size)

    def program(a, b):
        return jax.pure_callback(on_host, (x.T, empty, np.int32(0)), a[::-1], b)

    for got, want in zip(jax.jit(program)(x, empty), (x[::-1].T, empty, np.int32(6)), strict=True):
        assert_array_equal(got, want, strict=True)


def test_an_unused_pure_callback_does_not_run():
    calls = []
    jax.jit(lambda x: (jax.pure_callback(calls.append, x, x), x)[1])(X).block_until_ready()
    assert not calls


def test_debug_print_in_loops_and_branches(capsys):
    def step(total, i):
        lax.cond(i % 2, lambda: jax.debug.print("odd {}", i, ordered=True), lambda: None)
        jax.debug.print("{} {}", i, total, ordered=True)
        return total + i, None

    lax.scan(step, 10, jnp.arange(3))
    jax.debug.print("end", partitioned=True)
    jax.effects_barrier()
    assert sorted(lines := capsys.readouterr().out.splitlines()).count("end") == 1
    assert [line for line in lines if line != "end"] == ["0 10", "odd 1", "1 10", "2 11"]


def test_ordered_effects_keep_their_order_across_programs():
    seen = []

    @jax.jit
    def note(x):
        io_callback(lambda v: seen.append(v.item()), None, x.max(), ordered=True)

    for i in range(6):  # The large programs go to the queue, and the small ones would not.
        note(jnp.full(1 if i % 2 else 5_000_000, i, np.int8))
    jax.effects_barrier()
    assert seen == list(range(6))


def test_a_callback_may_run_programs_on_its_own_device(device):
    double = jax.jit(lambda v: (v + 1) * 2, donate_argnums=0)

    def on_host(v):
        return np.asarray(double(jax.device_put(np.asarray(v), device)))

    x = np.arange(1_000_000, dtype=np.int32)  # Both programs are too large to skip the queue.
    assert_array_equal(jax.jit(lambda v: jax.pure_callback(on_host, v, v))(x), 2 * x + 2)


def test_an_exception_fails_only_its_execution():
    def on_host(v):
        if v < 0:
            raise KeyError("below zero")
        return v

    program = jax.jit(lambda v: jax.pure_callback(on_host, v, v) + 1)
    with pytest.raises(jax.errors.JaxRuntimeError, match="below zero"):
        program(-1.0).block_until_ready()
    assert program(1.0) == 2
    with contextlib.suppress(jax.errors.JaxRuntimeError):
        jax.effects_barrier()  # Or JAX would report the failure again at exit.


def test_checkify():
    def lookup(x, i):
        checkify.check(i >= 0, "index {i} is negative", i=i)
        return x[i]

    checked = jax.jit(checkify.checkify(lookup, checkify.all_checks))
    assert checked(X, 1)[0].get() is None
    assert "index -1 is negative" in checked(X, -1)[0].get()
    assert "out-of-bounds" in checked(X, 2)[0].get()


def test_a_cached_program_calls_back(python, platform, tmp_path):
    script = """
        import jax
        for word in ("first", "second"):
            jax.jit(lambda x: jax.debug.callback(lambda v: print(word, v), x + 1))(1)
            jax.effects_barrier()
            jax.clear_caches()
    """
    output = python(
        script,
        JAX_PLATFORMS=f"{platform},cpu",
        JAX_COMPILATION_CACHE_DIR=tmp_path / "cache",
        JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS=0,
    )
    assert output.splitlines() == ["first 2", "second 2"]
