"""A quick share of tests/random_programs."""

from pathlib import Path

import pytest

import tenon

TESTS = Path(__file__).parents[1]
RUN = TESTS / "random_programs/run.py"


def test_tuned_code_agrees_with_plain_loops(python):
    assert python(RUN, "--count", "120") == "120 programs, 0 failed\n"


@pytest.mark.parametrize(("gpu", "driver"), [("tenon_cuda", "cuda"), ("tenon_rocm", "hip")])
def test_simulated_gpus_agree_with_plain_loops(python, gpu, driver):
    if gpu not in tenon.platforms():
        pytest.skip(f"{gpu} is not built")
    folder = TESTS.parent / "build/tests/simulator" / driver
    options = ["--platform", gpu, "--count", "40", "--elements", "20000", "--xla-every", "0"]
    output = python(RUN, *options, LD_LIBRARY_PATH=folder, TENON_CUBLAS="off")
    assert output == "40 programs, 0 failed\n"


def test_no_plan_costs_far_more_than_the_unfused_plan_or_xla(python):
    assert python(RUN, "--costs", "--count", "25") == "25 programs, 0 failed\n"
