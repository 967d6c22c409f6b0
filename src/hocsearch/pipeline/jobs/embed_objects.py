"""The scan and its objects -> each object's embedding at each heading.

This is a job of its own so that the search never loads torch.
"""

from pathlib import Path

from hocsearch.files import write_json
from hocsearch.geometry.boxes import Box
from hocsearch.objects.storage import read_targets
from hocsearch.objects.types import Target
from hocsearch.objects.views import object_points
from hocsearch.pipeline.jobs import Job
from hocsearch.scan.storage import load_scan
from hocsearch.search.poses import start_poses
from hocsearch.shapegf.embed import embed_clouds


def run(job: Job, checkpoint: Path | None) -> None:
    mesh, clouds = load_scan(job.inputs[0]).mesh, {}
    for target in read_targets(job.inputs[1]).targets:
        if isinstance(target, Target):
            points = object_points(mesh, target)
            clouds[target.id] = [
                Box.from_matrix(pose).local(points) for pose in start_poses(target)
            ]
    rows = iter(embed_clouds([c for own in clouds.values() for c in own], checkpoint).tolist())
    write_json(job.outputs[0], {name: [next(rows) for _ in own] for name, own in clouds.items()})
