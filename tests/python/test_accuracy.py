"""Long sums, subnormal numbers and signed zeros."""

import platform as host

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from numpy.testing import assert_allclose

LONG = 2**20

LONG_SUMS = {
    "sum": ((LONG,), lambda xp, x: x.sum()),
    "mean over a middle axis": ((5, LONG, 6), lambda xp, x: x.mean(1)),
    "mean of each band": ((3, 1024, 1024, 8), lambda xp, x: x.mean((1, 2))),
    "weighted sum of bands": ((8000, 3), lambda xp, x: x[:, 0].cumsum().clip(max=x[0, 0]) @ x),
    "running sum": ((LONG,), lambda xp, x: x.cumsum()),
    "running sums of columns": ((LONG // 4, 16), lambda xp, x: x.cumsum(0)),
    "product of matrices": ((8, LONG), lambda xp, x: x @ x.T),
    "product with a vector": ((LONG, 8), lambda xp, x: x[:, 0] @ x),
}


@pytest.mark.parametrize("name", LONG_SUMS)
def test_a_long_sum_of_equal_terms_is_accurate(device, name):
    shape, function = LONG_SUMS[name]
    x = np.full(shape, 0.1, np.float32)
    got = jax.jit(lambda x: function(jnp, x))(x)
    assert_allclose(got, function(np, x.astype(np.float64)), rtol=5e-5)


def test_a_choice_reaches_a_long_tail(device):
    weights = np.full(LONG, 1e-8, np.float32)
    weights[0] = 1
    draws = jax.random.choice(jax.random.key(0), LONG, (20_000,), p=weights / weights.sum())
    assert 150 < np.count_nonzero(draws) < 270  # A share of 1.04%, to four standard deviations.


# A capped instruction set compiles for processors that stall on subnormals, whichever this is.
CAPS = ["native", "avx2", "baseline"] if host.machine() == "x86_64" else ["native"]

PRODUCTS = """
import jax, numpy as np
jax.config.update("jax_enable_x64", True)
rng = np.random.default_rng(0)

def spread(dtype, shape, least, share=1.0):
    exponents = rng.uniform(least, 0, shape) * (rng.random(shape) < share)
    return (rng.choice([-1, 1], shape) * np.exp2(exponents)).astype(dtype)

def check(a, b, product=lambda a, b: a @ b):
    wide, info = np.longdouble, np.finfo(a.dtype)
    got, want = np.asarray(jax.jit(product)(a, b)), product(a.astype(wide), b.astype(wide))
    scale = product(np.abs(a).astype(wide), np.abs(b).astype(wide))
    bound = 20 * info.eps * scale + b.shape[0] * wide(info.smallest_subnormal) / 2
    assert (np.abs(got - want) <= bound).all(), (a.dtype, a.shape, b.shape)

for dtype in (np.float32, np.float64):
    least = np.log2(np.finfo(dtype).smallest_subnormal)
    rows = np.exp2(np.linspace(least, 0, 131)).astype(dtype)[:, None]
    a, b = spread(dtype, (131, 700), -4), spread(dtype, (700, 70), -4)
    check(a * rows, b)  # Results of every size.
    check(a * rows, b * dtype(2.0 ** (-least * 0.8)))  # Too large to lift.
    check(spread(dtype, (131, 700), least), spread(dtype, (700, 70), least))
    check(spread(dtype, (131, 700), least, share=1e-3), b)  # Too rare for a sample.
    check((a * rows).T.copy(), b, lambda a, b: a.T @ b)
    check(np.tile(a * rows, (4, 3)), np.tile(b[:, :2], (3, 1)))
    check(np.tile(a * rows, (4, 1)), b[:, 0])
"""


@pytest.mark.parametrize("cap", CAPS)
def test_a_product_keeps_subnormal_factors_and_results(python, cap):
    python(PRODUCTS, JAX_PLATFORMS="tenon_cpu", TENON_CPU_FEATURES=cap)


@pytest.mark.parametrize("cap", CAPS)
def test_a_quotient_by_one_divisor_is_right_to_the_last_bit(python, cap):
    script = """
import jax, numpy as np
rng = np.random.default_rng(0)
special = np.array([0, -0.0, np.inf, -np.inf, np.nan, 1e-45, 3e38], np.float32)
def numbers(count, small):
    anything = rng.integers(0, 2**32, count, np.uint32).view(np.float32)
    return np.concatenate([special, anything, small.astype(np.float32)])
x = numbers(2000, np.arange(2000) * 2.0**-149)  # Some of these give ties.
y = numbers(200, np.arange(200))[:, None]
got = np.asarray(jax.jit(lambda x, y: x / y)(x, y))
with np.errstate(all="ignore"):
    want = x / y
print(((got.view(np.uint32) == want.view(np.uint32)) | np.isnan(got) & np.isnan(want)).all())
"""
    assert python(script, JAX_PLATFORMS="tenon_cpu", TENON_CPU_FEATURES=cap) == "True\n"


@pytest.mark.parametrize(("setting", "kept"), [("keep", 1 << 20), ("flush", 0)])
def test_subnormals_are_flushed_only_when_asked(python, setting, kept):
    script = """
import jax, numpy as np
squares = jax.jit(lambda x: x * x)(np.full(1 << 20, 1e-20, np.float32))
print(np.count_nonzero(squares), np.float32(1e-20) ** 2 > 0)
"""
    output = python(script, JAX_PLATFORMS="tenon_cpu", TENON_SUBNORMALS=setting, TENON_THREADS=3)
    assert output == f"{kept} True\n"


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("repeats", [1, 40])
def test_extremes_spread_nan_and_order_zeros(device, dtype, repeats):
    ordered = np.array([-np.inf, -3, -1e-40, -0.0, 0.0, 1e-40, 3, np.inf, np.nan], dtype)
    first, second = (np.tile(i.ravel(), repeats) for i in np.indices((9, 9)))
    is_nan = np.maximum(first, second) == 8
    with jax.enable_x64():
        for ours, of_places in ((jnp.minimum, np.minimum), (jnp.maximum, np.maximum)):
            got = np.asarray(ours(ordered[first], ordered[second]))
            want = ordered[of_places(first, second)]
            assert np.isnan(got[is_nan]).all()
            assert got[~is_nan].tobytes() == want[~is_nan].tobytes()


def test_the_greatest_few_are_found_among_signed_zeros(device):
    x = np.array([-0.0, 0.0, -2, 5, -np.inf, 0.0, -0.0, -1e-40, 1e-40], np.float32)
    _, places = jax.lax.approx_max_k(x, 8)
    assert places.tolist() == [3, 8, 0, 1, 5, 6, 7, 2]
