"""How exported scenes behave in MuJoCo."""

import mujoco
import numpy as np
import pytest
import trimesh
from export_scenes import CRATE, FLOOR, SHAPES, Scene, boxes, pose, sheet
from exports import RADIUS, drift, roll, with_ball
from scipy.optimize import linprog
from scipy.spatial import ConvexHull

from hocsearch.export.floor import Floor
from hocsearch.export.hulls import carve, hull_of
from hocsearch.geometry.mesh import Mesh


@pytest.fixture(scope="module")
def office(tmp_path_factory):
    root = tmp_path_factory.mktemp("office")
    scene = Scene(root / "library")
    scene.add("table", "table", pose((0, 0, FLOOR)), support="floor")
    scene.add("tucked", "chair", pose((0, 0.25, FLOOR)), support="floor")
    scene.add("sunk", "chair", pose((-1.81, -1, FLOOR - 0.02), 90), support="floor")  # in the wall
    scene.add("jammed", "chair", pose((-0.75, -0.2, FLOOR + 0.02), 70), support="floor")
    on_table = pose((0.3, -0.2, FLOOR + 0.75))
    scene.add("screen", "screen", on_table, support="object", supported_by="table")
    on_crate = pose((1.15, -1.15, FLOOR + 0.3))
    scene.add("other", "screen", on_crate, support="object", supported_by="crate")
    scene.add("hung", "screen", pose((-1.93, 0, 1.3), 90), support="wall")
    scene.add_unmatched("crate", CRATE)
    scene.scanned.append(boxes(((-0.4, -0.1, FLOOR + 0.74), (-0.2, 0.1, 1))))  # left on the table
    return scene, scene.export(root / "out", ["mjcf"]) / "scene.xml"


def test_free_furniture_stands_still(office):
    moved = drift(mujoco.MjModel.from_xml_path(str(office[1])))
    assert moved.keys() == {f"object_{name}" for name in office[0].expected} - {"object_hung"}
    assert max(moved.values()) < 0.005


def test_nothing_overlaps_at_the_start(office):
    model = mujoco.MjModel.from_xml_path(str(office[1]))
    data = mujoco.MjData(model)
    mujoco.mj_forward(model, data)
    assert data.contact.dist.min() > -0.001


def test_a_chair_can_be_pulled_from_under_the_table(office):
    model = mujoco.MjModel.from_xml_path(str(office[1]))
    data = mujoco.MjData(model)
    model.geom_friction[:, 0] = 0.1
    data.joint("object_tucked").qvel[1] = 1
    mujoco.mj_step(model, data, 150)
    assert data.body("object_tucked").xpos[1] > 0.4
    assert np.allclose(data.body("object_table").xpos, (0, 0, FLOOR), atol=0.002)


def test_collision_parts_follow_the_model(office):
    model = mujoco.MjModel.from_xml_path(str(office[1]))
    data = mujoco.MjData(model)
    mujoco.mj_forward(model, data)
    parts = np.array([0, 0, 0, 1, 0, 0], dtype=np.uint8)
    for start, direction, distance in [
        ((0, -0.2, 2), (0, 0, -1), 2 - FLOOR - 0.75),  # the table's top
        ((0.3, -0.2, 0.2), (0, 0, 1), FLOOR + 0.71 - 0.2),  # its underside
        ((0, 0.25, 0.7), (0, 0, -1), 0.7 - FLOOR - 0.46),  # the seat under it
        ((0.55, -1, 0.3), (0, 1, 0), 0.63),  # a leg
        ((0, -1, 0.3), (0, 1, 0), -1),  # between all the legs
    ]:
        ray = np.array([start, direction], dtype=float)
        found = mujoco.mj_ray(model, data, *ray, parts, True, -1, np.zeros(1, np.int32))
        assert found == pytest.approx(distance, abs=0.03)
    assert model.body("object_table").mass == pytest.approx(4 * SHAPES["table"].area, rel=0.2)


@pytest.mark.parametrize(
    ("start", "direction", "distance"),
    [
        ((-1.4, 0.8), (-1, 0, 0), 0.6),  # a wall
        ((1.4, 0.8), (1, 0, 0), 0.6),  # a wall whose foot was not scanned
        ((1.15, -0.5), (0, -1, 0), 0.5),  # an object with no model
        ((0, 1), (0, 1, 0), 1.2 + RADIUS),  # Nothing stops it in the doorway.
    ],
)
def test_a_ball_stops_at_the_scan(office, start, direction, distance):
    reach = roll(with_ball(office[1]), (*start, FLOOR + RADIUS), np.array(direction), 0.6)
    assert reach == pytest.approx(distance, abs=0.035)


def test_furniture_stands_on_a_raised_floor(tmp_path):
    upper = sheet((0, -1, 0.4), (2, 0, 0), (0, 2, 0))
    upper.update_faces(np.abs(upper.triangles_center[:, :2] - (1, 0)).max(axis=1) > 0.5)
    scene = Scene(tmp_path / "library", scanned=[sheet((-2, -1, 0), (2, 0, 0), (0, 2, 0)), upper])
    scene.add("up", "chair", pose((1, 0, 0.4)), support="floor")
    scene.add("down", "chair", pose((-1, 0, 0)), support="floor")
    path = scene.export(tmp_path / "out", ["mjcf"]) / "scene.xml"
    moved = drift(mujoco.MjModel.from_xml_path(str(path)), 2)
    assert len(moved) == 2
    assert max(moved.values()) < 0.005


def test_the_floor_follows_a_warp_but_not_a_low_box():
    ground = sheet((0, 0, 0), (8, 0, 0), (0, 4, 0))
    ground.vertices[:, 2] = 1 + 0.05 * np.maximum(ground.vertices[:, 0] - 6, 0)
    scan = trimesh.util.concatenate([ground, boxes(((2, 2, 1.01), (2.5, 2.5, 1.12)))])
    floor = Floor(Mesh(np.array(scan.vertices), np.array(scan.faces)))
    assert np.abs(floor.above(np.array(ground.vertices))).max() < 0.04
    assert floor.above(np.array([(2.25, 2.25, 1.12)])) > 0.07
    assert max(ramp.bounds[1, 2] for ramp in floor.ramps()) == pytest.approx(1.075, abs=0.025)


def test_carving_leaves_no_overlap_and_keeps_what_is_far():
    rng = np.random.default_rng(0)
    for _ in range(5):
        (part,) = hull_of(rng.uniform(-0.5, 0.5, (30, 3)))
        (obstacle,) = hull_of(rng.uniform(-0.1, 0.1, (10, 3)) + rng.uniform(-0.4, 0.4, 3))
        pieces = carve([part], [obstacle], 0)
        for piece in pieces:  # the largest ball that lies in both
            planes = np.vstack([piece.planes, obstacle.planes])
            sides = np.column_stack([planes[:, :3], np.ones(len(planes))])
            assert linprog([0, 0, 0, -1], sides, -planes[:, 3], bounds=(None, None)).x[3] < 1e-4
        left = sum(ConvexHull(piece.vertices).volume for piece in pieces)
        assert 0.9 < left / ConvexHull(part.vertices).volume < 1 + 1e-9


def test_shaving_a_wall_leaves_its_thin_end_standing():
    wedge = [(x, y, z) for x, y in ((0, 0), (0, 0.05), (4, 0), (4, 0.002)) for z in (0, 2)]
    cabinet = boxes(((0.1, -0.5, 0), (0.6, 0.015, 1))).vertices
    pieces = carve(hull_of(np.array(wedge)), hull_of(np.array(cabinet)), 0)
    assert max(piece.bounds[1, 0] for piece in pieces) == pytest.approx(4)
