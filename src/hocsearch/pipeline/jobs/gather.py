"""ObjectNN's folder or a stand-in -> its tables, and links to its library and its queries."""

from pathlib import Path

from hocsearch.pipeline.jobs import Job
from hocsearch.retrieval.layout import gather


def run(job: Job, folder: Path | None) -> None:
    gather(folder or job.inputs[0], job.outputs[0])
