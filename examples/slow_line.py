"""A diffusion solver with one slow line, for docs/profiling.md to find."""

import jax
import jax.numpy as jnp


def step(_: int, heat: jax.Array) -> jax.Array:
    around = sum(jnp.roll(heat, shift, axis) for shift in (-1, 1) for axis in (0, 1))
    heat = heat + 0.2 * (around - 4 * heat)
    hottest = jnp.sort(heat.ravel())[-1]
    return heat / hottest


@jax.jit
def solve(heat: jax.Array) -> jax.Array:
    return jax.lax.fori_loop(0, 200, step, heat)


print(solve(jax.random.uniform(jax.random.key(0), (256, 256))).mean())
