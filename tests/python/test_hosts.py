"""What tenon.tensorflow and tenon.torch say where they cannot work. tests/hosts has the rest."""

import importlib.metadata

import pytest

import tenon.tensorflow
import tenon.torch


@pytest.fixture
def installed(monkeypatch):
    versions = {}

    def version(name):
        if name not in versions:
            raise importlib.metadata.PackageNotFoundError(name)
        return versions[name]

    monkeypatch.setattr(importlib.metadata, "version", version)
    return versions


@pytest.mark.parametrize("use", [tenon.tensorflow.use, tenon.torch.use])
def test_an_unknown_plugin_is_refused_with_those_found(use):
    with pytest.raises(ValueError, match=r"no plugin named 'abacus'; found: .*tenon_cpu"):
        use("abacus")


def test_an_untested_tensorflow_is_refused_with_the_tested_ones(installed):
    with pytest.raises(RuntimeError, match=r"TensorFlow 2\.22 .* found no release"):
        tenon.tensorflow.use("cpu")
    installed["tensorflow"] = "2.2.0"
    with pytest.raises(RuntimeError, match=r"TensorFlow 2\.22 .* found 2\.2\.0"):
        tenon.tensorflow.use("cpu")


def test_pytorch_needs_a_tested_bridge(installed):
    installed["torch-xla"] = "2.8.1"
    with pytest.raises(
        RuntimeError, match=r"torch-tpu 0\.2 or torch-xla 2\.9; found torch-xla 2\.8"
    ):
        tenon.torch.use("cpu")
    with pytest.raises(RuntimeError, match=r"Call tenon\.torch\.use before"):
        tenon.torch.compile(print)
