"""Tests run through stock JAX, once for each Tenon platform that has a device."""

import json
import os
import subprocess
import sys
import textwrap
from pathlib import Path

import jax
import pytest

import tenon

# Every back end starts, whatever the caller's shell selects.
jax.config.update("jax_platforms", "")
os.environ.pop("TENON_REPLACE", None)
os.environ.pop("TENON_PROFILE", None)
jax.config.update("jax_num_cpu_devices", 8)
jax.config.update("jax_enable_compilation_cache", False)
os.environ["TENON_CACHE_DIR"] = "off"
os.environ["TENON_VERIFY"] = "1"


# A tool asks, so that JAX's back ends do not start before the tests are collected.
PLUGINS = json.loads(subprocess.check_output(["devices", "--json"]))["plugins"]
WITH_DEVICES = {"tenon_cpu", *(plugin["name"] for plugin in PLUGINS if plugin["devices"])}
ON_LAVAPIPE = [Path(__file__).parents[1] / "vulkan/on-lavapipe", "true"]
HAS_LAVAPIPE = subprocess.run(ON_LAVAPIPE, capture_output=True, check=False).returncode == 0
collect_ignore = [] if HAS_LAVAPIPE and "tenon_vulkan" in tenon.platforms() else ["test_vulkan.py"]


def pytest_terminal_summary(terminalreporter):
    if collect_ignore:
        terminalreporter.write_line("Left out, for lack of lavapipe: test_vulkan.py")
    if absent := sorted(set(tenon.platforms()) - WITH_DEVICES):
        terminalreporter.write_line(f"Left out, for lack of a device: {', '.join(absent)}")


@pytest.fixture(params=sorted(WITH_DEVICES))
def platform(request):
    return request.param


@pytest.fixture
def backend(platform):
    """The back end of JAX's own that the platform can replace."""
    if platform == "tenon_vulkan":
        pytest.skip("JAX has none for Vulkan")
    return platform.removeprefix("tenon_")


@pytest.fixture
def device(platform):
    """The platform's first device, which is JAX's default for the length of the test."""
    first = jax.devices(platform)[0]
    with jax.default_device(first):
        yield first


@pytest.fixture(scope="session")
def prefix(tmp_path_factory):
    """What `meson install` makes of the CPU plugin's share of the build, moved somewhere else."""
    folder = tmp_path_factory.mktemp("installed")
    install = ["meson", "install", "--quiet", "--no-rebuild", "--tags", "runtime,devel,cpu,kit"]
    build = Path(__file__).parents[2] / "build"
    subprocess.run([*install, "-C", build, "--destdir", folder / "staged"], check=True)
    return next(folder.rglob("bin/devices")).parents[1].rename(folder / "prefix")


@pytest.fixture
def shell(prefix, tmp_path):
    """Runs commands in an empty folder, as a user of that installation, and returns the output."""
    pkgconfig = next(prefix.rglob("pkgconfig"))
    variables = {key: value for key, value in os.environ.items() if key != "TENON_PLUGIN_PATH"} | {
        "PATH": f"{prefix / 'bin'}:{os.environ['PATH']}",
        "PKG_CONFIG_PATH": str(pkgconfig),
        "CMAKE_PREFIX_PATH": str(prefix),
        "LIBDIR": str(pkgconfig.parent),
        "SOURCE": str(Path(__file__).parents[2]),
    }

    def run(commands):
        result = subprocess.run(
            ["bash", "-ec", commands],
            cwd=tmp_path,
            env=variables,
            capture_output=True,
            text=True,
            check=False,
        )
        assert result.returncode == 0, result.stdout + result.stderr
        return result.stdout

    return run


@pytest.fixture
def python(tmp_path):
    """Runs a script in a new interpreter, with the given variables, and returns its output."""

    def run(script, *arguments, **variables):
        if isinstance(script, str):
            source, script = script, tmp_path / "script.py"
            script.write_text(textwrap.dedent(source))
        inherited = {key: value for key, value in os.environ.items() if not key.startswith("JAX_")}
        result = subprocess.run(
            [sys.executable, "-Werror", script, *arguments],
            env=inherited | {key: str(value) for key, value in variables.items()},
            capture_output=True,
            text=True,
            timeout=300,
            check=False,
        )
        assert (result.returncode, result.stderr) == (0, ""), result.stdout + result.stderr
        return result.stdout

    return run
