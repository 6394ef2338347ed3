"""The compiler asks Python how to divide a call, and tells it how an array is sharded."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax import lax
from jax.experimental.custom_partitioning import custom_partitioning
from jax.sharding import Mesh, NamedSharding
from jax.sharding import PartitionSpec as P
from numpy.testing import assert_array_equal

X = np.random.default_rng(0).integers(-4, 5, (8, 12)).astype(np.float32)


@pytest.fixture
def mesh():
    return Mesh(np.reshape(jax.devices("tenon_cpu")[:4], (2, 2)), ("x", "y"))


def test_a_partitioner_chooses_the_shardings_and_the_program_of_a_device(mesh):
    seen = []

    def partition(mesh, operands, results):
        seen.append(([operand.sharding.spec for operand in operands], results[0].sharding.spec))

        def on_tiles(a, b):
            product = lax.psum(a @ b, "y")
            return product, jnp.sort(product) + 100 * lax.axis_index("x")

        rows, both, inner = (NamedSharding(mesh, spec) for spec in (P("x"), P("x", "y"), P("y")))
        return mesh, on_tiles, (rows, rows), (both, inner)

    multiply = custom_partitioning(lambda a, b: (a @ b, a @ b))
    multiply.def_partition(partition, sharding_rule="i k, k j -> i j, i j")
    x = jax.device_put(X, NamedSharding(mesh, P("x", "y")))
    compiled = jax.jit(lambda v: multiply(v + 1, X.T)).lower(x).compile()
    product, marked = compiled(x)
    assert_array_equal(product, (X + 1) @ X.T)
    assert_array_equal(marked, np.sort((X + 1) @ X.T) + np.repeat([0, 100], 4)[:, None])
    assert "all-gather" not in compiled.as_text()
    assert seen == [([P("x", "y"), P(None, None)], P("x", None))]


def test_a_partitioner_that_fails_gives_its_error(mesh):
    def partition(mesh, operands, result):
        raise ValueError("no such sharding")

    double = custom_partitioning(lambda v: 2 * v)
    double.def_partition(partition, sharding_rule="i j -> i j")
    with pytest.raises(jax.errors.JaxRuntimeError, match=r"(?s)partitioner failed.*no such shard"):
        jax.jit(double)(jax.device_put(X, NamedSharding(mesh, P("x"))))


def test_the_sharding_of_an_intermediate_array_can_be_inspected(mesh):
    seen = []

    def step(x):
        jax.debug.inspect_array_sharding(x.T + 1, callback=seen.append)
        jax.debug.inspect_array_sharding(x.sum(1), callback=seen.append)
        return x

    jax.jit(step)(jax.device_put(X, NamedSharding(mesh, P("x", "y"))))
    assert [sharding.spec for sharding in seen] == [P("y", "x"), P("x")]
    jax.jit(step)(jax.device_put(X, mesh.devices[0, 0]))
    assert [sharding.is_fully_replicated for sharding in seen[2:]] == [True, True]
