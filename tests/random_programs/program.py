"""A random program as plain data, the smaller programs near it, and its StableHLO."""

import random
import warnings
from collections.abc import Callable
from dataclasses import dataclass, replace

import control
import folds
import jax
import jax.numpy as jnp
import maps
import numpy as np
import rewrites
from scope import Scope, Unsuitable, Value

# Around the widths of vectors, tiles and warps.
EXTENTS = [1, 2, 3, 4, 5, 7, 8, 9, 15, 16, 17, 24, 31, 32, 33, 48, 63, 64, 65, 96, 100, 128, 129]


@dataclass(frozen=True)
class Step:
    """An op, whose seed decides its operands and attributes. Any list of steps is valid."""

    op: Callable
    seed: int
    body: tuple["Step", ...] = ()


@dataclass(frozen=True)
class Program:
    steps: tuple[Step, ...]
    extents: tuple[int, ...]  # Few, so that values often fit each other.
    most_elements: int  # Of an array, roughly.


def generate(seed, most_elements):
    rng = random.Random(seed)
    size = rng.choice([most_elements // 100, most_elements // 10, most_elements, most_elements])
    extents = [
        *rng.choices(EXTENTS, k=2),
        rng.randint(1, 9),
        rng.randint(10, 2 * int(size**0.5) + 10),
    ]
    if rng.random() < 0.4:
        extents.append(rng.choice([int(size ** rng.uniform(0.6, 1)), 1 << size.bit_length() - 3]))
    if rng.random() < 0.04:
        extents.append(0)
    # Each program favours some ops, so that they meet more often.
    weights = maps.WEIGHTS | folds.WEIGHTS | rewrites.WEIGHTS | control.WEIGHTS
    weights = {op: weight * rng.choice([0.2, 1, 1, 5]) for op, weight in weights.items()}

    def steps(count, depth):
        ops = [op for op in weights if depth < 2 or op not in control.WEIGHTS]
        return tuple(
            Step(op, rng.getrandbits(48), steps(4, depth + 1) if op in control.WEIGHTS else ())
            for op in rng.choices(ops, [weights[op] for op in ops], k=rng.randint(1, count))
        )

    return Program(steps(10, 0), tuple(extents), size)


def _with_fewer(steps):
    for i, step in reversed(list(enumerate(steps))):
        yield steps[:i] + steps[i + 1 :]
        if step.body:
            yield steps[:i] + step.body + steps[i + 1 :]
        for body in _with_fewer(step.body):
            yield (*steps[:i], replace(step, body=body), *steps[i + 1 :])


def _smaller(program):
    for steps in _with_fewer(program.steps):
        yield replace(program, steps=steps)
    for i, extent in enumerate(program.extents):
        for less in sorted({n for n in (2, extent // 2, extent * 7 // 8) if 0 < n < extent}):
            yield replace(program, extents=(*program.extents[:i], less, *program.extents[i + 1 :]))


def shrink(program, fails):
    while smaller := next(filter(fails, _smaller(program)), None):
        program = smaller
    return program


class _Builder:
    """Traces a program. A first trace finds its inputs, and a second takes them as arguments."""

    def __init__(self, program):
        self.program = program
        self.data, self.arguments = {}, {}

    def input(self, seed, shape, dtype, low, high, is_constant):
        if seed in self.arguments:
            return self.arguments[seed]
        data = np.random.default_rng(seed).integers(low, high + 1, shape, np.int32)
        data = np.asarray(data > 0 if dtype == "bool" else data).astype(jnp.dtype(dtype))
        if is_constant:
            return jnp.asarray(data)
        self.data[seed] = data
        return jax.lax.full(shape, 0, dtype)

    def run(self, steps, pool):
        for step in steps:
            scope = Scope(self, pool, step)
            try:
                made = step.op(scope)
            except Unsuitable:
                continue
            for i, value in enumerate([made] if isinstance(made, Value) else made):
                if scope.fits(value.shape, 2):
                    pool = [*pool, Value(value.array, value.bound, step.seed + i)]
        return pool

    def main(self, *arguments):
        self.arguments = dict(zip(self.data, arguments, strict=False))
        pool = self.run(self.program.steps, [])
        return [value.array for value in pool if not value.is_used or value.name % 5 == 0]


@dataclass
class Lowered:
    module: object  # MLIR's.
    arguments: list[np.ndarray]


def lower(program):
    builder = _Builder(program)
    jax.eval_shape(builder.main)
    arguments = list(builder.data.values())
    donated = [i for i, seed in enumerate(builder.data) if seed % 2]
    function = jax.jit(builder.main, donate_argnums=donated, keep_unused=True)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Some donated buffers were not usable")
        lowered = function.trace(*arguments).lower(lowering_platforms=("tenon_cpu",))
    return Lowered(lowered.compiler_ir(), arguments)
