"""The scan and perhaps its detections -> its objects, each with a box, vertices and frames."""

from dataclasses import replace
from pathlib import Path

from hocsearch.detect.requests import account, from_detections
from hocsearch.detect.storage import read_detections
from hocsearch.objects import requests
from hocsearch.objects.select import select_targets
from hocsearch.objects.storage import write_targets
from hocsearch.pipeline.jobs import Job
from hocsearch.scan.annotations import annotations_of
from hocsearch.scan.frames import open_frames
from hocsearch.scan.labels import read_mapping
from hocsearch.scan.storage import load_scan
from hocsearch.settings import ObjectSettings, SilhouetteSettings


def run(
    job: Job,
    path: Path,
    source: str,
    annotations: Path | None,
    categories: list[str],
    settings: ObjectSettings,
    silhouettes: SilhouetteSettings | None = None,
    device: str = "cpu",
) -> None:
    scan = load_scan(job.inputs[0])
    if job.inputs[1:]:
        detections = read_detections(job.inputs[1])
        asked = from_detections(detections)
        scan = replace(scan, notes=(*scan.notes, account(detections)))
    elif annotations:
        asked = requests.from_annotations(scan, annotations_of(annotations, scan.name))
    elif source == "labels":
        asked = requests.from_labels(scan)
    else:
        asked = requests.from_file(scan, Path(source))
    frames = None if settings.cameras == "virtual" else open_frames(path, scan)
    mapping = read_mapping(settings.mapping)
    targets = select_targets(scan, frames, asked, categories, mapping, settings)
    if silhouettes:
        from hocsearch.detect.masks import with_silhouettes  # loads torch

        views, model = silhouettes.views, silhouettes.model
        targets = with_silhouettes(scan, frames, targets, views, model, device, job.threads)
    write_targets(job.outputs[0], targets)
