"""Measures the targets that the command line names."""

import argparse
import tempfile
from collections.abc import Callable
from pathlib import Path
from statistics import geometric_mean

from . import bpf, cpus, idioms, linked, ptx, report
from .measure import COMPILERS, Build, Unit, build, forbid_exploring_rules, size
from .packages import parallel

Builds = list[dict[str, Build]]


def build_all(units: list[Unit], compilers: list[str], work: Path) -> Builds:
    work.mkdir(exist_ok=True)
    return parallel(lambda unit: {compiler: build(unit, compiler, work) for compiler in compilers}, units)


def figures(builds: Builds, measure: Callable[[list[Path], list[Path]], int]) -> dict[str, float]:
    sizes = [{name: measure(own.outputs, unit["llc"].outputs) for name, own in unit.items()} for unit in builds]
    result = {name: geometric_mean(unit[name] / unit["llc"] for unit in sizes if unit["llc"]) for name in builds[0]}
    result["time"] = sum(unit["default"].seconds for unit in builds) / sum(unit["llc"].seconds for unit in builds)
    result["memory"] = geometric_mean(unit["default"].peak_kib / unit["llc"].peak_kib for unit in builds)
    return result


def measure_cpu(target: str, work: Path) -> dict[str, float]:
    result = figures(build_all(cpus.units(target, "-Oz"), list(COMPILERS), work), size)
    units = cpus.units(target, "-O2")
    builds = build_all(units, ["llc", "default"], work)
    result["fast"] = figures(builds, size)["default"]
    result["executed"] = geometric_mean(
        cpus.executed(target, unit, own["default"].outputs, own["llc"].outputs)
        for unit, own in zip(units, builds, strict=True)
    )
    result["idioms"] = figures(build_all(idioms.units(target), ["llc", "default"], work), size)["default"]
    if target == "loongarch64":
        units = cpus.units(target, "-O2", "-mlsx")
        result["vectorised"] = geometric_mean(
            cpus.vectorised_size(unit, own["default"].outputs) / cpus.vectorised_size(unit, own["llc"].outputs)
            for unit, own in zip(units, build_all(units, ["llc", "default"], work), strict=True)
        )
    return result


def measure_bpf(_: str, work: Path) -> dict[str, float]:
    return figures(build_all(bpf.units(), list(COMPILERS), work), size)


def measure_ptx(_: str, work: Path) -> dict[str, float]:
    def assembled(unit: dict[str, Build]) -> float:
        ours, theirs = ([ptx.assemble(file) for file in unit[name].outputs] for name in ("default", "llc"))
        return size(ours, theirs) / size(theirs, theirs)

    by_unit = parallel(lambda unit: ptx.by_kernel(unit, work), ptx.units(*ptx.ROUNDED, unseen=True))
    unseen = [kernel for kernels in by_unit for kernel in kernels]
    builds = build_all(ptx.units(), list(COMPILERS), work)
    result = figures(builds, lambda files, _: sum(map(ptx.instructions, files)))
    rounded_alike = build_all(ptx.units(*ptx.ROUNDED), ["llc", "default"], work / "rounded")
    return result | {
        "assembled": geometric_mean(parallel(assembled, rounded_alike)),
        "unseen": geometric_mean(ratio for ratio, _ in unseen),
        "unseen without division": geometric_mean(ratio for ratio, divides in unseen if not divides),
        "assembled by default": geometric_mean(parallel(assembled, builds)),
    }


TARGETS = {
    "bpf": ("eBPF", measure_bpf),
    "loongarch64": ("LoongArch", measure_cpu),
    "hexagon": ("Hexagon", measure_cpu),
    "ptx": ("PTX", measure_ptx),
}


def print_linked(targets: list[str]) -> None:
    with tempfile.TemporaryDirectory() as work:
        results = {TARGETS[own][0]: linked.measure(own, Path(work)) for own in targets if own in linked.TARGET_FLAGS}
    if results:
        print(report.linked_tables(results), flush=True)


def print_objects(targets: list[str], chart: Path) -> None:
    results: report.Results = {}
    forbid_exploring_rules()
    for target in targets:
        title, measure = TARGETS[target]
        with tempfile.TemporaryDirectory() as work:
            results[title] = measure(target, Path(work))
    print(report.tables(results))
    report.chart(results, chart)
    print(f"The chart is in {chart}.")


def main() -> None:
    parser = argparse.ArgumentParser("benches/run", description="Measures egraph-isel on real programs.")
    parser.add_argument("--target", action="append", choices=TARGETS, help="only this one; may be repeated")
    parser.add_argument(
        "--only", choices=["linked", "objects"], help="linked programs against clang and GCC, or objects against llc"
    )
    parser.add_argument("--chart", type=Path, default=Path("target/benchmark/sizes.svg"), help="where to draw it")
    arguments = parser.parse_args()
    targets = arguments.target or list(TARGETS)
    if arguments.only == "linked" and not linked.TARGET_FLAGS.keys() & targets:
        parser.error(f"programs are linked only for {' and '.join(linked.TARGET_FLAGS)}")
    if arguments.only != "objects":
        print_linked(targets)
    if arguments.only != "linked":
        print_objects(targets, arguments.chart)


main()
