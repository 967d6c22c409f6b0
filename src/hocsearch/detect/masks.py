"""Silhouettes of the targets, cut out of the capture's photos."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from hocsearch.detect.pictures import Picture, upright_photo
from hocsearch.detect.sam import Sam
from hocsearch.errors import InputError
from hocsearch.kernels.render import projection
from hocsearch.neural.runtime import on_threads
from hocsearch.objects.cameras import captured_cameras
from hocsearch.objects.select import PROBES
from hocsearch.objects.surface import Surface, measured
from hocsearch.objects.types import SceneTargets, Target
from hocsearch.objects.views import object_points, observe
from hocsearch.scan.types import Frames, Scan

# Gives an (H, W) bool mask for (H, W, 3) pixels and a box from 0 to 1 across and down them.
Segmenter = Callable[[np.ndarray, np.ndarray], np.ndarray]

FEWEST_VIEWS = 3  # with a silhouette, for an object to use them
FEWEST_PIXELS = 100  # of a view, in which the scan shows the object
AGREEMENT = 0.65  # share of those that a silhouette must cover
MOST_GROWTH = 4.0  # times their number
SLACK, CONTEXT = 0.05, 0.3  # shares of their extent that widen the prompt, and the crop
LEGS = 0.5  # metres above the floor within which a scanned part may have lost its legs


def with_silhouettes(
    scan: Scan,
    frames: Frames | None,
    scene: SceneTargets,
    views: int,  # for each object
    model: str,  # a SAM 2 model's name on Hugging Face, or a folder that holds it
    device: str,  # cpu, cuda or auto
    threads: int,
) -> SceneTargets:
    if frames is None or not frames.photos:
        note = "Silhouettes come from the scan: there are no photos to cut them out of."
        return replace(scene, notes=[*scene.notes, note])
    return outline_targets(scan, frames, scene, views, Sam(model, device), threads)


def outline_targets(
    scan: Scan, frames: Frames, scene: SceneTargets, views: int, segmenter: Segmenter, threads: int
) -> SceneTargets:
    """An object that enough photos show gets their frames as its cameras; another keeps its own."""
    shot = sorted(frames.photos)
    photographed = Frames(
        [frames.names[frame] for frame in shot],
        frames.scan_from_camera[shot],
        frames.intrinsics[shot],
        frames.shape,
        lambda number: frames.read_depth(shot[number]),
        photos={number: frames.photos[frame] for number, frame in enumerate(shot)},
    )
    surface = measured(scan)
    targets = on_threads(
        lambda target: (
            _outlined(scan, photographed, surface, target, views, segmenter)
            if isinstance(target, Target)
            else target
        ),
        scene.targets,
        threads,
    )
    changed = sum(new is not old for new, old in zip(targets, scene.targets, strict=True))
    note = f"{changed} of {len(targets)} objects have silhouettes from photos."
    return replace(scene, targets=targets, notes=[*scene.notes, note])


def _outlined(
    scan: Scan,
    frames: Frames,
    surface: Surface,
    target: Target,
    views: int,
    segmenter: Segmenter,
) -> Target:
    points = object_points(scan, target)
    obstacles, probes = surface.obstacles(target.box, points), points[:: len(points) // PROBES]
    side = max(target.cameras.shape)
    cameras = captured_cameras(frames, probes, target.box, obstacles, views, side)
    if cameras is None:
        return target
    if target.floor is not None:
        low = points[points[:, 2] < target.floor + LEGS]
        points = np.vstack([points, low * [1, 1, 0] + [0, 0, target.floor]])
    seen = observe(scan, replace(target, cameras=cameras)).views
    silhouettes = np.zeros(seen.scan.shape, np.int8)
    for view, pose in enumerate(np.linalg.inv(cameras.camera_from_scan)):
        frame = int(np.abs(frames.scan_from_camera - pose).sum(axis=(1, 2)).argmin())
        try:
            picture = upright_photo(frames.photos[frame](), pose)
        except InputError:
            continue  # A damaged photo says nothing.
        mask, matrix = seen.mask[view], seen.pixel_from_scan[view]
        silhouettes[view] = _silhouette(picture, points, mask, matrix, segmenter)
    if np.count_nonzero(silhouettes.any(axis=(1, 2))) < min(FEWEST_VIEWS, views):
        return target
    return replace(target, cameras=replace(cameras, silhouettes=silhouettes))


def _silhouette(
    picture: Picture,
    points: np.ndarray,  # (N, 3) which the object spans
    mask: np.ndarray,  # (H, W) bool, where the scan shows it
    pixel_from_scan: np.ndarray,  # (3, 4) of that mask, from the picture's place
    segmenter: Segmenter,
) -> np.ndarray:  # (H, W) int8: 1 object, -1 not, 0 unknown
    """The segmenter's mask, if it covers most of the scan's and not far more."""
    silhouette = np.zeros(mask.shape, np.int8)
    photo_from_scan = projection(picture.camera_from_scan, picture.intrinsics)
    size = np.array(picture.pixels.shape[1::-1])
    image = points @ photo_from_scan[:, :3].T + photo_from_scan[:, 3]
    spots = (image[:, :2] / image[:, 2:].clip(1e-3)).clip(0, size)
    corners = np.array([spots.min(axis=0), spots.max(axis=0)])
    outwards = corners - corners[::-1]
    low, high = np.rint(corners + CONTEXT * outwards).clip(0, size).astype(int)
    y, x = np.indices(mask.shape)
    photo_from_pixel = photo_from_scan[:, :3] @ np.linalg.inv(pixel_from_scan[:, :3])
    rays = np.stack([x, y, np.ones_like(x)], axis=-1) @ photo_from_pixel.T
    source = np.rint(rays[..., :2] / rays[..., 2:]).astype(int)
    shown = ((source >= low) & (source < high)).all(axis=-1)
    if (scanned := mask[shown]).sum() < FEWEST_PIXELS:
        return silhouette
    prompt = ((corners + SLACK * outwards - low) / (high - low)).clip(0, 1).ravel()
    column, row = (source[shown] - low).T
    found = segmenter(picture.pixels[low[1] : high[1], low[0] : high[0]], prompt)[row, column]
    if found[scanned].mean() > AGREEMENT and found.sum() < MOST_GROWTH * scanned.sum():
        silhouette[shown] = np.where(found, 1, -1)
    return silhouette
