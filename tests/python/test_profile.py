"""The tables of `python -m tenon --profile` and `tenon run --profile`. Only counts are checked."""

import os
import re
import subprocess
import sys
import textwrap

import pytest

PRELUDE = "import jax, jax.numpy as jnp, numpy as np; from jax import lax\n"


def read_tables(text):
    """The rows of the kernels, the programs and the memory, as dictionaries."""
    title, *sections = text.split("\n\n")
    assert title.startswith("Profile of tenon_")
    tables = []
    for section in sections:
        header, *rows = (re.split(" {2,}", line.strip()) for line in section.splitlines()[1:])
        tables.append([dict(zip(header, row, strict=True)) for row in rows])
    return tables


def row_with(rows, text):
    (row,) = (row for row in rows if text in list(row.values())[-1])
    return row


@pytest.fixture
def profile(tmp_path):
    """Profiles a script, whose first line is line 3."""

    def run(script, *options, **variables):
        (tmp_path / "program.py").write_text(PRELUDE + textwrap.dedent(script))
        result = subprocess.run(
            [sys.executable, "-m", "tenon", "--profile", *options, "program.py"],
            cwd=tmp_path,
            env=os.environ | {"JAX_PLATFORMS": ""} | variables,
            capture_output=True,
            text=True,
            check=False,
        )
        assert (result.returncode, result.stdout) == (0, ""), result.stderr
        return read_tables(result.stderr)

    return run


def test_kernels_inside_a_loop_have_their_calls_ops_and_lines(profile, backend, tmp_path):
    script = """
        def step(_, x):
            y = x @ x
            y = jnp.tanh(y)
            return jnp.sort(y)

        @jax.jit
        def solve(x, steps):
            return lax.fori_loop(0, steps, step, x)

        for steps in (2, 3):
            solve(np.eye(8, dtype="f"), steps)
    """
    dumps = tmp_path / "dumps"
    kernels, programs, _ = profile(script, "--platform", backend, TENON_DUMP_DIR=str(dumps))
    product = row_with(kernels, "dot_general")
    name = product["kernel and ops"]
    assert (product["calls"], product["program"]) == ("5", "jit_solve")
    assert "tanh" in name
    file, lines = product["source"].split(":")
    assert file == "program.py"
    assert {"4", "5"} <= set(lines.split(","))
    # JAX's own function has no line of the user's, so its call's stands for it.
    sorts = [row for row in kernels if row["kernel and ops"].endswith(" sort")]
    assert {row["source"] for row in sorts} == {"program.py:6"}
    assert [(row["program"], row["compiles"], row["runs"]) for row in programs] == [
        ("jit_solve", "1", "2")
    ]
    assert (
        f"// {name} at {tmp_path}/{product['source']}\n" in next(dumps.glob("*/*.plan")).read_text()
    )
    assert name.split()[0] in next(dumps.glob("*/*.kernels")).read_text()


def test_the_memory_at_the_peak_is_put_down_to_lines(profile, tmp_path):
    """A library's work belongs to the line that calls it."""
    (packages := tmp_path / "site-packages").mkdir()
    (packages / "library.py").write_text(PRELUDE + "def outer(x): return x @ x.T")
    script = """
        import library

        @jax.jit
        def spread(x):
            pairs = library.outer(x)
            return lax.optimization_barrier(pairs)[::2]

        for _ in range(3):
            spread(jax.device_put(np.ones((512, 129), "f")[:, 1:])).block_until_ready()
    """
    _, _, memory = profile(script, PYTHONPATH=str(packages))
    named = [row for row in memory if "scratch" not in row["held by"]]
    assert [(row["size"], row["source"], row["held by"]) for row in named] == [
        ("1.0 MiB", "program.py:7", "temporaries of dot_general"),
        ("512.0 KiB", "program.py:8", "results of slice"),
        ("256.0 KiB", "-", "arrays from the host"),
    ]


def test_the_tool_profiles_a_text_program(platform):
    program = """func.func @main() -> tensor<100xf32> {
      %x = stablehlo.iota dim = 0 : tensor<100xf32>
      %y = stablehlo.sine %x : tensor<100xf32>
      return %y : tensor<100xf32>
    }"""
    command = ["tenon", "run", "-", "--platform", platform, "--profile"]
    result = subprocess.run(command, input=program, capture_output=True, text=True, check=True)
    assert result.stdout.startswith("result 0")
    (kernel,), (program,), (memory,) = read_tables(result.stderr)
    assert kernel["kernel and ops"].endswith(" sine, iota")
    assert (kernel["calls"], kernel["share"], kernel["source"]) == ("1", "100.0%", "line 3,2")
    assert (program["program"], program["compiles"], program["runs"]) == ("main", "1", "1")
    assert (memory["size"], memory["held by"]) == ("400 bytes", "results of sine")
