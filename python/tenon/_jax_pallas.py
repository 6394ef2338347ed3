"""Compiles Pallas kernels as ordinary JAX programs. Pallas is imported only if it is used."""

import functools
from collections.abc import Collection
from typing import Any

from tenon._jax_pieces import CPU, Rule, piece
from tenon._jax_rules import rule_of, set_rules_by_name


class _Compile:
    """A value of `interpret` that brings a call back here from JAX's own lowering."""


def enable_pallas(names: Collection[str]) -> None:
    with piece("Pallas outside interpret mode"):
        for name in names:
            set_rules_by_name(name, {"pallas_call": _lower_call, "mpmd_map": _lower_mesh_kernel})


def _lower_call(ctx: Any, *operands: Any, interpret: Any, **params: Any) -> Any:
    return _extended_lowering()(ctx, *operands, interpret=interpret or _Compile, **params)


def _lower_mesh_kernel(ctx: Any, *operands: Any, interpret: Any, **params: Any) -> Any:
    """JAX can restate `pl.kernel` as a `pallas_call` whose grid is the mesh."""
    from jax._src.pallas import mpmd

    _extended_lowering()
    restate: Rule = mpmd._mpmd_map_fallback_lowering
    return restate(ctx, *operands, interpret=interpret or _Compile, **params)


@functools.cache
def _extended_lowering() -> Rule:
    """Teaches `_Compile` to JAX's lowering of `pallas_call`."""
    from jax._src.pallas import pallas_call

    from tenon._jax_pallas_grid import run_call

    original: Rule = pallas_call._pallas_call_lowering

    def lower(ctx: Any, *operands: Any, interpret: Any, **params: Any) -> Any:
        if interpret is not _Compile:
            return original(ctx, *operands, interpret=interpret, **params)
        on_cpu = set(ctx.module_context.platforms) <= {"cpu", CPU}
        run = functools.partial(run_call, on_cpu=on_cpu, **params)
        return rule_of(run, multiple_results=True)(ctx, *operands)

    vars(pallas_call)["_pallas_call_lowering"] = lower
    return lower
