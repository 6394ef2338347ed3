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
    assert counters["stats"]["unique_graphs"] == compiled
    assert not counters["graph_break"]
    assert expected[-1] < expected[0]


@pytest.mark.parametrize("compiled", [False, True], ids=["eager", "compiled"])
@pytest.mark.parametrize("kind", ["LSTM", "GRU", "RNN"])
def test_each_weight_of_a_recurrent_layer_gets_its_gradient(device, kind, compiled):
    import torch

    def gradients(device, compiled=False):
        torch.manual_seed(0)
        layer = getattr(torch.nn, kind)(4, 8, num_layers=2, bidirectional=True).to(device)
        forward = tenon.torch.compile(layer, fullgraph=True) if compiled else layer
        forward(torch.randn(3, 2, 4).to(device))[0].square().sum().backward()
        return torch.cat([weight.grad.cpu().flatten() for weight in layer.parameters()])

    assert_allclose(gradients(device, compiled), gradients("cpu"), atol=1e-5)


@pytest.mark.parametrize("compiled", [False, True], ids=["eager", "compiled"])
def test_distilgpt2_writes_the_text_of_the_cpu(device, compiled):
    import transformers

    name = "distilbert/distilgpt2"
    model = transformers.AutoModelForCausalLM.from_pretrained(name)
    prompt = transformers.AutoTokenizer.from_pretrained(name)("A joint", return_tensors="pt")
    tokens = 3 if compiled else 8  # Each length is compiled separately.
    expected = model.generate(**prompt, max_new_tokens=tokens, do_sample=False)
    model.to(device)
    if compiled:
        model.forward = tenon.torch.compile(model.forward)
    got = model.generate(**prompt.to(device), max_new_tokens=tokens, do_sample=False)
    assert got.device.type == device.type
    assert got.tolist() == expected.tolist()


def test_the_example_learns(example_losses):
    losses = example_losses("train_torch.py")
    assert losses[-1] < losses[0] / 2
