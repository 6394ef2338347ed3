"""`./dev test --packages` makes dist/, and then runs these as a new user would."""

import os
import subprocess
import sys
from pathlib import Path

import pytest


@pytest.fixture
def run(tmp_path):
    """Runs a command outside the checkout, with none of its variables, and returns the output."""
    ours = ("TENON_", "JAX_", "VIRTUAL_ENV", "PYTHONPATH")
    variables = {key: value for key, value in os.environ.items() if not key.startswith(ours)}
    variables["TENON_CACHE_DIR"] = "off"

    def run(*command, **more):
        result = subprocess.run(
            command, cwd=tmp_path, env=variables | more, capture_output=True, text=True, check=False
        )
        assert result.returncode == 0, result.stdout + result.stderr
        return result.stdout

    return run


@pytest.fixture(scope="session")
def jax_folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("jax")
    subprocess.run(
        [sys.executable, "-m", "pip", "install", "-q", "--no-compile", "--target", folder, "jax"],
        check=True,
    )
    return folder


@pytest.fixture
def environment(run, jax_folder, tmp_path):
    """The bin/ of a new Python environment that has JAX alone."""
    folder = tmp_path / "a new environment"
    run(Path(sys.base_prefix) / "bin/python3", "-m", "venv", folder)
    (next(folder.rglob("site-packages")) / "jax.pth").write_text(str(jax_folder))
    return folder / "bin"
