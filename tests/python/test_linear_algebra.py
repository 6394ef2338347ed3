"""Decompositions, judged by the identities that define them or by NumPy."""

import pickle

import jax
import jax.numpy as jnp
import jax.scipy.linalg as jsl
import numpy as np
import pytest
from jax import lax
from jax.experimental import serialize_executable
from numpy.testing import assert_allclose

pytestmark = pytest.mark.usefixtures("device")


def matrices(*shape, dtype=np.float32):
    real, imaginary = np.random.default_rng(1).normal(size=(2, *shape))
    return (real + 1j * imaginary if dtype == np.complex64 else real).astype(dtype)


def adjoint(a):
    return np.swapaxes(np.asarray(a), -1, -2).conj()


def assert_close(got, want):
    assert_allclose(got, want, 0, 1e-4 * np.abs(want).max())


def assert_orthonormal(q):
    assert_close(adjoint(q) @ np.asarray(q) - np.eye(q.shape[-1]) + 1, np.ones(()))


@pytest.mark.parametrize(
    ("order", "dtype"), [(3, np.float32), (20, np.float32), (20, np.complex64)]
)
def test_solvers(order, dtype):
    a, b = matrices(2, order, order, dtype=dtype), matrices(2, order, 2, dtype=dtype)
    a = a @ adjoint(a) + np.eye(order, dtype=dtype)

    def program(a, b):
        return jnp.linalg.cholesky(a), jnp.linalg.solve(a, b), jnp.linalg.slogdet(a)[1]

    wants = np.linalg.cholesky(a), np.linalg.solve(a, b), np.linalg.slogdet(a)[1]
    for got, want in zip(jax.jit(program)(a, b), wants, strict=True):
        assert_close(got, want)


@pytest.mark.parametrize("dtype", [np.float32, np.complex64])
def test_qr_eigh_and_svd(dtype):
    a = matrices(2, 7, 5, dtype=dtype)
    gram = adjoint(a) @ a

    def program(a, gram):
        return jnp.linalg.qr(a), jnp.linalg.eigh(gram), jnp.linalg.svd(a, full_matrices=False)

    (q, r), (w, v), (u, s, vh) = jax.device_get(jax.jit(program)(a, gram))
    assert_close(q @ np.triu(r), a)
    assert_close(v * w[:, None] @ adjoint(v), gram)
    assert_close(u * s[:, None] @ vh, a)
    assert_close(s, np.linalg.svd(a, compute_uv=False))
    for basis in (q, v, u):
        assert_orthonormal(basis)


def test_the_rare_decompositions():
    a = matrices(6, 6)

    def program(a):
        return (
            jnp.linalg.eig(a),
            jsl.schur(a),
            jsl.hessenberg(a, calc_q=True),
            jsl.qr(a, pivoting=True),
            lax.linalg.tridiagonal(a + a.T)[1:3],
        )

    (w, v), (t, z), (h, p), (q, r, order), bands = jax.device_get(jax.jit(program)(a))
    assert_close(a @ v, v * w)
    assert_close(z @ t @ z.T, a)
    assert_close(p @ np.triu(h, -1) @ p.T, a)
    assert_close(q @ r, a[:, order])
    lower = np.diag(bands[0]) + np.diag(bands[1], -1)
    assert_close(np.linalg.eigvalsh(lower), np.linalg.eigvalsh(a + a.T))


def test_only_a_cpu_calls_lapack_and_only_for_larger_matrices(platform):
    def calls_lapack(order):
        a = matrices(order, order)
        return "lapack" in jax.jit(jnp.linalg.solve).lower(a, a).as_text()

    assert not calls_lapack(3)
    assert calls_lapack(100) == (platform == "tenon_cpu")


def test_a_new_process_loads_lapack_for_a_saved_executable(python, platform, tmp_path):
    a = np.float32([[2, 1], [0, 3]])
    saved = serialize_executable.serialize(jax.jit(jnp.linalg.eigvals).lower(a).compile())
    (tmp_path / "saved").write_bytes(pickle.dumps((saved, a)))
    script = """
        import pathlib, pickle, sys, jax
        from jax.experimental.serialize_executable import deserialize_and_load
        saved, a = pickle.loads(pathlib.Path(sys.argv[1]).read_bytes())
        print(deserialize_and_load(*saved, execution_devices=jax.devices()[:1])(a).tolist())
    """
    assert python(script, tmp_path / "saved", JAX_PLATFORMS=platform) == "[(2+0j), (3+0j)]\n"
