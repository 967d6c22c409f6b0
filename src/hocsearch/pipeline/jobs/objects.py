"""The scan and perhaps its detections -> its objects, each with a box, vertices and frames."""

from pathlib import Path

from hocsearch.detect.requests import account_of, from_detections
from hocsearch.detect.storage import read_detections
from hocsearch.objects.requests import from_annotations, from_file, from_labels
from hocsearch.objects.select import select_targets
from hocsearch.objects.storage import write_targets
from hocsearch.objects.types import Request, SceneTargets
from hocsearch.pipeline.jobs import Job
from hocsearch.scan.annotations import annotations_of
from hocsearch.scan.frames import open_frames
from hocsearch.scan.labels import read_mapping
from hocsearch.scan.storage import load_scan
from hocsearch.scan.types import Frames, Scan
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
    scan, notes = load_scan(job.inputs[0]), []
    if annotations:
        asked = from_annotations(scan, annotations_of(annotations, scan.name))
    elif job.inputs[1:]:
        found = read_detections(job.inputs[1])
        asked, notes = from_detections(found), [account_of(found)]
    else:
        asked = from_labels(scan) if source == "labels" else from_file(scan, Path(source))
    frames = None if settings.cameras == "virtual" else open_frames(path, scan)
    targets = targets_of(
        scan, frames, asked, notes, categories, settings, silhouettes, device, job.threads
    )
    write_targets(job.outputs[0], targets)


def targets_of(
    scan: Scan,
    frames: Frames | None,
    asked: list[Request],
    notes: list[str],  # on where they came from
    categories: list[str],
    settings: ObjectSettings,
    silhouettes: SilhouetteSettings | None,
    device: str,
    threads: int,
) -> SceneTargets:
    mapping = read_mapping(settings.mapping)
    targets = select_targets(scan, frames, asked, categories, mapping, settings, threads)
    targets.notes.extend(notes)
    if not (silhouettes and silhouettes.enabled):
        return targets
    from hocsearch.detect.masks import with_silhouettes  # loads torch

    views, model = silhouettes.views, silhouettes.model
    return with_silhouettes(scan, frames, targets, views, model, device, threads)
