"""From a scan of any density and origin to the points that the network reads."""

from dataclasses import dataclass, replace

import numpy as np

from hocsearch.errors import InputError
from hocsearch.geometry.grid import means
from hocsearch.geometry.mesh import Mesh, area_vectors
from hocsearch.geometry.nearest import neighbours
from hocsearch.scan.types import Scan
from hocsearch.softgroup.architecture import Architecture

POINTS_PER_M2 = 2500  # on coarse faces; about what ScanNet's meshes have
LARGEST_AREA = 10_000  # square metres
FARTHEST_CELL = 1 << 19  # Strays kilometres away are lumped together, so that keys fit 64 bits.
ROWS, COLUMNS = np.triu_indices(3)
LEVEL = 0.9  # squared vertical part of the normal, above which a surface is level
BELOW_FLOOR = 0.05  # share of the level surface that may be reflections, or steps down


@dataclass(frozen=True)
class Cloud:
    points: np.ndarray  # (N, 3) float32 metres, Z up, the floor at z = 0
    # (N, 3) colours from -1 to 1, or (N, 6) the upper triangle of the mean of n n^T over the
    # normals n near a point, which does not depend on how faces are wound.
    traits: np.ndarray

    def take(self, chosen: np.ndarray) -> "Cloud":
        return Cloud(self.points[chosen], self.traits[chosen])

    def turned(self, rotation: np.ndarray) -> "Cloud":
        """Rotated or mirrored about the origin."""
        turned = replace(self, points=self.points @ rotation.T.astype(np.float32))
        if self.traits.shape[1] == len(ROWS):
            a, b = rotation[ROWS], rotation[COLUMNS]
            mixing = a[:, ROWS] * b[:, COLUMNS] + (ROWS != COLUMNS) * a[:, COLUMNS] * b[:, ROWS]
            return replace(turned, traits=self.traits @ mixing.T.astype(np.float32))
        return turned


def nearest(
    known: np.ndarray, queries: np.ndarray, within: float = np.inf
) -> np.ndarray:  # (len(queries),) index into `known`; its length where none is within reach
    tree = neighbours(known)
    return tree.query(queries, distance_upper_bound=within)[1]


def resample(scan: Scan, architecture: Architecture) -> tuple[Cloud, np.ndarray]:
    """The cloud, and the scan's (V, 3) vertices in its frame."""
    origin = np.median(scan.mesh.vertices, axis=0)
    mesh = Mesh((scan.mesh.vertices - origin).astype(np.float32), scan.mesh.faces)
    vectors = area_vectors(mesh)
    areas = np.linalg.norm(vectors, axis=1)
    if (area := areas.sum(dtype=float)) > LARGEST_AREA:
        raise InputError(
            f"{scan.name} has {area:,.0f} square metres of surface, and SoftGroup takes up to "
            f"{LARGEST_AREA:,}. Crop it to the rooms, and remove any backdrop."
        )
    shares = np.where(areas > architecture.coarse_face, areas, 0) * POINTS_PER_M2
    counts = np.diff(shares.cumsum(dtype=float).astype(int), prepend=0)
    face = np.repeat(np.arange(len(areas)), counts)
    weights = np.random.default_rng(0).dirichlet(np.ones(3), len(face)).astype(np.float32)
    points = np.einsum("nc,ncx->nx", weights, mesh.vertices[mesh.faces[face]])
    if architecture.colored:
        points = np.vstack([mesh.vertices, points])

    cells = np.floor(points / architecture.spacing).clip(-FARTHEST_CELL, FARTHEST_CELL).astype(int)
    cells -= cells.min(axis=0, initial=0)
    keys = np.ravel_multi_index(tuple(cells.T), cells.max(axis=0, initial=0) + 1)
    cell = np.unique(keys, return_inverse=True)[1]
    points, floor = means(cell, points).astype(np.float32), np.zeros(3, np.float32)
    if not architecture.colored:
        normals = vectors[face].T / areas[face]
        traits = means(cell, (normals[ROWS] * normals[COLUMNS]).T).astype(np.float32)
        if len(level := points[traits[:, -1] > LEVEL, 2]):
            floor[2] = np.quantile(level, BELOW_FLOOR)
    elif scan.colors is None:
        traits = np.zeros_like(points)
    else:
        traits = scan.colors[nearest(mesh.vertices, points)] / np.float32(127.5) - 1
    return Cloud(points - floor, traits), mesh.vertices - floor


def input_channels(architecture: Architecture) -> int:
    return 6 if architecture.colored else len(ROWS) + 4


def voxel_inputs(cloud: Cloud, architecture: Architecture) -> tuple[np.ndarray, np.ndarray]:
    """Each point's (N, 3) voxel and its (N, input channels) features."""
    within, cells = np.modf((cloud.points - cloud.points.min(axis=0)) / architecture.voxel)
    if architecture.colored:
        return cells, np.hstack([cloud.traits, cloud.points - cloud.points.mean(0, dtype=float)])
    return cells, np.hstack([cloud.traits, 2 * within - 1, cloud.points[:, 2:].clip(-0.2, 2.4)])
