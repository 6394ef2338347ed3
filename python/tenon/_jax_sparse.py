"""The product of a BCSR matrix. JAX's expansion adds up every entry in order, on one core."""

import functools
from collections.abc import Collection
from typing import Any

import jax
import jax.numpy as jnp

from tenon._jax_pieces import piece
from tenon._jax_rules import find_rule, rule_of, set_rules_by_name


def enable_sparse_products(names: Collection[str]) -> None:
    with piece("Tenon's own BCSR products"):
        for name in names:
            set_rules_by_name(name, {"bcsr_dot_general": _lower_product})


def _lower_product(ctx: Any, *operands: Any, **params: Any) -> Any:
    (summed, rhs_summed), _ = params["dimension_numbers"]
    is_one_matrix = ctx.avals_in[0].ndim == 1
    has_elements = all(isinstance(aval.size, int) and aval.size > 0 for aval in ctx.avals_in)
    result = ctx.avals_out[0]
    if not (is_one_matrix and tuple(summed) == (1,) and has_elements and result.size > 0):
        from jax.experimental.sparse.bcsr import bcsr_dot_general_p

        return find_rule(bcsr_dot_general_p, None)(ctx, *operands, **params)
    product = functools.partial(_product, axis=rhs_summed[0], dtype=result.dtype)
    return rule_of(product, multiple_results=False)(ctx, *operands)


def _product(
    data: jax.Array, columns: jax.Array, starts: jax.Array, x: jax.Array, *, axis: int, dtype: Any
) -> jax.Array:
    """Sums over an `axis` of `x`, in the hybrid form of a sparse matrix.

    As many entries of each row as the mean row has are gathered and summed, which writes the result
    once. What longer rows have beyond those is then added by a sorted scatter.
    """
    is_narrow = jnp.issubdtype(dtype, jnp.floating) and dtype.itemsize < 4
    wide = jnp.float32 if is_narrow else dtype
    x, starts = jnp.moveaxis(x, axis, 0), starts.astype(int)
    lengths = jnp.diff(starts)
    width = -(-len(data) // len(lengths))

    def terms(entries: jax.Array, exist: jax.Array) -> jax.Array:
        spread = functools.partial(jnp.expand_dims, axis=range(1 - x.ndim, 0))
        column = _take(columns, entries).astype(int)
        products = spread(_take(data, entries)).astype(wide) * _take(x, column).astype(wide)
        return jnp.where(spread(exist & (column < len(x))), products, jnp.zeros((), wide))

    def add_rest(sums: jax.Array) -> jax.Array:
        counts = jnp.maximum(lengths - width, 0)
        ends = counts.cumsum()
        rows = jnp.zeros(len(data), int).at[ends].add(1, mode="drop").cumsum()
        entries = jnp.arange(len(data)) + _take(starts[1:] - ends, rows)
        rest = terms(entries, rows < len(sums))
        return sums.at[rows].add(rest, indices_are_sorted=True, mode="drop")

    places = jnp.arange(width)
    sums = terms(starts[:-1, None] + places, places < lengths[:, None]).sum(1, dtype=wide)
    return jax.lax.cond(lengths.max() > width, add_rest, lambda sums: sums, sums).astype(dtype)


def _take(array: jax.Array, indices: jax.Array) -> jax.Array:
    return array.at[indices].get(mode="clip", wrap_negative_indices=False)
