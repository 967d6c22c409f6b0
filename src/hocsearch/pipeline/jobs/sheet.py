"""A manifest of shards -> a contact sheet of the library."""

from hocsearch.files import read_json
from hocsearch.library.sheet import draw_sheet
from hocsearch.pipeline.jobs import Job


def run(job: Job) -> None:
    draw_sheet(read_json(job.inputs[0]), job.outputs[0])
