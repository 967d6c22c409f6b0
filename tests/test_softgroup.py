"""Segmenting scans with the shipped model, training, and the rooms that it trains on."""

from dataclasses import replace

import harness
import numpy as np
import pytest
import torch

from hocsearch.errors import InputError
from hocsearch.generate import parts as p
from hocsearch.generate.lived_in import write_lived_in_rooms
from hocsearch.geometry.mesh import Mesh
from hocsearch.geometry.transforms import yaw_rotation
from hocsearch.metrics.instances import average_precision, match_instances
from hocsearch.scan.read import read_scan
from hocsearch.scan.storage import write_scan
from hocsearch.scan.types import Scan
from hocsearch.softgroup import predict, train
from hocsearch.softgroup.architecture import ARCHITECTURES
from hocsearch.softgroup.checkpoint import SHIPPED, load_network
from hocsearch.softgroup.cloud import Cloud, resample
from hocsearch.softgroup.examples import IGNORED, Example, example_of
from hocsearch.softgroup.losses import point_losses
from hocsearch.softgroup.network import PointOutputs
from hocsearch.softgroup.segment import segment, segmentation

SMALL = ARCHITECTURES["small"]
TINY = replace(
    SMALL, channels=(8, 12), voxel=0.2, spacing=0.15, radius=0.25, things={"table": 100}, yaws=(0,)
)
FLOOR = "floor", [p.box((-1.3, 1.3), (-1, 1), (0, 1))[0][:1]]
LEGS = p.four_corners(p.box((0.6, 0.65), (0.35, 0.4), (0, 0.7)))
TABLE = "table", p.box((-0.7, 0.7), (-0.45, 0.45), (0.7, 0.74)) + LEGS


def scan_of(*designs):  # of a few large triangles, without colour
    meshes = [p.assemble(parts) for _, parts in designs]
    instance = np.repeat(np.arange(len(meshes)), [len(mesh.vertices) for mesh in meshes])
    labels = {n: label for n, (label, _) in enumerate(designs) if label}
    return Scan("room", p.joined(meshes), None, instance, labels, np.eye(4))


def test_the_shipped_model_is_small_and_has_the_small_architecture():
    assert SHIPPED.stat().st_size <= 4_000_000
    assert load_network(SHIPPED).architecture == SMALL


def test_the_shipped_model_segments_an_unseen_room_in_tiles(generated, monkeypatch):
    monkeypatch.setattr(predict, "TILE_POINTS", 30_000)
    scan = read_scan(generated / "scans" / "scene9000_00", harness.settings().scan)
    result = segmentation(scan, None, "cpu", 1)
    assert result.ranked.counts["points"] > predict.TILE_POINTS
    for detections in result:
        assert (
            average_precision([match_instances(scan, detections, SMALL.things, None)])["ap50"] > 0.8
        )
    vertices = np.concatenate([each.vertices for each in result.distinct.found])
    assert len(vertices) == len(np.unique(vertices))


def test_a_coarse_mesh_is_segmented_wherever_it_lies_and_however_it_is_wound():
    scan = scan_of(FLOOR, TABLE)
    moved = Mesh(scan.mesh.vertices + (5e5, 4e6, 300), scan.mesh.faces[:, ::-1])
    for each in scan, replace(scan, mesh=moved):
        (table,) = segment(each, None, "cpu", 1).found
        assert table.labels[0] == "table"
        assert set(scan.instance[table.vertices]) == {1}
        assert np.ptp(scan.mesh.vertices[table.vertices], axis=0)[:2] == pytest.approx((1.4, 0.9))


@pytest.mark.parametrize("scale", [1, 1e-3])
def test_a_bare_floor_gives_counts_and_no_objects(scale):
    detections = segment(scan_of(("floor", [scale * FLOOR[1][0]])), None, "cpu", 1)
    assert detections.found == []
    assert list(detections.counts) == ["points", "proposals", "masks", "confident", "distinct"]


def test_a_vast_surface_is_refused():
    with pytest.raises(InputError, match="Crop it"):
        resample(scan_of(("floor", [100 * FLOOR[1][0]])), SMALL)


def test_turning_a_cloud_turns_its_surface_directions():
    wall = scan_of(("wall", p.leaned([FLOOR[1][0][..., [2, 0, 1]]], x=0.5)))
    rotation = yaw_rotation(0.7) * (-1, 1, 1)
    normal = rotation @ np.array([2, 0, -1]) / 5**0.5
    traits = resample(wall, SMALL)[0].turned(rotation).traits
    assert np.allclose(traits, np.outer(normal, normal)[np.triu_indices(3)], atol=1e-5)


def test_labels_become_classes_and_only_things_have_instances():
    labels = "floor", "coffee table", "plant", None
    designs = [(label, p.moved(FLOOR[1], z=z)) for z, label in enumerate(labels)]
    example = example_of(scan_of(*designs), TINY, None)
    levels = np.rint(example.cloud.points[:, 2])
    found = np.unique(np.column_stack([levels, example.classes, example.instance]), axis=0)
    assert found.tolist() == [[0, 1, -1], [1, 3, 1], [2, 2, -1], [3, IGNORED, -1]]


def test_point_losses_of_a_worked_example():
    class Undecided:
        def describe(self, clouds):
            return PointOutputs(None, torch.zeros(8, 4), torch.zeros(8, 3))

    points = np.array([(0, 0, 0), (2, 4, 0), (9, 9, 9), (7, 7, 7)], np.float32)
    labels = np.array([3, 3, 0, IGNORED]), np.array([0, 0, -1, -1])
    batch = [Example(Cloud(points + shift, points), *labels) for shift in (0, 50)]
    losses = {name: loss.item() for name, loss in point_losses(Undecided(), batch).items()}
    assert losses == pytest.approx({"semantic": np.log(4), "offset": 1 + 2})


def training(tmp_path, scan, name, **changes):
    write_scan(tmp_path / "scan.h5", scan)
    settings = {"backbone_steps": 40, "refinement_steps": 30, "batch": 2, "points": 1000, "seed": 0}
    settings |= {"architecture": TINY, "label_table": None, "learning_rate": 0.03, **changes}
    train.train([tmp_path / "scan.h5"], tmp_path / name, device="cpu", threads=1, **settings)
    return tmp_path / name


def test_training_learns_a_room_and_resumes_to_the_same_file(tmp_path, monkeypatch, capsys):
    scan = scan_of(FLOOR, TABLE)
    whole = training(tmp_path, scan, "whole.pt")
    best = segmentation(scan, whole, "cpu", 1).ranked.found[0]
    assert set(scan.instance[best.vertices]) == {1} and best.confidence > 0.3

    def save_and_die(path, state, save=train.save_checkpoint):
        if state["step"] in (25, 55):
            save(path, state)
            raise KeyboardInterrupt

    monkeypatch.setattr(train, "SAVE_SECONDS", 0)
    monkeypatch.setattr(train, "save_checkpoint", save_and_die)
    for _ in range(2):
        with pytest.raises(KeyboardInterrupt):
            training(tmp_path, scan, "killed.pt")
    assert training(tmp_path, scan, "killed.pt").read_bytes() == whole.read_bytes()
    assert "from step 55" in capsys.readouterr().err
    assert not list(tmp_path.glob("*.resume"))


def test_training_that_cannot_give_a_model_says_why(tmp_path):
    with pytest.raises(InputError, match="labelled instance of table"):
        training(tmp_path, scan_of(FLOOR), "none.pt")
    with pytest.raises(InputError, match="never trained"):
        training(tmp_path, scan_of(FLOOR, TABLE), "none.pt", backbone_steps=1, refinement_steps=0)


def test_a_lived_in_room_reads_back_fully_labelled(tmp_path):
    write_lived_in_rooms(tmp_path, rooms=1, seed=0, workers=1)
    scan = read_scan(tmp_path / "scans" / "scene9000_00", harness.settings().scan)
    assert scan.instance.min() == 0 and {"floor", "wall", "object"} < set(scan.labels.values())
    example = example_of(scan, SMALL, None)
    floor = example.cloud.points[example.classes == SMALL.classes.index("floor"), 2]
    assert np.quantile(np.abs(floor), 0.9) < 0.04
    assert len(np.unique(example.instance)) > 4
