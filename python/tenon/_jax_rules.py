"""JAX's tables of lowering rules, and which of them a plugin uses under each of its names."""

import collections
import contextvars
import dataclasses
import functools
import sys
from collections.abc import Callable, Collection, Iterator, Mapping, MutableMapping
from typing import Any

import jax

from tenon._jax_pieces import Rule, piece, posing_as


def find_rule(primitive: Any, platform: str | None) -> Rule:
    """The rule that is registered for a platform, whether or not Tenon has replaced it."""
    from jax._src.interpreters import mlir

    rules = mlir._platform_specific_lowerings[platform] if platform else mlir._lowerings
    return getattr(rules, "registered", rules)[primitive].rule


def set_rule(primitive: Any, platform: str, rule: Rule) -> None:
    """Unlike JAX's own function, this takes a platform that is yet to be registered."""
    from jax._src.interpreters import mlir

    entry = mlir._lowerings.get(primitive) or mlir._platform_specific_lowerings["cpu"][primitive]
    mlir._platform_specific_lowerings[platform][primitive] = dataclasses.replace(entry, rule=rule)


def rule_of(function: Callable[..., Any], *, multiple_results: bool) -> Rule:
    """Lowers by tracing Tenon's own `function`, whatever promotions the user has forbidden."""
    from jax._src.interpreters import mlir

    def traced(*operands: Any) -> Any:
        with jax.numpy_rank_promotion("allow"), jax.numpy_dtype_promotion("standard"):
            return function(*operands)

    rule: Rule = mlir.lower_fun(traced, multiple_results=multiple_results)
    return rule


class _RulesByName(Mapping[Any, Any]):
    """Rules that replace the portable ones of the primitives with these names."""

    def __init__(self, rules: Mapping[str, Rule], portable: Mapping[Any, Any]) -> None:
        self._rules = rules
        self._portable = portable

    def __getitem__(self, primitive: Any) -> Any:
        rule = self._rules[primitive.name]
        return dataclasses.replace(self._portable[primitive], rule=rule)

    def __iter__(self) -> Iterator[Any]:
        return (primitive for primitive in self._portable if primitive.name in self._rules)

    def __len__(self) -> int:
        return sum(1 for _ in self)


def set_rules_by_name(platform: str, rules: Mapping[str, Rule]) -> None:
    """For primitives whose modules are slow to import, and may never be used."""
    from jax._src.interpreters import mlir

    tables: dict[str, Any] = mlir._platform_specific_lowerings
    by_name: Any = _RulesByName(rules, mlir._lowerings)
    tables[platform] = collections.ChainMap(tables[platform], by_name)


def _seeing_cpu(rule: Rule) -> Rule:
    """A rule may check the platform's name, or make the name of a handler from it."""

    def lower(ctx: Any, *operands: Any, **params: Any) -> Any:
        posing = posing_as("cpu", ctx)
        results = rule(posing, *operands, **params)
        ctx.tokens_out = posing.tokens_out  # A rule with ordered effects leaves them there.
        return results

    return lower


class _CpuOnlyRules(Mapping[Any, Any]):
    """The CPU's lowering rules for the primitives that have no portable rule."""

    def __init__(self, cpu: Mapping[Any, Any], portable: Mapping[Any, Any]) -> None:
        self._cpu = cpu
        self._portable = portable

    def __getitem__(self, primitive: Any) -> Any:
        if primitive in self._portable:
            raise KeyError(primitive)
        entry = self._cpu[primitive]
        return dataclasses.replace(entry, rule=_seeing_cpu(entry.rule))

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


_is_exporting = contextvars.ContextVar("is_exporting", default=False)


class _StandInRules(MutableMapping[Any, Any]):
    """The rules of a back end that a plugin has replaced.

    What libraries register for the back end holds. JAX's own rules for it work around XLA or call
    its libraries, so they yield to those that the plugin has under its own name, except in a
    program for export, which may run on XLA.
    """

    def __init__(
        self, registered: dict[Any, Any], plugin: Mapping[Any, Any], portable: Mapping[Any, Any]
    ) -> None:
        self.registered = registered
        self._plugin = plugin
        self._portable = portable

    def __getitem__(self, primitive: Any) -> Any:
        if _is_exporting.get():
            return self.registered[primitive]
        if primitive not in self.registered:
            return self._plugin[primitive]
        if not _belongs_to_jax(primitive):
            return self.registered[primitive]
        ours = self._plugin.get(primitive) or self._portable.get(primitive)
        return ours or self.registered[primitive]

    def __setitem__(self, primitive: Any, entry: Any) -> None:
        self.registered[primitive] = entry

    def __delitem__(self, primitive: Any) -> None:
        del self.registered[primitive]

    def __iter__(self) -> Iterator[Any]:
        return iter({*self.registered, *self._plugin})

    def __len__(self) -> int:
        return sum(1 for _ in self)


@functools.cache
def _belongs_to_jax(primitive: Any) -> bool:
    modules = [module for name, module in list(sys.modules.items()) if name.startswith("jax.")]
    return any(id(primitive) in map(id, vars(module).values()) for module in modules)


def _noting_exports(lower_module: Rule) -> Rule:
    def lower(*args: Any, lowering_parameters: Any, **kwargs: Any) -> Any:
        before = _is_exporting.set(lowering_parameters.for_export)
        try:
            return lower_module(*args, lowering_parameters=lowering_parameters, **kwargs)
        finally:
            _is_exporting.reset(before)

    return lower


def replace_rules(backend: str, plugin: str) -> None:
    with piece(f"Tenon's own lowering rules under the name {backend}"):
        from jax._src.interpreters import mlir

        rules: dict[str, Any] = mlir._platform_specific_lowerings
        rules[backend] = _StandInRules(rules[backend], rules[plugin], mlir._lowerings)
        vars(mlir)["lower_jaxpr_to_module"] = _noting_exports(mlir.lower_jaxpr_to_module)
