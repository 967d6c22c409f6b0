import json
from dataclasses import replace

import harness
import numpy as np
import pytest
import trimesh
from scipy.spatial import cKDTree
from scipy.spatial.transform import Rotation

from hocsearch.alignments import Alignment, Alternative, SceneAlignments
from hocsearch.errors import InputError
from hocsearch.geometry.mesh import sample_surface
from hocsearch.geometry.transforms import affine
from hocsearch.library.read import read_mesh
from hocsearch.metrics.placed import Placed
from hocsearch.metrics.report import evaluate
from hocsearch.scan.annotations import read_annotations
from hocsearch.scan.read import read_scan

TABLE, CHAIR = "04379243", "03001627"
CENTER, HALF = np.array([0, 0.05, 0]), np.array([0.4, 0.25, 0.2])


def model(synset, name):
    return f"{synset}/{name}/models/model_normalized.obj"


def trs(translation, degrees):
    rotation = Rotation.from_euler("xyz", degrees, degrees=True).as_quat(scalar_first=True)
    return {"translation": translation, "rotation": rotation.tolist(), "scale": [1, 1, 1]}


@pytest.fixture(scope="module")
def room(tmp_path_factory):
    """A library, and annotations of a symmetric table and of two chairs 25 cm apart."""
    library = tmp_path_factory.mktemp("library")
    for path in (model(TABLE, "a"), model(CHAIR, "a"), model(CHAIR, "b")):
        (library / path).parent.mkdir(parents=True)
        trimesh.creation.box(bounds=[CENTER - HALF, CENTER + HALF]).export(library / path)
    common = {"id_cad": "a", "center": CENTER.tolist(), "bbox": HALF.tolist()}
    objects = [
        common | {"catid_cad": synset, "sym": f"__SYM_{sym}", "trs": trs([x, 0, 0], [0, 0, 0])}
        for synset, sym, x in [(TABLE, "ROTATE_UP_2", 3), (CHAIR, "NONE", 0), (CHAIR, "NONE", 0.25)]
    ]
    scene = {"id_scan": "s", "trs": trs([1, 2, 3], [-90, 0, 0]), "aligned_models": objects}
    (library / "annotations.json").write_text(json.dumps([scene]))
    return library, read_annotations(library / "annotations.json")["s"]


@pytest.fixture(scope="module")
def real(real_data):
    annotations = read_annotations(real_data / "scan2cad-sample/full_annotations.json")
    return real_data / "shapenet", annotations["scene0470_00"]


def predict(truth, change=None, **fields):
    matrix = truth.scan_from_model if change is None else truth.scan_from_model @ change
    exact = Alignment("0", truth.category, "ok", model=truth.model, scan_from_model=matrix.tolist())
    return replace(exact, **fields)


def score(scene, objects, missing=(), **settings):
    library, truths = scene
    results = {"s": SceneAlignments("s", objects, unmatched_labels={"radiator": 2})}
    defaults = {
        "library": library, "annotated_models": library, "library_up": "auto", "own_pool": True,
        "translation": 0.2, "rotation_degrees": 20, "scale": 0.2, "association_iou": 0.6,
        "points_per_cubic_metre": 25000, "top_k": [1, 5],
    }  # fmt: skip
    annotations = dict.fromkeys(["s", "not asked for", *missing], truths)
    report = evaluate(results | dict.fromkeys(missing), annotations, **defaults | settings)
    return json.loads(json.dumps(report, allow_nan=False))


def aligned(report):
    """Under the strict, ROCA, official and unshifted official protocols."""
    return [section["instance"]["aligned"] for section in report["alignment"].values()]


def test_a_half_turn_is_forgiven_only_for_the_symmetric_table(room):
    half_turn = affine(np.diag([-1.0, 1, -1]))
    report = score(room, [predict(truth, half_turn) for truth in room[1]])
    assert aligned(report) == [1, 1, 1, 1]
    strict = report["alignment"]["strict"]
    assert (strict["class_mean"], strict["precision"]) == pytest.approx((1 / 2, 1 / 3))
    assert report["objects"][1]["partner"]["rotation_degrees"] == pytest.approx(180)


def test_matching_is_one_to_one_and_not_greedy(room):
    _, first, second = room[1]
    between = predict(first, affine(np.eye(3), np.array([0.1, 0, 0])))
    report = score(room, [between, predict(first), predict(first)])
    assert aligned(report)[:2] == [2, 1]
    assert report["alignment"]["strict"]["false_positives"] == 1
    assert aligned(score(room, [predict(second, category="table")])) == [0, 0, 0, 0]


def test_missing_scenes_and_failed_objects_are_misses(room):
    table, first, _ = room[1]
    objects = [predict(table), predict(first), Alignment("2", "chair", "failed", "unseen")]
    report = score(room, objects, missing=["lost"], own_pool=False)
    assert list(report["alignment"]) == ["strict", "roca"]
    for section in report["alignment"].values():
        assert section["instance"] == {"accuracy": 2 / 6, "aligned": 2, "annotated": 6}
    assert report["scenes"]["missing"] == ["lost"]
    assert report["retrieval"]["top_k"]["5"] == 2 / 6
    assert (report["chamfer"]["pairs"], report["chamfer"]["unassociated"]) == (2, 4)
    assert report["unreached"]["objects"] == [{"scene": "s", "index": 2, "category": "chair"}]
    assert report["unreached"]["per_category"]["chair"]["requested_without_model"] == 1
    assert report["unmatched_labels"] == {"radiator": 2}


def test_another_model_of_the_class_fails_only_the_official_protocol(room):
    chair = room[1][1]
    runner_up = Alternative(chair.model, chair.scan_from_model.tolist(), 1.0)
    report = score(room, [predict(chair, model=model(CHAIR, "b"), alternatives=[runner_up])])
    assert aligned(report) == [1, 1, 0, 0]
    assert report["retrieval"]["top_k"] == {"1": 0, "5": 1 / 3}


def test_open_protocols_ignore_a_models_units_origin_and_up_axis(room, tmp_path):
    table = room[1][0]
    off_from_obj = affine(40 * Rotation.from_euler("x", 90, degrees=True).as_matrix(), 7)
    mesh = trimesh.load_mesh(room[0] / table.model).apply_transform(off_from_obj)
    mesh.export(tmp_path / "table.off")
    placed = predict(table, np.linalg.inv(off_from_obj), model="table.off")
    report = score(room, [placed], library=tmp_path)
    assert aligned(report) == [1, 1, 0, 0]
    assert report["objects"][0]["associated"]["iou"] == pytest.approx(1)


@pytest.mark.parametrize("degrees", [90, 180, 30])
def test_a_library_that_faces_another_way_scores_as_shapenet_does(real, tmp_path, degrees):
    chair = next(truth for truth in real[1] if truth.category == "chair")
    off_from_obj = affine(
        40 * Rotation.from_euler("xz", [90, degrees], degrees=True).as_matrix(), 7
    )
    vertices, faces = read_mesh(real[0] / chair.model)
    trimesh.Trimesh(vertices, faces).apply_transform(off_from_obj).export(tmp_path / "a.off")
    right, backwards = (
        [predict(chair, turn @ np.linalg.inv(off_from_obj), model="a.off")]
        for turn in (np.eye(4), affine(np.diag([-1.0, 1, -1])))
    )
    scene, given = (real[0], [chair]), {"library": tmp_path, "points_per_cubic_metre": 100}
    assert aligned(score(scene, right, **given))[:2] == [1, 1]
    assert aligned(score(scene, backwards, **given))[:2] == [0, 0]
    blind = score(scene, right, annotated_models=tmp_path, **given)["alignment"]["strict"]
    assert blind["instance"]["aligned"] == 1 and "front is unknown" in blind["protocol"]


def test_figures_with_nothing_to_average_are_null(room, tmp_path):
    assert score(room, [])["alignment"]["strict"]["precision"] is None
    chamfer = score(room, [predict(room[1][0])], annotated_models=tmp_path)["chamfer"]
    assert (chamfer["metres"], chamfer["annotated_model_missing"]) == (None, 1)


def test_another_json_file_is_not_taken_for_annotations(tmp_path):
    (tmp_path / "a.json").write_text('{"scene0000_00": {}}')
    with pytest.raises(InputError, match="full_annotations"):
        read_annotations(tmp_path / "a.json")


def test_real_annotations_lie_on_the_scan(real, real_data):
    scan = cKDTree(
        read_scan(
            real_data / "scan2cad-sample/scans/scene0470_00", harness.settings().scan
        ).mesh.vertices
    )
    for truth in real[1]:
        points = sample_surface(
            Placed(predict(truth), real[0], "y").mesh, 1000, np.random.default_rng(0)
        )
        assert np.median(scan.query(points)[0]) < 0.05
        assert truth.box.contains(points, margin=1e-4).all()
        assert truth.box.rotation[2, 2] > np.cos(np.radians(5))


def test_real_truth_scores_fully_except_against_the_centre_shift(real):
    report = score(real, [predict(truth) for truth in real[1]])
    assert aligned(report) == [7, 7, 7, 5]
    assert report["retrieval"]["top_k"] == {"1": 1, "5": 1}
    assert report["chamfer"]["metres"] == report["chamfer"]["floor"]["metres"] < 0.04


def test_real_scale_errors_cancel_except_in_the_strict_protocol(real):
    stretch = affine(np.diag([1.5, 1, 0.5]))
    assert aligned(score(real, [predict(truth, stretch) for truth in real[1]]))[:3] == [0, 7, 7]


def test_real_poses_with_other_model_ids_score_nothing_officially(real):
    library, truths = real
    used = {truth.model for truth in truths}
    objects = []
    for truth in truths:
        pool = {
            path.relative_to(library).as_posix() for path in library.glob(model(truth.synset, "*"))
        }
        objects.append(predict(truth, model=min(pool - used)))
    assert aligned(score(real, objects))[1:] == [7, 0, 0]


def test_a_scan_in_centimetres_is_scored_in_metres(room):
    library, truths = room
    to_file = affine(np.eye(3) * 100)
    truth = truths[1]
    in_file = replace(
        truth,
        scan_from_model=to_file @ truth.scan_from_model,
        box=truth.box.from_matrix(to_file @ truth.box.matrix),
    )
    result = SceneAlignments("s", [predict(in_file, affine(np.eye(3), [0.05, 0, 0]))], unit=0.01)
    places = {"library": library, "annotated_models": library, "library_up": "auto"}
    limits = harness.settings().metrics.model_dump()
    report = evaluate({"s": result}, {"s": [in_file]}, own_pool=False, **places, **limits)
    assert report["objects"][0]["partner"]["translation"] == pytest.approx(0.05)


def test_a_z_up_obj_that_stands_upright_is_not_taken_for_y_up(tmp_path):
    trimesh.creation.box([0.4, 0.5, 0.9]).export(tmp_path / "chair.obj")
    found = Alignment("0", "chair", "ok", model="chair.obj", scan_from_model=np.eye(4).tolist())
    assert Placed(found, tmp_path, "auto").box.size == pytest.approx([0.4, 0.5, 0.9])
