"""Ops that run their step's inner steps. Each takes a Scope, and returns values."""

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from scope import Value, is_float, require

CARRIED_BOUND = 64
MOST_ITERATIONS = 6


def _carried(s, x):
    """`x`, with a bound that a loop can keep to."""
    if is_float(x.dtype):
        return Value(s.within(x, CARRIED_BOUND).array, CARRIED_BOUND)
    return Value(x.array, np.inf)


def _arrays(values):
    return [value.array for value in values]


def _with_arrays(values, arrays):
    return [Value(array, value.bound) for value, array in zip(values, arrays, strict=True)]


def _successors(s, state, made):
    """Arrays of the types of `state`, from the latest of `made`. They may trade places."""
    made, arrays = list(made), {}
    for old in s.shuffled(state):
        new = [value for value in made if value.shape == old.shape][-1]
        if made[-1].size > 0 and s.chance(0.3):
            new = made[-1]
        made.remove(new)
        made.insert(0, new)
        resized = new.array if new.shape == old.shape else jnp.resize(new.array, old.shape)
        arrays[old] = _carried(s, s.convert(Value(resized, new.bound), old.dtype)).array
    return [arrays[old] for old in state]


def _state(s):
    first = _carried(s, s.any())
    others = [s.like(first.shape, first.dtype) if s.chance(0.5) else s.any() for _ in range(2)]
    return [first, *(_carried(s, value) for value in others[: s.randint(0, 2)])]


def loop(s):
    state, count = _state(s), np.int32(s.randint(0, MOST_ITERATIONS))
    if s.chance(0.5):
        count = s.input((), "int32", -1, MOST_ITERATIONS).array
    stride, may_stop_early = np.int32(s.choice([1, 1, 2])), s.chance(0.2)

    def goes_on(carry):
        counter, arrays = carry
        return (counter < count) & jnp.any(arrays[0] != 1) if may_stop_early else counter < count

    def iterate(carry):
        counter, arrays = carry
        made = s.run_body(Value(counter, MOST_ITERATIONS), *_with_arrays(state, arrays))
        return counter + stride, _successors(s, state, made)

    start = np.int32(s.randint(0, 1)), _arrays(state)
    return _with_arrays(state, lax.while_loop(goes_on, iterate, start)[1])


def scan(s):
    state, rows = _state(s), s.any(1)
    require(s.fits([rows.shape[0], max(value.size for value in [*s.pool, *state])], 8))
    outputs = []

    def iterate(arrays, row):
        made = s.run_body(Value(row, rows.bound), *_with_arrays(state, arrays))
        outputs[:] = [value for value in made[-1:] if s.fits([rows.shape[0], value.size])]
        return _successors(s, state, made), _arrays(outputs)

    final, stacked = lax.scan(iterate, _arrays(state), rows.array, reverse=s.chance(0.3))
    return _with_arrays(state + outputs, final + stacked)


def branch(s):
    state = _state(s)

    def compute(*arrays):
        return _successors(s, state, s.run_body(*_with_arrays(state, arrays)))

    def trade(*arrays):
        return _successors(s, state, _with_arrays(state, arrays))

    branches = s.shuffled([compute, trade, lambda *arrays: list(arrays)])
    index = s.like((), "int32").array
    return _with_arrays(state, lax.switch(index, branches, *_arrays(state)))


def call(s):
    """Calls one function several times."""
    state = _state(s)

    @jax.jit
    def function(arrays):
        return _successors(s, state, s.run_body(*_with_arrays(state, arrays), outer=False))

    arrays = _arrays(state)
    for _ in range(s.choice([1, 2, 2, 5])):
        arrays = function(arrays)
    return _with_arrays(state, arrays)


def batch(s):
    x = s.any(2)
    axis, results = s.axis(x), []
    require(0 < x.shape[axis] <= 9)

    def function(row):
        results[:] = s.run_body(Value(row, x.bound), outer=False)[-1:]
        return _arrays(results)

    return _with_arrays(results, jax.vmap(function, axis)(x.array))


def twice(s):
    """Does the same work two times."""
    return [*s.run_body()[-1:], *s.run_body()[-1:]]


WEIGHTS = {loop: 5, scan: 3, branch: 2, call: 1.5, batch: 1.5, twice: 1.5}
