"""Each way to install gives working tools and a JAX back end."""

import json
import os
import platform
import re
import shutil
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
DIST = ROOT / "dist"
CACHE = Path(os.environ["TENON_TEST_CACHE"])
HERE = platform.machine()
GLIBC = re.compile(r"(ld-linux.*|lib(c|m|dl|pthread|rt))\.so\.\d")
PROGRAM = """func.func @main() -> tensor<3xf32> {
  %x = stablehlo.iota dim = 0 : tensor<3xf32>
  %y = stablehlo.multiply %x, %x : tensor<3xf32>
  return %y : tensor<3xf32>
}"""
USE_JAX = """
import jax.numpy as jnp, tenon
tenon.use("cpu")
x = jnp.linalg.inv(2 * jnp.eye(3)).sum()
print(x, x.device.platform)
"""


def unpack(run, architecture, folder):
    folder.mkdir(parents=True)
    for archive in DIST.glob(f"*-linux-{architecture}.tar.gz"):
        run("tar", "-xf", archive, "-C", folder, "--strip-components=1")
    return folder


def platforms(devices_json):
    """Whether each has a device."""
    return {
        plugin["name"]: bool(plugin["devices"]) for plugin in json.loads(devices_json)["plugins"]
    }


@pytest.mark.parametrize("architecture", sorted({HERE, "aarch64"}))
def test_an_archive_runs_read_only_in_a_root_with_only_an_old_glibc(architecture, run, tmp_path):
    root = tmp_path / "root"
    prefix = unpack(run, architecture, root / "a folder")
    for binary in [*prefix.glob("bin/*"), *prefix.rglob("*.so"), *prefix.glob("lib/*.so.0")]:
        if binary.name == "libtenon_gloo.so":  # Only a job of several processes loads it.
            continue
        for name in re.findall(r"NEEDED.*\[(.*)\]", run("readelf", "--dynamic", binary)):
            assert GLIBC.fullmatch(name) or (name, binary.parent.name) == (
                "libtenon_loader.so.0",
                "bin",
            )
    (root / "proc").mkdir()
    (root / "lib64").mkdir()
    (root / "lib").symlink_to("lib64")
    for library in next(CACHE.glob(f"old-glibc-{architecture}/*/sysroot/lib64")).iterdir():
        if GLIBC.fullmatch(library.name):
            shutil.copy(library, root / "lib64")
    (root / "p.mlir").write_text(PROGRAM)
    emulator = []
    if architecture != HERE:
        emulator = ["/qemu", "-cpu", "cortex-a57"]
        shutil.copy(shutil.which(f"qemu-{architecture}-static"), root / "qemu")

    def inside(tool, *arguments):
        enter = (
            'mount -o bind,ro root root && mount --rbind /proc root/proc && exec chroot root "$@"'
        )
        command = [*emulator, f"/a folder/bin/{tool}", *arguments]
        return run("unshare", "--map-root-user", "--mount", "sh", "-c", enter, "sh", *command)

    assert platforms(inside("devices", "--json")) == {
        "tenon_cpu": True,
        "tenon_cuda": False,
        "tenon_rocm": False,
        "tenon_vulkan": False,
    }
    assert inside("tenon", "run", "p.mlir") == "result 0: tensor<3xf32>\n[0, 1, 4]\n"
    assert " 0 failed, " in inside("tenon", "conform", "cpu")
    for gpu, arch in [("cuda", "sm_62"), ("rocm", "gfx942"), ("vulkan", "moltenvk")]:
        assert "compiles for" in inside("tenon", "check", "p.mlir", "-p", gpu, "--arch", arch)


@pytest.mark.parametrize("architecture", sorted({HERE, "aarch64"}))
def test_an_archives_gloo_needs_only_the_c_and_cpp_libraries(architecture, run, tmp_path):
    prefix = unpack(run, architecture, tmp_path / "a folder")
    bridge = prefix / "lib/tenon/plugins/libtenon_gloo.so"
    if architecture == HERE:
        listing = run("ldd", "-r", bridge)
    else:
        root = CACHE / architecture / "root"
        loader = next(root.rglob("ld-linux-*.so.1"))
        listing = run(f"qemu-{architecture}", "-L", root, loader, "--list", bridge)
    assert "undefined symbol" not in listing
    found = dict(re.findall(r"(\S+) => (.*) \(", listing))
    outside = {name for name, file in found.items() if not file.startswith(str(prefix))}
    assert "tenon-libgloo.so.0" in found.keys() - outside
    assert all(GLIBC.fullmatch(name) or re.match("libstdc|libgcc_s", name) for name in outside)


def test_an_archive_serves_jax(run, environment, tmp_path):
    prefix = unpack(run, HERE, tmp_path / "a folder")
    assert (
        run(environment / "python", "-c", USE_JAX, PYTHONPATH=prefix / "python")
        == "1.5 tenon_cpu\n"
    )


def wheel(name):
    return next(DIST.glob(f"{name}-[0-9]*_{HERE}.whl"))


@pytest.mark.parametrize("source", ["wheel", "folder", "git"])
def test_pip_installs(source, run, environment):
    requirement = {"wheel": wheel("tenon_runtime"), "folder": ROOT, "git": f"git+file://{ROOT}"}
    run(environment / "python", "-m", "pip", "install", requirement[source])
    assert platforms(run(environment / "devices", "--json")) == {"tenon_cpu": True}
    assert run(environment / "python", "-c", USE_JAX) == "1.5 tenon_cpu\n"


def test_a_gpu_wheel_comes_and_goes_alone(run, environment):
    pip = [environment / "python", "-m", "pip"]
    run(*pip, "install", "--no-index", "--find-links", DIST, "tenon-runtime-cuda")
    assert set(platforms(run(environment / "devices", "--json"))) == {"tenon_cpu", "tenon_cuda"}
    run(*pip, "uninstall", "-y", "tenon-runtime-cuda")
    assert set(platforms(run(environment / "devices", "--json"))) == {"tenon_cpu"}


@pytest.mark.skipif(HERE != "x86_64", reason="xla-cpu-pjrt has no other wheel")
def test_the_tools_work_with_xlas_own_plugin(run, environment, tmp_path):
    run(environment / "python", "-m", "pip", "install", wheel("tenon_runtime"), "xla-cpu-pjrt")
    assert platforms(run(environment / "devices", "--json")) == {
        "tenon_cpu": True,
        "xla_cpu_pjrt": True,
    }
    (tmp_path / "p.mlir").write_text(PROGRAM)
    assert "[0, 1, 4]" in run(environment / "tenon", "run", "p.mlir", "-p", "xla_cpu_pjrt")
    assert " 0 failed, " in run(
        environment / "tenon", "conform", "xla_cpu_pjrt", "--only", "programs"
    )
    assert run(environment / "python", "-c", USE_JAX) == "1.5 tenon_cpu\n"
