"""A random long sum, mean, product or running sum of positive fractions, and its value in f64."""

import math
import random

import numpy as np

# Adding 1,024 equal numbers one by one errs by up to 1.5e-5. A long sum does that at two or three
# levels, and one that is not cut errs by a hundred times as much.
TOLERANCE = 4e-5


def _shape(rng, most_elements):
    """A shape, and axes of it that together are long."""
    length = int(most_elements ** rng.uniform(0.6, 1))
    first = rng.choice([1, 1, rng.randint(2, 9), math.isqrt(length)])
    axes = [(extent, True) for extent in (first, length // first) if extent > 1]
    room = most_elements // length
    for _ in range(rng.randint(0, 2)):
        extent = min(room, rng.choice([2, 3, 6, 8, 17, 64, 300]))
        axes.append((extent, False))
        room //= extent
    rng.shuffle(axes)
    return [extent for extent, _ in axes], tuple(i for i, axis in enumerate(axes) if axis[1])


def generate(seed, most_elements):
    """A function of an array module and an array, and the array."""
    rng = random.Random(seed)
    shape, axes = _shape(rng, most_elements)
    spread = rng.choice([0, 0, 0.01, 1])  # Equal numbers all round the same way.
    data = rng.uniform(0.1, 200) * (1 + spread * np.random.default_rng(seed).random(shape))
    longest = max(axes, key=shape.__getitem__)
    functions = [
        lambda xp, x: x.sum(axes),
        lambda xp, x: x.mean(axes),
        lambda xp, x: (x * x).sum(axes),
        lambda xp, x: xp.tensordot(
            x, xp.sqrt(x.max(axis=_others(x, axes))), (axes, tuple(range(len(axes))))
        ),
        lambda xp, x: x.cumsum(longest),
        lambda xp, x: xp.flip(xp.flip(x, longest).cumsum(longest), longest),
    ]
    if math.prod(shape[axis] for axis in _others(data, axes)) <= 64:
        functions.append(lambda xp, x: xp.tensordot(x, x, (axes, axes)))
    return rng.choice(functions), data.astype(np.float32)


def _others(x, axes):
    return tuple(axis for axis in range(x.ndim) if axis not in axes)
