"""Keeps JAX from expanding the operations that Tenon does better whole.

Such an operation goes to the plugin as a composite that bears its name, so the program is still
right for a compiler that runs the decomposition instead.
"""

import contextlib
import functools
from collections.abc import Callable, Collection, Sequence
from typing import Any

import jax
import numpy as np

from tenon._jax_pieces import CPU, Rule, piece
from tenon._jax_rules import find_rule, set_rule

_SINGLE_AT_MOST = ("bfloat16", "float16", "float32")
_REAL = (*_SINGLE_AT_MOST, "float64")
_COMPLEX = ("complex64", "complex128")

# By primitive: the op, and the types for which Tenon's is as accurate as JAX's expansion and about
# as fast as XLA:CPU, or better. JAX's erfc, polygamma and zeta are the faster at every type.
_FUNCTIONS = {
    "atan": ("chlo.atan", _COMPLEX),
    "bessel_i1e": ("chlo.bessel_i1e", _REAL),
    "cos": ("stablehlo.cosine", _COMPLEX),
    "digamma": ("chlo.digamma", _SINGLE_AT_MOST),
    "erf_inv": ("chlo.erf_inv", _SINGLE_AT_MOST),
    "exp": ("stablehlo.exponential", _COMPLEX),
    "lgamma": ("chlo.lgamma", _SINGLE_AT_MOST),
    "log": ("stablehlo.log", _COMPLEX),
    "log1p": ("stablehlo.log_plus_one", _COMPLEX),
    "logistic": ("stablehlo.logistic", _REAL + _COMPLEX),
    "sin": ("stablehlo.sine", _COMPLEX),
    "sqrt": ("stablehlo.sqrt", _COMPLEX),
}

# In f64 these are right to the last place even beside their zeros, and Tenon's are not. JAX's
# expansions take ten times as long to compile as its handlers for the CPU.
_HANDLED = ("digamma", "lgamma")


def enable_whole_operations(names: Collection[str]) -> None:
    with piece("Tenon's own special and complex functions"):
        for name in names:
            for stem in _FUNCTIONS:
                _use_own_function(stem, name)
    with piece("Tenon's own ragged_dot"):
        from jax._src.lax.lax import ragged_dot_general_p

        expanded = find_rule(ragged_dot_general_p, None)
        whole = functools.partial(_lower_ragged_dot, expanded)
        for name in names:
            set_rule(ragged_dot_general_p, name, _either(_has_fixed_sizes, whole, expanded))


def _either(suits: Callable[[Any], bool], rule: Rule, otherwise: Rule) -> Rule:
    def lower(ctx: Any, *operands: Any, **params: Any) -> Any:
        return (rule if suits(ctx) else otherwise)(ctx, *operands, **params)

    return lower


def _has_fixed_sizes(ctx: Any) -> bool:
    return all(isinstance(size, int) for aval in ctx.avals_in for size in aval.shape)


def _use_own_function(stem: str, platform: str) -> None:
    primitive = getattr(jax.lax, stem + "_p")
    op, dtypes = _FUNCTIONS[stem]
    otherwise = find_rule(primitive, None)
    if platform == CPU and stem in _HANDLED:
        with contextlib.suppress(KeyError):  # Earlier releases of JAX have no handlers.
            otherwise = _either(_is_double, find_rule(primitive, "cpu"), otherwise)

    def suits(ctx: Any) -> bool:
        return ctx.avals_in[0].dtype.name in dtypes and _has_fixed_sizes(ctx)

    own = _lower_digamma if stem == "digamma" else functools.partial(_lower_as, op)
    set_rule(primitive, platform, _either(suits, own, otherwise))


def _is_double(ctx: Any) -> bool:
    return ctx.avals_in[0].dtype == np.float64


def _lower_as(op: str, ctx: Any, x: Any, **_: Any) -> Any:
    """jaxlib expands the op in the decomposition, and leaves the composite."""
    from jax._src.lax.lax import _nary_lower_hlo
    from jaxlib.mlir import ir

    def body(x: Any) -> Any:
        return ir.Operation.create(op, [x.type], [x]).results

    return _nary_lower_hlo(lambda x: _composite(ctx, op, body, [x]), ctx, x)


def _lower_digamma(ctx: Any, x: Any) -> Any:
    """At a zero JAX has the limit from the side of its sign, where CHLO has NaN."""
    from jax._src.interpreters import mlir

    def with_limits(x: jax.Array, y: jax.Array) -> jax.Array:
        return jax.numpy.where(x == 0, -1 / x, y)

    (y,) = _lower_as("chlo.digamma", ctx, x)
    both = ctx.replace(avals_in=[*ctx.avals_in, *ctx.avals_out])
    return mlir.lower_fun(with_limits, multiple_results=False)(both, x, y)


def _lower_ragged_dot(expanded: Rule, ctx: Any, *operands: Any, **params: Any) -> Any:
    """jaxlib's own decomposition is invalid for some layouts, so this takes JAX's."""
    from jax._src.interpreters import mlir
    from jaxlib.mlir import ir

    numbers = params["ragged_dot_dimension_numbers"]
    summed, batch = numbers.dot_dimension_numbers
    fields = (*batch, *summed, numbers.lhs_ragged_dimensions, numbers.rhs_group_dimensions)
    axes = ir.ArrayAttr.get([ir.DenseElementsAttr.get(np.array(f, np.int64)) for f in fields])
    body = functools.partial(expanded, ctx, **params)
    result = _composite(ctx, "chlo.ragged_dot", body, operands, ragged_dot_dimension_numbers=axes)
    return [mlir.lower_with_sharding_in_types(ctx, result, ctx.avals_out[0])]


def _composite(ctx: Any, name: str, body: Rule, operands: Sequence[Any], **attributes: Any) -> Any:
    """The one result of a composite, whose decomposition `body` builds."""
    from jaxlib.mlir import ir
    from jaxlib.mlir.dialects import func

    types = [operand.type for operand in operands]
    with ir.InsertionPoint(ctx.module_context.module.body):
        decomposition = func.FuncOp(name, ir.FunctionType.get(types, []))
    decomposition.attributes["sym_visibility"] = ir.StringAttr.get("private")
    symbol = ctx.module_context.symbol_table.insert(decomposition)
    block = decomposition.add_entry_block()
    with ir.InsertionPoint(block):
        (result,) = body(*block.arguments)
        func.ReturnOp([result])
    decomposition.function_type = ir.TypeAttr.get(ir.FunctionType.get(types, [result.type]))
    described = {
        "name": ir.StringAttr.get(name),
        "decomposition": ir.FlatSymbolRefAttr.get(symbol.value),
        "composite_attributes": ir.DictAttr.get(attributes),
    }
    return ir.Operation.create("stablehlo.composite", [result.type], operands, described).result
