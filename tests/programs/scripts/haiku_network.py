"""Haiku: the gradient of a transposed convolution, a convolutional LSTM and attention."""

import haiku as hk
import jax
import jax.numpy as jnp

TOLERANCE = 1e-4

frames = jax.random.normal(jax.random.key(0), (4, 2, 6, 6, 3))


@hk.transform
def network(frames):
    frames = hk.BatchApply(hk.Conv2DTranspose(4, 3, stride=2))(frames)
    cell = hk.Conv2DLSTM((12, 12), 8, 3)
    outputs, _ = hk.dynamic_unroll(cell, hk.GroupNorm(2)(frames), cell.initial_state(2))
    tokens = hk.dropout(hk.next_rng_key(), 0.1, outputs[-1].reshape(2, -1, 8))
    attention = hk.MultiHeadAttention(2, 8, w_init=hk.initializers.VarianceScaling())
    return jnp.mean(attention(tokens, tokens, tokens) ** 2)


key = jax.random.key(1)
loss, slopes = jax.jit(jax.value_and_grad(network.apply))(network.init(key, frames), key, frames)
results = {"loss": loss, "slopes": jnp.concatenate([s.ravel() for s in jax.tree.leaves(slopes)])}
