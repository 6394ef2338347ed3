"""Prints one total of the test cases in Meson's and pytest's logs.

usage: count_tests.py [TESTLOG.json | PYTEST.xml]...
"""

import json
import re
import sys
from collections import Counter
from pathlib import Path
from xml.etree import ElementTree

# GoogleTest's closing summary repeats the names of failed cases, but without their times.
GTEST_CASE = re.compile(r"\[ +(OK|FAILED|SKIPPED) +\] .* \(\d+ ms\)$", re.MULTILINE)
GTEST_OUTCOMES = {"OK": "passed", "FAILED": "failed", "SKIPPED": "skipped"}
MESON_OUTCOMES = {"OK": "passed", "EXPECTEDFAIL": "passed", "SKIP": "skipped"}


def count_meson(log: Path) -> Counter[str]:
    """A GoogleTest program counts as its cases, and any other program as one."""
    total: Counter[str] = Counter()
    for line in log.read_text().splitlines():
        program = json.loads(line)
        outcome = MESON_OUTCOMES.get(program["result"], "failed")
        cases = Counter(GTEST_OUTCOMES[word] for word in GTEST_CASE.findall(program["stdout"]))
        died_in_a_case = outcome == "failed" and not cases["failed"]
        if not cases or died_in_a_case:
            cases[outcome] += 1
        total += cases
    return total


def count_pytest(log: Path) -> Counter[str]:
    total: Counter[str] = Counter()
    for case in ElementTree.parse(log).iter("testcase"):
        tags = {child.tag for child in case}
        if tags & {"failure", "error"}:
            total["failed"] += 1
        else:
            total["skipped" if "skipped" in tags else "passed"] += 1
    return total


def main() -> int:
    total: Counter[str] = Counter()
    for log in map(Path, sys.argv[1:]):
        if log.exists():
            total += count_meson(log) if log.suffix == ".json" else count_pytest(log)
        else:
            print(f"The runner died before writing {log}.")
            total["failed"] += 1
    if total["skipped"]:
        print(f"Skipped: {total['skipped']}")
    print(f"{total['passed']} passed, {total['failed']} failed")
    return 1 if total["failed"] or not total["passed"] else 0


if __name__ == "__main__":
    sys.exit(main())
