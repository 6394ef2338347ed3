"""Trains a small Keras model on TensorFlow, with a Tenon plugin as its device.

usage: train_keras.py [cpu|cuda|rocm]
"""

import sys

import numpy as np

import tenon.tensorflow

tenon.tensorflow.use(sys.argv[1] if len(sys.argv) > 1 else "cpu")

import keras  # noqa: E402 - TensorFlow looks for devices as it is imported.

keras.utils.set_random_seed(0)
points = np.random.default_rng(0).standard_normal((256, 2), np.float32)
is_far = (np.hypot(*points.T) > 1).astype(np.float32)

model = keras.Sequential([keras.layers.Dense(32, "relu"), keras.layers.Dense(1, "sigmoid")])
model.compile(keras.optimizers.Adam(0.03), "binary_crossentropy", jit_compile=True)
for epoch, loss in enumerate(model.fit(points, is_far, epochs=8, verbose=0).history["loss"]):
    print(f"epoch {epoch}: loss {loss:.4f}")
