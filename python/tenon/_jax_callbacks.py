"""Calls from a compiled program back to Python."""

from collections.abc import Collection
from typing import Any

import jax

from tenon._jax_pieces import Rule, piece, posing_as, undisguised


def enable_callbacks(names: Collection[str]) -> None:
    """Python callbacks go through `send` and `recv`, a route that JAX takes only for TPUs."""
    with piece("callbacks to Python"):
        from jax._src import callback

        original: Rule = callback.emit_python_callback

        def emit(ctx: Any, *args: Any, **kwargs: Any) -> Any:
            platform, *others = undisguised(ctx.module_context).platforms
            if platform in names and not others:
                ctx = posing_as("tpu", ctx)
                kwargs.pop("partitioned", None)  # The route knows only whole arrays.
            return original(ctx, *args, **kwargs)

        for module in (callback, jax.interpreters.mlir):
            vars(module)["emit_python_callback"] = emit
