"""Depth images of whole meshes."""

from collections.abc import Iterable, Sequence

import numpy as np

from hocsearch.geometry.mesh import Mesh
from hocsearch.geometry.transforms import affine
from hocsearch.kernels.raster import WIDTH, interleave, rasterise

Intrinsics = Sequence[float] | np.ndarray  # fx, fy, cx, cy; the first pixel's centre is (0, 0)


def projection(camera_from_world: np.ndarray, intrinsics: Intrinsics) -> np.ndarray:  # (3, 4)
    """The map from world points to (x z, y z, z), with x and y in pixels."""
    fx, fy, cx, cy = intrinsics
    return np.array([[fx, 0, cx], [0, fy, cy], [0, 0, 1]]) @ camera_from_world[:3]


class Renderer:
    """One mesh, ready to be drawn from many cameras. Threads may share it."""

    def __init__(self, mesh: Mesh) -> None:
        vertices, faces = mesh
        if faces.size < len(vertices):  # A small part of a large mesh.
            vertices, faces = vertices[faces.ravel()], np.arange(faces.size).reshape(-1, 3)
        origin = vertices[faces[0, 0]] if len(faces) else np.zeros(3)
        self._world_from_local = affine(np.eye(3), origin)  # keeps float32 accurate far from zero
        self._blocks = interleave(
            np.ascontiguousarray(vertices - origin, dtype=np.float32),
            np.ascontiguousarray(faces, dtype=np.int32),
        )

    def depth(
        self, camera_from_world: np.ndarray, intrinsics: Intrinsics, shape: tuple[int, int]
    ) -> np.ndarray:  # (H, W) float32 metres along camera z; 0 = empty
        return depth_of([self], projection(camera_from_world, intrinsics), shape)

    def depth_and_faces(
        self, camera_from_world: np.ndarray, intrinsics: Intrinsics, shape: tuple[int, int]
    ) -> tuple[np.ndarray, np.ndarray]:  # depth, and (H, W) int32 faces; -1 = empty
        owner = np.full(shape[0] * shape[1] + WIDTH, -1, dtype=np.float32)
        slopes = np.empty((len(self._blocks) * WIDTH, 2), dtype=np.float32)
        depth = depth_of([self], projection(camera_from_world, intrinsics), shape, owner, slopes)
        return depth, owner[:-WIDTH].reshape(shape).astype(np.int32)


def depth_of(
    renderers: Iterable[Renderer],
    pixel_from_world: np.ndarray,  # (3, 4) from `projection`
    shape: tuple[int, int],
    owner: np.ndarray | None = None,  # and `slopes`: as `rasterise` takes them
    slopes: np.ndarray | None = None,
) -> np.ndarray:
    """Several meshes in one depth image."""
    height, width = map(int, shape)
    canvas = np.zeros(height * width + WIDTH, dtype=np.float32)
    for renderer in renderers:
        matrix = (pixel_from_world @ renderer._world_from_local).astype(np.float32)
        rows = tuple(((x, y, z), shift) for x, y, z, shift in matrix)
        rasterise(renderer._blocks, rows, height, width, width, canvas, owner, slopes)
    return np.divide(1, canvas, out=canvas, where=canvas > 0)[:-WIDTH].reshape(height, width)
