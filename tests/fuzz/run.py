"""Runs the fuzzers. Their inputs and findings stay in the build folder, and a later run goes on."""

import argparse
import os
import re
import resource
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
FOLDER = ROOT / "build/sanitize-address/tests/fuzz"
TARGETS = ["bytecode", "text", "hlo", "options", "executable", "manifest", "npy", "npz"]
STACK_BYTES = 256 << 20  # As the compiler has in a plugin.


def write_seeds():
    import seeds  # It needs JAX, which takes seconds to load.

    for target, inputs in seeds.make(FOLDER.parents[1]).items():
        (FOLDER / "inputs" / target).mkdir(parents=True, exist_ok=True)
        for number, data in enumerate(inputs):
            (FOLDER / "inputs" / target / f"seed-{number}").write_bytes(data)


def fuzz(target, seconds):
    """Prints a line about the run, and returns whether it found nothing."""
    command = [FOLDER / "fuzzer", f"--target={target}", f"inputs/{target}", "-timeout=25"]
    command += [f"-max_total_time={seconds}", f"-artifact_prefix={target}-", "-print_final_stats=1"]
    log = FOLDER / f"{target}.log"
    with log.open("w") as output:
        status = subprocess.run(command, cwd=FOLDER, stderr=output, check=False).returncode
    text = log.read_text(errors="replace")
    runs = re.findall(r"number_of_executed_units: (\d+)", text) or ["?"]
    verdict = "no finding" if status == 0 else f"a finding; see {log}"
    print(f"{target}: {runs[-1]} inputs, {verdict}", flush=True)
    return status == 0


def main():
    parser = argparse.ArgumentParser(prog="./dev fuzz", description=__doc__)
    parser.add_argument("targets", nargs="*", help=f"of {', '.join(TARGETS)}; all by default")
    parser.add_argument("--seconds", type=int, default=900, help="for each target")
    parser.add_argument("--jobs", type=int, default=os.cpu_count(), help="targets at a time")
    options = parser.parse_args()
    if unknown := set(options.targets) - set(TARGETS):
        parser.error(f"there is no target {unknown.pop()}")
    if not all((FOLDER / "inputs" / target).exists() for target in TARGETS):
        write_seeds()
    resource.setrlimit(
        resource.RLIMIT_STACK, (STACK_BYTES, resource.getrlimit(resource.RLIMIT_STACK)[1])
    )
    with ThreadPoolExecutor(options.jobs) as pool:
        verdicts = list(pool.map(lambda t: fuzz(t, options.seconds), options.targets or TARGETS))
    return 0 if all(verdicts) else 1


if __name__ == "__main__":
    sys.exit(main())
