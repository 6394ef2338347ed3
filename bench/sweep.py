#!/usr/bin/env python3
"""Look for cliffs: time single ops over types, sizes and layouts, against a baseline platform.

Both platforms run in this process and take turns. A point's time is its best round's median call.
The exit status is 1 if a point is wrong, or takes more than 1.5 times the baseline's time.
"""

from __future__ import annotations

import argparse
import re
import sys
import time
from collections.abc import Callable
from statistics import geometric_mean, median
from typing import Any

import jax
import numpy as np
from sweep_points import Point, all_points

CLIFF = 1.5
ROUND_SECONDS = 0.02
SETTLE_SECONDS = 0.005  # Lets the other side's threads stop spinning.
TOLERANCES = {1: 0.1, 2: 0.1, 4: 2e-3, 8: 1e-8}  # By the bytes in a float.


def prepare(point: Point, platform: str) -> Callable[[], Any]:
    rng = np.random.default_rng(0)
    arguments = jax.device_put([make(rng) for make in point.arguments], jax.devices(platform)[0])
    function = jax.jit(point.function)
    return lambda: jax.block_until_ready(function(*arguments))


def time_round(call: Callable[[], Any]) -> float:
    time.sleep(SETTLE_SECONDS)
    samples: list[float] = []
    deadline = time.perf_counter() + ROUND_SECONDS
    while (start := time.perf_counter()) < deadline or not samples:
        call()
        samples.append(time.perf_counter() - start)
    return median(samples)


def agree(got: Any, want: Any) -> bool:
    for a, b in zip(jax.tree.leaves(got), jax.tree.leaves(want), strict=True):
        x, y = np.asarray(a), np.asarray(b)
        if y.dtype.kind in "biu":
            if not np.array_equal(x, y):
                return False
            continue
        tolerance = TOLERANCES[y.real.dtype.itemsize]
        wide = np.result_type(np.float64, np.complex64 if y.dtype.kind == "c" else np.float32)
        x, y = x.astype(wide), y.astype(wide)
        finite = np.isfinite(y)
        if not np.array_equal(x[~finite], y[~finite], equal_nan=True):
            return False
        if not np.linalg.norm(x[finite] - y[finite]) <= tolerance * np.linalg.norm(y[finite]):
            return False
    return True


def measure(point: Point, options: argparse.Namespace) -> tuple[float, float, bool]:
    """Both sides' seconds, and whether their results agree."""
    calls = [prepare(point, platform) for platform in (options.platform, options.baseline)]
    is_right = agree(calls[0](), calls[1]())
    rounds = [[time_round(call) for call in calls] for _ in range(options.rounds)]
    ours, theirs = (min(side) for side in zip(*rounds, strict=True))
    return ours, theirs, is_right


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("pattern", nargs="?", default="", help="run the points that this matches")
    parser.add_argument("--platform", default="tenon_cpu")
    parser.add_argument("--baseline", default="cpu")
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    jax.config.update("jax_platforms", f"{options.baseline},{options.platform}")
    jax.config.update("jax_enable_x64", True)

    ratios, failed = [], 0
    for point in all_points():
        if not re.search(options.pattern, point.name):
            continue
        ours, theirs, is_right = measure(point, options)
        ratios.append(ours / theirs)
        verdict = "WRONG" if not is_right else "CLIFF" if ratios[-1] > CLIFF else ""
        failed += bool(verdict)
        cells = f"{1e3 * ours:>10.3f}{1e3 * theirs:>10.3f} ms{ratios[-1]:>7.2f}"
        print(f"{point.name:<40}{cells}  {verdict}".rstrip(), flush=True)
    if not ratios:
        parser.error(f"no point matches {options.pattern}")
    print(f"geometric mean {geometric_mean(ratios):.2f}, worst {max(ratios):.2f}")
    print(f"{len(ratios) - failed} passed, {failed} failed")
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
