"""Copies the corpus with each program as JAX writes it in HLO, for `run_corpus --corpus FOLDER`.

Cases that JAX cannot write as HLO are left out.
"""

import argparse
import json
import multiprocessing
import tarfile
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from pathlib import Path

from jax._src.lib import _jax


def convert(program: Path) -> bool:
    try:
        computation = _jax.mlir.mlir_module_to_xla_computation(program.read_text(), False, True)
    except _jax.JaxRuntimeError:
        return False
    program.write_bytes(computation.as_serialized_hlo_module_proto())
    return True


def new_child() -> ProcessPoolExecutor:
    """XLA aborts on some programs, so they are converted in a process that can be replaced."""
    return ProcessPoolExecutor(1, multiprocessing.get_context("fork"))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path, help="the folder of manifest.jsonl and cases.tar.xz")
    parser.add_argument("copy", type=Path)
    options = parser.parse_args()
    with tarfile.open(options.corpus / "cases.tar.xz") as archive:
        archive.extractall(options.copy, filter="data")

    lines = (options.corpus / "manifest.jsonl").read_text().splitlines(keepends=True)
    lines = [line for line in lines if json.loads(line).get("checks")]
    written = []
    child = new_child()
    for line in lines:
        try:
            if child.submit(convert, options.copy / f"{json.loads(line)['name']}.mlir").result():
                written.append(line)
        except BrokenProcessPool:
            child = new_child()
    (options.copy / "manifest.jsonl").write_text("".join(written))
    print(f"JAX wrote {len(written)} of {len(lines)} cases as HLO")


if __name__ == "__main__":
    main()
