"""Compiles many programs for absent GPUs with `tenon check --arch`, and inspects the code.

Run it under `./dev exec`. Where ptxas is installed it must accept all PTX. The table shows each
architecture's distinct kernels, the most registers that one uses, how many use stack memory, which
on a GPU means spilled registers, and how many leave no room for a second block. The exit status is
1 if a program that compiles for the CPU fails for a GPU, or if a workload of narrow products lacks
matrix instructions or loads of 16 bytes. For AMD, that check needs llvm-objdump.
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
OBJDUMP = next(filter(None, (shutil.which(f"llvm-objdump-{n}") for n in range(22, 18, -1))), None)
ARCHITECTURES = ["sm_53", "sm_80", "sm_90", "gfx90a", "gfx942", "gfx1100"]
OLDEST_PTXAS_GPU = 75  # CUDA 13 dropped the ones before it, but still takes their PTX.
# For each vendor, the most that a thread may use if two blocks are to share a multiprocessor.
TWO_BLOCKS_REGISTERS = {"sm_": 128, "gfx": 256}
NARROW_PRODUCTS = re.compile(r"(prefill|train|conv|matmul)_(bf16|int8)")
NEEDED_INSTRUCTIONS = {
    "matrix instruction": r"mma\.sync|v_mfma|v_wmma",
    "load of 16 bytes": r"ld\.global\.(v4\.b32|v2\.b64)|cp\.async\.cg|global_load_(dwordx4|b128)",
}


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
    return result.stdout + result.stderr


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


def check_instructions(dump: Path) -> None:
    code = "".join(file.read_text() for file in dump.glob("*/object-*.ptx"))
    if OBJDUMP:
        code += "".join(run(OBJDUMP, "-d", file) for file in dump.glob("*/object-*.o"))
    for what, pattern in NEEDED_INSTRUCTIONS.items():
        if code and not re.search(pattern, code):
            raise Failure(f"the code has no {what}")


def count_launches(plan: str) -> int:
    """A loop's body counts once, and a function each time that it is called."""
    functions = re.split(r"^function \d+:", plan, flags=re.MULTILINE)[1:]

    def count(steps: str) -> int:
        callees = re.findall(r"^ +call function (\d+)", steps, re.MULTILINE)
        launches = re.findall(r"^ +(launch|copy) ", steps, re.MULTILINE)
        return len(launches) + sum(count(functions[int(callee)]) for callee in callees)

    return count(functions[0])


def print_traffic(program: Path, dump: Path) -> None:
    plan = next(dump.glob("*/*.plan")).read_text()
    moved, least = (
        float(n) / 2**20 for n in re.findall(r"(\S+) bytes (?:accessed|of param)", plan)
    )
    loops = " and loops" if re.search(r"^ +(repeat|while)", plan, re.MULTILINE) else ""
    print(f"| `{program.stem}` | {count_launches(plan)}{loops} | {moved:.1f} | {least:.1f} |")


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
        if NARROW_PRODUCTS.fullmatch(program.stem) and arch != "sm_53":
            check_instructions(Path(dump))
        if arch == options.traffic:
            print_traffic(program, Path(dump))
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
    most_registers = TWO_BLOCKS_REGISTERS[arch[:3]]
    for program, outcome in zip(programs, outcomes, strict=True):
        if isinstance(outcome, Failure):
            print(f"FAIL {arch} {program.stem}: {outcome}")
            failed += 1
            continue
        for kernel in set(outcome or ()) - kernels:
            kernels.add(kernel)
            if kernel.stack_bytes > 0 or kernel.registers > most_registers:
                print(f"large {arch} {program.stem}: {kernel}")
    cells = (
        sum(isinstance(outcome, list) for outcome in outcomes),
        failed,
        outcomes.count(None),
        len(kernels),
        max((kernel.registers for kernel in kernels), default=0),
        sum(kernel.stack_bytes > 0 for kernel in kernels),
        sum(kernel.registers > most_registers for kernel in kernels),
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
    parser.add_argument("--traffic", metavar="ARCH", help="print its launches and MiB moved")
    parser.add_argument("--tenon", default="tenon", help="the tool")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        programs = list(SOURCES[options.programs](Path(folder)))
        titles = (
            "compiled",
            "failed",
            "unsupported",
            "kernels",
            "registers",
            "with stack",
            "one block",
        )
        print(format_row("", *titles))
        verdicts = [check_all(programs, arch, options) for arch in options.arch]
    return 0 if all(verdicts) else 1


if __name__ == "__main__":
    sys.exit(main())
