"""-> a manifest of shards."""

from pathlib import Path

from hocsearch.files import write_json
from hocsearch.library.prepare import prepare_library
from hocsearch.library.scale import with_scale
from hocsearch.pipeline.jobs import Job


def run(
    job: Job, folder: Path, up: str, scale: str, unit: str, categories: list[str] | None
) -> None:
    manifest = with_scale(prepare_library(folder, up, categories, job.threads), scale, unit)
    write_json(job.outputs[0], manifest)
