#!/usr/bin/env python3
"""Time training steps and an all-reduce on several processes, over loopback.

Tenon and XLA:CPU run in the same processes, both over Gloo, and take turns. A time is the median
over rounds of the median blocking call on rank 0.
"""

import sys
import time
from collections.abc import Callable
from statistics import median
from typing import Any

import jax
import numpy as np
from jax.sharding import Mesh, PartitionSpec
from transformer import EXAMPLE, make_trainer

ROUNDS, CALLS = 5, 3
REDUCED_BYTES = 16 << 20

Call = Callable[[], Any]


def perceptron(mesh: Mesh) -> Call:
    rng = np.random.default_rng(0)
    weights = [EXAMPLE["spread"](matrix, mesh) for matrix in EXAMPLE["make_weights"](rng)]
    batch = rng.normal(size=(EXAMPLE["BATCH"], EXAMPLE["FEATURES"])).astype(np.float32)
    x = EXAMPLE["spread"](batch, mesh, "data")
    step = jax.jit(EXAMPLE["step"])
    return lambda: step(weights, x)


def gpt_data(mesh: Mesh) -> Call:
    return make_trainer(mesh, "data")


def gpt_weights(mesh: Mesh) -> Call:
    return make_trainer(mesh, "weights")


def all_reduce(mesh: Mesh) -> Call:
    x = EXAMPLE["spread"](np.ones((mesh.size, REDUCED_BYTES // 4), np.float32), mesh, "data")

    @jax.jit
    @jax.shard_map(mesh=mesh, in_specs=PartitionSpec("data"), out_specs=PartitionSpec())
    def total(part: jax.Array) -> jax.Array:
        return jax.lax.psum(part, "data")

    return lambda: total(x)


def time_round(call: Call) -> float:
    jax.block_until_ready(call())
    seconds = []
    for _ in range(CALLS):
        start = time.perf_counter()
        jax.block_until_ready(call())
        seconds.append(time.perf_counter() - start)
    return median(seconds)


def main() -> int:
    options = EXAMPLE["make_parser"](__doc__).parse_args()
    if options.rank is None:
        return EXAMPLE["launch"](__file__, options.processes, sys.argv[1:])
    platforms = [options.platform, "cpu"]
    options.platform = ",".join(platforms)
    EXAMPLE["join"](options)
    for make in (perceptron, gpt_data, gpt_weights, all_reduce):
        calls = [make(Mesh(jax.devices(platform), ("data",))) for platform in platforms]
        rounds = [[time_round(call) for call in calls] for _ in range(ROUNDS)]
        ours, theirs = (median(side) for side in zip(*rounds, strict=True))
        row = f"{make.__name__:<14}{1e3 * ours:8.2f}{1e3 * theirs:8.2f} ms{ours / theirs:6.2f}"
        if make is all_reduce:
            row += f"{REDUCED_BYTES / ours / 1e9:8.2f}{REDUCED_BYTES / theirs / 1e9:6.2f} GB/s"
        if options.rank == 0:
            print(row, flush=True)
    return 0


if __name__ == "__main__":
    sys.exit(main())
