"""What `meson install` gives a host's author and a vendor."""

import json
import re

CMAKE_PROJECT = """
cmake_minimum_required(VERSION 3.16)
project(host C)
find_package(tenon 0.1 REQUIRED)
add_executable(host $ENV{SOURCE}/examples/host.c)
target_link_libraries(host tenon::loader)
"""


def test_the_tools_find_the_installed_plugin(shell, prefix):
    [plugin] = json.loads(shell("devices --json"))["plugins"]
    assert (plugin["name"], plugin["error"]) == ("tenon_cpu", None)
    assert plugin["path"].startswith(str(prefix))


def test_a_host_builds_with_pkg_config(shell):
    commands = """
        cc "$SOURCE/examples/host.c" $(pkg-config --cflags --libs tenon) -Wl,-rpath,"$LIBDIR"
        ./a.out
        readelf --dynamic a.out
    """
    output = shell(commands)
    assert output.startswith("1 4 9 16\n")
    assert "[libtenon_loader.so.0]" in output


def test_a_host_builds_with_cmake(shell, tmp_path):
    (tmp_path / "CMakeLists.txt").write_text(CMAKE_PROJECT)
    assert shell("cmake -G Ninja -B b >&2 && ninja -C b >&2 && b/host") == "1 4 9 16\n"


def test_the_installed_headers_include_only_each_other(prefix):
    folder = prefix / "include/tenon"
    for header in folder.rglob("*.h"):
        for name in re.findall(
            r'^#include "(?!absl/|llvm/)(.*)"', header.read_text(), re.MULTILINE
        ):
            assert (folder / name).exists() or (header.parent / name).exists(), header


def test_a_vendors_plugin_builds_outside_the_tree_and_runs_jax(shell, python, tmp_path):
    shell("""
        cp -r "$SOURCE/examples/vendor-plugin" acme
        meson setup acme/build acme --werror
        meson install -C acme/build --destdir "$PWD/staged"
        mkdir dropped && cp $(find staged -type f) dropped
    """)
    assert shell("nm -D --defined-only dropped/*.so").split()[2:] == ["GetPjrtApi"]
    assert "Acme Model 1" in shell("TENON_PLUGIN_PATH=dropped devices")
    assert " 0 failed, " in shell("tenon conform dropped/tenon_acme.json")
    script = """
        import jax, jax.numpy as jnp, numpy as np, tenon
        tenon.use("acme")
        x = np.random.default_rng(0).normal(size=(70, 50)).astype(np.float32)
        loss = lambda w: jnp.tanh(x @ w).var() + jnp.linalg.cholesky(w.T @ w + 9 * jnp.eye(3)).sum()
        train = jax.jit(lambda w: jax.lax.fori_loop(0, 20, lambda _, w: w - jax.grad(loss)(w), w))
        ours = train(x[:3].T / 9)
        theirs = train(jax.device_put(x[:3].T / 9, jax.devices("cpu")[0]))
        np.testing.assert_allclose(ours, theirs, atol=1e-3)
        print(ours.device.device_kind)
    """
    assert python(script, TENON_PLUGIN_PATH=tmp_path / "dropped") == "Acme Model 1\n"


def test_a_missing_dependency_is_named(shell):
    setup = 'PKG_CONFIG_LIBDIR=/absent CMAKE=/absent meson setup b "$SOURCE" || true'
    assert re.search(
        r"Install these packages.*libcli11-dev.*libabsl-dev \(conda-forge: libabseil", shell(setup)
    )
