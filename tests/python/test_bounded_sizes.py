"""A program on arrays whose sizes are set at run time gives what it gives on those sizes alone."""

import subprocess

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax import lax
from jaxlib import xla_client

X = np.sin(np.arange(35, dtype=np.float32) * 3).reshape(7, 5)


@pytest.fixture
def run(platform, tmp_path):
    def run(program, arguments, count):
        (tmp_path / "program").write_bytes(program)
        np.savez(tmp_path / "inputs.npz", *arguments)
        outputs = [f"--output={i}.npy" for i in range(count)]
        command = ["tenon", "run", "program", "--platform", platform, "--input=inputs.npz"]
        done = subprocess.run(command + outputs, cwd=tmp_path, capture_output=True, text=True)
        if done.returncode != 0:
            raise RuntimeError(done.stderr)
        return [np.load(tmp_path / f"{i}.npy") for i in range(count)]

    return run


def with_sizes_set(function):
    """`function` at X's shape, behind a main that takes the sizes of both axes."""
    lowered = jax.jit(function).lower(X)
    (callee, *_) = lowered.compiler_ir().body.operations
    types = ", ".join(map(str, callee.type.results))
    names = ", ".join(f"%r{i}" for i in range(len(callee.type.results)))
    main = f"""
      func.func @main(%x: tensor<7x5xf32>, %m: tensor<i32>, %n: tensor<i32>) -> ({types}) {{
        %y = stablehlo.set_dimension_size %x, %m, dim = 0
            : (tensor<7x5xf32>, tensor<i32>) -> tensor<?x5xf32, #stablehlo.bounds<7, ?>>
        %z = stablehlo.set_dimension_size %y, %n, dim = 1
            : (tensor<?x5xf32, #stablehlo.bounds<7, ?>>, tensor<i32>) -> tensor<7x5xf32>
        {names} = call @inner(%z) : (tensor<7x5xf32>) -> ({types})
        return {names} : {types}
      }}"""
    text = lowered.as_text().replace("@main", "@inner")
    return (text[: text.rindex("}")] + main + "}").encode()


def movement(x):
    joined = jnp.concatenate([x, jnp.ones_like(x, shape=(2, 1)) * x.max(0), -x])
    return x.T, x[::-1, ::-1], x[1::2], joined, lax.pad(x, 7.0, [(1, 2, 1), (0, 1, 0)])


def folds(x):
    pooled = lax.reduce_window(x, -np.inf, lax.max, (2, 2), (2, 1), [(1, 0), (0, 1)])
    return x.sum(), x.max(0), x.argmin(1), pooled, (x > 0).all(1)


def products(x):
    image = lax.conv_general_dilated(x[None, None], X[None, None, :2, :2], (1, 2), [(1, 1)] * 2)
    return x @ x.T, x.T @ x, image


def orders(x):
    return lax.sort(x, 0), jnp.argsort(x, 1), lax.top_k(x, 2)[0]


def indexing(x):
    bins = (x[:, 0] > 0).astype(np.int32)
    counts = jnp.zeros(2).at[bins].add(x[:, 1])
    return counts, jnp.asarray(X[0])[bins], lax.dynamic_update_slice(jnp.ones((9, 6)), x, (1, 0))


def control_flow(x):
    last, grown = lax.fori_loop(0, 3, lambda _, state: (state[1], state[1] * 2), (x * 0 + 1, x))
    return last, lax.cond(grown.sum() > 0, jnp.sin, lambda v: v[::-1], grown)


@pytest.mark.parametrize("function", [movement, folds, products, orders, indexing, control_flow])
def test_padding_reaches_no_result(function, run):
    program = with_sizes_set(function)
    for rows, columns in [(4, 3), (7, 5)]:
        x = np.full_like(X, np.nan)
        x[:rows, :columns] = X[:rows, :columns]
        with jax.default_device(jax.devices("cpu")[0]):
            expected = jax.jit(function)(X[:rows, :columns])
        got = run(program, [x, np.int32(rows), np.int32(columns)], len(expected))
        for ours, theirs in zip(got, expected, strict=True):
            np.testing.assert_allclose(ours, theirs, atol=1e-6, strict=True)


def test_a_size_is_kept_between_zero_and_its_bound(run):
    program = with_sizes_set(lambda x: (x, x.sum()))
    part, total = run(program, [X, np.int32(-3), np.int32(99)], 2)
    assert part.shape == (0, 5)
    assert total == 0


def test_an_op_that_cannot_take_such_a_size_is_named(run):
    program = with_sizes_set(lambda x: lax.fft(x.astype(np.complex64), "FFT", (5,)))
    with pytest.raises(RuntimeError, match=r"stablehlo\.fft: axis 1 .* only at run time"):
        run(program, [X, np.int32(1), np.int32(1)], 1)


def from_hlo_text(text):
    return xla_client.hlo.hlo_module_from_text(text).as_serialized_hlo_module_proto()


def test_hlo_reshapes_and_a_loop_that_grows_an_array(run):
    program = from_hlo_text("""
      HloModule m
      more {
        v = f32[<=35] parameter(0)
        size = s32[] get-dimension-size(v), dimensions={0}
        ROOT r = pred[] compare(size, s32[] constant(9)), direction=LT
      }
      grow {
        v = f32[<=35] parameter(0)
        size = s32[] get-dimension-size(v), dimensions={0}
        ROOT r = f32[<=35] set-dimension-size(v, s32[] add(size, size)), dimensions={0}
      }
      ENTRY main {
        x = f32[7,5] parameter(0)
        n = s32[] parameter(1)
        part = f32[7,<=5] set-dimension-size(x, n), dimensions={1}
        flat = f32[<=35] reshape(part)
        turned = f32[<=5,7] dynamic-reshape(part, n, s32[] constant(7))
        start = f32[<=35] set-dimension-size(f32[35] reshape(x), n), dimensions={0}
        grown = f32[<=35] while(start), condition=more, body=grow
        ROOT r = (f32[<=35], f32[<=5,7], f32[<=35]) tuple(flat, turned, grown)
      }""")
    flat, turned, grown = run(program, [X, np.int32(3)], 3)
    np.testing.assert_array_equal(flat, X[:, :3].ravel())
    np.testing.assert_array_equal(turned, X[:, :3].reshape(3, 7))
    np.testing.assert_array_equal(grown, X.ravel()[:12])


def test_an_argument_of_dynamic_size_is_refused(run):
    program = from_hlo_text("HloModule m ENTRY main { ROOT x = f32[<=7,5] parameter(0) }")
    with pytest.raises(RuntimeError, match="pass the array at its bound"):
        run(program, [X], 1)
