"""The evidence for one object: a few close-ups of it, each with the model's error in depth."""

from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

import numpy as np
from PIL import Image

from hocsearch.errors import InputError
from hocsearch.geometry.mesh import Mesh, area_vectors
from hocsearch.geometry.transforms import transform
from hocsearch.kernels.render import Renderer, projection
from hocsearch.objects.types import Target
from hocsearch.review.meshes import Scenery, colors_of, sunlight
from hocsearch.review.pictures import EMPTY, data_url, paint
from hocsearch.scan.types import Frames, Photo, Scan

COUNT = 3  # close-ups of an object
SIDE = 208  # pixels
MARGIN = 1.3  # a close-up's side over the object's
FRAMING_POINTS = 2000
NEAR_POSE = 0.5  # metres plus radians within which a photo stands in for one of the search's views
NEAREST = 0.05  # metres in front of a camera
SAME_SURFACE = 0.06  # metres by which the decimated scan may lie in front of the full one
HAZE = 0.3  # by which a render fades the room, so that the object stands out
ERROR_RANGE = 0.1  # metres at which the error's colours saturate
STEPS = 15  # colours of the error
TOO_NEAR, EXACT, TOO_FAR = (202, 60, 32), (255, 247, 214), (33, 102, 172)
UNCOVERED, SURROUNDINGS = (52, 56, 66), (208, 212, 218)
QUARTER_TURN = np.array([[0, 1, 0], [-1, 0, SIDE - 1], [0, 0, 1]])  # of pixels, as np.rot90 does


class View(NamedTuple):
    camera_from_scan: np.ndarray  # (4, 4)
    intrinsics: np.ndarray  # (4,) of the whole image
    shape: tuple[int, ...]  # its height and width
    caption: str
    photo: Photo | None = None


class CloseUp(NamedTuple):
    caption: str
    picture: str  # a data URL
    error_map: str | None  # likewise
    pixel_from_scan: np.ndarray  # (3, 4) to (x z, y z, z) in those pictures


class Evidence(NamedTuple):
    close_ups: list[CloseUp]
    error: float | None  # metres: the median over the object's pixels that the model covers
    covered: float | None  # their share of the object's visible pixels


class Photographer:
    """Takes close-ups in one scan. Threads may share it."""

    def __init__(self, scan: Scan, scenery: Scenery, frames: Frames | None) -> None:
        self._scan, self._frames = scan, frames
        self._room = Renderer(scenery.mesh)
        colors = scenery.colors[scenery.mesh.faces.T].mean(axis=0, dtype=np.float32)
        self._colors = (colors + HAZE * (EMPTY - colors)).astype(np.uint8)

    def evidence(self, target: Target, model: Mesh | None) -> Evidence:
        """`model` stands in the scan. The object is drawn in full detail, the room decimated."""
        vertices, faces = self._scan.tiles.surface_of(target.vertices)
        own = Renderer(Mesh(vertices, faces))
        placed = model and Renderer(model)
        parts = [vertices[target.vertices], *([model.vertices] if model else [])]
        extent = np.vstack([part[:: 1 + len(part) // FRAMING_POINTS] for part in parts])
        close_ups, errors = [], [np.empty(0)]
        for view in islice(self._views(target), COUNT):
            window, intrinsics = _crop(view, extent)
            camera = view.camera_from_scan, intrinsics, (SIDE, SIDE)
            room, room_face = self._room.depth_and_faces(*camera)
            depth, face = own.depth_and_faces(*camera)
            visible = (depth > 0) & ((room == 0) | (depth < room + SAME_SURFACE))
            if view.photo:
                picture = Image.fromarray(view.photo.pixels).crop(window)
                picture = picture.resize((SIDE, SIDE), Image.Resampling.BILINEAR, reducing_gap=2)
            else:
                picture = self._render(room_face, visible, faces[face[visible]])
            turns, error_map = _turns_to_upright(view.camera_from_scan), None
            if placed:
                image, error = _compare(
                    placed.depth(*camera), np.where(visible, depth, room), visible
                )
                error_map = data_url(image.rotate(90 * turns))
                errors.append(error)
            pixel_from_scan = np.linalg.matrix_power(QUARTER_TURN, turns) @ projection(*camera[:2])
            url = data_url(picture.rotate(90 * turns))
            close_ups.append(CloseUp(view.caption, url, error_map, pixel_from_scan))
        error = np.abs(np.concatenate(errors))
        covered = np.isfinite(error)
        return Evidence(
            close_ups,
            float(np.median(error[covered])) if covered.any() else None,
            float(covered.mean()) if len(error) else None,
        )

    def _render(
        self,
        room_face: np.ndarray,  # (H, W)
        visible: np.ndarray,  # (H, W) bool, the object's N pixels
        faces: np.ndarray,  # (N, 3) the face of the full scan at each of those
    ) -> Image.Image:
        pixels = paint(room_face, self._colors)
        light = sunlight(self._scan, area_vectors(Mesh(self._scan.mesh.vertices, faces)))
        pixels[visible] = colors_of(self._scan, faces.T).mean(axis=0) * light[:, None]
        return Image.fromarray(pixels)

    def _views(self, target: Target) -> Iterator[View]:
        """Photos from the search's viewpoints, best first; then those viewpoints, to render."""
        cameras, frames = target.cameras, self._frames
        rendered = []
        unused = sorted(frames.photos) if frames else []
        for pose, intrinsics in zip(cameras.camera_from_scan, cameras.intrinsics, strict=True):
            if frames and unused:
                offsets = frames.scan_from_camera[unused, :3, 2:] - np.linalg.inv(pose)[:3, 2:]
                apart = np.linalg.norm(offsets, axis=1).sum(axis=1)
                if apart.min() < NEAR_POSE and (view := _photo(frames, unused.pop(apart.argmin()))):
                    yield view
                    continue
            rendered.append(View(pose, intrinsics, cameras.shape, "The scan, rendered"))
        yield from rendered


def _photo(frames: Frames, frame: int) -> View | None:
    try:
        photo = frames.photos[frame]()
    except InputError:  # The result does not depend on it, and a render takes its place.
        return None
    pose = np.linalg.inv(frames.scan_from_camera[frame])
    return View(
        pose, photo.intrinsics, photo.pixels.shape[:2], f"Photo {frames.names[frame]}", photo
    )


def _crop(view: View, points: np.ndarray) -> tuple[tuple[int, int, int, int], np.ndarray]:
    """The square of the image around (N, 3) points, and its intrinsics as a close-up."""
    size = np.array(view.shape[::-1])
    local = transform(view.camera_from_scan, points)
    pixels = local[:, :2] / np.maximum(local[:, 2:], NEAREST) * view.intrinsics[:2]
    pixels = (pixels + view.intrinsics[2:]).clip(0, size)
    low, high = pixels.min(axis=0), pixels.max(axis=0)
    side = int(np.clip(MARGIN * (high - low).max(), size.max() / 16, size.max()))
    corner = (low + high - side) / 2
    if view.photo:  # It shows as little as it can of what lies beyond the photo's edge.
        corner = np.where(side > size, (size - side) / 2, corner.clip(0, size - side))
    left, top = map(int, corner)
    intrinsics = (view.intrinsics + [0, 0, 0.5 - left, 0.5 - top]) * SIDE / side - [0, 0, 0.5, 0.5]
    return (left, top, left + side, top + side), intrinsics


def _turns_to_upright(camera_from_scan: np.ndarray) -> int:
    """Counter-clockwise quarter turns after which up in the room is up in the picture."""
    right, down = camera_from_scan[:2, 2]
    return round(float(np.arctan2(right, -down)) / (np.pi / 2)) % 4


def _compare(
    model: np.ndarray, scan: np.ndarray, visible: np.ndarray
) -> tuple[Image.Image, np.ndarray]:
    """From (H, W) depths: the error's picture, and its value at the object's `visible` pixels.

    It is the model's depth less the scan's, and infinite where the model leaves the object bare.
    """
    error = np.where(model > 0, model, np.inf) - scan
    shown = (visible & (model > 0)) | (error < 0)
    step = np.rint((error.clip(-ERROR_RANGE, ERROR_RANGE) / ERROR_RANGE + 1) / 2 * (STEPS - 1))
    index = np.select([shown, visible, scan > 0], [step, STEPS, STEPS + 1], STEPS + 2)
    image = Image.fromarray(index.astype(np.uint8))
    half = STEPS // 2
    ramp = [
        np.linspace(TOO_NEAR, EXACT, half, endpoint=False),
        np.linspace(EXACT, TOO_FAR, half + 1),
    ]
    image.putpalette(
        np.vstack([*ramp, UNCOVERED, SURROUNDINGS, [EMPTY] * 3]).astype("u1").tobytes()
    )
    return image, error[visible]
