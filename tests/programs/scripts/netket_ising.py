"""NetKet: variational Monte Carlo for a chain of spins. It chooses code by the device's kind."""

import jax.numpy as jnp
import netket as nk

TOLERANCE = 1e-6

graph = nk.graph.Chain(10)
spins = nk.hilbert.Spin(0.5, graph.n_nodes)
energy = nk.operator.IsingJax(spins, graph, h=1.0)
model = nk.models.RBM(alpha=2, param_dtype=complex)
state = nk.vqs.MCState(nk.sampler.MetropolisLocal(spins), model, n_samples=256, seed=0)
driver = nk.driver.VMC_SR(energy, nk.optimizer.Sgd(0.02), diag_shift=0.05, variational_state=state)
driver.run(5, show_progress=False)

results = {
    "energy": jnp.asarray(state.expect(energy).mean),
    "weights": state.parameters["Dense"]["kernel"],
}
