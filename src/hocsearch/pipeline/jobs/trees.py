"""A manifest of shards and embeddings -> the same with a tree per category."""

from hocsearch.files import read_json
from hocsearch.pipeline.jobs import Extras, Job
from hocsearch.pipeline.manifests import write_manifest
from hocsearch.tree.build import build_trees


def run(job: Job, branching: int, seed: int) -> Extras:
    manifest = build_trees(read_json(job.inputs[0]), branching, seed)
    return write_manifest(job.outputs[0], manifest, "trees", "tree")
