"""Scans that are turned, tilted or in other units, and boxes in their coordinates."""

import json
from contextlib import suppress
from pathlib import Path

import harness
import numpy as np
import pytest
import trimesh
from scipy.spatial.transform import Rotation

from hocsearch.errors import InputError
from hocsearch.export.decompose import main_axes
from hocsearch.geometry.mesh import Mesh
from hocsearch.geometry.transforms import UP_ROTATIONS, affine, transform, upright_from
from hocsearch.objects.requests import from_file
from hocsearch.scan.read import read_scan
from hocsearch.scan.upright import find_up, patches_of

USUAL = harness.settings().scan
REAL = [
    "scan2cad-sample/scans/scene0470_00",
    "scannet-scene0000_00/scans/scene0000_00",
    *(f"scannet-val-points/scene00{number}" for number in ("11_00", "25_00", "46_02")),
    "iphone-chair/export.obj",
]


@pytest.fixture(scope="module")
def mesh(generated):
    return read_scan(generated / "scans/scene9000_00/scene9000_00_vh_clean_2.ply", USUAL).mesh


def reread(folder, mesh, linear, **settings):
    trimesh.Trimesh(mesh.vertices @ linear.T, mesh.faces, process=False).export(folder / "a.ply")
    return read_scan(folder / "a.ply", USUAL.model_copy(update=settings))


def degrees_off(scan, turn):
    return np.degrees(np.arccos(min(scan.file_from_scan[:3, 2] @ turn[:, 2] * scan.unit, 1)))


@pytest.mark.parametrize("up", UP_ROTATIONS)
def test_a_nearly_level_room_gets_an_exact_quarter_turn(tmp_path, mesh, up):
    turn = upright_from(up)[:3, :3].T @ Rotation.from_euler("x", 1.2, degrees=True).as_matrix()
    assert np.array_equal(reread(tmp_path, mesh, turn).file_from_scan, upright_from(up).T)


def test_a_tilted_room_is_levelled_without_a_yaw_or_a_shift(tmp_path, mesh):
    turn = Rotation.from_rotvec([5, -3, 0], degrees=True).as_matrix()
    np.testing.assert_allclose(
        reread(tmp_path, mesh, turn).file_from_scan, affine(turn), atol=0.004
    )
    given = reread(tmp_path, mesh, turn, up=tuple(2 * turn[:, 2]))
    np.testing.assert_allclose(given.file_from_scan, affine(turn), atol=1e-12)


@pytest.mark.parametrize(("factor", "name"), [(1000, "mm"), (100, "cm")])
def test_a_room_in_a_small_unit_is_put_right(tmp_path, mesh, factor, name):
    turn = Rotation.random(rng=factor).as_matrix()
    scan = reread(tmp_path, mesh, turn * factor)
    assert scan.unit == 1 / factor and f"is in {name}" in scan.notes[0]
    assert degrees_off(scan, turn) < 0.3
    found = transform(scan.file_from_scan, scan.mesh.vertices) @ turn / factor
    assert np.abs(found - mesh.vertices).max() < 1e-5


@pytest.mark.parametrize(("metres", "name"), [(0.0254, "in"), (0.3048, "ft")])
def test_inches_and_feet_must_be_declared(tmp_path, mesh, metres, name):
    with pytest.raises(InputError, match=r"scan\.units"):
        reread(tmp_path, mesh, np.eye(3) / metres)
    scan = reread(tmp_path, mesh, np.eye(3) / metres, units=name)
    assert np.abs(scan.mesh.vertices - mesh.vertices).max() < 1e-5


def test_boxes_are_in_the_axes_and_units_of_a_tilted_file(tmp_path, mesh):
    linear = 1000 * upright_from("y")[:3, :3].T @ Rotation.from_rotvec([0.3, 0.2, 0]).as_matrix()
    scan = reread(tmp_path, mesh, linear)
    solid = trimesh.creation.cylinder(0.3, 0.9).vertices + [1, 2, 0.5]
    low, high = np.quantile(solid @ linear.T, [0, 1], axis=0)
    center = {"center": ((low + high) / 2).tolist()}
    boxes = [{"size": [500, 900, 600], "yaw_degrees": 30}, {"size": (high - low).tolist()}]
    (tmp_path / "a.json").write_text(json.dumps({"objects": [center | box for box in boxes]}))
    turned, bound = (request.box for request in from_file(scan, tmp_path / "a.json"))
    np.testing.assert_allclose([turned.center, bound.center], [[1, 2, 0.5]] * 2, atol=0.01)
    np.testing.assert_allclose([*turned.size, turned.yaw], [0.5, 0.6, 0.9, np.radians(30)])
    np.testing.assert_allclose(bound.size, [0.6, 0.6, 0.9], rtol=0.15)


def test_a_corner_of_a_room_is_stood_up_right_or_refused(mesh):
    rng, right = np.random.default_rng(0), 0
    for turn in [np.eye(3)] * 6 + [*Rotation.random(6, rng=rng).as_matrix()]:
        near = np.abs(mesh.vertices - rng.choice(mesh.vertices))[:, :2].max(axis=1) < 0.9
        cut = Mesh(mesh.vertices @ turn.T, mesh.faces[near[mesh.faces[:, 0]]])
        try:
            assert find_up(Path("a"), patches_of(cut, True), None, "z", 1)[0][2] @ turn[:, 2] > 0.99
            right += 1
        except InputError as error:
            assert "scan.up" in str(error)
    assert right >= 4


@pytest.mark.parametrize("name", REAL[:2])
def test_real_corners_with_y_up_and_a_wall_across_z_are_not_left_on_their_side(real_data, name):
    vertices, faces = whole = read_scan(real_data / name, USUAL).mesh
    rng, turn, right = np.random.default_rng(3), upright_from("y")[:3, :3].T @ main_axes(whole).T, 0
    for _ in range(4):
        near = np.abs(vertices - rng.choice(vertices))[:, :2].max(axis=1) < 1.4
        patches = patches_of(Mesh(vertices @ turn.T, faces[near[faces[:, 0]]]), True)
        with suppress(InputError):
            assert find_up(Path("a"), patches, None, "z", 1)[0][2, 1] > 0.99
            right += 1
    assert right >= 3


def test_a_scan_without_a_floor_keeps_the_usual_axis_only_if_it_is_level_that_way(tmp_path):
    box = trimesh.creation.box((0.2, 0.3, 0.4))
    box = Mesh(box.vertices, box.faces)
    assert np.array_equal(reread(tmp_path, box, np.eye(3)).file_from_scan, np.eye(4))
    with pytest.raises(InputError, match=r"no floor.*scan\.up"):
        reread(tmp_path, box, Rotation.from_rotvec([0.6, 0.4, 0]).as_matrix())


@pytest.mark.parametrize("name", REAL)
def test_real_scans_stay_as_they_are_and_are_stood_up_when_turned(real_data, tmp_path, name):
    scan = read_scan(real_data / name, USUAL)
    assert np.array_equal(scan.file_from_scan, upright_from("y" if "iphone" in name else "z").T)
    for turn in Rotation.random(2, rng=len(name)).as_matrix():
        assert degrees_off(reread(tmp_path, scan.mesh, turn), turn) < 2
