"""Libraries run unchanged under `python -m tenon`, those that ask for a back end by name too.

Each script in scripts/ leaves its JAX arrays in `results`, and says how closely they must agree.
"""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose

SCRIPTS = sorted(Path(__file__).with_name("scripts").glob("*.py"))

SAVE_RESULTS = """
import runpy, sys, numpy
script = runpy.run_path(sys.argv[1])
results = script["results"]
(version,) = {array.device.client.platform_version for array in results.values()}
numpy.savez(sys.argv[2], version=version, tolerance=script["TOLERANCE"], **results)
"""


def run(script, file, *launcher):
    command = [sys.executable, *launcher, "-c", SAVE_RESULTS, script, file]
    subprocess.run(command, env=os.environ | {"JAX_PLATFORMS": "", "TENON_REPLACE": ""}, check=True)
    return dict(np.load(file))


@pytest.mark.parametrize("script", SCRIPTS, ids=lambda script: script.stem)
def test_a_library_runs_on_tenon_and_agrees_with_xla(script, platform, tmp_path):
    if platform != "tenon_cpu":
        pytest.skip("on a GPU these libraries call handlers that were written for XLA's")
    ours = run(script, tmp_path / "ours.npz", "-m", "tenon")
    theirs = run(script, tmp_path / "theirs.npz")
    assert str(ours.pop("version")).startswith("Tenon")
    assert not str(theirs.pop("version")).startswith("Tenon")
    tolerance = theirs.pop("tolerance")
    for name, want in theirs.items():
        scale = np.abs(want).max()
        assert scale > 0, name
        assert_allclose(ours[name], want, rtol=0, atol=tolerance * scale, err_msg=name)
