"""Finds plugins through the loader's C API (loader/loader.h), so Python sees what the tools see."""

import ctypes
import functools
import itertools
import os
import sys
from ctypes import POINTER, c_bool, c_char, c_char_p, c_float, c_int, c_int64, c_size_t, c_void_p
from dataclasses import dataclass
from pathlib import Path

OptionValue = str | int | list[int] | float | bool

# A wheel's installation of the loader, the tools and the plugins.
PREFIX = Path(__file__).parent.parent / "tenon_runtime"
_LIBRARY_NAME = "libtenon_loader.0.dylib" if sys.platform == "darwin" else "libtenon_loader.so.0"


@dataclass(frozen=True)
class Plugin:
    name: str
    library: str
    options: dict[str, OptionValue]  # The manifest's, less those that a variable overrides.
    error: str  # What is wrong with the manifest. If set, only the name holds.


class _Value(ctypes.Union):
    _fields_ = (
        ("string", POINTER(c_char)),
        ("integer", c_int64),
        ("integers", POINTER(c_int64)),
        ("real", c_float),
        ("boolean", c_bool),
    )


class _NamedValue(ctypes.Structure):
    _fields_ = (
        ("struct_size", c_size_t),
        ("extension_start", c_void_p),
        ("name", POINTER(c_char)),
        ("name_size", c_size_t),
        ("type", c_int),
        ("value", _Value),
        ("value_size", c_size_t),
    )

    def read(self) -> tuple[str, OptionValue]:
        kind = ("string", "integer", "integers", "real", "boolean")[self.type]
        value = getattr(self.value, kind)
        if kind == "string":
            value = value[: self.value_size].decode()
        elif kind == "integers":
            value = value[: self.value_size]
        return self.name[: self.name_size].decode(), value


class _PluginInfo(ctypes.Structure):
    _fields_ = (
        ("name", c_char_p),
        ("manifest_path", c_char_p),
        ("library_path", c_char_p),
        ("error", c_char_p),
        ("priority", c_int),
        ("create_options", POINTER(_NamedValue)),
        ("num_create_options", c_size_t),
        ("is_from_wheel", c_bool),
    )

    def read(self) -> Plugin:
        return Plugin(
            name=os.fsdecode(self.name),
            library=os.fsdecode(self.library_path or b""),
            options=dict(entry.read() for entry in self.create_options[: self.num_create_options]),
            error=os.fsdecode(self.error or b""),
        )


@functools.cache
def _library() -> ctypes.CDLL:
    bundled = PREFIX / "lib" / _LIBRARY_NAME
    library = ctypes.CDLL(str(bundled) if bundled.exists() else _LIBRARY_NAME)
    library.TenonDiscover.restype = library.TenonCreateClient.restype = c_void_p
    library.TenonDiscoveryPlugin.restype = POINTER(_PluginInfo)
    library.TenonErrorMessage.restype = c_char_p
    return library


def _take_message(error: int) -> str:
    message = os.fsdecode(_library().TenonErrorMessage(c_void_p(error)))
    _library().TenonErrorDestroy(c_void_p(error))
    return message


def create_client(name: str) -> tuple[c_void_p, c_void_p]:
    """A plugin's PJRT_Api and a new PJRT_Client. Raises RuntimeError if it has no device."""
    api, client = c_void_p(), c_void_p()
    results = ctypes.byref(api), ctypes.byref(client)
    if error := _library().TenonCreateClient(os.fsencode(name), None, c_size_t(0), *results):
        raise RuntimeError(_take_message(error))
    return api, client


def find_plugins() -> list[Plugin]:
    """All but the plugins of other makers' wheels, which see to JAX themselves. Loads none.

    Raises OSError if the loader is missing or fails.
    """
    library = _library()
    discovery = c_void_p()
    if error := library.TenonDiscover(ctypes.byref(discovery)):
        raise OSError(_take_message(error))
    try:
        infos = (library.TenonDiscoveryPlugin(discovery, c_size_t(i)) for i in itertools.count())
        found = [info.contents for info in itertools.takewhile(bool, infos)]
        return [info.read() for info in found if not info.is_from_wheel]
    finally:
        library.TenonDiscoveryDestroy(discovery)
