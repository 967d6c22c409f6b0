"""Which way furniture faces, and how large it is where the scan leaves that open."""

from dataclasses import replace

import harness
import numpy as np
import pytest
import trimesh

from hocsearch.generate.library import write_library
from hocsearch.geometry.boxes import Box
from hocsearch.geometry.mesh import Mesh
from hocsearch.geometry.transforms import affine, transform
from hocsearch.objects.types import Request
from hocsearch.scan.types import Scan
from hocsearch.search.consensus import consensus_of, dissent
from hocsearch.search.facades import find_facade
from hocsearch.search.fits import Fits
from hocsearch.search.fronts import lean, taper
from hocsearch.search.objective import PointDistance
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


@pytest.fixture(scope="module")
def library(tmp_path_factory):
    folder = tmp_path_factory.mktemp("fronts") / "library"
    write_library(folder, {"display": 4, "bed": 2}, 1)
    return harness.open_library(folder)


def test_generated_displays_taper_from_their_screens(library):
    pool = library.pool("display")
    x, y = np.transpose([taper(pool, model) for model in pool.allowed])
    assert (y > np.abs(x)).all()


def prior_of(library, counter, category, **changes):
    target = replace(counter[1], category=category, label=category, **changes)
    return harness.problem_of(counter[0], target, library, harness.settings()).prior


def box_at(size, y=0.0):
    return affine(np.diag(size), [0.6, y, size[2] / 2])[None]


def test_a_display_pays_for_facing_a_wall_that_it_touches(library, counter):
    facing = prior_of(library, counter, "display", walls=WALL - [0, 0, 0.5]).facing
    ahead, _, backwards, _ = facing.losses(np.zeros(4, int), quarter_turned(box_at([1, 0.2, 0.8])))
    assert ahead == 0 and backwards > 0.04


def test_a_bed_may_be_made_narrow_but_not_be_laid_across(library, counter):
    facing, pool = prior_of(library, counter, "bed", walls=WALL[:0]).facing, library.pool("bed")
    narrowest = np.array([np.argmin(pool.proportions[:, 0] / pool.proportions[:, 1])])
    assert facing.losses(narrowest, box_at([0.8, 2.2, 1])) == 0
    assert facing.losses(narrowest, box_at([2.2, 1, 1])) > 0.2


@pytest.mark.parametrize(("gap", "may_be_thin"), [(0.05, True), (1.0, False)])
def test_only_a_display_on_a_wall_can_do_without_a_foot(library, counter, gap, may_be_thin):
    prior = prior_of(library, counter, "display", walls=np.array([[0.0, 1.0, gap]]))
    size = library.pool("display").proportions[0]
    firm = prior.losses(np.zeros(1, int), box_at(size * 0.1 / size[1]), 0)
    assert (firm < 0.01) == may_be_thin


def test_a_wall_stops_a_model_however_little_the_prior_counts(room, counter):
    prior, model = prior_of(room.library, counter, "cabinet"), np.zeros(1, int)
    touching, through = (prior.losses(model, box_at([1, 0.6, 1], y), 0) for y in (-0.35, -0.7))
    assert through > touching + 0.1


def test_far_points_count_and_near_ones_do_not(room):
    pool, model, pose = room.library.pool("cabinet"), np.zeros(1, int), box_at([1, 1, 1])
    points = transform(pose[0], pool.samples(0)[:256]) + 0.003
    assert PointDistance(pool, points).far_losses(model, pose, 0.1) < 1e-4
    points[:32] = transform(pose[0], pool.samples(0))[pool.samples(0)[:, 2].argmax()] + [0, 0, 2]
    far = PointDistance(pool, points).far_losses(model, pose, 0.1)
    assert far == pytest.approx(2 / 8, rel=0.02)


def test_good_fits_at_one_heading_agree_on_their_mean_size():
    poses = np.vstack([box_at([width, 0.5, 1]) for width in (0.6, 0.8, 2.0, 3.0)])
    poses[3] = quarter_turned(poses[3:])[1]
    agreed = consensus_of(Fits(np.arange(4), poses, np.array([0.1, 0.1, 0.5, 0.1])))
    np.testing.assert_allclose(agreed.size, [0.7, 0.5, 1])
    np.testing.assert_allclose(dissent(agreed, quarter_turned(agreed.matrix[None])), 0, atol=1e-12)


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
