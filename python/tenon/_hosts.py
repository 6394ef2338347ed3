"""What the adapters for PyTorch and TensorFlow share. It imports no framework."""

import contextlib
import importlib.metadata
import os
from collections.abc import Iterator

from tenon import _loader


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
