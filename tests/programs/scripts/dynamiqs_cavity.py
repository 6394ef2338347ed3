"""dynamiqs chooses algorithms by `jax.default_backend()`. This is a driven cavity that leaks."""

import dynamiqs as dq
import jax.numpy as jnp

TOLERANCE = 1e-3
LEVELS = 8

lower = dq.destroy(LEVELS)
hamiltonian = lower.dag() @ lower + 0.3 * (lower + lower.dag())
problem = hamiltonian, [0.4 * lower], dq.coherent(LEVELS, 1.0), jnp.linspace(0, 2, 11)
observed = [lower.dag() @ lower]

results = {
    "stepped": dq.mesolve(*problem, exp_ops=observed).expects,
    "exponentiated": dq.mesolve(*problem, exp_ops=observed, method=dq.method.Expm()).expects,
}
