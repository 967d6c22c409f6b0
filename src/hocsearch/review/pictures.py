"""Small square pictures, as data URLs."""

import base64
import io

import numpy as np
from PIL import Image

from hocsearch.geometry.boxes import Box
from hocsearch.geometry.mesh import Mesh, area_vectors
from hocsearch.geometry.transforms import look_at, transform
from hocsearch.kernels.render import Renderer

THUMBNAIL = 224  # pixels, drawn; it is stored at half that
DISTANCE = 3.0  # of a thumbnail's camera, in diagonals of the model's box
LIGHT = np.array([0.35, 0.55, 0.76])  # in camera axes: from above the viewer's left shoulder
CLAY, AMBIENT = (176, 190, 208), 0.4
EMPTY = 244  # the grey of a pixel that shows nothing


def data_url(image: Image.Image) -> str:
    """A picture with a palette keeps its exact colours."""
    kind, stream = "png" if image.mode == "P" else "jpeg", io.BytesIO()
    image.save(stream, kind, quality=80)
    return f"data:image/{kind};base64,{base64.b64encode(stream.getvalue()).decode()}"


def brightness(
    normals: np.ndarray,  # (F, 3) of any length; both sides are lit alike
    light: np.ndarray,  # (3,) unit
    ambient: float,  # where no light falls
) -> np.ndarray:  # (F,) up to 1
    facing = np.abs(normals @ light) / (np.linalg.norm(normals, axis=1) + np.finfo("f4").tiny)
    return ambient + (1 - ambient) * facing.clip(0, 1)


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
    shade = brightness(area_vectors(placed), LIGHT @ camera_from_scan[:3, :3], AMBIENT)
    pixels = paint(face, np.outer(shade, CLAY).astype(np.uint8))
    return data_url(Image.fromarray(pixels).reduce(2))
