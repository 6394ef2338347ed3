"""`custom_partitioning` and `inspect_array_sharding`, for which the compiler calls Python."""

import functools
from collections.abc import Callable, Collection
from typing import Any

import jax

from tenon._jax_pieces import Rule, piece
from tenon._jax_rules import find_rule, set_rule


def enable_partitioning(names: Collection[str]) -> None:
    with piece("custom_partitioning"):
        from jax._src import custom_partitioning, xla_bridge

        def register(c_api: Any) -> None:
            factories = xla_bridge._backend_factories
            if any(name in factories and factories[name].c_api is c_api for name in names):
                _register_partitioner(custom_partitioning, c_api)

        # This runs after JAX's own registration, and replaces it.
        xla_bridge.register_plugin_callbacks(register)
    with piece("inspect_array_sharding"):
        from jax._src.debugging import inspect_sharding_p

        rule = functools.partial(_lower_inspection, find_rule(inspect_sharding_p, None))
        for name in names:
            set_rule(inspect_sharding_p, name, rule)


def _register_partitioner(module: Any, c_api: Any) -> None:
    """JAX answers in the bytecode of its own release of MLIR, which is no portable format."""
    with piece("custom_partitioning"):
        from jax._src.interpreters import mlir
        from jaxlib import xla_client
        from jaxlib.mlir import ir

        original: Rule = module._custom_partitioning_partition

        def partition(*args: Any) -> tuple[Any, ...]:
            bytecode, *shardings = original(*args)
            with mlir.make_ir_context():
                return str(ir.Module.parse(bytecode)).encode(), *shardings

        xla_client.register_custom_call_partitioner(
            module._CUSTOM_PARTITIONING_CALL_NAME,
            module._custom_partitioning_propagate_user_sharding,
            partition,
            module._custom_partitioning_infer_sharding_from_operands,
            can_side_effecting_have_replicated_sharding=True,
            c_api=c_api,
        )


def _lower_inspection(
    original: Rule, ctx: Any, value: Any, *, callback: Callable[[Any], None]
) -> Any:
    """JAX's own rule puts the address of a function into the program, which Tenon never calls."""
    context = ctx.module_context.axis_context
    if mesh := getattr(context, "mesh", None):
        if set(context.manual_axes) == set(mesh.axis_names):
            callback(jax.NamedSharding(mesh, jax.P()))
            return []
    elif len(context.device_assignment) == 1:
        return original(ctx, value, callback=callback)
    inspect_sharding(ctx, value, callback)
    return []


def inspect_sharding(ctx: Any, value: Any, callback: Callable[[Any], None]) -> None:
    """Has the compiler call `callback` with the sharding that it chooses for `value`."""
    from jax._src.interpreters import mlir
    from jax.experimental.custom_partitioning import custom_partitioning
    from jaxlib.mlir import ir

    def partition(mesh: Any, operands: Any, _: Any) -> Any:
        sharding = operands[0].sharding
        callback(sharding)
        return mesh, lambda x: x, sharding, (sharding,)

    identity = custom_partitioning(lambda x: x)
    identity.def_partition(partition, sharding_rule="... -> ...")
    lower = mlir.lower_fun(identity, multiple_results=False)
    (copy,) = lower(ctx.replace(avals_out=ctx.avals_in), value)
    copy.owner.attributes["has_side_effect"] = ir.BoolAttr.get(True)  # Nothing reads its result.
