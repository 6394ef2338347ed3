"""Stock JAX on the GPU plugins: with a simulated driver, and with no device."""

from pathlib import Path

import pytest

import tenon

SIMULATORS = Path(__file__).parents[2] / "build/tests/simulator"
CUDA, ROCM = ("tenon_cuda", "cuda"), ("tenon_rocm", "hip")


@pytest.fixture(params=[CUDA, ROCM], ids=lambda pair: pair[0])
def simulated(request):
    """A platform, and the variables that put its simulated driver in place."""
    platform, folder = request.param
    if platform not in tenon.platforms() or not list((SIMULATORS / folder).glob("lib*.so.?")):
        pytest.skip(f"{platform} or its simulator is not built")
    return platform, {"LD_LIBRARY_PATH": SIMULATORS / folder, "TENON_CUBLAS": "off"}


def test_jax_carries_on_without_a_device(python, simulated):
    platform, variables = simulated
    script = """
        import sys, jax
        print(jax.numpy.arange(4).sum(), jax.default_backend())
        try:
            jax.devices(sys.argv[1])
        except RuntimeError as error:
            print(error)
    """
    output = python(script, platform, TENON_SIM_PROFILE="none", **variables)
    assert output.startswith("6 cpu\n")
    assert "no device is visible" in output


@pytest.mark.parametrize("shown", [None, "0,1,2", "3"])
def test_a_process_has_the_gpus_that_jax_chose(python, simulated, shown):
    platform, variables = simulated
    vendor = platform.removeprefix("tenon_")
    if shown:
        variables["CUDA_VISIBLE_DEVICES" if vendor == "cuda" else "HIP_VISIBLE_DEVICES"] = shown
    script = f"""
        import jax
        jax.config.update("jax_{vendor}_visible_devices", "2")  # As local_device_ids=[2] does.
        print(len(jax.devices("{platform}")))
    """
    assert python(script, TENON_SIM_PROFILE="four", **variables).split() == ["1"]


@pytest.mark.parametrize("simulated", [CUDA], indirect=True)
def test_the_profile_says_when_cublas_did_not_start(python, simulated, tmp_path):
    platform, variables = simulated
    (tmp_path / "libcublas.so.12").write_text("not a library")
    script = """
        import os, jax, numpy as np
        os.dup2(1, 2)  # The profile goes to standard error.
        jax.jit(lambda x: x @ x)(np.ones((256, 256), np.float32)).block_until_ready()
    """
    variables |= {"TENON_CUBLAS": tmp_path, "TENON_PROFILE": "1", "JAX_PLATFORMS": platform}
    assert f"own kernel: {tmp_path}" in python(script, **variables)


def test_training_matches_xla_and_replays_as_graphs(python, simulated):
    platform, variables = simulated
    script = """
        import ctypes, sys, jax, jax.numpy as jnp, numpy as np

        def loss(weights, x, y):
            for w, b in weights[:-1]:
                x = jnp.tanh(x @ w + b)
            logits = x @ weights[-1][0] + weights[-1][1]
            return -jnp.take_along_axis(jax.nn.log_softmax(logits), y[:, None], 1).mean()

        @jax.jit(donate_argnums=0)
        def step(weights, x, y):
            value, slopes = jax.value_and_grad(loss)(weights, x, y)
            return jax.tree.map(lambda w, slope: w - 0.5 * slope, weights, slopes), value

        def train(device):
            random = np.random.default_rng(0)
            x = random.normal(size=(32, 8)).astype(np.float32)
            weights = [
                (random.normal(0, 0.3, (m, n)).astype(np.float32), np.zeros(n, np.float32))
                for m, n in [(8, 16), (16, 16), (16, 16), (16, 8)]
            ]
            weights, x, y = jax.device_put((weights, x, x.argmax(1)), device)
            for _ in range(40):
                weights, value = step(weights, x, y)
                yield float(value)

        losses = list(train(jax.devices(sys.argv[1])[0]))
        np.testing.assert_allclose(losses, list(train(jax.devices("cpu")[0])), rtol=1e-3)
        assert losses[-1] < losses[0] / 4
        count = ctypes.CDLL(sys.argv[2]).tenon_sim_counter
        print(count(b"graph_launches"), count(b"launches"), count(b"kernel"))
    """
    library = next(variables["LD_LIBRARY_PATH"].glob("lib*.so.?"))
    output = python(script, platform, library, TENON_GRAPHS="on", **variables)
    replays, launches, kernels = map(int, output.split())
    assert replays >= 30
    assert launches < kernels / 3


@pytest.mark.parametrize(
    ("simulated", "profile", "types"),
    [
        (CUDA, "h100", ["bfloat16", "float16", "int8"]),
        (ROCM, "mi210", ["bfloat16", "int8"]),
        (ROCM, "mi300", ["float16", "int8"]),
        (ROCM, "rx7900", ["bfloat16", "float16", "int8"]),
        (ROCM, "rx9070", ["bfloat16", "float16", "int8"]),
    ],
    indirect=["simulated"],
)
def test_narrow_products_on_matrix_units_match_f64(python, simulated, profile, types):
    platform, variables = simulated
    library = next(variables["LD_LIBRARY_PATH"].glob("lib*.so.?"))
    variables |= {"JAX_PLATFORMS": f"{platform},cpu", "TENON_SIM_PROFILE": profile}
    script = Path(__file__).with_name("narrow_products.py")
    python(script, "simulator", library, *types, **variables)


@pytest.mark.parametrize(
    ("simulated", "profile", "check"),
    [
        (CUDA, "h100", "results causal bfloat16"),
        (CUDA, "nano", "results sloped float32"),
        (ROCM, "mi210", "results plain bfloat16"),
        (ROCM, "rx7900", "results causal bfloat16"),
        (CUDA, "h100", "memory float32"),
        (CUDA, "h100", "masks libcuda.so.1"),
    ],
    indirect=["simulated"],
)
def test_attention_and_its_gradient_store_no_scores(python, simulated, profile, check):
    platform, variables = simulated
    variables |= {"JAX_PLATFORMS": f"{platform},cpu", "TENON_SIM_PROFILE": profile}
    python(Path(__file__).with_name("gpu_attention.py"), *check.split(), **variables)


@pytest.mark.parametrize("simulated", [CUDA], indirect=True)
def test_accesses_are_coalesced_and_spread_over_the_banks(python, simulated):
    """Prints how full the sectors that move are, and the conflicts for each shared access."""
    platform, variables = simulated
    script = """
        import ctypes, sys, jax, jax.numpy as jnp, numpy as np

        count = ctypes.CDLL(sys.argv[1]).tenon_sim_counter
        names = b"global_bytes", b"global_sectors", b"bank_conflicts", b"shared_requests"
        x = np.ones((256, 256), np.float32)
        narrow = x.astype(jnp.bfloat16)
        for function, *args in [
            (lambda x: x[:, ::8] * 2, x),
            (jnp.tanh, x),
            (jnp.transpose, x),
            (jax.nn.softmax, x),
            (jnp.matmul, narrow, narrow),
            (lambda a, b: a.T @ b.T, narrow, narrow),
        ]:
            compiled = jax.jit(function).lower(*args).compile()
            before = np.array([count(name) for name in names])
            compiled(*args).block_until_ready()
            used, sectors, conflicts, requests = [count(name) for name in names] - before
            print(used / sectors / 32, conflicts / max(requests, 1))
    """
    library = next(variables["LD_LIBRARY_PATH"].glob("lib*.so.?"))
    output = python(script, library, JAX_PLATFORMS=platform, TENON_SIM_TRAFFIC="1", **variables)
    strided, *others = [tuple(map(float, line.split())) for line in output.splitlines()]
    assert strided[0] < 0.3
    assert all(fullness > 0.95 and conflicts < 0.1 for fullness, conflicts in others), output


@pytest.mark.parametrize("option", ["exact", "tf32"])
@pytest.mark.parametrize(
    ("simulated", "profile"), [(CUDA, "h100"), (ROCM, "mi300")], indirect=["simulated"]
)
def test_f32_products_use_tf32_only_when_allowed(python, simulated, profile, option):
    platform, variables = simulated
    script = """
        import ctypes, sys, jax, numpy as np
        from jax import lax

        count = ctypes.CDLL(sys.argv[1]).tenon_sim_counter
        a, b = np.random.default_rng(0).uniform(0.5, 1, (2, 72, 72)).astype(np.float32)
        a[3, 5] = np.uint32(0x7F800001).view(np.float32)  # A NaN in bits that TF32 drops.
        with np.errstate(invalid="ignore"):
            exact = a.astype(np.float64) @ b
            x, y = (np.round(x.astype(np.float64) * 2048) / 2048 for x in (a, b))

        def convolve(a, b, precision):
            form = (1,), "SAME", None, None, ("NWC", "WIO", "NWC")
            return lax.conv_general_dilated(a[None], b[None], *form, precision=precision)[0]

        asked, is_preferred = lax.DotAlgorithmPreset.TF32_TF32_F32, sys.argv[2] == "tf32"
        for product, precision, rounds in [
            (jax.numpy.dot, asked, True),
            (jax.numpy.dot, None, is_preferred),
            (jax.numpy.dot, "highest", False),
            (convolve, None, is_preferred),
            (convolve, "highest", False),
        ]:
            before = count(b"matrix_steps")
            got = product(a, b, precision=precision)
            np.testing.assert_allclose(got, x @ y if rounds else exact, rtol=1e-6)
            assert (count(b"matrix_steps") > before) == rounds
    """
    library = next(variables["LD_LIBRARY_PATH"].glob("lib*.so.?"))
    variables |= {"JAX_PLATFORMS": platform, "TENON_SIM_PROFILE": profile}
    python(script, library, option, TENON_F32_PRODUCTS=option, **variables)
