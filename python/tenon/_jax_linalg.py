"""Chooses between LAPACK and compiled code for each matrix decomposition."""

import functools
from collections.abc import Callable, Collection
from typing import Any

from tenon._jax_pieces import CPU, Rule, piece
from tenon._jax_rules import find_rule, set_rule

# Up to these orders, a loop of compiled decompositions beats one that calls LAPACK.
_LARGEST_COMPILED = {"cholesky": 32, "triangular_solve": 32, "lu": 8}


def _lapack_unless(primitive: Any, compiled: Rule, suits: Callable[..., bool]) -> Rule:
    lapack = find_rule(primitive, "cpu")

    def lower(ctx: Any, *operands: Any, **params: Any) -> Any:
        return (compiled if suits(ctx, **params) else lapack)(ctx, *operands, **params)

    return lower


def _is_at_most(order: int, ctx: Any, **_: Any) -> bool:
    sizes = ctx.avals_in[0].shape[-2:]
    return all(isinstance(size, int) and size <= order for size in sizes)


def _names_no_lapack_algorithm(ctx: Any, algorithm: Any = None, **_: Any) -> bool:
    return algorithm is None or algorithm.name not in ("QR", "DIVIDE_AND_CONQUER")


def enable_linear_algebra(names: Collection[str]) -> None:
    """A CPU borrows jaxlib's LAPACK for all but tiny matrices, and a GPU keeps its data."""
    with piece("the choice between LAPACK and compiled linear algebra"):
        from jax._src.lax import linalg

        # JAX's portable LU cannot take sharded arrays. That for TPUs is a call that Tenon knows.
        sources = {"lu": "tpu"}
        for name in set(names) - {CPU}:
            set_rule(linalg.lu_p, name, find_rule(linalg.lu_p, sources["lu"]))
            for primitive, source in ((linalg.eigh_p, "tpu"), (linalg.svd_p, None)):
                compiled = find_rule(primitive, source)
                rule = _lapack_unless(primitive, compiled, _names_no_lapack_algorithm)
                set_rule(primitive, name, rule)
        if CPU not in names:
            return
        for stem, order in _LARGEST_COMPILED.items():
            primitive, is_tiny = getattr(linalg, stem + "_p"), functools.partial(_is_at_most, order)
            compiled = find_rule(primitive, sources.get(stem))
            set_rule(primitive, CPU, _lapack_unless(primitive, compiled, is_tiny))
        for stem in ("geqrf", "householder_product", "ormqr", "svd", "tridiagonal_solve"):
            if primitive := getattr(linalg, stem + "_p", None):
                set_rule(primitive, CPU, find_rule(primitive, "cpu"))
