"""GPJax: a Gaussian process is fitted, through the gradient of a Cholesky factor."""

import gpjax as gpx
import jax
import jax.numpy as jnp
import optax

jax.config.update("jax_enable_x64", True)
TOLERANCE = 1e-7

x = jnp.linspace(-3, 3, 60)[:, None]
data = gpx.Dataset(X=x, y=jnp.sin(2 * x) + 0.1 * jnp.sin(91 * x))
prior = gpx.gps.Prior(mean_function=gpx.mean_functions.Zero(), kernel=gpx.kernels.Matern52())
fitted, losses = gpx.fit(
    model=prior * gpx.likelihoods.Gaussian(),
    objective=lambda model, data: -gpx.objectives.conjugate_mll(model, data),
    train_data=data,
    optim=optax.adam(0.05),
    num_iters=40,
)
prediction = fitted.predict(x[::5] + 0.05, train_data=data)
results = {"losses": losses, "mean": prediction.mean, "variance": prediction.variance}
