"""NEON's integer operations as SIMDe spells them in portable C, each as a module of its own."""

import re
from pathlib import Path

from .cpus import LLC_FLAGS, clang
from .measure import Unit
from .packages import debian, must, once, parallel

VECTOR = r"simde_u?int\d+x\d+_t"
DEFINITION = re.compile(rf"({VECTOR})\s+simde_(v\w+)\s*\(((?:{VECTOR} \w+,? ?)+)\)\s*{{")
INCLUDE = "#include <simde/arm/neon.h>\n"


def wrapper(result: str, name: str, parameters: str) -> str:
    """Operands and result go through memory, so that no ABI for vectors is measured."""
    types = re.findall(VECTOR, parameters)
    pointers = "".join(f", const {own} *in{index}" for index, own in enumerate(types))
    operands = ", ".join(f"*in{index}" for index in range(len(types)))
    return f"void idiom_{name}({result} *out{pointers}) {{ *out = simde_{name}({operands}); }}\n"


def units(target: str) -> list[Unit]:
    headers = debian("libsimde-dev") / "usr/include"
    command = [*clang(target, "-O2"), f"-I{headers}", "-DSIMDE_NO_NATIVE", "-fwrapv"]
    command += ["-mlsx"] if target == "loongarch64" else []

    def fill(folder: Path) -> None:
        source, module = folder / "all.c", folder / "all.bc"
        source.write_text(INCLUDE)
        found = DEFINITION.findall(must(*command, "-E", "-P", source).stdout)
        source.write_text(INCLUDE + "".join(wrapper(*definition) for definition in found))
        must(*command, "-c", "-emit-llvm", source, "-o", module)

        def extract(name: str) -> None:
            kept = [f"--func=idiom_{name}", "--recursive", "--keep-const-init"]
            must("llvm-extract-22", "-S", *kept, module, "-o", folder / f"{name}.ll")

        parallel(extract, [name for _, name, _ in found])

    return [Unit(ir.stem, [ir], LLC_FLAGS[target]) for ir in sorted(once(f"{target}-idioms", fill).glob("*.ll"))]
