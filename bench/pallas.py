#!/usr/bin/env python3
"""Time four Pallas kernels against their plain `jnp` forms: `python -m tenon bench/pallas.py`.

The two forms take turns, and each time is the least of its calls.
"""

from __future__ import annotations

import time
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from jax.experimental import pallas as pl

ROUNDS = 15
TILE = 128

Function = Callable[..., Array]


def add(x: Array, y: Array) -> Array:
    def kernel(x: Any, y: Any, out: Any) -> None:
        out[...] = x[...] + y[...]

    block = pl.BlockSpec((1024,), lambda i: i)
    grid = (len(x) // 1024,)
    call = pl.pallas_call(kernel, jax.typeof(x), grid=grid, in_specs=[block] * 2, out_specs=block)
    return call(x, y)


def product(a: Array, b: Array) -> Array:
    def kernel(a: Any, b: Any, out: Any) -> None:
        @pl.when(pl.program_id(2) == 0)
        def _() -> None:
            out[...] = jnp.zeros_like(out)

        out[...] += a[...] @ b[...]

    return pl.pallas_call(
        kernel,
        jax.typeof(a),
        grid=(len(a) // TILE,) * 3,
        in_specs=[
            pl.BlockSpec((TILE, TILE), lambda i, j, k: (i, k)),
            pl.BlockSpec((TILE, TILE), lambda i, j, k: (k, j)),
        ],
        out_specs=pl.BlockSpec((TILE, TILE), lambda i, j, k: (i, j)),
    )(a, b)


def softmax(x: Array) -> Array:
    def kernel(x: Any, out: Any) -> None:
        out[...] = jax.nn.softmax(x[...])

    rows = pl.BlockSpec((8, x.shape[1]), lambda i: (i, 0))
    grid = (len(x) // 8,)
    return pl.pallas_call(kernel, jax.typeof(x), grid=grid, in_specs=[rows], out_specs=rows)(x)


def flash_attention(q: Array, k: Array, v: Array) -> Array:
    heads, length, width = q.shape

    def kernel(q: Any, k: Any, v: Any, out: Any) -> None:
        def step(i: Array, state: tuple[Array, ...]) -> tuple[Array, ...]:
            top, total, mixed = state
            keys = pl.ds(i * TILE, TILE)
            logits = q[...] @ k[keys].T
            new_top = jnp.maximum(top, logits.max(1, keepdims=True))
            weights, decay = jnp.exp(logits - new_top), jnp.exp(top - new_top)
            total = decay * total + weights.sum(1, keepdims=True)
            return new_top, total, decay * mixed + weights @ v[keys]

        start = (jnp.full((TILE, 1), -jnp.inf), jnp.zeros((TILE, 1)), jnp.zeros((TILE, width)))
        _, total, mixed = lax.fori_loop(0, length // TILE, step, start)
        out[...] = mixed / total

    tile = pl.BlockSpec((None, TILE, width), lambda head, i: (head, i, 0))
    whole = pl.BlockSpec((None, length, width), lambda head, i: (head, 0, 0))
    grid = (heads, length // TILE)
    return pl.pallas_call(
        kernel, jax.typeof(q), grid=grid, in_specs=[tile, whole, whole], out_specs=tile
    )(q, k, v)


def attention(q: Array, k: Array, v: Array) -> Array:
    return jax.nn.softmax(q @ k.mT) @ v


CASES: list[tuple[Function, Function, list[tuple[int, ...]]]] = [
    (add, jnp.add, [(1 << 20,)] * 2),
    (product, jnp.matmul, [(1024, 1024)] * 2),
    (softmax, jax.nn.softmax, [(2048, 1024)]),
    (flash_attention, attention, [(8, 1024, 64)] * 3),
]


def seconds(function: Function, arguments: list[Array]) -> float:
    start = time.perf_counter()
    function(*arguments).block_until_ready()
    return time.perf_counter() - start


def main() -> None:
    rng = np.random.default_rng(0)
    print(f"{'kernel':16}{'Pallas ms':>10}{'jnp ms':>10}{'ratio':>8}")
    for kernel, plain, shapes in CASES:
        arguments = [jnp.array(rng.standard_normal(shape, np.float32) / 2) for shape in shapes]
        forms = jax.jit(kernel), jax.jit(plain)
        np.testing.assert_allclose(forms[0](*arguments), forms[1](*arguments), 1e-4, 1e-4)
        rounds = [[seconds(form, arguments) for form in forms] for _ in range(ROUNDS)]
        ours, theirs = np.min(rounds, 0) * 1e3
        print(f"{kernel.__name__:16}{ours:10.2f}{theirs:10.2f}{ours / theirs:8.2f}", flush=True)


if __name__ == "__main__":
    main()
