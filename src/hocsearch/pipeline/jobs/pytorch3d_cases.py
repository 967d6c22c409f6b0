"""The library, the scan and its objects -> candidates for PyTorch3D to score, and our answers."""

import numpy as np

from hocsearch.errors import InputError
from hocsearch.experiments.reference import make_case
from hocsearch.files import atomic, read_json, write_json
from hocsearch.kernels.device import open_device
from hocsearch.objects.storage import read_targets
from hocsearch.objects.types import Target
from hocsearch.objects.views import observe
from hocsearch.pipeline.jobs import Job
from hocsearch.scan.storage import load_scan
from hocsearch.search.library import Library
from hocsearch.search.poses import start_poses
from hocsearch.settings import Weights


def run(job: Job, objects: int, candidates: int, views: int, pixels: int, weights: Weights) -> None:
    library = Library(read_json(job.inputs[0]), open_device("cpu", 1))
    scan, scene = load_scan(job.inputs[1]), read_targets(job.inputs[2])
    targets = [target for target in scene.targets if isinstance(target, Target)][:objects]
    if not targets:
        raise InputError(
            f"{scan.name} has no object to search. Put another scene first in the run."
        )
    arrays, records = dict[str, np.ndarray](), []
    for index, target in enumerate(targets):
        seen = observe(scan, target)
        thinned = seen.views.thinned(-(-max(target.cameras.shape) // pixels), views)
        pool, starts = library.pool(target.category), start_poses(target)
        case, answers = make_case(pool, thinned, seen.points, starts, weights, candidates)
        arrays |= {f"{index}/{name}": array for name, array in case.items()}
        size = dict(zip(("views", "height", "width"), thinned.scan.shape, strict=True))
        records.append({"id": target.id, "category": target.category, **size, "ours": answers})
    arrays["candidates"] = np.array([len(record["ours"]) for record in records])
    arrays["weights"] = np.array(
        [weights.scan, weights.sensor, weights.silhouette, weights.chamfer]
    )
    with atomic(job.outputs[0]) as partial:
        np.savez(partial, allow_pickle=False, **arrays)
    cameras = "virtual" if scene.virtual else "captured"
    write_json(job.outputs[1], {"scene": scan.name, "cameras": cameras, "objects": records})
