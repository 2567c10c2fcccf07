"""Runs the compilers on a unit of IR files, and sizes what they write."""

import os
import re
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

from elftools.elf.constants import SH_FLAGS
from elftools.elf.elffile import ELFFile

from .packages import ROOT

OURS = str(ROOT / "target/release/egraph-isel")
NO_EXPLORING = ROOT / "target/benchmark/no-exploring.rules"
COMPILERS = {
    "llc": ["llc-22"],
    "greedy": [OURS, "--no-outline", "--selector=greedy"],
    "costs": [OURS, "--no-outline", "--selector=tree", "--rules", str(NO_EXPLORING)],
    "tree": [OURS, "--no-outline", "--selector=tree"],
    "dag": [OURS, "--no-outline"],
    "default": [OURS],
}


@dataclass(frozen=True)
class Unit:
    """What one ratio is taken over: a program, or a file."""

    name: str
    files: list[Path]
    flags: list[str]


@dataclass
class Build:
    outputs: list[Path]
    seconds: float = 0
    peak_kib: int = 0


def forbid_exploring_rules() -> None:
    """Leaves `tree` with the rules that greedy selection has."""
    texts = (path.read_text() for path in (ROOT / "rewrite-rules").rglob("*.rules"))
    names = {name for text in texts for name in re.findall(r"^\s*\(rule\s+([^\s()]+)", text, re.MULTILINE)}
    NO_EXPLORING.parent.mkdir(parents=True, exist_ok=True)
    NO_EXPLORING.write_text(f'(version 1)\n(forbid "to measure what they gain" {" ".join(sorted(names))})\n')


def build(unit: Unit, compiler: str, work: Path) -> Build:
    result = Build([work / f"{unit.name}-{ir.stem}-{compiler}.out" for ir in unit.files])
    for ir, output in zip(unit.files, result.outputs, strict=True):
        peak = output.with_suffix(".peak")
        # A child of Python would count Python's own memory in its peak.
        command = ["time", "-f%M", f"-o{peak}", *COMPILERS[compiler], *unit.flags, str(ir), "-o", str(output)]
        child = subprocess.Popen(command)
        _, child.returncode, usage = os.wait4(child.pid, 0)
        if child.returncode:
            sys.exit(f"failed: {' '.join(command)}")
        result.seconds += usage.ru_utime + usage.ru_stime
        result.peak_kib = max(result.peak_kib, int(peak.read_text()))
    return result


def code_and_data(path: Path) -> tuple[int, int]:
    """Bytes of code, and of other loaded contents except unwind tables."""
    code = data = 0
    with path.open("rb") as file:
        for section in ELFFile(file).iter_sections():
            if section["sh_flags"] & SH_FLAGS.SHF_EXECINSTR:
                code += section["sh_size"]
            elif section["sh_flags"] & SH_FLAGS.SHF_ALLOC and section["sh_type"] == "SHT_PROGBITS":
                data += section["sh_size"] * (section.name != ".eh_frame")
    return code, data


def size(objects: list[Path], references: list[Path]) -> int:
    """Code bytes, and any data beyond the reference's, so that code moved into a table still counts."""
    pairs = zip(map(code_and_data, objects), map(code_and_data, references), strict=True)
    return sum(code + max(0, data - reference[1]) for (code, data), reference in pairs)
