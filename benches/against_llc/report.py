"""The tables and the chart."""

from pathlib import Path

import matplotlib
from matplotlib.figure import Figure

# For each target, each figure as a ratio to llc's.
Results = dict[str, dict[str, float]]


def table(columns: dict[str, list[float | None]], targets: list[str]) -> str:
    rows = [["Target", *columns], ["---"] * (len(columns) + 1)]
    for index, target in enumerate(targets):
        rows.append(
            [target, *("" if (cell := column[index]) is None else f"{cell:.3f}" for column in columns.values())]
        )
    return "".join(f"| {' | '.join(row)} |\n" for row in rows)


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
