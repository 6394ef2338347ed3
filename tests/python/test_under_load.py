"""Callbacks, signals, queues and copies while a device is busy.

A case that could hang, or that needs options, has an interpreter of its own."""

import textwrap

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax import lax

PRELUDE = """
import faulthandler, os, signal, threading, time
from concurrent.futures import ThreadPoolExecutor
import jax, jax.numpy as jnp, numpy as np
from jax import lax
from jax.sharding import NamedSharding, PartitionSpec
from numpy.testing import assert_array_equal

faulthandler.dump_traceback_later(120, exit=True)
# The count is an argument, so this always goes to the queue.
churn = jax.jit(lambda x, rounds: lax.fori_loop(0, rounds, lambda _, v: jnp.cos(v), x))

def time_of(rounds, x):
    start = time.perf_counter()
    churn(x, rounds).block_until_ready()
    return time.perf_counter() - start

# From the best of runs that are long enough to hide the dispatch.
def rounds_lasting(seconds, x):
    rounds = 8
    while (taken := min(time_of(rounds, x) for _ in range(3))) < 0.02:
        rounds *= 4
    return max(1, int(rounds * seconds / taken))
"""


@pytest.fixture
def run(python, platform):
    def run(script, **variables):
        variables = {"JAX_PLATFORMS": f"{platform},cpu", "TENON_CPU_DEVICES": 2} | variables
        return python(PRELUDE + textwrap.dedent(script), **variables)

    return run


@pytest.mark.parametrize("awaits", [0, 1])
def test_a_callback_may_wait_for_a_thread_that_runs_programs(run, awaits):
    script = """
        pool, devices, x = ThreadPoolExecutor(1), jax.devices()[:2], np.arange(8, dtype="f")
        spread = NamedSharding(jax.make_mesh((len(devices),), "d", devices=devices,
                                             axis_types=(jax.sharding.AxisType.Auto,)),
                               PartitionSpec("d"))

        def load():
            return sum(np.asarray(churn(jax.device_put(x, device), 0)) for device in devices)

        @jax.jit
        def step(v):
            return v + jax.pure_callback(lambda _: pool.submit(load).result(), x, v)

        for place in (devices[0], spread):
            result = step(jax.device_put(x, place))
            # These may be queued ahead of the loader's programs, and wait for the callback.
            dependents = [churn(result, 0), jax.device_put(churn(result, 0), devices[-1])]
            for got in dependents:
                assert_array_equal(got, x + len(devices) * x)
    """
    if not awaits:  # A collective would keep its devices until the callback has returned.
        script = script.replace("churn(result, 0)", "result + 0")
    run(script, TENON_AWAIT_CALLBACKS=awaits)


def test_a_callback_may_read_the_variable_that_its_result_is_bound_to(run):
    run("""
        state, seen = jnp.zeros((200, 200)), []

        def log():
            time.sleep(0.05)  # Time for the caller to go on, if it could.
            seen.append(float(state[0, 0]))

        step = jax.jit(lambda v: (jax.debug.callback(log), (v @ v) * 0 + v + 1)[1])
        for _ in range(3):
            state = step(state)
        jax.effects_barrier()
        assert seen == [0, 1, 2], seen
    """)


@pytest.mark.parametrize("devices", [1, 8])
def test_a_signal_is_handled_within_a_few_steps(run, devices):
    script = """
        everywhere = NamedSharding(jax.sharding.Mesh(jax.devices(), "d"), PartitionSpec())
        state, results = jax.device_put(np.ones(1000, "f"), everywhere), []
        rounds = rounds_lasting(0.03 * jax.device_count(), state)
        count_finished = lambda: sum(result.is_ready() for result in list(results))

        def press():
            results[3].block_until_ready()
            signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)
            pressed.append(count_finished())

        signal.signal(signal.SIGINT, signal.default_int_handler)
        pressed = []
        try:
            for i in range(10_000):
                results.append(state := churn(state, rounds))
                if i == 3:
                    (presser := threading.Thread(target=press)).start()
        except KeyboardInterrupt:
            finished = count_finished()
        presser.join()
        print(finished - pressed[0], flush=True)
        os._exit(0)
    """
    assert int(run(script, TENON_CPU_DEVICES=devices)) < 8


def test_queued_batches_are_bounded_in_bytes(run):
    output = run("""
        state = jnp.ones(1000)
        rounds = rounds_lasting(0.03, state)
        step = jax.jit(lambda v, total, batch: (churn(v, rounds), total + batch[-1]))
        total, batch = jnp.float32(0), np.ones(2**23 + 1, np.float32)[1:]  # Unaligned, so copied.
        for _ in range(16):
            state, total = step(state, total, batch)
        assert total == 16
        print(state.device.memory_stats()["peak_bytes_in_use"] // batch.nbytes)
    """)
    assert int(output) <= 7  # 128 MiB, the batch that passes that, and the host's own.


def test_a_loop_that_fits_the_memory_limit_may_run_ahead(run):
    """One step takes most of the limit, so no further batch may be uploaded before it starts."""
    script = """
        state, batch = jnp.ones(1000), np.ones(2**20 + 1, np.float32)[1:]
        rounds = rounds_lasting(0.01, state)
        step = jax.jit(lambda v, batch: (churn(v, rounds), jnp.tile(batch, 2)))
        for _ in range(12):
            state = step(state, batch)[0]
        state.block_until_ready()
    """
    run(script, TENON_MEMORY_LIMIT="14M")


def test_copies_to_a_busy_device_are_bounded(run, platform):
    if len(jax.devices(platform)) < 2:
        pytest.skip("needs two devices")
    script = """
        first, second = jax.devices()[:2]
        make, seed = jax.jit(lambda v: jnp.full(2**18, v)), jax.device_put(np.float32(1), first)
        busy = jax.device_put(np.ones(1000, "f"), second)
        make(seed).block_until_ready()
        churn(busy, rounds_lasting(0.3, busy))
        for _ in range(40):
            copy = jax.device_put(make(seed).block_until_ready(), second)
        assert_array_equal(copy, np.ones(2**18))
        print(first.memory_stats()["peak_bytes_in_use"] >> 20)
    """
    assert int(run(script, TENON_MEMORY_LIMIT="32M")) <= 7  # An eighth, and a few in hand.


@pytest.mark.parametrize(
    "copy",
    [
        jnp.array,
        jnp.copy,
        lambda x: jnp.array(x, x.dtype, ndmin=2),
        lambda x: jnp.array(x, device=jax.config.jax_default_device),
    ],
)
def test_a_copy_of_a_numpy_array_is_independent_on_a_busy_device(device, platform, copy):
    size = 2**22
    room = np.zeros(size + 16, np.float32)
    source = room[-room.ctypes.data % 64 // 4 :][:size]  # So aligned that it can be borrowed.
    churn = jax.jit(lambda x, rounds: lax.fori_loop(0, rounds, lambda _, v: jnp.cos(v), x))
    jax.block_until_ready((copy(source), churn(np.ones(1000), 1)))
    busy = churn(np.ones(1000), 20_000 if platform == "tenon_cpu" else 20)
    result = copy(source)
    source[:] = 1
    assert np.count_nonzero(result) == 0
    busy.block_until_ready()


def test_a_tilde_in_an_option_is_the_home_folder(run, tmp_path):
    home, here = tmp_path / "home", tmp_path / "here"
    home.mkdir()
    here.mkdir()
    script = f"os.chdir({str(here)!r}); churn(np.ones(3), 1).block_until_ready()"
    run(script, HOME=home, TENON_CACHE_DIR="~/cache", TENON_DUMP_DIR="~/dump")
    assert not list(here.iterdir())
    assert {"cache", "dump"} <= {path.name for path in home.iterdir()}
