"""JAXopt: a quadratic program, and a lasso that is differentiated by its penalty."""

import jax
import jax.numpy as jnp
import jaxopt

jax.config.update("jax_enable_x64", True)
TOLERANCE = 1e-5

x = jax.random.normal(jax.random.key(0), (40, 10))
y = x[:, :3].sum(1) + 0.1 * x[::-1, 0]


def lasso(penalty):
    solver = jaxopt.ProximalGradient(
        lambda weights: jnp.mean((x @ weights - y) ** 2), jaxopt.prox.prox_lasso, tol=1e-9
    )
    return solver.run(jnp.zeros(10), penalty).params


program = jaxopt.OSQP(tol=1e-8).run(
    params_obj=(x.T @ x, -x.T @ y), params_ineq=(x[:5], jnp.full(5, 0.1))
)
results = {"program": program.params.primal, "slopes": jax.jacobian(lasso)(0.2)}
