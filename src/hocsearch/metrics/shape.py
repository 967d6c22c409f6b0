"""How far one placed model's surface is from another's."""

from typing import NamedTuple

import numpy as np

from hocsearch.geometry.boxes import Box
from hocsearch.geometry.mesh import Mesh, sample_surface
from hocsearch.geometry.nearest import neighbours


class Chamfer(NamedTuple):
    metres: float  # equation 1 of the paper: the sum of the mean distances in both directions
    square_metres: float  # the same with each distance squared


def sample_count(box: Box, points_per_cubic_metre: float) -> int:
    return max(1, round(points_per_cubic_metre * float(box.size.prod())))


def chamfer(mesh_a: Mesh, mesh_b: Mesh, count: int) -> Chamfer:
    """Between `count` points on each mesh. They are drawn apart, so equal meshes do not give 0."""
    rng = np.random.default_rng(0)
    a, b = sample_surface(mesh_a, count, rng), sample_surface(mesh_b, count, rng)
    distances = np.stack([neighbours(b).query(a)[0], neighbours(a).query(b)[0]])
    return Chamfer(float(distances.mean(axis=1).sum()), float((distances**2).mean(axis=1).sum()))
