"""The workloads of `suite.py` and `modern.py`, at sizes that fill a GPU.

Each keeps its function, and gets its data repeated: along a batch or a side, or as many cases side
by side. Those that decode one token stay as they are, since their weights fill the memory's bus.
"""

from __future__ import annotations

import dataclasses
from collections.abc import Callable

import jax
import modern
import numpy as np
import suite
from suite import Case, Suite

Enlarge = Callable[[Case], Case]


def longer(times: int, axes: dict[int, tuple[int, ...]]) -> Enlarge:
    """Repeats each argument that `axes` names along those of its axes."""

    def repeat(x: np.ndarray, along: tuple[int, ...]) -> np.ndarray:
        return np.tile(x, [times if axis in along else 1 for axis in range(x.ndim)])

    def enlarge(case: Case) -> Case:
        args = (repeat(x, axes[i]) if i in axes else x for i, x in enumerate(case.args))
        return dataclasses.replace(case, args=tuple(args))

    return enlarge


def batch(times: int, *arguments: int) -> Enlarge:
    return longer(times, dict.fromkeys(arguments, (0,)))


def many(count: int, *arguments: int) -> Enlarge:
    """Maps the function over copies of these arguments."""

    def enlarge(case: Case) -> Case:
        mapped = tuple(0 if i in arguments else None for i in range(len(case.args)))
        args = (np.stack([x] * count) if i in arguments else x for i, x in enumerate(case.args))
        return Case(jax.vmap(case.fn, mapped), tuple(args))

    return enlarge


SQUARE = longer(4, {0: (0, 1), 1: (0, 1)})

SIZES: dict[str, Enlarge] = {
    "mlp_train": batch(64, 1, 2),
    "gpt_train": batch(32, 1),
    "resnet_infer": batch(64, 1),
    "cnn_train": batch(16, 1, 2),
    "lstm_grad": longer(32, {1: (1,), 2: (1,)}),
    "wave_stencil": many(32, 0),
    "ode_rk4": many(256, 0),
    "hmc_chain": many(1024, 1),
    "nbody": many(64, 0),
    "kalman_filter": many(512, 2),
    "spectral_flow": many(64, 0),
    "gnn_layers": many(8, 1),
    "matmul": SQUARE,
    "batched_matmul": batch(16, 0, 1),
    "softmax": batch(16, 0),
    "layernorm": batch(16, 1),
    "transcendental": batch(16, 0),
    "transpose": longer(3, {0: (0, 1)}),
    "column_reduce": batch(4, 0),
    "sort_top_k": batch(16, 0, 1, 2),
    "cumsum": longer(4, {0: (0, 1)}),
    "prefill_bf16": batch(16, 1),
    "prefill_int8": batch(16, 1),
    "train_bf16": batch(16, 1),
    "conv_bf16": batch(32, 1),
    "matmul_bf16": SQUARE,
    "matmul_int8": SQUARE,
    "long_attention": batch(4, 0, 1, 2),
    "long_attention_grad": batch(8, 0, 1, 2),
    "experts": batch(16, 2, 3),
}


def enlarged(workload: suite.Workload) -> suite.Workload:
    if workload.name not in SIZES:
        return workload
    return dataclasses.replace(
        workload, build=lambda rng: SIZES[workload.name](workload.build(rng))
    )


SUITE = Suite({name: enlarged(small) for name, small in (suite.SUITE | modern.SUITE).items()})
