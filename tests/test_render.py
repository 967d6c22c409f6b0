import numpy as np
import peer
import pytest
import trimesh

from hocsearch.geometry.mesh import Mesh
from hocsearch.geometry.transforms import affine, look_at
from hocsearch.kernels.render import Renderer, projection

SHAPE, INTRINSICS = (61, 83), (70.0, 72.0, 41.0, 30.0)


def ray_cast(mesh, camera_from_world):
    rays = peer.rays_of(projection(camera_from_world, INTRINSICS), SHAPE)
    depth = peer.cast(peer.ray_scene(*mesh), rays)
    return np.where(np.isfinite(depth), depth, 0)


def test_a_tilted_plane_has_its_analytic_depth_and_no_crack():
    corners = np.array([[x, y, 2 + 0.1 * x] for x in (-9, 9) for y in (-9, 9)], dtype=float)
    depth = Renderer(Mesh(corners, np.array([[0, 1, 3], [0, 2, 3]]))).depth(
        np.eye(4), INTRINSICS, SHAPE
    )
    slope = (np.arange(SHAPE[1]) - INTRINSICS[2]) / INTRINSICS[0]
    np.testing.assert_allclose(depth, np.broadcast_to(2 / (1 - 0.1 * slope), SHAPE), rtol=1e-5)


@pytest.mark.parametrize("seed", range(8))
def test_triangles_around_and_through_the_near_plane_match_ray_casting(seed):
    rng = np.random.default_rng(seed)
    centers = rng.uniform(-1, 1, (60, 1, 3))
    vertices = (centers + rng.normal(size=(60, 3, 3)) * rng.uniform(0.01, 0.6, (60, 1, 1))).reshape(
        -1, 3
    )
    mesh = Mesh(vertices, np.arange(180).reshape(-1, 3))
    depths = vertices[:, 2].reshape(-1, 3)
    assert ((depths.min(axis=1) < 0) & (depths.max(axis=1) > 0.05)).any()
    ours, theirs = Renderer(mesh).depth(np.eye(4), INTRINSICS, SHAPE), ray_cast(mesh, np.eye(4))
    assert np.mean(np.abs(ours - theirs) > 1e-3) < 0.002


def test_200000_faces_in_20_pixels_match_ray_casting():
    sphere = trimesh.creation.icosphere(7, radius=0.4)
    mesh = Mesh(sphere.vertices, sphere.faces)
    camera = np.linalg.inv(look_at(np.array([2.8, 0.3, 0.5]), np.zeros(3)))
    ours = Renderer(mesh).depth(camera, INTRINSICS, SHAPE)
    assert len(mesh.faces) > 200_000 and 250 < np.count_nonzero(ours) < 400
    np.testing.assert_allclose(ours, ray_cast(mesh, camera), atol=1e-3)


def test_triangles_without_area_draw_nothing():
    rng = np.random.default_rng(0)
    vertices = rng.uniform(-1, 1, (200, 3)) + np.array([0, 0, 2])
    a, b = rng.integers(200, size=(2, 300))
    faces = np.vstack([np.stack(order, axis=1) for order in ((a, a, b), (a, b, b), (a, b, a))])
    assert not Renderer(Mesh(vertices, faces)).depth(np.eye(4), INTRINSICS, SHAPE).any()


def test_survey_coordinates_lose_no_accuracy():
    box, far = trimesh.creation.box(), np.array([5e5, 4e6, 100])
    camera = np.linalg.inv(look_at(np.array([2.0, 1.1, 0.9]), np.zeros(3)))
    near = Renderer(Mesh(box.vertices, box.faces)).depth_and_faces(camera, INTRINSICS, SHAPE)
    moved = camera @ affine(np.eye(3), -far)
    away = Renderer(Mesh(box.vertices + far, box.faces)).depth_and_faces(moved, INTRINSICS, SHAPE)
    np.testing.assert_allclose(away[0], near[0], atol=1e-5)
    assert len(np.unique(near[1])) == 7  # three sides of two triangles, and nothing
