"""Labelled scans -> SoftGroup's weights."""

from pathlib import Path

from hocsearch.pipeline.jobs import Job
from hocsearch.settings import SoftGroupTraining
from hocsearch.softgroup.architecture import ARCHITECTURES
from hocsearch.softgroup.train import train


def run(job: Job, settings: SoftGroupTraining, label_table: Path | None, device: str) -> None:
    chosen = settings.model_dump() | {"architecture": ARCHITECTURES[settings.architecture]}
    train(
        job.inputs,
        job.outputs[0],
        label_table=label_table,
        device=device,
        threads=job.threads,
        **chosen,
    )
