"""Evenly spread viewpoints, from subdivided polyhedra."""

import numpy as np
import trimesh


def octahedron(levels: int) -> np.ndarray:  # (6, 18, 66, ..., 3) unit vectors
    corners = np.vstack([np.eye(3), -np.eye(3)])
    faces = np.indices((2, 2, 2)).reshape(3, 8).T * 3 + np.arange(3)
    for _ in range(levels):
        corners, faces = trimesh.remesh.subdivide(corners, faces)[:2]
        corners /= np.linalg.norm(corners, axis=1, keepdims=True)
    return corners


def half_icosahedron(levels: int) -> np.ndarray:  # (6, 21, 81, ..., 3)
    """One of each pair of opposite corners, which see the same outline."""
    corners = trimesh.creation.icosphere(levels).vertices
    return np.array(corners[corners @ (1e-6, 1e-3, 1) > 0])
