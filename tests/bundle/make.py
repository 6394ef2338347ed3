"""Packs a finished build into one archive that tests a GPU plugin on another machine.

`./dev gpu-bundle` builds, and then runs this with the environment of `./dev exec`.
"""

import argparse
import json
import os
import re
import shutil
import subprocess
import sys
import sysconfig
import tarfile
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BUILD = ROOT / "build"
CORPUS = Path(os.environ.get("TENON_CORPUS", ROOT.parent / "shared/corpus/stablehlo"))
PROGRAMS = [
    "examples/host",
    "loader/tools/devices",
    "loader/tools/tenon",
    "tests/corpus/run_corpus",
    "tests/loader/unloading_host",
]
MOST_MIB = 60
# Every machine has these, and its drivers may need newer ones than ours.
SYSTEM_LIBRARY = re.compile(r"(ld-linux.*|lib(c|m|dl|rt|pthread|gcc_s|stdc\+\+))\.so")


def output_of(*command: str | Path) -> str:
    return subprocess.check_output(command, text=True)


def device_tests() -> list[Path]:
    """The test programs that have something to run on every device."""
    tests = json.loads((BUILD / "meson-info/intro-tests.json").read_text())
    # That one would count a real driver's allocations as leaks.
    programs = {Path(test["cmd"][0]) for test in tests if not test["name"].startswith("allocation")}
    return sorted(path for path in programs if b"EveryDevice" in path.read_bytes())


def add_binary(source: Path, folder: Path, bundle: Path) -> None:
    """Adds it without its symbols, and with the libraries that it needs."""
    folder.mkdir(exist_ok=True)
    output_of("strip", source, "-o", folder / source.name)
    for name, path in re.findall(r"(\S+) => (/.*) \(", output_of("ldd", source)):
        if not SYSTEM_LIBRARY.match(name):
            shutil.copy(path, bundle / "lib" / name)


def add_sources(source: Path, folder: Path) -> None:
    shutil.copytree(source, folder, ignore=shutil.ignore_patterns("__pycache__"))


def add_corpus(folder: Path) -> None:
    """Unpacked, since the other machine may lack xz."""
    if not (CORPUS / "manifest.jsonl").exists():
        print(f"There is no corpus in {CORPUS} (TENON_CORPUS); the bundle goes without.")
        return
    shutil.copytree(CORPUS, folder, copy_function=shutil.copyfile)
    folder.chmod(0o755)
    if (packed := folder / "cases.tar.xz").exists():
        output_of("tar", "--no-same-owner", "-xf", packed, "-C", folder)
        packed.unlink()


def lay_out(bundle: Path, gpu: str) -> None:
    (bundle / "lib").mkdir(parents=True)
    for plugin in ("cpu", gpu):
        built = BUILD / "plugins" / plugin
        add_binary(built / f"pjrt_c_api_tenon_{plugin}_plugin.so", bundle / "plugins", bundle)
        shutil.copy(built / f"tenon_{plugin}.json", bundle / "plugins")
    for program in PROGRAMS:
        add_binary(BUILD / program, bundle / "bin", bundle)
    for saved in (ROOT / "tests/runtime/saved").iterdir():
        shutil.copy(saved, bundle / "bin")
    for test in device_tests():
        add_binary(test, bundle / "device_tests", bundle)
    add_corpus(bundle / "corpus")
    add_sources(ROOT / "bench", bundle / "bench")
    add_sources(ROOT / "python/tenon", bundle / "python/tenon")
    entry_points = Path(sysconfig.get_path("purelib")) / "tenon_runtime-0.dist-info"
    add_sources(entry_points, bundle / "python" / entry_points.name)
    shutil.copy(ROOT / "tests/bundle/run.py", bundle)
    shutil.copy(ROOT / "LICENSE", bundle)


def main() -> int:
    parser = argparse.ArgumentParser(prog="./dev gpu-bundle", description=__doc__.splitlines()[0])
    parser.add_argument("gpu", nargs="?", choices=["cuda", "rocm"], default="cuda")
    gpu = parser.parse_args().gpu
    if not (BUILD / f"plugins/{gpu}/pjrt_c_api_tenon_{gpu}_plugin.so").exists():
        sys.exit(f"This build has no {gpu} plugin. Run: meson configure build -Dplugins=cpu,{gpu}")
    name = f"tenon-{gpu}-bundle"
    archive = ROOT / "dist" / f"{name}.tar.gz"
    archive.parent.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory() as folder:
        lay_out(Path(folder) / name, gpu)
        with tarfile.open(archive, "w:gz", compresslevel=6) as tar:
            tar.add(Path(folder) / name, name)
    mib = archive.stat().st_size / 2**20
    print(f"{archive}: {mib:.1f} MiB. On the GPU machine, with a Python that has JAX:")
    print(f"  tar -xzf {archive.name} && python3 {name}/run.py")
    if mib >= MOST_MIB:
        sys.exit(f"The bundle should stay under {MOST_MIB} MiB.")
    return 0


if __name__ == "__main__":
    sys.exit(main())
