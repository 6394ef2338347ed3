"""Checks attention and its gradient against XLA:CPU, on the simulated GPU that is JAX's default."""

import ctypes
import sys

import jax
import jax.numpy as jnp
import numpy as np

from test_fusion import ATTENTIONS, gradient, normal


def temporaries(function, *args):
    return jax.jit(function).lower(*args).compile().memory_analysis().temp_size_in_bytes


def check(function, args, tolerance):
    got = jax.jit(function)(*args)
    with jax.default_device(jax.devices("cpu")[0]):
        want = jax.jit(function)(*args)
    for x, y in zip(jax.tree.leaves(got), jax.tree.leaves(want), strict=True):
        x, y = np.asarray(x, np.float64), np.asarray(y, np.float64)
        np.testing.assert_allclose(x, y, rtol=0, atol=tolerance * np.abs(y).max())


def arguments(dtype, queries, keys, heads, shared=1, width=16):
    shapes = [(1, queries, heads, width), *[(1, keys, heads // shared, width)] * 2]
    return [normal(i, *shape).astype(dtype) for i, shape in enumerate(shapes)]


def check_results(name, dtype, width="16"):
    """Neither side is a whole number of tiles, and two heads share their keys."""
    shared = 1 if name == "by_hand" else 2
    queries = 515 if name in ("by_hand", "documents") else 521
    args = arguments(jnp.dtype(dtype), queries, 515, 2, shared, int(width))
    loss = lambda *args: jnp.sin(ATTENTIONS[name](*args).astype(np.float32)).sum()  # noqa: E731
    both = jax.value_and_grad(loss, (0, 1, 2))
    assert temporaries(both, *args) < 2 * 515 * 515 * 2
    check(both, args, 2e-5 if dtype == "float32" else 0.05)


def check_memory(dtype):
    for name, attention in ATTENTIONS.items():
        for function in (attention, gradient(attention)):
            small, large = (
                temporaries(function, *arguments(jnp.dtype(dtype), tokens, tokens, 4))
                for tokens in (1024, 4096)
            )
            assert large <= 5 * small, (name, function is not attention, small, large)


def check_masks(library):
    """A hidden block computes no scores, and yet a NaN behind the mask shows."""
    count = ctypes.CDLL(library).tenon_sim_counter
    args = arguments(jnp.bfloat16, 512, 512, 2)
    args[2][0, 400, 1, 3] = np.nan
    steps = {}
    for name in ("plain", "causal"):
        compiled = jax.jit(ATTENTIONS[name]).lower(*args).compile()
        before = count(b"matrix_steps")
        result = np.asarray(compiled(*args), np.float32)
        steps[name] = count(b"matrix_steps") - before
        assert np.isnan(result[0, :, 1, 3]).all()
        assert np.isnan(result).sum() == 512
    assert steps["causal"] < 0.8 * steps["plain"], steps


if __name__ == "__main__":
    checks = {"results": check_results, "memory": check_memory, "masks": check_masks}
    checks[sys.argv[1]](*sys.argv[2:])
