from dataclasses import replace

import harness
import numpy as np
import peer
import pytest
import trimesh
from scipy.ndimage import binary_erosion
from scipy.spatial import cKDTree

from hocsearch.geometry.boxes import Box
from hocsearch.geometry.mesh import Mesh, sample_surface
from hocsearch.geometry.transforms import look_at, transform, yaw_rotation
from hocsearch.kernels.device import Cpu
from hocsearch.kernels.packing import MODEL_POINTS, pack_model
from hocsearch.kernels.render import Renderer, projection
from hocsearch.objects.views import Views, observe
from hocsearch.search.chamfer import Chamfer
from hocsearch.search.fits import every_pair
from hocsearch.search.objective import PointDistance, RenderAndCompare
from hocsearch.search.poses import start_poses, stepped
from hocsearch.search.screen import LEVELS, Screen

WEIGHTS = harness.settings().search.weights


def sphere_pool(pool, subdivisions):
    sphere = trimesh.creation.icosphere(subdivisions, radius=0.5)
    mesh = Mesh(sphere.vertices, sphere.faces)
    samples = sample_surface(mesh, MODEL_POINTS, np.random.default_rng(0))
    shards = [pack_model(mesh, samples, np.ones(3))]
    return replace(pool, shards=shards, models=pool.device.hold_models(shards))


def assert_agrees_with_peer(pool, seen, models, poses):
    ours = RenderAndCompare(pool, seen.views, seen.points, WEIGHTS).losses(models, poses)
    other = peer.PeerObjective(seen.views, seen.points, WEIGHTS)
    meshes = [peer.stored_model(*pool.locate(model)) for model in models]
    theirs = [other.loss(*mesh, pose) for mesh, pose in zip(meshes, poses, strict=True)]
    np.testing.assert_allclose(ours, theirs, rtol=1e-3)


def test_loss_agrees_with_ray_casting_on_captured_frames(room):
    rng = np.random.default_rng(0)
    for target in room.targets[::2]:
        pool, seen = room.library.pool(target.category), observe(room.scan, target)
        poses = stepped(start_poses(target)[:3], rng.normal(0, 0.08, (3, 9)))
        assert_agrees_with_peer(pool, seen, rng.choice(pool.allowed, 3), poses)


def test_loss_agrees_for_a_model_that_reaches_past_the_cameras(room):
    target = room.targets[0]
    eye = np.linalg.inv(target.cameras.camera_from_scan[0])[:3, 3]
    pose = Box(eye + 0.2, yaw_rotation(0.3), np.array([3.0, 4.0, 2.0])).matrix
    seen, pool = observe(room.scan, target), room.library.pool("chair")
    assert_agrees_with_peer(pool, seen, np.array([0, 5]), np.array([pose, pose]))


def test_loss_agrees_for_a_model_of_over_200000_faces(room):
    target, pool = room.targets[0], sphere_pool(room.library.pool("chair"), 7)
    seen = observe(room.scan, target)
    assert_agrees_with_peer(pool, seen, np.array([0]), target.box.matrix[None])


def test_loss_agrees_on_real_objects_through_virtual_cameras(real_data):
    library = harness.open_library(real_data / "shapenet")
    scans = [real_data / "scan2cad-sample/scans/scene0470_00"]
    for scan, target in list(harness.labelled_objects(scans, library, harness.settings()))[:3]:
        seen, pool = observe(scan, target), library.pool(target.category)
        assert_agrees_with_peer(pool, seen, pool.allowed[:2], start_poses(target)[:2])


def test_thinned_views_are_the_same_objective_on_fewer_pixels(room):
    target, pool = room.targets[1], room.library.pool("chair")
    seen = observe(room.scan, target)
    thin = replace(seen, views=seen.views.thinned(5, 3))  # 77 pixels wide, so rows are padded
    assert_agrees_with_peer(pool, thin, np.array([1]), target.box.matrix[None])
    point = np.append(target.box.center, 1)
    full, small = seen.views.pixel_from_scan[0] @ point, thin.views.pixel_from_scan[0] @ point
    np.testing.assert_allclose(small[:2] / small[2] * 5 + 2, full[:2] / full[2])


@pytest.mark.parametrize("seed", range(6))
def test_distances_are_true_nearest_neighbours_under_any_scale(room, seed):
    rng, pool = np.random.default_rng(seed), room.library.pool("chair")
    box = Box(rng.normal(size=3), yaw_rotation(rng.uniform(0, 7)), np.exp(rng.uniform(-3, 1, 3)))
    pose = stepped(box.matrix[None], rng.normal(0, 0.3, (1, 9)) * (np.arange(9) > 5))
    points = transform(pose[0], rng.normal(0, 0.5, (16 * 31, 3)))
    samples, model = transform(pose[0], pool.samples(seed)), np.array([seed])
    there = cKDTree(samples).query(points)[0].mean()
    assert PointDistance(pool, points).losses(model, pose)[0] == pytest.approx(there, rel=1e-4)
    both = there + cKDTree(points).query(samples)[0].mean()
    assert Chamfer(pool, points).losses(model, pose)[0] == pytest.approx(both, rel=1e-3)


@pytest.mark.parametrize("term", ["scan", "sensor", "chamfer"])
def test_gradients_match_finite_differences(room, term):
    """Depth is valid only well inside the silhouette, where no pixel gains or loses the model."""
    pool, rng = sphere_pool(room.library.pool("chair"), 2), np.random.default_rng(1)
    box = Box(np.array([1.0, 2.0, 0.5]), yaw_rotation(0.4), np.array([0.9, 0.5, 0.7]))
    pose = stepped(box.matrix[None], rng.normal(0, 0.1, (1, 9)))
    mesh = peer.stored_model(pool.shards[0], 0)[0]
    renderer = Renderer(mesh._replace(vertices=transform(pose[0], mesh.vertices)))
    cameras = np.linalg.inv(look_at(box.center + [[1.5, 0.2, 0.6], [-0.4, 1.6, 0.3]], box.center))
    intrinsics = (200, 200, 79.5, 59.5)
    depth = np.array([renderer.depth(camera, intrinsics, (120, 160)) for camera in cameras])
    inside = binary_erosion(depth > 0, np.ones((1, 9, 9)))
    y, x = np.indices(depth.shape[1:])
    scan, sensor = (
        ((depth + np.where(side, 0.05, -0.05)) * inside).astype(np.float32)
        for side in (x + y < 130, x - y < 30)
    )
    matrices = np.array([projection(camera, intrinsics) for camera in cameras])
    views = Views(matrices, scan, np.full_like(scan, 4), sensor)
    weights = WEIGHTS.model_copy(update=dict.fromkeys(WEIGHTS.model_dump(), 0.0) | {term: 1.5})
    objective = RenderAndCompare(pool, views, box.center + rng.normal(0.1, 0.4, (800, 3)), weights)
    loss, gradient = objective.gradients(np.array([0]), pose)
    steps = np.vstack([np.eye(9), -np.eye(9)]) * 2e-3
    ahead, behind = objective.losses(np.zeros(18, int), stepped(pose.repeat(18, 0), steps)).reshape(
        2, 9
    )
    assert loss[0] == pytest.approx(objective.losses(np.array([0]), pose)[0], rel=1e-4)
    assert np.abs(gradient).min() > 1e-4
    np.testing.assert_allclose(gradient[0], (ahead - behind) / 4e-3, rtol=0.02, atol=1.5e-3)


def test_losses_depend_neither_on_threads_nor_on_the_batch(room):
    target, pool = room.targets[0], room.library.pool(None)
    seen = observe(room.scan, target)
    models, poses = every_pair(pool.allowed[::-7], start_poses(target))
    one, three = (
        RenderAndCompare(replace(pool, device=Cpu(n)), seen.views, seen.points, WEIGHTS)
        for n in (1, 3)
    )
    together = one.losses(models, poses)
    assert len(pool.shards) > 1
    assert np.array_equal(three.losses(models, poses), together)
    assert three.losses(models[5:6], poses[5:6])[0] == together[5]


def test_the_screen_knows_the_true_model_and_its_heading(room):
    for target, truth in zip(room.targets, room.truth, strict=True):
        if truth.category != "chair" or truth.symmetry > 1:
            continue
        pool, seen = room.library.pool("chair"), observe(room.scan, target)
        screen = Screen(pool, seen.views.thinned(2), seen.points[::40], WEIGHTS)
        features = screen.features(pool.allowed, truth.box.quarter_turned(1).matrix[None])
        model = pool.names.index(truth.model)
        assert np.unravel_index(features[..., 0].argmin(), features.shape[:2]) == (model, 3)
        assert features[model, :, -len(LEVELS) :].sum(axis=1).argmin() == 3
