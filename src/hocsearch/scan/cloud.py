"""Giving a point cloud faces, so that one rasteriser serves every scan.

Each point cuts its tangent plane with the bisectors to its nearest neighbours, and each corner of
the cell that remains is a Delaunay triangle (a restricted Voronoi diagram). Where neighbours
disagree their triangles overlap, which a z-buffer does not mind, instead of leaving a hole.
"""

from dataclasses import replace

import numpy as np
from scipy.spatial import cKDTree

from hocsearch.geometry.grid import cubes_of, means
from hocsearch.kernels.jit import kernel
from hocsearch.scan.surface import Surface

VOXEL = 0.015  # metres; the points within one are merged
NEIGHBOURS = 14
REACH = 1.4  # longest edge, in radii of the tightest neighbourhood among the triangle's corners
STRAY = 3.0  # no neighbourhood counts as wider than this many times the median one
OPPOSED = -0.5  # cosine between normals below which two points lie on different sides of a slab
TIE_BREAK = 1e-6  # square metres; random point weights, so that a grid's squares split one way
CHUNK = 65_536  # points triangulated at a time


def thin(cloud: Surface) -> Surface:
    """Merge each voxel's points into their mean, with the other properties of the first."""
    voxel, first = cubes_of(cloud.points, VOXEL, np.zeros(3))
    return replace(cloud.take(first), points=means(voxel, cloud.points))


def triangulate(
    points: np.ndarray,  # (N, 3) float64 metres, distinct
    normals: np.ndarray | None,  # (N, 3); zero or not finite where unknown
) -> np.ndarray:  # (F, 3) int32, wound counter-clockwise about the normals where they are known
    if len(points) <= NEIGHBOURS:
        return np.empty((0, 3), np.int32)
    known = np.zeros_like(points) if normals is None else _unit(normals)
    chunks = [slice(start, start + CHUNK) for start in range(0, len(points), CHUNK)]
    tree = cKDTree(points, balanced_tree=False)
    neighbours = np.empty((len(points), NEIGHBOURS), np.int32)
    for chunk in chunks:
        neighbours[chunk] = tree.query(points[chunk], NEIGHBOURS + 1)[1][:, 1:]
    radius = np.linalg.norm(points[neighbours[:, -1]] - points, axis=1)
    reach = REACH * np.minimum(radius, STRAY * np.median(radius))
    weights = TIE_BREAK * np.random.default_rng(0).random(len(points))
    fans = []
    for chunk in chunks:
        tangents = _tangents(points, neighbours[chunk], known[chunk])
        faces = _fans(points, known, weights, reach, chunk.start, neighbours[chunk], tangents)
        fans.append(_distinct(faces))
    return _distinct(np.vstack(fans))


def _unit(vectors: np.ndarray) -> np.ndarray:  # (N, 3); zero where there is no direction
    with np.errstate(invalid="ignore"):
        return np.nan_to_num(vectors / np.linalg.norm(vectors, axis=1, keepdims=True)).astype(float)


def _tangents(points: np.ndarray, neighbours: np.ndarray, known: np.ndarray) -> np.ndarray:
    """(M, 2, 3) axes of the planes across the known normals, else of the best-fitting planes."""
    normals = known.copy()
    unknown = ~known.any(axis=1)
    patches = points[neighbours[unknown]]
    patches -= patches.mean(axis=1, keepdims=True)
    normals[unknown] = np.linalg.eigh(patches.mT @ patches).eigenvectors[..., 0]
    across = _unit(np.cross(normals, np.eye(3)[np.abs(normals).argmin(axis=1)]))
    return np.stack([across, np.cross(normals, across)], axis=1)


@kernel
def _fans(
    points: np.ndarray,  # (N, 3)
    normals: np.ndarray,  # (N, 3) unit, or zero
    weights: np.ndarray,  # (N,)
    reach: np.ndarray,  # (N,) longest edge allowed at each point
    start: int,
    neighbours: np.ndarray,  # (M, K) of the points from `start` on
    tangents: np.ndarray,  # (M, 2, 3) likewise
) -> np.ndarray:  # (F, 3) the triangles around each of those M points
    count, nearest = neighbours.shape
    faces = np.empty((count * nearest, 3), np.int32)
    found = 0
    lines = np.empty((nearest, 3))  # The cell is where x * line[0] + y * line[1] <= line[2].
    for row in range(count):
        point = start + row
        for k in range(nearest):
            other = neighbours[row, k]
            x = y = squared = cosine = 0.0
            for axis in range(3):
                step = points[other, axis] - points[point, axis]
                x += step * tangents[row, 0, axis]
                y += step * tangents[row, 1, axis]
                squared += step * step
                cosine += normals[other, axis] * normals[point, axis]
            if cosine < OPPOSED:
                x = y = 0.0
            lines[k, 0], lines[k, 1] = x, y
            lines[k, 2] = (squared + weights[point] - weights[other]) / 2
        for k in range(nearest):
            x, y = lines[k, 0], lines[k, 1]
            length = x * x + y * y
            if length == 0:
                continue
            # The bisector's points are foot * (x, y) + t * (-y, x). The others bound t.
            foot = lines[k, 2] / length
            low, high, following = -np.inf, np.inf, -1
            for j in range(nearest):
                if j == k:
                    continue
                slope = x * lines[j, 1] - y * lines[j, 0]
                slack = lines[j, 2] - foot * (x * lines[j, 0] + y * lines[j, 1])
                if slope > 0:
                    if slack / slope < high:
                        high, following = slack / slope, j
                elif slope < 0:
                    low = max(low, slack / slope)
                elif slack < 0:
                    low = np.inf
                if low >= high:
                    break
            if following < 0 or low >= high:
                continue
            corners = (point, np.int64(neighbours[row, k]), np.int64(neighbours[row, following]))
            limit = min(reach[corners[0]], reach[corners[1]], reach[corners[2]]) ** 2
            longest = 0.0
            for corner in range(3):
                faces[found, corner] = corners[corner]
                squared = 0.0
                for axis in range(3):
                    squared += (
                        points[corners[corner], axis] - points[corners[corner - 1], axis]
                    ) ** 2
                longest = max(longest, squared)
            # The cell's corner is the circumcentre: far away, the triangle is a sliver on a border.
            if longest <= limit and (foot * foot + high * high) * length <= limit:
                found += 1
    return faces[:found].copy()


def _distinct(faces: np.ndarray) -> np.ndarray:
    """Each triangle once, though up to three of its corners proposed it."""
    corners = np.sort(faces, axis=1)
    order = np.lexsort((corners[:, 2], corners[:, 0].astype(np.int64) << 32 | corners[:, 1]))
    return faces[order[np.diff(corners[order], axis=0, prepend=-1).any(axis=1)]]
