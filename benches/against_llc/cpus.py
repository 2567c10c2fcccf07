"""Five C programs for LoongArch and Hexagon, which are built, run and counted."""

import re
import sys
from dataclasses import dataclass
from pathlib import Path

from .measure import Unit
from .packages import PROGRAMS, TOOLS, attempt, crate, must, once, parallel


@dataclass(frozen=True)
class Source:
    crate: str
    version: str
    folder: str
    files: str
    flags: str = ""

    def root(self) -> Path:
        return crate(self.crate, self.version) / self.folder

    def paths(self) -> list[Path]:
        return sorted(file for pattern in self.files.split() for file in self.root().glob(pattern))


BZIP2_FILES = "blocksort.c bzlib.c compress.c crctable.c decompress.c huffman.c randtable.c"
SQLITE_FLAGS = "-DSQLITE_THREADSAFE=0 -DSQLITE_OMIT_LOAD_EXTENSION"
SOURCES = {
    "bzip2": Source("bzip2-sys", "0.1.13", "bzip2-1.0.8", BZIP2_FILES),
    "lua": Source("lua-src", "551.1.1", "lua-5.4.9", "*.c", "-Dluai_makeseed(L)=1"),
    "lz4": Source("lz4-sys", "1.11.1", "liblz4/lib", "*.c"),
    "sqlite": Source("libsqlite3-sys", "0.41.0", "sqlite3", "sqlite3.c", SQLITE_FLAGS),
    "zlib": Source("libz-sys", "1.1.33", "src/zlib", "*.c", "-DZ_HAVE_UNISTD_H"),
}
# Under these, an object's size is what the linker keeps. The QEMU that counts has no LSX.
CLANG_FLAGS = {"loongarch64": ["-mno-lsx", "-mno-relax", "-mcmodel=normal"], "hexagon": []}
LLC_FLAGS = {"loongarch64": ["-filetype=obj"], "hexagon": ["-filetype=obj", "-hexagon-small-data-threshold=0"]}


def includes(target: str) -> list[str]:
    headers = [f"{target}-linux-musl", "generic-musl", f"{target.removesuffix('64')}-linux-any", "any-linux-any"]
    return [f"-idirafter{TOOLS}/ziglang/lib/libc/include/{folder}" for folder in headers]


def runtime(target: str) -> list[Path]:
    """The C library and the compiler's runtime, in the order for a link."""
    return sorted((TOOLS / f"{target}-runtime").glob("*.[oa]"), key=lambda file: (file.suffix == ".a", file))


def clang(target: str, level: str) -> list[str]:
    command = ["clang-22", f"--target={target}-unknown-linux-musl", level, "-w", "-fno-pic", "-nostdlibinc"]
    return command + includes(target) + CLANG_FLAGS[target]


def program(target: str, name: str, level: str, extra: str) -> Unit:
    source = SOURCES[name]
    command = [*clang(target, level), f"-I{source.root()}", *extra.split(), *source.flags.split(), "-S", "-emit-llvm"]

    def fill(folder: Path) -> None:
        parallel(lambda file: must(*command, file, "-o", folder / f"{file.stem}.ll"), source.paths())
        must(*command, PROGRAMS / f"{name}_main.c", "-o", folder / "main.ir")
        must("llc-22", *LLC_FLAGS[target], folder / "main.ir", "-o", folder / "main.o")

    return Unit(name, sorted(once(f"{target}{level}{extra}/{name}", fill).glob("*.ll")), LLC_FLAGS[target])


def units(target: str, level: str, extra: str = "") -> list[Unit]:
    return [program(target, name, level, extra) for name in SOURCES]


def vectorised_size(unit: Unit, objects: list[Path]) -> int:
    """The bytes of the functions whose IR has vectors."""
    total = 0
    for ir, made in zip(unit.files, objects, strict=True):
        functions = re.finditer(r"^define [^@]*@(\w+).*?^}", ir.read_text(), re.DOTALL | re.MULTILINE)
        names = {function[1] for function in functions if re.search(r"<\d+ x ", function[0])}
        symbols = [line.split() for line in must("llvm-nm-22", "-S", "--defined-only", made).stdout.splitlines()]
        total += sum(int(symbol[1], 16) for symbol in symbols if symbol[-1] in names)
    return total


def counter() -> Path:
    source = PROGRAMS / "count_steps.c"
    plugin = once("plugin", lambda folder: must("gcc", "-O2", "-shared", "-fPIC", source, "-o", folder / "count.so"))
    return plugin / "count.so"


def emulate(target: str, plugin: Path, linked: Path) -> tuple[str, int]:
    """What a program prints, and how many instructions or packets that takes."""
    command = [f"/usr/bin/qemu-{target}", *(["-cpu", "v67"] if target == "hexagon" else []), "-plugin", plugin, linked]
    # With a plugin, this QEMU dies on about one run in a hundred, whichever compiler has made the program.
    first = attempt(*command)
    done = must(*command) if first.returncode else first
    return done.stdout, int(done.stderr.split()[-1])


def executed(target: str, unit: Unit, ours: list[Path], theirs: list[Path]) -> float:
    """The ratio of executed instructions, or of packets, once both builds have printed the same."""
    plugin = counter()

    def run(objects: list[Path]) -> tuple[str, int]:
        linked = objects[0].with_suffix(".elf")
        must("ld.lld-22", "-static", unit.files[0].with_name("main.o"), *objects, *runtime(target), "-o", linked)
        return emulate(target, plugin, linked)

    (output, steps), (expected, reference) = parallel(run, [ours, theirs])
    if output != expected:
        sys.exit(f"{unit.name} for {target} prints something else than llc's build does")
    return steps / reference
