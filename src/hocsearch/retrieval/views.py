"""Pictures of one object from around it, for every view-based system."""

from typing import NamedTuple

import numpy as np

from hocsearch.errors import InputError
from hocsearch.geometry.images import direction
from hocsearch.geometry.mesh import Mesh, area_vectors
from hocsearch.geometry.transforms import look_at
from hocsearch.kernels.render import Renderer
from hocsearch.scan.cloud import thin, triangulate
from hocsearch.scan.surface import Surface

DISTANCE = 4.0  # from a camera to the object's centre, in radii of the object
AMBIENT, DIFFUSE, SPECULAR, SHININESS = 0.15, 0.75, 0.1, 16  # of Phong shading
WHITE = 255
OFF_POLE = np.array([0.0, -1e-6, 0.0])  # gives a camera straight above or below a heading


class Figure(NamedTuple):
    """An object with faces, centred on its bounding box and touching the unit sphere."""

    mesh: Mesh
    radius: float  # what was scaled to 1, in the object's own unit
    colors: np.ndarray | None  # (F, 3) float32 from 0 to 255

    @classmethod
    def of(
        cls,
        mesh: Mesh,  # One without faces is a point cloud, and is triangulated.
        colors: np.ndarray | None = None,  # (N, 3) uint8 per vertex
        normals: np.ndarray | None = None,  # (N, 3); a cloud's faces are wound to match
    ) -> "Figure":
        used = mesh.vertices[mesh.faces.ravel()] if len(mesh.faces) else mesh.vertices
        if not len(used) or not np.isfinite(used).all() or not np.ptp(used, axis=0).any():
            raise InputError("The object is empty or not finite. Give a mesh or a point cloud.")
        center = (used.min(axis=0).astype(float) + used.max(axis=0)) / 2
        radius = float(np.linalg.norm(used - center, axis=1).max())
        points, faces = (mesh.vertices - center) / radius, mesh.faces
        if not len(faces):
            cloud = thin(Surface(points, None, colors, normals=normals))
            points, colors = cloud.points, cloud.colors
            faces = triangulate(points, cloud.normals)
        unit = Mesh(points.astype(np.float32), faces)
        if not area_vectors(unit).any():
            raise InputError("The object has too few points to form a surface. Give more of it.")
        tints = None if colors is None else colors[faces].mean(axis=1, dtype=np.float32)
        return cls(unit, radius, tints)


class Views(NamedTuple):
    figure: Figure
    rotations: np.ndarray  # (V, 3, 3) camera_from_figure
    depth: np.ndarray  # (V, S, S) float32 radii along camera z, around DISTANCE; 0 = empty
    faces: np.ndarray  # (V, S, S) int32 index into the figure's faces; -1 = empty

    @property
    def mask(self) -> np.ndarray:  # (V, S, S) bool
        return self.faces >= 0

    def normals(self) -> np.ndarray:  # (V, S, S, 3) float32 in camera axes; 0 = empty
        """Each is turned to the camera (z <= 0), since CAD models are wound either way."""
        seen = self._units() @ self.rotations.mT.astype(np.float32)
        seen *= np.where(seen[..., 2:] > 0, np.float32(-1), np.float32(1))
        return seen[np.arange(len(seen))[:, None, None], self.faces]

    def shaded(self, colored: bool = False) -> np.ndarray:  # (V, S, S, 3) uint8 RGB
        """Phong shading on black, lit from the camera; white unless it has and wants colours."""
        mask = self.mask
        view = np.nonzero(mask)[0]
        faces, forward = self.faces[mask], self.rotations[:, 2].astype(np.float32)
        facing = np.abs(np.einsum("pk,pk->p", self._units()[faces], forward[view]))[:, None]
        glint = (2 * facing**2 - 1).clip(0) ** SHININESS
        tint = self.figure.colors[faces] if colored and self.figure.colors is not None else WHITE
        pixels = np.zeros((*mask.shape, 3), np.uint8)
        pixels[mask] = tint * (AMBIENT + DIFFUSE * facing) + WHITE * SPECULAR * glint
        return pixels

    def _units(self) -> np.ndarray:  # (F + 1, 3) the faces' unit normals, then zero for "empty"
        vectors = np.vstack([area_vectors(self.figure.mesh), np.zeros(3)], dtype=np.float32)
        return vectors / np.linalg.norm(vectors, axis=1, keepdims=True).clip(1e-30)


def render(
    figure: Figure,
    directions: np.ndarray,  # (V, 3) unit vectors from the object to its cameras
    size: int,  # pixels along each side; the unit sphere just fits
) -> Views:
    """Level cameras: +Z points up in each picture."""
    cameras = np.linalg.inv(look_at(DISTANCE * directions + OFF_POLE, np.zeros(3)))
    focal, middle = size / 2 * np.sqrt(DISTANCE**2 - 1), (size - 1) / 2
    renderer, intrinsics = Renderer(figure.mesh), (focal, focal, middle, middle)
    drawn = [renderer.depth_and_faces(camera, intrinsics, (size, size)) for camera in cameras]
    depth, faces = map(np.stack, zip(*drawn, strict=True))
    return Views(figure, cameras[:, :3, :3], depth, faces)


def ring(count: int, elevation_degrees: float) -> np.ndarray:  # (count, 3)
    """Directions spread evenly around +Z."""
    return direction(np.arange(count) * 2 * np.pi / count, np.radians(elevation_degrees))
