"""The scene stage, on rooms built from library models and on searches with planted faults."""

from dataclasses import replace
from types import SimpleNamespace

import harness
import numpy as np
import pytest
import trimesh
from scipy.optimize import linprog

from hocsearch.alignments import Alignment, SceneAlignments
from hocsearch.errors import InputError
from hocsearch.geometry.boxes import Box
from hocsearch.geometry.mesh import Mesh
from hocsearch.geometry.transforms import affine, transform, yaw_rotation
from hocsearch.kernels.device import Cpu
from hocsearch.library.read import read_mesh
from hocsearch.objects.requests import from_labels
from hocsearch.objects.types import SceneTargets
from hocsearch.scan.types import Scan
from hocsearch.scene import evidence
from hocsearch.scene.confidence import confidence, doubts
from hocsearch.scene.contact import crosses
from hocsearch.scene.matching import chance_of_kind, mismatch
from hocsearch.scene.measures import measure
from hocsearch.scene.misfit import Misfit
from hocsearch.scene.revise import revise
from hocsearch.scene.types import Decision
from hocsearch.search.library import Library

SMALL = "objects.views=8", "objects.pixels=96", "search.iterations=20"
FLOOR = 0.07
FILE_FROM_SCAN = affine(np.array([[1.0, 0, 0], [0, 0, 1], [0, -1, 0]]), np.array([3.0, 0, -2]))
SHAPES = {  # boxes in the unit box, as their low and high corners in tenths
    "chair/plain": [(0, 0, 4, 10, 10, 5), (0, 0, 5, 10, 1, 10), (4, 4, 0, 6, 6, 4)],
    "chair/arms": [
        *[(0, 0, 4, 10, 10, 5), (0, 0, 5, 10, 1, 10)],
        *[(0, 0, 0, 1, 10, 8), (9, 0, 0, 10, 10, 8)],
    ],
    "table/ends": [(0, 0, 9.5, 10, 10, 10), (0, 0, 0, 0.5, 10, 9.5), (9.5, 0, 0, 10, 10, 9.5)],
    "cabinet/box": [(0, 0, 0, 10, 10, 10)],
    "display/flat": [(0, 4, 3, 10, 6, 10), (4, 4, 1, 6, 6, 3), (2, 0, 0, 8, 10, 1)],
}
SIZES = {
    "chair": (0.5, 0.5, 0.9),
    "table": (1.4, 0.8, 0.75),
    "cabinet": (0.8, 0.4, 0.6),
    "display": (0.5, 0.2, 0.4),
}


def shape(name):
    """At its true size, in metres, standing on the origin."""
    parts = [trimesh.creation.box(bounds=np.reshape(part, (2, 3)) / 10) for part in SHAPES[name]]
    mesh = trimesh.util.concatenate(parts).apply_translation([-0.5, -0.5, 0])
    return mesh.apply_scale(SIZES[name.split("/")[0]])


def at(x, y, z=0.0, degrees=0.0, scale=1.0):
    return affine(yaw_rotation(np.radians(degrees)) * scale, np.array([x, y, z + FLOOR]))


ROOM = {  # id: the model and its true pose
    "0": ("table/ends", at(0, 0)),
    "1": ("chair/plain", at(0, -0.5)),  # under the table
    "2": ("chair/plain", at(1.6, -1, degrees=70)),
    "3": ("chair/plain", at(-1.6, -1, degrees=200)),  # Half of it is not scanned.
    "4": ("chair/arms", at(0, -1.9, degrees=30)),
    "5": ("display/flat", at(0.2, 0.1, 0.75)),
    "6": ("cabinet/box", at(-1, 1.8, 1.3)),  # on the wall
    "7": ("display/flat", at(1.5, 1.8, 0.9, scale=1.5)),  # on a counter that has no label
    "8": ("cabinet/box", at(-2, 0.5, scale=np.array([1, 1.5, 2]))),
    "9": ("cabinet/box", at(-1.2, 0.5, scale=np.array([0.9, 1.5, 1.4]))),
}
FOUND = {  # where the search is to have gone wrong
    "0": ("table/ends", at(0, 0, 0.03, scale=np.array([1, 1, 0.96]))),
    "1": ("chair/plain", at(0, -0.5, -0.02)),
    "3": ("chair/arms", at(-1.55, -1.05, degrees=290, scale=np.array([1, 0.6, 1]))),
    "5": ("display/flat", at(0.2, 0.1, 0.78)),
    "6": ("cabinet/box", at(-1, 1.75, 1.3)),
    "9": ("cabinet/box", at(-1.27, 0.5, scale=np.array([0.95, 1.45, 1.4]))),
}


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    folder = tmp_path_factory.mktemp("shapes")
    for name in SHAPES:
        (folder / name).parent.mkdir(exist_ok=True)
        shape(name).export(folder / f"{name}.ply")
    meshes = [shape(name).apply_transform(pose) for name, pose in ROOM.values()]
    meshes[3] = meshes[3].subdivide_to_size(0.08)
    meshes[3].update_faces(meshes[3].triangles_center[:, 0] > -1.6)
    meshes.append(trimesh.creation.box(bounds=[(0.8, 1.4, FLOOR), (2.2, 2, FLOOR + 0.9)]))
    for corners in (
        [(-3.5, -3.5, 0), (3.5, -3.5, 0), (3.5, 2, 0), (-3.5, 2, 0)],
        [(-3.5, 2, 0), (3.5, 2, 0), (3.5, 2, 2.5), (-3.5, 2, 2.5)],
    ):
        meshes.append(trimesh.Trimesh(np.add(corners, (0, 0, FLOOR)), [(0, 1, 2), (0, 2, 3)]))
    meshes = [mesh.subdivide_to_size(0.15, max_iter=20) for mesh in meshes]
    whole = trimesh.util.concatenate(meshes)
    instance = np.repeat(np.arange(len(meshes)), [len(mesh.vertices) for mesh in meshes])
    labels = {int(id): name.split("/")[0] for id, (name, _) in ROOM.items()}
    mesh = Mesh(np.array(whole.vertices), np.array(whole.faces))
    scan = Scan("room", mesh, None, instance, labels, FILE_FROM_SCAN)
    library = Library(harness.manifest_of(folder), Cpu())
    targets = harness.targets_of(scan, None, from_labels(scan), library, harness.settings(*SMALL))
    return SimpleNamespace(library=library, scan=scan, targets=targets)


def searched(id, name, pose):
    matrix = (FILE_FROM_SCAN @ pose).tolist()
    return Alignment(id, name.split("/")[0], "ok", None, None, f"{name}.ply", matrix, 0.5)


def revised(built, *assignments, found=FOUND, decisions=None, only=ROOM, threads=1):
    chosen = harness.settings(*SMALL, *assignments)
    items = [searched(id, *(ROOM | found)[id]) for id in only]
    scene = SceneTargets([target for target in built.targets if target.id in only], True)
    result = revise(
        *(built.library, built.scan, scene, SceneAlignments("room", items), decisions or {}),
        *(chosen.scene, chosen.search, chosen.refine, threads),
    )
    return {item.id: item for item in result.objects}


def placed(built, item):
    """Its mesh as a user would place it: from the model's file."""
    vertices, faces = read_mesh(built.library.folder / item.model)
    pose = np.linalg.inv(FILE_FROM_SCAN) @ item.scan_from_model
    return trimesh.Trimesh(transform(pose, vertices), faces, process=False)


def heading(item):
    return np.degrees(Box.from_matrix(np.linalg.inv(FILE_FROM_SCAN) @ item.scan_from_model).yaw)


@pytest.fixture(scope="module")
def result(built):
    return revised(built)


def test_twins_repair_a_half_hidden_chair_and_another_chair_stays_apart(built, result):
    assert result["1"].group and {result[id].group for id in "123"} == {result["1"].group}
    assert [item.id for item in result.values() if item.group] == ["1", "2", "3"]
    assert [result[id].model for id in "1234"] == [*["chair/plain.ply"] * 3, "chair/arms.ply"]
    scales = [np.linalg.norm(np.array(result[id].scan_from_model)[:3, :3], axis=0) for id in "123"]
    assert np.ptp(scales, axis=0).max() < 1e-9
    truth = shape("chair/plain").apply_transform(ROOM["3"][1])
    assert np.abs(placed(built, result["3"]).bounds - truth.bounds).max() < 0.03
    assert abs(heading(result["3"]) % 360 - 200) < 5
    assert [other.model for other in result["3"].alternatives] == ["chair/arms.ply"]


def test_each_rests_on_what_carries_it(built, result):
    bounds = {id: placed(built, item).bounds for id, item in result.items()}
    for id in "0123489":
        assert result[id].support == "floor"
        assert bounds[id][0, 2] == pytest.approx(FLOOR, abs=1e-3)
    assert (result["5"].support, result["5"].supported_by) == ("object", "0")
    assert bounds["5"][0, 2] == pytest.approx(bounds["0"][1, 2], abs=1e-3)
    assert result["6"].support == "wall" and bounds["6"][1, 1] == pytest.approx(2, abs=5e-3)
    assert bounds["6"][0, 2] == pytest.approx(FLOOR + 1.3)
    assert result["7"].support is None
    assert result["7"].scan_from_model == searched("7", *ROOM["7"]).scan_from_model


def test_crossing_cabinets_part_and_a_chair_stays_under_its_table(built, result):
    bounds = {id: placed(built, item).bounds for id, item in result.items()}
    assert 0 < bounds["9"][0, 0] - bounds["8"][1, 0] < 0.03
    assert bounds["1"][1, 1] > bounds["0"][0, 1] + 0.1
    assert not any("overlaps" in item.flags for item in result.values())


def test_a_false_twin_keeps_its_own_model(built, monkeypatch):
    move = (ROOM["8"][1][:3, 3] - ROOM["9"][1][:3, 3]).tolist()
    match = affine(np.eye(3), np.array(move)).tolist(), 0.0
    monkeypatch.setattr("hocsearch.scene.groups.compare", lambda *_: match)
    after = revised(built, "scene.support=false", found={}, only=("8", "9"))
    assert after["9"].group is None
    assert after["9"].scan_from_model == searched("9", *ROOM["9"]).scan_from_model


def test_a_display_that_looks_like_a_chairs_back_does_not_become_a_chair(built, monkeypatch):
    back = ROOM["4"][1] @ affine(np.eye(3), np.array([0, -0.22, 0.5]))
    match = (back @ np.linalg.inv(ROOM["5"][1])).tolist(), 0.0
    monkeypatch.setattr("hocsearch.scene.groups.compare", lambda *_: match)
    monkeypatch.setattr("hocsearch.scene.groups.LEAST_SEEN", 0)
    unnamed = [replace(target, category=None) for target in built.targets]
    built = SimpleNamespace(**vars(built) | {"targets": unnamed})
    after = revised(built, "scene.support=false", found={}, only=("4", "5"))
    assert (after["5"].model, after["5"].group) == ("display/flat.ply", None)


def test_a_wrong_model_gives_way_and_its_well_fitted_neighbour_stays(built):
    bloated = {"9": ("cabinet/box", at(-1.31, 0.5, scale=np.array([1.175, 0.6, 1.4])))}
    after = revised(built, "scene.groups=false", found=bloated, only=("8", "9"))
    assert after["8"].scan_from_model == searched("8", *ROOM["8"]).scan_from_model
    assert placed(built, after["9"]).bounds[0, 0] > placed(built, after["8"]).bounds[1, 0]


def test_a_hopeless_model_that_runs_through_a_likelier_one_is_withdrawn(built, monkeypatch):
    monkeypatch.setattr("hocsearch.scene.matching.VOUCHED_MISMATCH", np.inf)
    monkeypatch.setattr("hocsearch.scene.revise.HOPELESS", 0.5)
    found = {"9": ("cabinet/box", at(-1.7, 0.5, degrees=45, scale=np.array([1, 4.5, 1])))}
    kept = revised(built, "scene.no_match=false", found=found, only="89")
    assert kept["9"].confidence < 0.5 and all("overlaps" in kept[id].flags for id in "89")
    after = revised(built, found=found, only="89")
    assert after["9"].status == "no_match" and "runs through" in after["9"].reason
    assert after["8"].status == "ok" and "overlaps" not in after["8"].flags
    assert revised(built, found=found, only="9")["9"].status == "ok"


def test_a_wall_trims_what_is_behind_it_but_takes_no_model_off_its_points(built, monkeypatch):
    too_deep = {"6": ("cabinet/box", at(-1, 1.87, 1.3, scale=np.array([1, 1.35, 1])))}
    bounds = placed(built, revised(built, found=too_deep, only="6")["6"]).bounds
    assert bounds[:, 1] == pytest.approx([1.6, 2], abs=5e-3)
    monkeypatch.setattr(evidence, "OPEN_WALL", 2)  # as if no camera had seen through it
    cutting = np.array([[1, 1, 2.0]]) / np.sqrt(2)  # 14 cm off one corner
    built = SimpleNamespace(**vars(built) | {"targets": [replace(built.targets[8], walls=cutting)]})
    after = revised(built, only="8")["8"]
    assert np.allclose(after.scan_from_model, searched("8", *ROOM["8"]).scan_from_model, atol=1e-3)


def test_a_plane_that_the_cameras_saw_through_is_no_wall(built):
    target, chosen = built.targets[6], harness.settings(*SMALL)
    context = evidence.Context(built.library, built.scan, chosen.search, chosen.refine, None)
    real, in_the_air = [0, -1, 2], [1, 0, 1.6]
    target = replace(target, walls=np.array([real, in_the_air]))
    assert evidence.Evidence(context, target, "cabinet").walls.tolist() == [real]


def test_reported_losses_are_exact(built, result):
    moved = [target for target in built.targets[:4] if result[target.id].loss != 0.5]
    assert len(moved) >= 3  # One may keep the pose, and so the made-up loss, of `searched`.
    for target in moved:
        problem = harness.problem_of(built.scan, target, built.library, harness.settings(*SMALL))
        item = result[target.id]
        model = problem.pool.names.index(item.model)
        pose = np.linalg.inv(FILE_FROM_SCAN) @ item.scan_from_model
        pose = pose @ np.linalg.inv(problem.pool.unit_from_file[model])
        assert item.loss == pytest.approx(
            problem.objective.losses(np.array([model]), pose[None])[0]
        )


def test_switched_off_it_only_grades(built):
    result = revised(built, "scene.enabled=false")
    for id, item in result.items():
        assert replace(item, confidence=None, flags=[]) == searched(id, *(ROOM | FOUND)[id])
    assert result["3"].confidence < 0.5 < 0.8 < result["2"].confidence


def test_flags_name_what_the_scan_leaves_open(built):
    found = {"3": ("chair/plain", at(-1.6, -1, degrees=200, scale=np.array([1.6, 1, 1])))}
    result = revised(built, "scene.enabled=false", found=found, only="238")
    assert result["2"].flags == [] and "ambiguous_heading" not in result["8"].flags
    assert "unobserved_width" in result["3"].flags and "unobserved_height" not in result["3"].flags
    found = {"8": ("chair/arms", at(-2, 0.5, scale=np.array([1.6, 1.2, 1.33])))}
    built = SimpleNamespace(**vars(built) | {"targets": [replace(built.targets[8], category=None)]})
    assert (
        "ambiguous_heading"
        in revised(built, "scene.enabled=false", found=found, only="8")["8"].flags
    )


def test_a_side_is_surer_where_the_floor_beside_it_was_scanned(built):
    mesh, target = built.scan.mesh, built.targets[8]  # It spans x from -2.4 to -1.6.
    x, _, z = mesh.vertices[mesh.faces].mean(axis=1).T
    cut = replace(built.scan, mesh=mesh._replace(faces=mesh.faces[(x > -2.45) | (z > 0.1)]))
    chosen, grounds, confidences = harness.settings(*SMALL), [], []
    for scan in (built.scan, cut):
        context = evidence.Context(built.library, scan, chosen.search, chosen.refine, None)
        seen = evidence.Evidence(context, target, "cabinet")
        placed = seen.placement("cabinet/box.ply", FILE_FROM_SCAN @ ROOM["8"][1])
        measures = measure(seen, placed, [])
        grounds.append(measures.ground)
        confidences.append(confidence(doubts(Misfit(*[0] * 7), measures, seen, False)))
    assert grounds[0] == [1, 1, 1, 1] and sorted(grounds[1])[1:] == [1, 1, 1]
    assert min(grounds[1]) < 0.5 and confidences[1] < confidences[0]


def test_a_model_that_is_nothing_like_the_object_is_no_match(built):
    built = SimpleNamespace(**vars(built) | {"targets": [replace(built.targets[0], category=None)]})
    found = {"0": ("chair/arms", at(0, 0, scale=np.array([2.8, 1.6, 1.6])))}
    item = revised(built, found=found, only="0")["0"]
    assert (item.status, item.model, item.scan_from_model) == ("no_match", None, None)
    assert "size" in item.reason and item.alternatives[0].model == "chair/arms.ply"
    assert revised(built, "scene.no_match=false", found=found, only="0")["0"].status == "ok"
    assert revised(built, only="0")["0"].status == "ok"


def test_the_kind_is_in_doubt_only_where_no_label_names_it(built):
    named = evidence.Evidence(None, built.targets[8], "cabinet")
    unnamed = evidence.Evidence(None, replace(built.targets[8], category=None), None)
    close, poor, gross = (Misfit(*[share] * 5, 0, 0) for share in (0.02, 0.4, 0.7))
    assert [bool(mismatch(each, unnamed)) for each in (close, poor, gross)] == [False, False, True]
    assert chance_of_kind(gross, unnamed) < 0.5 < chance_of_kind(poor, unnamed) < 0.9
    assert chance_of_kind(close, unnamed) > 0.99 and chance_of_kind(poor, named) == 1


def test_decisions_stand_and_redo_only_their_objects(built, result, monkeypatch):
    rendered, observe = set(), evidence.observe
    monkeypatch.setattr(evidence, "observe", lambda m, t: rendered.add(t.id) or observe(m, t))
    backwards = searched("2", "chair/arms", at(1.6, -1, degrees=250))
    decisions = {
        "2": Decision(*(backwards.model, backwards.scan_from_model)),
        "4": Decision(None, None),
    }
    decided = revised(built, decisions=decisions)
    assert rendered == {"2"}
    assert (decided["2"].model, decided["2"].group) == ("chair/arms.ply", None)
    assert np.allclose(
        *(np.array(each.scan_from_model)[:3, :3] for each in (decided["2"], backwards))
    )
    assert (decided["4"].status, decided["4"].model) == ("no_match", None)
    assert [id for id in ROOM if decided[id].overridden] == ["2", "4"]
    assert [id for id in ROOM if decided[id] != result[id]] == ["2", "4"]


def test_impossible_decisions_are_refused(built):
    with pytest.raises(InputError, match=r"chair/gone\.ply"):
        revised(built, decisions={"2": Decision("chair/gone.ply", np.eye(4).tolist())}, only="2")
    with pytest.raises(InputError, match="mirrors"):
        mirror = np.diag([-1.0, 1, 1, 1]).tolist()
        revised(built, decisions={"2": Decision("chair/arms.ply", mirror)}, only="2")


def test_objects_that_failed_take_decisions_and_a_lacking_kind_is_no_match(built):
    chosen, wanted = harness.settings(*SMALL), searched("2", *ROOM["2"])
    failed = [Alignment(id, None, "failed", "Why.", id) for id in ("sofa", "sfoa", "x", "2")]
    decisions = dict.fromkeys(("x", "2"), Decision(wanted.model, wanted.scan_from_model))
    result = revise(
        *(built.library, built.scan, SceneTargets([*failed[:3], built.targets[2]], True)),
        *(
            SceneAlignments("room", failed),
            decisions,
            chosen.scene,
            chosen.search,
            chosen.refine,
            1,
        ),
    ).objects
    assert [item.status for item in result] == ["no_match", "failed", "ok", "ok"]
    assert result[2].scan_from_model == wanted.scan_from_model and result[3].support == "floor"


def test_a_fixed_scale_is_kept(built):
    fixed = Library(harness.manifest_of(built.library.folder, "fixed"), Cpu())
    found = {"0": ("table/ends", at(0, 0, 0.03)), "5": FOUND["5"]}
    built = SimpleNamespace(**vars(built) | {"library": fixed})
    for item in revised(built, found=found, only="0125").values():
        assert np.linalg.norm(np.array(item.scan_from_model)[:3, :3], axis=0) == pytest.approx(1)
        assert item.support == ("object" if item.id == "5" else "floor")


def test_threads_change_nothing_and_each_object_is_rendered_once(built, result, monkeypatch):
    monkeypatch.setattr(evidence.Context, "key", "nothing is stored under this")
    rendered, observe = [], evidence.observe
    monkeypatch.setattr(evidence, "observe", lambda m, t: rendered.append(t.id) or observe(m, t))
    assert revised(built, threads=3) == result
    assert sorted(rendered) == list(ROOM)


def test_triangles_cross_when_a_linear_program_finds_a_common_point():
    rng, answers = np.random.default_rng(0), []
    for a, b in rng.normal(size=(60, 2, 3, 3)):
        rows = np.vstack([np.hstack([a.T, -b.T]), np.repeat(np.eye(2), 3, axis=1)])
        answers.append(linprog(np.zeros(6), A_eq=rows, b_eq=[0, 0, 0, 1, 1]).success)
        assert crosses(a[None], b[None]) == answers[-1]
    assert 5 < sum(answers) < 55
