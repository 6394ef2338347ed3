"""Faults that users of StableHLO runtimes report, each as a self-checking JAX program.

Expected values come from NumPy, the StableHLO specification or arithmetic, never from another
back end.
"""

import jax
import jax.numpy as jnp
import ml_dtypes
import numpy as np
import pytest
from jax import lax
from jax.experimental import serialize_executable
from numpy.testing import assert_allclose, assert_array_equal

pytestmark = pytest.mark.usefixtures("device", "embedded_constants")


@pytest.fixture
def embedded_constants():
    """Keeps captured arrays in the program; JAX would pass the large ones as arguments."""
    option = "jax_embedded_constants_max_bytes"
    before = jax.config.values[option]
    jax.config.update(option, 1 << 30)
    yield
    jax.config.update(option, before)


def small_integers(seed, shape, dtype=np.float32):
    """Values in [-4, 4]: their sums and products are exact in any order of evaluation."""
    return np.random.default_rng(seed).integers(-4, 5, shape).astype(dtype)


# Aborts


@pytest.mark.parametrize(
    ("shape", "axis"), [((2, 1, 3, 2, 8, 8, 16), 3), ((5, 1, 2, 3, 4, 8, 16), 2), ((2,) * 12, 5)]
)
def test_high_rank_product_reduction(shape, axis):
    """A product summed over one axis gives NumPy's result at any rank, size-1 axes included."""
    a, b = small_integers(1, shape), small_integers(2, shape)
    assert_array_equal(jax.jit(lambda p, q: (p * q).sum(axis))(a, b), (a * b).sum(axis))


def test_zero_size_arrays():
    """Arrays with a zero-length axis transfer, pass through loops and reduce to the identity."""
    for dtype in (np.uint8, np.bool_, np.float32, np.complex64):
        assert np.asarray(jnp.ones((2, 0, 5), dtype)).shape == (2, 0, 5)

    @jax.jit
    def f(empty, full, no_indices):
        carried = lax.fori_loop(0, 3, lambda _, c: (c[0] * 2, c[1] + 1), (empty, full))
        return (
            empty @ empty.T,
            empty.prod(1),
            jnp.sort(empty),
            jnp.concatenate([empty, full], 1),
            lax.pad(empty, 7.0, [(0, 0, 0), (1, 1, 0)]),
            full[no_indices],
            full.at[no_indices].add(1),
            *carried,
        )

    empty, full = np.zeros((3, 0), np.float32), small_integers(3, (3, 2))
    expected = (
        np.zeros((3, 3)),
        np.ones(3),
        empty,
        full,
        np.full((3, 2), 7),
        full[:0],
        full,
        empty,
        full + 3,
    )
    for got, want in zip(f(empty, full, np.zeros(0, np.int32)), expected, strict=True):
        assert got.shape == want.shape
        assert_array_equal(got, want)


@pytest.mark.parametrize("dtype", [np.int8, np.int32, np.int64])
def test_integer_division_edges(dtype):
    """x / 0 and MIN / -1 do not trap and leave the other elements exact.

    The specification leaves their values open; they are the same for constants and arguments.
    """

    def both(p, q):
        return jnp.stack([lax.div(p, q), lax.rem(p, q)])

    low = np.iinfo(dtype).min
    a = np.array([9, -9, 0, low, low, -17, 17, low] * 9, dtype)
    b = np.array([0, 0, 0, -1, 3, 5, -5, low] * 9, dtype)
    with jax.enable_x64(True):
        got = np.asarray(jax.jit(both)(a, b))
        assert_array_equal(jax.jit(lambda p: both(p, b))(a), got, err_msg="constant divisor")
        assert_array_equal(jax.jit(lambda: both(a, b))(), got, err_msg="both constant")
    for i, (p, q) in enumerate(zip(a.tolist(), b.tolist(), strict=True)):
        if q != 0 and (p, q) != (low, -1):
            quotient = abs(p) // abs(q) * (1 if (p < 0) == (q < 0) else -1)
            assert got[:, i].tolist() == [quotient, p - quotient * q], (p, q)


# Wrong results


def test_max_min_with_nan_and_signed_zero():
    """maximum and minimum are IEEE 754's at any length: NaN propagates and -0 < +0."""

    def both(v):
        return jnp.stack([v.max(), v.min()])

    for length in (3, 70, 5000, 300_000):
        for position in (0, length // 2, length - 1):
            x = small_integers(length, length)
            x[position] = np.nan
            assert np.isnan(jax.jit(both)(x)).all(), f"NaN at {position} of {length} is lost"
            zeros = np.full(length, -0.0, np.float32)
            zeros[position] = 0.0
            assert np.signbit(jax.jit(both)(zeros)).tolist() == [False, True], (
                f"+0 at {position} of {length}"
            )
    constant = np.array([2, np.nan, -1], np.float32)
    assert np.isnan(jax.jit(lambda: both(jnp.asarray(constant)))()).all(), (
        "NaN in a constant is lost"
    )


def test_subnormal_operands_and_results(device):
    """Arithmetic follows IEEE 754, as the specification says: subnormals are not read as zero."""
    if hasattr(device, "subnormals"):
        pytest.skip("its driver flushes them")
    x = np.ldexp(np.float32([1, 3, 5, 7]), [-149, -140, -135, -130])
    scale = np.full(4, 2.0**100, np.float32)
    positive, scaled, doubled, logarithm = jax.jit(lambda v, s: (v > 0, v * s, v + v, jnp.log(v)))(
        x, scale
    )
    assert_array_equal(positive, True)
    assert_array_equal(scaled, x * scale)
    assert_array_equal(doubled, x + x)
    assert_allclose(logarithm, np.log(x.astype(np.float64)), rtol=1e-6)


def test_scatter_bounds_with_narrow_indices():
    """Scatter applies an update exactly when its index is in bounds, whatever the index type."""
    numbers = lax.ScatterDimensionNumbers((), (0,), (0,))
    scatter = jax.jit(lambda x, i, u: lax.scatter_add(x, i, u, numbers, mode="drop"))
    for size, dtype, indices in [
        (520, np.uint8, [150]),
        (260, np.int8, [90]),
        (66_000, np.int16, [12_345]),
        (520, np.uint8, [255, 128, 255]),
        (40, np.int8, [-1, 39, 40, 127, -128]),
        (40, np.uint32, [2**32 - 1, 7, 2**31]),
    ]:
        want = np.zeros(size, np.int32)
        np.add.at(want, [i for i in indices if 0 <= i < size], 1)
        got = scatter(
            np.zeros(size, np.int32),
            np.array(indices, dtype)[:, None],
            np.ones(len(indices), np.int32),
        )
        assert_array_equal(got, want, err_msg=f"{dtype.__name__} indices {indices} into {size}")


def test_more_than_two_to_the_31_elements(device):
    """Offsets are 64-bit: the far end of a 2 GiB array is written, reduced and read."""
    if hasattr(device, "largest_buffer"):
        pytest.skip("its driver limits a buffer")
    rows, columns = 2**16 + 3, 2**15
    row_part, column_part = (
        (np.arange(rows) % 101).astype(np.uint8),
        (np.arange(columns) % 89).astype(np.uint8),
    )
    x = jax.jit(lambda r, c: r[:, None] + c)(row_part, column_part)
    x = jax.jit(lambda v, i: v.at[i, 5].set(250), donate_argnums=0)(x, rows - 2)
    peaks, last = jax.jit(lambda v, i: (v.max(1), v[i]))(x, rows - 1)
    want = row_part + 88
    want[rows - 2] = 250
    assert_array_equal(peaks, want)
    assert_array_equal(last, row_part[-1] + column_part)


def test_narrow_types_as_constants_and_arguments():
    """bool, int4 and float8 values mean the same as constants and as arguments."""
    nibbles = (np.arange(35).reshape(5, 7) * 3 % 16 - 8).astype(np.int8)
    packed = np.array([0x1F, 0x80, 0x7A], np.uint8)
    codes = np.arange(256, dtype=np.uint8)
    f8 = ml_dtypes.float8_e4m3fn
    unrounded = np.linspace(-447, 447, 1001).astype(np.float32)
    for name, f, x, want in [
        ("bool", lambda v: (~v).astype(np.int32), nibbles > 0, nibbles <= 0),
        ("int4", lambda v: v.T.astype(np.int32), nibbles.astype(ml_dtypes.int4), nibbles.T),
        (
            "u8 as int4",
            lambda v: jnp.sort(lax.bitcast_convert_type(v, jnp.int4).astype(np.int8)),
            packed,
            [[-1, 1], [-8, 0], [-6, 7]],
        ),  # sorted, because the order of the halves is the implementation's choice
        (
            "from f8",
            lambda v: v.astype(np.float32),
            codes.view(f8),
            codes.view(f8).astype(np.float32),
        ),
        (
            "through f8",
            lambda v: v.astype(f8).astype(np.float32),
            unrounded,
            unrounded.astype(f8).astype(np.float32),
        ),
    ]:
        assert_array_equal(jax.jit(f)(x), want, err_msg=f"{name}, argument")
        assert_array_equal(
            jax.jit(lambda f=f, x=x: f(jnp.asarray(x)))(), want, err_msg=f"{name}, constant"
        )


def test_complex_magnitude_at_the_extremes():
    """Complex abs, divide and sqrt avoid needless overflow; abs is infinite if either part is."""
    z = np.array([3e30 - 4e30j, 5e-30 + 12e-30j, -2e37 + 1e37j], np.complex64)
    wide = z.astype(np.complex128)
    magnitude, ratio, root = jax.jit(lambda p, q: (jnp.abs(p), p / q, jnp.sqrt(p)))(z, z.conj())
    assert_allclose(magnitude, np.abs(wide), rtol=1e-5)
    assert_allclose(ratio, wide / wide.conj(), rtol=1e-5)
    assert_allclose(root, np.sqrt(wide), rtol=1e-5)
    odd = np.array(
        [complex(-np.inf, 2), complex(np.nan, -np.inf), complex(np.inf, np.nan)], np.complex64
    )
    assert_array_equal(jax.jit(jnp.abs)(odd), np.hypot(odd.real, odd.imag))


def test_donated_buffers_swapped_and_shifted():
    """Donation changes no value when outputs permute, repeat or overlap their inputs.

    Donating a buffer that is also another argument gives the right value or an error, and no hang.
    """
    host = [small_integers(seed, 4099) for seed in range(4)]

    def step(a, b, c, d):
        shared = d * 2
        return shared, shared, c, a, b[::-1], d.at[1:].set(d[:-1])

    a, b, c, d = host
    expected = (d * 2, d * 2, c, a, b[::-1], np.r_[d[:1], d[:-1]])
    results = jax.jit(step, donate_argnums=(0, 1, 2, 3))(*[jnp.array(v) + 0 for v in host])
    for got, want in zip(results, expected, strict=True):
        assert_array_equal(got, want)
    x = jnp.array(a) + 0
    try:
        got = np.asarray(jax.jit(lambda p, q: p + q[::-1], donate_argnums=0)(x, x))
    except (RuntimeError, ValueError) as error:
        assert "donat" in str(error).lower(), error
    else:
        assert_array_equal(got, a + a[::-1])


# Time that grows too fast, as the counts behind it


def test_loop_updates_in_place():
    """A loop that touches a few elements a step costs the same on a buffer 256 times larger."""
    steps = 1000

    def step(i, state):
        queue, total = state
        at = i % 200
        shifted = lax.dynamic_update_slice(queue, lax.dynamic_slice(queue, [at + 1], [4]), [at])
        return shifted, total + queue[at]

    def counts(size):
        want, total = np.arange(size, dtype=np.int32) % 97, 0
        program = jax.jit(lambda q: lax.fori_loop(0, steps, step, (q, 0)), donate_argnums=0)
        compiled = program.lower(want).compile()
        got = compiled(jnp.array(want) + 0)
        for i in range(steps):
            at = i % 200
            total += int(want[at])
            want[at : at + 4] = want[at + 1 : at + 5].copy()
        assert_array_equal(got[0], want)
        assert got[1] == total
        return compiled.cost_analysis()["flops"], compiled.memory_analysis().temp_size_in_bytes

    # With no room for a second buffer there is no copy, and a rewrite of all of it would add flops.
    assert counts(2**16) == counts(2**8)


def test_large_constant_is_not_slowly_folded():
    """The reduction of a captured 8 MB array is left to a kernel."""
    table = small_integers(4, (50_000, 5, 8))
    x = np.float32(2)
    compiled = jax.jit(lambda v: jnp.sum(table, 2) * v).lower(x).compile()
    assert_array_equal(compiled(x), table.sum(2) * 2)
    assert compiled.cost_analysis()["bytes accessed"] >= table.nbytes
    assert compiled.memory_analysis().generated_code_size_in_bytes < 50_000


def test_nested_calls_compile_in_proportion():
    """Twice as many functions, each calling the one below twice, are not 64 times the code."""
    x = np.arange(8, dtype=np.uint32)

    def mix(v):
        return (v ^ (v >> 3)) * np.uint32(5) + np.uint32(9)

    def code_bytes(depth):
        f = jax.jit(mix)
        for _ in range(depth):
            f = jax.jit(lambda v, below=f: below(below(v)))
        compiled, want = f.lower(x).compile(), x
        for _ in range(2**depth):
            want = mix(want)
        assert_array_equal(compiled(x), want)
        return compiled.memory_analysis().generated_code_size_in_bytes

    assert code_bytes(12) < 3 * code_bytes(6)


# Errors


def test_saved_executable_reloads_or_is_refused(device):
    """A saved executable reloads and runs; a damaged one never gives wrong values."""
    table = np.random.default_rng(7).integers(0, 2**30, 200_000, dtype=np.int32)
    x = np.int32(12345)
    saved, *trees = serialize_executable.serialize(jax.jit(lambda v: v ^ table).lower(x).compile())

    def run(data):
        loaded = serialize_executable.deserialize_and_load(
            data, *trees, backend=device.client, execution_devices=[device]
        )
        return np.asarray(loaded(x))

    assert_array_equal(run(saved), table ^ x)
    # The table is nearly all of the file, so these bytes are the plugin's.
    for tenth in (2, 4, 6, 8):
        damaged = bytearray(saved)
        damaged[len(saved) * tenth // 10] ^= 0x10
        try:
            got = run(bytes(damaged))
        except (RuntimeError, ValueError):
            continue
        assert_array_equal(
            got, table ^ x, err_msg="a damaged executable loads and gives wrong values"
        )


def test_impossible_sizes_are_explained():
    """A value too large for memory, or for 64 bits, raises an error that says so."""

    def outer_sum(v, n):
        return lax.broadcasted_iota(np.float32, (n, n), 0) * v + lax.broadcasted_iota(
            np.float32, (n, n), 1
        )

    for name, f in [
        ("a result of 256 TiB", lambda v: outer_sum(v, 2**23)),
        ("a temporary of 2**64 bytes", lambda v: lax.sort(outer_sum(v, 2**31), dimension=0)[3, 4]),
    ]:
        print(name, flush=True)
        with pytest.raises(
            (RuntimeError, ValueError, MemoryError), match=r"(?i)memory|too large|overflow"
        ):
            jax.jit(f)(np.float32(2)).block_until_ready()
        assert jnp.arange(5).sum() == 10
