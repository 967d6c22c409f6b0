"""A user's round with `hocsearch`: check a bare scan, run it, correct an object, export."""

import json

import numpy as np
import pytest
import trimesh
from staging import model_points, staged
from test_pipeline import call, snakemake

from hocsearch.alignments import SceneAlignments

PLACES = {"chair": (-1.0, -0.8), "table": (0.6, 0.7)}
SIZES = {"chair": [0.5, 0.5, 0.9], "table": [1.3, 0.8, 0.75]}


@pytest.fixture(scope="module")
def folder(tmp_path_factory, room):
    """A mesh without labels, and another segmenter's predictions for it."""
    folder = tmp_path_factory.mktemp("commands")
    scan = staged([model_points(room.library, n, PLACES[n], SIZES[n], 25) for n in PLACES])._scan
    trimesh.Trimesh(*scan.mesh, process=False).export(folder / "room.ply")
    for instance in range(2):
        np.savetxt(folder / f"mask{instance}", scan.instance == instance, "%d")
    (folder / "predicted.txt").write_text("mask0 5 0.9\nmask1 7 0.8\nmask0 5 0.7\n")
    return folder


def run(folder, generated, *arguments):
    options = "--library", generated / "library", "--objects", "predicted.txt", "--out", "out"
    return call("hocsearch", "run", "room.ply", *options, *arguments, cwd=folder)


def test_predictions_are_fitted_exported_and_then_overridden(folder, generated):
    out = folder / "out"
    first = run(folder, generated, "--set", "export.formats=glb,mjcf")
    assert first.returncode == 0, first.stdout
    chair, table = SceneAlignments.read(out / "alignments.json").objects
    assert (chair.category, table.category, chair.support) == ("chair", "table", "floor")
    assert trimesh.load(out / "scene.glb").bounds[1, 1] == pytest.approx(0.9, abs=0.03)
    assert all((out / name).stat().st_size for name in ("report.html", "library.png", "scene.xml"))

    box = {"center": [*PLACES["chair"], 0.45], "size": SIZES["chair"], "yaw_degrees": 25}
    text = json.dumps({"format": 1, "scene": "room", "overrides": [box | {"reject": True}]})
    (out / "overrides.json").write_text(text)
    (out / "scene_mjcf/mine.txt").write_text("the user's")
    assert run(folder, generated).returncode == 0
    rejected, same = SceneAlignments.read(out / "alignments.json").objects
    assert rejected.status == "no_match" and rejected.overridden and same == table
    log = (out / ".hocsearch/snakemake.log").read_text()
    assert "rule scene:" in log and "rule search:" not in log
    assert (out / "overrides.json").read_text() == text
    assert not (out / "scene.glb").exists()  # It would still show the chair.
    assert [path.name for path in (out / "scene_mjcf").iterdir()] == ["mine.txt"]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--objects", "auto", "--set", "detect.checkpoint=gone.pth"], "thangvubk/SoftGroup"),
        (["--objects", "labels"], "has no labels"),
        (["--set", "export.formats=[frames]"], "no camera frames"),
    ],
)
def test_what_is_missing_is_said_before_any_work(folder, generated, arguments, cause):
    result = run(folder, generated, *arguments, "--out", "never")
    assert result.returncode == 1 and cause in result.stdout and not (folder / "never").exists()


def test_check_says_how_a_capture_is_read(room, tmp_path):
    result = call("hocsearch", "check", room.path, cwd=tmp_path)
    assert result.returncode == 0 and "frames" in result.stdout


def test_softgroup_runs_through_the_workflow_and_is_scored(generated, tmp_path):
    run = {"scans": str(generated / "scans"), "library": str(generated / "library")}
    run |= {"annotations": str(generated / "full_annotations.json"), "objects": "softgroup"}
    result = snakemake(tmp_path, {"runs": {"auto": run}}, "results/auto.json")
    assert result.returncode == 0, result.stdout
    report = json.loads((tmp_path / "results/auto.json").read_text())
    assert report["sources"] == {"softgroup": 1}
    assert report["instances"]["classes"]["chair"]["ap50"] > 0.6
    assert report["alignment"]["strict"]["instance"]["accuracy"] > 0.6
    assert "scene9000_00/report.html" in (tmp_path / "results/auto/index.html").read_text()
