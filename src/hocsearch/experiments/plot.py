"""Accuracy against evaluations and against time."""

from pathlib import Path
from typing import Any

from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, NullFormatter, StrMethodFormatter

from hocsearch.experiments import methods
from hocsearch.files import atomic

STYLES = {  # colour (Okabe and Ito's), marker, line
    methods.EXHAUSTIVE: ("#000000", "*", "none"),
    methods.GREEDY: ("#777777", "X", "none"),
    methods.RERANK: ("#E69F00", "s", "-"),
    methods.HOC: ("#D55E00", "D", "-"),
    methods.GUIDED: ("#0072B2", "o", "-"),
    methods.ABLATIONS["tree"]: ("#56B4E9", "^", ":"),
    methods.ABLATIONS["screen"]: ("#009E73", "v", ":"),
    methods.ABLATIONS["coarse"]: ("#CC79A7", "P", ":"),
}


def draw_accuracy(report: dict[str, Any], path: Path) -> None:
    table = report["tables"]["3"]
    rows = [report["tables"]["2"]["rows"][0], *table["rows"]]
    k = min(rows[0]["top_k"], key=int)
    figure = Figure((11, 5), dpi=120, layout="constrained")
    panels = figure.subplots(1, 2, sharey=True)
    labels = {"evaluations": "Exact evaluations", "seconds": f"Seconds of {report['clock']} time"}
    for axes, (cost, label) in zip(panels, labels.items(), strict=True):
        for method, (color, marker, line) in STYLES.items():
            own = [row for row in rows if row["method"] == method]
            x, y = [row[cost] for row in own], [100 * row["top_k"][k] for row in own]
            # Hollow markers, some larger, stay visible where methods coincide.
            size = 14 if method in (methods.EXHAUSTIVE, methods.GUIDED) else 7
            axes.plot(x, y, color=color, marker=marker, ls=line, ms=size, mfc="none", label=method)
        costs = [row[cost] for row in rows]
        axes.set(xscale="log", xlabel=f"{label} per object", ylim=(-3, 104))
        axes.set_xlim(min(costs) / 2, max(costs) * 2)  # wide enough for two labelled ticks
        axes.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
        axes.xaxis.set_major_formatter(StrMethodFormatter("{x:g}"))
        axes.xaxis.set_minor_formatter(NullFormatter())
        axes.grid(alpha=0.3)
    panels[0].set_ylabel(f"Top-{k} against exhaustive search (%)")
    figure.legend(*panels[0].get_legend_handles_labels(), loc="outside lower center", ncols=4)
    figure.suptitle(
        f"{report['run']} ({report['data']} data): {table['objects']} objects in annotated boxes, "
        f"{table['candidates']:.0f} candidates on average, no refinement"
    )
    with atomic(path) as partial:
        figure.savefig(partial)
