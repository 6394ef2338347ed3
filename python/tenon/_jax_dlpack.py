"""DLPack, which jaxlib speaks only for the platforms that it knows."""

from collections.abc import Collection
from typing import Any

import jax
import numpy as np

from tenon._jax_gpu_dlpack import enable_gpu_dlpack
from tenon._jax_pieces import CPU, Disguised, Rule, piece
from tenon._jax_xla_services import xla_cpu_client


def enable_dlpack_export(names: Collection[str]) -> None:
    """jaxlib exports only from platforms that it knows, so XLA:CPU is lent the array's memory."""
    with piece("DLPack export"):
        from jax._src import array, dlpack
        from jax._src.typing import DLDeviceType

        to_dlpack: Rule = dlpack.to_dlpack
        device_of: Rule = array.ArrayImpl.__dlpack_device__

        def platform_of(x: Any) -> str | None:
            is_whole = isinstance(x, array.ArrayImpl) and len(x.devices()) == 1
            return next(iter(x.devices())).platform if is_whole else None

        def export(x: Any, *args: Any, **kwargs: Any) -> Any:
            if (platform := platform_of(x)) in names:
                if platform != CPU and kwargs.get("copy") is False:
                    raise BufferError(f"DLPack export from {platform} copies, but copy=False.")
                x = jax.device_put(np.asarray(x), jax.local_devices(backend="cpu")[0])
                kwargs.pop("src_device", None)
            return to_dlpack(x, *args, **kwargs)

        def device(x: Any) -> Any:
            return (DLDeviceType.kDLCPU, 0) if platform_of(x) in names else device_of(x)

        dlpack.to_dlpack = export
        array.ArrayImpl.__dlpack_device__ = device  # type: ignore[method-assign, assignment]


def enable_dlpack_import() -> None:
    """Host memory arrives on XLA:CPU. This passes it on, with no copy, if tenon_cpu is meant."""
    with piece("DLPack import without a copy"):
        from jax._src import dlpack
        from jax._src.interpreters import pxla

        check: Rule = dlpack._check_device
        place: Rule = dlpack._place_array

        def shares_memory(device: Any, source: Any) -> bool:
            return device is not None and (device.platform, source.platform) == (CPU, "cpu")

        def check_device(device: Any, source: Any, copy: bool | None) -> None:
            if not shares_memory(device, source):
                check(device, source, copy)

        def place_array(x: Any, device: Any, source: Any, *args: Any) -> Any:
            target = device or pxla.get_default_device()
            if not shares_memory(target, source):
                return place(x, device, source, *args)
            return place(jax.device_put(np.asarray(x), target), target, target, *args)

        vars(dlpack).update(_check_device=check_device, _place_array=place_array)


def replace_dlpack(backend: str) -> None:
    if backend == "cpu":
        _import_any_layout()
    else:
        enable_dlpack_export(["gpu"])
        enable_gpu_dlpack([f"tenon_{backend}"])


def _import_any_layout() -> None:
    """Tenon's arrays are row-major. XLA:CPU reads any other tensor, which is then copied."""
    with piece("DLPack import of tensors that are not row-major"):
        from jax._src import dlpack
        from jaxlib import _jax

        view: Rule = _jax.dlpack_managed_tensor_to_buffer

        def view_or_copy(tensor: Any, device: Any, stream: Any, copy: Any, *args: Any) -> Any:
            try:
                return view(tensor, device, stream, copy, *args)
            except jax.errors.JaxRuntimeError:
                if copy is False:
                    raise
            on_xla = view(tensor, xla_cpu_client().devices()[0], stream, copy, *args)
            return jax.device_put(np.asarray(on_xla), device)

        vars(dlpack)["_jax"] = Disguised(_jax, dlpack_managed_tensor_to_buffer=view_or_copy)
