"""Turns a build that `./dev package` configured into archives and wheels in dist/.

usage: package.py BUILD_FOLDER
"""

import json
import shutil
import subprocess
import sys
import tarfile
import tempfile
import tomllib
from dataclasses import dataclass
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[1]
DIST = ROOT / "dist"
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
MOST_BASE_BYTES = 20_000_000


@dataclass(frozen=True)
class Package:
    build: Path
    gpu: str | None  # None for the base.

    def introspect(self, subject: str) -> Any:
        return json.loads((self.build / f"meson-info/intro-{subject}.json").read_text())

    @property
    def name(self) -> str:
        return PROJECT["name"] + (f"-{self.gpu}" if self.gpu else "")

    @property
    def version(self) -> str:
        return self.introspect("projectinfo")["version"]

    @property
    def architecture(self) -> str:
        return self.build.name.rpartition("-")[2]

    def install(self, prefix: Path) -> None:
        tags = self.gpu or "runtime,devel,cpu"
        command = ["meson", "install", "--quiet", "--no-rebuild", "--strip", "--tags", tags]
        subprocess.run([*command, "-C", self.build, "--destdir", prefix], check=True)
        if not self.gpu:
            shutil.copytree(self.build / "gloo", prefix, dirs_exist_ok=True)


def write_fields(path: Path, fields: list[tuple[str, str]], body: str = "") -> None:
    path.write_text("".join(f"{key}: {value}\n" for key, value in fields) + "\n" + body)


def add_python(package: Package, site: Path) -> Path:
    """Adds the modules and the metadata, and returns the latter's folder."""
    info = site / f"{package.name.replace('-', '_')}-{package.version}.dist-info"
    (info / "licenses").mkdir(parents=True)
    shutil.copy(ROOT / "LICENSE", info / "licenses")
    fields = [
        ("Metadata-Version", "2.4"),
        ("Name", package.name),
        ("Version", package.version),
        ("License-Expression", PROJECT["license"]),
        ("License-File", "LICENSE"),
        ("Requires-Python", PROJECT["requires-python"]),
    ]
    if package.gpu:
        fields += [("Summary", f"Tenon's {package.gpu} plugin"), ("Requires-Dist", PROJECT["name"])]
        write_fields(info / "METADATA", fields)
        return info
    fields += [("Summary", PROJECT["description"]), ("Description-Content-Type", "text/markdown")]
    for extra, needs in PROJECT["optional-dependencies"].items():
        fields += [("Provides-Extra", extra)]
        fields += [("Requires-Dist", f'{need}; extra == "{extra}"') for need in needs]
    write_fields(info / "METADATA", fields, (ROOT / PROJECT["readme"]).read_text())
    with (info / "entry_points.txt").open("w") as file:
        for group, entries in (
            {"console_scripts": PROJECT["scripts"]} | PROJECT["entry-points"]
        ).items():
            print(
                f"[{group}]",
                *(f"{name} = {to}" for name, to in entries.items()),
                sep="\n",
                file=file,
            )
    shutil.copytree(
        ROOT / "python/tenon", site / "tenon", ignore=shutil.ignore_patterns("__pycache__")
    )
    return info


def make_wheel(package: Package, site: Path) -> Path:
    package.install(site / "tenon_runtime")
    # A wheel holds no links. This file gives the linker the same name.
    if not package.gpu:
        link = site / "tenon_runtime/lib/libtenon_loader.so"
        script = f"INPUT({link.readlink()})\n"
        link.unlink()
        link.write_text(script)
    info = add_python(package, site)
    tag = f"py3-none-manylinux_2_17_{package.architecture}"
    write_fields(
        info / "WHEEL",
        [
            ("Wheel-Version", "1.0"),
            ("Generator", "tenon"),
            ("Root-Is-Purelib", "false"),
            ("Tag", tag),
        ],
    )
    command = [sys.executable, "-m", "wheel", "pack", "--dest-dir", str(DIST), str(site)]
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
    return DIST / f"{info.stem}-{tag}.whl"


def owned_by_root(entry: tarfile.TarInfo) -> tarfile.TarInfo:
    entry.uid = entry.gid = 0
    entry.uname = entry.gname = "root"
    return entry


def make_archive(package: Package, prefix: Path) -> Path:
    """The archives of one release and architecture unpack into the same folder."""
    package.install(prefix)
    shutil.copy(ROOT / "LICENSE", prefix)
    if not package.gpu:
        add_python(package, prefix / "python")
        (prefix / "python/tenon_runtime").mkdir()
        (prefix / "python/tenon_runtime/lib").symlink_to("../../lib")
    ending = f"{package.version}-linux-{package.architecture}"
    archive = DIST / f"{package.name}-{ending}.tar.gz"
    with tarfile.open(archive, "w:gz", compresslevel=6) as tar:
        tar.add(prefix, f"{PROJECT['name']}-{ending}", filter=owned_by_root)
    return archive


def main() -> None:
    build = Path(sys.argv[1]).resolve()
    DIST.mkdir(exist_ok=True)
    gpus = [gpu for gpu in ("cuda", "rocm", "vulkan") if (build / "plugins" / gpu).exists()]
    for gpu in [None, *gpus]:
        for make in (make_archive, make_wheel):
            with tempfile.TemporaryDirectory() as folder:
                file = make(Package(build, gpu), Path(folder) / "contents")
            size = file.stat().st_size
            print(f"{file.relative_to(ROOT)}: {size / 1e6:.1f} MB", flush=True)
            if gpu is None and size > MOST_BASE_BYTES:
                sys.exit(f"The base should stay under {MOST_BASE_BYTES / 1e6:.0f} MB.")


if __name__ == "__main__":
    main()
