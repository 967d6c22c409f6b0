"""The scan and its alignments -> a PNG of both."""

from pathlib import Path

import numpy as np

from hocsearch.alignments import Alignment, SceneAlignments
from hocsearch.geometry.mesh import moved
from hocsearch.library.categories import UNCATEGORIZED
from hocsearch.library.read import read_mesh
from hocsearch.metrics.picture import draw_scene
from hocsearch.pipeline.jobs import Job
from hocsearch.scan.storage import load_scan


def run(job: Job, library: Path) -> None:
    scan = load_scan(job.inputs[0])
    scan_from_file = np.linalg.inv(scan.file_from_scan)
    placed = [
        (
            f"{item.id} {_caption(item)}",
            moved(read_mesh(library / item.model), scan_from_file @ item.scan_from_model),
        )
        for item in SceneAlignments.read(job.inputs[1]).objects
        if item.model
    ]
    draw_scene(scan, placed, job.outputs[0])


def _caption(item: Alignment) -> str | None:
    return item.category if item.category != UNCATEGORIZED else item.label or ""
