"""The scan -> its detections, and how they match its labels."""

from pathlib import Path

from hocsearch import store
from hocsearch.detect.storage import write_detections
from hocsearch.files import write_json
from hocsearch.metrics.instances import match_instances
from hocsearch.pipeline.detectors import detect
from hocsearch.pipeline.jobs import Job
from hocsearch.pipeline.sharing import shared
from hocsearch.pipeline.sources import DETECTORS, IN_IMAGES, weight_files
from hocsearch.scan.classes import SCANNET20
from hocsearch.scan.frames import open_frames
from hocsearch.scan.layout import locate
from hocsearch.scan.storage import load_scan


def run(
    job: Job,
    path: Path,
    source: str,
    weights: str | None,
    categories: list[str] | None,
    device: str,
    classes: list[str] | None,  # that are scored; None for ScanNet's
    label_table: Path | None,
) -> None:
    def find() -> None:
        scan = load_scan(job.inputs[0])
        frames = open_frames(path, scan) if source in IN_IMAGES else None
        found = detect(source, weights, scan, frames, categories, device, job.threads)
        write_detections(job.outputs[0], found.distinct)
        scored = classes or SCANNET20[2:]
        record = match_instances(scan, found.ranked, scored, label_table) if scan.labels else None
        write_json(job.outputs[1], record)

    if source not in DETECTORS:
        return find()
    files = [*weight_files(weights), *filter(None, [label_table])]
    files += locate(path).frame_files if source in IN_IMAGES else []
    contents = store.file_digest(job.inputs[0]), store.content_digest(files)
    recipe = source, weights, categories, device, classes, store.code_of("pipeline/jobs/detect.py")
    shared("detections", [contents, recipe], job.outputs, find)
