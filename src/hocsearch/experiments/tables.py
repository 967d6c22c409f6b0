"""Every scene's rows -> Tables 1 to 5 of the paper, each beside its protocol."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from statistics import fmean
from typing import Any

from hocsearch.experiments import methods

Row = dict[str, Any]
Table = dict[str, Any]

OURS = methods.GUIDED, *methods.ABLATIONS.values()
ANNOTATED = "Annotated boxes and categories, four yaws, no refinement."
TOP_K = "Top-k is the share of objects whose winner is among exhaustive search's best k models."
INSTANCES = (
    "Axis-aligned boxes around the scan's labelled instances (the paper's come from SoftGroup). "
    "Exhaustive search tries eight yaws, and HOC-Search four with a 45 degree trial. Chamfer "
    "distance is over matched pairs only: same category and box IoU above {iou:g}. Methods match "
    "different objects, so it is also given over the objects that all of them matched. Aligned "
    "counts those within the Scan2CAD limits (strict protocol). The ablations refine with "
    "Gauss-Newton."
)


def make_tables(
    annotated: Sequence[Row], instances: Sequence[Row], top_k: Sequence[int], iou: float
) -> dict[str, Table]:
    """Each row also names its `scene`."""
    overall = _summaries(annotated, top_k)
    own_budget = max(row["budget"] for row in overall if row["method"] == methods.GUIDED)

    def among(rows: Sequence[Row], *names: str) -> list[Row]:
        return [row for name in names for row in rows if row["method"] == name]

    def ours(rows: Sequence[Row]) -> list[Row]:
        return [row for row in among(rows, *OURS) if row["budget"] == own_budget]

    objectives = among(
        overall, methods.EMBEDDING, methods.CHAMFER, methods.MSCD, methods.EXHAUSTIVE
    )
    per_category = []
    for (category,), rows in sorted(_grouped(annotated, "category").items()):
        summaries = _summaries(rows, top_k)
        chosen = among(summaries, methods.HOC) + ours(summaries)
        per_category += [{"category": category} | row for row in chosen]
    ranked = f"{ANNOTATED} {TOP_K}"
    return {
        "1": _table("Objective functions", ANNOTATED, annotated, objectives + ours(overall)),
        "2": _table(
            "Accuracy and speed against exhaustive search",
            ranked,
            annotated,
            among(overall, methods.EXHAUSTIVE, methods.HOC, methods.GUIDED) + ours(overall)[1:],
        ),
        "3": _table(
            "Search strategies",
            ranked,
            annotated,
            among(overall, methods.GREEDY, methods.RERANK, methods.HOC, *OURS),
        ),
        "4": _table(
            "Retrieval from rough boxes", INSTANCES.format(iou=iou), instances, _matches(instances)
        ),
        "5": _table("Accuracy per category", ranked, annotated, per_category),
    }


def _table(title: str, protocol: str, trials: Sequence[Row], rows: list[Row]) -> Table:
    objects = [row for row in trials if row["method"] == methods.EXHAUSTIVE]
    return {
        "title": title,
        "protocol": protocol,
        "objects": len(objects),
        "candidates": _mean(row["candidates"] for row in objects),
        "view_seconds": _mean(row["view_seconds"] for row in objects),
        "rows": rows,
    }


def _summaries(trials: Sequence[Row], top_k: Sequence[int]) -> list[Row]:
    return [
        _costs(rows, trials)
        | {"top_k": {str(k): fmean(row["rank"] <= k for row in rows) for k in top_k}}
        for rows in _grouped(trials, "method", "budget").values()
    ]


def _matches(trials: Sequence[Row]) -> list[Row]:
    objects = _grouped(trials, "scene", "id")
    common = {key for key, rows in objects.items() if all(row["matched"] for row in rows)}
    return [
        _costs(rows, trials)
        | {
            "matched": sum(row["matched"] for row in rows),
            "aligned": sum(row["aligned"] for row in rows),
            "chamfer_common": _chamfer(row for row in rows if (row["scene"], row["id"]) in common),
        }
        for rows in _grouped(trials, "method", "budget").values()
    ]


def _costs(rows: Sequence[Row], trials: Sequence[Row]) -> Row:
    """Of one method at one budget, against exhaustive search among `trials`."""
    exhaustive = [row for row in trials if row["method"] == methods.EXHAUSTIVE]
    budget, seconds = rows[0]["budget"], fmean(row["seconds"] for row in rows)
    # On a rough box HOC-Search evaluates two yaws an iteration, and so more than its budget.
    covered = [max(budget or 0, row["evaluations"]) >= row["candidates"] for row in rows]
    return {
        "method": rows[0]["method"],
        "budget": budget,
        "objects": len(rows),
        "budget_covers_all": fmean(covered) if budget else None,
        "evaluations": fmean(row["evaluations"] for row in rows),
        "seconds": seconds,
        "speedup": fmean(row["seconds"] for row in exhaustive) / seconds,
        "chamfer": _chamfer(rows),
    }


def _chamfer(rows: Iterable[Row]) -> Row:
    measured = [row["chamfer"] for row in rows if row["chamfer"]]
    means = {unit: _mean(item[unit] for item in measured) for unit in ("metres", "square_metres")}
    return means | {"pairs": len(measured)}


def _grouped(rows: Iterable[Row], *keys: str) -> dict[tuple, list[Row]]:
    groups = defaultdict(list)
    for row in rows:
        groups[tuple(row[key] for key in keys)].append(row)
    return groups


def _mean(values: Iterable[float]) -> float | None:
    listed = list(values)
    return fmean(listed) if listed else None
