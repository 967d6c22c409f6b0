"""-> a manifest of shards."""

from pathlib import Path

from hocsearch.library.prepare import prepare_library
from hocsearch.library.scale import with_scale
from hocsearch.pipeline.jobs import Extras, Job
from hocsearch.pipeline.manifests import write_manifest

FEW_WORKERS = 4  # With more, gathering their models and writing shards takes a thread of its own.


def run(
    job: Job, folder: Path, up: str, scale: str, unit: str, categories: list[str] | None
) -> Extras:
    workers = job.threads - (job.threads > FEW_WORKERS)
    manifest = with_scale(prepare_library(folder, up, categories, workers), scale, unit)
    return write_manifest(job.outputs[0], manifest, "shards", "shards")
