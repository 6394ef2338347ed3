"""From the wheel, a transformer trains across four network namespaces, joined by a bridge.

They are made inside a namespace of the test's own, so nothing reaches the machine's network.
"""

import contextlib
import os
import platform
import re
import subprocess
import time
from pathlib import Path

import pytest
from numpy.testing import assert_allclose

ROOT = Path(__file__).parents[2]
TRAIN = ROOT / "bench/transformer.py"
HOSTS, TIMEOUT_SECONDS = 4, 20
MAKE_HOSTS = f"""
mount -t tmpfs none /run
ip link add switch up type bridge
for host in $(seq 0 {HOSTS - 1}); do
  ip netns add host$host
  ip link add port$host type veth peer name eth0 netns host$host
  ip link set port$host up master switch
  ip -n host$host address add 10.0.0.$((host + 1))/24 dev eth0
  ip -n host$host link set eth0 up
  ip -n host$host link set lo up
done
echo ready
exec cat
"""


@pytest.fixture
def python(run, environment):
    wheel = next((ROOT / "dist").glob(f"tenon_runtime-[0-9]*_{platform.machine()}.whl"))
    run(environment / "python", "-m", "pip", "install", wheel)
    return environment / "python"


@pytest.fixture
def inside():
    """The start of a command that runs beside the bridge."""
    command = ["unshare", "--map-root-user", "--net", "--mount", "sh", "-ec", MAKE_HOSTS]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as keeper:
        assert keeper.stdout.readline() == b"ready\n"
        yield ["nsenter", f"--target={keeper.pid}", "-U", "-n", "-m", "--preserve-credentials"]


@pytest.fixture
def start(python, inside):
    """Starts a rank on each host. They are killed after the test."""

    def start(collectives, *arguments):
        variables = {
            "PATH": os.environ["PATH"],
            "TENON_CACHE_DIR": "off",
            "TENON_COLLECTIVES": collectives,
            "TENON_COLLECTIVE_INTERFACE": "eth0",
            "TENON_COLLECTIVE_TIMEOUT": str(TIMEOUT_SECONDS),
        }
        job = [python, TRAIN, *arguments, f"--processes={HOSTS}", "--coordinator=10.0.0.1:7000"]
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
        ranks = []
        for rank in range(HOSTS):
            command = [*inside, "ip", "netns", "exec", f"host{rank}", *job, f"--rank={rank}"]
            ranks.append(stack.enter_context(subprocess.Popen(command, env=variables, **pipes)))
            stack.callback(ranks[-1].kill)
        return ranks

    with contextlib.ExitStack() as stack:
        yield start


def losses(output):
    return [float(loss) for loss in re.findall(r"^loss (\S+)", output, re.MULTILINE)]


@pytest.mark.parametrize("collectives", ["ordered", "library"])
@pytest.mark.parametrize("strategy", ["data", "weights"])
def test_four_hosts_train_as_one_process_does(strategy, collectives, run, python, start):
    alone = losses(run(python, TRAIN, "--processes=1", "--rank=0"))
    assert alone[-1] < alone[0]
    ranks = start(collectives, "--strategy", strategy)
    output = ranks[0].communicate(timeout=300)[0]
    assert [rank.wait(timeout=60) for rank in ranks] == [0] * HOSTS, output
    assert_allclose(losses(output), alone, rtol=1e-5)


@pytest.mark.parametrize("collectives", ["ordered", "library"])
@pytest.mark.parametrize("fault", ["cut", "kill"])
def test_a_cut_link_or_a_killed_peer_gives_an_error(fault, collectives, run, inside, start):
    ranks = start(collectives, "--strategy=weights", "--steps=100000")
    assert any(losses(line) for line in ranks[0].stdout)
    if fault == "cut":
        run(*inside, "ip", "link", "set", "port2", "down")
    else:
        ranks[2].kill()
    began = time.monotonic()
    assert any(re.search("a peer (has failed|did not take part)", line) for line in ranks[0].stdout)
    assert time.monotonic() - began < 2 * TIMEOUT_SECONDS  # A step may have been under way.
