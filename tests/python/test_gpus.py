"""The GPU plugins on a machine without a GPU: on the simulated drivers, and only compiling."""

from pathlib import Path

import pytest

import tenon

ROOT = Path(__file__).resolve().parents[2]

TRAIN = """
    import jax, jax.numpy as jnp, numpy as np

    rng = np.random.default_rng(0)
    tokens = rng.integers(12, size=(48, 3))
    labels = tokens[:, 0] % 4
    shapes = {"embedding": (12, 8), "hidden": (24, 20), "head": (20, 4)}
    initial = {k: rng.normal(scale=0.3, size=s).astype(np.float32) for k, s in shapes.items()}

    def loss(weights, tokens, labels):
        x = weights["embedding"][tokens].reshape(len(tokens), -1)
        x = jax.nn.gelu(jax.nn.standardize(x @ weights["hidden"]))
        scores = jax.nn.log_softmax(x @ weights["head"])
        return -jnp.take_along_axis(scores, labels[:, None], axis=1).mean()

    @jax.jit(donate_argnums=0)
    def step(weights, *batch):
        value, gradients = jax.value_and_grad(loss)(weights, *batch)
        return jax.tree.map(lambda w, g: w - 0.3 * g, weights, gradients), value

    def train(device):
        weights, *batch = jax.device_put((initial, tokens, labels), device)
        losses = []
        for _ in range(20):
            weights, value = step(weights, *batch)
            assert value.devices() == {device}
            losses.append(float(value))
        return losses

    ours, theirs = train(jax.devices()[0]), train(jax.devices("cpu")[0])
    np.testing.assert_allclose(ours, theirs, rtol=1e-4)
    assert ours[-1] < ours[0] / 4, ours
    print(jax.default_backend())
"""


def require(platform):
    if platform not in tenon.platforms():
        pytest.skip(f"{platform} is not built")


@pytest.mark.parametrize(
    ("platform", "simulator", "profile"),
    [
        ("tenon_cuda", "cuda", "h100"),
        ("tenon_rocm", "hip", "mi210"),
        ("tenon_rocm", "hip", "rx7900"),
    ],
)
def test_jax_trains_a_model_on_a_simulator(python, platform, simulator, profile):
    require(platform)
    output = python(
        TRAIN,
        JAX_PLATFORMS=f"{platform},cpu",
        LD_LIBRARY_PATH=ROOT / "build/tests/simulator" / simulator,
        TENON_SIM_PROFILE=profile,
        TENON_CUBLAS="off",
    )
    assert output == f"{platform}\n"


def test_every_workload_compiles_for_absent_gpus_with_no_spill_and_room_for_two_blocks(python):
    require("tenon_cuda")
    require("tenon_rocm")
    output = python(ROOT / "tests/gpu_code/check_programs.py", "workloads")
    rows = [line.split() for line in output.splitlines() if line.startswith(("sm_", "gfx"))]
    assert [row[0] for row in rows] == ["sm_53", "sm_80", "sm_90", "gfx90a", "gfx942", "gfx1100"]
    for _, compiled, failed, unsupported, _, _, with_stack, alone in rows:
        assert int(compiled) > 0
        assert (failed, unsupported, with_stack, alone) == ("0", "0", "0", "0"), output
