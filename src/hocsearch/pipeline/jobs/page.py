"""The library, the scan, its objects and their alignments -> report.html."""

from pathlib import Path

from hocsearch.alignments import SceneAlignments
from hocsearch.files import read_json
from hocsearch.objects.storage import read_targets
from hocsearch.pipeline.jobs import Job
from hocsearch.review.page import write_page
from hocsearch.scan.annotations import annotations_of
from hocsearch.scan.frames import open_frames
from hocsearch.scan.storage import load_scan


def run(job: Job, path: Path, overrides: Path | None, annotations: Path | None) -> None:
    scan, targets = load_scan(job.inputs[1]), read_targets(job.inputs[2])
    write_page(
        job.outputs[0],
        scan,
        None if targets.virtual else open_frames(path, scan),
        targets,
        SceneAlignments.read(job.inputs[3]),
        read_json(job.inputs[0]),
        overrides,
        annotations_of(annotations, scan.name) if annotations else None,
        job.threads,
    )
