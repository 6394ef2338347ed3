"""Passes FFI handlers, jaxlib's own among them, from JAX's registry to the plugins."""

import contextlib
import functools
from collections.abc import Collection, Mapping
from typing import Any

import jax

from tenon._jax_pieces import Rule, piece
from tenon._plugin_api import Handler, PluginApi


def enable_ffi(apis: Mapping[str, PluginApi]) -> None:
    """Hands each plugin the handlers and types that are registered for it, or for "cpu"."""
    with piece("FFI handlers, and the linear algebra that uses LAPACK"):
        from jaxlib import xla_client

        def add_handler(api: PluginApi, name: str, fn: Any, _: str, version: int, *__: Any) -> None:
            api.register_handler(name, fn, version)

        for platform, api in apis.items():
            xla_client.register_custom_call_handler(platform, functools.partial(add_handler, api))
            xla_client.register_custom_type_handler(platform, api.register_type)
        _share_cpu_registrations(xla_client, apis.values())


def _share_cpu_registrations(xla_client: Any, apis: Collection[PluginApi]) -> None:
    """Shares those that wait for XLA:CPU to start, and those to come. XLA reports bad ones."""
    register_handler: Rule = xla_client.register_custom_call_target
    register_type: Rule = xla_client.register_custom_type

    def share_handler(name: str, fn: Any, api_version: int) -> None:
        if name.startswith("lapack_"):
            fn = {"instantiate": _lapack_starter()[1], "execute": fn}
        for api in apis:
            with contextlib.suppress(RuntimeError, ValueError):
                api.register_handler(name, fn, api_version)

    def share_type(name: str, capsules: Any) -> None:
        for api in apis:
            with contextlib.suppress(KeyError, TypeError, ValueError):
                api.register_type(name, capsules)

    def on_handler(
        name: str, fn: Any, platform: str = "cpu", api_version: int = 0, *args: Any, **kwargs: Any
    ) -> None:
        register_handler(name, fn, platform, api_version, *args, **kwargs)
        if platform in ("cpu", "Host"):
            share_handler(name, fn, api_version)

    def on_type(type_name: str, type_id: Any, platform: str = "cpu") -> None:
        register_type(type_name, type_id, platform)
        if platform in ("cpu", "Host"):
            share_type(type_name, type_id)

    for name, fn, api_version, _ in xla_client._custom_callback.get("Host", ()):
        share_handler(name, fn, api_version)
    for name, capsules in xla_client._custom_type_id.get("Host", ()):
        share_type(name, capsules)
    xla_client.register_custom_call_target = on_handler
    xla_client.register_custom_type = on_type


@functools.cache
def _lapack_starter() -> tuple[Any, Any]:
    """A handler that loads LAPACK, and its capsule.

    JAX loads LAPACK as it lowers a call, which it never does for a saved executable.
    """
    from jaxlib.cpu import _lapack

    handler = Handler(lambda frame: _lapack.initialize())
    return handler, jax.ffi.pycapsule(handler)
