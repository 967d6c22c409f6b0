"""The track's Figures 8 and 9."""

from itertools import cycle
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.figure import Figure

from hocsearch.files import atomic

COLORS = colormaps["tab10"](np.arange(10))
LINES = "-", "--", "-.", (0, (5, 1, 1, 1, 1, 1))  # for the runs of one system
OURS = {"color": "black", "linewidth": 2.5}


def draw_curves(report: dict[str, Any], curves: dict[str, Any], path: Path) -> None:
    """Precision against recall. A system's runs share a colour."""
    figure = Figure((9, 6), dpi=120, layout="constrained")
    axes, families = figure.subplots(), dict[str, list[str]]()
    for name, entry in report["systems"].items():
        families.setdefault(entry["system"], []).append(name)
    colors = cycle(COLORS)
    for system, names in families.items():
        style = OURS if system == "ours" else {"color": next(colors)}
        for name, line in zip(names, cycle(LINES)):
            axes.plot("recall", "precision", data=curves[name], label=name, ls=line, **style)
    axes.plot("recall", "precision", data=curves["chance"], label="chance", color="grey", ls=":")
    axes.set(xlabel="Recall", ylabel="Precision", xlim=(0, 1), ylim=(0, 1.02), title=_title(report))
    axes.grid(alpha=0.3)
    figure.legend(loc="outside right center", handlelength=3, frameon=False)
    _save(figure, path)


def draw_categories(report: dict[str, Any], path: Path) -> None:
    """Precision at K of each system in each category, over the systems' statistics."""
    counts = report["queries"]["by_category"]
    entries = report["systems"] | {"chance": report["chance"]}
    table = np.array([[e["by_category"][c]["precision"] for c in counts] for e in entries.values()])
    own = table[:-1]
    statistics = {"mean": own.mean(0), "median": np.median(own, 0), "deviation": own.std(0)}
    table = np.vstack([table, *statistics.values()])
    size = 3.5 + 0.55 * len(counts), 1.8 + 0.3 * len(table)
    figure = Figure(size, dpi=120, layout="constrained")
    axes = figure.subplots()
    axes.imshow(table, cmap="Blues", vmin=0, vmax=1, aspect="auto")
    for (row, column), value in np.ndenumerate(table):
        color = "white" if value > 0.6 else "black"
        axes.text(column, row, f"{value:.2f}", ha="center", va="center", color=color, size=8)
    axes.hlines(np.add(len(entries), (-1.5, -0.5)), -0.5, len(counts) - 0.5, "white", linewidth=4)
    labels = [f"{category} ({count})" for category, count in counts.items()]
    axes.set_xticks(range(len(counts)), labels, rotation=40, ha="right", rotation_mode="anchor")
    axes.set_yticks(range(len(table)), [*entries, *statistics])
    axes.set_xlabel("Precision at K, by category (queries)")
    figure.suptitle(_title(report))
    _save(figure, path)


def _title(report: dict[str, Any]) -> str:
    queries = " and ".join(f"{n} {origin}" for origin, n in report["queries"]["by_origin"].items())
    return f"{report['run']}: {queries} queries, {report['targets']:,} targets"


def _save(figure: Figure, path: Path) -> None:
    with atomic(path) as partial:
        figure.savefig(partial)
