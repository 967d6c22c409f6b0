"""Labelled scans -> SoftGroup's weights."""

from pathlib import Path

from hocsearch.pipeline.jobs import Job
from hocsearch.settings import SoftGroupTraining
from hocsearch.softgroup.architecture import ARCHITECTURES
from hocsearch.softgroup.train import train


def run(job: Job, settings: SoftGroupTraining, label_table: Path | None, device: str) -> None:
    train(
        job.inputs,
        job.outputs[0],
        architecture=ARCHITECTURES[settings.architecture],
        label_table=label_table,
        device=device,
        threads=job.threads,
        **settings.model_dump(exclude={"architecture"}),
    )
