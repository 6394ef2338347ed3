"""JAX's tables of lowering rules, and the rules that a plugin borrows from the CPU."""

import collections
import dataclasses
from collections.abc import Collection, Iterator, Mapping
from typing import Any

import jax
import numpy as np

from tenon._jax_pieces import Rule, piece


def find_rule(primitive: Any, platform: str | None) -> Rule:
    from jax._src.interpreters import mlir

    rules = mlir._platform_specific_lowerings[platform] if platform else mlir._lowerings
    return rules[primitive].rule


def set_rule(primitive: Any, platform: str, rule: Rule) -> None:
    """Unlike JAX's own function, this takes a platform that is yet to be registered."""
    from jax._src.interpreters import mlir

    entry = mlir._lowerings.get(primitive) or mlir._platform_specific_lowerings["cpu"][primitive]
    mlir._platform_specific_lowerings[platform][primitive] = dataclasses.replace(entry, rule=rule)


class _CpuOnlyRules(Mapping[Any, Any]):
    """The CPU's lowering rules for the primitives that have no portable rule."""

    def __init__(self, cpu: Mapping[Any, Any], portable: Mapping[Any, Any]) -> None:
        self._cpu = cpu
        self._portable = portable

    def __getitem__(self, primitive: Any) -> Any:
        if primitive in self._portable:
            raise KeyError(primitive)
        return self._cpu[primitive]

    def __iter__(self) -> Iterator[Any]:
        return (primitive for primitive in self._cpu if primitive not in self._portable)

    def __len__(self) -> int:
        return sum(1 for _ in self)


def enable_cpu_rules(names: Collection[str]) -> None:
    """Such rules emit callbacks or calls of the CPU's FFI handlers, which every plugin can make."""
    with piece("the operations that JAX lowers only for platforms that it knows"):
        from jax._src.interpreters import mlir

        rules: dict[str, Any] = mlir._platform_specific_lowerings
        fallback: Any = _CpuOnlyRules(rules["cpu"], mlir._lowerings)
        for name in names:
            rules[name] = collections.ChainMap(rules[name], fallback)


def _taking_cpu_branch(rule: Rule, parameter: str, name: str) -> Rule:
    def lower(ctx: Any, *operands: Any, **params: Any) -> Any:
        branches = params.get(parameter) or ()
        if branches and all(names is not None and name not in names for names in branches):
            params[parameter] = tuple((*ps, name) if "cpu" in ps else ps for ps in branches)
        return rule(ctx, *operands, **params)

    return lower


def enable_cpu_branches(names: Collection[str]) -> None:
    """Where `lax.platform_dependent` has no branch for Tenon and no default, the CPU's runs."""
    with piece("the CPU's branch of lax.platform_dependent"):
        from jax._src.lax.control_flow import conditionals

        for name in names:
            for primitive, parameter in (
                (conditionals.cond_p, "branches_platforms"),
                (conditionals.platform_index_p, "platforms"),
            ):
                rule = _taking_cpu_branch(find_rule(primitive, None), parameter, name)
                set_rule(primitive, name, rule)


def _last_starts(operand: Any, updates: Any, numbers: Any) -> list[Any] | None:
    """The greatest index that keeps a window inside, or None if windows cannot lie on an edge."""
    dropped = {*numbers.inserted_window_dims, *numbers.operand_batching_dims}
    kept = [axis for axis in range(operand.ndim) if axis not in dropped]
    sizes = {a: updates.shape[w] for a, w in zip(kept, numbers.update_window_dims, strict=True)}
    indexed = numbers.scatter_dims_to_operand_dims
    if all(sizes.get(axis, 1) == 1 for axis in indexed):
        return None
    return [operand.shape[axis] - sizes.get(axis, 1) for axis in indexed]


def _dropping_whole_windows(rule: Rule) -> Rule:
    from jax._src.interpreters import mlir
    from jaxlib.mlir.dialects import stablehlo as hlo

    def lower(ctx: Any, operand: Any, indices: Any, updates: Any, **params: Any) -> Any:
        whole, starts, windows = ctx.avals_in
        last = _last_starts(whole, windows, params["dimension_numbers"])
        is_static = all(isinstance(size, int) for aval in ctx.avals_in for size in aval.shape)
        if last and is_static and params["mode"] != jax.lax.GatherScatterMode.CLIP:
            limits = np.iinfo(starts.dtype)
            low, high, outside = (
                mlir.ir_constant(np.broadcast_to(np.array(value, starts.dtype), starts.shape))
                for value in (0, np.minimum(last, min(limits.max, 2**62)), limits.min or limits.max)
            )
            equal = hlo.ComparisonDirectionAttr.get("EQ")
            fits = hlo.compare(hlo.clamp(low, indices, high), indices, equal)
            indices = hlo.select(fits, indices, outside)
        return rule(ctx, operand, indices, updates, **params)

    return lower


def enable_scatter_bounds(names: Collection[str]) -> None:
    """JAX drops all of a window that is partly out of bounds, and StableHLO only that part."""
    with piece("JAX's rule for scatters that are partly out of bounds"):
        from jax._src.lax import slicing

        for suffix in ("", "_add", "_sub", "_mul", "_min", "_max"):
            primitive = getattr(slicing, f"scatter{suffix}_p")
            for name in names:
                set_rule(primitive, name, _dropping_whole_windows(find_rule(primitive, None)))
