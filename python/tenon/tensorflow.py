"""A Tenon plugin as TensorFlow's default device.

import tenon.tensorflow
tenon.tensorflow.use("cpu")
import tensorflow as tf  # Ops, functions and Keras now run on /TENON:0.
"""

import ctypes
import importlib
import os
import sys
from typing import Any

from tenon import _hosts, _loader

__all__ = ["TESTED_VERSIONS", "use"]

# The shim depends on C++ layouts, which may change with any minor release.
TESTED_VERSIONS = ("2.22",)
DEVICE = "/TENON:0"

_SHIM = _loader.PREFIX / "lib/tensorflow/libtenon_tensorflow.so"
_plugin_in_use: _loader.Plugin | None = None


def use(platform: str) -> str:
    """Imports TensorFlow with a plugin's devices as /TENON:0 and so on, and returns the first.

    Call it before TensorFlow or Keras is imported. Give options as TENON_* variables.

    Args:
        platform: a name from `tenon.platforms()`. The prefix "tenon_" may be left out.

    Raises:
        ValueError: there is no such plugin.
        RuntimeError: the plugin has no device, or TensorFlow is missing, of a version that was not
            tested, or imported already.
    """
    global _plugin_in_use
    plugin = _hosts.find_plugin(platform)
    if plugin == _plugin_in_use:
        return DEVICE
    if "tensorflow" in sys.modules:
        raise RuntimeError(
            "TensorFlow is imported already, and takes one plugin as it is imported. Call "
            "tenon.tensorflow.use once, before importing TensorFlow or Keras."
        )
    _check_version()
    _hosts.start_profile_if_requested(plugin)
    _import_with(plugin)
    _keep_lists_on_the_cpu()
    _plugin_in_use = plugin
    return DEVICE


def _check_version() -> None:
    installed = (_hosts.installed_version(name) for name in ("tensorflow", "tensorflow-cpu"))
    versions = [version for version in installed if version is not None]
    is_tested = all(".".join(version.split(".")[:2]) in TESTED_VERSIONS for version in versions)
    if not versions or not is_tested or sys.platform != "linux":
        raise RuntimeError(
            f"Tenon works with TensorFlow {' and '.join(TESTED_VERSIONS)} on Linux, and found "
            f"{' and '.join(versions) or 'no release of it'} on {sys.platform}. "
            f"Try: pip install 'tensorflow-cpu=={TESTED_VERSIONS[-1]}.*' 'numpy<2.6'"
        )


def _import_with(plugin: _loader.Plugin) -> None:
    shim = ctypes.CDLL(str(_SHIM))
    shim.TenonFailure.restype = ctypes.c_char_p
    shim.TenonSetClient(*_loader.create_client(plugin.name))
    flags = f"{os.environ.get('TF_XLA_FLAGS', '')} --tf_xla_use_device_api=true".strip()
    with _hosts.variables(TF_PLUGGABLE_DEVICE_LIBRARY_PATH=str(_SHIM), TF_XLA_FLAGS=flags):
        importlib.import_module("tensorflow")
    if failure := shim.TenonFailure():
        raise RuntimeError(f"This build of TensorFlow cannot use Tenon: {failure.decode()}")


def _keep_lists_on_the_cpu() -> None:
    """Loops and branches keep tensors in lists, which a compiled op can neither take nor return.

    TensorFlow would place their ops on the device all the same. A function that is compiled whole
    ignores the places of its ops.
    """
    ops = importlib.import_module("tensorflow.python.framework.ops")
    place = ops.Graph._apply_device_functions

    def place_op(graph: Any, op: Any) -> None:
        place(graph, op)
        if _computes_with_a_list(op) and (not op.device or "TENON" in op.device):
            op._set_device_from_string("/device:CPU:0")

    ops.Graph._apply_device_functions = place_op


def _computes_with_a_list(op: Any) -> bool:
    if op.type.startswith(("TensorList", "EmptyTensorList")):
        return True
    # The gradient of a list is a list.
    return op.type in ("AddN", "ZerosLike") and op.outputs[0].dtype.name == "variant"
