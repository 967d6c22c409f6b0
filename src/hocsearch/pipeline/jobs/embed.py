"""A manifest of shards -> the same with their embeddings."""

from pathlib import Path

from hocsearch.files import read_json, write_json
from hocsearch.pipeline.jobs import Job
from hocsearch.shapegf.embed import embed_library


def run(job: Job, checkpoint: Path | None) -> None:
    write_json(job.outputs[0], embed_library(read_json(job.inputs[0]), checkpoint, job.threads))
