import json
from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from hocsearch.alignments import Alignment
from hocsearch.errors import InputError
from hocsearch.geometry.boxes import Box
from hocsearch.geometry.transforms import affine, upright_from, yaw_rotation
from hocsearch.objects.types import SceneTargets, Target
from hocsearch.scan.types import Scan
from hocsearch.scene.decisions import without_shear
from hocsearch.scene.evidence import Placement
from hocsearch.scene.overrides import place_of, read_decisions

SCAN = Scan("room", None, None, None, {}, np.eye(4))
POSE = [[0, -2, 0, 1], [1, 0, 0, 2], [0, 0, 3, 3], [0, 0, 0, 1]]
HERE = {"center": [0, 0, 0.45], "size": [0.5, 0.5, 0.9]}


def box(center, size, yaw=0.0):
    return Box(np.array(center, float), yaw_rotation(yaw), np.array(size, float))


CHAIRS = [box([0.52 * n, 0, 0.45], [0.5, 0.5, 0.9]) for n in range(3)]  # 2 cm apart
TABLE = box([0.5, 0.2, 0.375], [1.6, 0.8, 0.75])  # over the chairs' seats
SCREEN = box([0.5, 0.5, 1.0], [0.6, 0.02, 0.4], 0.3)


def targets(boxes):
    located = [Target(str(n), *[None] * 2, item, *[None] * 6) for n, item in enumerate(boxes)]
    return SceneTargets([*located, Alignment("lost", None, "failed")], True)


def decide(tmp_path, entries, boxes, scan=SCAN, **fields):
    path = tmp_path / "overrides.json"
    path.write_text(json.dumps({"format": 1, "scene": "room", "overrides": entries} | fields))
    return read_decisions(path, scan, targets(boxes))


def entry(where, model, scan=SCAN):
    return place_of(where, scan) | {"model": model, "scan_from_model": POSE}


@pytest.mark.parametrize("seed", range(20))
def test_entries_follow_renumbered_and_reshaped_objects_and_never_a_neighbour(tmp_path, seed):
    rng = np.random.default_rng(seed)
    file_from_scan = affine(Rotation.random(rng=rng).as_matrix() * 100)
    scan = replace(SCAN, file_from_scan=file_from_scan)
    boxes = [*CHAIRS, TABLE, SCREEN]
    *found, missing = rng.permutation(len(boxes))
    again = [
        box(
            boxes[n].center + rng.uniform(-0.02, 0.02, 3),
            boxes[n].size * rng.uniform(0.88, 1.12, 3),
            boxes[n].yaw + rng.uniform(-0.05, 0.05),
        ).quarter_turned(rng.integers(4))
        for n in found
    ]
    entries = [entry(item, f"{n}.obj", scan) for n, item in enumerate(boxes)]
    decisions, notes = decide(tmp_path, entries, again, scan)
    assert decisions == {str(id): (f"{n}.obj", POSE) for id, n in enumerate(found)}
    assert len(notes) == 1 and notes[0].startswith(f"Entry {missing + 1} of overrides.json")
    assert decide(tmp_path, [entries[missing]], again, scan)[0] == {}


def test_an_entry_is_not_applied_to_a_merged_or_split_object(tmp_path):
    both = box([0.26, 0, 0.45], [1.02, 0.5, 0.9])
    assert decide(tmp_path, [entry(CHAIRS[0], "a.obj")], [both])[0] == {}
    assert decide(tmp_path, [entry(both, "a.obj")], CHAIRS)[0] == {}


def test_one_of_two_overlapping_detections_can_be_rejected(tmp_path):
    double = box([0.03, 0, 0.45], [0.5, 0.5, 0.9])
    rejection = place_of(double, SCAN) | {"reject": True}
    assert decide(tmp_path, [rejection], [CHAIRS[0], double]) == ({"1": (None, None)}, [])


def test_the_later_of_two_entries_for_one_box_wins(tmp_path):
    entries = [entry(CHAIRS[0], "old.obj"), entry(CHAIRS[0], "chair\\new.obj")]
    decisions, notes = decide(tmp_path, entries, CHAIRS)
    assert decisions["0"].model == "chair/new.obj" and notes[0].startswith("Entry 1 ")


def test_a_box_is_written_as_in_an_objects_file(tmp_path):
    y_up = replace(SCAN, file_from_scan=upright_from("y").T)
    typed = {"center": [0.5, 0.4, -0.2], "size": [1.6, 0.7, 0.8], "reject": True}
    assert decide(tmp_path, [typed], [*CHAIRS, TABLE], y_up) == ({"3": (None, None)}, [])


def test_a_model_that_is_stored_turned_may_be_stretched_along_its_own_axes(tmp_path):
    sheared = affine(np.diag([0.7, 1.3, 1.0]) @ yaw_rotation(0.6), [1, 2, 3]).tolist()
    typed = HERE | {"model": "a.obj", "scan_from_model": sheared}
    assert decide(tmp_path, [typed], CHAIRS)[0]["0"].scan_from_model == sheared


def test_a_pose_typed_with_two_decimals_is_without_shear_and_a_sheared_one_refused():
    exact = affine(yaw_rotation(0.6) * [0.7, 1.3, 1.0], [1, 2, 3])
    pose = without_shear(Placement(0, exact.round(2)), "7").pose
    assert np.allclose(pose, exact, atol=0.006) and abs(pose[:, 0] @ pose[:, 1]) < 1e-12
    with pytest.raises(InputError, match="object 7 shears"):
        without_shear(Placement(0, exact @ affine(yaw_rotation(0.6))), "7")


def test_a_scene_without_objects_leaves_a_note(tmp_path):
    decisions, notes = decide(tmp_path, [HERE | {"reject": True, "note": "the bin"}], [])
    assert decisions == {} and "(the bin)" in notes[0]


@pytest.mark.parametrize(
    ("change", "fields", "message"),
    [
        ({"reject": True}, {"scene": "hall"}, "made for the scene 'hall'"),
        ({"reject": True}, {"format": 2, "new": 1}, "Upgrade"),
        ({"rejected": True}, {}, "Did you mean 'reject'"),
        ({}, {}, "give either"),
        ({"model": "a.obj"}, {}, "give either"),
        ({"model": "a.obj", "scan_from_model": POSE, "reject": True}, {}, "give either"),
        ({"model": "a.obj", "scan_from_model": np.transpose(POSE).tolist()}, {}, "row by row"),
        ({"model": "a.obj", "scan_from_model": np.diag([-1, 1, 1, 1]).tolist()}, {}, "mirrors"),
        ({"reject": True, "size": [1, 0, 1]}, {}, "size"),
        ({"reject": True, "center": [float("nan"), 0, 0]}, {}, "finite"),
    ],
)
def test_mistakes_are_named(tmp_path, change, fields, message):
    with pytest.raises(InputError, match=message) as error:
        decide(tmp_path, [HERE | change], CHAIRS, **fields)
    assert "overrides.json" in str(error.value)
