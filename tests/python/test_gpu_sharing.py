"""JAX shares a simulated GPU with other libraries: DLPack, FFI handlers, and pinned memory."""

import pytest

from test_gpu import simulated  # noqa: F401

# Plays another library. Its tensors are views of a JAX array, in any layout.
PRODUCER = """
    import ctypes, dataclasses, gc, sys, jax, jax.numpy as jnp, numpy as np
    from tenon import _dlpack

    class Foreign:
        def __init__(self, x, offset=0, shape=None, strides=None):
            self.x, self.device = x, x.__dlpack_device__()
            self.layout = offset, shape or x.shape, strides

        def __dlpack_device__(self):
            return self.device

        def __dlpack__(self, stream=None, **_):
            assert stream or self.x.sharding.memory_kind != "device"
            offset, shape, strides = self.layout
            capsule = self.x.__dlpack__(stream=stream)
            tensor = _dlpack.read(capsule)
            address = tensor.address + offset * tensor.item_bytes
            moved = dataclasses.replace(tensor, address=address, shape=shape)
            capsule = _dlpack.make_capsule(moved, owner=capsule)
            for axis, stride in enumerate(strides or ()):
                _dlpack._tensor_in(capsule).strides[axis] = stride
            return capsule
"""


@pytest.fixture(params=["beside", "replacing"])
def on_gpu(request, python, simulated):  # noqa: F811
    platform, variables = simulated
    vendor = platform.removeprefix("tenon_")
    if request.param == "replacing":
        variables["TENON_REPLACE"] = vendor
    else:
        variables["JAX_PLATFORMS"] = f"{platform},cpu"
    return lambda script, **more: python(script, vendor, **variables, **more)


def test_dlpack_shares_device_memory(on_gpu):
    script = """
    x = jnp.arange(24.0).reshape(4, 6)
    assert x.__dlpack_device__() == ({"cuda": 2, "rocm": 10}[sys.argv[1]], 2)
    for dtype in (jnp.bfloat16, jnp.complex64, bool, jnp.float8_e5m2, jnp.int8):
        original = x.astype(dtype)
        y = jnp.from_dlpack(Foreign(original), copy=False)
        assert y.unsafe_buffer_pointer() == original.unsafe_buffer_pointer()
        assert y.dtype == dtype and y.devices() == x.devices()
        expected = np.asarray(original).copy()
        jax.jit(jnp.zeros_like, donate_argnums=0, keep_unused=True)(original).block_until_ready()
        np.testing.assert_array_equal(y, expected)
    assert jnp.from_dlpack(x, copy=True).unsafe_buffer_pointer() != x.unsafe_buffer_pointer()
    np.testing.assert_array_equal(np.from_dlpack(x, device="cpu"), x)
    np.testing.assert_array_equal(np.from_dlpack(x), x)

    host = np.asarray(x)
    np.testing.assert_array_equal(jnp.from_dlpack(Foreign(x, 0, (6, 4), (1, 6))), host.T)
    np.testing.assert_array_equal(jnp.from_dlpack(Foreign(x, 7, (5,))), host[1, 1:])
    np.testing.assert_array_equal(jnp.from_dlpack(Foreign(x, 23, (4,), (-6,))), host[::-1, 5])
    try:
        jnp.from_dlpack(Foreign(x, 7, (5,)), copy=False)
    except ValueError as error:
        print(error)

    pinned = jax.device_put(x, x.sharding.with_memory_kind("pinned_host"))
    back = jnp.from_dlpack(Foreign(pinned))
    assert back.unsafe_buffer_pointer() == pinned.unsafe_buffer_pointer()
    np.testing.assert_array_equal(back, host)

    (gpu,) = x.devices()
    del x, y, original, pinned, back
    gc.collect()
    jnp.zeros(()).block_until_ready()  # jaxlib collects its garbage in calls.
    print(gpu.memory_stats()["bytes_in_use"] < 24)
    """
    output = on_gpu(PRODUCER + script, TENON_SIM_PROFILE="four", TENON_VISIBLE_DEVICES="2")
    assert "needs a copy" in output
    assert output.endswith("True\n")


def test_a_handler_for_xlas_gpu_back_end_gets_device_memory(on_gpu):
    script = """
        import ctypes, sys, jax, jax.numpy as jnp
        from tenon._plugin_api import Handler

        seen = []

        def word(address, index):
            return ctypes.c_size_t.from_address(address + 8 * index).value

        @Handler
        def note_operand(frame):
            if not word(frame, 1):  # It is not asked for metadata.
                first_buffer = word(word(frame, 9), 0)
                seen.append(word(first_buffer, 3))

        capsule = jax.ffi.pycapsule(note_operand)
        jax.ffi.register_ffi_target("note", capsule, platform=sys.argv[1].upper())
        x = jnp.ones(8)
        jax.ffi.ffi_call("note", jax.ShapeDtypeStruct((), x.dtype))(x).block_until_ready()
        print(seen == [x.unsafe_buffer_pointer()])
    """
    assert on_gpu(script) == "True\n"


def test_offloaded_arrays_leave_the_gpu_and_copies_stay_copies(on_gpu):
    script = """
        import jax, jax.numpy as jnp, numpy as np

        host = np.ones(1 << 20, np.float32)
        x = jnp.array(host)
        host[::-1] = 5  # An upload of this size does not block, but jnp.array promises a copy.
        assert np.all(np.asarray(x) == 1)

        (gpu,) = x.devices()
        pinned = x.sharding.with_memory_kind("pinned_host")
        x = jax.device_put(x, pinned)
        on_gpu = jax.memory.Space.Device
        double = jax.jit(lambda x: jax.device_put(x, on_gpu) * 2, out_shardings=pinned)
        x = double(x).block_until_ready()
        held = gpu.memory_stats()["bytes_in_use"]
        print(x.sharding.memory_kind, np.asarray(x)[-1], held < 1 << 20)
    """
    assert on_gpu(script).split() == ["pinned_host", "2.0", "True"]


def test_a_trace_has_the_time_of_the_work(python, simulated, tmp_path):  # noqa: F811
    """By the simulator's clock, every kernel takes a microsecond."""
    platform, variables = simulated
    script = """
        import gzip, json, pathlib, sys, jax, jax.numpy as jnp

        step = jax.jit(lambda x: jnp.cumsum(jnp.tanh(x @ x)))
        x = jnp.ones((8, 8))
        step(x).block_until_ready()
        with jax.profiler.trace(sys.argv[1]):
            step(x).block_until_ready()
        (file,) = pathlib.Path(sys.argv[1]).rglob("*.trace.json.gz")
        events = json.loads(gzip.decompress(file.read_bytes()))["traceEvents"]
        print({round(e["dur"] * 1000) for e in events if e.get("name", "").startswith("kernel_")})
    """
    assert python(script, tmp_path, JAX_PLATFORMS=platform, **variables) == "{1000}\n"
