"""Adds the plugins to JAX's back ends, and to its lists of those that have a feature."""

import functools
from collections.abc import Callable, Collection
from typing import Any, NoReturn

import jax

from tenon._jax_pieces import Disguised, piece
from tenon._loader import OptionValue, Plugin
from tenon._plugin_api import PluginApi

# Below XLA:CPU's 0, so that installing a plugin changes no default.
_PRIORITY = -1


def register(plugin: Plugin, create_options: Callable[[], dict[str, OptionValue]]) -> bool:
    """Adds a platform, unless JAX knows the name. Returns whether it did.

    A platform that cannot load or start is silent until the user asks for it.
    """
    with piece(f"the registration of {plugin.name}"):
        from jax._src import xla_bridge

        if xla_bridge.is_known_platform(plugin.name):
            return False
        fault = plugin.error
        if not fault:
            try:
                xla_bridge.register_plugin(
                    plugin.name,
                    priority=_PRIORITY,
                    library_path=plugin.library,
                    options=create_options,
                )
            except jax.errors.JaxRuntimeError as error:
                fault = f"cannot load {plugin.library}: {error}"
        if fault:
            refuse = functools.partial(_refuse, fault)
            xla_bridge.register_backend_factory(plugin.name, refuse, priority=_PRIORITY)
        registration = xla_bridge._backend_factories[plugin.name]
        registration.fail_quietly = True
        registration.experimental = False
        return True
    return False


def _refuse(reason: str) -> NoReturn:
    raise RuntimeError(reason)


def backends_are_started() -> bool:
    with piece("the check that tenon.use() comes in time"):
        from jax._src import xla_bridge

        return xla_bridge.backends_are_initialized()
    return False


def enable_donation(names: Collection[str]) -> None:
    """JAX marks donated arguments only in programs for the platforms on a list."""
    with piece("buffer donation"):
        from jax._src.interpreters import mlir

        mlir._platforms_with_donation.extend(names)


def enable_compilation_cache(names: Collection[str]) -> None:
    """JAX's list of the platforms that use the persistent cache is local to one function."""
    with piece("the persistent compilation cache"):
        from jax._src import compilation_cache

        original: Callable[..., bool] = compilation_cache.is_cache_used

        def is_cache_used(backend: Any, *args: Any, **kwargs: Any) -> bool:
            if getattr(backend, "platform", None) in names:
                backend = Disguised(backend, platform="cpu")
            return original(backend, *args, **kwargs)

        compilation_cache.is_cache_used = is_cache_used


def enable_profiler(api: PluginApi) -> None:
    """Comes before `register`. jaxlib crashes on a profiler whose size it does not expect."""
    with piece("Tenon's part of profiler traces"):
        from jax._src.lib import version

        api.offer_profiler(80 if version < (0, 11) else 104)
