"""Pallas kernels, compiled without `interpret=True`."""

import functools

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax import lax
from jax.experimental import pallas as pl
from jax.experimental.pallas import tpu as pltpu
from jax.sharding import PartitionSpec
from numpy.testing import assert_allclose, assert_array_equal

pytestmark = pytest.mark.usefixtures("device")

X = np.arange(48, dtype=np.float32).reshape(6, 8)
ROWS = pl.BlockSpec((2, 8), lambda i: (i, 0))


def by_rows(kernel, inputs=1, **options):
    return pl.pallas_call(
        kernel, jax.typeof(X), grid=(3,), in_specs=[ROWS] * inputs, out_specs=ROWS, **options
    )


def count_loops(function, *arguments):
    return jax.jit(function).lower(*arguments).as_text().count("stablehlo.while")


def double(x, out):
    out[...] = 2 * x[...]


def test_independent_blocks_need_no_loop():
    def kernel(x, mask, out):
        out[...] = jnp.where(mask[...], x[...] * pl.num_programs(0), pl.program_id(0))

    call, mask = by_rows(kernel, inputs=2), X % 3 == 0
    assert_array_equal(call(X, mask), np.where(mask, X * 3, X // 16))
    assert count_loops(call, X, mask) == 0


def test_needs_no_promotion_that_the_user_forbids():
    with jax.numpy_rank_promotion("raise"), jax.numpy_dtype_promotion("strict"):
        assert_array_equal(by_rows(double)(X), 2 * X)


@pytest.mark.parametrize("semantics", [None, ("parallel", "parallel", "arbitrary")])
def test_a_product_accumulates_in_scratch(semantics):
    def kernel(a, b, out, total):
        @pl.when(pl.program_id(2) == 0)
        def _():
            total[...] = jnp.zeros_like(total)

        total[...] += a[...] @ b[...]
        out[...] = total[...]

    call = pl.pallas_call(
        kernel,
        jax.ShapeDtypeStruct((6, 6), X.dtype),
        grid=(3, 2, 2),
        in_specs=[
            pl.BlockSpec((2, 4), lambda i, j, k: (i, k)),
            pl.BlockSpec((4, 3), lambda i, j, k: (k, j)),
        ],
        out_specs=pl.BlockSpec((2, 3), lambda i, j, k: (i, j)),
        scratch_shapes=[pltpu.VMEM((2, 3), X.dtype)],
        compiler_params=pltpu.CompilerParams(dimension_semantics=semantics),
    )
    assert_array_equal(call(X, X.T), X @ X.T)
    assert count_loops(call, X, X.T) == (1 if semantics else 3)


def test_scratch_carries_a_value_between_distinct_blocks():
    def kernel(x, out, total):
        total[...] = jnp.where(pl.program_id(0) == 0, 0, total[...]) + x[...]
        out[...] = total[...]

    call = by_rows(kernel, scratch_shapes=[pltpu.VMEM((2, 8), X.dtype)])
    want = X.reshape(3, 2, 8).cumsum(0).reshape(6, 8)
    assert_array_equal(jax.vmap(call)(np.stack([X, -X])), [want, -want])


def test_the_place_in_the_grid_is_known_inside_loops_and_branches():
    def kernel(x, out):
        out[...] = lax.fori_loop(0, 3, lambda _, v: v + pl.program_id(0), x[...])
        out[...] = lax.fori_loop(0, pl.program_id(0), lambda _, v: v + pl.program_id(0), out[...])

        @pl.when(pl.program_id(0) == 1)
        def _():
            out[...] *= -pl.program_id(0)

    i = X // 16
    assert_array_equal(by_rows(kernel)(X), (X + 3 * i + i * i) * np.where(i == 1, -1, 1))


@pytest.mark.parametrize(
    ("grid", "block", "reads", "writes"),
    [
        ((2, 3), (4, 3), lambda i, j: (i, j), lambda i, j: (i, j)),  # Blocks overhang.
        ((2, 2), (3, 4), lambda i, j: (j, i), lambda i, j: (i, j)),
        ((6,), (None, 8), lambda i: (i // 2, 0), lambda i: (i, 0)),
        ((6,), (None, 8), lambda i: (i, 0), lambda i: (5 - i, 0)),
        ((2,), (2, 2), lambda i: (i, i), lambda i: (i, i)),  # Most is never written.
        ((3,), (pl.Element(2, (1, 1)), 8), lambda i: (2 * i + 1, 0), lambda i: (2 * i + 1, 0)),
    ],
)
def test_blocks_lie_where_the_interpreter_has_them(grid, block, reads, writes):
    specs = {"in_specs": [pl.BlockSpec(block, reads)], "out_specs": pl.BlockSpec(block, writes)}
    call = functools.partial(pl.pallas_call, double, jax.typeof(X), grid=grid, **specs)
    assert_array_equal(call()(X), call(interpret=True)(X))


def test_an_aliased_output_keeps_what_a_dynamic_grid_does_not_reach():
    spec = functools.partial(
        pltpu.PrefetchScalarGridSpec,
        num_scalar_prefetch=1,
        in_specs=[pl.BlockSpec((None, 8), lambda i, rows: (rows[i], 0))],
        out_specs=pl.BlockSpec((None, 8), lambda i, rows: (rows[i], 0)),
    )

    @jax.jit
    def double_rows(count, rows):
        return pl.pallas_call(
            lambda _, x, out: double(x, out),
            jax.typeof(X),
            grid_spec=spec(grid=(count,)),
            input_output_aliases={1: 0},
        )(rows, X)

    assert_array_equal(double_rows(2, np.array([4, 1, 0])), X * np.c_[[1, 2, 1, 1, 2, 1]])


def test_large_values_are_batched_a_few_at_a_time():
    def kernel(x, out):
        pairs = x[...][:, None] * x[...]
        out[...] = jnp.sort(pairs)[:, -1]

    block = pl.BlockSpec((1024,), lambda i: i)
    x = jax.ShapeDtypeStruct((64 * 1024,), np.float32)
    call = pl.pallas_call(kernel, x, grid=(64,), in_specs=[block], out_specs=block)
    assert "tensor<4x1024x1024xf32>" in jax.jit(call).lower(x).as_text()


def test_a_kernel_serves_as_a_custom_gradient():
    def backward(x, cotangent, out):
        out[...] = cotangent[...] / x[...]

    log = jax.custom_vjp(by_rows(lambda x, out: out.set(jnp.log(x[...]))))
    log.defvjp(lambda x: (log(x), x), lambda x, g: (by_rows(backward, inputs=2)(x, g),))
    value, gradient = jax.value_and_grad(lambda x: log(x).sum())(X + 1)
    assert_allclose(value, np.log(X + 1).sum(), rtol=1e-6)
    assert_allclose(gradient, 1 / (X + 1), rtol=1e-6)


def test_a_kernel_runs_on_each_shard(platform):
    devices = jax.devices(platform)[:2]
    mesh = jax.sharding.Mesh(devices, "d")
    spec, x = PartitionSpec("d"), np.tile(X, (len(devices), 1))
    sharded = jax.shard_map(
        by_rows(double), mesh=mesh, in_specs=spec, out_specs=spec, check_vma=False
    )
    assert_array_equal(jax.jit(sharded)(x), 2 * x)


def test_a_kernel_prints_once_for_each_point_that_asks(capsys):
    def kernel(x, out):
        pl.when(pl.program_id(0) > 0)(lambda: pl.debug_print("{}", x[0, 0]))
        double(x, out)

    by_rows(kernel)(X).block_until_ready()
    jax.effects_barrier()
    assert capsys.readouterr().out.split() == ["16.0", "32.0"]


def test_a_kernel_runs_on_each_core_of_a_mesh():
    def kernel(x, out, block):
        rows = pl.ds(3 * lax.axis_index("core"), 3)
        pltpu.sync_copy(x.at[rows], block)
        block[...] += lax.axis_index("core")
        pltpu.sync_copy(block, out.at[rows])

    mesh = pltpu.TensorCoreMesh(axis_name="core", num_cores=2)
    call = pl.kernel(kernel, jax.typeof(X), mesh=mesh, scratch_types=[pltpu.VMEM((3, 8), X.dtype)])
    assert_array_equal(call(X), X + X // 24)


def test_one_vendor_s_primitive_is_named():
    def seeded(x, out):
        pltpu.prng_seed(1)
        double(x, out)

    with pytest.raises(NotImplementedError, match=r"test_pallas.py.*seeded uses .* 'prng_seed'"):
        by_rows(seeded)(X)
