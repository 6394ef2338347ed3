"""What the benchmarks of Keras and PyTorch share."""

import argparse
import os
import time
from collections.abc import Callable
from statistics import median

# Each model's batch and its features per position.
BATCH_SIZE = 32
WIDTH = 64


def parse_options(description: str | None) -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--platform", help="Tenon's plugin; without it, the host's own CPU")
    parser.add_argument("--steps", type=int, default=50, help="how many to time after the first")
    # The first step is to compile.
    os.environ.update(TENON_CACHE_DIR="off", TORCHINDUCTOR_AUTOGRAD_CACHE="0")
    return parser.parse_args()


def milliseconds(step: Callable[[], object]) -> float:
    start = time.perf_counter()
    step()
    return (time.perf_counter() - start) * 1e3


def report(name: str, step: Callable[[], object], steps: int) -> None:
    """`step` must wait for its result."""
    first = milliseconds(step)
    later = median(milliseconds(step) for _ in range(steps))
    print(f"{name:24} first step {first:7.0f} ms, then {later:7.2f} ms", flush=True)
