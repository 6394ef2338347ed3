"""OTT: entropic transport between two clouds, its gradient, and a soft sort."""

import jax
from ott.geometry import pointcloud
from ott.solvers import linear
from ott.tools import soft_sort

TOLERANCE = 2e-3

x, y = jax.random.normal(jax.random.key(0), (2, 120, 3))


def solve(x):
    return linear.solve(pointcloud.PointCloud(x, y + 1, epsilon=0.2), threshold=1e-5)


results = {
    "plan": jax.jit(solve)(x).matrix,
    "slope": jax.jit(jax.grad(lambda x: solve(x).reg_ot_cost))(x),
    "sorted": jax.jit(soft_sort.sort)(x[:20, 0]),
}
