"""klujax makes `cpu` JAX's default as it is imported."""

import jax
import jax.numpy as jnp
import klujax
import numpy as np

TOLERANCE = 1e-10
ORDER = 200

rng = np.random.default_rng(0)
rows = np.repeat(np.arange(ORDER, dtype=np.int32), 3)
columns = (rows + np.tile(np.int32([0, 1, 17]), ORDER)) % ORDER
values = jnp.array(rng.normal(size=len(rows)) + 8 * (rows == columns))
right_side = jnp.array(rng.normal(size=ORDER))


def solve(values):
    return klujax.solve(rows, columns, values, right_side)


results = {
    "solution": jax.jit(solve)(values),
    "slope": jax.grad(lambda values: jnp.sum(solve(values) ** 2))(values),
}
