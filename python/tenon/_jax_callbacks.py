"""Calls from a compiled program back to Python."""

import dataclasses
import functools
from collections.abc import Collection, Sequence
from typing import Any

import jax

from tenon._jax_partitioning import inspect_sharding
from tenon._jax_pieces import Rule, piece, posing_as, undisguised


def enable_callbacks(names: Collection[str]) -> None:
    """Python callbacks go through `send` and `recv`, a route that JAX takes only for TPUs."""
    with piece("callbacks to Python"):
        from jax._src import callback as callbacks

        original: Rule = callbacks.emit_python_callback

        def emit(
            ctx: Any,
            callback: Rule,
            token: Any,
            operands: Any,
            operand_avals: Any,
            *args: Any,
            **kwargs: Any,
        ) -> Any:
            platform, *others = undisguised(ctx.module_context).platforms
            if platform in names and not others:
                if kwargs.pop("partitioned", False):
                    callback = _on_each_shard(ctx, callback, operands, operand_avals)
                ctx = posing_as("tpu", ctx)
            return original(ctx, callback, token, operands, operand_avals, *args, **kwargs)

        for module in (callbacks, jax.interpreters.mlir):
            vars(module)["emit_python_callback"] = emit


def _on_each_shard(ctx: Any, function: Rule, operands: Sequence[Any], avals: Sequence[Any]) -> Rule:
    """The route knows only whole arrays, so the host cuts them as the compiler has."""
    context = ctx.module_context.axis_context
    count = getattr(context, "num_devices", 1)  # Inside shard_map, arrays are shards already.
    if count == 1:
        return function
    # Only the shards' places matter, so any devices will do.
    devices = tuple(ctx.module_context.get_backend().devices()[:count])
    placed = dataclasses.replace(context, device_assignment=devices)
    ctx = ctx.replace(module_context=ctx.module_context.replace(axis_context=placed))
    shardings: dict[int, Any] = {}
    for number, (operand, aval) in enumerate(zip(operands, avals, strict=True)):
        note = functools.partial(shardings.__setitem__, number)
        inspect_sharding(ctx.replace(avals_in=[aval]), operand, note)

    def call_on_shards(*arrays: Any) -> tuple[()]:
        places = [shardings[i].devices_indices_map(x.shape) for i, x in enumerate(arrays)]
        for device in devices:
            function(*(x[place[device]] for x, place in zip(arrays, places, strict=True)))
        return ()

    return call_on_shards
