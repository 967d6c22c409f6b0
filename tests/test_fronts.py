"""Box-like furniture: which way it faces, and how deep it is if only its front was scanned."""

from dataclasses import replace

import harness
import numpy as np
import pytest
import trimesh

from hocsearch.geometry.boxes import Box
from hocsearch.geometry.mesh import Mesh
from hocsearch.objects.types import Request
from hocsearch.scan.types import Scan
from hocsearch.search.facades import find_facade
from hocsearch.search.fronts import lean
from hocsearch.search.poses import quarter_turned

WALL = np.array([[0.0, 1.0, 0.62]])  # behind a front at y = 0


def sheet(low, high):
    return trimesh.creation.box(bounds=np.array([low, high], dtype=float)).subdivide_to_size(0.15)


def points_in(low, high):
    return np.random.default_rng(0).uniform(low, high, (1000, 3))


@pytest.fixture(scope="module")
def counter(room):
    """A flat cabinet front that faces +y, under a worktop, with the wall seen only above that."""
    front = sheet((0, -0.01, 0), (1.2, 0, 0.85))
    floor, wall = sheet((-1.5, 0, -0.001), (2.7, 2.5, 0)), sheet((-1, -0.621, 0.9), (2, -0.62, 2))
    whole = trimesh.util.concatenate([front, sheet((0, -0.62, 0.86), (1.2, 0, 0.9)), floor, wall])
    scan = Scan("kitchen", Mesh(whole.vertices, whole.faces), None, None, {}, np.eye(4))
    request = Request("0", "cabinet", vertices=np.arange(len(front.vertices)))
    (target,) = harness.targets_of(scan, None, [request], room.library, harness.settings())
    return scan, target


def test_generated_cabinets_lean_to_the_side_with_their_doors(room):
    pool = room.library.pool("cabinet")
    x, y = np.transpose([lean(pool, model) for model in pool.allowed])
    assert (y > np.abs(x)).all()


def test_a_lone_front_gets_a_cabinet_that_faces_the_room_and_reaches_the_wall(room, counter):
    pose = harness.timed_fit(*counter, room.library, harness.settings())[0].poses[0]
    box = Box.from_matrix(pose)
    assert box.rotation[1, 1] > 0.99
    np.testing.assert_allclose(box.size, [1.2, 0.62, 0.85], atol=0.08)


def test_a_model_that_faces_the_wall_is_turned_round_in_its_box(room, counter):
    facing = harness.problem_of(*counter, room.library, harness.settings()).prior.facing
    poses = quarter_turned(Box(np.zeros(3), np.eye(3), np.array([1.2, 0.6, 0.85])).matrix[None])
    models = np.zeros(4, dtype=int)
    np.testing.assert_allclose(facing.turned(models, poses)[[0, 2]], poses[[0, 0]], atol=1e-12)
    assert facing.losses(models, poses).argmin() == 0


def test_a_given_box_says_how_deep_a_front_is(room, counter):
    box = Box(np.array([0.6, -0.15, 0.425]), np.eye(3), np.array([1.2, 0.3, 0.85]))
    target = replace(counter[1], box=box, box_is_given=True)
    prior = harness.problem_of(counter[0], target, room.library, harness.settings()).prior
    assert prior.body[:, 1].min() > -0.02


@pytest.mark.parametrize(
    ("low", "walls", "toward", "built_in", "depth"),
    [
        ((0, -0.02, 0), WALL, 0.8, True, 0.62),  # a cabinet's front
        ((0, -0.02, 0), WALL, 0.8, False, 0.45),  # an armchair's back: as deep as its kind is
        ((0, -0.02, 0), WALL - [0, 0, 0.52], 0.8, False, 0.1),  # but not through a wall
        ((0, -0.45, 0), WALL, 0.8, True, None),  # a whole cabinet that stands off the wall
        ((0, -0.02, 0), WALL[:0], 0.0, False, None),  # a screen that was seen from both sides
        ((0, -0.02, 0.6), WALL[:0], 0.8, False, None),  # a chair's back, seen over a table
    ],
)
def test_depth_is_presumed_only_where_the_scan_leaves_it_open(low, walls, toward, built_in, depth):
    points = points_in(low, (1, 0, 0.9))
    facade = find_facade(points, 0.0, walls, np.array([0, toward]), 0.5, built_in)
    assert (facade and -facade.back[:, 1].mean()) == pytest.approx(depth, abs=0.02)
