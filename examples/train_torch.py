"""Trains a small PyTorch model, with a Tenon plugin as its device.

usage: train_torch.py [cpu|cuda|rocm]
"""

import sys

import tenon.torch

device = tenon.torch.use(sys.argv[1] if len(sys.argv) > 1 else "cpu")

import torch  # noqa: E402 - TorchTPU takes its plugin as PyTorch is imported.
from torch import nn  # noqa: E402

torch.manual_seed(0)
points = torch.randn(256, 2).to(device)
is_far = (points.norm(dim=1, keepdim=True) > 1).float()

model = nn.Sequential(nn.Linear(2, 32), nn.ReLU(), nn.Linear(32, 1)).to(device)
optimizer = torch.optim.SGD(model.parameters(), lr=0.3, momentum=0.9)
compiled = tenon.torch.compile(model)
for step in range(41):
    optimizer.zero_grad()
    loss = nn.functional.binary_cross_entropy_with_logits(compiled(points), is_far)
    loss.backward()
    optimizer.step()
    if step % 10 == 0:
        print(f"step {step}: loss {loss.item():.4f}")
