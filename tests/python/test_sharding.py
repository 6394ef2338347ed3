"""Sharded programs give the answers of one device, with the collectives that they should have."""

import itertools
import math
import re
from collections import Counter
from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax import lax
from jax.sharding import Mesh, NamedSharding
from jax.sharding import PartitionSpec as P
from numpy.testing import assert_allclose, assert_array_equal

X = np.random.default_rng(0).normal(size=(12, 24)).astype(np.float32)
ROWS = np.array([3, 0, 11, 3, 7, 1, 1, 2, 9, 5, 4, 0])


def make_mesh(*shape):
    devices = jax.devices("tenon_cpu")[: math.prod(shape)]
    return Mesh(np.reshape(devices, shape), ("x", "y")[: len(shape)])


SPECS = [P(), P("x"), P(None, "y"), P("x", "y"), P("y", "x"), P(("y", "x")), P(None, ("x", "y"))]


@pytest.mark.parametrize("shape", [(2, 2), (2, 3)])
def test_every_sharding_turns_into_every_other(shape):
    shardings = [NamedSharding(make_mesh(*shape), spec) for spec in SPECS]
    for source in shardings:
        copy = jax.jit(lambda x: [x + i for i in range(len(SPECS))], out_shardings=shardings)
        for i, result in enumerate(copy(jax.device_put(X, source))):
            for shard in result.addressable_shards:
                assert_array_equal(shard.data, (X + i)[shard.index])


def test_a_function_exported_for_one_device_runs_on_many():
    one, many = (NamedSharding(make_mesh(count), P("x")) for count in (1, 4))
    total = jax.jit(lambda x: lax.with_sharding_constraint(x, one).sum(0))
    exported = jax.export.export(total, platforms=["tenon_cpu"])(X)
    assert_allclose(exported.call(jax.device_put(X, many)), X.sum(0), atol=1e-5)


def test_meshes_may_differ_in_shape_and_in_order():
    devices = np.array(jax.devices("tenon_cpu")[:6])
    meshes = [Mesh(devices.reshape(shape), ("x", "y")) for shape in [(2, 3), (3, 2)]]
    for first, second in itertools.permutations(meshes):
        x = jax.device_put(X, NamedSharding(first, P("x", "y")))
        y = jax.device_put(X, NamedSharding(second, P("y", "x")))
        assert_allclose(jax.jit(lambda a, b: a @ b.T + a.sum())(x, y), X @ X.T + X.sum(), atol=1e-4)
    backwards = NamedSharding(Mesh(devices[::-1].reshape(2, 3), ("x", "y")), P("x", "y"))
    assert_array_equal(jax.device_put(x, backwards), X)


FUNCTIONS = {
    "argmax": lambda x: x.argmax(1) + x.argmin(),
    "bitcast": lambda x: lax.bitcast_convert_type(x, jnp.uint8),
    "callback": lambda x: jax.pure_callback(np.flipud, jax.ShapeDtypeStruct(x.shape, x.dtype), x),
    "concatenate": lambda x: jnp.concatenate([x, x[::2, ::-1]]),
    "cond": lambda x: lax.cond(x.sum() > 0, jnp.exp, lambda v: v[::-1], x),
    "convolve": jax.grad(
        lambda x: lax.conv(x.reshape(6, 4, 12), x.reshape(24, 4, 3), (1,), "SAME").var()
    ),
    "cumsum": lambda x: x.cumsum(1) + x.cumsum(0),
    "fft": lambda x: jnp.fft.rfft(x),
    "gather": lambda x: x[ROWS] * jnp.take_along_axis(x, (x > 0).astype(int), 1),
    "max": lambda x: x.max(0) + (x > 3).any() + x.min(),
    "pad": lambda x: jnp.pad(x, ((0, 0), (2, 4))) + 1,
    "random": lambda x: x + jax.random.uniform(jax.random.key(1), x.shape),
    "reduce_from": lambda x: lax.reduce(x, np.float32(5), lax.add, (0,)),
    "reshape": lambda x: x.reshape(8, 36) + x.reshape(2, 4, 3, 12).sum((0, 2)).sum(),
    "scan": lambda x: lax.scan(lambda c, row: (jnp.tanh(c + row), c @ row), x, x),
    "scatter": lambda x: x.at[ROWS].add(x).at[:, ROWS].max(x[:, :12]),
    "solve": lambda x: jnp.linalg.solve(x @ x.T + 20 * jnp.eye(12), x),
    "sort": lambda x: (jnp.sort(x, 0), lax.top_k(x, 3)),
    "update": lambda x: lax.dynamic_update_slice(x, 2 * x[:3], (x.argmax() % 9, 0)),
    "window": jax.grad(
        lambda x: lax.reduce_window(x, -jnp.inf, lax.max, (1, 2), (1, 2), "SAME").var()
    ),
}


@pytest.mark.parametrize("name", FUNCTIONS)
def test_sharded_ops_match_one_device(name):
    function = jax.jit(FUNCTIONS[name])
    want = function(jax.device_put(X, jax.devices("tenon_cpu")[0]))
    for spec in [P("x", "y"), P(("y", "x"))]:
        got = function(jax.device_put(X, NamedSharding(make_mesh(2, 3), spec)))
        jax.tree.map(lambda a, b: assert_allclose(a, b, atol=2e-5, rtol=1e-5), got, want)


def test_shard_map_over_some_axes_leaves_the_others_to_the_compiler():
    mesh = make_mesh(2, 2)

    @jax.jit
    @jax.shard_map(mesh=mesh, in_specs=P("x"), out_specs=P("x"), axis_names={"x"})
    def exchange(part):
        return lax.ppermute(part, "x", [(0, 1), (1, 0)]) + lax.psum(part.sum(1, keepdims=True), "x")

    result = exchange(jax.device_put(X, NamedSharding(mesh, P("x", "y"))))
    sums = np.tile(X.reshape(2, 6, 24).sum((0, 2)), 2)[:, None]
    assert_allclose(result, np.roll(X, 6, 0) + sums, atol=1e-5)
    assert result.sharding.shard_shape(X.shape) == (6, 12)


def test_the_compiled_text_is_that_of_one_device():
    x = jax.device_put(X, NamedSharding(make_mesh(2, 2), P("x", "y")))
    text = jax.jit(lambda v: v @ v.T).lower(x).compile().as_text()
    assert re.search(r"f32\[6,12\].* all-reduce\(", text)
    bucket = jax.jit(lambda v: (v.sum(0), (v * v).sum(0))).lower(x).compile().as_text()
    assert bucket.count(" all-reduce(") == 1
    for function in FUNCTIONS.values():
        assert "f32[6,12]" in jax.jit(function).lower(x).compile().as_text()


def test_an_unreduced_result_holds_addends():
    mesh = Mesh(make_mesh(2).devices, ("x",), axis_types=(jax.sharding.AxisType.Explicit,))
    with jax.set_mesh(mesh):
        x = jax.device_put(np.arange(4), P("x"))
        parts = jax.reshard(x, P(unreduced={"x"}))
        assert [s.data.tolist() for s in parts.addressable_shards] == [[0, 1, 0, 0], [0, 0, 2, 3]]
        assert jax.reshard(parts + parts, P()).tolist() == [0, 2, 4, 6]


def test_addends_pass_through_a_scan_and_are_summed_once():
    mesh = Mesh(make_mesh(2).devices, ("x",), axis_types=(jax.sharding.AxisType.Explicit,))

    def product(_, rows):
        addends = jnp.dot(rows.T, rows, out_sharding=P(unreduced={"x"}))
        return None, addends.astype(jnp.float32)

    @jax.jit
    def products(stack):
        addends = lax.scan(product, None, stack)[1]
        return jax.reshard(lax.scan(lambda _, layer: (None, -layer), None, addends)[1], P())

    stack = np.arange(24, dtype=np.float16).reshape(3, 4, 2) % 5
    with jax.set_mesh(mesh):
        x = jax.device_put(stack, P(None, "x"))
        assert_array_equal(products(x), -stack.swapaxes(1, 2) @ stack)
        assert products.lower(x).compile().as_text().count(" all-reduce(") == 1


def test_pmap():
    share = jax.pmap(lambda x: x / lax.psum(x, "i"), "i", devices=jax.devices("tenon_cpu")[:4])
    assert_allclose(share(np.arange(1.0, 5.0)), [0.1, 0.2, 0.3, 0.4], rtol=1e-6)


def exchange_rows(mesh, rows, *tables):
    @jax.jit
    @jax.shard_map(mesh=mesh, in_specs=P("x"), out_specs=P("x"))
    def exchange(rows, *tables):
        blank = jnp.full((6, 24), 9, rows.dtype) + 0 * rows[0]
        return lax.ragged_all_to_all(rows, blank, *(table[0] for table in tables), axis_name="x")

    return np.asarray(exchange(rows, *tables)).reshape(mesh.size, 6, 24)


def test_ragged_all_to_all_moves_the_rows_that_its_tables_name():
    counts = np.array([[1, 0, 3], [2, 2, 0], [0, 1, 1]])  # By sender and receiver.
    firsts, places = counts.cumsum(1) - counts, counts.cumsum(0) - counts + 1
    want = np.full((3, 6, 24), 9, np.float32)
    for (sender, receiver), count in np.ndenumerate(counts):
        rows = X[4 * sender + firsts[sender, receiver] :][:count]
        want[receiver, places[sender, receiver] :][:count] = rows
    assert_array_equal(exchange_rows(make_mesh(3), X, firsts, counts, places, counts.T), want)
    with pytest.raises(Exception, match="has 3 rows from row 4 on, in an array of 6 rows"):
        exchange_rows(make_mesh(3), X, firsts, counts, places + 3 * (counts == 3), counts.T)
    alone = exchange_rows(make_mesh(1), X, *np.array([2, 3, 1, 3])[:, None, None])
    assert_array_equal(alone[0, 1:4], X[2:5])


def test_collectives_in_a_bucket_give_their_own_results():
    @jax.jit
    @jax.shard_map(mesh=make_mesh(2), in_specs=P("x"), out_specs=P("x"))
    def exchange(part):
        large = jnp.tile(part, (50, 50))
        sums = [lax.psum(v, "x") for v in (part, large, part[:1, :5])]
        greatest = lax.pmax(part + sums[0], "x")
        gathered = [lax.all_gather(part + i, "x", axis=i, tiled=True) for i in (0, 1)]
        scattered = [lax.psum_scatter(part, "x", scatter_dimension=i, tiled=True) for i in (0, 1)]
        return sums, greatest, gathered, scattered

    top, bottom = X[:6], X[6:]
    total = top + bottom
    sums, greatest, gathered, scattered = exchange(X)
    for got, want in zip(sums, (total, np.tile(total, (50, 50)), total[:1, :5]), strict=True):
        assert_array_equal(got, np.tile(want, (2, 1)))
    assert_array_equal(greatest[6:], np.maximum(top + total, bottom + total))
    assert_array_equal(gathered[0][12:], X)
    assert_array_equal(gathered[1][6:], np.hstack([top, bottom]) + 1)
    assert_array_equal(scattered[0], total)
    assert_array_equal(scattered[1], np.vstack(np.hsplit(total, 2)))


def test_a_failure_on_one_device_fails_the_others():
    def check(part):
        if part[0, 0] == X[0, 0]:
            raise ValueError("only the first fails")
        return part

    @jax.shard_map(mesh=make_mesh(4), in_specs=P("x"), out_specs=P())
    def total(part):
        return lax.psum(jax.pure_callback(check, part, part) + 0 * part, "x")

    with pytest.raises(Exception, match="only the first fails"):
        jax.jit(total)(X).addressable_shards[3].data.block_until_ready()
    with pytest.raises(Exception, match="only the first fails"):
        jax.effects_barrier()
    assert_allclose(jax.jit(total)(X + 1), (X + 1).reshape(4, 3, 24).sum(0), atol=1e-5)


def train(python, tmp_path, strategy, **variables):
    """Each collective of a checked transformer step: its name, the shape it gives, and its note."""
    script = Path(__file__).with_name("sharded_transformer.py")
    memory = int(python(script, strategy, TENON_DUMP_DIR=tmp_path, **variables))
    (dump,) = tmp_path.glob("*sharded_step*/*partition.mlir")
    pattern = r"tensor<([\dx]*)\w+> = (all_\w+|reduce_scatter|collective_\w+)\("
    found = re.findall(pattern, dump.read_text())
    return memory, [(name, math.prod(map(int, size.split("x")[:-1]))) for size, name in found]


# Of the model in sharded_transformer.py.
LAYERS, WEIGHTS, ARRAYS, ACTIVATION = 2, 2 * 12 * 32 * 32 + 2 * 16 * 32, 2 * 6 + 2, 16 * 24 * 32


def test_data_parallel_training_only_sums_gradients(python, tmp_path):
    memory, collectives = train(python, tmp_path, "data")
    assert Counter(name for name, _ in collectives) == {"all_reduce": ARRAYS + 1}
    assert sum(size for _, size in collectives) == WEIGHTS + 1  # And the loss.
    assert memory == 4 * (WEIGHTS + 16 * 25 // 4)


def test_the_gradients_of_148_arrays_travel_in_buckets(python, tmp_path):
    script = """
        import jax, jax.numpy as jnp, numpy as np
        mesh = jax.sharding.Mesh(jax.devices(), ("x",))

        def array(*shape, spec=jax.P()):
            return jax.ShapeDtypeStruct(shape, np.float32, sharding=jax.NamedSharding(mesh, spec))

        def loss(layers, x):
            for weights, bias in layers:
                x = x @ weights + bias
            return x.mean()

        def step(layers, x):  # Of half a gigabyte of weights.
            return jax.tree.map(jnp.subtract, layers, jax.grad(loss)(layers, x))

        layers = [(array(1280, 1280), array(1280))] * 74
        jax.jit(step).lower(layers, array(8, 1280, spec=jax.P("x"))).compile()
    """
    python(script, JAX_PLATFORMS="tenon_cpu", TENON_CPU_DEVICES=8, TENON_DUMP_DIR=tmp_path)
    (plan,) = tmp_path.glob("*step*/*.plan")
    assert 0 < len(re.findall(r"external #\d+: all_reduce", plan.read_text())) <= 20


def test_sharded_weights_are_gathered_and_their_gradients_scattered(python, tmp_path):
    memory, collectives = train(python, tmp_path, "weights")
    sizes = Counter()
    for name, size in collectives:
        sizes[name] += size
    assert sizes.keys() == {"all_gather", "reduce_scatter", "all_reduce"}
    assert WEIGHTS <= sizes["all_gather"] <= 2 * WEIGHTS
    assert (sizes["reduce_scatter"], sizes["all_reduce"]) == (WEIGHTS // 4, 1)
    assert memory == WEIGHTS + 16 * 25


def test_tensor_parallel_training_only_sums_activations(python, tmp_path):
    memory, collectives = train(python, tmp_path, "tensor")
    # Attention and the perceptron each take one on the way forward, and one on the way back.
    assert collectives == [("all_reduce", ACTIVATION)] * 4 * LAYERS
    assert memory == 4 * (2 * 12 * 32 * 32 // 4 + 2 * 16 * 32 + 16 * 25)


def test_the_dump_shows_an_op_without_a_rule(python, tmp_path):
    script = """
        import jax, numpy as np
        mesh = jax.sharding.Mesh(jax.devices(), ("x",))
        x = jax.device_put(np.eye(64), jax.NamedSharding(mesh, jax.P("x")))
        print(jax.jit(jax.numpy.linalg.eigvalsh)(x).sum())
    """
    variables = {"JAX_PLATFORMS": "tenon_cpu", "TENON_CPU_DEVICES": 2, "TENON_DUMP_DIR": tmp_path}
    assert python(script, **variables) == "64.0\n"
    (dump,) = tmp_path.glob("*eigvalsh*/*partition.mlir")
    assert re.search("all_gather.*no rule divides stablehlo.custom_call", dump.read_text())
