"""Runs files of JAX's own test suite on a Tenon platform, and counts them against XLA:CPU.

Run it under `./dev exec`, with the JAX whose checkout holds the files. Tenon takes the place of
one of JAX's own back ends, as under `python -m tenon`. Each file runs in a process of its own,
which is started again after a crash. Outcomes stay in a folder, so a later run goes on from there.
"""

import argparse
import faulthandler
import json
import math
import os
import subprocess
import sys
import time
import zlib
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

# A test that takes longer counts as a crash.
TEST_SECONDS = 300


class Recorder:
    """Runs the tests that `choose` accepts, and appends a line to `log` for each outcome."""

    def __init__(self, log, choose, deadline):
        self.log = log
        self.choose = choose
        self.deadline = deadline

    def write(self, test, outcome, reason=""):
        with self.log.open("a") as file:
            print(json.dumps([test, outcome, reason]), file=file)

    def pytest_collection_modifyitems(self, items):
        known = read_outcomes(self.log)
        for item in items:
            if item.nodeid not in known:
                self.write(item.nodeid, "waiting")
        items[:] = [item for item in items if self.choose(item.nodeid)]

    def pytest_runtest_logstart(self, nodeid):
        if time.time() > self.deadline:
            os._exit(0)
        faulthandler.dump_traceback_later(TEST_SECONDS, exit=True, file=sys.__stderr__)
        self.write(nodeid, "crashed")  # Until a later line says otherwise.

    def pytest_runtest_logreport(self, report):
        if report.when == "call" or not report.passed:
            errors = [line for line in report.longreprtext.splitlines() if line.startswith("E ")]
            reason = "\n".join(errors[:6]) or report.longreprtext
            self.write(report.nodeid, report.outcome, reason[:1000])


def read_outcomes(log):
    outcomes = {}
    for line in log.read_text().splitlines() if log.exists() else []:
        test, outcome, reason = json.loads(line)
        if outcomes.get(test, ["passed"])[0] != "failed":  # A failed subtest comes first.
            outcomes[test] = outcome, reason
    return outcomes


def is_due(test, outcomes, request):
    """A hash picks the sample, so that of every 4 holds that of every 8."""
    is_sampled = zlib.crc32(test.encode()) % request["every"] == 0
    is_waiting = outcomes.get(test, ["waiting"])[0] == "waiting"
    return is_sampled and is_waiting and (request["only"] is None or test in request["only"])


def serve(request):
    log = Path(request["log"])
    outcomes = read_outcomes(log)
    recorder = Recorder(log, lambda test: is_due(test, outcomes, request), request["deadline"])
    pytest.main([request["file"], "-qq", "--tb=short"], [recorder])
    os._exit(0)


def run(file, side, options, only=None):
    """The outcomes so far of a file's tests, on a Tenon platform or else on "xla"."""
    log = options.logs / side / f"{file.parent.name}-{file.stem}.jsonl"
    log.parent.mkdir(parents=True, exist_ok=True)
    request = {"file": str(file), "log": str(log), "only": only}
    request |= {"every": options.every, "deadline": options.deadline}
    variables = {"JAX_NUM_GENERATED_CASES": "3", "TPU_SKIP_MDS_QUERY": "1", **os.environ}
    variables["TENON_REPLACE"], variables["JAX_PLATFORMS"] = (
        ("", "cpu") if side == "xla" else (side, "")
    )
    outcomes = read_outcomes(log)
    while time.time() < options.deadline and only != []:
        if outcomes and not any(is_due(test, outcomes, request) for test in outcomes):
            break
        result = subprocess.run(
            [sys.executable, __file__, "--serve"],
            input=json.dumps(request),
            env=variables,
            capture_output=True,
            text=True,
            check=False,
        )
        before, outcomes = outcomes, read_outcomes(log)
        if outcomes == before and time.time() < options.deadline:
            return {**outcomes, str(file): ("failed", (result.stdout + result.stderr)[-1000:])}
    return outcomes


def compare(file, options):
    """How many tests pass, how many have yet to run, and why each other one fails."""
    ours = run(file, options.platform, options)
    ran = {test: found for test, found in ours.items() if found[0] != "waiting"}
    differences = {test: found for test, found in ran.items() if found[0] != "passed"}
    theirs = run(file, "xla", options, list(differences if options.trust_passes else ran))
    counted = {test for test, (outcome, _) in theirs.items() if outcome == "passed"} & ran.keys()
    if options.trust_passes:
        counted |= ran.keys() - differences.keys()
    undecided = [test for test in ran if theirs.get(test, ["waiting"])[0] == "waiting"]
    left = len(ours) - len(ran) + len(set(undecided) - counted)
    failures = {test: found for test, found in differences.items() if test in counted}
    passed = len(counted) - len(failures)
    if broken := ours.get(str(file)) or theirs.get(str(file)):
        failures[str(file)] = broken
    return passed, left, failures


def parse_options():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="+", type=Path)
    parser.add_argument("--platform", default="tenon_cpu")
    parser.add_argument("--jobs", type=int, default=os.cpu_count())
    parser.add_argument("--logs", type=Path, required=True, help="the folder for the outcomes")
    parser.add_argument("--every", type=int, default=1, help="run about one test in so many")
    parser.add_argument("--minutes", type=float, default=math.inf, help="start no test after that")
    parser.add_argument(
        "--trust-passes",
        action="store_true",
        help="count a test that passes on Tenon without running it on XLA:CPU",
    )
    options = parser.parse_args()
    options.deadline = time.time() + 60 * options.minutes
    return options


def main():
    options = parse_options()

    def report(file):
        passed, left, failures = compare(file, options)
        lines = [f"{file.name}: {passed} of {passed + len(failures)}; {left} not run"]
        for test, (outcome, reason) in failures.items():
            lines.append(f"  {outcome} {test}\n    " + reason.replace("\n", "\n    "))
        print("\n".join(lines), flush=True)
        return passed, len(failures), left

    with ThreadPoolExecutor(options.jobs) as pool:
        passed, failed, left = map(sum, zip(*pool.map(report, options.files), strict=True))
    print(f"{passed} passed, {failed} failed, {left} not run")


if __name__ == "__main__":
    if sys.argv[1:] == ["--serve"]:
        serve(json.load(sys.stdin))
    else:
        main()
