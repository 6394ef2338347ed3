#!/usr/bin/env python3
"""Time and check JAX workloads on one platform against a baseline platform.

Every ratio is platform / baseline: below 1, the platform under test wins.

Each workload gets a fresh process per platform, in which only that platform is
enabled and no compilation cache exists. The two processes take turns, and the
one that waits is suspended, so its idle threads cannot take a core. Run time is
the median over rounds of the median blocking call. Compile time runs from
lowered StableHLO to the first result, less one steady call, so compiling lazily
gains nothing. Results are compared on the first call and again after the timed
calls. A row timed while other processes used the CPU is marked; run it again.
The exit status is 1 if any row fails.
"""

from __future__ import annotations

import argparse
import importlib.util
import json
import multiprocessing
import os
import resource
import signal
import sys
import tempfile
import time
import traceback
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import asdict, dataclass, field
from multiprocessing.connection import Connection
from pathlib import Path
from statistics import geometric_mean, median
from typing import Any

import numpy as np

# JAX is imported inside functions, after a worker has chosen its platform.

DISPATCH, EAGER = "jit_dispatch", "eager_first_call"
OVERHEAD = "overhead"
OVERHEAD_TOLERANCE = 1e-5
ROUND_SECONDS = 0.08
BUSY_CORES = 0.15
WARM_BYTES = 256 << 20
SEED = 2024
# These run as `python -m tenon` would have them, under the name of the back end that they replace.
STAND_INS = ("tenon_cpu", "tenon_cuda", "tenon_rocm")

Outputs = list[np.ndarray]


class Failure(Exception):
    """A row has no valid measurement."""


def load_suite(path: Path) -> Any:
    spec = importlib.util.spec_from_file_location(path.stem, path)
    if spec is None or spec.loader is None or not path.is_file():
        raise SystemExit(f"{path} is not a Python file")
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module.SUITE


# Worker side


def peak_rss_mib() -> float:
    if sys.platform == "darwin":
        return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
    # On Linux ru_maxrss starts from the parent's peak; VmHWM does not.
    return int(Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0]) / 2**10


def eager_ops(x: Any) -> Any:
    """Fifty distinct operations of the kind typed into a notebook."""
    import jax
    import jax.numpy as jnp

    unary = (
        *(jnp.exp, jnp.log, jnp.log1p, jnp.sqrt, jnp.sin, jnp.cos, jnp.tanh, jnp.abs, jnp.floor),
        *(jnp.negative, jnp.square, jnp.isnan, jnp.sum, jnp.mean, jnp.std, jnp.max, jnp.argmax),
        *(jnp.cumsum, jnp.sort, jnp.argsort, jnp.transpose, jnp.ravel, jnp.flip, jnp.tril),
        *(jnp.diag, jnp.trace, jnp.diff, jnp.zeros_like, jnp.linalg.norm, jax.nn.softmax),
        *(jax.nn.relu, jax.nn.sigmoid),
    )
    binary = (jnp.add, jnp.subtract, jnp.multiply, jnp.divide, jnp.power, jnp.maximum, jnp.less)
    return [
        *(op(x) for op in unary),
        *(op(x, x) for op in binary),
        x @ x,
        x[3],
        x[:, ::2],
        x.at[2].set(0),
        x.astype(jnp.int32),
        jnp.clip(x, 1, 2),
        jnp.concatenate([x, x]),
        jnp.pad(x, 1),
        jnp.roll(x, 1, 0),
        jnp.take(x, np.array([5, 1]), 0),
        jax.random.normal(jax.random.key(0), (8,)),
    ]


class Runner:
    """Runs one row on one platform. Its public methods are the worker's requests."""

    def __init__(self, platform: str, suite: Path, name: str) -> None:
        import jax

        self._jax = jax
        self._stateful = False
        self._fn: Callable[..., Any]
        if name in (DISPATCH, EAGER):
            self._fn = eager_ops if name == EAGER else lambda x: 2 * x + 1
            self._host_args = (np.linspace(0.5, 2.5, 64, dtype=np.float32).reshape(8, 8),)
        else:
            workload = load_suite(suite)[name]
            jax.config.update("jax_enable_x64", workload.x64)
            case = workload.build(np.random.default_rng(SEED))
            self._fn, self._host_args, self._stateful = case.fn, case.args, case.stateful
        self._device = jax.devices(platform)[0]
        # Pay the compiler's one-time start-up here, not in the row's compile time.
        jax.jit(lambda x: x - 1)(np.int32(0)).block_until_ready()
        self._args = list(jax.device_put(self._host_args, self._device))
        self._lowered = None
        if name != EAGER:
            self._fn = jax.jit(self._fn, donate_argnums=(0,) if self._stateful else ())
            self._lowered = self._fn.lower(*self._args)
        jax.block_until_ready(self._args)

    def _call(self) -> Any:
        result = self._fn(*self._args)
        if self._stateful:
            self._args[0] = result[0]
        return self._jax.block_until_ready(result)

    def _fetch(self, result: Any) -> Outputs:
        leaves = self._jax.tree.leaves(result)
        for index, leaf in enumerate(leaves):
            if not isinstance(leaf, self._jax.Array) or leaf.devices() != {self._device}:
                raise Failure(f"output {index} does not live on {self._device}")
        return [np.array(leaf) for leaf in leaves]

    def first_call(self) -> tuple[float, Outputs]:
        start = time.perf_counter()
        if self._lowered is not None:
            self._lowered.compile()  # The jitted function reuses this executable.
        result = self._call()
        return time.perf_counter() - start, self._fetch(result)

    def time_round(self) -> tuple[float, float]:
        """The median call, and the CPU time that this process spent on the round."""
        cpu_before = time.process_time()
        self._call()  # Wakes the threads and refills the caches after the other side's turn.
        samples: list[float] = []
        deadline = time.perf_counter() + ROUND_SECONDS
        while (start := time.perf_counter()) < deadline or not samples:
            self._call()
            samples.append(time.perf_counter() - start)
        return median(samples), time.process_time() - cpu_before

    def last_call(self) -> tuple[float, Outputs]:
        peak = peak_rss_mib()
        if self._stateful:
            self._args[0] = self._jax.device_put(self._host_args[0], self._device)
        return peak, self._fetch(self._call())


def serve(pipe: Connection, platform: str, suite: Path, name: str, cache: str) -> None:
    os.setpgid(0, 0)  # If the parent dies, the kernel hangs up a suspended orphan group.
    os.environ.update(
        JAX_PLATFORMS=platform, JAX_ENABLE_COMPILATION_CACHE="false", XDG_CACHE_HOME=cache
    )
    os.environ["TENON_REPLACE"] = platform if platform in STAND_INS else ""
    # glibc raises its trim threshold to twice the largest block freed so far (up to 32 MiB).
    # Start where a long-lived process ends up, or big outputs page-fault in some launches only.
    np.empty(31 << 20, np.uint8)
    try:
        runner = Runner(platform, suite, name)
        pipe.send(None)
        while True:
            pipe.send(getattr(runner, pipe.recv())())
    except EOFError:
        pass
    except Exception as error:  # Whatever goes wrong fails this row only.
        traceback.print_exc()
        pipe.send(Failure(f"{type(error).__name__}: {error}".splitlines()[0]))


# Parent side


@dataclass
class Worker:
    """A process that is suspended except while it answers a request."""

    platform: str
    process: Any
    pipe: Connection
    timeout: float

    def wait(self) -> Any:
        if not self.pipe.poll(self.timeout):
            raise Failure(f"{self.platform}: no answer in {self.timeout:g} s")
        try:
            reply = self.pipe.recv()
        except (EOFError, ConnectionError):
            self.process.join(self.timeout)
            raise Failure(f"{self.platform}: died with status {self.process.exitcode}") from None
        if isinstance(reply, Failure):
            raise Failure(f"{self.platform}: {reply}")
        os.kill(self.process.pid, signal.SIGSTOP)
        return reply

    def ask(self, request: str) -> Any:
        os.kill(self.process.pid, signal.SIGCONT)
        self.pipe.send(request)
        return self.wait()


@contextmanager
def start_worker(platform: str, name: str, options: argparse.Namespace) -> Iterator[Worker]:
    context = multiprocessing.get_context("spawn")
    ours, theirs = context.Pipe()
    with tempfile.TemporaryDirectory() as cache, ours:
        process = context.Process(target=serve, args=(theirs, platform, options.suite, name, cache))
        process.start()
        theirs.close()
        try:
            yield Worker(platform, process, ours, options.timeout)
        finally:
            process.kill()
            process.join()


def disagreement(got: Outputs, want: Outputs) -> float:
    """The largest `|got - want| / (|want| + rms(want))` over all float outputs."""
    if [(a.shape, a.dtype) for a in got] != [(b.shape, b.dtype) for b in want]:
        raise Failure("outputs differ in number, shape or type")
    worst = 0.0
    for index, (a, b) in enumerate(zip(got, want, strict=True)):
        if not (np.isfinite(a).all() and np.isfinite(b).all()):
            raise Failure(f"output {index} is not finite")
        if np.array_equal(a, b):
            continue
        if b.dtype.kind in "biu":
            raise Failure(f"output {index} differs in {np.count_nonzero(a != b)} elements")
        size = np.abs(b).astype(np.float64)
        scale = size + max(np.sqrt(np.mean(size**2)), 1e-30)
        worst = max(worst, float(np.max(np.abs(a - b) / scale)))
    return worst


@dataclass
class Samples:
    """One platform's measurements: run time per round, the others per launch."""

    run_ms: list[float] = field(default_factory=list)
    compile_ms: list[float] = field(default_factory=list)
    peak_rss_mib: list[float] = field(default_factory=list)


METRICS = {"run_ms": "run ms", "compile_ms": "compile ms", "peak_rss_mib": "RSS MiB"}


@dataclass
class Row:
    name: str
    group: str
    tolerance: float
    platform: Samples = field(default_factory=Samples)
    baseline: Samples = field(default_factory=Samples)
    other_load: list[float] = field(default_factory=list)
    error: float = 0.0
    failure: str | None = None

    def medians(self, metric: str) -> tuple[float, float]:
        return median(getattr(self.platform, metric)), median(getattr(self.baseline, metric))

    def ratios(self) -> dict[str, float]:
        if self.failure:
            return {}
        pairs = {metric: self.medians(metric) for metric in METRICS}
        return {metric: ours / theirs for metric, (ours, theirs) in pairs.items()}

    def check(self, got: Outputs, want: Outputs, when: str) -> None:
        self.error = max(self.error, disagreement(got, want))
        if self.error > self.tolerance:
            raise Failure(f"{when} call is off by {self.error:.1e}, over {self.tolerance:.0e}")


def machine_cpu_seconds() -> float:
    """CPU time used by everything on the machine; zero where the kernel does not say."""
    if sys.platform != "linux":
        return 0.0
    user, nice, system, _, _, *rest = map(int, Path("/proc/stat").read_text().split()[1:9])
    return (user + nice + system + sum(rest)) / os.sysconf("SC_CLK_TCK")


def take_turns(workers: list[Worker], count: int) -> tuple[list[list[float]], float]:
    """Each side's round times, and the cores that other processes used meanwhile."""
    rounds: list[list[float]] = [[], []]
    start, accounted = time.perf_counter(), machine_cpu_seconds()
    for index in range(count):
        for side in (0, 1) if index % 2 else (1, 0):
            seconds, cpu_seconds = workers[side].ask("time_round")
            rounds[side].append(seconds)
            accounted += cpu_seconds
    return rounds, max(machine_cpu_seconds() - accounted, 0) / (time.perf_counter() - start)


def launch(row: Row, index: int, options: argparse.Namespace) -> None:
    """Add the samples of one fresh pair of processes to `row`."""
    with ExitStack() as stack:
        platforms = options.platform, options.baseline
        workers = [stack.enter_context(start_worker(p, row.name, options)) for p in platforms]
        for worker in workers:
            worker.wait()
        replies = {}
        for side in (1, 0) if index % 2 else (0, 1):
            # A virtual machine backs memory on first touch; neither side should pay for that.
            np.ones(WARM_BYTES, np.uint8)
            replies[side] = workers[side].ask("first_call")
        first_seconds, (got, want) = zip(replies[0], replies[1], strict=True)
        row.check(got, want, "first")
        rounds, other_load = take_turns(workers, options.rounds)
        row.other_load.append(other_load)
        peaks, (got, want) = zip(*(w.ask("last_call") for w in workers), strict=True)
        row.check(got, want, "last")
    for side, samples in enumerate((row.platform, row.baseline)):
        samples.run_ms += [1e3 * seconds for seconds in rounds[side]]
        samples.compile_ms.append(max(1e3 * (first_seconds[side] - median(rounds[side])), 1.0))
        samples.peak_rss_mib.append(peaks[side])


def geometric_means(rows: list[Row]) -> dict[str, dict[str, float]]:
    """Ratios per group and over all workloads. A group with a failed row has no mean."""
    workloads = [row for row in rows if row.group != OVERHEAD]
    groups = {row.group: [r for r in workloads if r.group == row.group] for row in workloads}
    return {
        group: {m: geometric_mean(row.ratios()[m] for row in members) for m in METRICS}
        for group, members in (groups | {"all": workloads}).items()
        if members and not any(row.failure for row in members)
    }


def format_row(row: Row) -> str:
    label = f"{row.name:<18}{row.group:<9}"
    if row.failure:
        return f"{label}FAILED {row.failure}"
    cells = ""
    for metric, digits in zip(METRICS, (4, 0, 0), strict=True):
        ours, theirs = row.medians(metric)
        cells += f"{ours:>11.{digits}f}{theirs:>10.{digits}f}{ours / theirs:>7.2f}"
    note = "  (machine busy)" if median(row.other_load) > BUSY_CORES else ""
    return f"{label}{cells}{row.error:>9.0e}{row.tolerance:>7.0e}{note}"


def positive(text: str) -> int:
    if int(text) < 1:
        raise argparse.ArgumentTypeError("must be at least 1")
    return int(text)


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    add = parser.add_argument
    add("--platform", default="tenon_cpu", help="platform under test (tenon_cpu)")
    add("--baseline", default="cpu", help="platform to compare with (cpu)")
    add("--suite", type=Path, default=Path(__file__).with_name("suite.py"), metavar="FILE")
    add("--only", nargs="+", default=[], metavar="NAME", help="rows or groups to run")
    add("--json", type=Path, metavar="FILE", help="also write ratios and all samples here")
    add("--rounds", type=positive, default=7, help="turns per side and launch (7)")
    add("--launches", type=positive, default=1, help="process pairs per row; more cut noise (1)")
    add("--timeout", type=positive, default=120, help="seconds to wait for one request (120)")
    return parser.parse_args()


def main() -> int:
    options = parse_options()
    rows = [Row(w.name, w.group, w.tolerance) for w in load_suite(options.suite).values()]
    rows += [Row(name, OVERHEAD, OVERHEAD_TOLERANCE) for name in (DISPATCH, EAGER)]
    if unknown := set(options.only) - {key for row in rows for key in (row.name, row.group)}:
        raise SystemExit(f"no such row or group: {', '.join(sorted(unknown))}")
    if options.only:
        rows = [row for row in rows if row.name in options.only or row.group in options.only]

    print(f"platform {options.platform}, baseline {options.baseline}")
    titles = "".join(f"{title:>11}{'base':>10}{'ratio':>7}" for title in METRICS.values())
    print(f"{'':<27}{titles}{'error':>9}{'limit':>7}", flush=True)
    for row in rows:
        try:
            for index in range(options.launches):
                launch(row, index, options)
        except (Failure, OSError) as failure:
            row.failure = str(failure)
        print(format_row(row), flush=True)

    means = geometric_means(rows)
    for group, ratios in means.items():
        print(f"{'geometric mean':<18}{group:<9}" + "".join(f"{r:>28.2f}" for r in ratios.values()))
    failed = sum(row.failure is not None for row in rows)
    print(f"{len(rows) - failed} passed, {failed} failed")
    if options.json:
        report = {
            "platform": options.platform,
            "baseline": options.baseline,
            "geometric_means": means,
            "rows": [asdict(row) | {"ratios": row.ratios()} for row in rows],
        }
        options.json.write_text(json.dumps(report, indent=1) + "\n")
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
