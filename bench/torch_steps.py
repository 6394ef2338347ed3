"""Times PyTorch's training steps: eager and compiled on Tenon, or eager on PyTorch's own CPU.

./dev hosts torch-tpu bench/torch_steps.py [--platform cpu]
"""

from collections.abc import Callable
from typing import Any

import host_timing
import torch
from torch import nn

import tenon.torch

CLASSES = 10
LENGTH = 32  # Of a sequence, and of an image's side.
FEATURES = 16  # Of each position in a sequence.


class Summary(nn.Module):  # type: ignore[misc]
    """The mean over positions of what a layer makes of a sequence."""

    def __init__(self, layer: Any) -> None:
        super().__init__()
        self.layer = layer

    def forward(self, x: Any) -> Any:
        output = self.layer(x)
        return (output[0] if isinstance(output, tuple) else output).mean(1)


def convolutional(width: int) -> list[Any]:
    layers = []
    for before, after in ((3, width // 2), (width // 2, width)):
        layers += [nn.Conv2d(before, after, 3, bias=False), nn.BatchNorm2d(after)]
        layers += [nn.ReLU(), nn.MaxPool2d(2)]
    return [*layers, nn.AdaptiveAvgPool2d(1), nn.Flatten()]


def recurrent(width: int) -> list[Any]:
    return [Summary(nn.LSTM(FEATURES, width, batch_first=True))]


def attention(width: int) -> list[Any]:
    layer = nn.TransformerEncoderLayer(width, 4, 4 * width, 0, "gelu", batch_first=True)
    return [nn.Linear(FEATURES, width), Summary(layer)]


# The layers that make an input's features, and an input's shape.
MODELS = {
    "convolutional": (convolutional, (3, LENGTH, LENGTH)),
    "recurrent": (recurrent, (LENGTH, FEATURES)),
    "attention": (attention, (LENGTH, FEATURES)),
}


def prepare(
    name: str, width: int, batch_size: int, device: Any = "cpu", compiled: bool = False
) -> Callable[[], float]:
    """A classifier's training step, which returns the loss."""
    torch.manual_seed(0)
    layers, shape = MODELS[name]
    model = nn.Sequential(*layers(width), nn.Linear(width, CLASSES)).to(device)
    x = torch.randn(batch_size, *shape).to(device)
    labels = torch.randint(CLASSES, (batch_size,)).to(device)
    optimizer = torch.optim.SGD(model.parameters(), lr=0.05, momentum=0.9)
    torch.compiler.reset()  # Or it would skip the code that it gave up on for an earlier model.
    forward = tenon.torch.compile(model) if compiled else model

    def step() -> float:
        optimizer.zero_grad()
        loss = nn.functional.cross_entropy(forward(x), labels)
        loss.backward()
        optimizer.step()
        return loss.item()

    return step


def main() -> None:
    options = host_timing.parse_options(__doc__)
    device = tenon.torch.use(options.platform) if options.platform else "cpu"
    for name in MODELS:
        for compiled in (False, True) if options.platform else (False,):
            step = prepare(name, host_timing.WIDTH, host_timing.BATCH_SIZE, device, compiled)
            host_timing.report(name + ", compiled" * compiled, step, options.steps)


if __name__ == "__main__":
    main()
