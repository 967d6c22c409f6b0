"""Embeddings of scanned objects. Only this part of the search loads torch."""

from pathlib import Path

from hocsearch.geometry.boxes import Box
from hocsearch.objects.types import SceneTargets, Target
from hocsearch.objects.views import object_points
from hocsearch.scan.types import Scan
from hocsearch.search.poses import start_poses
from hocsearch.shapegf.embed import embed_clouds


def embed_targets(
    scan: Scan, scene: SceneTargets, checkpoint: Path | None
) -> dict[str, list[list[float]]]:
    """Each object's embedding at each of its headings."""
    clouds = {}
    for target in scene.targets:
        if isinstance(target, Target):
            points = object_points(scan, target)
            clouds[target.id] = [
                Box.from_matrix(pose).local(points) for pose in start_poses(target)
            ]
    rows = iter(embed_clouds([c for own in clouds.values() for c in own], checkpoint).tolist())
    return {name: [next(rows) for _ in own] for name, own in clouds.items()}
