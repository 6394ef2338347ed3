"""Programs that together reach every schedule, at sizes with ragged edges.

Their inputs are small whole numbers, so that any order of summation gives the same bits. Run as a
script, this prints a digest of all the results on JAX's default device.
"""

import hashlib

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax


def values(*shape, dtype=np.float32):
    return lambda rng: rng.integers(-4, 5, shape).astype(dtype)


def indices(limit, *shape):
    """Some of them are out of range."""
    return lambda rng: rng.integers(-limit - 2, limit + 2, shape).astype(np.int32)


def convolve(x, w, stride=1):
    numbers = ("NHWC", "HWIO", "NHWC")
    groups = x.shape[-1] // w.shape[2]
    return lax.conv_general_dilated(
        x, w, (stride, stride), "SAME", dimension_numbers=numbers, feature_group_count=groups
    )


def pool(x):
    return lax.reduce_window(x, -jnp.inf, lax.max, (1, 3, 3, 1), (1, 2, 2, 1), "SAME")


def with_gradient(function):
    def run(*arguments):
        result, pull_back = jax.vjp(function, *arguments)
        return result, pull_back(result % 3)

    return run


def normalise_rows(x):
    centred = x - x.max(-1, keepdims=True)
    return centred * (centred * centred).sum(-1, keepdims=True)


def leapfrog(u, steps):
    def step(_, fields):
        old, new = fields
        inner = new[2:, 1:-1] + new[:-2, 1:-1] + new[1:-1, 2:] + new[1:-1, :-2]
        return new, new.at[1:-1, 1:-1].set(inner - old[1:-1, 1:-1])

    return lax.fori_loop(0, steps, step, (u, u))


def recur(w, xs):
    def step(h, x):
        h = (h @ w + x) % 5
        return h, h

    return lax.scan(step, xs[0], xs, reverse=True)


def halve_or_grow(_, x):
    return jnp.where(x > 9, jnp.floor(x / 2), 2 * x + 5)


def keep_first_positive(x):
    """Associative, and not commutative."""
    return lax.reduce(x, 0.0, lambda a, b: jnp.where(a > 3, a, jnp.maximum(b, 0)), (1,))


CASES = {
    "map": (lambda x, y: x * y + 1, values(131, 260), values(260)),
    "map_odd": (lambda x: jnp.where(x > 0, x[::-1], 7), values(70001, dtype=np.int8)),
    "map_padded": (lambda x: jnp.pad(x[:, ::3], ((1, 2), (3, 0))), values(150, 401)),
    "interleave": (lambda x, y: jnp.stack([x, y, x], -1), values(9001), values(9001)),
    "interleave_many": (
        lambda x: [jnp.concatenate([x + i for i in range(11)], axis) for axis in (1, 2)],
        values(9, 2, 13),
    ),
    "map_spread": (
        lambda x: [lax.pad(x, 7.0, [(0, 0, 0), (low, 2, gap)]) for low, gap in ((3, 1), (-2, 3))],
        values(5, 203),
    ),
    "map_long_chain": (lambda x: lax.fori_loop(0, 16, halve_or_grow, x, unroll=True), values(9011)),
    "transpose": (lambda x: x.T, values(301, 213)),
    "transpose_fused": (lambda x, y: x.swapaxes(0, 2) + y, values(37, 3, 70), values(70, 3, 37)),
    "sum_all": (lambda x: x.sum(), values(200003)),
    "sum_rows": (lambda x: (x.sum(1), x.min(1)), values(67, 1028)),
    "sum_short_rows": (lambda x: x.sum(1), values(9001, 7, dtype=np.int16)),
    "sum_columns": (lambda x: (x.sum(0), x.max(0)), values(1501, 70)),
    "sum_middle": (lambda x: x.sum((0, 2)), values(31, 45, 53)),
    "any": (lambda x: (x > 3).any(1), values(5, 700)),
    "argmax": (lambda x: (x.argmax(), x.argmin(0), x.argmax(1)), values(301, 299)),
    "ordered_fold": (keep_first_positive, values(3, 9000)),
    "rows": (normalise_rows, values(96, 520)),
    "rows_odd": (normalise_rows, values(1031, 61)),
    "scan": (lambda x: (x.cumsum(0), lax.cummax(x, 1, reverse=True)), values(201, 301)),
    "scan_long": (lambda x: 2 * x.cumsum(), values(50001)),
    "product": (
        lambda a, b, c: jnp.maximum(a @ b + c, 0),
        values(133, 75),
        values(75, 70),
        values(70),
    ),
    "product_transposed": (lambda a, b: (a.T @ b.T).T, values(45, 67), values(35, 45)),
    "product_deep": (lambda a, b: a @ b, values(18, 2500), values(2500, 20)),
    "product_skinny": (lambda a, v: (a @ v, a[:, 0] @ a), values(301, 260), values(260)),
    "product_of_few_columns": (
        lambda a, b: (a @ b + 1, b[:, :2].T @ (2 * a.T)),
        values(131, 2107),
        values(2107, 3),
    ),
    "product_batched": (lambda a, b: a @ b, values(37, 9, 16), values(37, 16, 17)),
    "product_bf16": (
        jnp.matmul,
        values(40, 12, dtype=jnp.bfloat16),
        values(12, 50, dtype=jnp.bfloat16),
    ),
    "product_int": (jnp.matmul, values(33, 40, dtype=np.int8), values(40, 65, dtype=np.int8)),
    "convolution": (with_gradient(convolve), values(2, 11, 13, 5), values(3, 3, 5, 18)),
    "convolution_strided": (
        with_gradient(lambda x, w: convolve(x, w, 2)),
        values(2, 12, 9, 16),
        values(3, 3, 16, 8),
    ),
    "convolution_of_few_channels": (
        with_gradient(lambda x, w: convolve(x, w[::-1, ::-1], 2)),
        values(2, 23, 20, 3),
        values(7, 5, 3, 20),
    ),
    "depthwise": (with_gradient(convolve), values(2, 9, 10, 20), values(3, 3, 1, 20)),
    "pool": (with_gradient(pool), values(2, 15, 18, 19)),
    "fold_of_few_columns": (lambda x, y: (y @ x, x.max(0)), values(203, 4), values(203)),
    "sort": (jnp.argsort, values(5003)),
    "sort_keys_of_each_range": (
        lambda x: [jnp.argsort(x * step + 1000) for step in (0, 1, 99, 77_777, 500_000_000)],
        values(301, dtype=np.int32),
    ),
    "sort_rows": (
        lambda x: (jnp.argsort(x, 0), jnp.argsort(x, 1, descending=True)),
        values(7, 131),
    ),
    "sort_two_keys": (lambda a, b: lax.sort((a, b), num_keys=2), values(3, 300), values(3, 300)),
    "top_k": (lambda x: (lax.top_k(x, 5), lax.top_k(x, 100)), values(3, 1001)),
    "top_k_of_long_rows": (
        lambda x: [lax.top_k(y, 70) for y in (x, x.astype(jnp.int8), jnp.sort(x), x * 0)],
        values(2, 1203),
    ),
    "gather": (
        lambda x, i: x.at[i].get(mode="fill", fill_value=9),
        values(50, 36),
        indices(50, 700),
    ),
    "gather_far_rows": (
        lambda x, i: x.at[i].get(mode="fill", fill_value=9),
        values(7500, 36),
        indices(7500, 99),
    ),
    "scatter_add": (
        lambda x, i, u: x.at[i].add(u),
        values(50, 36),
        indices(50, 700),
        values(700, 36),
    ),
    "scatter_few": (lambda x, i, u: x.at[i].add(u), values(9, 300), indices(3, 7), values(7, 300)),
    "scatter_sorted": (
        lambda x, i, u: (x.at[i].max(u), x.astype(np.int8).at[i].add(u.astype(np.int8))),
        values(50, 6),
        indices(50, 300),
        values(300, 6),
    ),
    "scatter_batched": (
        jax.vmap(lambda x, i, u: x.at[i].min(u)),
        values(4, 90),
        indices(90, 4, 70),
        values(4, 70),
    ),
    "loop_swaps": (lambda u: leapfrog(u, 5), values(70, 131)),
    "loop_of_given_length": (leapfrog, values(9, 12), lambda rng: np.int32(4)),
    "loop_of_no_length": (leapfrog, values(9, 12), lambda rng: np.int32(-1)),
    "loop_with_product": (recur, values(24, 24), values(6, 10, 24)),
}


def run(name):
    function, *makers = CASES[name]
    rng = np.random.default_rng(0)
    results = jax.jit(function)(*(make(rng) for make in makers))
    return [np.asarray(result) for result in jax.tree.leaves(results)]


if __name__ == "__main__":
    for case in CASES:
        # Adding 0 makes the two zeros one.
        print(case, hashlib.sha256(b"".join((x + 0).tobytes() for x in run(case))).hexdigest())
