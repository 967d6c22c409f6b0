import json
from dataclasses import replace

import harness
import numpy as np
import pytest
import trimesh

from hocsearch.errors import InputError
from hocsearch.geometry.boxes import Box, quantiles, tightest_box
from hocsearch.geometry.mesh import Mesh
from hocsearch.geometry.transforms import affine, look_at, transform, upright_from, yaw_rotation
from hocsearch.objects.membership import assign_vertices
from hocsearch.objects.requests import from_file, from_labels
from hocsearch.objects.select import select_targets
from hocsearch.objects.storage import read_targets, write_targets
from hocsearch.objects.surface import Surface, measured
from hocsearch.objects.types import Request
from hocsearch.objects.views import observe
from hocsearch.scan.frames import open_frames
from hocsearch.scan.labels import read_mapping
from hocsearch.scan.read import read_scan
from hocsearch.scan.tiles import TiledMesh
from hocsearch.scan.types import Scan

SETTINGS = harness.settings().objects
CATEGORIES = ["chair", "table", "cabinet"]


def slab(low, high):
    box = trimesh.creation.box(bounds=np.array([low, high], dtype=float))
    return box.subdivide_to_size(0.06)


@pytest.fixture(scope="module")
def office():
    """A 4 m room with a chair pushed under a table, and a cabinet against the wall."""
    legs = [slab((x, y, 0), (x + 0.05, y + 0.05, 0.72)) for x in (1, 2.35) for y in (1, 1.75)]
    feet = [slab((x, y, 0), (x + 0.04, y + 0.04, 0.42)) for x in (1.5, 1.9) for y in (1.55, 1.96)]
    seat, back = slab((1.5, 1.55, 0.42), (1.94, 2, 0.46)), slab((1.5, 1.96, 0.46), (1.94, 2, 0.95))
    parts = {
        "table": [slab((1, 1, 0.72), (2.4, 1.8, 0.76)), *legs],
        "chair": [seat, back, *feet],
        "cabinet": [slab((3.5, 2, 0), (3.98, 3, 1.1))],
        "floor": [slab((0, 0, -0.001), (4, 4, 0))],
        "wall": [slab((4, 0, 0), (4.001, 4, 2.4))],
    }
    meshes = [trimesh.util.concatenate(pieces) for pieces in parts.values()]
    whole = trimesh.util.concatenate(meshes)
    instance = np.repeat(range(len(meshes)), [len(mesh.vertices) for mesh in meshes])
    mesh = Mesh(np.array(whole.vertices), np.array(whole.faces))
    return Scan("office", mesh, None, instance, dict(enumerate(parts)), np.eye(4))


def select(scan, requests, frames=None):
    return select_targets(scan, frames, requests, CATEGORIES, read_mapping(None), SETTINGS)


def overlap(scan, instance, vertices):
    shared = np.count_nonzero(scan.instance[vertices] == instance)
    return shared / max(len(vertices), 1), shared / np.count_nonzero(scan.instance == instance)


@pytest.mark.parametrize("yaw", [0, 0.5, 2.3])
def test_boxes_get_their_own_points_and_no_floor_wall_or_neighbour(office, yaw):
    mesh = office.mesh._replace(vertices=transform(affine(yaw_rotation(yaw)), office.mesh.vertices))
    boxes = [Box.around(mesh.vertices[office.instance == index]) for index in range(3)]
    for index, vertices in enumerate(assign_vertices(Surface(TiledMesh(mesh)), boxes, [False] * 3)):
        precision, recall = overlap(office, index, vertices)
        assert precision > 0.97
        assert recall > (
            0.5 if index == 2 else 0.9
        )  # The cabinet's back and base go with the room.


def test_a_table_that_was_not_asked_for_is_not_part_of_the_chair_under_it(office):
    box = Box.around(office.mesh.vertices[office.instance == 1])
    assert min(overlap(office, 1, *assign_vertices(measured(office), [box], [False]))) > 0.9


def test_points_from_boxes_agree_with_the_human_labels(real_data):
    scan = read_scan(real_data / "scannet-scene0000_00/scans/scene0000_00", harness.settings().scan)
    kinds = {"stool", "couch", "bed", "desk", "table", "coffee table", "toilet", "trash can"}
    chosen = [index for index, label in scan.labels.items() if label in kinds]
    boxes = [Box.around(scan.mesh.vertices[scan.instance == index]) for index in chosen]
    found = assign_vertices(measured(scan), boxes, [False] * len(boxes))
    scores = np.array([overlap(scan, *pair) for pair in zip(chosen, found, strict=True)])
    assert scores.mean(axis=0).min() > 0.8 and scores.min() > 0.3


def test_the_heading_of_a_labelled_chair_is_estimated(office):
    points = transform(
        affine(yaw_rotation(np.radians(37))), office.mesh.vertices[office.instance == 1]
    )
    box = tightest_box(points)
    assert np.degrees(box.yaw) == pytest.approx(37, abs=1)
    np.testing.assert_allclose(box.size, [0.44, 0.45, 0.95], atol=0.02)


def test_the_front_of_wall_cabinets_is_no_wall_to_the_cabinet_below():
    front, above = slab((0, 0, 0), (1.2, 0.02, 0.85)), slab((-1, 0.3, 1.4), (2, 0.32, 2.1))
    whole = trimesh.util.concatenate([front, above, slab((-1, 0.64, 0.9), (2, 0.641, 1.4))])
    scan = Scan("kitchen", Mesh(whole.vertices, whole.faces), None, None, {}, np.eye(4))
    request = Request("0", "cabinet", vertices=np.arange(len(front.vertices)))
    np.testing.assert_allclose(select(scan, [request]).targets[0].walls, [[0, -1, 0.64]], atol=0.01)


def test_virtual_cameras_stand_in_the_room_and_keep_occluders(office):
    scene = select(office, from_labels(office))
    assert scene.virtual and scene.unmatched_labels == {}
    for target in scene.targets:
        x, y, z = np.linalg.inv(target.cameras.camera_from_scan)[:, :3, 3].T
        assert len(x) == 14 and target.floor == pytest.approx(0, abs=0.002)
        assert (x < 4).all() and (z > 1.1).all() and (z < 1.8).all()
        assert not ((x > 1) & (x < 2.4) & (y > 1) & (y < 1.8)).any()
    chair, cabinet = scene.targets[1:]
    eyes = np.linalg.inv(chair.cameras.camera_from_scan)[:, :2, 3] - chair.box.center[:2]
    assert np.linalg.norm((eyes / np.linalg.norm(eyes, axis=1)[:, None]).mean(axis=0)) < 0.7
    own = office.mesh._replace(
        faces=office.mesh.faces[office.instance[office.mesh.faces[:, 0]] == 1]
    )
    assert (
        observe(office, chair).views.mask.sum()
        < 0.98 * observe(replace(office, mesh=own), chair).views.mask.sum()
    )
    np.testing.assert_allclose(cabinet.walls, [[-1, 0, 4]], atol=0.01)


def test_chosen_frames_agree_with_the_mesh(room):
    for target in room.targets:
        views = observe(room.scan, target).views
        measured = views.mask & (views.sensor > 0)
        assert views.scan.shape[1:] == (288, 384) and measured.any(axis=(1, 2)).all()
        assert np.median(np.abs(views.sensor - views.scan)[measured]) < 0.015


def test_blank_frames_give_way_and_an_unseen_object_fails_alone(room):
    frames, requests = open_frames(room.path, room.scan), from_labels(room.scan)
    request = next(request for request in requests if request.id == room.targets[3].id)
    patchy = replace(frames, read_depth=lambda n: frames.read_depth(n) * (n % 2))
    assert select(room.scan, [request], patchy).targets[0].cameras.sensor.any(axis=(1, 2)).all()
    eyes = frames.scan_from_camera[:, :3, 3]
    skyward = replace(frames, scan_from_camera=look_at(eyes, eyes + np.array([0.1, 0, 1])))
    failed = select(room.scan, [request], skyward).targets[0]
    assert failed.status == "failed" and "No frame sees it" in failed.reason


def test_bad_objects_fail_with_a_reason_and_survive_storage(office, tmp_path):
    chair = Box.around(office.mesh.vertices[office.instance == 1])
    empty = Box(np.array([3.2, 0.6, 0.4]), np.eye(3), np.ones(3))
    requests = [
        Request("a", "chiar", replace(empty, center=np.array([0.5, 3.5, 0.4]))),
        Request("b", "chair", empty),
        Request("c", "chair", replace(chair, center=chair.center * 1000)),
        Request("huge", "chair", replace(chair, size=chair.size * 100)),
        Request("base", "chair", replace(chair, center=chair.center * [1, 1, 0])),
        Request("d/é", "Office Chair", chair),
        Request("twin", "chair", chair),
    ]
    write_targets(tmp_path / "objects.h5", select(office, requests))
    typo, hollow, far, huge, base, good, twin = read_targets(tmp_path / "objects.h5").targets
    assert "Did you mean 'chair'" in typo.reason
    assert "no scanned surface" in hollow.reason and "in metres" in far.reason
    assert "larger than the scan" in huge.reason and "under the floor" in base.reason
    assert "repeats that of object d/é" in twin.reason
    assert (good.id, good.category, good.oriented) == ("d/é", "chair", False)
    np.testing.assert_array_equal(good.box.matrix, chair.matrix)


def test_an_objects_file_is_in_the_coordinates_of_the_scans_file(office, tmp_path):
    entry = {"id": 7, "center": [1, 2, 3], "size": [0.4, 0.9, 0.6], "yaw_degrees": 30}
    (tmp_path / "boxes.json").write_text(json.dumps({"objects": [entry]}), encoding="utf-8-sig")
    y_up = replace(office, file_from_scan=upright_from("y").T)
    (request,) = from_file(y_up, tmp_path / "boxes.json")
    assert (request.id, request.label, request.oriented) == ("7", None, True)
    np.testing.assert_allclose(request.box.center, [1, -3, 2])
    np.testing.assert_allclose(request.box.size, [0.4, 0.6, 0.9])
    assert np.degrees(request.box.yaw) == pytest.approx(30)


GOOD = {"id": "1", "center": [0, 0, 0], "size": [1, 1, 1]}


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ({"objects": [GOOD, GOOD]}, "twice"),
        ({"objects": [GOOD | {"centre": [0, 0, 0]}]}, "Did you mean 'center'"),
        ({"objects": [GOOD | {"yaw": 3}]}, "Did you mean 'yaw_degrees'"),
        ({"objects": [GOOD | {"size": [1, 0, 1]}]}, "objects.0.size.1"),
        ({"objects": [GOOD | {"center": [0, float("nan"), 0]}]}, "finite"),
        ([GOOD], 'expected ."objects"'),
    ],
)
def test_a_bad_objects_file_names_itself_and_the_cause(office, tmp_path, content, cause):
    (tmp_path / "boxes.json").write_text(json.dumps(content))
    with pytest.raises(InputError, match=rf"(?s)boxes\.json.*{cause}"):
        from_file(office, tmp_path / "boxes.json")


def test_quantiles_are_numpys():
    rows = np.random.default_rng(0).normal(size=(5, 101))
    for shares in (0.995, [0, 0.013, 0.5, 1]):
        assert quantiles(rows, shares) == pytest.approx(np.quantile(rows, shares, axis=1))
