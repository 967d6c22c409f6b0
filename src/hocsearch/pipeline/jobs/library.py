"""-> a manifest of shards."""

import sys
from pathlib import Path

from hocsearch.files import write_json
from hocsearch.library.prepare import prepare_library
from hocsearch.pipeline.jobs import Job


def run(job: Job, folder: Path, up: str, categories: list[str] | None) -> None:
    manifest = prepare_library(folder, up, categories, job.threads)
    write_json(job.outputs[0], manifest)
    if rejects := manifest["rejects"]:
        print(
            f"Left out {len(rejects)} models that cannot be used, such as {rejects[0]['model']}. "
            f"All are listed with their reasons in {job.outputs[0].absolute()}",
            file=sys.stderr,
        )
