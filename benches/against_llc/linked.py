"""The five programs as firmware is built: for size, through a compiler's driver, and without what nothing uses."""

import hashlib
import re
import sys
from dataclasses import dataclass
from pathlib import Path

from elftools.elf.constants import SH_FLAGS
from elftools.elf.elffile import ELFFile

from . import cpus, gcc
from .measure import OURS
from .packages import PROGRAMS, must, once, parallel

FLAGS = ["-w", "-fno-pic", "-ffunction-sections", "-fdata-sections", "-fmerge-all-constants"]
FLAGS += ["-fno-asynchronous-unwind-tables", "-fno-unwind-tables"]
LINKER_FLAGS = ["--gc-sections", "--icf=all", "-O2", "--build-id=none"]
# The QEMU that counts has no LSX, and lld has no relocations for Hexagon's small data.
TARGET_FLAGS = {
    "loongarch64": ["-mno-lsx", "-mrelax", "-mcmodel=normal"],
    "hexagon": ["-G0", "-Wl,-mllvm,-hexagon-small-data-threshold=0"],
}
# On LoongArch this halves the entries of clang's jump tables, which saves more than it costs.
CLANG_FLAGS = {"loongarch64": ["-fpie", "-Wl,-mllvm,-relocation-model=pic"], "hexagon": []}
# A row of lld's map: the address, the size, the indentation that tells the row's kind, and the name.
MAP_ROW = re.compile(r"^ *(\w+) +\w+ +(\w+) +\d+ ( {8})?(\S.*)$", re.MULTILINE)
DEFAULT, DEFAULT_LTO, UNSHARED = "egraph-isel `-Oz`", "egraph-isel `-Oz -flto`", "egraph-isel `-Oz --no-outline`"
CLANG, CLANG_LTO = "clang 22 `-Oz`", "clang 22 `-Oz -flto`"
GCC, GCC_LTO = "GCC 14 `-Os`", "GCC 14 `-Os -flto`"


@dataclass(frozen=True)
class Image:
    """A linked program: its own bytes, and the steps that it and the C library take."""

    code: int
    data: int
    steps: int
    output: str

    @property
    def size(self) -> int:
        return self.code + self.data


# By toolchain, and then by program.
Images = dict[str, dict[str, Image]]


@dataclass(frozen=True)
class Toolchain:
    compiler: list[str]
    linker: list[str]
    # lld cannot run GCC's link-time optimiser, so a link by GCC comes first, for the object that it leaves.
    optimises_first: bool = False


def toolchains(target: str) -> dict[str, Toolchain]:
    flags = [*FLAGS, *TARGET_FLAGS[target], *cpus.includes(target)]
    llvm = [f"--target={target}-unknown-linux-musl", "-Oz", "-nostdlibinc", "-fdirect-access-external-data", *flags]
    ours, clang = [OURS, "cc", *llvm], ["clang-22", *llvm, *CLANG_FLAGS[target]]
    drivers = {
        DEFAULT: ours,
        DEFAULT_LTO: [*ours, "-flto"],
        UNSHARED: [*ours, "-fisel=--no-outline"],
        CLANG: clang,
        CLANG_LTO: [*clang, "-flto"],
    }
    result = {name: Toolchain(driver, driver) for name, driver in drivers.items()}
    if target == "loongarch64":
        gnu = [*gcc.command(), "-Os", "-mdirect-extern-access", *flags]
        result[GCC] = Toolchain(gnu, clang)
        result[GCC_LTO] = Toolchain([*gnu, "-flto", "-flto-partition=one"], clang, optimises_first=True)
    return result


def build(target: str, name: str, toolchain: Toolchain, folder: Path) -> None:
    """Leaves `program` and its `map` in the folder."""
    source = cpus.SOURCES[name]
    command = [*toolchain.compiler, f"-I{source.root()}", *source.flags.split(), "-c"]
    objects = {file: folder / f"{file.stem}.o" for file in [PROGRAMS / f"{name}_main.c", *source.paths()]}
    for file, made in objects.items():
        must(*command, file, "-o", made)
    inputs, link = list(objects.values()), ["-static", "-nostdlib", "-Wl,--gc-sections"]
    if toolchain.optimises_first:
        group = ["-Wl,--start-group", *cpus.runtime(target), "-Wl,--end-group"]
        must(*toolchain.compiler, *link, "-save-temps", *inputs, *group, "-o", folder / "first")
        inputs = [folder / "first.ltrans0.ltrans.o"]
    link += ["-fuse-ld=lld", *(f"-Wl,{flag}" for flag in LINKER_FLAGS), f"-Wl,-Map={folder / 'map'}"]
    must(*toolchain.linker, *link, *inputs, *cpus.runtime(target), "-o", folder / "program")


def own_bytes(target: str, folder: Path) -> tuple[int, int]:
    """The code and data that the file loads, without the runtime's. Padding counts for what follows it."""
    with (folder / "program").open("rb") as file:
        is_code = {
            section.name: bool(section["sh_flags"] & SH_FLAGS.SHF_EXECINSTR)
            for section in ELFFile(file).iter_sections()
            if section["sh_flags"] & SH_FLAGS.SHF_ALLOC and section["sh_type"] != "SHT_NOBITS"
        }
    runtime, totals = tuple(map(str, cpus.runtime(target))), {True: 0, False: 0}
    section, end = "", 0
    for address, size, is_input, name in MAP_ROW.findall((folder / "map").read_text()):
        if not is_input:
            section, end = name, int(address, 16)
        elif section in is_code and not section.startswith(".eh_frame"):
            start, end = end, max(end, int(address, 16) + int(size, 16))
            totals[is_code[section]] += 0 if name.startswith(runtime) else end - start
    return totals[True], totals[False]


def measure(target: str, work: Path) -> Images:
    """The other compilers' programs are kept for later runs."""
    tools, plugin = toolchains(target), cpus.counter()
    # Fetched here, since two jobs must not fill one folder.
    for source in cpus.SOURCES.values():
        source.root()

    def image(job: tuple[str, str]) -> Image:
        name, toolchain = job[0], tools[job[1]]
        recipe = [toolchain, LINKER_FLAGS, cpus.SOURCES[name], *map(Path.read_bytes, sorted(PROGRAMS.iterdir()))]
        key = f"{target}-linked/{name}-{hashlib.sha256(repr(recipe).encode()).hexdigest()[:12]}"
        if toolchain.compiler[0] == OURS:
            folder = work / key
            folder.mkdir(parents=True)
            build(target, name, toolchain, folder)
        else:
            folder = once(key, lambda folder: build(target, name, toolchain, folder))
        output, steps = cpus.emulate(target, plugin, folder / "program")
        return Image(*own_bytes(target, folder), steps, output)

    jobs = [(name, title) for name in cpus.SOURCES for title in tools]
    images = dict(zip(jobs, parallel(image, jobs), strict=True))
    for (name, title), own in images.items():
        if own.output != images[name, CLANG].output:
            sys.exit(f"{name} for {target} prints something else than clang's build does, when built by: {title}")
    return {title: {name: images[name, title] for name in cpus.SOURCES} for title in tools}
