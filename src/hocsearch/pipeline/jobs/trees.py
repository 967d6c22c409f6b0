"""A manifest of shards and embeddings -> the same with a tree per category."""

from hocsearch.files import read_json, write_json
from hocsearch.pipeline.jobs import Job
from hocsearch.tree.build import build_trees


def run(job: Job, branching: int, seed: int) -> None:
    write_json(job.outputs[0], build_trees(read_json(job.inputs[0]), branching, seed))
