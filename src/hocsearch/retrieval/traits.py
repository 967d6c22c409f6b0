"""An object described on a coarse grid in its box: what surface is where, and what it shelters."""

import numpy as np

from hocsearch.objects.clouds import Shape

GRID = 4, 4, 6
FINE = 12  # cells along each side, in which shelter is judged
PATCHES, LEAST_POINTS = 14, 4  # along the box's diagonal; and of a patch that counts
SURFACE, SHELTER = 1.2, 0.05  # weights, so that the traits of two objects lie about 1.4 apart
SWAPPED = [1, 0, 2, 4, 3, 5, 6, 7, 8, 10, 9, 11, 12, 13]  # the channels once x and y change places


def traits_of(shape: Shape) -> np.ndarray:  # (*GRID, 14) float32
    sides = shape.size / np.linalg.norm(shape.size)
    centers, kinds = _patches(shape.points)
    x, y, z = (_shares(along, n) for along, n in zip((centers / sides + 0.5).T, GRID, strict=True))
    plan, height = x[:, None] * y, z[:, None] * kinds
    surface = np.tensordot(plan, height, (2, 2))
    surface = np.sqrt(surface / max(surface.sum(), 1e-9))
    shelter = _shelter(shape.points / sides + 0.5)
    return np.concatenate([SURFACE * surface, SHELTER * shelter], axis=-1, dtype=np.float32)


def symmetries(traits: np.ndarray) -> list[np.ndarray]:  # 8 of (N, *GRID, 14), from as many
    """Those of the same objects after each quarter turn, plain and mirrored."""
    both = traits, traits.swapaxes(1, 2)[..., SWAPPED]
    return [each[:, ::x, ::y] for each in both for x in (1, -1) for y in (1, -1)]


def _patches(points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The (P, 3) centres of the points in the cells of two staggered grids, and (9, P) their kinds.

    A patch's points are shared among planes that face x, y or z, rods along x, y or z, planes
    that stand askew, planes that slope, and lumps.
    """
    cells = np.floor(np.hstack([points.T * PATCHES, points.T * PATCHES + 0.5])).clip(-15, 15)
    keys = np.array([2, 64, 2048]) @ cells + np.repeat([0, 1], len(points))
    _, patch, counts = np.unique(keys, return_inverse=True, return_counts=True)
    twice = np.tile(points.T, 2)
    centers = np.array([np.bincount(patch, along) for along in twice]) / counts
    offsets, full = twice - centers[:, patch], counts >= LEAST_POINTS
    scatter = np.array([[np.bincount(patch, a * b) for a in offsets] for b in offsets])
    variances, axes = np.linalg.eigh(scatter.T[full])
    thin, middle, long = np.sqrt(variances.T.clip(1e-12))
    plane, rod = middle - thin, long - middle
    normal, along = axes[..., 0].T ** 2, axes[..., 2].T ** 2
    askew, sloping = 2 * normal[0] * normal[1], 2 * normal[2] * (1 - normal[2])
    kinds = [plane * normal**2, rod * along**2 / 2, plane * askew, plane * sloping, thin / 2]
    return centers.T[full], np.vstack(kinds).clip(0) * counts[full] / long


def _shares(places: np.ndarray, nodes: int) -> np.ndarray:  # (P,) from 0 to 1 -> (nodes, P)
    return (1 - np.abs(places.clip(0, 1) * (nodes - 1) - np.arange(nodes)[:, None])).clip(0)


def _shelter(points: np.ndarray) -> np.ndarray:  # (N, 3) from 0 to 1 -> (*GRID, 5)
    """How much of each cell is hidden along x, along y, from above and from below, or is filled.

    What is hidden from no side is empty for sure, such as the room for knees under a desk.
    """
    filled = np.zeros((FINE,) * 3, np.float32)
    filled[tuple((points.T * FINE).clip(0, FINE - 1).astype(int))] = 1
    ahead = [np.maximum.accumulate(filled, axis) for axis in range(3)]
    back = [np.flip(np.maximum.accumulate(np.flip(filled, axis), axis), axis) for axis in range(3)]
    channels = ahead[0] + back[0], ahead[1] + back[1], 1.5 * back[2], 0.7 * ahead[2], 1.5 * filled
    blocks = [count for nodes in GRID for count in (nodes, FINE // nodes)]
    return np.stack(channels, axis=-1).reshape(*blocks, -1).mean(axis=(1, 3, 5))
