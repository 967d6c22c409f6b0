"""A manifest of shards -> ShapeGF's encoder."""

from hocsearch.files import read_json
from hocsearch.pipeline.jobs import Job
from hocsearch.settings import TrainingSettings
from hocsearch.shapegf.train import train


def run(job: Job, settings: TrainingSettings) -> None:
    train(read_json(job.inputs[0]), job.outputs[0], threads=job.threads, **settings.model_dump())
