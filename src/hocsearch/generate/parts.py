"""Solids to build furniture from: metres, X across, +Y to the front, Z up.

A part is a (K, N, 3) array: K convex rings of N points, skinned in order and capped at both ends.
So moving, mirroring or bending a part is plain arithmetic on its array.
"""

from functools import cache

import numpy as np

from hocsearch.geometry.mesh import Mesh, area_vectors, joined
from hocsearch.geometry.transforms import yaw_rotation

Parts = list[np.ndarray]
Span = tuple[float, float]
Point = tuple[float, float, float]
Design = tuple[str, Parts]  # a ScanNet raw label, and the parts that earn it

ROUND_SIDES = 24
SQUARE = np.array([(1, 1), (-1, 1), (-1, -1), (1, -1)], dtype=float)


def span(length: float, middle: float = 0.0) -> Span:
    return middle - length / 2, middle + length / 2


def spread(length: float, count: int) -> np.ndarray:  # (count,)
    """The middles of `count` equal shares of a centred length."""
    return (np.arange(count) + 0.5) / count * length - length / 2


@cache
def polygon(sides: int) -> np.ndarray:  # (sides, 2), about 1 in radius
    angle = (np.arange(sides) + 0.5) * 2 * np.pi / sides
    return SQUARE if sides == 4 else np.stack([np.cos(angle), np.sin(angle)], axis=1)


def outline(width: float, depth: float, roundness: float) -> np.ndarray:  # (N, 2)
    """A superellipse, from a rectangle (roundness 0) to an ellipse (1)."""
    ring = polygon(ROUND_SIDES if roundness else 4)
    return np.sign(ring) * np.abs(ring) ** roundness * (width / 2, depth / 2)


def stack(ring: np.ndarray, *profile: tuple[float, float]) -> Parts:
    """Skin copies of an (N, 2) ring, each given as (scale, height)."""
    scale, height = np.array(profile).T
    part = np.empty((len(profile), len(ring), 3))
    part[..., :2] = scale[:, None, None] * ring
    part[..., 2] = height[:, None]
    return [part]


def box(x: Span, y: Span, z: Span) -> Parts:
    plan = [(x[1], y[1]), (x[0], y[1]), (x[0], y[0]), (x[1], y[0])]
    return [np.array([[(*corner, height) for corner in plan] for height in z])]


def cushion(x: Span, y: Span, z: Span, bevel: float) -> Parts:
    """A box with all its edges cut back by `bevel`."""
    low, high = np.array([x, y, z]).T
    half = (high - low) / 2
    bevel = min(bevel, 0.5 * half.min())
    cuts = np.array([(0, 1), (1, 0), (1, 0), (0, 1)] * 2) * bevel
    signs = SQUARE.repeat(2, axis=0)
    inset = np.array([0.8, 0, 0, 0.8])[:, None, None] * bevel
    part = np.empty((4, 8, 3))
    part[..., :2] = signs * (half[:2] - cuts - inset)
    part[..., 2] = np.array([-half[2], bevel - half[2], half[2] - bevel, half[2]])[:, None]
    return [part + low + half]


def rods(radius: float, sides: int, *path: Point) -> Parts:
    """Straight bars from each point of the path to the next."""
    parts = []
    points = np.array(path, dtype=float)
    for ends in np.stack([points[:-1], points[1:]], axis=1):
        x, y, z = (ends[1] - ends[0]) / np.linalg.norm(ends[1] - ends[0])
        flat = np.hypot(x, y)
        cos, sin = (x / flat, y / flat) if flat > 1e-9 else (1.0, 0.0)
        across = np.array([(-sin, cos, 0.0), (-z * cos, -z * sin, flat)])
        parts.append(ends[:, None] + radius * polygon(sides) @ across)
    return parts


def panel(width: float, thickness: float, z: Span, arch: float = 0.0, foot: float = 1.0) -> Parts:
    """An upright board behind y = 0, in strips so that it can be bent.

    Its top corners drop by `arch`, and its lower edge has `foot` times the width.
    """
    across = np.linspace(-1, 1, 9)
    part = np.empty((len(across), 4, 3))
    part[..., 0] = across[:, None] * width / 2 * np.array([foot, foot, 1, 1])
    part[..., 1] = (0, -thickness, -thickness, 0)
    part[:, :2, 2] = z[0]
    part[:, 2:, 2] = z[1] - arch * across[:, None] ** 2
    return [part]


def moved(parts: Parts, x: float = 0.0, y: float = 0.0, z: float = 0.0) -> Parts:
    return [part + np.array([x, y, z]) for part in parts]


def flipped(parts: Parts, axis: int = 0) -> Parts:
    return [part * np.where(np.arange(3) == axis, -1, 1) for part in parts]


def both_sides(parts: Parts, axis: int = 0) -> Parts:
    return parts + flipped(parts, axis)


def four_corners(parts: Parts) -> Parts:
    return both_sides(both_sides(parts), axis=1)


def turned(parts: Parts, radians: float) -> Parts:
    rotation = yaw_rotation(radians)
    return [part @ rotation.T for part in parts]


def star(parts: Parts, count: int) -> Parts:
    return [part for turn in range(count) for part in turned(parts, 2 * np.pi * turn / count)]


def leaned(parts: Parts, x: float = 0.0, y: float = 0.0) -> Parts:
    """Shear sideways by (x, y) per metre of height."""
    return [part + part[..., 2:] * (x, y, 0) for part in parts]


def bent(parts: Parts, width: float, forward: float) -> Parts:
    """Curve in plan, so that both ends of `width` come `forward`."""
    return [part + (2 * part[..., :1] / width) ** 2 * (0, forward, 0) for part in parts]


@cache
def skin(rings: int, sides: int) -> np.ndarray:  # (F, 3)
    here = np.arange(rings * sides).reshape(rings, sides)
    beside = np.roll(here, -1, axis=1)
    fan = np.array([(0, corner, corner + 1) for corner in range(1, sides - 1)])
    lower = np.stack([here[:-1], beside[:-1], beside[1:]], axis=-1).reshape(-1, 3)
    upper = np.stack([here[:-1], beside[1:], here[1:]], axis=-1).reshape(-1, 3)
    return np.concatenate([fan[:, ::-1], lower, upper, fan + here[-1, 0]])


def assemble(parts: Parts) -> Mesh:
    """One mesh of closed solids, each wound outwards."""
    solids = [Mesh(part.reshape(-1, 3), skin(*part.shape[:2])) for part in parts]
    mesh = joined(solids)
    solid = np.repeat(np.arange(len(solids)), [len(each.faces) for each in solids])
    volume = np.bincount(solid, (area_vectors(mesh) * mesh.vertices[mesh.faces[:, 0]]).sum(axis=1))
    return Mesh(mesh.vertices, np.where(volume[solid, None] < 0, mesh.faces[:, ::-1], mesh.faces))
