"""A Tenon plugin as a PyTorch device, through TorchTPU or else PyTorch/XLA.

import tenon.torch
device = tenon.torch.use("cpu")
import torch
model = tenon.torch.compile(model.to(device))
"""

import contextlib
import functools
import importlib
import io
import os
import sys
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeVar

from tenon import _hosts, _loader

__all__ = ["compile", "use"]

_Model = TypeVar("_Model", bound=Callable[..., Any])


def _start_torch_tpu(plugin: _loader.Plugin) -> Any:
    if "torch_tpu" in sys.modules and os.environ.get("TPU_LIBRARY_PATH") != plugin.library:
        raise RuntimeError(
            "TorchTPU took another plugin as PyTorch was imported. Call tenon.torch.use before "
            "importing torch, or set TORCH_DEVICE_BACKEND_AUTOLOAD=0."
        )
    os.environ["TPU_LIBRARY_PATH"] = plugin.library
    sys.modules.setdefault("libtpu", None)  # type: ignore[arg-type]  # It would set that too.
    # It passes no options but its own, so the manifest's go through Tenon's variables.
    for name, value in plugin.options.items():
        os.environ.setdefault(f"TENON_{name.upper()}", str(value))
    # Its public entry starts only if it finds a TPU. It reports its steps as it goes.
    silence = io.StringIO()
    with (
        _hosts.variables(TORCH_DEVICE_BACKEND_AUTOLOAD="0"),
        contextlib.redirect_stdout(silence),
        contextlib.redirect_stderr(silence),
    ):
        loader = importlib.import_module("torch_tpu._loader")
        device = loader._init_device("tpu")
    # Its fused attention is a kernel for TPUs. Without it, attention is ordinary ops.
    loader.torch._C._set_sdp_use_overrideable(False)
    switches = loader.torch.backends.cuda  # They apply to every device.
    switches.enable_flash_sdp(False)
    switches.enable_mem_efficient_sdp(False)
    switches.enable_cudnn_sdp(False)
    _trace_recurrent_layers_as_cells(loader.torch)
    return device


# Registrations with PyTorch's dispatcher last as long as these objects do.
_libraries: list[Any] = []


def _trace_recurrent_layers_as_cells(torch: Any) -> None:
    """TorchTPU's LSTM and GRU record their gradients as they run, so traced ones would get none.

    Tracing takes PyTorch's own decomposition instead. It looks for one only at a key that has a
    kernel, so eager calls get a kernel that passes them on.
    """
    library = torch.library.Library("aten", "IMPL")
    _libraries.append(library)
    key = torch._C.DispatchKey.AutogradPrivateUse1

    def pass_on(op: Any, keys: Any, *arguments: Any) -> Any:
        return op.redispatch(keys & torch._C._after_autograd_keyset, *arguments)

    for op in (torch.ops.aten.lstm.input, torch.ops.aten.gru.input):
        op.py_impl(key)(torch._decomp.decomposition_table[op])
        library.impl(op, functools.partial(pass_on, op), key.name, with_keyset=True)


def _start_torch_xla(plugin: _loader.Plugin) -> Any:
    os.environ["PJRT_DEVICE"] = "TENON"  # Without it, the import looks for a TPU.
    with _hosts.variables(XLA_REGISTER_INSTALLED_PLUGINS="0"):  # The TPU's, among others.
        xla = importlib.import_module("torch_xla")
    plugins = importlib.import_module("torch_xla.experimental.plugins")

    class Plugin(plugins.DevicePlugin):  # type: ignore[name-defined, misc]
        def library_path(self) -> str:
            return plugin.library

        def client_create_options(self) -> dict[str, _loader.OptionValue]:
            return plugin.options

    plugins.use_dynamic_plugins()
    plugins.register_plugin("TENON", Plugin())
    sys.modules["torch"]._dynamo.config.allow_rnn = True  # As TorchTPU does.
    # It records ops until it is told to run them, which an unchanged training loop never does.
    optimizers = importlib.import_module("torch.optim.optimizer")
    optimizers.register_optimizer_step_post_hook(lambda *_: xla.sync())
    return xla.device()


@dataclass(frozen=True)
class _Bridge:
    distribution: str
    version: str  # The minor release that was tested. Starting it takes private calls.
    start: Callable[[_loader.Plugin], Any]
    backend: str  # For torch.compile.

    def is_installed(self) -> bool:
        return (_hosts.installed_version(self.distribution) or "").startswith(f"{self.version}.")


_BRIDGES = (
    _Bridge("torch-tpu", "0.2", _start_torch_tpu, "tpu"),
    _Bridge("torch-xla", "2.9", _start_torch_xla, "openxla"),
)


@dataclass(frozen=True)
class _Started:
    plugin: _loader.Plugin
    bridge: _Bridge
    device: Any


_started: _Started | None = None


def use(platform: str) -> Any:
    """Returns the `torch.device` of a plugin's first device. Its type is "tpu" or "xla".

    Call it before PyTorch is imported. A process can use one plugin. Give options as TENON_*
    variables.

    Args:
        platform: a name from `tenon.platforms()`. The prefix "tenon_" may be left out.

    Raises:
        ValueError: there is no such plugin.
        RuntimeError: the plugin has no device, another is in use, or neither bridge is installed.
    """
    global _started
    plugin = _hosts.find_plugin(platform)
    if _started is None:
        bridge = _choose_bridge()
        _loader.create_client(plugin.name)  # To raise here: the bridges abort if it fails.
        _hosts.start_profile_if_requested(plugin)
        # Nothing is to ask a cloud's metadata server about TPUs.
        os.environ.update(TPU_SKIP_MDS_QUERY="1", NO_GCE_CHECK="true")
        _started = _Started(plugin, bridge, bridge.start(plugin))
    if _started.plugin.name != plugin.name:
        raise RuntimeError(f"PyTorch uses {_started.plugin.name} already, and can use one plugin.")
    return _started.device


def compile(model: _Model, **options: Any) -> _Model:
    """`torch.compile` for the device that `use` returned. Each shape is compiled separately."""
    if _started is None:
        raise RuntimeError("Call tenon.torch.use before tenon.torch.compile.")
    options = {"backend": _started.bridge.backend, "dynamic": False} | options
    return sys.modules["torch"].compile(model, **options)


def _choose_bridge() -> _Bridge:
    if bridge := next(filter(_Bridge.is_installed, _BRIDGES), None):
        return bridge
    wanted = " or ".join(f"{bridge.distribution} {bridge.version}" for bridge in _BRIDGES)
    versions = {each.distribution: _hosts.installed_version(each.distribution) for each in _BRIDGES}
    found = " and ".join(f"{name} {version}" for name, version in versions.items() if version)
    raise RuntimeError(
        f"PyTorch reaches Tenon through {wanted}; found {found or 'neither'}. Try: "
        "pip install --no-deps 'torch-tpu==0.2.*'; "
        "pip install absl-py frozendict immutabledict portpicker pyzmq"
    )
