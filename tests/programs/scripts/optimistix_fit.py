"""Optimistix and Lineax: a curve is fitted in two ways, and the fit is differentiated."""

import jax
import jax.numpy as jnp
import optimistix as optx

jax.config.update("jax_enable_x64", True)
TOLERANCE = 1e-6

times = jnp.linspace(0, 4, 50)
observed = 2 * jnp.exp(-0.7 * times) * jnp.cos(1.3 * times) + 0.01 * jnp.sin(40 * times)


def residuals(p, observed):
    return p[0] * jnp.exp(-p[1] * times) * jnp.cos(p[2] * times) - observed


def fit(observed, solver=optx.LevenbergMarquardt):
    return optx.least_squares(residuals, solver(1e-10, 1e-10), jnp.ones(3), observed).value


results = {
    "marquardt": fit(observed),
    "bfgs": fit(observed, optx.BFGS),
    "sensitivity": jax.grad(lambda observed: fit(observed)[1])(observed),
}
