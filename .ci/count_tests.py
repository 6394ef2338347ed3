"""Prints one total of the test cases in Meson's and pytest's logs, and names those skipped.

usage: count_tests.py [TESTLOG.json | PYTEST.xml]...
"""

import json
import re
import sys
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from xml.etree import ElementTree

Case = tuple[str, str]  # An outcome, and a test's name without its parameters.

# GoogleTest's closing summary repeats the names of failed cases, but without their times.
GTEST_CASE = re.compile(r"\[ +(OK|FAILED|SKIPPED) +\] ([^/ ]*).* \(\d+ ms\)$", re.MULTILINE)
GTEST_OUTCOMES = {"OK": "passed", "FAILED": "failed", "SKIPPED": "skipped"}
MESON_OUTCOMES = {"OK": "passed", "EXPECTEDFAIL": "passed", "SKIP": "skipped"}


def meson_cases(log: Path) -> Iterator[Case]:
    """A GoogleTest program counts as its cases, and any other program as one."""
    for line in log.read_text().splitlines():
        program = json.loads(line)
        outcome = MESON_OUTCOMES.get(program["result"], "failed")
        found = GTEST_CASE.findall(program["stdout"])
        yield from ((GTEST_OUTCOMES[word], name) for word, name in found)
        died_in_a_case = outcome == "failed" and all(word != "FAILED" for word, _ in found)
        if not found or died_in_a_case:
            yield outcome, program["name"]


def pytest_cases(log: Path) -> Iterator[Case]:
    for case in ElementTree.parse(log).iter("testcase"):
        name = case.get("name", "").partition("[")[0]
        tags = {child.tag for child in case}
        if tags & {"failure", "error"}:
            yield "failed", name
        else:
            yield "skipped" if "skipped" in tags else "passed", name


def main() -> int:
    cases: list[Case] = []
    for log in map(Path, sys.argv[1:]):
        if log.exists():
            cases += meson_cases(log) if log.suffix == ".json" else pytest_cases(log)
        else:
            print(f"The runner died before writing {log}.")
            cases.append(("failed", str(log)))
    for (outcome, name), count in sorted(Counter(cases).items()):
        if outcome == "skipped":
            print(f"Skipped: {name} ({count})")
    total = Counter(outcome for outcome, _ in cases)
    print(f"{total['passed']} passed, {total['failed']} failed")
    return 1 if total["failed"] or not total["passed"] else 0


if __name__ == "__main__":
    sys.exit(main())
