"""Which of JAX's own back ends a plugin is to replace, and what XLA's settings then mean."""

import os
from collections.abc import Collection
from pathlib import Path

from tenon._loader import OptionValue

_VARIABLE = "TENON_REPLACE"
_PLUGINS = {"cpu": "tenon_cpu", "cuda": "tenon_cuda", "rocm": "tenon_rocm"}

# Values of --xla_cpu_max_isa, as those of `cpu_features`. The later sets need no cap.
_INSTRUCTION_SETS = {"SSE4_2": "sse4", "AVX": "sse4", "AVX2": "avx2", "AVX512": "avx512"}


def requested() -> str:
    """The back end to replace, as the user wrote it, or an empty string."""
    return os.environ.get(_VARIABLE, "").removeprefix("tenon_")


def request(backend: str) -> None:
    """Holds for child processes too."""
    os.environ[_VARIABLE] = backend


def backend_for(platform: str, plugins: Collection[str]) -> str:
    """JAX's name for `platform`. Raises ValueError unless one of `plugins` can replace it."""
    backend = platform.removeprefix("tenon_")
    if backend not in _PLUGINS:
        raise ValueError(f"Tenon can replace {', '.join(_PLUGINS)}, but not {platform!r}.")
    if _PLUGINS[backend] not in plugins:
        raise ValueError(
            f"Replacing {backend} takes the plugin {_PLUGINS[backend]}, and Tenon found "
            f"{', '.join(plugins) or 'none'}. `devices --verbose` lists the places searched."
        )
    return backend


def xla_options(backend: str) -> dict[str, OptionValue]:
    """The create options that XLA's variables amount to, less those that Tenon's own override."""
    flags = _xla_flags()
    options = {"dump_dir": flags.get("xla_dump_to")}
    if backend == "cpu":
        is_serial = flags.get("xla_cpu_multi_thread_eigen", "").lower() in ("false", "0")
        options["threads"] = "1" if is_serial else _first_variable("PJRT_NPROC", "NPROC")
        options["cpu_devices"] = flags.get("xla_force_host_platform_device_count")
        options["cpu_features"] = _INSTRUCTION_SETS.get(flags.get("xla_cpu_max_isa", "").upper())
    else:
        options["memory_fraction"] = _first_variable(
            "XLA_CLIENT_MEM_FRACTION", "XLA_PYTHON_CLIENT_MEM_FRACTION"
        )
    return {
        name: value
        for name, value in options.items()
        if value and not os.environ.get(f"TENON_{name.upper()}")
    }


def _first_variable(*names: str) -> str | None:
    return next((os.environ[name] for name in names if os.environ.get(name)), None)


def _xla_flags() -> dict[str, str]:
    """XLA_FLAGS holds flags, or the name of a file that does. The last of a name counts."""
    text = os.environ.get("XLA_FLAGS", "").strip()
    if text and not text.startswith("-") and Path(text).is_file():
        text = Path(text).read_text()
    pairs = (word.lstrip("-").partition("=") for word in text.split())
    return {name: value.strip("'\"") for name, _, value in pairs}
