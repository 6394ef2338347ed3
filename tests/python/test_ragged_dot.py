"""Each group of a ragged product is multiplied alone."""

import jax
import numpy as np
import pytest
from jax import lax
from jax.sharding import Mesh, NamedSharding, PartitionSpec
from numpy.testing import assert_allclose

RNG = np.random.default_rng(0)
EXTENTS = {"b": 2, "c": 3, "k": 12, "n": 10}

# In einsum's notation, with `r` ragged and `g` the groups: the operands, the sizes and the result.
MODES = {
    "rows": ("rk", "gkn", "g", "rn"),
    "rows_transposed": ("kr", "ngk", "g", "rn"),
    "rows_in_a_batch": ("brk", "gbkn", "bg", "brn"),
    "rows_that_a_batch_shares": ("rbk", "gbkn", "g", "brn"),
    "rows_after_a_free_axis": ("crk", "gkn", "cg", "crn"),
    "sums": ("rk", "rn", "g", "gkn"),
    "sums_in_a_batch": ("bkr", "brn", "bg", "gbkn"),
    "sums_that_a_batch_shares": ("bkr", "brn", "g", "gbkn"),
    "sums_after_a_summed_axis": ("kcr", "crn", "cg", "gkn"),
    "sums_before_a_summed_axis": ("krc", "crn", "g", "gkn"),
}


def ragged_dot(mode, lhs, rhs, sizes):
    left, right, _, result = MODES[mode]
    shared = [axis for axis in left if axis in right]
    summed, batch = [a for a in shared if a not in result], [a for a in shared if a in result]
    pairs = [
        tuple([side.index(a) for a in axes] for side in (left, right)) for axes in (summed, batch)
    ]
    groups = [right.index("g")] if "g" in right else []
    numbers = lax.RaggedDotDimensionNumbers(tuple(pairs), [left.index("r")], groups)
    return lax.ragged_dot_general(lhs, rhs, sizes, numbers)


def expected(mode, lhs, rhs, sizes):
    left, right, outer, result = MODES[mode]
    ends = sizes.cumsum(-1)[..., None]
    positions = np.arange(lhs.shape[left.index("r")])
    holds = (ends - sizes[..., None] <= positions) & (positions < ends)
    return np.einsum(f"{left},{right},{outer}r->{result}", lhs, rhs, holds.astype(np.float64))


def arguments(mode, ragged, groups, dtype=np.float32, **extents):
    """Uneven groups, some of them empty, that leave the end of the ragged axis out."""
    extents = EXTENTS | {"r": ragged, "g": groups} | extents
    left, right, outer, _ = ([extents[axis] for axis in axes] for axes in MODES[mode])
    shares = RNG.dirichlet(np.full(groups, 0.4), outer[:-1])
    sizes = RNG.multinomial(ragged - ragged // 10, shares).astype(np.int32)
    return RNG.integers(-4, 5, left).astype(dtype), RNG.integers(-4, 5, right).astype(dtype), sizes


@pytest.mark.parametrize(("ragged", "groups"), [(150, 5), (7, 20), (33, 1)])
@pytest.mark.parametrize("mode", MODES)
def test_matches_numpy(device, mode, ragged, groups):
    operands = arguments(mode, ragged, groups)
    assert_allclose(ragged_dot(mode, *operands), expected(mode, *operands))


@pytest.mark.parametrize("dtype", [np.int32, np.float16, np.complex64])
@pytest.mark.parametrize("mode", ["rows", "sums"])
def test_takes_any_type(device, mode, dtype):
    operands = arguments(mode, 50, 3, dtype)
    assert_allclose(ragged_dot(mode, *operands), expected(mode, *operands))


@pytest.mark.parametrize("mode", ["rows", "sums"])
def test_groups_end_with_the_axis(device, mode):
    lhs, rhs, _ = arguments(mode, 50, 4)
    result = ragged_dot(mode, lhs, rhs, np.array([20, -5, 2**31 - 1, 2**31 - 1], np.int32))
    assert_allclose(result, expected(mode, lhs, rhs, np.array([20, 0, 30, 0])))


def test_a_ragged_batch_is_a_plain_product(device):
    lhs, rhs = RNG.integers(5, size=(2, 6, 4, 4)).astype(np.float32)
    numbers = lax.RaggedDotDimensionNumbers((([2], [1]), ([0], [0])), [0], [])
    assert_allclose(lax.ragged_dot_general(lhs, rhs, np.array([2, 4]), numbers), lhs @ rhs)


def test_an_infinity_stays_in_its_group(device):
    def outputs(lhs, rhs):
        result, pullback = jax.vjp(lambda x, w: lax.ragged_dot(x, w, sizes), lhs, rhs)
        return [np.isfinite(x).reshape(len(x), -1).all(1) for x in (result, *pullback(result))]

    sizes = np.array([13, 22, 9], np.int32)
    lhs, rhs = np.ones((50, 12), np.float32), np.ones((3, 12, 10), np.float32)
    lhs[20, 3] = lhs[47, 0] = rhs[1, 0, 0] = np.inf
    rows, lhs_gradient, rhs_gradient = outputs(lhs, rhs)
    outside = [not 13 <= row < 35 for row in range(50)]
    assert rows.tolist() == lhs_gradient.tolist() == outside
    assert rhs_gradient.tolist() == [True, False, True]


@pytest.mark.parametrize("mode", ["rows", "sums"])
def test_the_work_is_that_of_one_product(device, mode):
    operands = arguments(mode, 4096, 16, k=64, n=64)
    compiled = jax.jit(ragged_dot, static_argnums=0).lower(mode, *operands).compile()
    assert compiled.cost_analysis()["flops"] <= 2 * (2 * 4096 * 64 * 64)


@pytest.mark.parametrize("axis", "brkng")
@pytest.mark.parametrize("mode", ["rows_in_a_batch", "sums_in_a_batch"])
def test_any_axis_may_be_sharded(platform, mode, axis):
    if len(jax.devices(platform)) < 2:
        pytest.skip("needs two devices")
    mesh = Mesh(jax.devices(platform)[:2], axis)
    operands = arguments(mode, 40, 4)
    shardings = [
        NamedSharding(mesh, PartitionSpec(*(a if a == axis else None for a in axes)))
        for axes in MODES[mode][:3]
    ]
    result = jax.jit(ragged_dot, static_argnums=0)(mode, *jax.device_put(list(operands), shardings))
    assert_allclose(result, expected(mode, *operands))
