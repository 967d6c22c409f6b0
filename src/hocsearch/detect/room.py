"""A scan as the 2D route sees it: of even density, cut into patches, floor and walls marked."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial import cKDTree

from hocsearch.geometry.grid import cubes_of, means
from hocsearch.geometry.mesh import Mesh
from hocsearch.objects.patches import Patches, cut_into_patches
from hocsearch.objects.surface import FLOOR_AREA, LEVEL
from hocsearch.scan.types import Scan

DETAIL = 0.015  # metres; vertices within one such cell become one node
PLAIN = 2  # deviation, of 255, below which the colours are only an exporter's default
UNEVEN = 0.2  # metres above the lowest level patch within which another is floor too
FLOOR_PROBES, FLOOR_NEIGHBOURS = 5000, 5  # points that stand for the floor, and for it at one place
ABOVE_FLOOR = 0.04  # metres, from which a node is not the floor's
SHEER = 0.2  # mean |z| of an upright patch's unit normals, at the most
PANEL = 0.1  # square metres from which an upright patch may be part of a wall
WALL_TOP = 1.6  # metres above the floor that it then reaches, unless the scan ends lower
LOWEST_WALL = 1.0  # metres
WALL_BAND = 0.05  # metres from its plane within which a patch is part of it
WALL_AROUND = 1.0  # metres around a panel that are examined
WALL_AREA, SURE_AREA = 0.5, 4.0  # square metres: least, and least if there is something behind it
BEHIND = 0.15  # metres from a plane, and share of its area that may lie beyond that


@dataclass(frozen=True)
class Room:
    node: np.ndarray  # (vertices,) the node of each of the scan's vertices
    mesh: Mesh  # on the N nodes
    colors: np.ndarray | None  # (N, 3) float32, 0 to 255
    patches: Patches
    height: np.ndarray  # (N,) metres above the floor
    loose: np.ndarray  # (N,) bool: neither floor nor wall


def coarsened(mesh: Mesh, cell: float) -> tuple[Mesh, np.ndarray]:
    """The mesh with each cell's vertices merged into their mean, and each vertex's new index."""
    node = cells_of(mesh.vertices, cell)
    faces = node[mesh.faces]
    faces = faces[(faces != np.roll(faces, 1, axis=1)).all(axis=1)]
    return Mesh(means(node, mesh.vertices), faces), node


def cells_of(points: np.ndarray, side: float) -> np.ndarray:  # (N, 3) -> (N,) int32
    """Numbers the cubes of a grid that hold a point, and gives each point's."""
    return cubes_of(points, side, points.min(axis=0))[0].astype(np.int32)


def prepare_room(scan: Scan) -> Room:
    mesh, merged = coarsened(scan.mesh, DETAIL)
    patches = cut_into_patches(mesh)
    node = patches.node[merged]
    colors = None if scan.colors is None else means(node, scan.colors).astype(np.float32)
    if colors is not None and colors.std(axis=0).max() < PLAIN:
        colors = None
    height = _height_above_floor(patches)
    loose = (height > ABOVE_FLOOR) & ~_walls(patches, height)
    return Room(
        node, Mesh(patches.points, patches.node[mesh.faces]), colors, patches, height, loose
    )


def _height_above_floor(patches: Patches) -> np.ndarray:  # (N,) metres
    patch = np.unique(patches.patch, return_inverse=True)[1]
    z, tilt = patches.points[:, 2], np.abs(patches.normals[:, 2])
    area = np.bincount(patch, patches.areas)[patch]
    middle, flatness = (
        np.bincount(patch, patches.areas * values)[patch] / (area + 1e-12) for values in (z, tilt)
    )
    level = (flatness > LEVEL) & (area > FLOOR_AREA)
    if not level.any():
        return z - z.min()
    floor = patches.points[level & (middle < middle[level].min() + UNEVEN) & (tilt > LEVEL)]
    floor = floor[:: 1 + len(floor) // FLOOR_PROBES]
    count = min(FLOOR_NEIGHBOURS, len(floor))
    nearest = cKDTree(floor[:, :2]).query(patches.points[:, :2], count)[1]
    return z - np.median(floor[nearest.reshape(len(z), -1), 2], axis=1)


def _walls(patches: Patches, height: np.ndarray) -> np.ndarray:  # (N,) bool
    """Tall upright planes that are large or have nothing behind them, with what is flush with
    them, and the pillars and curtains that adjoin them and rise as high as the scan."""
    patch = np.unique(patches.patch, return_inverse=True)[1]
    plan, area = patches.points[:, :2], np.bincount(patch, patches.areas)
    middle = means(patch, plan)
    offsets = plan - middle[patch]
    spread = means(patch, (offsets[:, :, None] * offsets[:, None]).reshape(-1, 4)).reshape(-1, 2, 2)
    variance, axes = np.linalg.eigh(spread)
    ceiling = np.quantile(height, 0.97)  # or where the scan ends

    def reaches(level: float) -> np.ndarray:
        return np.bincount(patch, height > level) > 0

    tall = reaches(np.clip(ceiling, LOWEST_WALL, WALL_TOP))
    wall, tree = np.zeros(len(area), bool), cKDTree(middle)
    planar = variance[:, 0] < WALL_BAND**2
    for panel in np.flatnonzero(planar & reaches(LOWEST_WALL) & (area > PANEL)):
        reach = 2 * np.sqrt(variance[panel, 1]) + WALL_AROUND
        near = np.array(tree.query_ball_point(middle[panel], reach))
        normal = axes[panel, :, 0]
        distance = (middle[near] - middle[panel]) @ normal
        flush = near[distance**2 + normal @ spread[near] @ normal < WALL_BAND**2]
        behind = min(area[near[side * distance > BEHIND]].sum() for side in (-1, 1))
        size = area[flush].sum()
        wall[flush] |= (size > SURE_AREA and tall[panel]) or size > max(WALL_AREA, behind / BEHIND)
    ends = patch[patches.edges]
    adjoining = np.isin(np.arange(len(area)), ends[wall[ends].any(axis=1)])
    sheer = means(patch, np.abs(patches.normals[:, 2:]))[:, 0] < SHEER
    return (wall | (adjoining & sheer & reaches(max(ceiling, LOWEST_WALL))))[patch]
