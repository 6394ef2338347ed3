"""The parts of JAX that need more of a platform than running programs."""

import re

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax.experimental import pallas as pl
from jax.extend.core import Primitive
from jax.interpreters import mlir
from numpy.testing import assert_array_equal

pytestmark = pytest.mark.usefixtures("device")

X = np.arange(32, dtype=np.float32).reshape(4, 8)


def test_dlpack_export(platform):
    x = jnp.asarray(X) + 1
    exported, address = np.from_dlpack(x), x.unsafe_buffer_pointer()
    x.delete()
    assert_array_equal(exported, X + 1)
    assert (exported.ctypes.data == address) == (platform == "tenon_cpu")


def test_dlpack_import(device, platform):
    source = jax.device_put(X, jax.devices("cpu")[0]) + 1
    x = jnp.from_dlpack(source, device=device)
    assert x.device == device
    assert_array_equal(x * 2, (X + 1) * 2)
    if platform == "tenon_cpu":
        shared = jnp.from_dlpack(source, copy=False)
        assert shared.device == device
        assert shared.unsafe_buffer_pointer() == source.unsafe_buffer_pointer()


@pytest.mark.parametrize("kind", ["pinned_host", "unpinned_host"])
def test_memory_kinds(kind):
    on_device = jnp.asarray(X).sharding
    on_host = on_device.with_memory_kind(kind)
    x = jax.device_put(X, on_host)
    y = jax.jit(lambda v: jax.device_put(v, on_device) + 1, out_shardings=on_host)(x)
    z = jax.device_put(y, on_device)
    assert [array.sharding.memory_kind for array in (x, y, z)] == [kind, kind, "device"]
    assert_array_equal(z, X + 1)


def test_cost_and_memory_analysis():
    a, b = np.ones((32, 48), np.float32), np.ones((48, 64), np.float32)
    result_bytes = 32 * 64 * 4
    compiled = jax.jit(jnp.dot).lower(a, b).compile()
    cost, memory = compiled.cost_analysis(), compiled.memory_analysis()
    assert cost["flops"] == 2 * 32 * 48 * 64
    assert cost["bytes accessed"] == a.nbytes + b.nbytes + result_bytes
    assert memory.argument_size_in_bytes == a.nbytes + b.nbytes
    assert memory.output_size_in_bytes == result_bytes
    assert "dot" in compiled.as_text()


@pytest.mark.filterwarnings("ignore:builtin type event_stats")  # As an error, it aborts jaxlib.
def test_a_trace_has_the_program_and_its_kernels(platform, tmp_path):
    @jax.jit
    def traced(x):
        return jax.pure_callback(np.sin, x, x * 2)

    traced(X).block_until_ready()
    with jax.profiler.trace(tmp_path):
        traced(X).block_until_ready()
    trace = jax.profiler.ProfileData.from_file(str(next(tmp_path.rglob("*.xplane.pb"))))
    (line,) = trace.find_plane_with_name(f"/device:CUSTOM:{platform}").lines
    program, kernel, *transfers = sorted(line.events, key=lambda event: event.start_ns)
    assert [event.name for event in (program, *transfers)] == ["jit_traced", "send", "recv"]
    assert re.fullmatch("kernel_[0-9a-f]{8} multiply", kernel.name)
    line = traced.__wrapped__.__code__.co_firstlineno + 2
    assert {dict(event.stats)["source"] for event in (kernel, *transfers)} == {f"{__file__}:{line}"}
    assert program.start_ns <= kernel.start_ns <= kernel.end_ns <= program.end_ns < 60e9


def test_pallas_in_interpret_mode():
    def kernel(x, mask, out):
        out[...] = jnp.where(mask[...], x[...] * 2, pl.program_id(0))

    block = pl.BlockSpec((2, 8), lambda i: (i, 0))
    call = pl.pallas_call(
        kernel,
        jax.ShapeDtypeStruct(X.shape, X.dtype),
        grid=(2,),
        in_specs=[block, block],
        out_specs=block,
        interpret=True,
    )
    mask = X % 3 == 0
    assert_array_equal(call(X, mask), np.where(mask, X * 2, X // 16))


def test_x64():
    with jax.enable_x64():
        real, whole = jax.jit(lambda x, i: (x + 1, i * 3))(2.0**-40, 2**40)
        assert (real.item(), whole.item()) == (1 + 2.0**-40, 3 * 2**40)


def test_an_export_for_two_platforms_with_symbolic_shapes(device):
    shape = jax.ShapeDtypeStruct(jax.export.symbolic_shape("rows, 8"), np.float32)
    function = jax.jit(lambda x: jnp.concatenate([x, x]).sum(1) + x.shape[0])
    exported = jax.export.export(function, platforms=["cpu", device.platform])(shape)
    assert_array_equal(exported.call(X), np.tile(X.sum(1), 2) + 4)


@pytest.mark.parametrize("dtype", [np.int8, np.uint8, np.int32])
def test_a_scatter_drops_a_window_that_is_partly_outside(device, dtype):
    numbers = jax.lax.ScatterDimensionNumbers((1,), (), (0,))
    starts = np.array([[-1], [1], [3]]).astype(dtype)
    result = jax.lax.scatter_add(jnp.zeros(4), starts, jnp.ones((3, 2)), numbers, mode="drop")
    assert result.tolist() == [0, 1, 1, 0]


def test_a_scatter_gives_that_answer_in_a_program_exported_for_xla(device):
    numbers = jax.lax.ScatterDimensionNumbers((1,), (), (0,))
    scatter = jax.jit(lambda i: jax.lax.scatter_add(jnp.zeros(4), i, jnp.ones((3, 2)), numbers))
    starts = np.array([[-1], [1], [3]], np.int32)
    unchecked = [jax.export.DisabledSafetyCheck.platform()]
    exported = jax.export.export(scatter, platforms=["cpu"], disabled_checks=unchecked)(starts)
    assert exported.call(starts).tolist() == [0, 1, 1, 0]


def test_a_borrowed_rule_sees_the_platform_that_it_was_written_for(device):
    def lower(ctx, x):
        assert tuple(ctx.module_context.platforms) == ("cpu",)
        double = mlir.lower_fun(lambda v: jax.pure_callback(lambda u: 2 * u, v, v), False)
        return double(ctx, x)

    double_p = Primitive("double")
    double_p.def_abstract_eval(lambda x: x)
    mlir.register_lowering(double_p, lower, "cpu", cacheable=False)
    assert jax.jit(double_p.bind)(3.0) == 6
