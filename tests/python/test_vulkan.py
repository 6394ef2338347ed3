"""tenon_vulkan on lavapipe, under the validation layer."""

import subprocess
import sys
from pathlib import Path

import pytest

from test_gpus import TRAIN

TESTS = Path(__file__).parents[1]
LIKE_MOLTENVK = "f64,atomic64,division"


@pytest.fixture
def on_lavapipe(monkeypatch, tmp_path):
    def run(*command, without=""):
        monkeypatch.setenv("TENON_VULKAN_WITHOUT", without)
        monkeypatch.setenv("JAX_PLATFORMS", "tenon_vulkan,cpu")
        wrapped = [TESTS / "vulkan/on-lavapipe", "--validate", *command]
        result = subprocess.run(wrapped, cwd=tmp_path, capture_output=True, text=True, check=False)
        assert (result.returncode, result.stderr) == (0, ""), result.stdout + result.stderr
        return result.stdout

    return run


def python_command(source):
    return sys.executable, "-c", "if True:" + source


@pytest.mark.parametrize("without", ["", LIKE_MOLTENVK, "fma,atomic_f32,rounding"])
def test_jax_trains_a_model(on_lavapipe, without):
    assert on_lavapipe(*python_command(TRAIN), without=without) == "tenon_vulkan\n"


@pytest.mark.parametrize(("without", "seed"), [("", 0), (LIKE_MOLTENVK, 100)])
def test_random_programs_agree_with_plain_loops(on_lavapipe, without, seed):
    command = [sys.executable, TESTS / "random_programs/run.py", "--platform", "tenon_vulkan"]
    options = ["--count", "30", "--seed", str(seed), "--elements", "20000", "--xla-every", "0"]
    assert on_lavapipe(*command, *options, without=without) == "30 programs, 0 failed\n"


@pytest.mark.parametrize("dtype", ["float16", "int8"])
def test_narrow_products_run_on_cooperative_matrices(on_lavapipe, monkeypatch, tmp_path, dtype):
    monkeypatch.setenv("TENON_DUMP_DIR", str(tmp_path))
    source = f"""
        import jax, jax.numpy as jnp, numpy as np

        rng = np.random.default_rng(0)
        scale, sums = (1, np.int32) if "{dtype}" == "int8" else (64, np.float32)
        draw = lambda *shape: (rng.integers(-128, 128, shape) / scale).astype("{dtype}")
        for form, a, b in [
            ("ik,kj->ij", draw(70, 99), draw(99, 141)),
            ("bki,bjk->bji", draw(3, 40, 33), draw(3, 65, 40)),
            ("bik,bkj->bij", draw(130, 128, 16), draw(130, 16, 128)),
        ]:
            product = jax.jit(lambda a, b: jnp.einsum(form, a, b, preferred_element_type=sums) + 1)
            expected = np.einsum(form, np.float64(a), np.float64(b)) + 1
            np.testing.assert_array_equal(product(a, b), expected)
    """
    on_lavapipe(*python_command(source))
    dumps = list(tmp_path.glob("*lambda*/*.kernels"))
    assert ["matrix_multiply" in dump.read_text() for dump in dumps] == [True] * 3


def test_common_f32_functions_need_no_f64(on_lavapipe, monkeypatch, tmp_path):
    monkeypatch.setenv("TENON_DUMP_DIR", str(tmp_path))
    source = """
        import jax, jax.numpy as jnp, numpy as np

        @jax.jit
        def common(x, n, key):
            waves = jnp.sin(x) + jnp.cos(x) + jnp.tan(x) + x**x + x % 0.3
            noise = jax.random.normal(key, x.shape) + jax.nn.gelu(x, approximate=False)
            return waves + noise, n.astype(jnp.bfloat16), jnp.abs(jnp.exp(1j * x) / (x + 1j))

        arguments = np.float32([0.5, 1, 3]), np.int32([1, 2**30 + 2**23 + 1]), np.uint32([0, 1])
        with jax.default_device(jax.devices("cpu")[0]):
            expected = common(*arguments)
        for ours, theirs in zip(common(*arguments), expected):
            np.testing.assert_allclose(np.float32(ours), np.float32(theirs), rtol=1e-5)
    """
    on_lavapipe(*python_command(source), without=LIKE_MOLTENVK)
    kernels = next(tmp_path.glob("*common*/*.kernels")).read_text()
    assert "f32" in kernels
    assert "f64" not in kernels


@pytest.mark.parametrize(
    "architecture",
    [
        "vulkan:subgroup=4",
        "vulkan:subgroup=16:matrix_f16=8x16x16",
        "vulkan:subgroup=64:matrix_f16=16x16x16:f64:fma:fma_extension:subnormals:rounding",
    ],
)
def test_modules_for_other_drivers_are_valid(on_lavapipe, monkeypatch, tmp_path, architecture):
    (tmp_path / "p.mlir").write_text("""
        func.func @main(%x: tensor<8x900xf32>, %y: tensor<9xf64>, %h: tensor<4096x4096xf16>)
            -> (tensor<8xf32>, tensor<9xf64>, tensor<4096x4096xf16>) {
          %square = stablehlo.dot %h, %h
              : (tensor<4096x4096xf16>, tensor<4096x4096xf16>) -> tensor<4096x4096xf16>
          %sine = stablehlo.sine %x : tensor<8x900xf32>
          %zero = stablehlo.constant dense<0.0> : tensor<f32>
          %sums = stablehlo.reduce(%sine init: %zero) applies stablehlo.add across dimensions = [1]
              : (tensor<8x900xf32>, tensor<f32>) -> tensor<8xf32>
          %log = stablehlo.log %y : tensor<9xf64>
          return %sums, %log, %square : tensor<8xf32>, tensor<9xf64>, tensor<4096x4096xf16>
        }""")
    monkeypatch.setenv("TENON_DUMP_DIR", str(tmp_path))
    on_lavapipe("tenon", "check", "p.mlir", "--platform", "vulkan", "--arch", architecture)
    modules = list(tmp_path.glob("*/*.spv"))
    assert modules
    for module in modules:
        assert on_lavapipe("spirv-val", "--target-env", "vulkan1.2", module) == ""
