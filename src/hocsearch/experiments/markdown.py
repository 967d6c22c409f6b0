"""The tables as a page."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

from hocsearch.experiments.tables import Row, Table

Column = tuple[str, Callable[[Row], str]]

DATA = {"generated": "**generated** rooms", "given": "the scans given to the run, not generated"}
INTRODUCTION = """\
# The paper's tables on the run `{run}`

Measured on {source}: {scenes} scenes and a library of {models} models. Every figure comes from this
run, and none from the paper.

The paper's methods use the preset `paper`, and the guided ones our defaults. All of them search the
object's whole category in the same trees, on {views} views of {pixels} pixels with the preset's
weights. Figures are means per object.

- *Evaluations* are exact ones spent on choosing a model. Screening, coarse renders and refinement
  show in the time alone.
- *Seconds* are {clock} time on `{device}` with one thread, without compiling kernels or
  embedding the object.
- *Speed-up* is exhaustive render-and-compare's time over the method's, on the same objects.
- *Covered* is the share of objects with so few candidates that the budget reaches all of them.
  There a strategy need not choose, so its accuracy says nothing about a large library.
- *Chamfer* is equation 1 against the annotated model, in mm. *Squared* has each distance squared,
  in 0.001 m², which is what the paper appears to give.

![Top-1 accuracy against evaluations and against time]({plot})"""


def page(report: dict[str, Any], plot: str) -> str:
    parts = [INTRODUCTION.format(**report, source=DATA[report["data"]], plot=plot)]
    parts += [f"**Note.** {note}" for note in report["notes"]]
    for number, table in report["tables"].items():
        parts.append(f"## Table {number}: {table['title']}\n\n{table['protocol']}")
        if not table["rows"]:
            parts.append("The run has no object for this protocol.")
            continue
        parts.append(
            f"{table['objects']} objects with {table['candidates']:.0f} candidates (models times "
            f"yaws) on average. Rendering the scan adds {table['view_seconds']:.2f} s to each time."
        )
        parts.append(_per_category(table) if number == "5" else _per_method(table))
    return "\n\n".join(parts) + "\n"


def _per_method(table: Table) -> str:
    first = table["rows"][0]
    columns: list[Column] = [
        ("Method", lambda row: row["method"]),
        ("Budget", lambda row: _number(row["budget"], "d")),
        ("Covered", lambda row: _number(row["budget_covers_all"], ".0%")),
    ]
    if "top_k" in first:
        columns.append((_top_k_title(first), _top_k))
    else:
        columns.append(("Matched", lambda row: str(row["matched"])))
        columns.append(("Aligned", lambda row: str(row["aligned"])))
    columns.append(("Chamfer (squared)", lambda row: _chamfer(row["chamfer"])))
    if common := first.get("chamfer_common"):
        title = f"Over the {common['pairs']} in common"
        columns.append((title, lambda row: _chamfer(row["chamfer_common"])))
    columns += [
        ("Evaluations", lambda row: f"{row['evaluations']:.0f}"),
        ("Seconds", lambda row: f"{row['seconds']:.3f}"),
        ("Speed-up", lambda row: f"{row['speedup']:.2f}"),
    ]
    lines = ([cell(row) for _, cell in columns] for row in table["rows"])
    return _grid([title for title, _ in columns], lines)


def _per_category(table: Table) -> str:
    lines: dict[tuple[str, int], list[str]] = {}
    for row in table["rows"]:
        cell = _top_k(row) + " †" * bool(row["budget_covers_all"])
        lines.setdefault((row["method"], row["budget"]), []).append(cell)
    titles = dict.fromkeys(f"{row['category']} ({row['objects']})" for row in table["rows"])
    grid = _grid(
        ["Method", "Budget", *titles],
        ([method, str(budget), *cells] for (method, budget), cells in lines.items()),
    )
    return f"{_top_k_title(table['rows'][0])}. † The budget covers every candidate.\n\n{grid}"


def _grid(titles: Sequence[str], lines: Iterable[Sequence[str]]) -> str:
    rule = ["---", *["---:"] * (len(titles) - 1)]
    return "\n".join(f"| {' | '.join(cells)} |" for cells in (titles, rule, *lines))


def _top_k_title(row: Row) -> str:
    return " / ".join(f"Top-{k}" for k in row["top_k"]) + " (%)"


def _top_k(row: Row) -> str:
    return " / ".join(f"{100 * share:.1f}" for share in row["top_k"].values())


def _chamfer(means: Row) -> str:
    if not means["pairs"]:
        return ""
    return f"{1000 * means['metres']:.1f} ({1000 * means['square_metres']:.2f})"


def _number(value: float | None, style: str) -> str:
    return "" if value is None else format(value, style)
