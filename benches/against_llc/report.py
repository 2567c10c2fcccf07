"""The tables and the chart."""

from collections.abc import Callable
from pathlib import Path
from statistics import geometric_mean

import matplotlib
from matplotlib.figure import Figure

from .linked import CLANG, DEFAULT, UNSHARED, Image, Images

# For each target, each figure as a ratio to llc's.
Results = dict[str, dict[str, float]]


def markdown(heading: list[str], rows: list[list[str]]) -> str:
    return "".join(f"| {' | '.join(row)} |\n" for row in [heading, ["---"] * len(heading), *rows])


def table(columns: dict[str, list[float | None]], names: list[str], subject: str = "Target") -> str:
    cells = [["" if cell is None else f"{cell:.3f}" for cell in column] for column in columns.values()]
    return markdown([subject, *columns], [list(row) for row in zip(names, *cells, strict=True)])


def linked_tables(results: dict[str, Images]) -> str:
    """Each build against clang's, what outlining saves and costs, and then each target's bytes."""

    def ratios(images: Images, build: str, base: str, figure: Callable[[Image], int]) -> list[float]:
        return [figure(own) / figure(images[base][name]) for name, own in images[build].items()]

    figures: dict[str, Callable[[Image], int]] = {
        "size": lambda image: image.size,
        "code alone": lambda image: image.code,
        "executed": lambda image: image.steps,
    }
    builds = list(dict.fromkeys(build for images in results.values() for build in images))
    against_clang = {
        f"{target}, {title}": [
            geometric_mean(ratios(images, build, CLANG, figure)) if build in images else None for build in builds
        ]
        for target, images in results.items()
        for title, figure in figures.items()
    }
    sizes, steps = (
        [ratios(images, DEFAULT, UNSHARED, figures[title]) for images in results.values()]
        for title in ("size", "executed")
    )
    outlining: dict[str, list[float | None]] = {
        "Size": [geometric_mean(own) for own in sizes],
        "Executed": [geometric_mean(own) for own in steps],
        "Executed, at best": [min(own) for own in steps],
        "Executed, at worst": [max(own) for own in steps],
    }
    absolute = [
        markdown(
            [f"Bytes on {target}", *images[CLANG]],
            [[build, *(f"{image.size:,}" for image in own.values())] for build, own in images.items()],
        )
        for target, images in results.items()
    ]
    return "\n".join([table(against_clang, builds, "Build"), table(outlining, list(results)), *absolute])


def tables(results: Results) -> str:
    def column(figure: str, base: str = "") -> list[float | None]:
        return [own[figure] / own.get(base, 1) if figure in own else None for own in results.values()]

    headline = {
        "Size against `llc`": column("default"),
        "Size against greedy": column("dag", "greedy"),
        "Vector idioms": column("idioms"),
        "Executed": column("executed"),
        "Compile time": column("time"),
        "Peak memory": column("memory"),
    }
    steps = {
        "Greedy against `llc`": column("greedy"),
        "Tree costs": column("costs", "greedy"),
        "Exploring rules": column("tree", "costs"),
        "DAG costs": column("dag", "tree"),
        "Outlining": column("default", "dag"),
    }
    others = {
        "Size at `-O2`": column("fast"),
        "Vectorised": column("vectorised"),
        "Size after `ptxas`": column("assembled"),
        "With `!fpmath` honoured": column("assembled by default"),
        "On unseen kernels": column("unseen"),
        "Of those, without 64-bit division": column("unseen without division"),
    }
    return "\n".join(table(columns, list(results)) for columns in (headline, steps, others))


def chart(results: Results, path: Path) -> None:
    bars = {
        "greedy": ("greedy selection", "#b8c4d0"),
        "dag": ("e-graph", "#4a86c5"),
        "default": ("and outlining", "#17416d"),
    }
    figure = Figure(figsize=(8, 3), layout="constrained")
    axes = figure.subplots()
    for offset, (name, (label, colour)) in enumerate(bars.items(), -1):
        places = [index + offset * 0.28 for index in range(len(results))]
        drawn = axes.bar(places, [own[name] for own in results.values()], 0.26, label=label, color=colour)
        axes.bar_label(drawn, fmt="%.2f", label_type="edge", padding=-13, color="white" if offset >= 0 else "black")
    axes.axhline(1, color="black", linewidth=1, linestyle="--", label="llc")
    axes.set_xticks(range(len(results)), list(results))
    axes.set_ylabel("Code size, llc = 1")
    axes.spines[["top", "right"]].set_visible(False)
    figure.legend(loc="outside upper center", ncols=4, frameon=False)
    with matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": "chart"}):
        figure.savefig(path, format="svg", metadata={"Date": None, "Creator": None})
