#!/usr/bin/env python3
"""Model the speed-up on 16 and 64 cores of suite.py's models, at a server's batch sizes.

Each is compiled for 1, 16 and 64 cores. replay.cc times its tasks one by one and deals them out.
The speed-up and the added work are against the program for one core. Memory's bandwidth is left
out, so a real machine gains less, above all in decoding.
"""

import argparse
import subprocess
import sys
import tempfile
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from statistics import geometric_mean

import jax
import numpy as np
from suite import SUITE, Case, Rng, Tree, normal

BUILD = Path(__file__).parents[1] / "build"
CORES = (16, 64)


def repeated(tree: Tree, times: int, axis: int = 0) -> Tree:
    return jax.tree.map(lambda array: np.repeat(array, times, axis), tree)


def with_batch(name: str, batch: int, axis: int = 0) -> Callable[[Rng], Case]:
    """For a workload whose arguments are its weights and then its batch."""

    def build(rng: Rng) -> Case:
        case = SUITE[name].build(rng)
        weights, *data = case.args
        return replace(case, args=(weights, *repeated(data, batch // data[0].shape[axis], axis)))

    return build


def decode_16(rng: Rng) -> Case:
    case = SUITE["gpt2_decode"].build(rng)
    cache, weights, token, position = case.args
    caches, tokens = repeated(jax.tree.map(lambda array: array[None], (cache, token)), 16)
    step = jax.vmap(case.fn, (0, None, 0, None))
    return replace(case, fn=step, args=(caches, weights, tokens, position))


MODELS = {
    "mlp_train": with_batch("mlp_train", 2048),
    "gpt_train": with_batch("gpt_train", 64),
    "gpt2_decode": decode_16,
    "resnet_infer": with_batch("resnet_infer", 16),
    "cnn_train": with_batch("cnn_train", 512),
    "lstm_grad": with_batch("lstm_grad", 512, axis=1),
}
OTHERS: dict[str, Callable[[Rng], Case]] = {
    "product_1024": lambda rng: Case(jax.numpy.matmul, tuple(normal(rng, 2, 1024, 1024))),
    "sort_4m": lambda rng: Case(jax.numpy.sort, (normal(rng, 4 << 20),)),
}


@dataclass(frozen=True)
class Kernel:
    work: float  # In seconds, as is `modelled`.
    modelled: float
    tasks: int
    name: str


def write(case: Case, folder: Path) -> None:
    jitted = jax.jit(case.fn, donate_argnums=(0,) if case.stateful else (), keep_unused=True)
    (folder / "program").write_text(jitted.lower(*case.args).as_text())
    with (folder / "arguments").open("wb") as file:
        for array in jax.tree.leaves(case.args):
            file.write(np.asarray(array).tobytes())


def replay(folder: Path, cores: int) -> list[Kernel]:
    command = [BUILD / "bench/replay", folder / "program", folder / "arguments", str(cores)]
    lines = subprocess.check_output([str(word) for word in command], text=True).splitlines()
    fields = [line.split(maxsplit=3) for line in lines]
    return [
        Kernel(float(work), float(time), int(tasks), name) for work, time, tasks, name in fields
    ]


def show_costliest(kernels: list[Kernel], count: int) -> None:
    for kernel in sorted(kernels, key=lambda kernel: -kernel.modelled)[:count]:
        times = f"{1e3 * kernel.work:9.2f} ->{1e3 * kernel.modelled:7.2f} ms"
        print(f"  {times}{kernel.tasks:7} tasks  {kernel.name[:70]}")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help=f"of {', '.join(MODELS | OTHERS)} (all)")
    parser.add_argument("--kernels", type=int, default=0, help="show so many of the costliest")
    options = parser.parse_args()
    jax.config.update("jax_platforms", "cpu")
    subprocess.run(["ninja", "-C", BUILD, "bench/replay"], check=True, stdout=subprocess.DEVNULL)
    print(f"{'modelled':14}{'one core':>12}", *(f"{n:6} cores   work" for n in CORES))
    of_models = []
    for name in options.names or MODELS | OTHERS:
        with tempfile.TemporaryDirectory() as folder:
            write((MODELS | OTHERS)[name](np.random.default_rng(0)), Path(folder))
            alone, *plans = (replay(Path(folder), cores) for cores in (1, *CORES))
        seconds = sum(kernel.work for kernel in alone)
        speedups = [seconds / sum(kernel.modelled for kernel in plan) for plan in plans]
        added = [sum(kernel.work for kernel in plan) / seconds - 1 for plan in plans]
        cells = (f"{x:11.1f}x{more:+7.0%}" for x, more in zip(speedups, added, strict=True))
        print(f"{name:14}{1e3 * seconds:9.1f} ms", *cells, flush=True)
        show_costliest(plans[-1], options.kernels)
        if name in MODELS:
            of_models.append(speedups)
    means = (geometric_mean(column) for column in zip(*of_models, strict=True))
    print(f"{'mean of the models':26}", *(f"{mean:11.1f}x{'':7}" for mean in means))
    return 0


if __name__ == "__main__":
    sys.exit(main())
