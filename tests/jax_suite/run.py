"""Runs files of JAX's own test suite on a Tenon platform, and counts them against XLA:CPU.

Run it under `./dev exec`, with the JAX whose checkout holds the files. Tenon takes the place of
one of JAX's own back ends, as under `python -m tenon`, and both sides run every test. Each file
runs in a process of its own, which is started again after a crash.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest


class Recorder:
    """Runs the tests that `choose` accepts, and appends a line to `log` for each outcome."""

    def __init__(self, log, choose):
        self.log = log
        self.choose = choose

    def write(self, test, outcome, reason=""):
        with self.log.open("a") as file:
            print(json.dumps([test, outcome, reason]), file=file)

    def pytest_collection_modifyitems(self, items):
        items[:] = [item for item in items if self.choose(item.nodeid)]

    def pytest_runtest_logstart(self, nodeid):
        self.write(nodeid, "crashed")  # Until a later line says otherwise.

    def pytest_runtest_logreport(self, report):
        if report.when == "call" or not report.passed:
            errors = [line for line in report.longreprtext.splitlines() if line.startswith("E ")]
            reason = "\n".join(errors[:6]) or report.longreprtext
            self.write(report.nodeid, report.outcome, reason[:1000])


def read_outcomes(log):
    outcomes = {}
    for line in log.read_text().splitlines():
        test, outcome, reason = json.loads(line)
        if outcomes.get(test, ["passed"])[0] != "failed":  # A failed subtest comes first.
            outcomes[test] = outcome, reason
    return outcomes


def serve(file, log):
    done = read_outcomes(log)
    pytest.main([str(file), "-qq", "--tb=short"], [Recorder(log, lambda test: test not in done)])
    os._exit(0)


def run(file, **settings):
    variables = {"JAX_NUM_GENERATED_CASES": "3", **os.environ, **settings}
    with tempfile.NamedTemporaryFile() as log:
        outcomes = {}
        while True:
            result = subprocess.run(
                [sys.executable, __file__, "--serve", log.name, file],
                stdin=subprocess.DEVNULL,
                env=variables,
                capture_output=True,
                text=True,
                check=False,
            )
            before, outcomes = outcomes, read_outcomes(Path(log.name))
            if result.returncode == 0 and outcomes:
                return outcomes
            if outcomes == before:
                return {**outcomes, str(file): ("failed", (result.stdout + result.stderr)[-1000:])}


def compare(file, platform):
    """Of the tests that pass on XLA:CPU: how many do on Tenon, and the reason for each other."""
    ours = run(file, TENON_REPLACE=platform, JAX_PLATFORMS="")
    theirs = run(file, TENON_REPLACE="", JAX_PLATFORMS="cpu")
    wanted = [test for test, (outcome, _) in theirs.items() if outcome == "passed"]
    outcomes = {test: ours.get(test, ("missing", "")) for test in wanted}
    differences = {test: found for test, found in outcomes.items() if found[0] != "passed"}
    passed = len(wanted) - len(differences)
    if broken := ours.get(str(file)) or theirs.get(str(file)):
        differences[str(file)] = broken
    return passed, differences


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="+", type=Path)
    parser.add_argument("--platform", default="tenon_cpu")
    parser.add_argument("--jobs", type=int, default=os.cpu_count())
    parser.add_argument("--serve", type=Path, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.serve:
        serve(options.files[0], options.serve)

    def report(file):
        passed, differences = compare(file, options.platform)
        lines = [f"{file.name}: {passed} of {passed + len(differences)}"]
        for test, (outcome, reason) in differences.items():
            lines.append(f"  {outcome} {test}\n    " + reason.replace("\n", "\n    "))
        print("\n".join(lines), flush=True)
        return passed, len(differences)

    with ThreadPoolExecutor(options.jobs) as pool:
        passed, failed = map(sum, zip(*pool.map(report, options.files), strict=True))
    print(f"{passed} passed, {failed} failed")


if __name__ == "__main__":
    main()
