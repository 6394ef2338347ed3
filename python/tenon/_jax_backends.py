"""Adds the plugins to JAX's back ends, and to its lists of those that have a feature."""

import contextlib
import dataclasses
import functools
import warnings
from collections.abc import Callable, Collection, Sequence
from typing import Any, NoReturn

import jax

from tenon._jax_pieces import Disguised, Rule, piece
from tenon._loader import OptionValue, Plugin
from tenon._plugin_api import PluginApi

# Below XLA:CPU's 0, so that installing a plugin changes no default.
_PRIORITY = -1
# Above that of every back end of XLA's.
_STAND_IN_PRIORITY = 1000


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


def refuse_all(reason: str) -> None:
    """Makes the start of JAX's back ends fail."""
    with piece("the report of a bad TENON_REPLACE"):
        from jax._src import xla_bridge

        vars(xla_bridge)["_init_backend"] = lambda _: _refuse(reason)


def replace(backend: str, plugin: str) -> None:
    """Makes JAX's own `backend` a second name for the registered `plugin`, and the default."""
    with piece(f"the replacement of {backend}"):
        from jax._src import hardware_utils, xla_bridge

        original = xla_bridge._backend_factories[plugin]
        register_factory: Rule = xla_bridge.register_backend_factory

        def start() -> Any:
            started = xla_bridge._backends
            return started.get(backend) or started.get(plugin) or original.factory()

        def register_unless_replaced(name: str, *args: Any, **kwargs: Any) -> None:
            if name != backend:
                register_factory(name, *args, **kwargs)

        register_factory(backend, start, priority=_STAND_IN_PRIORITY, fail_quietly=False)
        xla_bridge._backend_factories[plugin] = dataclasses.replace(original, factory=start)
        # XLA's own plugin for that GPU may be installed, and come to register after us.
        vars(xla_bridge)["register_backend_factory"] = register_unless_replaced
        if backend == "cuda":
            # JAX would skip the name in silence. The plugin says why it finds no device.
            vars(hardware_utils)["has_visible_nvidia_gpu"] = lambda: True


def warn_unless_default(names: Sequence[str]) -> None:
    """Warns, now or later, if a setting takes JAX's default from the plugin with these names."""
    # This setting counts only as the back ends start, and jax_platform_name at any time.
    listed = (jax.config.values["jax_platforms"] or "").partition(",")[0]

    def check() -> None:
        named = jax.config.values.get("jax_platform_name")
        default = named or listed
        if default and default not in names:
            setting = "jax_platform_name" if named else "jax_platforms"
            warnings.warn(_displaced(names[0], setting, default), RuntimeWarning, stacklevel=1)

    with piece("the warning about another default platform"):
        from jax._src import xla_bridge

        find_backend: Rule = xla_bridge._get_backend_uncached

        def check_and_find_backend(platform: Any = None) -> Any:
            if platform is None:
                check()
            return find_backend(platform)

        vars(xla_bridge)["_get_backend_uncached"] = check_and_find_backend
    check()


def _displaced(plugin: str, setting: str, default: str) -> str:
    is_twin = plugin == f"tenon_{default}"
    remedy = f" Under `python -m tenon`, {default} is Tenon." if is_twin else ""
    return (
        f"{plugin} was asked for, but JAX's default platform is {default}, because a variable, the "
        f"program or a library that it imports has set {setting}.{remedy}"
    )


def is_default(name: str) -> bool:
    with contextlib.suppress(RuntimeError):
        return jax.devices(name) == jax.devices()
    return False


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
