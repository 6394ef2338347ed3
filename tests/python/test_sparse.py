"""Products with a BCSR matrix."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax.experimental import sparse
from numpy.testing import assert_allclose, assert_array_equal

RNG = np.random.default_rng(0)


def small_integers(dtype, *shape):
    return RNG.integers(-3, 4, shape).astype(dtype)


def uneven_matrix(dtype, rows, columns):
    """Its rows run from empty to full, and its entries are followed by unused ones."""
    density = RNG.choice([0, 0.02, 0.1, 1], (rows, 1), p=[0.3, 0.3, 0.38, 0.02])
    dense = small_integers(dtype, rows, columns) * (RNG.random((rows, columns)) < density)
    return dense, sparse.BCSR.fromdense(dense, nse=np.count_nonzero(dense) + 7)


@pytest.mark.parametrize("dtype", [np.float32, np.float16, np.int32, np.complex64])
@pytest.mark.parametrize("width", [(), (3,), (70,)])
def test_matches_the_dense_product(device, width, dtype):
    dense, matrix = uneven_matrix(dtype, 700, 300)
    x = small_integers(dtype, 300, *width)
    assert_array_equal(jax.jit(lambda m, x: m @ x)(matrix, x), dense @ x)


@pytest.mark.parametrize(("summed", "subscripts"), [(1, "ij,ajb->iab"), (0, "ij,aib->jab")])
def test_sums_over_any_axes(device, summed, subscripts):
    dense, matrix = uneven_matrix(np.float32, 40, 40)
    x = small_integers(np.float32, 2, 40, 3)
    result = sparse.bcsr_dot_general(matrix, x, dimension_numbers=(([summed], [1]), ([], [])))
    assert_array_equal(result, np.einsum(subscripts, dense, x))


def test_has_a_gradient_and_a_batch(device):
    dense, matrix = uneven_matrix(np.float32, 40, 30)
    x = small_integers(np.float32, 5, 30)
    gradients = jax.vmap(jax.grad(lambda x: jnp.square(matrix @ x).sum()))(x)
    assert_allclose(gradients, 2 * x @ dense.T @ dense)


def test_needs_no_promotion_that_the_user_forbids(device):
    dense, matrix = uneven_matrix(np.float32, 41, 30)
    x = small_integers(np.float32, 30, 2)
    with jax.numpy_rank_promotion("raise"), jax.numpy_dtype_promotion("strict"):
        assert_array_equal(matrix @ x, dense @ x)


def test_an_infinity_stays_in_its_row(device):
    data = np.array([1, np.inf, 2, np.nan], np.float32)  # No row holds the last.
    matrix = sparse.BCSR((data, np.array([0, 1, 0, 0]), np.array([0, 1, 2, 2, 3])), shape=(4, 2))
    assert_array_equal(matrix @ np.ones(2, np.float32), [1, np.inf, 0, 2])


def test_stores_no_term(device):
    _, matrix = uneven_matrix(np.float32, 700, 300)
    compiled = jax.jit(lambda m, x: m @ x).lower(matrix, np.ones((300, 64), np.float32)).compile()
    assert compiled.memory_analysis().temp_size_in_bytes < matrix.nse * 64
