"""The library, the scan, its objects and what the search found -> the final alignments."""

import sys
from collections import Counter
from pathlib import Path

from hocsearch.alignments import SceneAlignments
from hocsearch.files import read_json
from hocsearch.kernels.device import open_device
from hocsearch.objects.storage import read_targets
from hocsearch.pipeline.jobs import Job
from hocsearch.pipeline.notes import with_notes
from hocsearch.review.order import level
from hocsearch.scan.annotations import annotated_models
from hocsearch.scan.storage import load_scan
from hocsearch.scene.overrides import read_decisions
from hocsearch.scene.revise import revise
from hocsearch.search.library import Library
from hocsearch.settings import RefineSettings, SceneSettings, SearchSettings


def run(
    job: Job,
    settings: SceneSettings,
    search: SearchSettings,
    refine: RefineSettings,
    device: str,
    own_pool: Path | None,
    overrides: Path | None,
    source: str,
) -> None:
    manifest = read_json(job.inputs[0])
    library = Library(manifest, open_device(device, 1))
    scan, targets = load_scan(job.inputs[1]), read_targets(job.inputs[2])
    found = SceneAlignments.read(job.inputs[3])
    decisions, notes = read_decisions(overrides, scan, targets) if overrides else ({}, [])
    only = annotated_models(own_pool, scan.name) if own_pool else None
    result = revise(
        library, scan, targets, found, decisions, settings, search, refine, job.threads, only
    )
    with_notes(result, source, manifest["notes"] + notes).write(job.outputs[0])
    counts = Counter(item.status for item in result.objects)
    doubtful = sum(level(item) == "low" for item in result.objects)
    said = f"{scan.name}: {counts['ok']} placed ({doubtful} doubtful), "
    said += f"{counts['no_match']} with no match or rejected, {counts['failed']} failed"
    if overrides:
        said += f"; overrides applied: {len(decisions)} of {len(decisions) + len(notes)}"
    print(said, file=sys.stderr)
