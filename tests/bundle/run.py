"""Tests this bundle's GPU plugin, times it beside XLA, and prints one table.

It runs the device tests, the corpus, and the benchmark's workloads with this Python's own JAX.
What does not fit into the time is shown as not run. A corpus case that fails on tenon_cpu too is
no failure of the GPU's. Ratios are Tenon / XLA. The exit status is 0 if all ran and passed.
"""

from __future__ import annotations

import argparse
import json
import os
import re
import shutil
import signal
import subprocess
import sys
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict, dataclass
from importlib import import_module
from pathlib import Path
from statistics import geometric_mean

BUNDLE = Path(__file__).resolve().parent
GPU = "rocm" if (BUNDLE / "plugins/tenon_rocm.json").exists() else "cuda"
PLATFORM = f"tenon_{GPU}"
SUITES = {"large": ["large"], "small": ["suite", "modern"]}
# A shard that is cut short counts for nothing, and each pays for starting the driver.
TEST_SHARDS, CORPUS_SHARDS = 4, 16
CHECKS_SHARE = 0.4  # Of the time. The workloads have the rest, and the machine to themselves.


@dataclass
class Row:
    name: str
    result: str
    is_good: bool
    run_ms: tuple[float, float] | None = None
    compile_ms: tuple[float, float] | None = None


def enter_environment() -> None:
    """For child processes: the bundle's own files come first."""
    for variable, folder in (("LD_LIBRARY_PATH", "lib"), ("PYTHONPATH", "python")):
        paths = str(BUNDLE / folder), os.environ.get(variable)
        os.environ[variable] = os.pathsep.join(filter(None, paths))
    os.environ["TENON_PLUGIN_PATH"] = str(BUNDLE / "plugins")
    os.environ["TENON_TEST_FILES"] = str(BUNDLE / "bin")
    os.environ["JAX_DEFAULT_MATMUL_PRECISION"] = "highest"
    sys.path[:0] = [str(BUNDLE / "python"), str(BUNDLE / "bench")]


def capture(command: list[str | Path], deadline: float, **variables: str) -> str | None:
    """What the command prints. None if it is not over by the deadline."""
    if time.monotonic() >= deadline:
        return None
    with subprocess.Popen(
        command,
        env=os.environ | variables,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        errors="replace",
        start_new_session=True,
    ) as process:
        try:
            return process.communicate(timeout=deadline - time.monotonic())[0]
        except subprocess.TimeoutExpired:
            os.killpg(process.pid, signal.SIGKILL)
            return None


def find_device(deadline: float) -> str:
    report = capture([BUNDLE / "bin/devices", "--json"], deadline) or ""
    try:
        plugin = next(p for p in json.loads(report)["plugins"] if p["name"] == PLATFORM)
    except ValueError:
        sys.exit(f"The bundle's programs do not run here: {report}")
    if not plugin["devices"]:
        sys.exit(f"{PLATFORM} has no device: {plugin['error']}")
    return plugin["devices"][0]["kind"]


def summarize(name: str, counts: Counter[str], outputs: list[str | None], logs: Path) -> Row:
    (logs / f"{name}.log").write_text("".join(filter(None, outputs)))
    counts[f"of {len(outputs)} shards not run"] = outputs.count(None)
    result = ", ".join(f"{count} {what}" for what, count in counts.items() if count)
    is_good = counts["passed"] > 0 and not counts["FAILED"] and None not in outputs
    return Row(name, result or "nothing ran", is_good)


def run_test_shard(program: Path, shard: int, deadline: float) -> str | None:
    return capture(
        [program, f"--gtest_filter=*/{PLATFORM}_0"],
        deadline,
        GTEST_TOTAL_SHARDS=str(TEST_SHARDS),
        GTEST_SHARD_INDEX=str(shard),
    )


def count_tests(outputs: list[str | None]) -> Counter[str]:
    counts = Counter({"passed": 0, "FAILED": 0})
    for output in (output for output in outputs if output is not None):
        verdicts = re.findall(r"^\[ +(OK|FAILED|SKIPPED) +\].* ms\)$", output, re.MULTILINE)
        counts["passed"] += verdicts.count("OK")
        counts["skipped"] += verdicts.count("SKIPPED")
        has_crashed = "[  PASSED  ]" not in output
        counts["FAILED"] += verdicts.count("FAILED") + has_crashed
    return counts


def run_sanitizer(deadline: float) -> str | None:
    """NVIDIA's check of addresses, on the tests whose kernels use shared memory most."""
    tests = ":".join(f"*{name}*/{PLATFORM}_0" for name in ("Matrix", "Dot", "Conv", "Transpose"))
    program = BUNDLE / "device_tests/ops_test"
    return capture(["compute-sanitizer", program, f"--gtest_filter={tests}"], deadline)


def run_corpus_shard(shard: int, deadline: float) -> str | None:
    cases = ["--corpus", BUNDLE / "corpus", f"--every={CORPUS_SHARDS}", f"--first={shard}"]
    return capture([BUNDLE / "bin/run_corpus", *cases], deadline)


def count_cases(outputs: list[str | None]) -> Counter[str]:
    counts = Counter({"passed": 0, "FAILED": 0})
    for output in (output for output in outputs if output is not None):
        on_gpu, on_cpu = (
            set(re.findall(rf"^FAIL {platform} (\S+):", output, re.MULTILINE))
            for platform in (PLATFORM, "tenon_cpu")
        )
        tally = re.search(rf"^{PLATFORM}: (\d+) passed", output, re.MULTILINE)
        passed = int(tally[1]) if tally else 0
        counts["passed"] += passed
        counts["FAILED"] += len(on_gpu - on_cpu) + (passed == 0)
        counts["fail on the CPU too"] += len(on_gpu & on_cpu)
    return counts


def run_checks(options: argparse.Namespace, deadline: float) -> list[Row]:
    has_corpus = (BUNDLE / "corpus").exists()
    has_sanitizer = GPU == "cuda" and shutil.which("compute-sanitizer")
    with ThreadPoolExecutor(options.jobs) as pool:
        sanitized = pool.submit(run_sanitizer, deadline) if has_sanitizer else None
        tests = {
            program.name: [
                pool.submit(run_test_shard, program, shard, deadline)
                for shard in range(TEST_SHARDS)
            ]
            for program in sorted((BUNDLE / "device_tests").iterdir())
        }
        shards = range(CORPUS_SHARDS if has_corpus else 0)
        corpus = list(pool.map(lambda shard: run_corpus_shard(shard, deadline), shards))
    rows = []
    for name, futures in tests.items():
        outputs = [future.result() for future in futures]
        rows.append(summarize(name, count_tests(outputs), outputs, options.logs))
    if sanitized:
        output = sanitized.result()
        counts = count_tests([output])
        counts["FAILED"] += output is not None and "ERROR SUMMARY: 0 errors" not in output
        rows.append(summarize("compute-sanitizer", counts, [output], options.logs))
    if not has_corpus:
        return [*rows, Row("corpus", "not in this bundle", True)]
    return [*rows, summarize("corpus", count_cases(corpus), corpus, options.logs)]


def run_workload(workload, options: argparse.Namespace, deadline: float) -> Row:
    import compare

    def interrupt(*_: object) -> None:
        raise TimeoutError

    if time.monotonic() >= deadline:
        return Row(workload.name, "not run", False)
    samples = compare.Row(workload.name, workload.group, workload.tolerance)
    signal.signal(signal.SIGALRM, interrupt)
    signal.setitimer(signal.ITIMER_REAL, max(deadline - time.monotonic(), 1e-3))
    try:
        compare.launch(samples, 0, options)
    except TimeoutError:
        return Row(workload.name, "not finished", False)
    except (compare.Failure, OSError) as failure:
        return Row(workload.name, f"FAILED {failure}", False)
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
    result = f"agrees within {samples.error:.0e}"
    return Row(workload.name, result, True, *map(samples.medians, ("run_ms", "compile_ms")))


def run_workloads(options: argparse.Namespace, deadline: float) -> list[Row]:
    try:
        suites = [import_module(name) for name in SUITES[options.sizes]]
    except ImportError as error:
        return [Row("workloads", f"not run: {error}", False)]
    homes = {name: suite for suite in suites for name in suite.SUITE}
    if unknown := set(options.only) - set(homes):
        return [Row("workloads", f"not run: there is no {', '.join(sorted(unknown))}", False)]
    rows = []
    for name in options.only or homes:
        options.suite = Path(homes[name].__file__)
        rows.append(run_workload(homes[name].SUITE[name], options, deadline))
    return rows


def format_table(rows: list[Row]) -> str:
    def line(name: str, cells: str, result: str) -> str:
        return f"{name:<20}{cells:<58}  {result}".rstrip()

    def pair(times: tuple[float, float] | None, digits: int) -> str:
        if times is None:
            return ""
        return f"{times[0]:>11.{digits}f}{times[1]:>10.{digits}f}{times[0] / times[1]:>8.2f}"

    titles = "".join(f"{title:>11}{'XLA':>10}{'ratio':>8}" for title in ("run ms", "compile ms"))
    lines = [line("", titles, "result")]
    lines += [line(r.name, pair(r.run_ms, 3) + pair(r.compile_ms, 0), r.result) for r in rows]
    if timed := [(row.run_ms, row.compile_ms) for row in rows if row.run_ms]:
        means = [geometric_mean(a / b for a, b in column) for column in zip(*timed, strict=True)]
        cells = "".join(f"{mean:>29.2f}" for mean in means)
        lines.append(line("geometric mean", cells, f"of the {len(timed)} that were timed"))
    return "\n".join(lines)


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--seconds", type=float, default=460, help="the time for everything (460)")
    add(
        "--jobs", type=int, default=min(os.cpu_count() or 1, 12), help="processes that test at once"
    )
    add("--baseline", default=GPU, help=f"the XLA platform to compare with ({GPU})")
    add("--only", nargs="+", default=[], metavar="NAME", help="the workloads to run (all)")
    add(
        "--sizes", choices=SUITES, default="large", help="those that fill a GPU, or a CPU's (large)"
    )
    add("--logs", type=Path, default=Path("tenon-logs"), help="a folder for them (tenon-logs)")
    # What compare.launch reads besides.
    parser.set_defaults(platform=PLATFORM, rounds=3, timeout=90)
    return parser.parse_args()


def main() -> int:
    start = time.monotonic()
    options = parse_options()
    enter_environment()
    options.logs.mkdir(parents=True, exist_ok=True)
    device = find_device(start + options.seconds)
    print(f"{PLATFORM} on {device}, beside XLA's {options.baseline}", flush=True)
    rows = run_checks(options, start + CHECKS_SHARE * options.seconds)
    rows += run_workloads(options, start + options.seconds)
    print(format_table(rows))
    report = {"device": device, "baseline": options.baseline, "rows": [asdict(row) for row in rows]}
    (options.logs / "table.json").write_text(json.dumps(report, indent=1) + "\n")
    print(f"{time.monotonic() - start:.0f} seconds. The logs are in {options.logs}.")
    return 0 if all(row.is_good for row in rows) else 1


if __name__ == "__main__":
    sys.exit(main())
