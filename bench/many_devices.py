#!/usr/bin/env python3
"""Time compiling and loading a GPT's training step, of 148 arrays, for 8 and for 512 CPU devices.

A time is the least CPU time of two tries, each in a new process with no cache. The exit status is 1
if a ratio is over 2.
"""

import multiprocessing
import os
import sys
import time

import jax
import numpy as np
from jax.sharding import Mesh, NamedSharding, PartitionSpec
from suite import init_gpt
from transformer import step

DEVICES = (8, 512)
VOCABULARY, CONTEXT, WIDTH, DEPTH = 32768, 512, 512, 12
TRIES, MOST_RATIO = 2, 2


def compile_seconds(devices: int, strategy: str) -> float:
    jax.config.update("jax_platforms", "tenon_cpu")
    jax.config.update("jax_num_cpu_devices", devices)
    mesh = Mesh(jax.devices(), ("data",))
    rows = NamedSharding(mesh, PartitionSpec("data"))
    sharding = rows if strategy == "weights" else NamedSharding(mesh, PartitionSpec())
    weights = jax.tree.map(
        lambda array: jax.ShapeDtypeStruct(array.shape, array.dtype, sharding=sharding),
        init_gpt(np.random.default_rng(0), VOCABULARY, CONTEXT, WIDTH, DEPTH),
    )
    tokens = jax.ShapeDtypeStruct((devices, CONTEXT + 1), np.int32, sharding=rows)
    lowered = jax.jit(step, out_shardings=(sharding, None)).lower(weights, tokens)
    start = time.process_time()
    lowered.compile()
    return time.process_time() - start


def in_new_process(devices: int, strategy: str) -> float:
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        return pool.apply(compile_seconds, (devices, strategy))


def main() -> int:
    os.environ["TENON_CACHE_DIR"] = "off"
    ratios = []
    for strategy in ("data", "weights"):
        few, many = (min(in_new_process(n, strategy) for _ in range(TRIES)) for n in DEVICES)
        print(f"{strategy:<8}{few:6.2f}{many:6.2f} s{many / few:6.2f}", flush=True)
        ratios.append(many / few)
    return int(max(ratios) > MOST_RATIO)


if __name__ == "__main__":
    sys.exit(main())
