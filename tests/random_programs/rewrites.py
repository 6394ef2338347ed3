"""Ops in the forms that the optimiser rewrites. Each takes a Scope, and returns values."""

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from scope import NUMBERS, Value, require

FEW = 3  # Of the places that an update writes along an axis.
UNINLINED_OPS = 301  # A function with several callers and so many ops stays a function.


def _small_update(s, x):
    """A function that changes a few elements of an array like `x`, and their bound."""
    require(x.size > 0)
    if s.chance(0.5):
        shape = [s.randint(1, min(n, FEW)) if s.chance(0.7) else n for n in x.shape]
        starts = [s.indices((), n).astype("int32") for n in x.shape]
        new = s.within(s.like(shape, x.dtype), 8).array.astype(x.dtype)
        return lambda array: lax.dynamic_update_slice(array, new, starts), 8
    axis = s.axis(x)
    places = (*[slice(None)] * axis, s.indices((FEW,), x.shape[axis]))
    new = s.input((*x.shape[:axis], FEW, *x.shape[axis + 1 :]), x.dtype, 0).array
    method = s.choice(["add", "add", "max"])
    return lambda array: getattr(array.at[places], method)(new, mode="drop"), FEW * 4


def _updated(s, x, count):
    """`x`, and what it is after each of some updates."""
    states = [x]
    for _ in range(count):
        update, bound = _small_update(s, x)
        states.append(Value(update(states[-1].array), states[-1].bound + bound))
    return states


def _small_number(s):
    x = s.number(1)
    return s.convert(s.within(x, 8), x.dtype if x.dtype.itemsize > 1 else "int32")


def select_update(s):
    """Chooses between updates of one array, which others may read too."""
    x = _small_number(s)
    require(x.bound <= 8)
    sides = [_updated(s, x, s.randint(1, 3)), _updated(s, x, s.choice([0, 0, 1, 2]))]
    mask_shape = [n if s.chance(0.3) else 1 for n in x.shape]
    first, second = (side[-1] for side in s.shuffled(sides))
    chosen = jnp.where(s.input(mask_shape, "bool").array, first.array, second.array)
    also_read = [s.choice(side[1:]) for side in sides if side[1:] and s.chance(0.4)]
    return [*also_read, Value(chosen, max(first.bound, second.bound))]


def sparse_sum(s):
    """Adds updates of zeros to each other, and to an array."""
    x = _small_number(s)
    require(x.bound <= 8)
    zeros = Value(jnp.zeros_like(x.array), 0)
    terms = [_updated(s, zeros, s.randint(1, 2))[-1] for _ in range(s.randint(1, 2))]
    total, *others = s.shuffled([*terms, s.choice([x, zeros])])
    for term in others:
        total = Value(total.array + term.array, total.bound + term.bound)
    return total


def sorted_scatter(s):
    updates = s.number(1)
    require(updates.size > 0)
    updates, segments = s.summable(updates, updates.shape[0]), s.extent()
    require(s.fits([segments, *updates.shape[1:]]))
    ids = jnp.sort(s.indices(updates.shape[:1], segments))
    sums = jax.ops.segment_sum(updates.array, ids, segments, indices_are_sorted=True)
    return Value(sums, updates.bound * updates.shape[0])


def long_scatter(s):
    """Enough points to be taken in strips, with computed places and values."""
    count, segments = s.randint(4000, 5000), max(s.extent(), 1)
    batch, row = ([s.choice([2, 3, 17])] if s.chance(0.3) else [] for _ in range(2))
    updates = s.summable(s.like((*batch, count, *row), s.choice(NUMBERS)), count)
    ids, is_sorted = s.indices((*batch, count), segments), s.chance(0.4)
    ids = jnp.sort(jnp.abs(ids % (segments + 1))) if is_sorted else ids
    method = s.choice(["add", "add", "max", "min"])

    def scatter(ids, updates):
        places = jnp.zeros((segments, *row), updates.dtype).at[ids]
        return getattr(places, method)(abs(updates), mode="drop", indices_are_sorted=is_sorted)

    result = (jax.vmap(scatter) if batch else scatter)(ids, updates.array)
    return Value(result, updates.bound * count)


def fold_repeats(s):
    """Folds an array that repeats along a new axis: that one, or others."""
    x, repeats = s.number(1), s.randint(5, 70)
    require(s.fits([x.size, repeats]) and x.size > 0)
    x, axis = s.summable(x, x.size * repeats), s.randint(0, x.rank)
    shape = (*x.shape[:axis], repeats, *x.shape[axis:])
    repeated = Value(abs(jnp.broadcast_to(jnp.expand_dims(x.array, axis), shape)), x.bound)
    axes, fold = s.some_axes(repeated), s.choice([lax.reduce_sum, lax.reduce_sum, lax.reduce_max])
    return Value(fold(repeated.array, axes), x.bound * x.size * repeats)


def spelt_product(s):
    """A product of matrices as a broadcast, a multiplication and a sum."""
    x, columns = s.number(2), s.extent()
    require(s.fits([x.size, columns]))
    x, y = s.factors(x, s.like((x.shape[-1], columns), x.dtype), x.shape[-1])
    terms = x.array[..., None] * y.array.astype(x.dtype)
    return Value(lax.reduce_sum(terms, [x.rank - 1]), x.bound * y.bound * x.shape[-1])


def concatenate_many(s):
    x = s.any(1)
    axis, count = s.axis(x), s.randint(9, 40)
    require(s.fits([x.size, count], 2))
    parts = [lax.slice_in_dim(x.array, 0, s.randint(0, x.shape[axis]), axis=axis) for _ in range(3)]
    return Value(jnp.concatenate([s.choice(parts) for _ in range(count)], axis), x.bound)


def update_in_a_call(s):
    x = _small_number(s)
    require(x.bound <= 8)
    update, bound = _small_update(s, x)
    reads_old = s.chance(0.3)

    @jax.jit
    def function(array, count):
        for _ in range(UNINLINED_OPS):
            count = lax.neg(count)
        return update(array), count, *([lax.rev(array, [0])] if reads_old else [])

    once, count, *old = function(x.array, np.int32(1))
    twice, count, *_ = function(s.choice([once, once, x.array]), count)
    arrays = [*old, *([once] if s.chance(0.3) else []), count, twice]
    return [Value(array, x.bound + 2 * bound) for array in arrays]


WEIGHTS = {
    select_update: 3, sparse_sum: 1.5, sorted_scatter: 1, concatenate_many: 0.4,
    update_in_a_call: 0.2, long_scatter: 0.5, fold_repeats: 1, spelt_product: 1,
}  # fmt: skip
