"""How well a few depth maps agree with each other or with a mesh, under given corrections."""

from typing import NamedTuple

import numpy as np

from hocsearch.scan.types import Frames
from hocsearch.scan.upright import Patches

ANCHORS = 6  # frames spread over the capture, each compared with a partner and with all the rest
PARTNER_TURN = np.radians(12)  # Frames that barely differ agree however their poses are read.
FRAME_POINTS, MESH_POINTS = 250, 4000
NEAR = 0.5  # metres; a measured point farther from the mesh may have been cropped from it
TOLERANCE = 0.03  # of the depth
HIDDEN = 0.15  # of the depth; a point farther behind a surface is hidden by it
NOISE = 0.002  # of the depth; no misfit counts as smaller
LEAST_EVIDENCE = 60  # points


class Agreement(NamedTuple):
    share: float  # of the points that a frame should show, those that it does
    misfit: float  # median relative difference in depth, among the points that are not hidden
    tells: bool  # whether there were enough points to go by


class Reference:
    """A mesh, as the frames are compared with it."""

    def __init__(self, patches: Patches) -> None:
        from scipy.spatial import cKDTree

        self._patches, self._tree = patches, cKDTree(patches.points)
        self.points = patches.points[:MESH_POINTS]

    def explains(self, points: np.ndarray, depths: np.ndarray) -> float:
        """Of the measured (N, 3) points near the mesh, the share that lie on it."""
        distance, nearest = self._tree.query(points, distance_upper_bound=NEAR)
        near = distance < NEAR
        offsets = points[near] - self._patches.points[nearest[near]]
        off = np.abs(np.sum(offsets * self._patches.normals[nearest[near]], axis=1))
        return _share(np.sum(off < TOLERANCE * (1 + depths[near])), near.sum())


class Witnesses:
    """A few of the frames, and some points that each of them measured."""

    def __init__(self, frames: Frames) -> None:
        depths = {frame: frames.read_depth(frame) for frame in _choose(frames)}
        self.chosen = [frame for frame, depth in depths.items() if depth.any()]
        self._depths = np.array([depths[frame] for frame in self.chosen])
        self._intrinsics = frames.intrinsics[self.chosen]
        self._points = np.empty((len(self.chosen), FRAME_POINTS, 3))  # in each camera's frame
        rng = np.random.default_rng(0)
        for n, (fx, fy, cx, cy) in enumerate(self._intrinsics):
            pixels = rng.choice(np.flatnonzero(self._depths[n]), FRAME_POINTS)
            y, x = np.divmod(pixels, frames.shape[1])
            z = self._depths[n, y, x]
            self._points[n] = np.column_stack([(x - cx) / fx * z, (y - cy) / fy * z, z])

    @property
    def typical_depth(self) -> float:
        return float(np.median(self._points[..., 2]))

    def agreement(self, poses: np.ndarray, factor: float, mesh: Reference | None) -> Agreement:
        """With the mesh or else each other, at these (W, 4, 4) poses and depths times `factor`."""
        turns, eyes = poses[:, :3, :3], poses[:, None, :3, 3]
        own = (factor * self._points @ turns.mT + eyes).reshape(-1, 3)
        local = ((mesh.points if mesh else own) - eyes) @ turns
        frame, point = np.nonzero(local[..., 2] > 1e-3)
        if mesh is None:
            other = frame != point // FRAME_POINTS
            frame, point = frame[other], point[other]
        seen, camera = local[frame, point], self._intrinsics[frame]
        pixel = seen[:, :2] / seen[:, 2:] * camera[:, :2] + camera[:, 2:] + 0.5
        inside = ((pixel >= 0) & (pixel < self._depths.shape[:0:-1])).all(axis=1)
        x, y = pixel[inside].astype(int).T
        measured = self._depths[frame[inside], y, x] * factor
        error = seen[inside, 2][measured > 0] / measured[measured > 0] - 1
        near = np.abs(error[error < HIDDEN])
        shown = np.sum(error <= TOLERANCE)  # Those in front of the surface were looked through.
        share = _share(np.sum(near <= TOLERANCE), shown)
        if mesh:  # No frame contradicts a mesh that lies behind what it shows.
            share = min(share, mesh.explains(own, factor * self._points[..., 2].ravel()))
        misfit = max(float(np.median(near)), NOISE) if len(near) else np.inf
        return Agreement(share, misfit, bool(shown >= LEAST_EVIDENCE))


def _share(good: np.integer, total: np.integer) -> float:
    """Near 1 only if there are many."""
    return float(good / (total + LEAST_EVIDENCE / 4))


def _choose(frames: Frames) -> list[int]:
    count = len(frames.names)
    if count <= 2 * ANCHORS:
        return list(range(count))
    turns, chosen = frames.scan_from_camera[:, :3, :3], set()
    reach = count // (2 * ANCHORS)
    for anchor in range(0, count - reach, -(-count // ANCHORS)):
        later = turns[anchor + 1 : anchor + 1 + reach]
        turned = (np.sum(later * turns[anchor], axis=(1, 2)) - 1) / 2 < np.cos(PARTNER_TURN)
        chosen |= {anchor, anchor + 1 + int(turned.argmax() if turned.any() else reach - 1)}
    return sorted(chosen)
