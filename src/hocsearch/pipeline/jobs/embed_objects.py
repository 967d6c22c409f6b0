"""The scan and its objects -> each object's embedding at each heading.

This is a job of its own so that the search never loads torch.
"""

from pathlib import Path

from hocsearch.files import write_json
from hocsearch.objects.storage import read_targets
from hocsearch.pipeline.jobs import Job
from hocsearch.scan.storage import load_scan
from hocsearch.search.embeddings import embed_targets


def run(job: Job, checkpoint: Path | None) -> None:
    scan, targets = load_scan(job.inputs[0]), read_targets(job.inputs[1])
    write_json(job.outputs[0], embed_targets(scan, targets, checkpoint))
