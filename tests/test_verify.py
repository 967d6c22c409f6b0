"""Each mistake that detectors make, planted in a scan whose objects are known."""

from dataclasses import replace

import harness
import numpy as np
import pytest
from staging import model_points, staged

from hocsearch.detect.clusters import with_clusters
from hocsearch.detect.distinct import pooled
from hocsearch.detect.room import prepare_room
from hocsearch.detect.storage import read_detections, write_detections
from hocsearch.detect.types import Detection, Detections
from hocsearch.geometry.transforms import affine
from hocsearch.scan.labels import read_mapping
from hocsearch.scene.evidence import Context, Placement
from hocsearch.scene.misfit import misfit_of
from hocsearch.verify.correct import correct
from hocsearch.verify.hypotheses import off_walls
from hocsearch.verify.trials import Bench

CHAIR, ROW, TABLE, BALL = [0.45, 0.5, 0.9], (0, 1, 2), 3, 4


@pytest.fixture(scope="module")
def scan(room):
    chairs = [model_points(room.library, "chair", (0.47 * n - 1, -1), CHAIR) for n in ROW]
    table = model_points(room.library, "table", (-0.7, 0.8), [1.4, 0.8, 0.75], 20)
    ball = np.random.default_rng(0).normal(size=(6000, 3))
    ball = 0.35 * ball / np.linalg.norm(ball, axis=1, keepdims=True) + [1.2, 0.8, 0.35]
    return staged([*chairs, table, ball])._scan


def bench_of(room, scan):
    chosen = harness.settings()
    context = Context(room.library, scan, chosen.search, chosen.refine, None)
    return Bench(context, None, read_mapping(None))


def corrected(room, scan, *found):
    return correct(bench_of(room, scan), Detections("", list(found)), 1).found


def own(scan, *instances):
    return np.flatnonzero(np.isin(scan.instance, instances))


def iou(a, b):
    return len(np.intersect1d(a, b)) / len(np.union1d(a, b))


def test_three_chairs_two_centimetres_apart_that_were_found_as_one_are_split(room, scan):
    found = corrected(room, scan, Detection(own(scan, *ROW), ["chair"], 0.9))
    assert len(found) == 3
    assert all(max(iou(item.vertices, own(scan, n)) for item in found) > 0.85 for n in ROW)


def test_a_table_is_renamed_and_stays_whole(room, scan):
    (found,) = corrected(room, scan, Detection(own(scan, TABLE), ["chair", "table"], 0.6))
    assert found.labels[0] == "table" and iou(found.vertices, own(scan, TABLE)) > 0.9


def test_two_overlapping_parts_become_one_object(room, scan):
    table = own(scan, TABLE)
    x = scan.mesh.vertices[table, 0]
    parts = [Detection(table[side], ["table"], 0.7) for side in (x < -0.4, x > -1.0)]
    (found,) = corrected(room, scan, *parts)
    assert iou(found.vertices, table) > 0.9


def test_what_no_model_explains_is_dropped_and_an_unknown_kind_is_passed_on(room, scan):
    ball = own(scan, BALL)
    assert corrected(room, scan, Detection(ball, ["sofa"], 0.4)) == []
    (found,) = corrected(room, scan, Detection(ball, ["globe"], 0.4))
    assert found.labels == ["globe"] and iou(found.vertices, ball) > 0.95


def test_a_wall_with_a_ledge_is_no_furniture(room):
    x, z = np.mgrid[-1.5:1.5:0.03, 0.03:2:0.03].reshape(2, -1)
    wall = np.column_stack([x, 0 * x + 1.9, z])
    behind = (np.abs(x) < 0.6) & (z < 1.4)
    x, y = np.mgrid[-0.6:0.6:0.03, 1.55:1.9:0.03].reshape(2, -1)
    ledge = np.column_stack([x, y, 0 * x + 0.7])
    scan = staged([wall[~behind], np.vstack([wall[behind], ledge])])._scan
    trial = bench_of(room, scan).attempt(Detection(own(scan, 1), ["cabinet"], 0.9))
    for depth, expected in (0.35, True), (0.05, False):  # The second could be a picture.
        placed = Placement(0, affine(np.diag([1.2, depth, 1.4]), [0, 1.9 - depth / 2, 0.7]))
        planted = replace(trial, placed=placed, measures=misfit_of(trial.evidence, placed))
        assert planted.is_wall == expected


def test_the_wall_above_a_cabinet_leaves_its_mask(room):
    x, z = np.mgrid[-1.5:1.5:0.03, 0.03:2:0.03].reshape(2, -1)
    wall = np.column_stack([x, 0 * x + 1.9, z])
    above = (np.abs(x) < 0.4) & (z > 0.9) & (z < 1.5)
    cabinet = model_points(room.library, "cabinet", (0, 1.6), [0.8, 0.5, 0.9])
    scan = staged([wall[~above], wall[above], cabinet])._scan
    bench = bench_of(room, scan)
    kept = off_walls(bench, bench.attempt(Detection(own(scan, 1, 2), ["cabinet"], 0.9)))
    assert np.isin(own(scan, 2), kept.detection.vertices).mean() > 0.98
    assert np.isin(own(scan, 1), kept.detection.vertices).mean() < 0.2


def test_a_mask_gains_the_legs_that_the_detector_missed(room, scan):
    table = own(scan, TABLE)
    height = scan.mesh.vertices[:, 2]
    (found,) = corrected(room, scan, Detection(table[height[table] > 0.5], ["table"], 0.9))
    legs = table[(height[table] < 0.5) & (height[table] > 0.05)]
    assert np.isin(legs, found.vertices).mean() > 0.6
    assert np.isin(found.vertices, table).mean() > 0.97


def test_a_chair_gets_its_loose_back_and_a_table_not_the_screen_above_it(room):
    chair = model_points(room.library, "chair", (-1, 0), CHAIR)
    table = model_points(room.library, "table", (0.8, 0), [0.9, 0.6, 0.75])
    screen = np.random.default_rng(0).uniform([0.55, 0, 0.9], [1.05, 0.002, 1.25], (2000, 3))
    scan = staged([chair[chair[:, 2] < 0.55], chair[chair[:, 2] > 0.72], table, screen])._scan
    seat, top = Detection(own(scan, 0), ["chair"], 0.9), Detection(own(scan, 2), ["table"], 0.8)
    whole, alone = corrected(room, scan, seat, top)
    assert np.isin(own(scan, 1), whole.vertices).mean() > 0.9
    assert not np.isin(own(scan, 3), alone.vertices).any()


def test_clusters_are_whatever_stands_alone_and_has_no_name(scan, tmp_path):
    named = Detections("stand-in", [Detection(own(scan, *ROW), ["chair"], 1.0)], {"found": 1})
    write_detections(tmp_path / "found.h5", with_clusters(prepare_room(scan), named))
    chairs, *added = read_detections(tmp_path / "found.h5").found
    assert chairs.labels == ["chair"] and [item.labels for item in added] == [[], []]
    for instance in (TABLE, BALL):
        assert max(iou(item.vertices, own(scan, instance)) for item in added) > 0.85


def test_pooled_detectors_give_each_object_once_under_the_more_confident_label():
    first = Detections("a", [Detection(np.arange(10), ["sofa"], 0.6)])
    second = Detections(
        "b", [Detection(np.arange(2, 11), ["bed"], 0.9), Detection(np.arange(20, 30), ["bin"], 0.5)]
    )
    assert [item.labels for item in pooled(first, second).found] == [["bed", "sofa"], ["bin"]]
