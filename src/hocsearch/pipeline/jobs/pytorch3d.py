"""Our answers and PyTorch3D's -> how far they agree, and the time that each took."""

import sys

from hocsearch.experiments.reference import agreement
from hocsearch.files import read_json, write_json
from hocsearch.pipeline.jobs import Job

FORMAT = 1
PROTOCOL = (
    "Each object's best candidates by our loss, in its box, on the same simplified meshes, samples "
    "and views. Seconds are CPU time on one thread per candidate; a gradient's include its loss."
)


def run(job: Job, name: str, generated: bool) -> None:
    ours, theirs = map(read_json, job.inputs)
    figures = agreement([record["ours"] for record in ours["objects"]], theirs["objects"])
    for record, answers in zip(ours["objects"], theirs["objects"], strict=True):
        record["reference"] = answers
    head = {"format": FORMAT, "run": name, "data": "generated" if generated else "given"}
    head |= {"reference": theirs["renderer"], "protocol": PROTOCOL}
    write_json(job.outputs[0], head | figures | ours)
    print(
        f"{name}: losses within {figures['loss']['max_relative_error']:.1e} and gradients within "
        f"{figures['gradient']['max_angle_degrees']:.2f} degrees of PyTorch3D's. "
        f"See {job.outputs[0]}",
        file=sys.stderr,
    )
