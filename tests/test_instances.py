"""Instance AP on worked examples; ScanNet submissions; one detection per object."""

import json

import numpy as np
import pytest

from hocsearch.detect.classes import classes_of
from hocsearch.detect.distinct import distinct
from hocsearch.detect.submission import read_submission
from hocsearch.detect.types import Detection, Detections
from hocsearch.errors import InputError
from hocsearch.geometry.mesh import Mesh
from hocsearch.metrics.instances import average_precision, match_instances
from hocsearch.scan.classes import SCANNET20
from hocsearch.scan.types import Scan


def scan_of(*runs):  # (label, vertices) one after another
    instance = np.repeat(
        [n if label else -1 for n, (label, _) in enumerate(runs)], [n for _, n in runs]
    )
    labels = {n: label for n, (label, _) in enumerate(runs) if label}
    mesh = Mesh(np.zeros((len(instance), 3)), np.zeros((1, 3), int))
    return Scan("scene", mesh, None, instance, labels, np.eye(4))


def detections(*rows):  # (label, first vertex, end, confidence)
    return Detections("test", [Detection(np.arange(a, b), [name], c) for name, a, b, c in rows])


ROOM = scan_of(
    ("chair", 200), ("office chair", 200), ("couch", 200), ("wall", 300), (None, 200), ("chair", 99)
)


def scores(*scenes):
    records = [match_instances(ROOM, detections(*rows), SCANNET20[2:], None) for rows in scenes]
    return average_precision(json.loads(json.dumps(records)))


FIRST, SECOND = ("chair", 0, 200, 0.9), ("chair", 200, 400, 0.5)
ONE_FALSE_BETWEEN = 0.5 * 1 + 0.5 * (1 / 2 + 2 / 3) / 2


@pytest.mark.parametrize(
    ("rows", "ap50"),
    [
        ([FIRST, SECOND], 1),
        ([FIRST], 0.5),
        ([], 0),
        ([FIRST, SECOND, ("chair", 400, 600, 0.7)], ONE_FALSE_BETWEEN),  # on the sofa
        ([FIRST, SECOND, ("chair", 0, 190, 0.7)], ONE_FALSE_BETWEEN),  # a duplicate
        ([FIRST, SECOND, ("chair", 400, 600, 0.1)], 1),
        ([FIRST, SECOND, ("chair", 400, 600, 0.9)], 0.5 * (1 + 1 / 2) / 2 + 7 / 24),  # a tie
        ([FIRST, SECOND, ("chair", 600, 1100, 0.7)], 1),  # on void
        ([FIRST, SECOND, ("chair", 1099, 1199, 0.7)], 1),  # on an instance that is too small
        ([FIRST, SECOND, ("chair", 400, 499, 0.7)], 1),  # too small itself
        ([FIRST, ("chair", 200, 300, 0.5)], 0.5),  # An IoU of just 0.5 is too low.
    ],
)
def test_ap50_of_worked_examples(rows, ap50):
    assert scores(rows)["classes"]["chair"]["ap50"] == pytest.approx(ap50)


def test_means_are_over_nine_overlaps_and_the_classes_that_have_instances():
    result = scores([("sofa", 400, 544, 0.9), ("chair", 0, 400, 0.9), ("bed", 0, 200, 1)])
    sofa = {"instances": 1, "ap": 5 / 9, "ap50": 1, "ap25": 1}  # Its IoU is 0.72.
    assert result["classes"]["sofa"] == pytest.approx(sofa)
    # The one mask of both chairs finds only one of them.
    assert [result[key] for key in ("ap", "ap50", "ap25")] == pytest.approx([5 / 18, 0.5, 0.75])
    assert average_precision([])["ap"] is None


def test_scenes_are_pooled_before_ranking():
    result = scores([FIRST, SECOND], [("chair", 400, 600, 0.7)])
    assert result["classes"]["chair"]["ap50"] == pytest.approx(ONE_FALSE_BETWEEN / 2)


def test_the_label_table_gives_scannets_own_classes(real_data):
    (table,) = real_data.rglob("scannetv2-labels.combined.tsv")
    found = classes_of(["trash can", "couch", "stool", "otherfurniture"], SCANNET20, table)
    assert found == {
        "trash can": "otherfurniture",
        "couch": "sofa",
        "otherfurniture": "otherfurniture",
    }
    with pytest.raises(InputError, match="label table"):
        classes_of([], SCANNET20, real_data / "README.md")


def submit(folder, listing, mask="0\n1\n2\n0\n"):
    (folder / "in" / "masks").mkdir(parents=True)
    for path in "in/masks/a.txt", "outside.txt":
        (folder / path).write_text(mask)
    (folder / "in/masks/empty.txt").write_text("0\n" * 4)
    (folder / "in/scene.txt").write_text(listing, encoding="utf-8")
    return read_submission(folder / "in/scene.txt", scan_of((None, 4)))


@pytest.mark.parametrize("mask", ["0\n1\n2\n0\n", "0.0e0\r\n1.0e0\r\n1.0e0\r\n0.0e0\r\n\r\n"])
def test_a_submission_is_read_best_first(tmp_path, mask):
    listing = "\ufeffmasks/a.txt 5 0.25\r\nmasks/empty.txt 4 1\r\n\r\nmasks/a.txt 14.0 0.5\r\n"
    found = [
        (d.vertices.tolist(), d.labels, d.confidence) for d in submit(tmp_path, listing, mask).found
    ]
    assert found == [([1, 2], ["desk"], 0.5), ([1, 2], ["chair"], 0.25)]


def test_scores_beyond_one_keep_their_order(tmp_path):
    found = submit(tmp_path, "masks/a.txt 5 20\nmasks/a.txt 7 80").found
    assert [(each.labels, each.confidence) for each in found] == [(["table"], 1), (["chair"], 0.25)]


@pytest.mark.parametrize(
    ("listing", "mask", "message"),
    [
        ("../outside.txt 5 1", "0\n" * 4, "outside"),
        ("{folder}/outside.txt 5 1", "0\n" * 4, "outside"),
        ("masks/a.txt 5 1", "0\n" * 5, "5 entries, but the scan has 4"),
        ("masks/a.txt 5 1", "0.3\n" * 4, "fractions"),
        ("masks/b.txt 5 1", "", "Cannot read"),
        ("masks/a.txt 0 1", "", "Line 1"),
        ("masks/a.txt 5 nan", "", "Line 1"),
        ("\nmasks/a.txt chair", "", "Line 2"),
    ],
)
def test_a_faulty_submission_is_refused(tmp_path, listing, mask, message):
    with pytest.raises(InputError, match=message):
        submit(tmp_path, listing.format(folder=tmp_path), mask)


def test_duplicates_become_runner_up_labels():
    ranked = detections(
        ("chair", 0, 100, 0.9),
        ("table", 80, 200, 0.8),
        ("chair", 10, 100, 0.7),
        ("sofa", 0, 110, 0.1),
        ("bed", 300, 400, 0.1),
        ("bed", 0, 100, 0.001),
    )
    found = [(each.labels, each.vertices[0], len(each.vertices)) for each in distinct(ranked).found]
    assert found == [(["chair", "sofa"], 0, 100), (["table"], 100, 100)]
    assert distinct(detections()).found == []


def test_a_chair_inside_a_tables_mask_stays_but_a_part_of_the_table_does_not():
    ranked = detections(("table", 0, 1000, 0.9), ("table", 0, 100, 0.8), ("chair", 900, 1000, 0.5))
    found = [(each.labels, len(each.vertices)) for each in distinct(ranked).found]
    assert found == [(["table"], 900), (["chair"], 100)]
