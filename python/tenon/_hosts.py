"""What the adapters for PyTorch and TensorFlow share. It imports no framework."""

import contextlib
import importlib.metadata
import os
from collections.abc import Iterator

from tenon import _loader, _profile
from tenon._plugin_api import PluginApi

# Of the profiler's whole table of functions.
_PROFILER_API_BYTES = 104


def find_plugin(platform: str) -> _loader.Plugin:
    plugins = {plugin.name: plugin for plugin in _loader.find_plugins()}
    plugin = plugins.get(platform) or plugins.get(f"tenon_{platform}")
    if plugin is None:
        raise ValueError(
            f"There is no plugin named {platform!r}; found: {', '.join(plugins) or 'none'}. "
            "`devices --verbose` shows where Tenon looks."
        )
    if plugin.error:
        raise RuntimeError(plugin.error)
    return plugin


def start_profile_if_requested(plugin: _loader.Plugin) -> None:
    if _profile.is_requested():
        api = PluginApi(plugin.library)
        api.offer_profiler(_PROFILER_API_BYTES)
        _profile.start_if_requested([api])


def installed_version(distribution: str) -> str | None:
    try:
        return importlib.metadata.version(distribution)
    except importlib.metadata.PackageNotFoundError:
        return None


@contextlib.contextmanager
def variables(**values: str) -> Iterator[None]:
    """Sets variables for a while, so that the program's later children do not inherit them."""
    before = {name: os.environ.get(name) for name in values}
    os.environ.update(values)
    try:
        yield
    finally:
        for name, value in before.items():
            if value is None:
                os.environ.pop(name, None)
            else:
                os.environ[name] = value
