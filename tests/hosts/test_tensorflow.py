"""TensorFlow and Keras give on /TENON:0 what they give on TensorFlow's own CPU."""

import re
import shutil
import subprocess
import sys
from pathlib import Path

import keras_steps
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import tenon.tensorflow

X = np.sin(np.arange(24, dtype=np.float32) * 5).reshape(6, 4)


@pytest.fixture(scope="module")
def tf(platform):
    assert tenon.tensorflow.use(platform) == "/TENON:0"
    import tensorflow

    tensorflow.config.set_soft_device_placement(True)
    return tensorflow


def test_installing_tenon_changes_nothing():
    script = "import tensorflow as tf; print(tf.config.list_logical_devices(), tf.ones(2).device)"
    output = subprocess.check_output([sys.executable, "-c", script], text=True)
    assert "CPU:0" in output
    assert "TENON" not in output


def test_it_is_the_default_device(tf):
    product = tf.constant(X) @ tf.constant(X.T)
    assert product.device.endswith("TENON:0")
    assert_allclose(product, X @ X.T, atol=1e-6)


def test_int32_constants_keep_their_values(tf):
    assert_array_equal(tf.constant([2, 3]), [2, 3])
    assert_array_equal(tf.constant([2, 3]) + 1, [3, 4])
    assert_array_equal(tf.ones(2), [1, 1])


@pytest.mark.parametrize("dtype", "?bhilBHILefdFD")
def test_a_constant_does_not_follow_its_source(tf, dtype):
    source = np.ones(4096, dtype)
    constant = tf.constant(source)
    source[:] = 0
    assert_array_equal(tf.reverse(constant, [0]), np.ones(4096, dtype))


def test_a_variable_does_not_overwrite_the_constant_that_made_it(tf):
    constant = tf.constant(X)
    variable = tf.Variable(constant)
    tf.function(lambda: variable.assign_add(X), jit_compile=True)()
    variable.assign_add(X)
    assert_allclose(variable, 3 * X)
    assert_array_equal(constant, X)


def test_shapes_of_many_axes_and_of_no_elements(tf):
    x = X.reshape(2, 1, 3, 1, 2, 1, 2)
    assert_array_equal(-tf.constant(x), -x)
    assert_array_equal(tf.concat([tf.zeros((0, 4)), X], 0), X)


def test_a_variable_is_updated_and_its_old_value_kept(tf):
    variable = tf.Variable(X)
    before = variable.read_value()
    step = tf.function(lambda: variable.assign_add(X), jit_compile=True)
    step()
    step()
    assert_allclose(variable, 3 * X)
    assert_array_equal(before, X)


def test_each_draw_of_random_numbers_is_new(tf):
    draw = tf.function(lambda: tf.random.uniform([100]), jit_compile=True)
    draws = [draw(), draw(), tf.random.normal([100]), tf.random.normal([100])]
    assert len({values.numpy().tobytes() for values in draws}) == 4


@pytest.mark.parametrize("compiled", [False, True], ids=["op by op", "compiled"])
def test_the_gradient_of_loops_and_branches_that_keep_lists(tf, compiled):
    def function(x):
        with tf.GradientTape() as tape:
            tape.watch(x)
            y = tf.scan(lambda total, row: tf.tanh(total) * row, tf.map_fn(tf.sin, x))
            y = tf.cond(x[0, 1] < 0, lambda: tf.exp(y) * y, lambda: y)
        return tape.gradient(y, x)

    with tf.device("/CPU:0"):
        expected = function(tf.constant(X))
    got = tf.function(function, jit_compile=compiled)(tf.constant(X))
    assert_allclose(got, expected, atol=1e-5)


def grow_in_a_loop(tf, x):
    kept = tf.boolean_mask(x[:, 0], x[:, 0] > 0)
    return tf.while_loop(lambda v: tf.reduce_sum(v) < 50, lambda v: [v * 2], [kept])[0]


def rows(tf, x):
    return tf.boolean_mask(x, x[:, 1] > 0)


DYNAMIC = {
    "where": lambda tf, x: tf.where(x > 0),
    "nothing": lambda tf, x: tf.where(x > 9),
    "rows": rows,
    "columns": lambda tf, x: tf.boolean_mask(x, x[1] > 0, axis=1),
    "mean": lambda tf, x: tf.reduce_mean(rows(tf, x), 0),
    "softmax": lambda tf, x: tf.nn.softmax(rows(tf, x), 0),
    "product": lambda tf, x: tf.matmul(rows(tf, x), rows(tf, x), transpose_a=True),
    "flat": lambda tf, x: tf.reshape(tf.transpose(rows(tf, x)), [-1]),
    "joined": lambda tf, x: tf.concat([rows(tf, x), x, rows(tf, -x)], 0),
    "gathered": lambda tf, x: tf.gather_nd(x, tf.where(x < 0)),
    "unique": lambda tf, x: tf.unique(tf.cast(tf.reshape(x, [-1]) * 3, tf.int64))[0],
    "loop": grow_in_a_loop,
    "branch": lambda tf, x: tf.cond(x[0, 1] < 0, lambda: rows(tf, x), lambda: rows(tf, -x)),
}


@pytest.mark.parametrize("compiled", [False, True], ids=["eager", "compiled"])
@pytest.mark.parametrize("name", DYNAMIC)
def test_sizes_that_depend_on_values(tf, name, compiled):
    def function(x):
        return DYNAMIC[name](tf, x)

    with tf.device("/CPU:0"):
        expected = function(tf.constant(X))
    got = (tf.function(function, jit_compile=True) if compiled else function)(tf.constant(X))
    assert got.device.endswith("TENON:0")
    assert_allclose(got.numpy(), expected.numpy(), atol=1e-6, strict=True)


@pytest.mark.parametrize("compiled", [False, True], ids=["op by op", "compiled"])
@pytest.mark.parametrize("name", keras_steps.MODELS)
def test_keras_trains_to_the_losses_of_the_cpu(tf, name, compiled):
    def losses(model, batch):
        return [float(model.train_on_batch(*batch)) for _ in range(4)]

    with tf.device("/CPU:0"):
        model, batch = keras_steps.prepare(name, width=8, batch_size=4, jit_compile=False)
        weights = model.get_weights()
        expected = losses(model, batch)
    model, batch = keras_steps.prepare(name, width=8, batch_size=4, jit_compile=compiled)
    model.set_weights(weights)
    assert all(weight.value.device.endswith("TENON:0") for weight in model.weights)
    assert_allclose(losses(model, batch), expected, rtol=1e-4)
    assert expected[-1] < expected[0]


def test_no_cuda_toolkit_took_part(tf):
    assert tf.reduce_sum(tf.sin(X) @ X.T).device.endswith("TENON:0")
    assert shutil.which("ptxas") is None
    loaded = Path("/proc/self/maps").read_text()
    assert not re.findall(r"lib(?:cudart|cublas|cudnn|nvrtc|nvvm|nvJitLink)\S*", loaded)


def test_a_second_plugin_is_refused(tf, platform):
    assert tenon.tensorflow.use(platform) == "/TENON:0"
    others = [name for name in tenon.platforms() if name != f"tenon_{platform}"]
    if not others:
        pytest.skip("only one plugin is installed")
    with pytest.raises(RuntimeError, match="imported already"):
        tenon.tensorflow.use(others[0])


def test_the_example_learns(example_losses):
    losses = example_losses("train_keras.py")
    assert losses[-1] < losses[0] / 2
