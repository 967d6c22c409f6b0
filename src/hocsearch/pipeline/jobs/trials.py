"""The library, the scan, its objects and perhaps their embeddings -> every method's rows."""

from pathlib import Path

import numpy as np

from hocsearch.errors import InputError
from hocsearch.experiments import grading
from hocsearch.experiments.methods import Contenders
from hocsearch.experiments.trials import Bench, Outcome
from hocsearch.files import read_json, write_json
from hocsearch.kernels.device import open_device
from hocsearch.metrics.pose import PoseErrors
from hocsearch.metrics.scene import Scorer
from hocsearch.objects.storage import read_targets
from hocsearch.objects.types import Target
from hocsearch.pipeline.jobs import Job
from hocsearch.progress import clock_of
from hocsearch.scan.annotations import annotations_of
from hocsearch.scan.storage import load_scan
from hocsearch.search.library import Library
from hocsearch.settings import MetricSettings


def run(
    job: Job,
    contenders: Contenders,
    budgets: list[int] | None,  # None for Table 4, which has its own
    most_objects: int | None,
    device: str,
    annotations: Path,
    annotated_models: Path,
    library_up: str,
    metrics: MetricSettings,
) -> None:
    library = Library(read_json(job.inputs[0]), open_device(device, job.threads))
    scan, scene = load_scan(job.inputs[1]), read_targets(job.inputs[2])
    embeddings = read_json(job.inputs[3]) if budgets else {}
    truths = annotations_of(annotations, scan.name)
    methods = contenders.in_annotated_boxes(budgets) if budgets else contenders.in_instance_boxes()
    bench, outcomes = Bench(library, scan, methods), list[Outcome]()
    failed = {item.id: item.reason for item in scene.targets if not isinstance(item, Target)}
    annotated = {truth.category for truth in truths}  # No other object could be matched.
    targets = [t for t in scene.targets if isinstance(t, Target) and t.category in annotated]
    count = min(most_objects or len(targets), len(targets))
    for target in (targets[index * len(targets) // count] for index in range(count)):
        try:
            outcomes.append(bench.run(target, np.array(embeddings[target.id]) if budgets else None))
        except InputError as error:
            failed[target.id] = str(error)
    scorer = Scorer(
        PoseErrors(metrics.translation, metrics.rotation_degrees, metrics.scale),
        metrics.association_iou,
        metrics.points_per_cubic_metre,
        annotated_models,
        {},
        False,
    )
    if budgets:
        rows = grading.by_annotation(outcomes, truths, library.folder, scorer)
    else:
        rows = grading.by_overlap(outcomes, truths, library.folder, library_up, scorer)
    record = {
        "scene": scan.name,
        "boxes": "annotated" if budgets else "instances",
        "virtual_views": scene.virtual,
        "device": library.device.name,
        "clock": clock_of(library.device.name)[0],
        "passed_over": len(targets) - count,
        "failed": failed,
        "rows": rows,
    }
    write_json(job.outputs[0], record)
