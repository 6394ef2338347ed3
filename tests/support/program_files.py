"""The workloads and the corpus as StableHLO files, for the tools that compile them all."""

import functools
import json
import os
import subprocess
import sys
import warnings
from collections.abc import Iterator
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]


def workloads(folder: Path, is_large: bool = False) -> Iterator[Path]:
    import jax
    import numpy as np

    jax.config.update("jax_platforms", "cpu")
    warnings.filterwarnings("ignore", "Some donated buffers were not usable")
    sys.path.insert(0, str(ROOT / "bench"))
    import large
    import modern
    import suite

    for name, workload in (large.SUITE if is_large else suite.SUITE | modern.SUITE).items():
        jax.config.update("jax_enable_x64", workload.x64)
        case = workload.build(np.random.default_rng(0))
        traced = jax.jit(case.fn, donate_argnums=(0,) if case.stateful else ()).trace(*case.args)
        program = folder / f"{name}.mlir"
        program.write_text(traced.lower(lowering_platforms=("tenon_cuda",)).as_text())
        yield program


def corpus(folder: Path) -> Iterator[Path]:
    source = Path(os.environ.get("TENON_CORPUS", ROOT.parent / "shared/corpus/stablehlo"))
    if not (source / "manifest.jsonl").exists():
        print(f"Skipped: there is no corpus in {source}; set TENON_CORPUS.")
        sys.exit(0)
    subprocess.run(["tar", "-xf", source / "cases.tar.xz", "-C", folder], check=True)
    for line in (source / "manifest.jsonl").read_text().splitlines():
        yield folder / (json.loads(line)["name"] + ".mlir")


SOURCES = {
    "workloads": workloads,
    "large": functools.partial(workloads, is_large=True),
    "corpus": corpus,
}
