"""The forms that docs/internals.md shows are those that the compiler makes."""

import os
import re
import subprocess
from pathlib import Path

GUIDE = (Path(__file__).parents[2] / "docs/internals.md").read_text()


def pattern_for(excerpt):
    """`...` stands for any lines, or for any part of one."""
    lines = [
        r"(?:.*\n)*?"
        if line.strip() == "..."
        else ".*".join(map(re.escape, line.split("..."))) + " *\n"
        for line in excerpt.splitlines()
    ]
    return "".join(lines)


def test_the_guide_shows_what_the_compiler_makes(tmp_path):
    (tmp_path / "squares.mlir").write_text(re.search(r"```mlir\n(.*?)```", GUIDE, re.DOTALL)[1])
    subprocess.run(
        ["tenon", "check", "squares.mlir", "--platform", "tenon_cpu"],
        cwd=tmp_path,
        env=os.environ | {"TENON_DUMP_DIR": "dump", "TENON_CPU_FEATURES": "baseline"},
        check=True,
    )
    excerpts = re.findall(r"```text (\S+)\n(.*?)```", GUIDE, re.DOTALL)
    assert len(excerpts) == 4
    for name, excerpt in excerpts:
        [dump] = tmp_path.glob(f"dump/*/{name}")
        assert re.match(pattern_for(excerpt), dump.read_text()), dump.read_text()
