"""e3nn: spherical harmonics, a tensor product, a scatter over a graph, and their forces."""

import e3nn_jax as e3nn
import jax
import jax.numpy as jnp

TOLERANCE = 1e-4

positions = jax.random.normal(jax.random.key(0), (12, 3))
senders, receivers = e3nn.radius_graph(positions, 2.0)


def features(positions):
    edges = e3nn.IrrepsArray("1o", positions[receivers] - positions[senders])
    harmonics = e3nn.spherical_harmonics([0, 1, 2, 3], edges, normalize=True)
    nodes = e3nn.scatter_sum(harmonics, dst=receivers, output_size=len(positions))
    return e3nn.tensor_product(nodes[senders], harmonics, filter_ir_out="0e + 1o + 2e").array


results = {
    "features": jax.jit(features)(positions),
    "forces": jax.jit(jax.grad(lambda p: jnp.sum(features(p) ** 2)))(positions),
}
