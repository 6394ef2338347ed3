"""What the `_jax_*` modules share. They hold all that relies on JAX's private API.

Each piece imports what it needs by itself, so a JAX release that breaks one turns off that piece
alone, with a warning.
"""

import contextlib
import warnings
from collections.abc import Callable, Iterator
from typing import Any

import jax

CPU = "tenon_cpu"

Rule = Callable[..., Any]


@contextlib.contextmanager
def piece(feature: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        warnings.warn(
            f"Tenon turned off {feature}, which does not work with JAX {jax.__version__} "
            f"({type(error).__name__}: {error}). Upgrade tenon-runtime, or use an earlier JAX.",
            RuntimeWarning,
            stacklevel=3,
        )


class Disguised:
    """An object with some of its attributes replaced."""

    def __init__(self, real: object, **replaced: object) -> None:
        vars(self).update(replaced, _real=real)

    def __getattr__(self, attribute: str) -> Any:
        return getattr(self._real, attribute)


def undisguised(thing: Any) -> Any:
    return undisguised(thing._real) if isinstance(thing, Disguised) else thing


def posing_as(platform: str, ctx: Any) -> Any:
    """A lowering rule's context, as it would be for another platform."""
    module_context = Disguised(ctx.module_context, platforms=(platform,))
    return ctx.replace(module_context=module_context, platforms=ctx.platforms and (platform,))
