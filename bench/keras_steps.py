"""Times Keras's training steps with jit_compile=True, on Tenon or on TensorFlow's own CPU.

./dev hosts tensorflow bench/keras_steps.py [--platform cpu]
"""

import functools
from typing import Any

import host_timing
import numpy as np

import tenon.tensorflow

# Keras is imported inside functions, after the device has been chosen.

CLASSES = 10
LENGTH = 32  # Of a sequence, and of an image's side.


def convolutional(layers: Any, x: Any, width: int) -> Any:
    for channels in (width // 2, width):
        x = layers.BatchNormalization()(layers.Conv2D(channels, 3, use_bias=False)(x))
        x = layers.MaxPooling2D()(layers.ReLU()(x))
    return layers.GlobalAveragePooling2D()(x)


def recurrent(layers: Any, x: Any, width: int) -> Any:
    return layers.LSTM(width)(x)


def attention(layers: Any, x: Any, width: int) -> Any:
    x = layers.Dense(width)(x)
    x = layers.LayerNormalization()(x + layers.MultiHeadAttention(4, width // 4)(x, x))
    hidden = layers.Dense(4 * width, activation="gelu")(x)
    x = layers.LayerNormalization()(x + layers.Dense(width)(hidden))
    return layers.GlobalAveragePooling1D()(x)


# The features of an input, and an input's shape.
MODELS = {
    "convolutional": (convolutional, (LENGTH, LENGTH, 3)),
    "recurrent": (recurrent, (LENGTH, 16)),
    "attention": (attention, (LENGTH, 16)),
}


def prepare(name: str, width: int, batch_size: int, jit_compile: bool = True) -> tuple[Any, Any]:
    """A classifier that is ready to train, and a batch for it."""
    import keras

    keras.utils.set_random_seed(0)
    features, shape = MODELS[name]
    inputs = keras.Input(shape)
    model = keras.Model(inputs, keras.layers.Dense(CLASSES)(features(keras.layers, inputs, width)))
    loss = keras.losses.SparseCategoricalCrossentropy(from_logits=True)
    model.compile(keras.optimizers.Adam(0.01), loss, jit_compile=jit_compile)
    random = np.random.default_rng(0)
    x = random.standard_normal((batch_size, *shape), np.float32)
    return model, (x, random.integers(CLASSES, size=batch_size))


def main() -> None:
    options = host_timing.parse_options(__doc__)
    if options.platform:
        tenon.tensorflow.use(options.platform)
    for name in MODELS:
        model, batch = prepare(name, host_timing.WIDTH, host_timing.BATCH_SIZE)
        host_timing.report(name, functools.partial(model.train_on_batch, *batch), options.steps)


if __name__ == "__main__":
    main()
