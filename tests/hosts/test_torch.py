"""PyTorch gives on Tenon's device what it gives on its own CPU."""

import pytest
import torch_steps
from numpy.testing import assert_allclose

import tenon.torch


@pytest.fixture(scope="module")
def device(platform):
    return tenon.torch.use(platform)


def test_an_op_runs_on_the_device(device):
    import torch

    x = torch.arange(6.0).reshape(2, 3)
    product = x.to(device) @ x.to(device).T
    assert product.device.type == device.type != "cpu"
    assert product.tolist() == [[5, 14], [14, 50]]


@pytest.mark.parametrize("compiled", [False, True], ids=["eager", "compiled"])
@pytest.mark.parametrize("name", torch_steps.MODELS)
def test_it_trains_to_the_losses_of_the_cpu(device, name, compiled):
    def losses(**where):
        step = torch_steps.prepare(name, width=8, batch_size=4, **where)
        return [step() for _ in range(4)]

    from torch._dynamo.utils import counters

    counters.clear()
    expected = losses()
    assert_allclose(losses(device=device, compiled=compiled), expected, rtol=1e-4)
    if compiled and name != "recurrent":  # Dynamo leaves an LSTM to eager mode.
        assert counters["stats"]["unique_graphs"] > 0
    assert expected[-1] < expected[0]


def test_distilgpt2_writes_the_text_of_the_cpu(device):
    import transformers

    name = "distilbert/distilgpt2"
    model = transformers.AutoModelForCausalLM.from_pretrained(name)
    prompt = transformers.AutoTokenizer.from_pretrained(name)("A joint", return_tensors="pt")
    expected = model.generate(**prompt, max_new_tokens=4, do_sample=False)
    got = model.to(device).generate(**prompt.to(device), max_new_tokens=4, do_sample=False)
    assert got.device.type == device.type
    assert got.tolist() == expected.tolist()


def test_the_example_learns(example_losses):
    losses = example_losses("train_torch.py")
    assert losses[-1] < losses[0] / 2
