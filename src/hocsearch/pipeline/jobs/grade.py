"""A data set, its library's manifest and each system's rankings -> the figures and two plots."""

import sys
import time
from collections import Counter
from typing import Any

from hocsearch.files import read_json, write_json
from hocsearch.pipeline.jobs import Job
from hocsearch.retrieval.grading import grade, mean_curve, random_answers, read_answers
from hocsearch.retrieval.plots import draw_categories, draw_curves
from hocsearch.retrieval.tables import SPLITS, read_tables

FORMAT = 1


def run(job: Job, name: str, data: str, sizes: str) -> None:
    tables, manifest = read_tables(job.inputs[0]), read_json(job.inputs[1])
    systems, curves = {}, {}
    for folder in job.inputs[2:]:
        times = read_json(folder / "times.json")
        for run_name, seconds in times["seconds_per_query"].items():
            answers = read_answers(folder / run_name, tables)
            costs = {key: times[key] for key in ("seconds_to_build", "clock", "threads")}
            head = {"system": folder.name, "seconds_per_query": seconds, **costs}
            systems[run_name] = head | grade(answers, tables.targets)
            curves[run_name] = mean_curve(answers, tables.targets)
    start = time.process_time()
    guesses = random_answers(tables)
    chance = {"seconds_per_query": (time.process_time() - start) / len(guesses)}
    curves["chance"] = mean_curve(guesses, tables.targets)
    report: dict[str, Any] = {
        "format": FORMAT,
        "run": name,
        "data": data,
        "sizes": sizes,
        "targets": len(tables.targets),
        "queries": {
            **{split: len(getattr(tables, split)) for split in SPLITS},
            "by_origin": Counter(sorted(query.origin for query in tables.test)),
            "by_category": Counter(sorted(query.category for query in tables.test)),
        },
        "notes": manifest["notes"],
        "systems": systems,
        "chance": chance | grade(guesses, tables.targets),
    }
    figures, curves_plot, categories_plot, points = job.outputs
    draw_curves(report, curves, curves_plot)
    draw_categories(report, categories_plot)
    write_json(points, {"format": FORMAT, "curves": curves})
    write_json(figures, report)
    for label, entry in (systems | {"chance": report["chance"]}).items():
        line = "mAP {map:.3f} at K, {seconds_per_query:.3f} s a query".format(**entry)
        print(f"{label:<20}{line}", file=sys.stderr)
