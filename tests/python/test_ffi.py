"""A user's FFI handlers, built with jaxlib's headers and registered for "cpu", run unchanged."""

import ctypes
import gc
import os
import subprocess
from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax import lax
from jax.experimental import serialize_executable
from jax.ffi import ffi_call, pycapsule
from numpy.testing import assert_array_equal

pytestmark = pytest.mark.usefixtures("device", "handlers")

X = np.arange(6, dtype=np.float32).reshape(2, 3) * 10
POSITIONS = np.arange(6, dtype=np.float32)
ONE = np.float32(1)


@pytest.fixture(scope="module")
def handlers(tmp_path_factory):
    path = tmp_path_factory.mktemp("ffi") / "handlers.so"
    source = Path(__file__).with_name("ffi_handlers.cc")
    flags = ["-std=c++17", "-shared", "-fPIC", "-isystem", jax.ffi.include_dir()]
    subprocess.run([os.environ.get("CXX", "c++"), *flags, source, "-o", path], check=True)
    library = ctypes.CDLL(str(path))
    library.take_log.restype = ctypes.c_char_p
    library.counter_id.restype = library.counter_info.restype = ctypes.c_void_p

    plain = ("add_positions", "double_in_place", "log_attributes", "log_value", "square_on_threads")
    for name in plain:
        jax.ffi.register_ffi_target(name, pycapsule(library[name]), platform="cpu")
    counter = {"type_id": library.counter_id(), "type_info": library.counter_info()}
    jax.ffi.register_ffi_type("counter", {key: pycapsule(at) for key, at in counter.items()})
    stages = {"instantiate": pycapsule(library.make_counter), "execute": pycapsule(library.count)}
    jax.ffi.register_ffi_target("count", stages, platform="cpu")
    return library


def add_positions(x, scale=ONE, **options):
    return ffi_call("add_positions", jax.ShapeDtypeStruct(x.shape, x.dtype), **options)(
        x, scale=scale
    )


def log_value(x):
    ffi_call("log_value", (), has_side_effect=True)(jnp.int32(x))


def test_a_handler_runs_between_kernels():
    got = jax.jit(lambda x: add_positions(x + 1, np.float32(2)) * 3)(X)
    assert_array_equal(got, (X + 1 + 2 * POSITIONS.reshape(2, 3)) * 3)


def test_layouts_order_the_elements():
    x = np.arange(24, dtype=np.float32).reshape(2, 3, 4) * 100
    got = add_positions(x, input_layouts=[(1, 2, 0)], output_layouts=(2, 0, 1))
    in_memory = x.transpose(1, 2, 0).ravel() + np.arange(24)
    assert_array_equal(got, in_memory.reshape(4, 2, 3).transpose(1, 2, 0))


def test_an_alias_leaves_other_readers_their_value():
    double = ffi_call("double_in_place", X, input_output_aliases={0: 0})

    def program(x):
        y = x + 1
        return x, double(x), double(y) + y, lax.fori_loop(0, 3, lambda _, v: double(v), y)

    assert_array_equal(jax.jit(program)(X), [X, 2 * X, 3 * (X + 1), 8 * (X + 1)])


def test_attributes_keep_their_types(handlers):
    ffi_call("log_attributes", (), has_side_effect=True)(
        small=np.int8(-5),
        large=np.uint64(2**63 - 1),
        real=0.25,
        flag=True,
        text="é",
        list=np.int32([7, 7, 7]),
        nested={"inner": np.int64(-9)},
    )
    jax.effects_barrier()
    assert handlers.take_log().decode() == f"-5 {2**63 - 1} 0.25 1 é 7 7 7 -9"


def test_effects_happen_in_order_though_nothing_reads_them(handlers):
    def step(i, _):
        log_value(10 + i)
        lax.cond(i == 1, lambda: log_value(99), lambda: None)

    def program(x):
        log_value(jnp.sort(x)[0])  # Its operand is the last to be ready.
        log_value(1)
        lax.fori_loop(0, 3, step, None)
        log_value(2)
        return x

    jax.jit(program)(np.arange(500, 0, -1, dtype=np.int32) + 4).block_until_ready()
    assert handlers.take_log().split() == b"5 1 10 11 99 12 2".split()


def test_state_lasts_as_long_as_its_executable(handlers):
    count = ffi_call("count", jax.ShapeDtypeStruct((), np.int32), has_side_effect=True)
    compiled = jax.jit(lambda: count(start=np.int32(7))).lower().compile()
    assert [compiled().item() for _ in range(3)] == [7, 8, 9]
    assert handlers.counters_alive() == 1
    del compiled
    jax.effects_barrier()
    jax.clear_caches()
    gc.collect()
    assert handlers.counters_alive() == 0


def test_a_handler_learns_its_place_in_the_grid(handlers, platform):
    if not hasattr(handlers, "locate"):
        pytest.skip("this jaxlib's headers are older than version 0.6 of the FFI")
    jax.ffi.register_ffi_target("locate", pycapsule(handlers.locate), platform="cpu")
    devices = jax.devices(platform)
    locate = ffi_call("locate", jax.ShapeDtypeStruct((4,), np.int32))
    mesh = jax.sharding.Mesh(devices, "x")
    everywhere = jax.shard_map(locate, mesh=mesh, in_specs=(), out_specs=jax.P("x"))
    expected = [[0, 1, partition, len(devices)] for partition in range(len(devices))]
    assert_array_equal(jax.jit(everywhere)().reshape(-1, 4), expected)


def test_a_handler_may_finish_on_other_threads():
    square = ffi_call("square_on_threads", X)
    assert_array_equal(square(X), X * X)
    with pytest.raises(jax.errors.JaxRuntimeError, match="negative"):
        square(X - 1).block_until_ready()


def test_errors_name_the_target_and_the_line():
    with pytest.raises(jax.errors.JaxRuntimeError, match=r"test_ffi.py.*add_positions.*negative"):
        add_positions(X, np.float32(-1)).block_until_ready()
    with pytest.raises(jax.errors.JaxRuntimeError, match="Wrong buffer dtype"):
        add_positions(X.astype(np.int32)).block_until_ready()


def test_a_handler_may_be_registered_for_one_tenon_platform(handlers, platform):
    jax.ffi.register_ffi_target("only_ours", pycapsule(handlers.add_positions), platform=platform)
    assert_array_equal(ffi_call("only_ours", POSITIONS)(POSITIONS, scale=ONE), 2 * POSITIONS)
    with pytest.raises(RuntimeError, match="only typed FFI"):
        jax.ffi.register_ffi_target("old", pycapsule(handlers.count), platform, api_version=0)


def test_a_saved_executable_finds_its_handlers(device):
    saved = serialize_executable.serialize(jax.jit(add_positions).lower(POSITIONS).compile())
    loaded = serialize_executable.deserialize_and_load(
        *saved, backend=device.client, execution_devices=[device]
    )
    assert_array_equal(loaded(POSITIONS), 2 * POSITIONS)


def test_the_cpu_branch_is_taken_when_no_other_fits():
    def choose(**others):
        return jax.jit(lambda x: lax.platform_dependent(x, cpu=add_positions, **others))(POSITIONS)

    assert_array_equal(choose(tpu=jnp.negative), 2 * POSITIONS)
    assert_array_equal(choose(default=jnp.negative), -POSITIONS)
