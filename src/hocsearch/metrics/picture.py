"""One picture of a scene: the scan beside the result, seen obliquely and from above."""

import colorsys
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image, ImageDraw

from hocsearch.files import atomic
from hocsearch.geometry.images import HEADLAMP, brightness, direction
from hocsearch.geometry.lettering import font
from hocsearch.geometry.mesh import Mesh, area_vectors
from hocsearch.geometry.transforms import look_at, transform
from hocsearch.kernels.render import Renderer
from hocsearch.metrics.cutaway import Room
from hocsearch.scan.types import Scan

PANEL = (600, 800)  # height and width in pixels
OVERSAMPLING = 2
FILL = 0.92  # share of a panel that the scene spans
OBLIQUE, OVERHEAD = np.radians(48), np.radians(89.9)  # elevations of the two cameras
DISTANCE = 2.5  # of the cameras, in diagonals of the scene
FRAMING_POINTS = 20_000
AMBIENT = 0.45
GREY, PALE = 205, 240  # of a scan without colours, and of the scan behind the models
BURIED = 0.5  # metres behind the scan's surface from which a model is drawn faintly
CAPTION = 12  # pixels, the size of a model's
NUDGES = (0, 7, -7, 14, -14, 21, -21)  # pixels by which it may move to clear the others
GOLDEN_RATIO = 0.618  # step in hue that keeps any number of neighbours apart


class Camera(NamedTuple):
    camera_from_scan: np.ndarray  # (4, 4)
    intrinsics: np.ndarray  # fx, fy, cx, cy of the oversampled panel


class Layer(NamedTuple):
    mesh: Mesh
    normals: np.ndarray  # (F, 3) as long as the face's area
    colors: np.ndarray  # (F, 3) from 0 to 255

    def only(self, kept: np.ndarray) -> "Layer":
        mesh = Mesh(self.mesh.vertices, self.mesh.faces[kept])
        return Layer(mesh, self.normals[kept], self.colors[kept])


def draw_scene(scan: Scan, placed: Sequence[tuple[str, Mesh]], path: Path) -> None:
    """Write a PNG. `placed` holds each model's caption and its mesh in the frame of `scan`."""
    faces = scan.mesh.faces
    colors = np.full(faces.shape, GREY) if scan.colors is None else scan.colors[faces.T].mean(0)
    scanned = Layer(scan.mesh, area_vectors(scan.mesh), colors)
    meshes = [mesh for _, mesh in placed]
    models = _model_layer(meshes)
    room = Room(scan.mesh, scanned.normals)
    # Lay the room's longer side across the page.
    sides = [np.ptp(scan.mesh.vertices @ direction(room.yaw + q * np.pi / 2, 0)) for q in (0, 1)]
    front = room.yaw - np.pi / 2 * (sides[0] > sides[1])
    oblique = direction(front + np.pi / 6, OBLIQUE)
    views = [
        (oblique, room.open_towards(oblique, meshes)),
        (direction(front, OVERHEAD), room.below_ceiling),
    ]

    height, width = PANEL
    image = Image.new("RGB", (2 * width, 2 * height))
    for row, (viewer, kept) in enumerate(views):
        visible = scanned.only(kept)
        camera = _camera(viewer, visible.mesh, meshes)
        before, after = _panels(visible, models, camera)
        _caption(after, placed, camera)
        if row == 0:
            _write(before, (12, 10), scan.name, "la", 20)
            _write(after, (12, 10), f"Placed models: {len(placed)}", "la", 20)
        image.paste(before, (0, row * height))
        image.paste(after, (width, row * height))
    with atomic(path) as partial:
        image.save(partial, "PNG", compress_level=2)


def _model_layer(meshes: Sequence[Mesh]) -> Layer:
    vertices, faces, colors = [np.empty((0, 3))], [np.empty((0, 3), int)], [np.empty((0, 3))]
    for number, mesh in enumerate(meshes):
        faces.append(mesh.faces + sum(map(len, vertices)))
        vertices.append(mesh.vertices)
        color = colorsys.hsv_to_rgb(number * GOLDEN_RATIO % 1, 0.65, 245)
        colors.append(np.broadcast_to(color, mesh.faces.shape))
    joined = Mesh(np.vstack(vertices), np.vstack(faces))
    return Layer(joined, area_vectors(joined), np.vstack(colors))


def _camera(viewer: np.ndarray, scan: Mesh, models: Sequence[Mesh]) -> Camera:
    """From a unit direction. The models and the scan, less a few strays, fill the panel."""
    points = scan.vertices[scan.faces[:: 1 + len(scan.faces) // FRAMING_POINTS, 0]]
    bounds = np.quantile(points, [0.001, 0.999], axis=0)
    middle, diagonal = bounds.mean(axis=0), np.linalg.norm(bounds[1] - bounds[0])
    camera_from_scan = np.linalg.inv(look_at(middle + DISTANCE * diagonal * viewer, middle))

    def seen(points: np.ndarray) -> np.ndarray:
        local = transform(camera_from_scan, points)
        return local[:, :2] / local[:, 2:]

    outline = [np.quantile(seen(points), [0.0005, 0.9995], axis=0)]
    extent = np.vstack(outline + [seen(model.vertices[model.faces.ravel()]) for model in models])
    low, high = extent.min(axis=0), extent.max(axis=0)
    size = OVERSAMPLING * np.array(PANEL[::-1])
    focal = FILL * np.min(size / (high - low))
    return Camera(camera_from_scan, np.r_[focal, focal, (size - focal * (low + high)) / 2])


def _panels(scanned: Layer, models: Layer, camera: Camera) -> tuple[Image.Image, Image.Image]:
    """The scan in colour, and the models in front of a pale scan."""
    shape = (OVERSAMPLING * PANEL[0], OVERSAMPLING * PANEL[1])
    scan_depth, scan_face = Renderer(scanned.mesh).depth_and_faces(*camera, shape)
    model_depth, model_face = Renderer(models.mesh).depth_and_faces(*camera, shape)
    shade = _shade(scanned, camera)
    before = _paint(scanned.colors * (1 + shade) / 2, scan_face)
    after = _paint(np.repeat(PALE * (1 + shade) / 2, 3, axis=1), scan_face)
    buried = (scan_face >= 0) & (model_depth > scan_depth + BURIED)
    opacity = (model_face >= 0) * np.where(buried, np.uint8(140), np.uint8(255))
    after.paste(
        _paint(models.colors * _shade(models, camera), model_face), Image.fromarray(opacity)
    )
    return before.reduce(OVERSAMPLING), after.reduce(OVERSAMPLING)


def _shade(layer: Layer, camera: Camera) -> np.ndarray:  # (F, 1)
    return brightness(layer.normals, HEADLAMP @ camera.camera_from_scan[:3, :3], AMBIENT)[:, None]


def _paint(colors: np.ndarray, face: np.ndarray) -> Image.Image:  # (F, 3), (H, W); -1 = white
    palette = np.full((len(colors) + 1, 4), 255, np.uint8)
    palette[:-1, :3] = colors.clip(0, 255)
    return Image.frombytes("RGB", face.shape[::-1], palette.take(face, axis=0), "raw", "RGBX")


def _caption(panel: Image.Image, placed: Sequence[tuple[str, Mesh]], camera: Camera) -> None:
    taken = np.empty((0, 3))  # x, y and half the width of each caption
    for text, mesh in placed:
        middle = (mesh.vertices.min(axis=0) + mesh.vertices.max(axis=0)) / 2
        seen = transform(camera.camera_from_scan, middle)
        x, y = (seen[:2] / seen[2] * camera.intrinsics[:2] + camera.intrinsics[2:]) / OVERSAMPLING
        half = font(CAPTION).getlength(text) / 2
        rivals = taken[np.abs(taken[:, 0] - x) < taken[:, 2] + half, 1]
        y = next((y + step for step in NUDGES if (np.abs(rivals - y - step) > CAPTION).all()), y)
        taken = np.vstack([taken, [x, y, half]])
        _write(panel, (round(x), round(y)), text, "mm", CAPTION)


def _write(panel: Image.Image, at: tuple[int, int], text: str, anchor: str, size: int) -> None:
    ImageDraw.Draw(panel).text(
        at, text, "black", font(size), anchor, stroke_width=2, stroke_fill="white"
    )
