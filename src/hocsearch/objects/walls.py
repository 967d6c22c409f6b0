"""Finding the walls next to a box."""

from collections.abc import Iterator

import numpy as np

from hocsearch.geometry.boxes import Box

AROUND = 0.6  # metres around a box that are examined
BAND = 0.025  # metres to either side of a plane
ANGLES = np.radians(np.arange(0, 180, 2))
MOST_PLANES = 6
MOST_VOTERS = 3000
LEAST_AREA = 0.08  # square metres of a wall that must be seen outside the box
OVERHANG = 0.35  # metres above a box; a plane that starts higher is the front of a wall cabinet
BEHIND = 0.15  # metres beyond a wall from which nothing should have been scanned


def walls_near(
    box: Box,
    points: np.ndarray,  # (N, 3) around the box
    normals: np.ndarray,  # (N, 3) pointing to either side
    areas: np.ndarray,  # (N,)
    outside: np.ndarray,  # (N,) bool: too far out to be part of the object
) -> Iterator[np.ndarray]:  # each (3,): a x + b y + c is metres from it, positive on the box's side
    """A wall is an upright plane that goes on outside the box, and that rises above it or has
    nothing behind it. The front of a row of cabinets does neither: it has floor before it."""
    flat = points[:, :2] - box.center[:2]
    voters = np.flatnonzero(outside & (np.abs(normals[:, 2]) < 0.3))
    for _ in range(MOST_PLANES):
        if areas[voters].sum() < LEAST_AREA:
            return
        few = voters[:: len(voters) // MOST_VOTERS + 1]
        normal, offset = _strongest_line(flat[few], normals[few, :2], areas[few])
        distance = (offset - flat @ normal) * np.sign(offset)
        on_it = (np.abs(distance) < BAND) & (np.abs(normals[:, :2] @ normal) > 0.8)
        support = areas[voters[on_it[voters]]].sum()
        if support < LEAST_AREA:
            return
        voters = voters[~on_it[voters]]
        top = box.corners[:, 2].max()
        if areas[on_it & (points[:, 2] < top + OVERHANG)].sum() < LEAST_AREA / 2:
            continue
        along = np.array([-normal[1], normal[0], 0])
        abreast = np.abs(flat @ along[:2]) < np.abs(along @ box.rotation) @ box.size / 2
        above = on_it & outside & abreast & (points[:, 2] > top)
        if areas[above].sum() > LEAST_AREA or areas[distance < -BEHIND].sum() < LEAST_AREA:
            yield np.append(-normal, offset + normal @ box.center[:2]) * np.sign(offset)


def _strongest_line(
    points: np.ndarray, normals: np.ndarray, areas: np.ndarray
) -> tuple[np.ndarray, float]:
    """The normal and offset of the line in the floor plan on which most area lies (Hough)."""
    directions = np.stack([np.cos(ANGLES), np.sin(ANGLES)], axis=1)
    facing = np.abs(directions @ normals.T) > 0.9
    angle, voter = np.divmod(np.flatnonzero(facing), len(points))
    offsets = (directions @ points.T)[facing]
    bins = ((offsets - offsets.min()) / BAND).astype(int)
    votes = np.bincount(bins * len(ANGLES) + angle, areas[voter], (bins.max() + 2) * len(ANGLES))
    best_bin, best = divmod(np.argmax(votes[: -len(ANGLES)] + votes[len(ANGLES) :]), len(ANGLES))
    inliers = (angle == best) & (bins >= best_bin) & (bins <= best_bin + 1)
    return directions[best], float(np.average(offsets[inliers], weights=areas[voter[inliers]]))
