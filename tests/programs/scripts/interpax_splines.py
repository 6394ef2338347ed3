"""interpax: splines in one and two dimensions, and interpolation by Fourier series."""

import interpax
import jax
import jax.numpy as jnp

TOLERANCE = 1e-4

knots = jnp.linspace(0, 6, 40)
points = jax.random.uniform(jax.random.key(0), (2, 500), maxval=6)
surface = jnp.sin(knots)[:, None] * jnp.cos(2 * knots)

results = {
    "smooth": interpax.interp1d(points[0], knots, surface[:, 0], method="cubic2"),
    "monotonic": interpax.interp1d(points[0], knots, surface[:, 1], method="monotonic"),
    "surface": interpax.interp2d(*points, knots, knots, surface, method="cubic"),
    "fourier": interpax.fft_interp2d(surface, 90, 70),
}
