"""Third-party sources, taken by name from Debian, PyPI and crates.io, and kept for later runs."""

import json
import os
import shutil
import subprocess
import sys
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import TypeVar

ROOT = Path(__file__).resolve().parents[2]
PROGRAMS = ROOT / "benches/programs"
CACHE = ROOT / "target/benchmark"
TOOLS = Path(os.environ.get("EGRAPH_ISEL_TOOLS", ROOT / "target/tools"))
T = TypeVar("T")
R = TypeVar("R")


def attempt(*command: object, cwd: Path | None = None) -> subprocess.CompletedProcess[str]:
    words = [str(word) for word in command]
    return subprocess.run(words, cwd=cwd, capture_output=True, text=True, errors="replace", check=False)


def must(*command: object, cwd: Path | None = None) -> subprocess.CompletedProcess[str]:
    done = attempt(*command, cwd=cwd)
    if done.returncode:
        sys.exit(f"failed: {' '.join(done.args)}\n{done.stderr[-2000:]}")
    return done


def parallel(job: Callable[[T], R], items: Iterable[T]) -> list[R]:
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        return list(pool.map(job, items))


def once(name: str, fill: Callable[[Path], object]) -> Path:
    """The cache folder `name`, which is filled unless an earlier run finished that."""
    folder = CACHE / name
    if not (folder / ".done").exists():
        print(f"preparing {name}", file=sys.stderr)
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir(parents=True)
        fill(folder)
        (folder / ".done").touch()
    return folder


def debian(package: str, suite: str = "", needs: Iterable[str] = ()) -> Path:
    """Unpacks a package and those that it `needs` without installing them, from another suite if one is named."""

    def fill(folder: Path) -> None:
        options: list[str] = []
        if suite:
            mirror = must("apt-get", "indextargets", "--format", "$(REPO_URI)", "Label: Debian").stdout.split()[0]
            (folder / "lists/partial").mkdir(parents=True)
            (folder / "sources.list").write_text(f"deb {mirror} {suite} main\n")
            options = [f"-oDir::Etc::SourceList={folder}/sources.list", "-oDir::Etc::SourceParts=/dev/null"]
            options += [f"-oDir::State::Lists={folder}/lists", "-oDir::Cache::pkgcache=", "-oDir::Cache::srcpkgcache="]
            must("apt-get", *options, "update")
        must("apt-get", *options, "download", package, *needs, cwd=folder)
        for archive in list(folder.glob("*.deb")):
            must("dpkg", "-x", archive, folder)
            archive.unlink()

    return once(f"debian/{package}", fill)


def wheel(name: str, version: str) -> Path:
    pip = [sys.executable, "-m", "pip", "install", "-q", "--no-deps", "--no-compile", "--only-binary=:all:"]
    return once(f"pypi/{name}-{version}", lambda folder: must(*pip, "--target", folder, f"{name}=={version}"))


def crate(name: str, version: str) -> Path:
    """Unpacks a crate, for the C or CUDA sources that it holds."""

    def fill(folder: Path) -> None:
        (folder / "lib.rs").touch()
        (folder / "Cargo.toml").write_text(
            '[package]\nname = "fetch"\nedition = "2021"\n[lib]\npath = "lib.rs"\n[workspace]\n'
            f'[dependencies]\n{name} = {{ version = "={version}", default-features = false }}\n'
        )
        packages = json.loads(must("cargo", "metadata", "-q", "--format-version=1", cwd=folder).stdout)["packages"]
        manifest = next(package["manifest_path"] for package in packages if package["name"] == name)
        shutil.copytree(Path(manifest).parent, folder / "crate")

    return once(f"crates/{name}-{version}", fill) / "crate"
