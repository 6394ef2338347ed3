#!/usr/bin/env python3
"""Train a small GPT on several processes, and print the loss of each step.

Each process has its own part of the batch. With `--strategy weights` (FSDP), it also has its own
part of the weights. The processes are started as examples/multi_host.py's are.
"""

import runpy
import sys
from collections.abc import Callable
from pathlib import Path

import jax
import numpy as np
from jax import Array
from jax.sharding import Mesh
from suite import Tree, cross_entropy, dense, feed_forward, init_gpt, integers, layer_norm

EXAMPLE = runpy.run_path(str(Path(__file__).parents[1] / "examples" / "multi_host.py"))
BATCH, VOCABULARY, CONTEXT, WIDTH, HEADS, DEPTH = 16, 1024, 64, 256, 4, 4
LEARNING_RATE = 0.1


def loss(weights: Tree, tokens: Array) -> Array:
    x = weights["token"][tokens[:, :-1]] + weights["position"]
    for block in weights["blocks"]:
        qkv = dense(block["qkv"], layer_norm(block["norm1"], x))
        q, k, v = (t.reshape(*x.shape[:2], HEADS, -1) for t in jax.numpy.split(qkv, 3, -1))
        mixed = jax.nn.dot_product_attention(q, k, v, is_causal=True).reshape(x.shape)
        x = feed_forward(block, x + dense(block["out"], mixed))
    return cross_entropy(layer_norm(weights["norm"], x) @ weights["token"].T, tokens[:, 1:])


def step(weights: Tree, tokens: Array) -> tuple[Tree, Array]:
    value, gradient = jax.value_and_grad(loss)(weights, tokens)
    return jax.tree.map(lambda w, g: w - LEARNING_RATE * g, weights, gradient), value


def make_trainer(mesh: Mesh, strategy: str) -> Callable[[], Array]:
    """Each call of the result makes a step, and returns its loss."""
    rng = np.random.default_rng(0)
    axes = ["data"] if strategy == "weights" else []
    weights = init_gpt(rng, VOCABULARY, CONTEXT, WIDTH, DEPTH)
    weights = jax.tree.map(lambda array: EXAMPLE["spread"](array, mesh, *axes), weights)
    tokens = EXAMPLE["spread"](integers(rng, VOCABULARY, BATCH, CONTEXT + 1), mesh, "data")
    shardings = jax.tree.map(lambda array: array.sharding, weights)
    jitted = jax.jit(step, donate_argnums=0, out_shardings=(shardings, None))

    def train() -> Array:
        nonlocal weights
        weights, value = jitted(weights, tokens)
        return value

    return train


def main() -> int:
    parser = EXAMPLE["make_parser"](__doc__)
    parser.add_argument("--strategy", choices=["data", "weights"], default="data")
    parser.add_argument("--steps", type=int, default=5, help="training steps (5)")
    options = parser.parse_args()
    if options.rank is None:
        return EXAMPLE["launch"](__file__, options.processes, sys.argv[1:])
    EXAMPLE["join"](options)
    train = make_trainer(Mesh(jax.devices(), ("data",)), options.strategy)
    for _ in range(options.steps):
        value = float(train())
        if options.rank == 0:
            print(f"loss {value:.6f}", flush=True)
    return 0


if __name__ == "__main__":
    sys.exit(main())
