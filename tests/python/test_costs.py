"""What programs cost, by their plans' own counts: operations, and bytes of temporaries."""

import functools

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax import lax
from numpy.testing import assert_allclose, assert_array_equal

pytestmark = pytest.mark.usefixtures("device")


def f32(*shape):
    return jax.ShapeDtypeStruct(shape, np.float32)


def normal(seed, *shape, scale=1.0):
    return np.random.default_rng(seed).standard_normal(shape, np.float32) * np.float32(scale)


def compiled(function, *args):
    return jax.jit(function).lower(*args).compile()


def work(function, *args):
    """Operations and bytes copied, over all the iterations of loops."""
    return compiled(function, *args).cost_analysis()["work"]


def temporaries(function, *args):
    return compiled(function, *args).memory_analysis().temp_size_in_bytes


def work_per_step(run, *args):
    """Of a loop whose number of steps `run` takes first."""
    short, long = (work(functools.partial(run, steps), *args) for steps in (100, 200))
    return (long - short) / 100


# Updates in place

BUFFER = f32(20_000, 64)
ROW = f32(64)

MASKED_UPDATES = {
    "set": lambda p, x, i, row: jnp.where(p, x.at[i].set(row), x),
    "else": lambda p, x, i, row: jnp.where(p, x, x.at[i].add(row)),
    "both": lambda p, x, i, row: jnp.where(p, x.at[i].set(row), x.at[i + 1].max(row)),
    "twice": lambda p, x, i, row: jnp.where(p, x.at[i].set(row).at[i + 1].set(x[i]), x),
    "column": lambda p, x, i, row: jnp.where(row > 0, x.at[i].set(row), x),
    "cond": lambda p, x, i, row: lax.cond(p, lambda: x.at[i].set(row), lambda: x),
}


@pytest.mark.parametrize("name", MASKED_UPDATES)
def test_a_masked_update_touches_only_its_row(name):
    def run(steps, x, row):
        return lax.fori_loop(0, steps, lambda i, x: MASKED_UPDATES[name](i % 3 > 0, x, i, row), x)

    assert work_per_step(run, BUFFER, ROW) < 100 * ROW.size
    x, row = normal(0, 128, 64), normal(1, 64)
    with jax.disable_jit():
        expected = run(5, jnp.asarray(x), jnp.asarray(row))
    assert_array_equal(jax.jit(run, static_argnums=0)(5, x, row), expected)


@pytest.mark.parametrize("reverse", [False, True])
def test_a_scan_does_not_fill_the_outputs_that_it_overwrites(reverse):
    def run(steps, row):
        return lax.scan(lambda v, _: (v, v), row, length=steps, reverse=reverse)[1]

    def shifted(steps, row):  # One row keeps its zeros.
        zeros = jnp.zeros((steps, *row.shape))
        return lax.fori_loop(0, steps, lambda i, x: put_row(x, row, i + 1), zeros)

    stores_of_a_row = 4 * 1024
    assert work_per_step(run, f32(1024)) < work_per_step(shifted, f32(1024)) - stores_of_a_row
    row = normal(0, 1024)
    assert_array_equal(jax.jit(run, static_argnums=0)(5, row), np.tile(row, (5, 1)))


def put_row(x, row, i):
    return lax.dynamic_update_index_in_dim(x, row, i, 0)


SEEN_INITIAL_ROWS = {
    "late": lambda i, x: put_row(x, jnp.ones(64), i + 1),
    "early": lambda i, x: put_row(x, jnp.ones(64), jnp.maximum(i - 1, 0)),
    "strided": lambda i, x: put_row(x, jnp.ones(64), i + i),
    "backwards": lambda i, x: put_row(x, jnp.ones(64), jnp.maximum(4 - i, 0)),
    "capped": lambda i, x: put_row(x, jnp.ones(64), jnp.minimum(i, 3)),
    "narrow": lambda i, x: lax.dynamic_update_slice(x, jnp.ones((1, 63)), (i, 0)),
    "added": lambda i, x: put_row(x, x[i] + 1, i),
    "ahead": lambda i, x: put_row(x, x[5], i),
    "masked": lambda i, x: jnp.where(i == 2, x, put_row(x, jnp.ones(64), i)),
    "whole": lambda i, x: put_row(x, jnp.ones(64) * i, 5 - i),
}


@pytest.mark.parametrize("name", SEEN_INITIAL_ROWS)
def test_a_loop_keeps_the_initial_rows_that_can_be_seen(name):
    def run(x):
        return lax.fori_loop(0, 6, SEEN_INITIAL_ROWS[name], x)

    x = normal(0, 6, 64)
    with jax.disable_jit():
        expected = run(jnp.asarray(x))
    assert_array_equal(jax.jit(run)(x), expected)


def test_a_batch_of_loops_freezes_its_state_in_place():
    def fill(count):
        def step(state):
            i, x = state
            return i + 1, x.at[i].set(x[i - 1] + 1)

        return lax.while_loop(lambda state: state[0] < count, step, (0, jnp.zeros((2000, 8))))[1]

    counts = np.array([3, 0, 7], np.int32)
    assert temporaries(jax.vmap(fill), counts) < 2000 * 8
    steps = np.arange(1, 2001)
    assert_array_equal(jax.vmap(fill)(counts)[..., 0], steps * (steps <= counts[:, None]))


def test_a_function_with_several_callers_updates_in_place():
    @jax.jit
    def advance(log, i, state):
        for k in range(170):  # Too long to inline.
            state = state * 3 + k
        return log.at[i].set(state), state

    def run(steps, first, second, state):
        def step(i, carry):
            first, state = advance(carry[0], i, carry[2])
            second, state = advance(carry[1], i, state)
            return first, second, state

        return lax.fori_loop(0, steps, step, (first, second, state))

    assert work_per_step(run, BUFFER, BUFFER, ROW) < BUFFER.size / 10


def test_the_gradient_of_a_lookup_in_a_loop_touches_only_its_row():
    def run(steps, table):
        def loss(table):
            return lax.fori_loop(0, steps, lambda i, h: jnp.tanh(h + table[7 * i]), table[0]).sum()

        return jax.grad(loss)(table)

    assert work_per_step(run, BUFFER) < BUFFER.size / 10


def test_a_concatenation_of_many_arrays_is_written_once():
    assert temporaries(lambda *parts: jnp.concatenate(parts), *[f32(1 << 18)] * 40) == 0


def test_a_sort_takes_scratch_for_its_tasks_alone(python):
    script = """
import jax, numpy as np
x = np.random.default_rng(0).random(500_000, np.float32)
print(np.array_equal(jax.numpy.sort(x), np.sort(x)))
"""
    limits = {"TENON_THREADS": 64, "TENON_MEMORY_LIMIT": "32M"}
    assert python(script, JAX_PLATFORMS="tenon_cpu", **limits) == "True\n"


# Work that is done once


def test_equal_products_and_handlers_are_shared():
    for once in (lambda a: a @ a, lambda a: a.sum(0), lambda a: jnp.linalg.eig(a)[0]):
        twice = work(lambda a, once=once: once(a) * once(a), f32(256, 256))
        assert twice < 1.2 * work(once, f32(256, 256))


def test_a_slice_of_a_result_takes_a_slice_of_the_work():
    def logits(x, up, down):
        hidden = jnp.tanh(x @ up)
        return jax.nn.log_softmax((hidden - hidden.mean(-1, keepdims=True)) @ down)

    args = normal(0, 3, 64, 32), normal(1, 32, 48), normal(2, 48, 100)
    whole = np.asarray(jax.jit(logits)(*args))
    for part in np.s_[:, -1], np.s_[1, 5:20:3, 7:]:
        sliced = jax.jit(lambda *args, part=part: logits(*args)[part])
        assert work(sliced, *args) < work(logits, *args) / 10
        np.testing.assert_allclose(sliced(*args), whole[part], rtol=1e-4, atol=1e-4)


def test_a_gradient_in_bf16_is_stored_the_right_way_round_at_once():
    def gradient(w, x, seed):
        return jax.vjp(lambda w: x @ w.astype(jnp.bfloat16), w)[1](seed)[0]

    x, seed = (np.round(normal(i, 64, n)).astype(jnp.bfloat16) for i, n in enumerate((256, 384)))
    w = normal(2, 256, 384)
    assert temporaries(gradient, w, x, seed) < w.nbytes / 2 + temporaries(jnp.matmul, x.T, seed)
    assert_array_equal(
        jax.jit(gradient)(w, x, seed), x.T.astype(np.float32) @ seed.astype(np.float32)
    )


def test_a_high_derivative_shares_its_terms():
    def derivative(order, t, weights):
        if order == 0:
            return functools.reduce(lambda h, w: jnp.tanh(h @ w), weights, t)
        return jax.jvp(lambda s: derivative(order - 1, s, weights), (t,), (jnp.ones_like(t),))[1]

    args = f32(1024, 64), [f32(64, 64)] * 3
    second, sixth = (work(functools.partial(derivative, order), *args) for order in (2, 6))
    assert sixth < 10 * second


@pytest.mark.parametrize(
    "invariant", [lambda a: a @ a, jnp.linalg.inv, lambda a: jnp.sort(a), jax.nn.softmax]
)
def test_what_does_not_change_leaves_a_loop(invariant):
    def run(invariant, steps, a, x):
        return lax.fori_loop(0, steps, lambda _, x: invariant(a) @ x, x)

    args = f32(128, 128), f32(128)
    plain = work_per_step(functools.partial(run, lambda a: a), *args)
    assert work_per_step(functools.partial(run, invariant), *args) < 1.5 * plain


def test_a_loop_of_no_iterations_runs_no_invariant():
    def run(count, start):
        def step(_, total):
            return total + lax.while_loop(lambda x: x != 0, lambda x: x - 2, start)

        return lax.fori_loop(0, count, step, 1.0)

    assert jax.jit(run)(0, 1.0) == 1  # From this start, the inner loop never ends.


def test_an_invariant_far_larger_than_its_inputs_stays_in_the_loop():
    def run(points, x):
        return lax.fori_loop(0, 9, lambda _, x: (jnp.exp(points[:, None] - points) * x).sum(1), x)

    assert temporaries(run, f32(4096), f32(4096)) < 4096 * 4096 / 10


def test_a_column_is_gathered_before_the_loop_that_reads_it():
    def relax(table):
        return lax.fori_loop(0, 1000, lambda _, x: 0.5 * x + table[:, 7], jnp.zeros(len(table)))

    assert 4 * 32_768 <= temporaries(relax, f32(32_768, 64)) < 3 * 4 * 32_768


@pytest.mark.parametrize(
    "function",
    [
        lambda x: x.sum(0),
        lambda x: x.max(1),
        lambda x: (x @ x.T).sum(1),
        lambda x: jnp.sin(x).prod(1),
    ],
)
def test_work_on_a_broadcast_is_not_repeated(function):
    def on_repeats(row):
        return function(jnp.broadcast_to(row, (512, 512)))

    assert work(on_repeats, f32(512)) < work(function, f32(512, 512)) / 4


def test_a_product_spelt_as_a_sum_is_a_product():
    args = f32(256, 256), f32(256, 256)
    assert work(lambda a, b: (a[:, :, None] * b).sum(1), *args) == work(jnp.matmul, *args)


def test_a_cheap_function_of_a_stored_array_is_not_stored_too():
    def run(cheap, a):
        costly = jnp.tanh(a @ a)
        return (cheap(costly) * a).sum(0), (cheap(costly) + a).max(1), costly @ a

    plain = temporaries(functools.partial(run, lambda x: x), f32(512, 512))
    assert temporaries(functools.partial(run, lambda x: x + 1), f32(512, 512)) < 1.1 * plain


def test_an_iota_is_never_stored():
    def run(*arrays):
        return [
            (x * lax.broadcasted_iota(x.dtype, x.shape, 1)).sum(i % 2) for i, x in enumerate(arrays)
        ]

    assert temporaries(run, *[f32(512, 512)] * 6) < 4 * 512 * 512


# Barriers


def test_a_checkpoint_saves_memory():
    def layer(w, points):
        kernel = jnp.exp(-jnp.square(points[:, None, 0] - points[None, :, 0]))
        return points + kernel @ points @ w

    def gradient(layer):
        return jax.grad(lambda ws, x: functools.reduce(lambda h, w: layer(w, h), ws, x).sum())

    args = [normal(k, 16, 16, scale=1e-4) for k in range(8)], normal(8, 256, 16)
    plain, checkpointed = (compiled(gradient(f), *args) for f in (layer, jax.checkpoint(layer)))
    assert_allclose(checkpointed(*args), plain(*args), rtol=1e-3, atol=1e-2)
    saved, all_kept = (p.memory_analysis().temp_size_in_bytes for p in (checkpointed, plain))
    assert saved < all_kept / 2


def test_nothing_moves_over_a_barrier():
    def chain(x, w):
        for k in range(16):
            x, w = lax.optimization_barrier((x, w))
            w = (x * x + k) @ w
        return w

    assert temporaries(chain, f32(1024, 1024), f32(1024, 16)) < 3 * 4 * 1024 * 1024


def test_nothing_is_shared_over_a_barrier():
    def twice(a):
        b = lax.optimization_barrier(a)
        return a @ a + b @ b

    assert work(twice, f32(256, 256)) > 1.9 * work(lambda a: a @ a, f32(256, 256))
