"""DLPack capsules of memory that the host cannot read."""

import dataclasses
import types
from ctypes import POINTER, Structure, c_int32, c_int64, c_uint8, c_uint16, c_uint64, c_void_p
from typing import Any

import numpy as np

from tenon._plugin_api import capsule_address, capsule_name

# DLDataTypeCode, for the types that NumPy lacks.
_CODES = {
    "bfloat16": 4,
    "float8_e3m4": 7,
    "float8_e4m3": 8,
    "float8_e4m3b11fnuz": 9,
    "float8_e4m3fn": 10,
    "float8_e4m3fnuz": 11,
    "float8_e5m2": 12,
    "float8_e5m2fnuz": 13,
    "float8_e8m0fnu": 14,
}
_CODES_BY_KIND = {"i": 0, "u": 1, "f": 2, "c": 5, "b": 6}
# In a DLManagedTensorVersioned, the tensor follows a version, a context, a deleter and flags.
_VERSIONED_HEAD_BYTES = 32


class _DLTensor(Structure):
    _fields_ = (
        ("data", c_void_p),
        ("device", c_int32 * 2),
        ("ndim", c_int32),
        ("code", c_uint8),
        ("bits", c_uint8),
        ("lanes", c_uint16),
        ("shape", POINTER(c_int64)),
        ("strides", POINTER(c_int64)),
        ("byte_offset", c_uint64),
    )


@dataclasses.dataclass(frozen=True)
class Tensor:
    address: int
    device: tuple[int, int]  # A DLDeviceType, and the driver's number.
    code: int
    item_bytes: int
    shape: tuple[int, ...]
    strides: tuple[int, ...] | None = None  # In elements. None for row-major.


def type_code(dtype: np.dtype[Any]) -> int:
    if dtype.name in _CODES:
        return _CODES[dtype.name]
    if dtype.type.__module__ == "numpy" and dtype.kind in _CODES_BY_KIND:
        return _CODES_BY_KIND[dtype.kind]
    raise BufferError(f"DLPack has no type for {dtype} that takes a byte for each element.")


def _tensor_in(capsule: object) -> _DLTensor:
    is_versioned = capsule_name(capsule) == b"dltensor_versioned"
    return _DLTensor.from_address(capsule_address(capsule) + is_versioned * _VERSIONED_HEAD_BYTES)


def read(capsule: object) -> Tensor:
    """Leaves the capsule unconsumed."""
    raw = _tensor_in(capsule)
    shape = tuple(raw.shape[: raw.ndim])
    strides = tuple(raw.strides[: raw.ndim]) if raw.strides else None
    address = (raw.data or 0) + raw.byte_offset
    return Tensor(address, (raw.device[0], raw.device[1]), raw.code, raw.bits // 8, shape, strides)


def make_capsule(tensor: Tensor, owner: object) -> object:
    """Of a row-major tensor. `owner` lives until the consumer is done.

    NumPy makes it, because its deleter is safe on any thread and as the interpreter ends. It never
    reads the memory.
    """
    interface = {
        "version": 3,
        "data": (tensor.address, False),
        "shape": tensor.shape,
        "typestr": "c16" if tensor.item_bytes == 16 else f"u{tensor.item_bytes}",
    }
    holder = types.SimpleNamespace(__array_interface__=interface, owner=owner)
    capsule = np.asarray(holder).__dlpack__()
    raw = _tensor_in(capsule)
    raw.device = (c_int32 * 2)(*tensor.device)
    raw.code = tensor.code
    return capsule
