"""A manifest of shards -> ShapeGF's encoder."""

from hocsearch.files import read_json
from hocsearch.pipeline.jobs import Job
from hocsearch.settings import TrainingSettings
from hocsearch.shapegf.train import train


def run(job: Job, settings: TrainingSettings, device: str) -> None:
    manifest = read_json(job.inputs[0])
    train(manifest, job.outputs[0], device=device, threads=job.threads, **settings.model_dump())
