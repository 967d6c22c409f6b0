"""Choosing a few views that between them show all the furniture, from several sides."""

import heapq
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy.spatial import ConvexHull, cKDTree

from hocsearch.detect.room import Room, coarsened
from hocsearch.geometry.transforms import look_at
from hocsearch.kernels.render import Renderer
from hocsearch.scan.types import Frames

SHAPE = 480, 640  # height and width of a rendered view
INTRINSICS = np.array([480, 480, 319.5, 239.5])  # 67 degrees wide
STRIDE = 0.6  # metres between the places at which a camera may stand
BEARINGS = 8
EYE_HEIGHT, PITCH = 1.55, np.radians(28)  # metres above the floor; downwards
ELBOW_ROOM = 0.35  # metres around a camera that are empty
NEAR, FAR = 1.2, 2.6  # metres between which an object shows best
CELL = 0.1  # metres, of the copy of the room in which sight is tested
GLANCE = 80  # pixels across the images that test it
REACH, TILE = 6.0, 4.0  # metres that a camera sees; metres across the cameras that share a copy
FURNITURE_HEIGHT = 1.1  # metres above the floor, from which a surface matters less
HIGH_UP, SHEER = 0.15, 0.15  # how much it then matters; and one that is upright, like a curtain
CEILING = 2.0  # metres above the floor, from which nothing does
SIDES = 6
SAME_SIDE, ANY_SIDE = 0.3, 0.7  # what a clear look leaves of a cell's worth
PHOTO_WORTH, OUTSIDE_WORTH = 3.0, 0.4  # a photo, and a view from outside, in views from inside
LEAST_GAIN = 0.25  # square metres that one more view must be worth
FEWEST_CELLS = 3  # of furniture, for a scan to be looked at
FEWEST_VIEWS = 20  # that are taken whatever they are worth
MOST_FRAMES = 2000  # that are considered


class Viewpoint(NamedTuple):
    scan_from_camera: np.ndarray  # (4, 4)
    frame: int | None  # the captured frame whose photo it is; None for a rendered view


class _Sight(NamedTuple):
    viewpoint: Viewpoint
    cells: np.ndarray  # (K,) those seen
    sides: np.ndarray  # (K,) from which
    clarity: np.ndarray  # (K,) 0 to 1


def choose_viewpoints(room: Room, frames: Frames | None) -> list[Viewpoint]:
    """Take the view that adds most, again and again. Their number grows with the furniture."""
    coarse, cell = coarsened(room.mesh, CELL)
    matters = room.loose * np.where(room.height < FURNITURE_HEIGHT, 1, HIGH_UP)
    matters *= (room.height < CEILING) * np.maximum(room.patches.normals[:, 2] ** 2, SHEER)
    worth = np.minimum(np.bincount(cell, room.patches.areas * matters), CELL**2)
    furniture = coarse.vertices[worth > CELL**2 / 10]
    if len(furniture) < FEWEST_CELLS:
        return []
    candidates = [*_photos(frames), *_standing(room, furniture)]
    tiles: dict[bytes, list[Viewpoint]] = {}
    for viewpoint in candidates:
        tile = (viewpoint.scan_from_camera[:2, 3] - coarse.vertices[0, :2]) // TILE
        tiles.setdefault(tile.tobytes(), []).append(viewpoint)
    plan = ConvexHull(coarse.vertices[:, :2], qhull_options="QJ").equations
    sights = []
    for together in tiles.values():
        offsets = coarse.vertices[:, :2] - together[0].scan_from_camera[:2, 3]
        near = (np.abs(offsets) < REACH + TILE).all(axis=1)
        renderer = Renderer(coarse._replace(faces=coarse.faces[near[coarse.faces[:, 0]]]))
        cells = np.flatnonzero(near & (worth > 0))
        sights += [_look(renderer, v, frames, cells, coarse.vertices[cells]) for v in together]
    weights = [_weight(sight.viewpoint, plan) for sight in sights]
    return list(_cover(sights, weights, worth))


def _weight(viewpoint: Viewpoint, plan: np.ndarray) -> float:  # (K, 3) lines around the scan
    if viewpoint.frame is not None:
        return PHOTO_WORTH
    return 1.0 if (plan @ [*viewpoint.scan_from_camera[:2, 3], 1] < 0).all() else OUTSIDE_WORTH


def _photos(frames: Frames | None) -> list[Viewpoint]:
    if frames is None:
        return []
    chosen = sorted(frames.photos)[:: len(frames.photos) // MOST_FRAMES + 1]
    return [Viewpoint(frames.scan_from_camera[frame], frame) for frame in chosen]


def _standing(room: Room, furniture: np.ndarray) -> list[Viewpoint]:
    """Level cameras on a grid around the furniture, looking a little down in every direction."""
    origin = furniture[:, :2].min(axis=0)
    held = np.unique(np.rint((furniture[:, :2] - origin) / STRIDE), axis=0)
    steps = np.indices((5, 5)).reshape(2, -1).T - 2
    places = origin + STRIDE * np.unique((held[:, None] + steps).reshape(-1, 2), axis=0)
    few = np.s_[:: len(room.height) // 200_000 + 1]
    points, ground = room.mesh.vertices[few], (room.mesh.vertices[:, 2] - room.height)[few]
    floor = ground[cKDTree(points[:, :2], balanced_tree=False).query(places)[1]]
    eyes = np.column_stack([places, floor + EYE_HEIGHT])
    gaps = cKDTree(points, balanced_tree=False).query(eyes, distance_upper_bound=ELBOW_ROOM)[0]
    eyes = eyes[gaps > ELBOW_ROOM, None]
    # Neighbouring places are turned against each other, so that no direction is missing.
    turns = (np.arange(BEARINGS) + np.arange(len(eyes))[:, None] * 0.618) * 2 * np.pi / BEARINGS
    ahead = np.stack([np.cos(turns), np.sin(turns), np.full_like(turns, -np.tan(PITCH))], axis=-1)
    return [Viewpoint(pose, None) for pose in look_at(eyes, eyes + ahead).reshape(-1, 4, 4)]


def _look(
    renderer: Renderer,
    viewpoint: Viewpoint,
    frames: Frames | None,
    cells: np.ndarray,  # (K,)
    points: np.ndarray,  # (K, 3) where they lie
) -> _Sight:
    pose, shape, intrinsics = viewpoint.scan_from_camera, SHAPE, INTRINSICS
    if frames and viewpoint.frame is not None:
        shape, intrinsics = frames.shape, frames.intrinsics[viewpoint.frame]
    shrink = GLANCE / shape[1]
    intrinsics, size = intrinsics * shrink, np.array([GLANCE, round(shape[0] * shrink)])
    depth = renderer.depth(np.linalg.inv(pose), intrinsics, (size[1], size[0]))
    offsets = points - pose[:3, 3]
    local = offsets @ pose[:3, :3]
    z = np.maximum(local[:, 2], 1e-6)
    pixel = local[:, :2] / z[:, None] * intrinsics[:2] + intrinsics[2:]
    rim = np.abs(2 * pixel / size - 1)
    rim = np.maximum(rim[:, 0], rim[:, 1])
    seen = np.flatnonzero((rim < 1) & (z < REACH))
    x, y = pixel[seen].astype(int).T
    seen = seen[(z[seen] < depth[y, x] + 1.5 * CELL) | (depth[y, x] == 0)]
    clarity = np.minimum(np.minimum(z[seen] / NEAR, FAR / z[seen]), 1) ** 2 * (1 - rim[seen] ** 4)
    sides = np.arctan2(offsets[seen, 1], offsets[seen, 0]) / (2 * np.pi) * SIDES // 1 % SIDES
    return _Sight(viewpoint, cells[seen], sides.astype(np.int8), clarity.astype(np.float32))


def _cover(sights: list[_Sight], weights: list[float], worth: np.ndarray) -> Iterator[Viewpoint]:
    """Gains only fall, so one that is still the highest once brought up to date is the best."""
    left = np.tile(worth[:, None], SIDES)
    queue = [(-np.inf, number) for number in range(len(sights))]
    taken = 0
    while queue:
        number = heapq.heappop(queue)[1]
        viewpoint, cells, sides, clarity = sights[number]
        gain = left[cells, sides] @ clarity * weights[number]
        if gain <= (0 if taken < FEWEST_VIEWS else LEAST_GAIN):
            continue
        if queue and gain < -queue[0][0]:
            heapq.heappush(queue, (-gain, number))
            continue
        yield viewpoint
        taken += 1
        left[cells, sides] *= 1 - clarity * (1 - SAME_SIDE)
        left[cells] *= 1 - clarity[:, None] * (1 - ANY_SIDE)
