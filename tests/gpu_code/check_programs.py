"""Compiles many programs for absent GPUs with `tenon check --arch`, and inspects the code.

Run it under `./dev exec`. Where ptxas is installed it must accept all PTX. The table shows each
architecture's distinct kernels, the most registers that one uses, and how many use stack memory,
which on a GPU means spilled registers. The exit status is 1 if a program that compiles for the CPU
fails for a GPU.
"""

import argparse
import os
import re
import shutil
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "support"))
from program_files import SOURCES

PTXAS = shutil.which("ptxas") or shutil.which("/usr/local/cuda/bin/ptxas")
ARCHITECTURES = ["sm_53", "sm_80", "sm_90", "gfx90a", "gfx942", "gfx1100"]
OLDEST_PTXAS_GPU = 75  # CUDA 13 dropped the ones before it, but still takes their PTX.


class Failure(Exception):
    pass


@dataclass(frozen=True)
class Kernel:
    name: str
    registers: int
    stack_bytes: int


def run(*command: str | Path, **variables: str) -> str:
    result = subprocess.run(
        command, env=os.environ | variables, capture_output=True, text=True, check=False
    )
    if result.returncode != 0:
        raise Failure(result.stderr.strip() or f"{command[0]} ended with {result.returncode}")
    return result.stderr


def kernels_in_ptx(file: Path, arch: str) -> list[Kernel]:
    if forbidden := re.search(r"\.(approx|ftz|full|extern)\b", file.read_text()):
        raise Failure(f"the PTX holds {forbidden[0]}")
    if PTXAS is None:
        return []
    gpu = max(int(arch.removeprefix("sm_")), OLDEST_PTXAS_GPU)
    report = run(PTXAS, "-v", f"-arch=sm_{gpu}", "-o", os.devnull, file)
    pattern = r"properties for (\w+)\s+(\d+) bytes stack frame.*?Used (\d+) registers"
    return [
        Kernel(name, int(registers), int(stack))
        for name, stack, registers in re.findall(pattern, report, re.DOTALL)
    ]


def kernels_in_code_object(file: Path) -> list[Kernel]:
    """Reads the metadata note, which is MessagePack with its keys in order."""
    number = rb"([\0-\x7f]|\xcc.|\xcd..|\xce....)"
    pattern = rb"\.name..(\w+).\.private_segment_fixed_size%s.*?\.vgpr_count%s" % (number, number)

    def value(packed: bytes) -> int:
        return int.from_bytes(packed[1:] or packed)

    return [
        Kernel(name.decode(), value(registers), value(stack))
        for name, stack, registers in re.findall(pattern, file.read_bytes(), re.DOTALL)
    ]


def kernels_for(program: Path, arch: str, options: argparse.Namespace) -> list[Kernel]:
    platform = "tenon_cuda" if arch.startswith("sm_") else "tenon_rocm"
    kernels = []
    with tempfile.TemporaryDirectory() as dump:
        command = options.tenon, "check", program, "--platform", platform, "--arch", arch
        run(*command, TENON_DUMP_DIR=dump)
        for file in Path(dump).glob("*/object-*.ptx"):
            kernels += kernels_in_ptx(file, arch)
        for file in Path(dump).glob("*/object-*.o"):
            kernels += kernels_in_code_object(file)
    return kernels


def check(program: Path, arch: str, options: argparse.Namespace) -> list[Kernel] | Failure | None:
    """The program's kernels. None if it fails for the CPU too."""
    try:
        return kernels_for(program, arch, options)
    except Failure as failure:
        try:
            run(options.tenon, "check", program, "--platform", "tenon_cpu")
        except Failure:
            return None
        return failure


def check_all(programs: list[Path], arch: str, options: argparse.Namespace) -> bool:
    """Prints a row of the table, and returns whether all is well."""
    with ThreadPoolExecutor(options.jobs) as pool:
        outcomes = list(pool.map(lambda program: check(program, arch, options), programs))
    kernels: set[Kernel] = set()
    failed = 0
    for program, outcome in zip(programs, outcomes, strict=True):
        if isinstance(outcome, Failure):
            print(f"FAIL {arch} {program.stem}: {outcome}")
            failed += 1
            continue
        for kernel in set(outcome or ()) - kernels:
            kernels.add(kernel)
            if kernel.stack_bytes > 0:
                print(f"stack {arch} {program.stem}: {kernel}")
    cells = (
        sum(isinstance(outcome, list) for outcome in outcomes),
        failed,
        outcomes.count(None),
        len(kernels),
        max((kernel.registers for kernel in kernels), default=0),
        sum(kernel.stack_bytes > 0 for kernel in kernels),
    )
    print(format_row(arch, *cells), flush=True)
    return failed == 0


def format_row(arch: str, *cells: object) -> str:
    return f"{arch:<9}" + "".join(f"{cell:>13}" for cell in cells)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("programs", choices=SOURCES)
    parser.add_argument("--arch", nargs="+", default=ARCHITECTURES)
    parser.add_argument("--jobs", type=int, default=os.cpu_count())
    parser.add_argument("--tenon", default="tenon", help="the tool")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        programs = list(SOURCES[options.programs](Path(folder)))
        titles = "compiled", "failed", "unsupported", "kernels", "registers", "with stack"
        print(format_row("", *titles))
        verdicts = [check_all(programs, arch, options) for arch in options.arch]
    return 0 if all(verdicts) else 1


if __name__ == "__main__":
    sys.exit(main())
