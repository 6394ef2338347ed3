"""Decides which plugins JAX gets, and on what terms. JAX's entry point names this module."""

import functools
import os
from collections.abc import Mapping

import jax

from tenon import (
    _jax_backends,
    _jax_callbacks,
    _jax_dlpack,
    _jax_ffi,
    _jax_gpu_dlpack,
    _jax_linalg,
    _jax_lowerings,
    _jax_pallas,
    _jax_partitioning,
    _jax_rules,
    _jax_sparse,
    _jax_xla_services,
    _loader,
    _profile,
    _stand_in,
)
from tenon._plugin_api import PluginApi

PREFIX = "tenon_"

# The variables that hide GPUs from each plugin's driver.
_DRIVERS_VARIABLES = {
    "tenon_cuda": ["CUDA_VISIBLE_DEVICES"],
    "tenon_rocm": ["HIP_VISIBLE_DEVICES", "ROCR_VISIBLE_DEVICES", "CUDA_VISIBLE_DEVICES"],
}

# What `tenon.use` was given, by plugin, the latest last.
_chosen_options: dict[str, Mapping[str, _loader.OptionValue]] = {}

# The back end of JAX's own that a plugin has replaced, by plugin.
_replaced: dict[str, str] = {}


def initialize() -> None:
    """JAX calls this once, just before it starts its back ends."""
    _offer_plugins()
    if backend := _stand_in.requested():
        _replace(backend)
    if names := _names_of_wanted_default():
        _jax_backends.warn_unless_default(names)


@functools.cache
def _offer_plugins() -> None:
    reserved = _named_by_variable()
    apis = {name: _open(name, library) for name, library in reserved.items()}
    names = {name for name in reserved if name.startswith(PREFIX)}
    for plugin in _loader.find_plugins():
        if plugin.name in reserved:
            continue
        apis[plugin.name] = _open(plugin.name, plugin.library)
        options = functools.partial(_create_options, plugin)
        if _jax_backends.register(plugin, options) or plugin.name.startswith(PREFIX):
            names.add(plugin.name)
    if names:
        _jax_backends.enable_donation(names)
        _jax_backends.enable_compilation_cache(names)
    if ours := {name for name in names if name.startswith(PREFIX)}:
        loaded = {name: api for name, api in apis.items() if api}
        _profile.start_if_requested(loaded.values())
        _jax_ffi.enable_ffi(loaded)
        _jax_callbacks.enable_callbacks(ours)
        _jax_rules.enable_cpu_rules(ours)
        _jax_rules.enable_cpu_branches(ours)
        _jax_lowerings.enable_whole_operations(ours)
        _jax_sparse.enable_sparse_products(ours)
        _jax_linalg.enable_linear_algebra(ours)
        _jax_pallas.enable_pallas(ours)
        _jax_partitioning.enable_partitioning(ours)
        _jax_dlpack.enable_dlpack_export(ours)
        _jax_dlpack.enable_dlpack_import()
        _jax_gpu_dlpack.enable_gpu_dlpack(ours)


def _replace(backend: str) -> None:
    """A request that cannot be met makes JAX fail, so that no program runs on XLA in silence."""
    found = [plugin.name for plugin in _loader.find_plugins()]
    try:
        _stand_in.backend_for(backend, [name for name in found if name not in _named_by_variable()])
    except ValueError as error:
        _jax_backends.refuse_all(f"TENON_REPLACE is {backend!r}. {error}")
        return
    plugin = PREFIX + backend
    _replaced[plugin] = backend
    _jax_backends.replace(backend, plugin)
    _jax_rules.replace_rules(backend, plugin)
    _jax_callbacks.enable_callbacks([backend])
    _jax_dlpack.replace_dlpack(backend)
    _jax_xla_services.check_compiler_options()
    _jax_xla_services.enable_cost_analysis()
    if plugin in (named := _named_platforms()):
        named.insert(named.index(plugin), backend)
        jax.config.update("jax_platforms", ",".join(dict.fromkeys(named)))


def _names_of_wanted_default() -> list[str]:
    """The names of the plugin that the user has asked for as JAX's default, if there is one."""
    from_variable = os.environ.get("JAX_PLATFORMS", "").partition(",")[0]
    plugin = [from_variable, *_replaced, *_chosen_options][-1]
    if backend := _replaced.get(plugin):
        return [plugin, backend] if backend == "cpu" else [plugin, backend, "gpu"]
    return [plugin] if plugin.startswith(PREFIX) else []


def _named_by_variable() -> dict[str, str]:
    """JAX registers these libraries after all entry points, and fails on a name that is taken."""
    entries = os.environ.get("PJRT_NAMES_AND_LIBRARY_PATHS", "").split(",")
    return dict(entry.partition(os.pathsep)[::2] for entry in entries if entry)


def _open(name: str, library: str) -> PluginApi | None:
    """None for another maker's plugin, and for one that does not load, which JAX will report."""
    if not name.startswith(PREFIX):
        return None
    try:
        api = PluginApi(library)
    except (OSError, AttributeError):
        return None
    _jax_backends.enable_profiler(api)
    return api


def make_default(platform: str, replace: bool, options: Mapping[str, _loader.OptionValue]) -> None:
    """Implements `tenon.use`."""
    plugin = _full_name(platform)
    name = _stand_in.backend_for(plugin, [plugin]) if replace else plugin
    if _jax_backends.backends_are_started():
        is_default = _jax_backends.is_default(_replaced.get(plugin, plugin))
        if (
            is_default
            and (plugin in _replaced or not replace)
            and options in ({}, _chosen_options.get(plugin))
        ):
            return
        remedy = f"TENON_REPLACE={name}" if replace else f"JAX_PLATFORMS={name},cpu"
        raise RuntimeError(
            f"tenon.use({platform!r}) comes too late: JAX has started its back ends, with "
            f"{jax.default_backend()} as the default. Call it before the first array is made or "
            f"device is listed, or start Python with {remedy}."
        )
    _offer_plugins()
    if replace:
        _stand_in.request(name)
    _chosen_options.pop(plugin, None)
    _chosen_options[plugin] = options
    order = dict.fromkeys([name, *_named_platforms(), "cpu"])
    jax.config.update("jax_platforms", ",".join(order))


def _full_name(platform: str) -> str:
    found = [plugin.name for plugin in _loader.find_plugins()]
    for name in (PREFIX + platform, platform):
        if name in found:
            return name
    raise ValueError(
        f"Tenon has no plugin for {platform!r}; it found {', '.join(found) or 'none'}. "
        "`devices --verbose` lists the places searched, and TENON_PLUGIN_PATH adds to them."
    )


def _named_platforms() -> list[str]:
    return [name for name in (jax.config.values["jax_platforms"] or "").split(",") if name]


def _create_options(plugin: _loader.Plugin) -> dict[str, _loader.OptionValue]:
    """Runs as JAX creates the plugin's client. Raising leaves the platform out."""
    if jax.distributed.is_initialized() and plugin.name not in [*_named_platforms(), *_replaced]:
        # Creating the client would wait for processes that may not have the plugin.
        raise RuntimeError(
            f"Under jax.distributed, {plugin.name} takes part only if JAX_PLATFORMS or "
            "tenon.use() names it."
        )
    options = dict(plugin.options)
    if plugin.name.startswith(PREFIX) and not os.environ.get("TENON_AWAIT_CALLBACKS"):
        # As on XLA. A callback may read a variable that its caller is about to bind to the result.
        options.setdefault("await_callbacks", True)
    if backend := _replaced.get(plugin.name):
        options |= {**_stand_in.xla_options(backend), "reported_name": backend}
    count = jax.config.values.get("jax_num_cpu_devices", -1)
    if plugin.name == PREFIX + "cpu" and count > 0:
        options["cpu_devices"] = count
    if visible := _visible_devices(plugin.name):
        options["visible_devices"] = visible
    return {**options, **_chosen_options.get(plugin.name, {})}


def _visible_devices(plugin: str) -> str | None:
    """JAX's choice of GPUs, such as `local_device_ids`, which it passes only to its own plugins."""
    if plugin not in _DRIVERS_VARIABLES or os.environ.get("TENON_VISIBLE_DEVICES"):
        return None
    chosen: str = jax.config.values.get(f"jax_{plugin.removeprefix(PREFIX)}_visible_devices", "all")
    # A launcher that gives each process its own GPUs has made the choice already.
    is_made = any(
        os.environ[variable].count(",") <= chosen.count(",")
        for variable in _DRIVERS_VARIABLES[plugin]
        if variable in os.environ
    )
    return None if chosen == "all" or is_made else chosen
