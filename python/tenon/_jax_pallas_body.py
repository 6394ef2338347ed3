"""The body of a Pallas kernel, as a pure function of its blocks and its place in the grid."""

import functools
import math
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from jax import lax
from jax._src import core, source_info_util
from jax._src.interpreters import batching, mlir
from jax._src.pallas import hlo_interpreter
from jax._src.state import discharge
from jax._src.state.types import AccumEffect, WriteEffect

# Gives the results of an equation from its operands and parameters.
_Substitute = Callable[..., Any]

# Pallas's own primitives that lack a portable lowering or a rule for vmap.
_SUBSTITUTED = ("program_id", "num_programs", "multiple_of", "reciprocal")


class Body:
    """Takes the values of the kernel's references, and gives their values afterwards."""

    def __init__(self, jaxpr: Any, grid_mapping: Any) -> None:
        _check_portable(jaxpr, jaxpr)
        self._grid_names = grid_mapping.grid_names or ()
        self._pure, self._constants, self.scratch_avals = hlo_interpreter.kernel_to_hlo_jaxpr(
            jaxpr, (), grid_mapping
        )
        _check_portable(self._pure, jaxpr)
        self.written = _written_references(jaxpr)

    def is_batchable(self) -> bool:
        """Whether vmap can run several points of the grid at once. It would repeat an effect."""
        rules = batching.fancy_primitive_batchers
        return all(
            self._is_substituted(equation)
            or (equation.primitive in rules and not _acts(equation))
            or _called_jaxpr(equation) is not None
            for equation in _all_equations(self._pure)
        )

    def largest_value_bytes(self) -> int:
        avals = (out.aval for equation in _all_equations(self._pure) for out in equation.outvars)
        arrays = [aval for aval in avals if isinstance(aval, core.ShapedArray)]
        return max((math.prod(aval.shape) * aval.dtype.itemsize for aval in arrays), default=0)

    def __call__(self, place: Sequence[Any], values: Sequence[Any]) -> list[Any]:
        """`place` has the `index` and `size` of each axis of the grid that the kernel knows."""
        substitutes: dict[str, _Substitute] = {
            "program_id": lambda axis: place[axis].index,
            "num_programs": lambda axis: lax.convert_element_type(place[axis].size, "int32"),
            "axis_index": lambda axis_name: place[self._axis_named(axis_name)].index,
            "multiple_of": lambda x, **_: x,
            "reciprocal": lambda x, **_: 1 / x,
        }
        return _Evaluator(substitutes, self._is_substituted).run(
            self._pure, self._constants, *values
        )

    def _axis_named(self, name: Any) -> int:
        return [known for known in self._grid_names if known is not None].index(name)

    def _is_substituted(self, equation: Any) -> bool:
        if equation.primitive.name == "axis_index":
            return equation.params["axis_name"] in self._grid_names
        return equation.primitive.name in _SUBSTITUTED


def _all_equations(jaxpr: Any) -> Iterator[Any]:
    for equation in jaxpr.eqns:
        yield from _equations_within(equation)


def _equations_within(equation: Any) -> Iterator[Any]:
    yield equation
    for inner in core.jaxprs_in_params(equation.params):
        yield from _all_equations(inner)


def _acts(equation: Any) -> bool:
    return any(not isinstance(effect, core.NamedAxisEffect) for effect in equation.effects)


def _called_jaxpr(equation: Any) -> Any:
    """The function that an equation merely calls, or None."""
    if equation.primitive.name in ("jit", "closed_call", "remat2", "checkpoint"):
        return equation.params.get("jaxpr") or equation.params.get("call_jaxpr")
    if equation.primitive.name in ("custom_jvp_call", "custom_vjp_call"):
        return equation.params["call_jaxpr"]
    return None


def _written_references(jaxpr: Any) -> set[int]:
    """Their places among the kernel's parameters. Earlier JAX gives a place, and later a name."""
    writes = [effect for effect in jaxpr.effects if isinstance(effect, WriteEffect | AccumEffect)]
    return {
        jaxpr.invars.index(write.input) if hasattr(write, "input") else vars(write)["input_index"]
        for write in writes
    }


def _check_portable(jaxpr: Any, kernel: Any) -> None:
    tables = (mlir._lowerings, mlir._platform_specific_lowerings["cpu"], discharge._discharge_rules)
    for equation in _all_equations(jaxpr):
        primitive = equation.primitive
        if primitive.name in _SUBSTITUTED or any(primitive in table for table in tables):
            continue
        raise NotImplementedError(
            f"{source_info_util.summarize(equation.source_info)}: the Pallas kernel "
            f"{kernel.debug_info.func_name} uses the primitive '{primitive.name}', which is for "
            "one vendor's hardware. Tenon compiles kernels that keep to jax.experimental.pallas, "
            "jax.numpy and jax.lax."
        )


class _Evaluator:
    """Evaluates a pure jaxpr with some equations substituted, inside its loops and branches too."""

    def __init__(
        self, substitutes: dict[str, _Substitute], is_substituted: Callable[[Any], bool]
    ) -> None:
        self._substitutes = substitutes
        self._is_substituted = is_substituted

    def run(self, jaxpr: Any, constants: Sequence[Any], *arguments: Any) -> list[Any]:
        values = dict(zip([*jaxpr.constvars, *jaxpr.invars], [*constants, *arguments], strict=True))

        def read(atom: Any) -> Any:
            return atom.val if isinstance(atom, core.Literal) else values[atom]

        for equation in jaxpr.eqns:
            with source_info_util.user_context(equation.source_info.traceback):
                results = self._apply(equation, [read(atom) for atom in equation.invars])
            values.update(zip(equation.outvars, results, strict=True))
        return [read(atom) for atom in jaxpr.outvars]

    def _function(self, closed: Any) -> Callable[..., list[Any]]:
        jaxpr = getattr(closed, "jaxpr", closed)
        return functools.partial(self.run, jaxpr, getattr(closed, "consts", ()))

    def _apply(self, equation: Any, operands: list[Any]) -> Sequence[Any]:
        name, params = equation.primitive.name, equation.params
        if self._is_substituted(equation):
            return [self._substitutes[name](*operands, **params)]
        if any(map(self._is_substituted, _equations_within(equation))):
            if name == "cond":
                branches = [self._function(branch) for branch in params["branches"]]
                return lax.switch(operands[0], branches, *operands[1:])
            if name == "while":
                return self._while(operands, **params)
            if name == "scan":
                return self._scan(equation, operands)
            if (called := _called_jaxpr(equation)) is not None:
                return self._function(called)(*operands)
        with equation.ctx.manager:
            results = equation.primitive.bind(
                *operands, **equation.primitive.get_bind_params(params)
            )
        return results if equation.primitive.multiple_results else [results]

    def _while(
        self,
        operands: list[Any],
        cond_jaxpr: Any,
        cond_nconsts: int,
        body_jaxpr: Any,
        body_nconsts: int,
    ) -> list[Any]:
        for_cond, rest = operands[:cond_nconsts], operands[cond_nconsts:]
        for_body, initial = rest[:body_nconsts], rest[body_nconsts:]
        cond, body = self._function(cond_jaxpr), self._function(body_jaxpr)
        return lax.while_loop(
            lambda state: cond(*for_cond, *state)[0], lambda state: body(*for_body, *state), initial
        )

    def _scan(self, equation: Any, operands: list[Any]) -> list[Any]:
        """What is scanned, or stacked, has one more axis outside the body than inside."""
        params, inner = equation.params, equation.params["jaxpr"]
        carried = _count_equal_ranks(equation.outvars, inner.out_avals)
        unscanned = _count_equal_ranks(equation.invars, inner.in_avals)
        constants, initial = (
            operands[: unscanned - carried],
            operands[unscanned - carried : unscanned],
        )

        def step(state: list[Any], slices: list[Any]) -> tuple[list[Any], list[Any]]:
            results = self._function(inner)(*constants, *state, *slices)
            return results[:carried], results[carried:]

        final, stacked = lax.scan(
            step, initial, operands[unscanned:], params["length"], params["reverse"]
        )
        return [*final, *stacked]


def _count_equal_ranks(atoms: Sequence[Any], avals: Sequence[Any]) -> int:
    return sum(atom.aval.ndim == aval.ndim for atom, aval in zip(atoms, avals, strict=True))
