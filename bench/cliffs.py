"""Programs of the kinds that users report as slow: `compare.py --suite bench/cliffs.py`.

The rows of `subnormal` meet numbers below 1e-38, which XLA:CPU flushes to zero and which are far
too small to change any result here. A row of `control` is the row of the same stem with data that
stay clear of them.
"""

from __future__ import annotations

import runpy
from collections.abc import Callable
from pathlib import Path
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

Tree = Any
Rng = np.random.Generator
Builder = Callable[[Rng], Tree]

_SHARED = runpy.run_path(str(Path(__file__).with_name("suite.py")))
Case, normal = _SHARED["Case"], _SHARED["normal"]
SUITE = _SHARED["Suite"]()
row: Callable[[str, float], Callable[[Builder], Builder]] = SUITE.add


def sinkhorn_case(rng: Rng, epsilon: float) -> Tree:
    """Ten scalings of a Gibbs kernel, as in OTT-JAX's `lse_mode=False`."""
    x, y = normal(rng, 2, 600, 8)
    cost = np.square(x[:, None] - y).sum(-1)

    def scale(kernel: Array) -> Array:
        def step(_: Array, v: Array) -> Array:
            return 1 / ((1 / (kernel @ v)) @ kernel)

        return jnp.log(lax.fori_loop(0, 10, step, jnp.ones(len(kernel))))

    return Case(scale, (np.exp(-cost / np.float32(epsilon)),))


@row("subnormal", 1e-4)
def sinkhorn_sharp(rng: Rng) -> Tree:
    return sinkhorn_case(rng, 0.2)


@row("control", 1e-4)
def sinkhorn_smooth(rng: Rng) -> Tree:
    return sinkhorn_case(rng, 2.0)


@row("subnormal", 1e-3)
def expm_banded(rng: Rng) -> Tree:
    """A driven Kerr oscillator's propagator, as in dynamiqs. It decays away from the diagonal."""
    a = np.diag(np.sqrt(np.arange(1, 128)), 1)
    hamiltonian = 0.01 * a.T @ a.T @ a @ a + a + a.T
    return Case(jax.scipy.linalg.expm, ((-0.2j * hamiltonian).astype(np.complex64),))


@row("control", 1e-3)
def expm_dense(rng: Rng) -> Tree:
    real, imaginary = normal(rng, 2, 128, 128, scale=0.3)
    return Case(jax.scipy.linalg.expm, (real + 1j * imaginary,))


@row("name", 1e-3)
def backend_branch(rng: Rng) -> Tree:
    """Like dynamiqs, takes the accelerator's algorithm unless the back end is named "cpu"."""

    def propagators(generator: Array, times: Array) -> Array:
        if jax.default_backend() == "cpu":  # Equal intervals share one exponential.
            return jnp.stack([jax.scipy.linalg.expm(times[0] * generator)] * len(times))
        return jax.scipy.linalg.expm(times[:, None, None] * generator)

    return Case(propagators, (normal(rng, 128, 128), np.full(10, 0.2, np.float32)))


def attention_case(rng: Rng, spread: float) -> Tree:
    def attend(logits: Array, values: Array) -> Array:
        return jax.nn.softmax(logits) @ values

    return Case(attend, (normal(rng, 4, 256, 256, scale=spread), normal(rng, 4, 256, 64)))


@row("subnormal", 1e-4)
def attention_sharp(rng: Rng) -> Tree:
    return attention_case(rng, 25.0)


@row("control", 1e-4)
def attention_smooth(rng: Rng) -> Tree:
    return attention_case(rng, 1.0)


@row("subnormal", 1e-4)
def rbf_predict(rng: Rng) -> Tree:
    """A Gaussian process's mean, on inputs that span 40 length scales."""

    def predict(t: Array, weights: Array) -> Array:
        return jnp.exp(-0.5 * jnp.square(t[:, None] - t)) @ weights

    return Case(predict, (np.linspace(0, 40, 512, dtype=np.float32), normal(rng, 512, 64)))


def laplacian(side: int) -> tuple[np.ndarray, np.ndarray]:
    """Rows and columns of a five-point stencil's entries on a ring, sorted by row."""
    rows = np.repeat(np.arange(side * side), 5)
    columns = (rows + np.tile([-side, -1, 0, 1, side], side * side)) % (side * side)
    return rows.astype(np.int32), columns.astype(np.int32)


@row("sparse", 1e-4)
def coo_matvec(rng: Rng) -> Tree:
    """What `BCOO @ vector` lowers to: a gather and a product that feed a scatter-add."""
    rows, columns = laplacian(300)

    def multiply(data: Array, indices: Array, x: Array) -> Array:
        products = data * x.at[indices[:, 1]].get(mode="fill", fill_value=0)
        return jnp.zeros_like(x).at[indices[:, 0]].add(products)

    indices = np.stack([rows, columns], 1)
    return Case(multiply, (normal(rng, len(rows)), indices, normal(rng, 90000)))


@row("sparse", 1e-4)
def csr_matmul(rng: Rng) -> Tree:
    """A `BCSR` matrix times 64 columns, for which XLA:CPU calls a handler of jaxlib's."""
    from jax.experimental import sparse

    rows, columns = laplacian(200)
    starts = np.arange(0, len(rows) + 1, 5, dtype=np.int32)

    def multiply(data: Array, columns: Array, starts: Array, x: Array) -> Array:
        return sparse.BCSR((data, columns, starts), shape=(len(x), len(x))) @ x

    return Case(multiply, (normal(rng, len(rows)), columns, starts, normal(rng, 40000, 64)))


@row("special", 1e-4)
def gammaln_gradient(rng: Rng) -> Tree:
    """The costly part of a negative binomial's, Dirichlet's or Student's log density."""

    def total(x: Array) -> Array:
        return jax.scipy.special.gammaln(x).sum()

    return Case(jax.value_and_grad(total), (5 * np.abs(normal(rng, 20000)) + np.float32(0.5),))
