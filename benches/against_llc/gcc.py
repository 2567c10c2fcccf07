"""Debian 13's GCC 14 for LoongArch, unpacked with its own libraries so that it runs on Debian 12 too."""

from pathlib import Path

from .packages import debian, must, once

TRIPLE = "loongarch64-linux-gnu"
NEEDS = f"""cpp-14-{TRIPLE} libgcc-14-dev-loong64-cross binutils-{TRIPLE} libc6 libgcc-s1 libgmp10 libisl23 libjansson4
    libmpc3 libmpfr6 libsframe1 libstdc++6 libzstd1 zlib1g"""


def command() -> list[str]:
    root = debian(f"gcc-14-{TRIPLE}", "trixie", NEEDS.split())
    (loader,) = root.glob("usr/lib/*/ld-linux*")

    def use_own_libraries(_: Path) -> None:
        for file in [*root.glob("usr/bin/*"), *root.glob(f"usr/libexec/gcc-cross/{TRIPLE}/14/*")]:
            if not file.is_symlink() and ".so" not in file.suffixes and file.read_bytes().startswith(b"\x7fELF"):
                must("patchelf", "--set-interpreter", loader, "--force-rpath", "--set-rpath", loader.parent, file)

    once(f"debian/{root.name}/patched", use_own_libraries)
    return [f"{root}/usr/bin/{TRIPLE}-gcc-14", "-nostdinc", f"-isystem{root}/usr/lib/gcc-cross/{TRIPLE}/14/include"]
