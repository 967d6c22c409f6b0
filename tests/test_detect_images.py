import sys
from dataclasses import replace

import numpy as np
import pytest
import trimesh

from hocsearch.detect.images import detect_in_images, lift_detections
from hocsearch.detect.masks import outline_targets, with_silhouettes
from hocsearch.detect.owl import EXAMPLE, Owl
from hocsearch.detect.pictures import Painter, upright_photo
from hocsearch.detect.room import prepare_room
from hocsearch.detect.sightings import box_overlaps
from hocsearch.detect.vocabulary import Vocabulary
from hocsearch.errors import InputError
from hocsearch.geometry.mesh import Mesh
from hocsearch.geometry.transforms import affine, look_at, yaw_rotation
from hocsearch.kernels.render import Renderer, projection
from hocsearch.objects.requests import from_labels
from hocsearch.objects.select import select_targets
from hocsearch.objects.storage import read_targets, write_targets
from hocsearch.objects.types import SceneTargets
from hocsearch.objects.views import observe
from hocsearch.pipeline.config import default_config
from hocsearch.scan.labels import read_mapping
from hocsearch.scan.types import Frames, Photo, Scan

VOCABULARY = Vocabulary([])
SHAPE, INTRINSICS = (120, 160), np.array([120, 120, 79.5, 59.5])
CORNERS = np.array([(-1, -1), (-1, 1), (1, -1), (1, 1)])


def chair(x, y):  # facing +Y; as (centre, size) of each part
    legs = [((x + a, y + b, 0.21), (0.04, 0.04, 0.42)) for a, b in 0.2 * CORNERS]
    return [((x, y, 0.44), (0.44, 0.44, 0.04)), ((x, y - 0.2, 0.7), (0.44, 0.04, 0.48)), *legs]


def furnished(things):
    """A scan of labelled things made of blocks, with a vertex every few centimetres."""
    meshes, owners = [], []
    for number, (_, parts) in enumerate(things):
        for center, size in parts:
            for axis, side in np.ndindex(3, 2):
                counts = np.ceil(np.divide(size, 0.05)).astype(int) + 1
                counts[axis] = 1
                unit = np.indices(counts).reshape(3, -1).T / np.maximum(counts - 1, 1)
                unit[:, axis] = side
                grid = np.arange(len(unit)).reshape(np.delete(counts, axis))
                quads = np.stack([grid[:-1, :-1], grid[1:, :-1], grid[1:, 1:], grid[:-1, 1:]], -1)
                faces = quads.reshape(-1, 4)[:, [0, 1, 2, 0, 2, 3]].reshape(-1, 3)
                meshes.append(trimesh.Trimesh(center + (unit - 0.5) * size, faces, process=False))
                owners.append(np.full(len(unit), number, np.int32))
    whole, owner = trimesh.util.concatenate(meshes), np.concatenate(owners)
    colors = np.column_stack([owner * 30, 0 * owner, 0 * owner]).astype(np.uint8)
    mesh = Mesh(np.array(whole.vertices), np.array(whole.faces))
    return Scan("room", mesh, colors, owner, dict(enumerate(n for n, _ in things)), np.eye(4))


@pytest.fixture(scope="module")
def dining():
    """Two chairs a hand apart, pushed under a table, and a cabinet against the wall."""
    legs = [((a, b, 0.35), (0.06, 0.06, 0.7)) for a, b in CORNERS * [0.7, 0.35]]
    return furnished(
        [
            ("floor", [((0, -0.4, 0), (4, 4, 0))]),
            ("wall", [((0, 1.6, 1), (4, 0, 2))]),
            ("table", [((0, 0, 0.73), (1.6, 0.9, 0.06)), *legs]),
            ("chair", chair(-0.28, -0.45)),
            ("chair", chair(0.28, -0.45)),
            ("cabinet", [((1.3, 1.35, 0.45), (0.8, 0.44, 0.9))]),
        ]
    )


def oracle(scan):
    """A stand-in for the network, which knows the box around what shows of each object."""
    renderer = Renderer(scan.mesh)
    owner = np.append(scan.instance[scan.mesh.faces[:, 0]], -1)

    def detect(picture):
        shape = np.array(picture.pixels.shape[:2]) // 4
        _, faces = renderer.depth_and_faces(picture.camera_from_scan, picture.intrinsics / 4, shape)
        boxes, scores = [], []
        for number, label in scan.labels.items():
            spots = np.argwhere(owner[faces] == number) / shape
            if label in VOCABULARY.labels and len(spots) > 20:
                boxes.append([*spots.min(axis=0)[::-1], *(spots.max(axis=0) + 1 / shape)[::-1]])
                scores.append(0.4 * np.equal(VOCABULARY.labels, label))
        return np.reshape(boxes, (-1, 4)), np.reshape(scores, (-1, len(VOCABULARY.labels)))

    return detect


def filmed(scan, painted, target, count=8):
    """Frames of `scan` with photos of `painted`, from a phone that is held all four ways."""
    turns = np.arange(count) * 2 * np.pi / count + 0.3
    eyes = np.column_stack([1.5 * np.cos(turns), 1.5 * np.sin(turns), np.full(count, 1.0)]) + target
    poses = look_at(eyes, target) @ affine(yaw_rotation(np.arange(count) * np.pi / 2))
    renderer, painter = Renderer(scan.mesh), Painter(prepare_room(painted))
    photos = {
        number: lambda pose=pose: Photo(painter.paint(pose, INTRINSICS, SHAPE).pixels, INTRINSICS)
        for number, pose in enumerate(np.linalg.inv(poses))
    }
    return Frames(
        [str(number) for number in photos],
        poses,
        np.tile(INTRINSICS, (count, 1)),
        SHAPE,
        lambda number: renderer.depth(np.linalg.inv(poses[number]), INTRINSICS, SHAPE),
        photos=photos,
    )


@pytest.mark.parametrize("with_photos", [False, True])
def test_boxes_are_lifted_to_whole_separate_objects(dining, with_photos):
    frames = filmed(dining, dining, np.array([0, -0.2, 0.5])) if with_photos else None
    scan = dining if with_photos else replace(dining, colors=None)
    found, counts = lift_detections(prepare_room(scan), frames, VOCABULARY, oracle(dining), 2)
    assert bool(counts["photos"]) == with_photos
    owners = [np.bincount(dining.instance[item.vertices]).argmax() for item in found]
    assert sorted(owners) == [2, 3, 4, 5]
    clear = (dining.mesh.vertices[:, 2] > 0.04) & (dining.mesh.vertices[:, 1] < 1.55)
    for item, owner in zip(found, owners, strict=True):
        own = np.flatnonzero((dining.instance == owner) & clear)
        assert item.labels == [dining.labels[owner]]
        assert np.isin(own, item.vertices).mean() > 0.9
        assert np.mean(dining.instance[item.vertices] == owner) > 0.95


@pytest.mark.parametrize("size", [(3, 3, 0), (0.005, 0.005, 0.005)])
def test_a_scan_without_furniture_gives_nothing(size):
    scan = furnished([("floor", [((0, 0, 0), size)])])
    found, counts = lift_detections(prepare_room(scan), None, VOCABULARY, oracle(scan), 1)
    assert found == [] and counts["boxes in images"] == 0


@pytest.mark.parametrize("roll", [5, 80, 190, -100])
def test_a_photo_is_turned_upright_with_its_camera(roll):
    pose = look_at(np.array([2, 1, 1.5]), np.zeros(3)) @ affine(yaw_rotation(np.radians(roll)))
    intrinsics, point = np.array([500, 520, 300, 260]), np.array([0.2, -0.3, 0.4, 1])
    x, y, z = projection(np.linalg.inv(pose), intrinsics) @ point
    pixels = np.zeros((480, 640, 3), np.uint8)
    pixels[round(y / z), round(x / z)] = 255
    picture = upright_photo(Photo(pixels, intrinsics), pose)
    x, y, z = projection(picture.camera_from_scan, picture.intrinsics) @ point
    assert picture.pixels[round(y / z), round(x / z)].all()
    assert picture.camera_from_scan[1, 2] < -0.75  # Down the image is down in the room.


def test_silhouettes_restore_a_part_that_the_scan_lacks(tmp_path):
    floor, parts = ("floor", [((0, 0, 0), (3, 3, 0))]), chair(0, 0)
    whole = furnished([floor, ("chair", parts)])
    scan = furnished([floor, ("chair", parts[:2])])  # without legs
    frames = filmed(scan, whole, np.array([0, 0, 0.45]))
    settings = default_config().settings_with({}, "the test").objects
    scene = select_targets(scan, frames, from_labels(scan), ["chair"], read_mapping(None), settings)
    scene = outline_targets(
        scan, frames, scene, 4, lambda pixels, box: abs(pixels[..., 0] - 30.0) < 15, 1
    )
    write_targets(tmp_path / "targets.h5", scene)
    (target,) = read_targets(tmp_path / "targets.h5").targets
    plain = replace(target, cameras=replace(target.cameras, silhouettes=None))
    complete = replace(plain, vertices=np.flatnonzero(whole.instance == 1))
    truth = observe(whole, complete).views.mask
    before, after = (observe(scan, t).views.trusted().mask for t in (plain, target))
    assert (after ^ truth).sum() < 0.6 * (before ^ truth).sum()
    assert after[truth & ~before].mean() > 0.7


def test_without_photos_the_silhouettes_stay_the_scans(dining):
    scene = with_silhouettes(dining, None, SceneTargets([], True), 4, "unused", "cpu", 1)
    assert "no photos" in scene.notes[0]


def test_a_missing_extra_says_what_to_install(dining, monkeypatch):
    monkeypatch.setitem(sys.modules, "transformers", None)
    with pytest.raises(InputError, match=r"pip install .*\[detect\]"):
        detect_in_images(prepare_room(dining), None, [], EXAMPLE, "cpu", 1)


def test_the_real_model_finds_a_chair_and_a_folder_without_one_is_refused(tmp_path):
    pytest.importorskip("transformers")
    with pytest.raises(InputError, match="hf download"):
        Owl(str(tmp_path), VOCABULARY, "cpu")
    scan = furnished([("floor", [((0, 0, 0), (3, 3, 0))]), ("chair", chair(0, 0))])
    pose = np.linalg.inv(look_at(np.array([1, 1.2, 1.2]), np.array([0, 0, 0.45])))
    painter = Painter(prepare_room(replace(scan, colors=None)))
    picture = painter.paint(pose, np.array([400, 400, 159.5, 159.5]), (320, 320))
    try:
        boxes, scores = Owl(EXAMPLE, VOCABULARY, "cpu")(picture.pixels)
    except InputError as error:
        pytest.skip(str(error))
    box, label = np.unravel_index(scores.argmax(), scores.shape)
    assert VOCABULARY.labels[label] == "chair"
    assert box_overlaps(boxes[box], oracle(scan)(picture)[0][0]) > 0.5
