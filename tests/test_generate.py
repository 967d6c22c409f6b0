"""Generated data, read back by the product's readers and by trimesh."""

import subprocess
import sys
from itertools import combinations

import harness
import numpy as np
import pytest
import trimesh
from scipy.spatial import KDTree

from hocsearch.errors import InputError
from hocsearch.generate.dataset import write_dataset, write_rooms
from hocsearch.generate.dice import Dice
from hocsearch.generate.furniture import DESIGNERS, make_piece, symmetry
from hocsearch.generate.fusion import surface_nets
from hocsearch.generate.layout import choose_furniture, furnish
from hocsearch.generate.library import write_library
from hocsearch.generate.names import scene_names
from hocsearch.generate.sensor import trajectory
from hocsearch.geometry.mesh import Mesh, area_vectors, sample_surface
from hocsearch.geometry.transforms import transform, yaw_rotation
from hocsearch.kernels.render import Renderer
from hocsearch.scan.annotations import read_annotations
from hocsearch.scan.frames import open_frames
from hocsearch.scan.labels import category_of, read_mapping
from hocsearch.scan.read import read_scan

COUNTS = dict.fromkeys(DESIGNERS, 6)
OPTIONS = {"counts": COUNTS, "rooms": 1, "seed": 0, "in_library": True, "unobserved": 0.0}
SCENE = "scene9000_00"


def contents(folder):
    return {p.relative_to(folder): p.read_bytes() for p in folder.rglob("*") if p.is_file()}


def load(path):
    return trimesh.load(path, process=False)


class Written:
    def __init__(self, folder, models):
        self.folder = folder
        self.scan = read_scan(folder / "scans" / SCENE, harness.settings().scan)
        self.frames = open_frames(folder / "scans" / SCENE, self.scan)
        self.truths = read_annotations(folder / "full_annotations.json")[SCENE]
        self.models = [
            load(folder / models / truth.model).apply_transform(truth.scan_from_model)
            for truth in self.truths
        ]

    def area(self, instance):
        mine = (self.scan.instance[self.scan.mesh.faces] == instance).all(axis=1)
        return np.linalg.norm(area_vectors(self.scan.mesh)[mine], axis=1).sum()

    def gaps(self, instance):  # from the instance's vertices to its annotated model
        model = self.models[instance]
        dense = sample_surface(Mesh(model.vertices, model.faces), 60_000, np.random.default_rng(0))
        return KDTree(dense).query(self.scan.mesh.vertices[self.scan.instance == instance])[0]

    def pixels(self, frame):  # (N, 3) in the scan's frame
        depth = self.frames.read_depth(frame)
        fx, fy, cx, cy = self.frames.intrinsics[frame]
        row, column = np.nonzero(depth)
        rays = np.stack([(column - cx) / fx, (row - cy) / fy, np.ones(len(row))], axis=1)
        return transform(self.frames.scan_from_camera[frame], rays * depth[row, column, None])


@pytest.fixture(scope="module")
def whole(tmp_path_factory):
    folder = tmp_path_factory.mktemp("whole")
    write_dataset(folder, **OPTIONS, workers=1)
    return Written(folder, "library")


@pytest.mark.parametrize("category", DESIGNERS)
def test_pieces_are_distinct_solids_in_the_unit_box(category):
    pieces = [make_piece(0, category, index) for index in range(150)]
    assert len({(p.mesh.vertices / p.size).round(2).tobytes() for p in pieces}) >= 148
    for piece in pieces[:25]:
        solid = trimesh.Trimesh(*piece.mesh, process=False)
        assert solid.is_volume
        assert solid.area_faces.min() > 0
        assert 0.1 < piece.size.min() < piece.size.max() < 3.3


@pytest.mark.parametrize("category", ["table", "trash bin", "bookshelf", "chair"])
def test_symmetry_tags_match_nearest_neighbours(category):
    for index in range(100):
        piece = make_piece(1, category, index)
        points = piece.mesh.vertices
        turns = {"ROTATE_UP_INF": 15, "ROTATE_UP_4": 90, "ROTATE_UP_2": 180, "NONE": 360}
        expected = next(
            tag
            for tag, degrees in turns.items()
            if KDTree(points).query(points @ yaw_rotation(np.radians(degrees)))[0].max() < 1e-6
        )
        assert symmetry(piece) == f"__SYM_{expected}"


def test_library_follows_shapenet_and_grows_by_adding(tmp_path):
    write_library(tmp_path / "small", {"chair": 3}, seed=4)
    write_library(tmp_path / "large", {"table": 2, "chair": 20}, seed=4)
    assert contents(tmp_path / "small").items() < contents(tmp_path / "large").items()
    chairs = [load(p) for p in tmp_path.glob("large/03001627/*/models/model_normalized.obj")]
    assert len(chairs) == 20
    assert np.allclose([np.linalg.norm(chair.extents) for chair in chairs], 1, atol=1e-5)
    assert max(np.abs(chair.bounds.mean(axis=0)).max() for chair in chairs) > 0.05
    tops = [c.vertices[c.vertices[:, 1].argmax()] - c.bounds.mean(axis=0) for c in chairs]
    assert np.mean([top[2] > 0 for top in tops]) >= 0.8  # backs are at +Z; stools have none


def test_surface_nets_recover_a_sphere():
    distance = np.linalg.norm(np.indices((24, 26, 28)) - 11.3, axis=0) - 8
    sphere = trimesh.Trimesh(*surface_nets(distance), process=False)
    assert sphere.is_volume
    assert sphere.volume == pytest.approx(4 / 3 * np.pi * 8**3, rel=0.03)
    assert np.allclose(np.linalg.norm(sphere.vertices - 11.3, axis=1), 8, atol=0.06)


@pytest.mark.parametrize("counts", [COUNTS, COUNTS, {"chair": 9, "table": 9}, {"display": 3}])
def test_nothing_interpenetrates(counts, request):
    dice = Dice(request.node.name)
    room = furnish(choose_furniture(counts, 0, dice.count(0, 1), dice), dice)
    assert 8 <= len(room.of_category(*counts)) <= 10
    clouds = [sample_surface(thing.mesh, 8000, dice.rng) for thing in room.contents]
    for a, b in combinations(clouds, 2):
        touching = a[np.isfinite(KDTree(b).query(a, distance_upper_bound=0.01)[0])]
        resting_level = max(a[:, 2].min(), b[:, 2].min())
        assert np.allclose(touching[:, 2], resting_level, atol=0.011)
        assert not len(touching) or resting_level > 0.2
    eyes = trajectory(room, dice)[:, :3, 3]
    assert not any(thing.box.contains(eyes * (1, 1, 0), 0.1).any() for thing in room.contents)


def test_annotated_models_lie_on_their_instances(whole):
    mapping = read_mapping(None)
    for index, (truth, model) in enumerate(zip(whole.truths, whole.models, strict=True)):
        assert category_of(whole.scan.labels[index], COUNTS, mapping) == truth.category
        assert np.median(whole.gaps(index)) < 0.015
        local = truth.box.local(model.vertices)
        assert np.allclose([-local.min(axis=0), local.max(axis=0)], truth.box.size / 2, atol=1e-4)
        assert np.allclose(truth.box.rotation[:, 2], (0, 0, 1))
    assert {"floor", "wall"} < set(whole.scan.labels.values())
    assert (whole.scan.instance == -1).any()


def test_frames_are_noisy_views_of_the_front_of_the_mesh(whole):
    frames, mesh = whole.frames, whole.scan.mesh
    assert (len(frames.names), frames.skipped) == (97, 3)
    renderer, normals = Renderer(mesh), area_vectors(mesh)
    for index in range(0, 97, 16):
        pose, depth = frames.scan_from_camera[index], frames.read_depth(index)
        drawn, face = renderer.depth_and_faces(
            np.linalg.inv(pose), frames.intrinsics[index], frames.shape
        )
        both = (depth > 0) & (drawn > 0)
        assert 0.5 < both.mean() < 1
        assert 0.001 < np.median(np.abs(depth - drawn)[both]) < 0.02
        to_eye = pose[:3, 3] - mesh.vertices[mesh.faces[face[both], 0]]
        assert ((normals[face[both]] * to_eye).sum(axis=1) > 0).mean() > 0.95


def test_axis_alignment_undoes_the_rooms_pose(whole):
    line = (whole.folder / "scans" / SCENE / f"{SCENE}.txt").read_text().splitlines()[0]
    aligned_from_scan = np.array(line.split()[2:], dtype=float).reshape(4, 4)
    walls = [index for index, label in whole.scan.labels.items() if label == "wall"]
    for wall in walls:
        points = whole.scan.mesh.vertices[whole.scan.instance == wall]
        assert transform(aligned_from_scan, points).std(axis=0).min() < 0.02
        assert points.std(axis=0).min() > 0.04


def test_unobserved_share_is_missing_from_mesh_and_frames(whole, tmp_path):
    write_rooms(tmp_path, **OPTIONS | {"unobserved": 0.4}, workers=1)
    cut = Written(tmp_path, whole.folder / "library")
    count = len(whole.truths)
    assert [cut.area(i) / whole.area(i) for i in range(count)] == pytest.approx(
        [0.6] * count, abs=0.05
    )
    furniture = whole.scan.mesh.vertices[np.isin(whole.scan.instance, range(count))]
    removed = KDTree(furniture[KDTree(cut.scan.mesh.vertices).query(furniture)[0] > 0.06])
    before, after = (
        np.isfinite(removed.query(points, distance_upper_bound=0.015)[0]).sum()
        for points in (np.vstack([s.pixels(i)[::5] for i in range(0, 97, 8)]) for s in (whole, cut))
    )
    assert after < 0.02 * before


def test_held_out_rooms_are_the_same_for_any_number_of_workers(whole, tmp_path):
    options = OPTIONS | {"in_library": False}
    write_rooms(tmp_path / "one", **options, workers=1)
    write_rooms(tmp_path / "two", **options | {"rooms": 2}, workers=2)
    assert contents(tmp_path / "one/scans").items() < contents(tmp_path / "two/scans").items()
    assert list(read_annotations(tmp_path / "two/full_annotations.json")) == scene_names(2)
    held_out = Written(tmp_path / "one", "annotated_models")
    assert np.median(held_out.gaps(0)) < 0.015
    assert not any((whole.folder / "library" / truth.model).exists() for truth in held_out.truths)


@pytest.mark.parametrize(("counts", "message"), [({"piano": 3}, "Choose from"), ({}, "No furn")])
def test_furniture_that_cannot_be_generated_is_named(tmp_path, counts, message):
    with pytest.raises(InputError, match=message):
        write_dataset(tmp_path, **OPTIONS | {"counts": counts}, workers=1)
    assert not contents(tmp_path)


def test_scene_names_import_nothing_heavy():
    code = "import sys, hocsearch.generate.names; sys.exit('numpy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
