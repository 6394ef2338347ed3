"""MJX refuses a device whose platform it does not know. These are the steps of its tutorial: move a
model to the device, step it under jit, and step a batch of starting points under vmap."""

import jax
import jax.numpy as jnp
import mujoco
from mujoco import mjx

TOLERANCE = 1e-3

MODEL = """
<mujoco>
  <worldbody>
    <geom type="plane" size="2 2 0.1"/>
    <body pos="0 0 0.15">
      <freejoint/>
      <geom type="sphere" size="0.1"/>
    </body>
    <body pos="1 0 1">
      <joint type="hinge" axis="0 1 0" damping="0.05"/>
      <geom type="capsule" fromto="0 0 0 0.4 0 0" size="0.03"/>
    </body>
  </worldbody>
</mujoco>
"""

host_model = mujoco.MjModel.from_xml_string(MODEL)
model, start = mjx.put_model(host_model), mjx.put_data(host_model, mujoco.MjData(host_model))


def simulate(speed):
    data = start.replace(qvel=start.qvel.at[0].set(speed))
    return jax.lax.fori_loop(0, 150, lambda _, data: mjx.step(model, data), data)


final = jax.jit(jax.vmap(simulate))(jnp.linspace(0.5, 2, 8))
results = {"positions": final.qpos, "velocities": final.qvel}
