"""Small square pictures, as data URLs."""

import base64
import io

import numpy as np
from PIL import Image

from hocsearch.geometry.boxes import Box
from hocsearch.geometry.images import HEADLAMP, brightness
from hocsearch.geometry.mesh import Mesh, area_vectors
from hocsearch.geometry.transforms import look_at, transform
from hocsearch.kernels.render import Renderer

THUMBNAIL = 224  # pixels, drawn; it is stored at half that
DISTANCE = 3.0  # of a thumbnail's camera, in diagonals of the model's box
CLAY, AMBIENT = (176, 190, 208), 0.4
EMPTY = 244  # the grey of a pixel that shows nothing


def data_url(image: Image.Image) -> str:
    """A picture with a palette keeps its exact colours."""
    kind, stream = "png" if image.mode == "P" else "jpeg", io.BytesIO()
    image.save(stream, kind, quality=80)
    return f"data:image/{kind};base64,{base64.b64encode(stream.getvalue()).decode()}"


def paint(
    face: np.ndarray,  # (H, W) seen at each pixel; -1 = none
    colors: np.ndarray,  # (F, 3) uint8
) -> np.ndarray:  # (H, W, 3) uint8
    return np.where(face[..., None] < 0, EMPTY, colors.take(face, axis=0))


def thumbnail(
    mesh: Mesh,  # in the unit box
    scan_from_unit: np.ndarray,
    direction: np.ndarray,  # (3,) unit, towards the viewer
) -> str:
    """The model as it would stand in the room, so that its heading shows."""
    box = Box.from_matrix(scan_from_unit)
    placed = Mesh(transform(scan_from_unit, mesh.vertices) - box.center, mesh.faces)
    eye = direction * DISTANCE * np.linalg.norm(box.size)
    camera_from_scan = np.linalg.inv(look_at(eye, np.zeros(3)))
    seen = transform(camera_from_scan, placed.vertices)
    low, high = np.quantile(seen[:, :2] / seen[:, 2:], [0, 1], axis=0)
    focal = 0.9 * THUMBNAIL / (high - low).max()
    intrinsics = np.r_[focal, focal, (THUMBNAIL - focal * (low + high)) / 2]
    _, face = Renderer(placed).depth_and_faces(camera_from_scan, intrinsics, (THUMBNAIL,) * 2)
    shade = brightness(area_vectors(placed), HEADLAMP @ camera_from_scan[:3, :3], AMBIENT)
    pixels = paint(face, np.outer(shade, CLAY).astype(np.uint8))
    return data_url(Image.fromarray(pixels).reduce(2))
