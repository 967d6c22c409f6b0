"""Depth frames to a mesh: a truncated signed distance field, then surface nets."""

from collections.abc import Iterable

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from hocsearch.generate.sensor import intrinsics
from hocsearch.geometry.mesh import Mesh, face_areas
from hocsearch.geometry.transforms import affine
from hocsearch.kernels.jit import kernel
from hocsearch.kernels.render import projection

VOXEL = 0.025
TRUNCATION = 0.07  # metres along the camera's axis
MARGIN = 4.5  # voxels; the half puts the floor between two layers
LEAST_WEIGHT = 0.2  # one frame from 2.2 m, or two from 3.2 m
LEAST_FRAGMENT = 30  # vertices


@kernel
def integrate(
    total: np.ndarray,  # (X, Y, Z) weighted sum of signed distances, positive in free space
    weight: np.ndarray,  # (X, Y, Z)
    depth: np.ndarray,  # (H, W)
    pixel_from_voxel: np.ndarray,  # (3, 4)
) -> None:
    height, width = depth.shape
    m = pixel_from_voxel
    # With half a pixel added, truncation finds the nearest pixel.
    du, dv, dz = m[0, 2] + m[2, 2] / 2, m[1, 2] + m[2, 2] / 2, m[2, 2]
    for i in range(total.shape[0]):
        for j in range(total.shape[1]):
            z0 = m[2, 0] * i + m[2, 1] * j + m[2, 3]
            u0 = m[0, 0] * i + m[0, 1] * j + m[0, 3] + z0 / 2
            v0 = m[1, 0] * i + m[1, 1] * j + m[1, 3] + z0 / 2
            first, last = 0.0, total.shape[2] - 1.0  # this column's stretch inside the frustum
            for start, slope in (
                (u0, du),
                (v0, dv),
                (width * z0 - u0, width * dz - du),
                (height * z0 - v0, height * dz - dv),
            ):
                if slope > 0:
                    first = max(first, -start / slope)
                elif slope < 0:
                    last = min(last, -start / slope)
            if first > last:
                continue
            for k in range(int(first), int(last) + 1):
                z = z0 + k * dz
                u, v = (u0 + k * du) / z, (v0 + k * dv) / z
                if z > 0 and 0 <= u < width and 0 <= v < height:
                    seen = depth[int(v), int(u)]
                    if seen > 0 and seen - z > -TRUNCATION:
                        trust = min(1.0, 1 + (seen - z) / TRUNCATION) / (seen * seen)
                        total[i, j, k] += trust * min(seen - z, TRUNCATION)
                        weight[i, j, k] += trust


def surface_nets(
    distance: np.ndarray,  # (X, Y, Z) signed; NaN where unknown, which the outer layer must be
) -> Mesh:  # in voxels, facing the positive side
    """One vertex per cell that the surface crosses, and one quad per crossed grid edge."""
    flat, strides = distance.ravel(), np.array(distance.strides) // distance.itemsize
    inside, outside = flat < 0, flat >= 0
    crossings, quads = [], []
    for axis, step in enumerate(strides):
        start = np.flatnonzero(inside[:-step] & outside[step:] | outside[:-step] & inside[step:])
        point = np.stack(np.unravel_index(start, distance.shape), axis=1).astype(float)
        point[:, axis] += flat[start] / (flat[start] - flat[start + step])
        a, b = strides[(axis + 1) % 3], strides[(axis + 2) % 3]
        around = start[:, None] - np.array([0, a, a + b, b])
        crossings.append(point)
        quads.append(np.where(inside[start, None], around, around[:, ::-1]))
    _, corners, counts = np.unique(np.vstack(quads), return_inverse=True, return_counts=True)
    sums = [np.bincount(corners.ravel(), values.repeat(4)) for values in np.vstack(crossings).T]
    faces = corners.reshape(-1, 4)[:, [0, 1, 2, 0, 2, 3]].reshape(-1, 3)
    return Mesh(np.stack(sums, axis=1) / counts[:, None], faces)


def keep_faces(mesh: Mesh, wanted: np.ndarray) -> tuple[Mesh, np.ndarray]:
    """The wanted faces, and the old index of each vertex that they use."""
    used = np.zeros(len(mesh.vertices), dtype=bool)
    used[mesh.faces[wanted]] = True
    return Mesh(mesh.vertices[used], (used.cumsum() - 1)[mesh.faces[wanted]]), np.flatnonzero(used)


def cleaned(mesh: Mesh) -> Mesh:
    """Without collapsed faces and floating specks."""
    solid = face_areas(mesh) > 1e-4 * VOXEL**2
    ends = mesh.faces[solid, :2].ravel(), mesh.faces[solid, 1:].ravel()
    edges = coo_array((np.ones(len(ends[0])), ends), shape=(len(mesh.vertices),) * 2)
    fragment = connected_components(edges, directed=False)[1]
    large = np.bincount(fragment)[fragment] >= LEAST_FRAGMENT
    return keep_faces(mesh, solid & large[mesh.faces[:, 0]])[0]


def fuse(
    views: Iterable[tuple[np.ndarray, np.ndarray]],  # (4, 4) room_from_camera, (H, W) depth
    room_size: np.ndarray,
    voxel: float,
    least_weight: float,
) -> Mesh:
    """The surface that the views saw, in the room's frame."""
    origin = room_size * (-0.5, -0.5, 0) - MARGIN * voxel
    room_from_voxel = affine(voxel * np.eye(3), origin)
    shape = np.ceil((room_size + 2 * MARGIN * voxel) / voxel).astype(int)
    total, weight = np.zeros((2, *shape), dtype=np.float32)
    for room_from_camera, depth in views:
        camera_from_voxel = np.linalg.inv(room_from_camera) @ room_from_voxel
        integrate(total, weight, depth, projection(camera_from_voxel, intrinsics(depth.shape[1])))
    known = np.pad(weight[1:-1, 1:-1, 1:-1] >= least_weight, 1)
    net = surface_nets(np.divide(total, weight, out=np.full_like(total, np.nan), where=known))
    return cleaned(Mesh(origin + voxel * net.vertices, net.faces))
