"""The library's manifest and every scene's trials -> the tables, their page and a plot."""

import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from hocsearch.errors import InputError
from hocsearch.experiments.markdown import page
from hocsearch.experiments.plot import draw_accuracy
from hocsearch.experiments.tables import make_tables
from hocsearch.files import atomic, read_json, write_json
from hocsearch.pipeline.jobs import Job

FORMAT = 1
TABLES = {"annotated": "Tables 1 to 3 and 5 leave", "instances": "Table 4 leaves"}


def run(
    job: Job,
    name: str,
    generated: bool,
    annotations: Path,
    views: int,
    pixels: int,
    top_k: list[int],
    iou: float,
    settings: dict[str, Any],
) -> None:
    manifest, *records = map(read_json, job.inputs)
    rows: dict[str, list[dict[str, Any]]] = {boxes: [] for boxes in TABLES}
    for record in records:
        rows[record["boxes"]] += [{"scene": record["scene"]} | row for row in record["rows"]]
    if not rows["annotated"]:
        reasons = [reason for record in records for reason in record["failed"].values()]
        raise InputError(
            f"No object of the run {name} that {annotations} annotates could be searched. "
            + (reasons[0] if reasons else "Check that it lists the run's scenes.")
        )
    report = {
        "format": FORMAT,
        "run": name,
        "data": "generated" if generated else "given",
        "scenes": len({row["scene"] for row in rows["annotated"]}),
        "models": sum(entry["models"] for entry in manifest["categories"].values()),
        "views": views,
        "pixels": pixels,
        **{key: " and ".join(sorted({r[key] for r in records})) for key in ("device", "clock")},
        "notes": list(_notes(records, rows["annotated"])),
        "tables": make_tables(rows["annotated"], rows["instances"], top_k, iou),
        "settings": settings,
    }
    data, text, plot = job.outputs
    draw_accuracy(report, plot)
    with atomic(text) as partial:
        partial.write_text(page(report, plot.name), encoding="utf-8")
    write_json(data, report)
    print(f"Tables of {name} ({report['data']} data): see {text}", file=sys.stderr)


def _notes(records: list[dict[str, Any]], annotated: list[dict[str, Any]]) -> Iterator[str]:
    most = max(row["candidates"] for row in annotated)
    if most <= max(row["budget"] or 0 for row in annotated):
        yield (
            f"The library is small: a budget of {most} covers every candidate in annotated boxes. "
            "Guided search's coarse renders cover them at a fraction of that, which leaves its "
            "tree and screen little to do. Judge the ablations on a larger library."
        )
    for boxes, tables in TABLES.items():
        own = [record for record in records if record["boxes"] == boxes]
        if count := sum(record["passed_over"] for record in own):
            yield f"{tables} out {count} objects, as paper_tables.most_objects.{boxes} asks."
        if count := sum(len(record["failed"]) for record in own):
            yield f"{tables} out {count} objects that failed. Each scene's trials.json says why."
    scenes = {boxes: {r["scene"] for r in records if r["boxes"] == boxes} for boxes in TABLES}
    if unlabelled := scenes["annotated"] - scenes["instances"]:
        yield f"Table 4 leaves out {len(unlabelled)} scenes that have no labels."
    if missing := {(row["scene"], row["id"]) for row in annotated if not row["chamfer"]}:
        yield f"Chamfer distances leave out {len(missing)} objects whose annotated model is absent."
    if virtual := {record["scene"] for record in records if record["virtual_views"]}:
        yield f"Virtual cameras stood in for captured frames in {len(virtual)} of the scenes."
