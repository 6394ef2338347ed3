"""Checks products of narrow factors against f64, on the matrix unit that the environment names."""

import ctypes
import sys

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

rng = np.random.default_rng(0)
BF16 = jnp.bfloat16


def numbers(dtype, shape):
    if dtype in (BF16, np.float16):  # All positive, so that a narrow sum would soon stop growing.
        return rng.uniform(0.1, 1, shape).astype(dtype)
    limits = jnp.iinfo(dtype)
    return rng.integers(limits.min, limits.max, shape, endpoint=True).astype(dtype)


def check(product, *factors):
    """`product` takes the type of its sums, and then the factors."""
    is_float = factors[0].dtype in (BF16, np.float16)
    got = jax.jit(product, static_argnums=0)(np.float32 if is_float else np.int32, *factors)
    with jax.enable_x64(), jax.default_device(jax.devices("cpu")[0]):
        want = np.asarray(product(np.float64, *(x.astype(np.float64) for x in factors)))
    if is_float:
        np.testing.assert_allclose(got, want, rtol=1e-5, atol=2.0**-149 * factors[1].shape[0])
    else:
        np.testing.assert_array_equal(got, want.astype(np.int64).astype(np.int32))


def einsum(form):
    return lambda sums, a, b: jnp.einsum(form, a, b, preferred_element_type=sums)


def widened(sums, a, b):
    return a.astype(sums) @ b.astype(sums)


def convolution(stride, dilation):
    def product(sums, x, w):
        window = (stride, stride), ((1, 1), (2, 0)), (dilation, dilation), None
        return lax.conv_general_dilated(
            x, w, *window, ("NHWC", "HWIO", "NHWC"), preferred_element_type=sums
        )

    return product


CASES = [
    (einsum("ik,kj->ij"), (64, 128), (128, 64)),
    (einsum("ik,kj->ij"), (301, 77), (77, 290)),
    (einsum("ik,kj->ij"), (9, 6002), (6002, 17)),
    (einsum("ik,kj->ij"), (300, 200), (200, 3)),
    (einsum("ik,kj->ij"), (6, 160), (160, 22000)),
    (einsum("ik,jk->ij"), (70, 1400), (33, 1400)),
    (einsum("ki,kj->ji"), (130, 50), (130, 45)),
    (einsum("ibk,jbk->bij"), (20, 3, 36), (40, 3, 36)),
    (lambda sums, a, b: einsum("ik,kj->ij")(sums, a[:, 1:-3], b) * 2 + 1, (40, 68), (64, 40)),
    (widened, (40, 96), (96, 50)),
    (convolution(1, 1), (2, 9, 10, 40), (3, 3, 40, 24)),
    (convolution(2, 1), (1, 11, 11, 67), (3, 3, 67, 35)),
    (convolution(1, 2), (1, 6, 6, 32), (3, 3, 32, 16)),
]


def check_integers():
    for product, *shapes in CASES:
        check(product, *(numbers(np.int8, shape) for shape in shapes))
    for first, second in [(np.uint8, np.int8), (np.int8, jnp.int4), (np.int16, np.int16)]:
        check(widened, numbers(first, (33, 100)), numbers(second, (100, 70)))


def check_floats():
    for product, *shapes in CASES:
        check(product, *(numbers(BF16, shape) for shape in shapes))
    # Subnormal factors, subnormal results, and one tiny element among ordinary ones.
    a, b = (numbers(BF16, shape).astype(np.float64) for shape in [(40, 70), (70, 50)])
    lone = np.zeros_like(a)
    lone[17, 69] = 2.0**-130
    for x, y in [(a * 2.0**-128, b * 2.0**100), (a * 2.0**-70, b * 2.0**-70), (lone, b * 2.0**60)]:
        check(einsum("ik,kj->ij"), x.astype(BF16), y.astype(BF16))
        check(einsum("ki,kj->ij"), y.astype(BF16), x.T.astype(BF16))


def convolution_gradient(sums, x, slopes):
    """With respect to the filter, so that the batch and the image are summed."""
    form = (1, 1), ((1, 1), (1, 1)), None, None, ("CHWN", "IHWO", "HWNC")
    return lax.conv_general_dilated(x, slopes, *form, preferred_element_type=sums)


def check_on_simulator(library, *types):
    """Each case also has to reach the matrix units."""
    count = ctypes.CDLL(library).tenon_sim_counter
    check(einsum("ik,kj->ij"), *numbers(np.int8, (2, 64, 64)))  # The units check themselves first.
    cases = [
        *(CASES[number] for number in (0, 1, 2, 6, 7, 8, 9, 11)),
        (convolution_gradient, (2, 8, 8, 24), (2, 8, 8, 40)),
    ]
    largest_tile = (einsum("ik,kj->ij"), (2000, 40), (40, 1016))
    for dtype in map(jnp.dtype, types):
        for product, *shapes in [*cases, largest_tile] if dtype == BF16 else cases:
            before = count(b"matrix_steps")
            check(product, *(numbers(dtype, shape) for shape in shapes))
            assert count(b"matrix_steps") > before, (dtype, shapes)


if __name__ == "__main__":
    checks = {"integers": check_integers, "floats": check_floats, "simulator": check_on_simulator}
    checks[sys.argv[1]](*sys.argv[2:])
