"""The objective on Open3D's ray caster and SciPy's k-d tree: the tests' oracle and the speed peer.

It follows equations 5 to 8 directly and shares no arithmetic with the kernels. To be a fair peer it
keeps its rays between calls and casts only those inside the candidate's projected box.
"""

import numpy as np
import open3d as o3d
from scipy.spatial import cKDTree

from hocsearch.geometry.mesh import Mesh
from hocsearch.kernels.packing import unpack_points

NEAR = 0.05
CORNERS = np.indices((2, 2, 2)).reshape(3, 8).T - 0.5


def rays_of(pixel_from_world, shape):
    """(H, W, 6) rays that start on the near plane and advance one metre of depth per unit."""
    world_from_pixel = np.linalg.inv(pixel_from_world[:, :3])
    y, x = np.indices(shape)
    directions = np.stack([x, y, np.ones(shape)], axis=-1) @ world_from_pixel.T
    eye = -world_from_pixel @ pixel_from_world[:, 3]
    return np.concatenate([eye + NEAR * directions, directions], axis=-1).astype(np.float32)


def ray_scene(vertices, faces, threads=1):
    scene = o3d.t.geometry.RaycastingScene(nthreads=threads)
    scene.add_triangles(vertices.astype(np.float32), faces.astype(np.uint32))
    return scene


def cast(scene, rays, threads=1):
    """Depth per ray; infinite where nothing is hit."""
    return scene.cast_rays(np.ascontiguousarray(rays), nthreads=threads)["t_hit"].numpy() + NEAR


def stored_model(arrays, row):
    """The simplified mesh and the samples of one model of a shard, in the unit box."""
    faces = arrays.faces[arrays.face_start[row] : arrays.face_start[row + 1]]
    used, faces = np.unique(faces, return_inverse=True)
    return Mesh(arrays.vertices[used], faces.reshape(-1, 3)), unpack_points(arrays.points[row])


class PeerObjective:
    def __init__(self, views, points, weights, threads=1):
        self.views, self.points, self.weights, self.threads = views, points, weights, threads
        self.rays = [rays_of(matrix, views.scan.shape[1:]) for matrix in views.pixel_from_scan]
        self.mask = (views.scan > 0) & (views.scan < views.background)
        sensor = views.scan if views.sensor is None else views.sensor
        self.depth_terms = [
            (weight / np.maximum((depth > 0).sum(axis=(1, 2)), 1), depth)
            for weight, depth in ((weights.scan, views.scan), (weights.sensor, sensor))
        ]
        self.empty = sum(
            weight * (np.abs(views.background - depth) * (depth > 0)).sum(axis=(1, 2), dtype=float)
            for weight, depth in self.depth_terms
        )
        self.mask_pixels = self.mask.sum(axis=(1, 2))

    def loss(self, mesh, samples, pose):
        vertices, samples, corners = (
            points @ pose[:3, :3].T + pose[:3, 3] for points in (mesh.vertices, samples, CORNERS)
        )
        scene = ray_scene(vertices, mesh.faces, self.threads)
        images = [self.view_loss(scene, corners, view) for view in range(len(self.rays))]
        tree = cKDTree(samples, balanced_tree=False)
        chamfer = tree.query(self.points, workers=self.threads)[0].mean()
        return np.mean(images) + self.weights.chamfer * chamfer

    def view_loss(self, scene, corners, view):
        window = self.window(corners, view)
        background = self.views.background[view][window]
        model = (
            cast(scene, self.rays[view][window], self.threads) if background.size else background
        )
        replaced, silhouette = np.minimum(model, background), model < background
        loss = self.empty[view]
        for weight, depth in self.depth_terms:
            depth = depth[view][window]
            change = np.abs(replaced - depth) - np.abs(background - depth)
            loss += weight[view] * (change * (depth > 0)).sum()
        both = np.count_nonzero(silhouette & self.mask[view][window])
        either = self.mask_pixels[view] + np.count_nonzero(silhouette) - both
        return loss + self.weights.silhouette * (1 - both / either if either else 0)

    def window(self, corners, view):
        matrix = self.views.pixel_from_scan[view]
        pixels = corners @ matrix[:, :3].T + matrix[:, 3]
        if pixels[:, 2].min() < NEAR:
            return np.s_[:, :]
        pixels = pixels[:, :2] / pixels[:, 2:]
        (left, top), (right, bottom) = np.maximum([pixels.min(0), pixels.max(0) + 1], 0).astype(int)
        return np.s_[top:bottom, left:right]
