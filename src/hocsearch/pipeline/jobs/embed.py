"""A manifest of shards -> the same with their embeddings."""

from pathlib import Path

from hocsearch.files import read_json
from hocsearch.pipeline.jobs import Extras, Job
from hocsearch.pipeline.manifests import write_manifest
from hocsearch.shapegf.embed import embed_library


def run(job: Job, checkpoint: Path | None) -> Extras:
    manifest = embed_library(read_json(job.inputs[0]), checkpoint, job.threads)
    return write_manifest(job.outputs[0], manifest, "embeddings", "embeddings")
