"""The documented Python calls."""

import gc
import json
import weakref

import numpy as np
import pytest
import trimesh
from staging import model_points, on_a_floor, staged

import hocsearch
from hocsearch.geometry.boxes import Box
from hocsearch.objects import surface
from hocsearch.pipeline.jobs import scan as scan_job
from hocsearch.softgroup import segment

SIZE = np.array([0.5, 0.55, 0.95])


@pytest.fixture(scope="module")
def library(generated):
    return hocsearch.open_library(str(generated / "library"))


@pytest.fixture(scope="module")
def chair(room):
    return model_points(room.library, "chair", (0.4, -0.3), SIZE, 37, number=5)


def bounds_error(library, found, points):
    vertices = library.placed_mesh(found).vertices
    placed, true = (Box.around(each, np.radians(37)).corners for each in (vertices, points))
    return np.abs(placed - true).max()


def test_an_instance_without_a_label_turned_37_degrees_is_found_in_the_whole_library(
    library, chair
):
    (found,) = hocsearch.fit_scan(staged([chair]), library).objects
    assert found.category == "chair" and bounds_error(library, found, chair) < 0.03


def test_one_object_in_a_y_up_cloud_in_millimetres_comes_back_in_those_coordinates(library, chair):
    to_file = 1000 * np.array([[1, 0, 0], [0, 0, 1], [0, -1, 0]])
    settings = {"scan": {"up": "y", "units": "mm"}}
    scan = hocsearch.scan_from_arrays(on_a_floor([chair])[0] @ to_file.T, settings=settings)
    box = Box.around(chair @ to_file.T)
    found = hocsearch.fit_object(scan, library, center=box.center, size=box.size, category="Chairs")
    placed = Box.around(library.placed_mesh(found).vertices)
    assert np.abs(placed.corners - box.corners).max() < 30 and found.confidence > 0.5


def test_a_scan_is_read_and_searched_for_objects_once_until_it_changes(
    library, tmp_path, monkeypatch
):
    def run(shift):
        trimesh.PointCloud(staged([])._scan.mesh.vertices + shift).export(tmp_path / "room.ply")
        scan = hocsearch.load_scan(tmp_path / "room.ply", settings={"scan.up": "z"})
        return hocsearch.fit_scan(scan, library, "softgroup")

    calls = []
    for module, name in ((scan_job, "read_scan"), (segment, "segmentation")):
        work = getattr(module, name)
        monkeypatch.setattr(module, name, lambda *a, work=work: calls.append(work) or work(*a))
    assert run(0) == run(0) and len(calls) == 2
    run(0.1)
    assert len(calls) == 4


def test_a_scan_is_measured_once_for_all_its_objects_and_then_let_go(library, chair, monkeypatch):
    cuts, cut = [], surface.cut_into_patches
    monkeypatch.setattr(surface, "cut_into_patches", lambda mesh: cuts.append(1) or cut(mesh))
    scan, box = staged([chair]), Box.around(chair)
    for size in (box.size, box.size + 0.01):
        assert hocsearch.fit_object(scan, library, center=box.center, size=size).model
    held = weakref.ref(surface.measured(scan._scan))
    del scan
    gc.collect()
    assert len(cuts) == 1 and held() is None


def test_a_bare_floor_gives_an_empty_result_that_says_why(library):
    result = hocsearch.fit_scan(staged([]), library, "softgroup")
    assert result.objects == [] and result.source == "softgroup"
    assert "Counts after each step" in " ".join(result.notes)
    assert result.notes[-1].startswith("NOTHING WAS PLACED") and "causes" in result.notes[-1]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"points": np.zeros((5, 2))}, "`points` holds float64 of shape"),
        ({"faces": [[0, 1, 9]]}, "indices from 0 to 4"),
        ({"instances": [0, 1]}, "`instances`"),
        ({"instances": [0] * 5, "labels": {3: "chair"}}, "instance 3"),
        ({"settings": {"scan.upp": "z"}}, "Did you mean 'up'"),
        ({"settings": {"library.up": "z"}}, "Give it to open_library"),
    ],
)
def test_bad_arguments_are_named(arguments, cause):
    with pytest.raises(hocsearch.InputError, match=cause):
        hocsearch.scan_from_arrays(**{"points": np.eye(5, 3)} | arguments)


def test_paths_or_swapped_arguments_are_named_where_loaded_things_belong(library):
    with pytest.raises(hocsearch.InputError, match=r"`scan` is a CadLibrary\. Give what load_scan"):
        hocsearch.fit_scan(library, staged([]))
    for call in (hocsearch.fit_scan, hocsearch.retrieve):
        with pytest.raises(hocsearch.InputError, match=r"`library` is a str\. Give what open_lib"):
            call(staged([]), "my_models")


def test_alignments_of_the_first_release_open_whole(tmp_path):
    matrix = np.eye(4).tolist()
    item = {"id": "7", "category": "chair", "status": "ok", "reason": None, "label": "stool"}
    item |= {"model": "a.obj", "scan_from_model": matrix, "loss": 0.2, "evaluations": 5}
    item["alternatives"] = [{"model": "b.obj", "scan_from_model": matrix, "loss": 0.3}]
    old = {"format": 1, "scene": "s", "objects": [item], "views": "virtual", "device": "cpu"}
    old |= {"unmatched_labels": {"door": 2}, "notes": ["a note"]}
    (tmp_path / "old.json").write_text(json.dumps(old))
    hocsearch.SceneAlignments.read(f"{tmp_path}/old.json").write(f"{tmp_path}/new.json")
    new = json.loads((tmp_path / "new.json").read_text())
    assert item.items() <= new.pop("objects")[0].items()
    assert (old | {"objects": None}).items() <= (new | {"objects": None}).items()


@pytest.mark.parametrize("text", ["[]", '{"objects": []}', '{"format": 1, "objects": [{}]}'])
def test_another_json_file_is_not_taken_for_alignments(tmp_path, text):
    (tmp_path / "other.json").write_text(text)
    with pytest.raises(hocsearch.InputError, match=r"other\.json is not as hocsearch writes"):
        hocsearch.SceneAlignments.read(tmp_path / "other.json")
