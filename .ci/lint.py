"""Runs every linter on the given files and folders, or on the whole checkout.

clang-tidy takes seconds a file, so each pass leaves a stamp in the user's cache folder. A stamp is
named by a digest of what the verdict depends on, and so serves every checkout.
"""

import functools
import hashlib
import json
import os
import re
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
BUILD = ROOT / "build"
STAMPS = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "tenon-dev" / "tidy"
TIDY = ["clang-tidy-22", "--quiet", "--extra-arg=-Wno-unknown-warning-option"]
INCLUDE = re.compile(r'^\s*#\s*include\s*["<](.+?)[">]', re.MULTILINE)
PRECOMPILED = re.compile(r" (-fpch-\S+|-include(-pch)? \S+|-I\S+/pch)(?= )")
SHELL_SCRIPTS = {
    ROOT / "dev",
    ROOT / ".ci/run",
    ROOT / "tests/vulkan/on-lavapipe",
    *ROOT.glob("packaging/*.sh"),
}
NAMESPACE = re.compile(r"^namespace (\S+) \{", re.MULTILINE)
TYPE = re.compile(r"^(?:struct|class) (\w+)(?: [^;\n]*)? \{", re.MULTILINE)
# These crash when an allocation fails.
BANNED = {
    "absl::StrFormat": "Format",
    "absl::StrAppendFormat": "Format",
    "absl::flat_hash_map": "HashMap",
    "absl::flat_hash_set": "HashSet",
    "directory_iterator": "os::ListFolder",
}


def list_files(paths: list[Path]) -> list[Path]:
    """The files under `paths` that Git does not ignore."""
    command = ["git", "ls-files", "-z", "--cached", "--others", "--exclude-standard", "--"]
    names = subprocess.check_output([*command, *paths], cwd=ROOT, text=True).split("\0")
    return sorted({ROOT / name for name in names if (ROOT / name).is_file()})


def check(command: list[str], files: list[Path]) -> bool:
    return not files or subprocess.run([*command, *files], cwd=ROOT, check=False).returncode == 0


def project_inputs(source: Path, arguments: list[str]) -> set[Path]:
    """`source` and the project's headers that it includes, directly or not."""
    folders = [BUILD / argument[2:] for argument in arguments if argument.startswith("-I")]
    found, pending = {source}, [source]
    while pending:
        file = pending.pop()
        for name in INCLUDE.findall(file.read_text()):
            for folder in (file.parent, *folders):
                header = (folder / name).resolve()
                if header.is_relative_to(ROOT) and header.is_file() and header not in found:
                    found.add(header)
                    pending.append(header)
    return found


@functools.cache
def tidy_version() -> str:
    return subprocess.check_output([TIDY[0], "--version"], text=True)


def stamp_for(source: Path, arguments: list[str]) -> Path:
    settings = " ".join([tidy_version(), *TIDY, *arguments]).replace(str(ROOT), "")
    digest = hashlib.sha256(settings.encode())
    configs = {folder / ".clang-tidy" for folder in source.parents if folder.is_relative_to(ROOT)}
    for file in sorted(project_inputs(source, arguments) | configs):
        if file.exists():
            digest.update(hashlib.sha256(file.read_bytes()).digest())
    return STAMPS / digest.hexdigest()


def tidy(source: Path, arguments: list[str], stamp: Path) -> bool:
    flags = [argument for argument in arguments if argument != "ccache"][1:-1]
    result = subprocess.run(
        [*TIDY, source, "--", *flags], cwd=BUILD, capture_output=True, text=True, check=False
    )
    if result.returncode == 0:
        stamp.touch()
    else:
        print(result.stdout + result.stderr, flush=True)
    return result.returncode == 0


def check_with_tidy(files: list[Path]) -> bool:
    """Checks the sources among `files`, and headers through the sources that include them."""
    stamps: dict[Path, Path] = {}
    commands: dict[Path, list[str]] = {}
    for entry in json.loads((BUILD / "compile_commands.json").read_text()):
        source = (BUILD / entry["file"]).resolve()
        arguments = shlex.split(PRECOMPILED.sub("", entry["command"]))
        if source.suffix == ".h" or source in stamps:
            continue
        if project_inputs(source, arguments).intersection(files):
            stamps[source], commands[source] = stamp_for(source, arguments), arguments
    changed = [source for source, stamp in stamps.items() if not stamp.exists()]
    print(
        f"clang-tidy: {len(changed)} to check, {len(stamps) - len(changed)} unchanged", flush=True
    )
    STAMPS.mkdir(parents=True, exist_ok=True)
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        verdicts = list(pool.map(lambda file: tidy(file, commands[file], stamps[file]), changed))
    return all(verdicts)


def check_plugin_sources(files: list[Path]) -> bool:
    """Looks in what a plugin links for two faults that no compiler reports."""
    faults = []
    homes: dict[tuple[str, str], Path] = {}
    for file in files:
        if file.relative_to(ROOT).parts[0] not in ("core", "plugins"):
            continue
        text = file.read_text()
        faults += [
            f"{file}: use {BANNED[name]}, not {name}"
            for name in BANNED
            if re.search(rf"{name}( \w+)?[(<]", text)
        ]
        for match in TYPE.finditer(text) if file.suffix == ".h" else []:
            namespace, name = ["", *NAMESPACE.findall(text, 0, match.start())][-1], match[1]
            # The linker would keep one of their inline functions for both.
            if (home := homes.setdefault((namespace, name), file)) != file:
                faults.append(f"{file}: {home} also defines {name}")
    print(*faults, sep="\n", end="\n" if faults else "")
    return not faults


def main() -> int:
    paths = [Path(argument).resolve() for argument in sys.argv[1:]]
    for path in paths:
        if not (path.exists() and path.is_relative_to(ROOT)):
            sys.exit(f"lint: {path} is not in {ROOT}")
    files = list_files(paths)
    native = [file for file in files if file.suffix in (".c", ".cc", ".h")]
    python = [file for file in files if file.suffix == ".py"]
    typed = [file for file in python if not file.is_relative_to(ROOT / "tests")]
    module = [sys.executable, "-m"]
    verdicts = {
        "clang-format": check(["clang-format-22", "--dry-run", "--Werror"], native),
        "ruff check": check([*module, "ruff", "check", "--quiet"], python),
        "ruff format": check([*module, "ruff", "format", "--quiet", "--diff"], python),
        "mypy": check([*module, "mypy", "--no-error-summary"], typed),
        "shellcheck": check(
            ["shellcheck", "-x"], [file for file in files if file in SHELL_SCRIPTS]
        ),
        "the source check": check_plugin_sources(native),
        "clang-tidy": not native or check_with_tidy(native),
    }
    failed = [linter for linter, clean in verdicts.items() if not clean]
    print(f"lint: {', '.join(failed)} found faults" if failed else "lint: clean")
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
