"""BlackJAX: Hamiltonian Monte Carlo on a logistic regression, in eight chains."""

import blackjax
import jax
import jax.numpy as jnp

jax.config.update("jax_enable_x64", True)  # Or rounding would send the chains apart.
TOLERANCE = 1e-8

x = jax.random.normal(jax.random.key(0), (200, 5))
signs = jnp.sign(x @ jnp.arange(-2.0, 3) + x[::-1, 0])


def log_density(weights):
    return jax.nn.log_sigmoid(signs * (x @ weights)).sum() - weights @ weights / 2


def chain(key):
    sampler = blackjax.nuts(log_density, 0.05, jnp.ones(5))

    def step(state, key):
        state, info = sampler.step(key, state)
        return state, (state.position, info.num_integration_steps)

    return jax.lax.scan(step, sampler.init(jnp.zeros(5)), jax.random.split(key, 30))[1]


draws, steps = jax.jit(jax.vmap(chain))(jax.random.split(jax.random.key(1), 8))
results = {"draws": draws, "steps": steps}
