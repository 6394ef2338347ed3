"""Tenon in place of JAX's own back ends. Every case needs an interpreter of its own."""

import subprocess
import sys
import textwrap
from pathlib import Path

import jax
import pytest

PRELUDE = """
import jax, jax.numpy as jnp, numpy as np
from numpy.testing import assert_allclose, assert_array_equal

def on_tenon(x):
    return next(iter(x.devices())).client.platform_version.startswith("Tenon")
"""

SHOW_DEFAULT = PRELUDE + "print(jax.default_backend(), on_tenon(jnp.ones(2) + 1))\n"


@pytest.fixture
def launch(python, tmp_path):
    """Runs `python -m tenon`, with the given options, on a script."""

    def launch(script, *options, arguments=(), **variables):
        (file := tmp_path / "program.py").write_text(PRELUDE + textwrap.dedent(script))
        return python(Path("-mtenon"), *options, file, *arguments, **variables)

    return launch


def test_a_program_sees_what_it_would_under_python(launch, tmp_path):
    script = "import sys; print(__name__, sys.path[0], sys.warnoptions, *sys.argv)"
    output = launch(script, arguments=["--platform", "x", "--", "-h"])
    file = tmp_path / "program.py"
    assert output == f"__main__ {tmp_path} ['error'] {file} --platform x -- -h\n"


def test_a_module_and_its_children_run_on_tenon(python, tmp_path):
    (tmp_path / "parent.py").write_text(
        f"import subprocess, sys; subprocess.run([sys.executable, '-c', {SHOW_DEFAULT!r}])"
    )
    output = python(Path("-m"), "tenon", "-m", "parent", PYTHONPATH=tmp_path)
    assert output == "cpu True\n"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [([], "name a script"), (["--platform", "tpu", "x.py"], "cpu, cuda, rocm, but not 'tpu'")],
)
def test_a_bad_command_is_explained(arguments, message):
    command = [sys.executable, "-m", "tenon", *arguments]
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    assert result.returncode == 2
    assert message in result.stderr


def test_a_bad_variable_stops_jax(python):
    script = "import jax, pytest; print(pytest.raises(RuntimeError, jax.devices).value)"
    assert "TENON_REPLACE is 'abacus'" in python(script, TENON_REPLACE="abacus")


def test_use_replaces_a_back_end(python, backend):
    use = f"import tenon; tenon.use({backend!r}, replace=True)\n"
    output = python(use + SHOW_DEFAULT + use, JAX_PLATFORMS="cpu")
    assert output.split() == ["cpu" if backend == "cpu" else "gpu", "True"]


def test_jax_works_as_on_its_own_back_end(launch, backend):
    script = f"""
        from jax.extend.core import Primitive
        from jax.interpreters import mlir

        which_p = Primitive("which")
        which_p.def_abstract_eval(lambda x: x)
        mlir.register_lowering(which_p, mlir.lower_fun(lambda x: x + 1, False))
        mlir.register_lowering(which_p, mlir.lower_fun(lambda x: x + 2, False), {backend!r})

        assert jax.devices() == jax.devices({backend!r}) == jax.devices("tenon_{backend}")
        assert jax.jit(which_p.bind)(0) == 2
        assert jax.lax.platform_dependent({backend}=lambda: 1, default=lambda: 0) == 1

        x = jnp.array([[4.0, 1], [1, 3]])
        assert on_tenon(x)
        assert_allclose(jnp.linalg.inv(x) @ x, np.eye(2), atol=1e-6)
        assert_allclose(jnp.linalg.eigvalsh(x), np.linalg.eigvalsh(x), rtol=1e-5)
        assert_allclose(jnp.linalg.eigvals(x).real.sum(), 7, rtol=1e-5)
        assert_allclose(abs(jnp.linalg.qr(x)[1]), abs(np.linalg.qr(x)[1]), rtol=1e-5)
        assert_array_equal(jax.jit(lambda v: jax.pure_callback(lambda u: u * 2, v, v))(x), 2 * x)
        assert_array_equal(np.from_dlpack(x), x)
        jax.jit(lambda v: jax.debug.print("{{}}", v.sum()))(x)
        jax.jit(lambda v: v + 1, donate_argnums=0)(x)
        assert x.is_deleted()
    """
    assert launch(script, "--platform", backend) == "9.0\n"


def test_dlpack_imports_arrays_of_any_layout(launch):
    launch("""
        room = np.arange(100, dtype=np.float32)
        aligned = room[-room.ctypes.data % 64 // 4 :][:48].reshape(6, 8)
        assert jnp.from_dlpack(aligned, copy=False).unsafe_buffer_pointer() == aligned.ctypes.data
        assert jnp.from_dlpack(aligned, copy=True).unsafe_buffer_pointer() != aligned.ctypes.data
        for x in (aligned, aligned.T, aligned.ravel()[1:], jnp.arange(5)):
            assert on_tenon(y := jnp.from_dlpack(x))
            assert_array_equal(y + 1, x + 1)
    """)


def test_compiler_options_that_xla_would_refuse_are_refused(launch):
    launch("""
        import pytest
        lowered = jax.jit(jnp.negative).lower(1.0)
        assert lowered.compile({"xla_cpu_enable_fast_math": True, "tenon_function": "main"})(1.) < 0
        with pytest.raises(jax.errors.JaxRuntimeError, match="xla_cpu_enable_fast_maths"):
            lowered.compile({"xla_cpu_enable_fast_maths": True})
        with pytest.raises(jax.errors.JaxRuntimeError, match="not a valid bool"):
            lowered.compile({"xla_cpu_enable_fast_math": "perhaps"})
    """)


def test_a_program_has_a_cost_before_it_is_compiled(launch):
    launch("""
        lowered = jax.jit(jnp.matmul).lower(np.ones((3, 5), "f"), np.ones((5, 7), "f"))
        assert lowered.cost_analysis()["flops"] == 2 * 3 * 5 * 7
    """)


def test_a_partitioned_callback_gets_each_devices_shards(launch):
    script = """
        def show(x):
            jax.debug.print("{} {} {}", x + 1, x.sum(0), x.sum(), partitioned=True)

        mesh = jax.sharding.Mesh(np.reshape(jax.devices()[::-1], (2, 2)), ("a", "b"))
        x = jax.device_put(np.arange(4).reshape(2, 2), jax.NamedSharding(mesh, jax.P("b", "a")))
        jax.jit(show)(x)
        jax.effects_barrier()
    """
    lines = sorted(launch(script, TENON_CPU_DEVICES="4").splitlines())
    assert lines == ["[[1]] [2] 6", "[[2]] [4] 6", "[[3]] [2] 6", "[[4]] [4] 6"]


def test_a_program_is_exported_as_it_would_be_on_xla(python):
    script = """
        import re

        def f(x):
            return jnp.linalg.solve(x, jax.random.uniform(jax.random.key(0), (2,)))

        x = np.array([[4, 1], [1, 3]], np.float32)
        exported = jax.export.export(jax.jit(f))(x)
        assert_allclose(exported.call(x), f(x), rtol=1e-6)
        print(exported.platforms, re.findall(r"custom_call @(\\w+)", exported.mlir_module()))
        for_two = jax.export.export(jax.jit(jnp.sin), platforms=("cpu", "tpu"))(x)
        print(re.findall(r"stablehlo\\.\\w+", for_two.mlir_module()))
    """
    script = PRELUDE + textwrap.dedent(script)
    on_xla = python(script, JAX_PLATFORMS="cpu")
    assert "lapack_sgetrf" in on_xla
    assert python(script, TENON_REPLACE="cpu") == on_xla


@pytest.mark.parametrize(("variables", "count"), [({}, 3), ({"TENON_CPU_DEVICES": 2}, 2)])
def test_xla_flags_that_a_program_sets_hold(launch, tmp_path, variables, count):
    script = f"""
        import os
        os.environ["XLA_FLAGS"] = "--xla_force_host_platform_device_count=3"
        os.environ["XLA_FLAGS"] += " --xla_dump_to={tmp_path}/d"
        print(*jax.pmap(lambda x: jax.lax.psum(x, "i"), "i")(np.ones(jax.device_count(), int)))
    """
    assert launch(script, **variables).split() == [str(count)] * count
    assert list((tmp_path / "d").iterdir())


def test_the_memory_fraction_limits_a_gpu(launch, platform, backend):
    whole = jax.devices(platform)[0].memory_stats().get("bytes_limit")
    script = "print(jax.devices()[0].memory_stats().get('bytes_limit'))"
    output = launch(script, "--platform", backend, XLA_PYTHON_CLIENT_MEM_FRACTION=".25")
    assert output == f"{whole if platform == 'tenon_cpu' else whole // 4}\n"


@pytest.mark.parametrize("setting", ["jax_platform_name", "jax_platforms"])
def test_a_library_that_selects_the_cpu_gets_tenon_or_a_warning(python, setting):
    script = f"""
        import warnings
        with warnings.catch_warnings(record=True, action="default") as caught:
            jax.config.update({setting!r}, "cpu")
            print(on_tenon(jnp.ones(2)), *(warning.message for warning in caught))
    """
    script = PRELUDE + textwrap.dedent(script)
    assert python(script, TENON_REPLACE="cpu") == "True\n"
    output = python(script, JAX_PLATFORMS="tenon_cpu,cpu")
    assert output.startswith("False tenon_cpu was asked for, but JAX's default platform is cpu")
    assert output.count(setting) == 1


def test_a_callbacks_exception_is_raised_by_the_call_and_spares_later_effects(launch):
    script = """
    from jax.experimental import io_callback

    def on_host(v):
        if v < 0:
            raise KeyError("below zero")
        return v

    import logging; logging.disable()  # JAX logs the exception too.
    program = jax.jit(lambda v: io_callback(on_host, v, v, ordered=True))
    try:
        program(-1.0)
    except jax.errors.JaxRuntimeError as error:
        print("below zero" in str(error))
    jax.effects_barrier()
    print(program(1.0))
    """
    assert launch(script) == "True\n1.0\n"
