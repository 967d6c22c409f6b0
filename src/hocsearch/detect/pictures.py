"""The upright colour images that a 2D model is shown: photos, or views of the mesh."""

from typing import NamedTuple

import numpy as np
from PIL import Image

from hocsearch.detect.room import Room
from hocsearch.geometry.transforms import affine, yaw_rotation
from hocsearch.kernels.render import Renderer
from hocsearch.scan.types import Photo

LONGER_SIDE = 640  # pixels
EMPTY = 235  # the grey of what was not scanned
CLAY = np.array([190, 170, 150], np.float32)  # the colour of a mesh that has none
FLOOR_SHADE, WALL_SHADE = 0.6, 1.25  # which set its furniture off


class Picture(NamedTuple):
    pixels: np.ndarray  # (H, W, 3) uint8 RGB
    camera_from_scan: np.ndarray  # (4, 4)
    intrinsics: np.ndarray  # (4,) fx, fy, cx, cy


def upright_photo(photo: Photo, scan_from_camera: np.ndarray) -> Picture:
    """Resized, and given the quarter turns that bring gravity nearest to straight down."""
    image = Image.fromarray(photo.pixels)
    size = np.rint(np.multiply(image.size, LONGER_SIDE / max(image.size))).astype(int)
    corner = np.array([0, 0, 0.5, 0.5])
    fx, fy, cx, cy = (photo.intrinsics + corner) * np.tile(size / image.size, 2) - corner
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
        face = self.renderer.depth_and_faces(camera_from_scan, intrinsics, shape)[1]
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
        colors = self._clay(nodes, camera_from_scan) if room.colors is None else room.colors[nodes]
        pixels = np.full((*shape, 3), EMPTY, np.uint8)
        pixels[y, x] = np.einsum("pc,pck->pk", weights, colors[index]).clip(0, 255)
        return Picture(pixels, camera_from_scan, intrinsics)

    def _clay(self, nodes: np.ndarray, camera_from_scan: np.ndarray) -> np.ndarray:  # (..., 3)
        room = self._room
        normals = room.patches.normals[nodes]
        lamp = np.array([0.5, -0.3, 0.8]) @ camera_from_scan[:3, :3]
        light = 0.3 + 0.45 * np.abs(normals @ lamp) + 0.4 * np.abs(normals[..., 2])
        fixed = np.where(np.abs(normals[..., 2]) > 0.5, FLOOR_SHADE, WALL_SHADE)
        return (light * np.where(room.loose[nodes], 1, fixed)).astype(np.float32)[..., None] * CLAY
