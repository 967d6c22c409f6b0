"""The scan -> its detections, and how they match its labels."""

from pathlib import Path

from hocsearch import store
from hocsearch.detect.storage import write_detections
from hocsearch.files import write_json
from hocsearch.metrics.instances import match_instances
from hocsearch.pipeline.detectors import DetectorRun
from hocsearch.pipeline.jobs import Job
from hocsearch.scan.classes import SCANNET20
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
    scan, scored = load_scan(job.inputs[0]), classes or SCANNET20[2:]
    detector = DetectorRun(source, weights, scan, path, categories, device, job.threads)
    write_detections(job.outputs[0], detector.detections())
    record = None
    if scan.labels:
        truth = [store.file_digest(file) for file in (job.inputs[0], label_table) if file]
        record = detector.graded(
            lambda found: match_instances(scan, found, scored, label_table),
            [truth, scored, store.code_of("pipeline/jobs/detect.py")],
        )
    write_json(job.outputs[1], record)
