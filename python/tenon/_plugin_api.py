"""The parts of a plugin's C ABI (abi/) that JAX does not call by itself."""

import ctypes
from collections.abc import Callable, Mapping
from ctypes import CFUNCTYPE, POINTER, Structure, c_char_p, c_int, c_int64, c_size_t, c_void_p
from typing import Any

# An XLA_FFI_Handler.
Handler = CFUNCTYPE(c_void_p, c_void_p)

_STAGES = ("instantiate", "prepare", "initialize", "execute")

# PJRT_Extension_Type
_CUSTOM_CALL, _PROFILER, _FFI = 0, 1, 5

# TENON_CUSTOM_CALL_FOR_GPU, a flag of a handler's api_version.
FOR_GPU = 0x100

# Asks a profiler for a table rather than a trace.
_TABLE_OPTIONS = b"tenon-table"

_Slot = CFUNCTYPE(c_void_p, c_void_p)
_HEAD = (("struct_size", c_size_t), ("extension_start", c_void_p))
_EXTENSION_HEAD = (("struct_size", c_size_t), ("type", c_int), ("next", c_void_p))


class _Api(Structure):
    _fields_ = (
        *_HEAD,
        ("version", c_size_t * 3),
        ("error_destroy", _Slot),
        ("error_message", _Slot),
        ("error_get_code", _Slot),
        ("plugin_initialize", _Slot),
    )


class _Extension(Structure):
    _fields_ = (*_EXTENSION_HEAD, ("first_slot", _Slot))


class _ProfilerApi(Structure):
    _fields_ = (
        *_HEAD,
        ("error_slots", c_void_p * 3),
        *((slot, _Slot) for slot in ("create", "destroy", "start", "stop", "collect_data")),
    )


class _ProfilerExtension(Structure):
    _fields_ = (*_EXTENSION_HEAD, ("api", POINTER(_ProfilerApi)), ("context_id", c_int64))


class _CreateProfilerArgs(Structure):
    _fields_ = (
        ("struct_size", c_size_t),
        ("options", c_char_p),
        ("options_size", c_size_t),
        ("profiler", c_void_p),
    )


class _ProfilerArgs(Structure):
    """The other calls' arguments. Only collect_data has the last two."""

    _fields_ = (
        ("struct_size", c_size_t),
        ("profiler", c_void_p),
        ("data", c_void_p),
        ("data_size", c_size_t),
    )


class _InitializeArgs(Structure):
    _fields_ = _HEAD


class _ErrorArgs(Structure):
    _fields_ = (*_HEAD, ("error", c_void_p), ("message", c_void_p), ("message_size", c_size_t))


class _CustomCallArgs(Structure):
    _fields_ = (
        ("struct_size", c_size_t),
        ("name", c_char_p),
        ("name_size", c_size_t),
        ("api_version", c_int),
        *((stage, c_void_p) for stage in _STAGES),
    )


class _TypeArgs(Structure):
    _fields_ = (
        *_HEAD,
        ("name", c_char_p),
        ("name_size", c_size_t),
        ("type_id", c_int64),
        ("type_info", POINTER(c_void_p * 3)),  # The deleter, and two reserved functions.
    )


class _XlaTypeInfo(Structure):
    _fields_ = (*_HEAD, ("deleter", c_void_p))


capsule_name = ctypes.PYFUNCTYPE(c_char_p, ctypes.py_object)(
    ("PyCapsule_GetName", ctypes.pythonapi)
)
_capsule_pointer = ctypes.PYFUNCTYPE(c_void_p, ctypes.py_object, c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)


def capsule_address(capsule: object) -> int:
    return _capsule_pointer(capsule, capsule_name(capsule))


class PluginApi:
    """A Tenon plugin's library. JAX, which opens the same file, gets the same instance."""

    def __init__(self, library: str) -> None:
        entry = ctypes.CDLL(library).GetPjrtApi
        entry.restype = POINTER(_Api)
        self._api = entry().contents

    def offer_profiler(self, api_size: int) -> None:
        """Makes the plugin list its profiler, with a table of the size that the host expects."""
        table = ctypes.pointer(_ProfilerApi(api_size))
        wanted = _ProfilerExtension(ctypes.sizeof(_ProfilerExtension), _PROFILER, None, table)
        args = _InitializeArgs(extension_start=ctypes.addressof(wanted))
        self._call(self._api.plugin_initialize, args)

    def start_profile(self) -> Callable[[], bytes]:
        """Comes after `offer_profiler`. Returns what stops the profile and gives its table."""
        address = ctypes.addressof(self._extension(_PROFILER))
        api = _ProfilerExtension.from_address(address).api.contents
        created = _CreateProfilerArgs(0, _TABLE_OPTIONS, len(_TABLE_OPTIONS))
        self._call(api.create, created)
        args = _ProfilerArgs(0, created.profiler)
        self._call(api.start, args)

        def finish() -> bytes:
            self._call(api.stop, args)
            self._call(api.collect_data, args)
            table = ctypes.string_at(args.data, args.data_size)
            self._call(api.destroy, args)
            return table

        return finish

    def register_handler(self, name: str, handler: object, api_version: int) -> None:
        """`handler` is a capsule, or a dictionary of capsules by stage."""
        stages = handler if isinstance(handler, Mapping) else {"execute": handler}
        addresses = (
            capsule_address(stages[stage]) if stage in stages else None for stage in _STAGES
        )
        encoded = name.encode()
        args = _CustomCallArgs(0, encoded, len(encoded), api_version, *addresses)
        self._call(self._extension(_CUSTOM_CALL).first_slot, args)

    def register_type(self, name: str, capsules: Mapping[str, object]) -> None:
        """Gives the type an id, unless it has one."""
        type_id = c_int64.from_address(capsule_address(capsules["type_id"]))
        functions = (c_void_p * 3)()
        if "type_info" in capsules:
            functions[0] = _XlaTypeInfo.from_address(capsule_address(capsules["type_info"])).deleter
        encoded = name.encode()
        args = _TypeArgs(0, None, encoded, len(encoded), type_id, ctypes.pointer(functions))
        self._call(self._extension(_FFI).first_slot, args)
        type_id.value = args.type_id

    def _extension(self, kind: int) -> _Extension:
        address = self._api.extension_start
        while address:
            extension = _Extension.from_address(address)
            if extension.type == kind:
                return extension
            address = extension.next
        raise RuntimeError(f"the plugin is too old: it lacks the extension of type {kind}")

    def _call(self, slot: Any, args: Structure) -> None:
        args.struct_size = ctypes.sizeof(args)
        if error := slot(ctypes.byref(args)):
            details = _ErrorArgs(ctypes.sizeof(_ErrorArgs), None, error)
            self._api.error_message(ctypes.byref(details))
            message = ctypes.string_at(details.message, details.message_size)
            self._api.error_destroy(ctypes.byref(details))
            raise RuntimeError(message.decode(errors="replace"))
