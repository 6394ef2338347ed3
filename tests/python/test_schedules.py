"""Every schedule gives XLA:CPU's answer, on any device, vector width and number of threads."""

import functools
import platform as host
from pathlib import Path

import jax
import numpy as np
import pytest

import schedule_cases

CAPS = ["baseline", "avx2"] if host.machine() == "x86_64" else ["baseline"]


@functools.cache
def expected(name):
    with jax.default_device(jax.devices("cpu")[0]):
        return schedule_cases.run(name)


@pytest.mark.parametrize("name", schedule_cases.CASES)
def test_matches_xla(device, name):
    for got, want in zip(schedule_cases.run(name), expected(name), strict=True):
        np.testing.assert_array_equal(got, want, strict=True)


@pytest.mark.parametrize("cap", CAPS)
def test_a_small_window_is_summed_in_order(python, cap):
    script = """
import jax, numpy as np
x = np.random.default_rng(0).standard_normal((12, 12), np.float32)
padded = np.pad(x, (0, 1))
in_order = sum(padded[i : i + 11 : 2, j : j + 11 : 2] for i in range(3) for j in range(3))
print(np.array_equal(jax.lax.reduce_window(x, 0.0, jax.lax.add, (3, 3), (2, 2), "SAME"), in_order))
"""
    assert python(script, JAX_PLATFORMS="tenon_cpu", TENON_CPU_FEATURES=cap) == "True\n"


def test_settings_change_no_result(python):
    def digests(**variables):
        script = Path(schedule_cases.__file__)
        return python(script, JAX_PLATFORMS="tenon_cpu", **variables).splitlines()

    trivial = digests(TENON_OPTIMIZE=0, TENON_THREADS=1)
    assert len(trivial) == len(schedule_cases.CASES)
    for threads, cap in enumerate(CAPS, start=3):
        assert digests(TENON_CPU_FEATURES=cap, TENON_THREADS=threads) == trivial
