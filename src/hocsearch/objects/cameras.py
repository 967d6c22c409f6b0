"""Choosing the frames that show an object well and from different sides, real or virtual."""

from collections.abc import Iterator

import numpy as np

from hocsearch.geometry.boxes import Box
from hocsearch.geometry.images import rescaled
from hocsearch.geometry.transforms import look_at
from hocsearch.objects.sight import Obstacles
from hocsearch.objects.types import Cameras
from hocsearch.scan.types import Frames

GOOD_ENOUGH = 0.2  # of the best frame's quality; worse frames are never used
SAME_SIDE = np.radians(25)  # Two views this far apart are half redundant.
FULL_SIZE = 0.3  # an object's radius over its distance, from which nearer is no better
LEAST_DEPTH = 0.05  # share of the object's visible points at which a frame must hold a depth
BATCH = 1000  # frames whose sight of an object is worked out at a time

FOCAL = 0.9  # of a virtual camera, in image widths: ScanNet's 58 degrees
BEARINGS = 24
DISTANCES = (1.3, 1.8, 2.4, 3.2)  # in object radii
NEAREST = 0.6  # metres from the object's bounding sphere's centre, at the least
EYE_HEIGHTS = (1.2, 1.65)  # metres above the floor
AWKWARD = 0.1  # quality factor of a place where nobody could stand: used only if none will do


def captured_cameras(
    frames: Frames, probes: np.ndarray, box: Box, obstacles: Obstacles, count: int, side: int
) -> Cameras | None:
    """Up to `count` frames, resized to `side` pixels on their longer side; None if none sees it."""
    poses, intrinsics = frames.scan_from_camera, frames.intrinsics
    batches = (slice(start, start + BATCH) for start in range(0, len(poses), BATCH))
    seen = np.vstack(
        [obstacles.visible(probes, poses[part], intrinsics[part], frames.shape) for part in batches]
    )
    usable = np.ones(len(seen))
    shape = _resized(frames.shape, side)
    rows, columns = (
        ((np.arange(new) + 0.5) * old / new).astype(int)
        for old, new in zip(frames.shape, shape, strict=True)
    )
    depths: dict[int, np.ndarray] = {}
    while True:  # A frame whose depth turns out blank at the object gives way to another.
        chosen = list(_spread(frames.scan_from_camera, seen, usable, box, count))
        for frame in sorted(set(chosen) - set(depths)):
            depth = frames.read_depth(frame)
            usable[frame] = _measures(frames, frame, depth, probes[seen[frame]])
            millimetres = np.rint(depth[np.ix_(rows, columns)] * 1000)
            depths[frame] = np.where(millimetres < 65535, millimetres, 0).astype(np.uint16)
        if usable[chosen].all():
            break
    if not chosen:
        return None
    return Cameras(
        np.linalg.inv(frames.scan_from_camera[chosen]),
        rescaled(frames.intrinsics[chosen], np.divide(shape, frames.shape)[::-1]),
        shape,
        np.array([depths[frame] for frame in chosen]),
    )


def virtual_cameras(
    probes: np.ndarray, box: Box, floor: float | None, obstacles: Obstacles, count: int, side: int
) -> Cameras | None:
    """Cameras aimed at the object from where a person could have stood."""
    ground = box.center[2] - box.size[2] / 2 if floor is None else floor
    radius = np.linalg.norm(box.size) / 2
    bearings = box.yaw + (np.arange(BEARINGS) + 0.5) * 2 * np.pi / BEARINGS
    directions = np.stack([np.cos(bearings), np.sin(bearings), 0 * bearings], axis=1)
    distances = np.array(DISTANCES) * max(radius, NEAREST / DISTANCES[0])
    feet = (distances[:, None, None] * directions).reshape(-1, 3) + [*box.center[:2], ground]
    comfort = np.where(obstacles.can_stand(feet[:, :2], ground), 1.0, AWKWARD)
    eyes = np.concatenate([feet + np.array([0, 0, height]) for height in EYE_HEIGHTS])
    scan_from_camera = look_at(eyes, box.center)
    height, width = shape = _resized((3, 4), side)
    intrinsics = np.tile(
        [FOCAL * side, FOCAL * side, (width - 1) / 2, (height - 1) / 2], (len(eyes), 1)
    )
    seen = obstacles.visible(probes, scan_from_camera, intrinsics, shape)
    chosen = list(_spread(scan_from_camera, seen, np.tile(comfort, len(EYE_HEIGHTS)), box, count))
    if not chosen:
        return None
    return Cameras(np.linalg.inv(scan_from_camera[chosen]), intrinsics[chosen], shape, None)


def _resized(shape: tuple[int, int], side: int) -> tuple[int, int]:
    return round(shape[0] * side / max(shape)), round(shape[1] * side / max(shape))


def _measures(frames: Frames, frame: int, depth: np.ndarray, points: np.ndarray) -> bool:
    pose, intrinsics = frames.scan_from_camera[frame], frames.intrinsics[frame]
    local = (points - pose[:3, 3]) @ pose[:3, :3]
    x, y = (local[:, :2] / local[:, 2:] * intrinsics[:2] + intrinsics[2:]).astype(int).T
    return bool(np.mean(depth[y, x] > 0) >= LEAST_DEPTH)


def _spread(
    scan_from_camera: np.ndarray, seen: np.ndarray, weight: np.ndarray, box: Box, count: int
) -> Iterator[int]:
    """Pick frames one by one: the best of those least like the ones already picked."""
    offsets = scan_from_camera[:, :3, 3] - box.center
    distance = np.maximum(np.linalg.norm(offsets, axis=1), 1e-6)
    apparent = np.minimum(np.linalg.norm(box.size) / 2 / distance / FULL_SIZE, 1)
    quality = weight * seen.mean(axis=1) ** 2 * apparent
    quality[quality < GOOD_ENOUGH * quality.max()] = 0
    directions = offsets / distance[:, None]
    for _ in range(count):
        best = int(np.argmax(quality))
        if quality[best] <= 0:
            return
        yield best
        apart = np.arccos(np.clip(directions @ directions[best], -1, 1)) / SAME_SIDE
        quality *= 1 - 0.9 / (1 + apart**2)
        quality[best] = 0
