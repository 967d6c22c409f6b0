"""The upright colour images that a 2D model is shown: photos, or views of the mesh."""

from typing import NamedTuple

import numpy as np
from PIL import Image
from scipy.ndimage import gaussian_filter

from hocsearch.detect.room import ABOVE_FLOOR, Room
from hocsearch.geometry.images import rescaled
from hocsearch.geometry.transforms import affine, yaw_rotation
from hocsearch.kernels.render import Renderer
from hocsearch.scan.types import Photo

LONGER_SIDE = 640  # pixels
EMPTY = 235  # the grey of what was not scanned
# A mesh without colours is drawn as wooden furniture in a pale room, which the model reads best.
WOOD, FLOOR, WALL = (150, 100, 65), (190, 190, 190), (235, 232, 222)
LAMP = np.array([0.4, 0.5, 0.77])  # its direction along the camera's axes
SHADOW, SHADOW_BLUR, DEEPEST_SHADOW = 6, 8, 0.12  # darkening per log depth; pixels; log depth


class Picture(NamedTuple):
    pixels: np.ndarray  # (H, W, 3) uint8 RGB
    camera_from_scan: np.ndarray  # (4, 4)
    intrinsics: np.ndarray  # (4,) fx, fy, cx, cy


def upright_photo(photo: Photo, scan_from_camera: np.ndarray) -> Picture:
    """Resized, and given the quarter turns that bring gravity nearest to straight down."""
    image = Image.fromarray(photo.pixels)
    size = np.rint(np.multiply(image.size, LONGER_SIDE / max(image.size))).astype(int)
    fx, fy, cx, cy = rescaled(photo.intrinsics, size / image.size)
    pixels = np.asarray(image.resize(tuple(size), Image.Resampling.BILINEAR))
    down = -scan_from_camera[2, :2]
    turns = round(np.arctan2(-down[0], down[1]) / (np.pi / 2)) % 4
    for _ in range(turns):  # anticlockwise: the pixel (x, y) goes to (y, width - 1 - x)
        fx, fy, cx, cy = fy, fx, cy, pixels.shape[1] - 1 - cx
        pixels = np.rot90(pixels)
    pose = affine(yaw_rotation(-turns * np.pi / 2)) @ np.linalg.inv(scan_from_camera)
    return Picture(np.ascontiguousarray(pixels), pose, np.array([fx, fy, cx, cy]))


class Painter:
    """Draws a room in its vertex colours, or shaded if it has none."""

    def __init__(self, room: Room) -> None:
        self._room, self.renderer = room, Renderer(room.mesh)

    def paint(
        self, camera_from_scan: np.ndarray, intrinsics: np.ndarray, shape: tuple[int, int]
    ) -> Picture:
        room = self._room
        depth, face = self.renderer.depth_and_faces(camera_from_scan, intrinsics, shape)
        y, x = np.nonzero(face >= 0)
        shown, index = np.unique(face[y, x], return_inverse=True)
        nodes = room.mesh.faces[shown]
        corners = room.mesh.vertices[nodes] @ camera_from_scan[:3, :3].T + camera_from_scan[:3, 3]
        fx, fy, cx, cy = intrinsics
        rays = np.stack([(x - cx) / fx, (y - cy) / fy, np.ones(len(x))], axis=1, dtype=np.float32)
        # A corner's weight is the volume that the ray spans with the opposite edge.
        opposite = np.cross(np.roll(corners, -1, axis=1), np.roll(corners, 1, axis=1))
        weights = np.abs(np.einsum("pck,pk->pc", opposite.astype(np.float32)[index], rays)) + 1e-20
        weights /= weights.sum(axis=1, keepdims=True)
        colors = (
            self._shaded(nodes, camera_from_scan) if room.colors is None else room.colors[nodes]
        )
        values = np.einsum("pc,pck->pk", weights, colors[index])
        if room.colors is None and len(values):  # Darken what lies behind its surroundings.
            far = np.log(np.where(depth > 0, depth, depth.max()))
            behind = (far - gaussian_filter(far, SHADOW_BLUR)).clip(0, DEEPEST_SHADOW)
            values *= np.exp(-SHADOW * behind[y, x, None])
        pixels = np.full((*shape, 3), EMPTY, np.uint8)
        pixels[y, x] = values.clip(0, 255)
        return Picture(pixels, camera_from_scan, intrinsics)

    def _shaded(self, nodes: np.ndarray, camera_from_scan: np.ndarray) -> np.ndarray:  # (..., 3)
        room = self._room
        normals = room.patches.normals[nodes]
        lit, level = np.abs(normals @ (LAMP @ camera_from_scan[:3, :3])), np.abs(normals[..., 2])
        part = np.where(room.loose[nodes], 0, 1 + (room.height[nodes] > ABOVE_FLOOR))
        light = 0.35 + 0.4 * lit + 0.35 * level
        return (np.array([WOOD, FLOOR, WALL])[part] * light[..., None]).astype(np.float32)
