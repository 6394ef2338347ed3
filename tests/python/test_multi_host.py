"""Jobs of several processes on loopback: over Gloo, and over a simulated NCCL and RCCL."""

import os
import re
import shutil
import socket
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest
from numpy.testing import assert_allclose

import tenon

ROOT = Path(__file__).parents[2]
SIMULATORS = ROOT / "build/tests/simulator"
DRIVERS = {"tenon_cuda": "cuda", "tenon_rocm": "hip"}

PRELUDE = """
import os, signal, sys, time
import jax, numpy as np
from jax.sharding import Mesh, NamedSharding, PartitionSpec as P

coordinator, rank = sys.argv[1], int(sys.argv[2])
jax.distributed.initialize(coordinator, 2, rank)

def total(function=lambda v: v.sum(0)):
    mesh = Mesh(jax.devices(), ("x",))
    rows = np.arange(mesh.size * 3.0, dtype=np.float32).reshape(-1, 3)
    x = jax.make_array_from_callback(rows.shape, NamedSharding(mesh, P("x")), rows.__getitem__)
    return jax.jit(function)(x).tolist()

def report(work):
    try:
        print(work(), flush=True)
    except Exception as error:
        print(error, flush=True)
"""


@pytest.fixture(params=["tenon_cpu", *DRIVERS])
def variables(request, tmp_path):
    if request.param not in tenon.platforms():
        pytest.skip(f"{request.param} is not built")
    libraries = [SIMULATORS / DRIVERS.get(request.param, ""), SIMULATORS / "nccl"]
    return {
        **os.environ,
        "JAX_PLATFORMS": request.param,
        "LD_LIBRARY_PATH": os.pathsep.join(map(str, libraries)),
        "TENON_COLLECTIVE_INTERFACE": "lo",
        "TENON_CUBLAS": "off",
        "TMPDIR": str(tmp_path),
    }


TWO_DEVICES = {
    "TENON_CPU_DEVICES": "2",
    "TENON_SIM_PROFILE": "four",
    "CUDA_VISIBLE_DEVICES": "0,1",
    "HIP_VISIBLE_DEVICES": "0,1",
}


def free_address():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return f"127.0.0.1:{probe.getsockname()[1]}"


def first_rank_prints(script, variables):
    """Runs the script on two ranks. Rank 1 is killed when rank 0 has ended."""
    source = PRELUDE + textwrap.dedent(script) + "\ntime.sleep(300 * rank)\nos._exit(0)"
    command = [sys.executable, "-c", source, free_address()]
    with subprocess.Popen([*command, "1"], env=variables, stdout=subprocess.DEVNULL) as second:
        try:
            return subprocess.check_output([*command, "0"], env=variables, text=True, timeout=100)
        finally:
            second.kill()


def losses(processes):
    example = [sys.executable, ROOT / "examples/multi_host.py", "--steps", "10"]
    output = subprocess.check_output([*example, "--processes", str(processes)], text=True)
    assert f"on {processes} devices" in output
    return [float(loss) for loss in re.findall(r"loss (\S+)", output)]


def test_the_example_trains_alike_on_any_number_of_processes():
    alone = losses(1)
    assert alone[-1] < alone[0]
    assert_allclose(losses(2), alone, rtol=1e-4)
    assert_allclose(losses(4), alone, rtol=1e-4)


def test_each_process_may_have_several_devices(variables):
    variables |= TWO_DEVICES
    script = """
        print([device.process_index for device in jax.devices()], len(jax.local_devices()))
        report(total)
    """
    assert first_rank_prints(script, variables) == "[0, 0, 1, 1] 2\n[18.0, 22.0, 26.0]\n"


def plans_of_checked_collectives(variables, folder):
    """Runs collectives_job.py, and returns rank 0's plan of each function."""
    command = [sys.executable, Path(__file__).with_name("collectives_job.py"), free_address()]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    variables |= TWO_DEVICES | {"TENON_COLLECTIVE_TIMEOUT": "60"}
    dumping = variables | {"TENON_DUMP_DIR": str(folder)}
    with (
        subprocess.Popen([*command, "0"], env=dumping, **pipes) as first,
        subprocess.Popen([*command, "1"], env=variables, **pipes) as second,
    ):
        assert [first.stdout.readline(), second.stdout.readline()] == ["checked\n"] * 2
    names = ["integers", "floats", "movements", "layers"]
    return {name: next(folder.glob(f"*{name}*/*.plan")).read_text() for name in names}


def test_the_library_carries_the_ordinary_collectives(variables, tmp_path):
    is_cpu = variables["JAX_PLATFORMS"] == "tenon_cpu"
    variables["TENON_COLLECTIVES"] = "library" if is_cpu else "auto"
    plans = plans_of_checked_collectives(variables, tmp_path)
    assert plans["integers"].count("all_reduce, by the library") == 3 * 6  # None of 16 bits.
    assert plans["floats"].count("all_reduce, by the library") == 4  # No maximum.
    assert plans["movements"].count("all_gather, by the library") == 2
    assert ("reduce_scatter, by the library" in plans["movements"]) != is_cpu
    assert ("overlapped" in plans["layers"]) == is_cpu  # Each process has two devices.


@pytest.mark.parametrize("variables", ["tenon_cpu"], indirect=True)
def test_a_small_job_is_ordered_and_gathers_weights_a_layer_ahead(variables, tmp_path):
    plans = plans_of_checked_collectives(variables, tmp_path)
    assert not any("by the library" in plan for plan in plans.values())
    steps = re.findall(r"^  (launch|external|await)", plans["layers"], re.MULTILINE)
    assert " ".join(steps) == "external external launch external await launch await launch"
    assert plans["layers"].count("overlapped") == 2


def test_exchanges_overlap_kernels_where_each_process_has_one_device(variables, tmp_path):
    script = """
        mesh = Mesh(jax.devices(), ("x",))
        rng = np.random.default_rng(0)
        x, *weights = rng.integers(-1, 2, (4, 256, 256)).astype(np.float32)
        x = x[:64]

        @jax.jit
        @jax.shard_map(mesh=mesh, in_specs=P("x"), out_specs=P("x"))
        def layers(x, *weights):
            for part in weights:
                x = x @ jax.lax.all_gather(part, "x", tiled=True)
            return x

        rows = NamedSharding(mesh, P("x"))
        parts = [jax.make_array_from_callback(a.shape, rows, a.__getitem__) for a in (x, *weights)]
        wanted = np.split(np.linalg.multi_dot([x, *weights]), 2)[rank]
        for _ in range(3):
            print((np.asarray(layers(*parts).addressable_data(0)) == wanted).all(), flush=True)
    """
    variables["TENON_DUMP_DIR"] = str(tmp_path / "dump")
    assert first_rank_prints(script, variables) == "True\n" * 3
    assert next(tmp_path.glob("dump/*layers*/*.plan")).read_text().count("overlapped") == 2


@pytest.mark.parametrize("variables", ["tenon_cpu"], indirect=True)
def test_processes_that_disagree_about_the_library_get_an_error(variables):
    script = """
        os.environ["TENON_COLLECTIVES"] = ["library", "ordered"][rank]
        report(total)
    """
    assert "the same value of the option collectives" in first_rank_prints(script, variables)


def test_a_peer_that_is_killed_gives_an_error(variables):
    script = """
        report(total)
        if rank == 1:
            time.sleep(0.5)  # Its last message is on its way.
            os.kill(os.getpid(), signal.SIGKILL)
        report(total)
        report(total)
    """
    output = first_rank_prints(script, variables | {"TENON_COLLECTIVE_TIMEOUT": "5"})
    first, second, third = output.splitlines()
    assert first == "[3.0, 5.0, 7.0]"
    assert re.search("a peer (has failed or ended|did not take part within 5 s)", second)
    assert "restart the job" in third


def test_processes_that_run_different_programs_get_an_error(variables):
    script = """
        report(total)
        report(lambda: total(lambda v: (v * (2 + rank)).sum(0)))
    """
    first, second = first_rank_prints(script, variables).splitlines()
    assert first == "[3.0, 5.0, 7.0]"
    assert re.search("run different programs.* rank 0 is in execution 2, of jit__lambda", second)


@pytest.mark.parametrize("variables", ["tenon_cpu"], indirect=True)
@pytest.mark.parametrize("collectives", ["ordered", "library"])
def test_a_process_that_skips_a_collective_gets_an_error(variables, collectives):
    variables["TENON_COLLECTIVES"] = collectives
    script = """
        mesh = Mesh(jax.devices(), ("x",))

        @jax.jit
        @jax.shard_map(mesh=mesh, in_specs=P(), out_specs=P(), check_vma=False)
        def step(takes_part):
            return jax.lax.cond(takes_part, lambda v: jax.lax.psum(v, "x"), abs, takes_part + 1)

        for takes_part in (True, rank == 0, True)[: 2 + rank]:
            report(lambda: step(takes_part).item())
    """
    first, second = first_rank_prints(script, variables).splitlines()
    assert first == "4"
    assert re.search("skipped a step: rank 0 is in execution 2.* rank 1 in execution 3", second)


@pytest.mark.parametrize("variables", ["tenon_cpu"], indirect=True)
@pytest.mark.parametrize(("first", "late"), [("pass", "process 1"), ("jax.devices()", "rank 1")])
def test_a_peer_that_never_arrives_gives_an_error(variables, first, late):
    script = f"""
        {first}
        if rank == 0:
            report(total)
    """
    output = first_rank_prints(script, variables | {"TENON_COLLECTIVE_TIMEOUT": "2"})
    assert f"{late} did not arrive within 2 s" in output
    assert "TENON_COLLECTIVE_TIMEOUT" in output


@pytest.mark.parametrize("variables", ["tenon_cpu"], indirect=True)
def test_without_gloo_the_error_names_the_package(variables, tmp_path):
    shutil.copy(ROOT / "build/plugins/cpu/pjrt_c_api_tenon_cpu_plugin.so", tmp_path)
    variables["TENON_PLUGIN_PATH"] = str(tmp_path)
    assert "Install the package libgloo-dev" in first_rank_prints("report(total)", variables)
