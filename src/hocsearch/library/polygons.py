"""Faces with any number of sides, as files hold them, and their triangles."""

from typing import NamedTuple

import mapbox_earcut
import numpy as np

MOST_FACES = 20_000_000
MOST_SIDES = 100_000  # of one face


class Polygons(NamedTuple):
    vertices: np.ndarray  # (N, 3) float
    corners: np.ndarray  # (sum of sides,) int rows of `vertices`, polygon after polygon
    sides: np.ndarray  # (P,) int


def check_face_count(count: int) -> None:
    if count > MOST_FACES:
        raise ValueError(f"it has more than the limit of {MOST_FACES:,} faces")


def triangulate(polygons: Polygons) -> np.ndarray:  # (F, 3) positions in `corners`
    """Split each polygon into a fan or, where a fan would fold over, by clipping ears."""
    vertices, corners, sides = polygons
    if ((corners < 0) | (corners >= len(vertices))).any():
        raise ValueError("a face refers to a vertex that does not exist")
    if not (np.abs(vertices) < np.finfo(np.float32).max).all():
        raise ValueError("a vertex is not finite")
    if sides.max(initial=0) > MOST_SIDES:
        raise ValueError(f"a face has more than the limit of {MOST_SIDES:,} sides")
    starts = np.cumsum(sides) - sides
    faces = [starts[sides == 3, None] + np.arange(3)]
    for count in np.unique(sides[sides > 3]):
        rings = starts[sides == count, None] + np.arange(count)
        spokes = vertices[corners[rings[:, 1:]]] - vertices[corners[rings[:, :1]]]
        blades = np.cross(spokes[:, :-1], spokes[:, 1:])
        normals = blades.sum(axis=1)
        folded = (np.einsum("pbk,pk->pb", blades, normals) < 0).any(axis=1)
        fan = [(0, corner, corner + 1) for corner in range(1, count - 1)]
        faces.append(rings[~folded][:, fan].reshape(-1, 3))
        for ring, normal in zip(rings[folded], normals[folded], strict=True):
            axis = np.abs(normal).argmax()
            across = [(axis + 1) % 3, (axis + 2) % 3][:: 1 if normal[axis] > 0 else -1]
            outline = np.ascontiguousarray(vertices[corners[ring]][:, across])  # anticlockwise
            ears = mapbox_earcut.triangulate_float64(outline, np.array([count], np.uint32))
            faces.append(ring[ears].reshape(-1, 3))
    if not sum(map(len, faces)):
        raise ValueError("it has no faces")
    return np.concatenate(faces)
