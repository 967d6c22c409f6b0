"""Cutting a scan into smooth patches, by Felzenszwalb and Huttenlocher's merging on normals."""

from typing import NamedTuple

import numpy as np

from hocsearch.geometry.mesh import Mesh, area_vectors
from hocsearch.kernels.jit import kernel

TOLERANCE = 0.02  # how readily small patches merge, in 1 - cosine times vertices
SMALLEST = 12  # vertices


class Patches(NamedTuple):
    """The scan as a graph, with vertices at the same position made one node."""

    node: np.ndarray  # (vertices,) each vertex's node
    points: np.ndarray  # (N, 3)
    normals: np.ndarray  # (N, 3) unit, pointing to either side
    areas: np.ndarray  # (N,)
    edges: np.ndarray  # (E, 2)
    patch: np.ndarray  # (N,)


def cut_into_patches(mesh: Mesh) -> Patches:
    vertices, vectors = np.ascontiguousarray(mesh.vertices, dtype=np.float64), area_vectors(mesh)
    _, first, node = np.unique(vertices.view("V24")[:, 0], return_index=True, return_inverse=True)
    faces, count = node[mesh.faces], len(first)
    ends = np.roll(faces, 1, axis=1)
    keys = np.sort(np.minimum(faces, ends) * count + np.maximum(faces, ends), axis=None)
    edges = np.stack(np.divmod(keys[np.diff(keys, prepend=-1) > 0], count), axis=1)
    normals = _node_normals(faces, vectors.astype(np.float64), count)
    bend = 1 - np.abs(np.einsum("ij,ij->i", normals[edges[:, 0]], normals[edges[:, 1]]))
    order = np.argsort(bend)
    areas = np.bincount(faces.ravel(), np.repeat(np.linalg.norm(vectors, axis=1) / 3, 3), count)
    patch = _merge(edges[order], bend[order], count)
    return Patches(node, vertices[first], normals, areas, edges, patch)


@kernel
def _node_normals(faces: np.ndarray, vectors: np.ndarray, count: int) -> np.ndarray:
    """Area-weighted normals that do not depend on the faces' winding."""
    normals = np.zeros((count, 3))
    for face in range(len(faces)):
        x, y, z = vectors[face, 0], vectors[face, 1], vectors[face, 2]
        for node in faces[face]:
            agrees = normals[node, 0] * x + normals[node, 1] * y + normals[node, 2] * z >= 0
            for k in range(3):
                normals[node, k] += vectors[face, k] if agrees else -vectors[face, k]
    for node in range(count):
        length = (normals[node, 0] ** 2 + normals[node, 1] ** 2 + normals[node, 2] ** 2) ** 0.5
        for k in range(3):
            normals[node, k] /= max(length, 1e-30)
    return normals


@kernel
def _merge(edges: np.ndarray, bend: np.ndarray, count: int) -> np.ndarray:
    """Each node's patch, given edges from the flattest to the sharpest."""
    parent, size, limit = np.arange(count), np.ones(count), np.full(count, TOLERANCE)

    def root(node: int) -> int:
        while parent[node] != node:
            parent[node] = parent[parent[node]]
            node = parent[node]
        return node

    for crumbs in (False, True):
        for edge in range(len(edges)):
            a, b = root(edges[edge, 0]), root(edges[edge, 1])
            small = min(size[a], size[b]) < SMALLEST
            if a != b and (small if crumbs else bend[edge] <= min(limit[a], limit[b])):
                parent[b] = a
                size[a] += size[b]
                limit[a] = bend[edge] + TOLERANCE / size[a]
    for node in range(count):
        parent[node] = root(node)
    return parent
