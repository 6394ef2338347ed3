"""JAX MD: a Lennard-Jones fluid at constant temperature, with cell and neighbour lists."""

import jax
import jax.numpy as jnp
from jax_md import energy, simulate, space

jax.config.update("jax_enable_x64", True)
TOLERANCE = 1e-6
SIDE, SPACING = 9, 1.2

displacement, shift = space.periodic(SIDE * SPACING)
find_neighbours, potential = energy.lennard_jones_neighbor_list(displacement, SIDE * SPACING)
start, advance = simulate.nvt_nose_hoover(potential, shift, dt=0.004, kT=0.8)
lattice = (jnp.indices((SIDE,) * 3).reshape(3, -1).T + 0.5) * SPACING


def step(_, carried):
    state, neighbours = carried
    state = advance(state, neighbor=neighbours)
    return state, neighbours.update(state.position)


neighbours = find_neighbours.allocate(lattice, extra_capacity=20)
state = start(jax.random.key(0), lattice, neighbor=neighbours)
state, neighbours = jax.lax.fori_loop(0, 50, step, (state, neighbours))
results = {"momenta": state.momentum, "energy": potential(state.position, neighbor=neighbours)}
