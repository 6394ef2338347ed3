"""DLPack of a GPU's memory, in both directions and with no copy."""

import dataclasses
import functools
from collections.abc import Collection
from typing import Any

import jax
import jax.numpy as jnp

from tenon import _dlpack
from tenon._jax_pieces import Disguised, Rule, piece

# The DLDeviceType of each plugin's device memory, and of its pinned memory.
_DEVICE_TYPES = {"tenon_cuda": (2, 3), "tenon_rocm": (10, 11)}
_HOST_DEVICE_TYPE = 1
_ALIGNMENT = 16  # In bytes, of a view.


def enable_gpu_dlpack(names: Collection[str]) -> None:
    for plugin in sorted(_DEVICE_TYPES.keys() & set(names)):
        with piece("DLPack of a GPU's memory"):
            _enable_export(plugin)
            _enable_import(plugin)


def _client_of(plugin: str) -> Any:
    """None if the plugin has not started."""
    from jax._src import xla_bridge

    clients = xla_bridge.backends()
    client = clients.get(plugin) or clients.get(plugin.removeprefix("tenon_"))
    return client if client and client.platform_version.startswith("Tenon") else None


def _enable_export(plugin: str) -> None:
    from jax._src import array, dlpack
    from jax._src.typing import DLDeviceType

    to_dlpack: Rule = dlpack.to_dlpack
    device_of: Rule = array.ArrayImpl.__dlpack_device__

    def is_ours(x: Any) -> bool:
        is_whole = isinstance(x, array.ArrayImpl) and len(x.devices()) == 1
        return is_whole and next(iter(x.devices())).client is _client_of(plugin)

    def device(x: Any) -> Any:
        if not is_ours(x):
            return device_of(x)
        (gpu,) = x.devices()
        on_device, pinned = _DEVICE_TYPES[plugin]
        kind = on_device if x.sharding.memory_kind == "device" else pinned
        return DLDeviceType(kind), gpu.local_hardware_id

    def export(x: Any, stream: Any = None, *args: Any, **kwargs: Any) -> Any:
        dl_device, copy = kwargs.get("dl_device"), kwargs.get("copy")
        # A consumer that can use a GPU's memory names its stream. NumPy names nothing.
        needs_copy = stream is None and x.sharding.memory_kind == "device"
        wants_host = dl_device[0] == _HOST_DEVICE_TYPE if dl_device else needs_copy
        if not is_ours(x) or wants_host:
            return to_dlpack(x, stream, *args, **kwargs)
        if dl_device and tuple(dl_device) != device(x):
            raise BufferError(f"The array is on DLPack's device {device(x)}, not on {dl_device}.")
        return _share(jnp.array(x, copy=True) if copy else x, device(x))

    dlpack.to_dlpack = export
    array.ArrayImpl.__dlpack_device__ = device  # type: ignore[method-assign, assignment]


def _share(x: Any, device: tuple[int, int]) -> object:
    """jaxlib makes capsules only for its own platforms. Once the array is ready, any stream is."""
    from jaxlib import _jax

    code = _dlpack.type_code(x.dtype)
    address = x.block_until_ready().unsafe_buffer_pointer()
    tensor = _dlpack.Tensor(address, device, code, x.dtype.itemsize, x.shape)
    # A view keeps the memory as it is, even if the array is deleted or donated.
    empty = _dlpack.make_capsule(dataclasses.replace(tensor, shape=(0,)), owner=None)
    view = _jax.dlpack_managed_tensor_to_buffer(empty, next(iter(x.devices())), None)
    return _dlpack.make_capsule(tensor, owner=view)


def _enable_import(plugin: str) -> None:
    """If XLA has the same GPUs, a tensor lands on the plugin only if that is the default."""
    from jax._src import dlpack

    bridge: Any = vars(dlpack)["xla_bridge"]
    jaxlib: Any = vars(dlpack)["_jax"]
    vendor = plugin.removeprefix("tenon_")

    def get_backend(platform: Any = None) -> Any:
        client = _client_of(plugin) if platform == vendor else None
        if client and (vendor not in bridge.backends() or client is bridge.get_backend()):
            return client
        return bridge.get_backend(platform)

    def view_or_copy(capsule: Any, device: Any, stream: Any, copy: Any, *args: Any) -> Any:
        def view(shared: object) -> Any:
            return jaxlib.dlpack_managed_tensor_to_buffer(shared, device, stream, False, *args)

        if device.client is not _client_of(plugin):
            return jaxlib.dlpack_managed_tensor_to_buffer(capsule, device, stream, copy, *args)
        tensor = _dlpack.read(capsule)
        if _can_be_viewed(tensor):
            return jnp.array(view(capsule), copy=True) if copy else view(capsule)
        if copy is False:
            raise ValueError(
                f"A tensor that is not row-major and aligned to {_ALIGNMENT} bytes needs a copy, "
                "but copy=False."
            )
        return _copy_strided(tensor, lambda span: view(_dlpack.make_capsule(span, owner=capsule)))

    vars(dlpack).update(
        xla_bridge=Disguised(bridge, get_backend=get_backend),
        _jax=Disguised(jaxlib, dlpack_managed_tensor_to_buffer=view_or_copy),
    )


def _row_major_strides(shape: tuple[int, ...]) -> tuple[int, ...]:
    strides = [1]
    for size in reversed(shape):
        strides.insert(0, strides[0] * size)
    return tuple(strides[1:])


def _can_be_viewed(tensor: _dlpack.Tensor) -> bool:
    wanted = _row_major_strides(tensor.shape)
    axes = zip(tensor.shape, tensor.strides or wanted, wanted, strict=True)
    is_row_major = all(size == 1 or stride == dense for size, stride, dense in axes)
    return 0 in tensor.shape or (is_row_major and tensor.address % _ALIGNMENT == 0)


def _copy_strided(tensor: _dlpack.Tensor, view: Rule) -> Any:
    """Gathers the elements, on the GPU, from a view of all the memory that they span."""
    strides = tensor.strides or _row_major_strides(tensor.shape)
    reaches = [(size - 1) * stride for size, stride in zip(tensor.shape, strides, strict=True)]
    lowest = tensor.address + sum(min(reach, 0) for reach in reaches) * tensor.item_bytes
    start = lowest - lowest % _ALIGNMENT  # Allocations are aligned, so this is in the same one.
    first, excess = divmod(tensor.address - start, tensor.item_bytes)
    count = first + sum(max(reach, 0) for reach in reaches) + 1
    if excess or count > jnp.iinfo(jax.dtypes.canonicalize_dtype(int)).max:
        raise BufferError("The tensor is misaligned, or spans too much. Make it contiguous first.")
    span = view(dataclasses.replace(tensor, address=start, shape=(count,), strides=None))
    span = jnp.asarray(span, dtype=jax.dtypes.canonicalize_dtype(span.dtype))
    return _gather(span, first, tensor.shape, strides)


@functools.partial(jax.jit, static_argnums=(2, 3))
def _gather(span: Any, first: int, shape: tuple[int, ...], strides: tuple[int, ...]) -> Any:
    indices = jnp.indices(shape, dtype=int, sparse=True)
    return span[sum((i * stride for i, stride in zip(indices, strides, strict=True)), first)]
