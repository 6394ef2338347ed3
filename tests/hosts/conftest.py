"""TensorFlow and PyTorch as hosts. Only `./dev hosts` runs these, each in its own environment."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

os.environ["TENON_CACHE_DIR"] = "off"
os.environ["TORCHINDUCTOR_AUTOGRAD_CACHE"] = "0"
os.environ["TENON_VERIFY"] = "1"


def pytest_addoption(parser):
    parser.addoption("--platform", default="cpu", help="the plugin to test (cpu)")


@pytest.fixture(scope="session")
def platform(request):
    return request.config.getoption("--platform")


@pytest.fixture
def example_losses(platform, monkeypatch):
    """Runs an example, and returns the numbers that end its lines."""
    monkeypatch.delenv("TORCH_DEVICE_BACKEND_AUTOLOAD", raising=False)

    def run(name):
        script = Path(__file__).parents[2] / "examples" / name
        output = subprocess.check_output([sys.executable, script, platform], text=True)
        return [float(line.split()[-1]) for line in output.splitlines()]

    return run
