"""Shows which kernels of the workloads or the corpus differ between two builds.

Run it under `./dev exec`. A change that leaves every kernel and every plan as it was has changed no
program. Nothing is run or timed. The exit status is 1 if any program differs.
"""

import argparse
import difflib
import hashlib
import os
import re
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "support"))
from program_files import SOURCES


@dataclass
class Compiled:
    kernels: dict[str, str] = field(default_factory=dict)
    plan: str = ""
    error: str = ""

    def summary(self) -> str:
        if self.error:
            return "refused"
        arena = re.search(r"(\d+) bytes of arena", self.plan)[1]
        launches, copies = self.plan.count("launch #"), self.plan.count("copy ")
        return f"{launches} launches, {copies} copies, {arena} bytes of arena"


def kernels_in(listing: str) -> dict[str, str]:
    """The text of each kernel, by its digest. A build's own names depend on its enumerations."""
    digests, kernels = {}, {}
    for entry in re.split(r"^#\d+ ", listing, flags=re.MULTILINE)[1:]:
        symbol, _, text = entry.partition(": ")
        text = re.sub(r"@(\w+)", lambda callee: "@" + digests[callee[1]], text)
        digests[symbol] = hashlib.sha256(text.encode()).hexdigest()[:16]
        kernels[digests[symbol]] = text
    return kernels


def compile_with(plugin: Path, program: Path, options: argparse.Namespace) -> Compiled:
    command = ["tenon", "check", program, "--platform", options.platform]
    command += ["--arch", options.arch] if options.arch else []
    with tempfile.TemporaryDirectory() as dump:
        variables = {"TENON_PLUGIN_PATH": str(plugin), "TENON_DUMP_DIR": dump}
        result = subprocess.run(
            command, env=os.environ | variables, capture_output=True, text=True, check=False
        )
        listings = list(Path(dump).glob("*/*.kernels"))
        if not listings:
            return Compiled(error=result.stderr)
        plan = next(Path(dump).glob("*/*.plan")).read_text()
        plan = re.sub(r"^temporary: .*\n|  // .*", "", plan, flags=re.MULTILINE)  # Its labels.
        return Compiled(kernels_in(listings[0].read_text()), plan)


def lines_only_in(compiled: Compiled, other: Compiled) -> list[str]:
    texts = [text for name, text in compiled.kernels.items() if name not in other.kernels]
    return "".join(texts).splitlines()


def report(program: Path, options: argparse.Namespace) -> str:
    """What differs, or nothing."""
    old, new = (compile_with(plugin, program, options) for plugin in (options.old, options.new))
    if old == new:
        return ""
    gone, added = old.kernels.keys() - new.kernels, new.kernels.keys() - old.kernels
    lines = [
        f"{program.stem}: {len(gone)} of {len(old.kernels)} kernels gone, {len(added)} new",
        f"  old: {old.summary()}",
        f"  new: {new.summary()}",
    ]
    if options.diff:
        sides = lines_only_in(old, new), lines_only_in(new, old)
        lines += difflib.unified_diff(*sides, "old", "new", lineterm="")
    return "\n".join(lines)


def plugin_folder(text: str) -> Path:
    if not any(Path(text).glob("*.json")):
        raise argparse.ArgumentTypeError(f"{text} is not a folder with a plugin's manifest")
    return Path(text).resolve()


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("programs", choices=SOURCES)
    for side in ("old", "new"):
        parser.add_argument(side, type=plugin_folder, help="such as build/plugins/cpu, or a copy")
    parser.add_argument("--platform", default="tenon_cpu")
    parser.add_argument("--arch", help="for a GPU that is absent")
    parser.add_argument("--only", default="", metavar="REGEX", help="of programs' names")
    parser.add_argument("--diff", action="store_true", help="print how the kernels differ")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder, ThreadPoolExecutor(os.cpu_count()) as pool:
        files = SOURCES[options.programs](Path(folder))
        programs = [file for file in files if re.search(options.only, file.stem)]
        reports = [text for text in pool.map(lambda file: report(file, options), programs) if text]
    print(*reports, f"{len(reports)} of {len(programs)} programs differ", sep="\n")
    return 1 if reports else 0


if __name__ == "__main__":
    sys.exit(main())
