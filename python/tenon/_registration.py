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
    _jax_linalg,
    _jax_lowerings,
    _jax_rules,
    _loader,
)
from tenon._plugin_api import PluginApi

PREFIX = "tenon_"

# What `tenon.use` was given, by platform.
_chosen_options: dict[str, Mapping[str, _loader.OptionValue]] = {}


@functools.cache
def initialize() -> None:
    """Offers every plugin to JAX, which calls this once before it starts its back ends."""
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
        _jax_ffi.enable_ffi({name: api for name, api in apis.items() if api})
        _jax_callbacks.enable_callbacks(ours)
        _jax_rules.enable_cpu_rules(ours)
        _jax_rules.enable_cpu_branches(ours)
        _jax_lowerings.enable_whole_operations(ours)
        _jax_linalg.enable_linear_algebra(ours)
        _jax_rules.enable_scatter_bounds(ours)
        _jax_dlpack.enable_dlpack_export(ours)
        _jax_dlpack.enable_dlpack_import()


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


def make_default(platform: str, options: Mapping[str, _loader.OptionValue]) -> None:
    """Implements `tenon.use`."""
    name = _full_name(platform)
    if _jax_backends.backends_are_started():
        if jax.default_backend() == name and options in ({}, _chosen_options.get(name)):
            return
        raise RuntimeError(
            f"tenon.use({platform!r}) comes too late: JAX has started its back ends, with "
            f"{jax.default_backend()} as the default. Call it before the first array is made or "
            f"device is listed, or start Python with JAX_PLATFORMS={name},cpu."
        )
    initialize()
    _chosen_options[name] = options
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
    if jax.distributed.is_initialized() and plugin.name not in _named_platforms():
        # Creating the client would wait for processes that may not have the plugin.
        raise RuntimeError(
            f"Under jax.distributed, {plugin.name} takes part only if JAX_PLATFORMS or "
            "tenon.use() names it."
        )
    options = dict(plugin.options)
    count = jax.config.values.get("jax_num_cpu_devices", -1)
    if plugin.name == PREFIX + "cpu" and count > 0:
        options["cpu_devices"] = count
    return {**options, **_chosen_options.get(plugin.name, {})}
