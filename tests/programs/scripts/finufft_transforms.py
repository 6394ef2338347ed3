"""jax-finufft's lowering rule chooses its handler by the platform's name."""

import jax
import jax.numpy as jnp
import numpy as np
from jax_finufft import nufft1, nufft2

TOLERANCE = 1e-4

rng = np.random.default_rng(0)
x, y = rng.uniform(-np.pi, np.pi, (2, 500)).astype(np.float32)
strengths = (rng.normal(size=500) + 1j * rng.normal(size=500)).astype(np.complex64)


def energy(x):
    return jnp.sum(jnp.abs(nufft1(32, strengths, x)) ** 2)


modes = nufft1((16, 24), strengths, x, y)
results = {"modes": modes, "values": nufft2(modes, x, y), "slope": jax.jit(jax.grad(energy))(x)}
