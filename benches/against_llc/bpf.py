"""Linux's BPF selftests."""

import shutil
from pathlib import Path

from .measure import Unit
from .packages import attempt, debian, must, once, parallel

FLAGS = ["-mtriple=bpfel", "-mcpu=v3", "-filetype=obj"]
FOLDERS = ["tools/testing/selftests/bpf", "tools/lib", "tools/include", "tools/arch", "tools/build", "tools/scripts"]


def unpack(folder: Path) -> None:
    archive = debian("linux-source-6.12") / "usr/src/linux-source-6.12.tar.xz"
    members = [f"linux-source-6.12/{name}" for name in [*FOLDERS, "scripts"]]
    must("tar", "-xf", archive, "-C", folder, "--strip-components=1", *members)
    must("make", "-C", folder / "tools/lib/bpf", f"DESTDIR={folder}", "prefix=", "install_headers")
    (types,) = debian("linux-bpf-dev", "bookworm-backports").rglob("vmlinux.h")
    shutil.copy(types, folder / "include")
    # glibc's headers take a target that is not x86-64 for a 32-bit one.
    (folder / "include/gnu").mkdir()
    (folder / "include/gnu/stubs-32.h").touch()


def fill(folder: Path) -> None:
    linux = once("linux", unpack)
    tests, system = linux / FOLDERS[0], must("gcc", "-dumpmachine").stdout.strip()
    clang = ["clang-22", "--target=bpfel", "-mcpu=v3", "-O2", "-g", "-w", "-std=gnu11", "-fno-strict-aliasing"]
    clang += ["-D__TARGET_ARCH_x86", "-DENABLE_ATOMICS_TESTS", f"-I{linux}/include", f"-I{linux}/tools/include/uapi"]
    clang += [f"-I{tests}", f"-idirafter/usr/include/{system}", "-S", "-emit-llvm"]

    def translate(source: Path) -> None:
        ir = folder / f"{source.stem}.ll"
        if attempt(*clang, source, "-o", ir).returncode or attempt("llc-22", *FLAGS, ir, "-o", "-").returncode:
            ir.unlink(missing_ok=True)

    parallel(translate, (tests / "progs").glob("*.c"))


def units() -> list[Unit]:
    """The files that clang and llc compile, except those with naked functions, which leave nothing to choose."""
    files = sorted(once("bpf", fill).glob("*.ll"))
    return [Unit(ir.stem, [ir], FLAGS) for ir in files if b" naked " not in ir.read_bytes()]
