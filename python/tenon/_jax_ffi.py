"""Passes FFI handlers, jaxlib's own among them, from JAX's registry to the plugins."""

import contextlib
import functools
from collections.abc import Collection, Mapping
from typing import Any

import jax

from tenon._jax_pieces import Rule, piece
from tenon._plugin_api import FOR_GPU, Handler, PluginApi

# For each GPU plugin, the names under which handlers for XLA's back end are registered.
_GPU_PLATFORMS = {"tenon_cuda": ("CUDA", "cuda", "gpu"), "tenon_rocm": ("ROCM", "rocm", "gpu")}


def enable_ffi(apis: Mapping[str, PluginApi]) -> None:
    """Hands each plugin the handlers and types that are registered for it, its GPU or "cpu"."""
    with piece("FFI handlers, and the linear algebra that uses LAPACK"):
        from jaxlib import xla_client

        def add_handler(api: PluginApi, name: str, fn: Any, _: str, version: int, *__: Any) -> None:
            api.register_handler(name, fn, version)

        for platform, api in apis.items():
            xla_client.register_custom_call_handler(platform, functools.partial(add_handler, api))
            xla_client.register_custom_type_handler(platform, api.register_type)
        _share_registrations(xla_client, ("Host", "cpu"), apis.values())
        for name in _GPU_PLATFORMS.keys() & apis.keys():
            _share_registrations(xla_client, _GPU_PLATFORMS[name], [apis[name]], FOR_GPU)


def _share_registrations(
    xla_client: Any, platforms: Collection[str], apis: Collection[PluginApi], flags: int = 0
) -> None:
    """Shares those that wait for XLA to start, and those to come. XLA reports bad ones."""
    register_handler: Rule = xla_client.register_custom_call_target
    register_type: Rule = xla_client.register_custom_type

    def share_handler(name: str, fn: Any, api_version: int) -> None:
        if name.startswith("lapack_"):
            fn = {"instantiate": _lapack_starter()[1], "execute": fn}
        for api in apis:
            with contextlib.suppress(RuntimeError, ValueError):
                api.register_handler(name, fn, api_version | flags)

    def share_type(name: str, capsules: Any) -> None:
        for api in apis:
            with contextlib.suppress(KeyError, TypeError, ValueError):
                api.register_type(name, capsules)

    def on_handler(
        name: str, fn: Any, platform: str = "cpu", api_version: int = 0, *args: Any, **kwargs: Any
    ) -> None:
        register_handler(name, fn, platform, api_version, *args, **kwargs)
        if platform in platforms:
            share_handler(name, fn, api_version)

    def on_type(type_name: str, type_id: Any, platform: str = "cpu") -> None:
        register_type(type_name, type_id, platform)
        if platform in platforms:
            share_type(type_name, type_id)

    for platform in platforms:
        for name, fn, api_version, _ in xla_client._custom_callback.get(platform, ()):
            share_handler(name, fn, api_version)
        for name, capsules in xla_client._custom_type_id.get(platform, ()):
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
