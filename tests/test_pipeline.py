"""The product through its two front doors: `hocsearch run` and `snakemake`."""

import fcntl
import hashlib
import json
import os
import shutil
import subprocess
import sys

import harness
import numpy as np
import pytest
import trimesh
from commands import call, snakemake
from typer.testing import CliRunner

from hocsearch import store
from hocsearch.alignments import SceneAlignments
from hocsearch.cli import app
from hocsearch.geometry.boxes import Box
from hocsearch.geometry.transforms import transform
from hocsearch.library.read import read_mesh
from hocsearch.metrics.placed import Placed
from hocsearch.metrics.pose import SCAN2CAD_LIMITS, benchmark_errors, within
from hocsearch.pipeline.config import PROJECT, default_config
from hocsearch.scan.annotations import read_annotations


def test_scannet_val_says_what_it_needs_and_never_substitutes(tmp_path, generated):
    output = snakemake(tmp_path, {"preset": None}, "results/scannet_val.json").stdout
    assert "data/scannet/scans" in output and "shapenet.org" in output and "Traceback" not in output
    assert len(default_config().runs["scannet_val"].categories) == 29
    shutil.copytree(
        generated / "scans", tmp_path / "scans", ignore=shutil.ignore_patterns("*.sens")
    )
    paths = {
        "scans": "scans",
        "scenes": ["scene9000_00", "scene9001_00"],
        "library": str(generated / "library"),
        "annotations": str(generated / "full_annotations.json"),
        "categories": ["chair"],
        "objects": "labels",
    }
    result = snakemake(tmp_path, {"runs": {"scannet_val": paths}}, "results/scannet_val.json")
    assert result.returncode and not list(tmp_path.glob("results/*/logs"))
    assert "neither a .sens" in result.stdout and "scene9001_00 does not exist" in result.stdout


def test_own_pools_give_the_official_figure_and_a_broken_scene_counts_as_misses(
    tmp_path, generated
):
    shutil.copytree(generated / "scans", tmp_path / "scans")
    (tmp_path / "scans/broken").mkdir()
    (tmp_path / "scans/broken/broken_vh_clean_2.ply").write_text("not a mesh")
    (tmp_path / "scans/headless").mkdir()
    (tmp_path / "scans/headless/room.ply").write_text("ply\nformat asc")
    (scene,) = json.loads((generated / "full_annotations.json").read_text())
    scene["aligned_models"] = scene["aligned_models"][:3]
    (tmp_path / "truth.json").write_text(json.dumps([scene, scene | {"id_scan": "broken"}]))
    run = {"scans": "scans", "library": str(generated / "library"), "annotations": "truth.json"}
    run |= {
        "objects": "annotations",
        "own_pool": True,
        "settings": {"search": {"strategy": "rerank"}, "export": {"formats": ["scan2cad"]}},
    }
    result = snakemake(tmp_path, {"runs": {"pool": run}}, "results/pool.json")
    assert result.returncode and "broken_vh_clean_2.ply" in result.stdout
    report = json.loads((tmp_path / "results/pool.json").read_text())
    assert report["failed_scenes"] == ["broken", "headless"]
    assert "no whole header" in report["failures"]["headless"]
    assert list(read_annotations(tmp_path / report["merged_annotations"]["file"])) == [
        "scene9000_00"
    ]
    assert str(tmp_path / "truth.json") in report["provenance"]["files"]
    assert 0.35 < report["alignment"]["official"]["instance"]["accuracy"] <= 0.5


def test_a_rerun_over_damaged_files_equals_a_fresh_run_on_other_cores_and_another_store(
    tmp_path, generated, room
):
    entries = [
        {"id": i, "category": t.category, "center": list(t.box.center), "size": list(t.box.size)}
        | {"yaw_degrees": np.degrees(t.box.yaw)}
        for i, t in enumerate(room.truth)
        if t.category == "trash bin"
    ]
    entries.append({"id": "<b>", "category": "spaceship", "center": [0, 0, 0], "size": [1, 1, 1]})
    (tmp_path / "my boxes.json").write_text(json.dumps({"objects": entries}))
    for synset in ("02747177", "04256520"):  # bins and sofas
        shutil.copytree(generated / "library" / synset, tmp_path / "models" / synset)
    command = "hocsearch", "run", room.path, "--library", "models"
    command += "--objects", "my boxes.json"
    other = ["--set", "search.weights.chamfer=1", "--set", "scene.support=false"]
    out, cache = "it's {two}", tmp_path / "store"
    for cores, folder, changes in ((1, "one", []), (2, out, other), (2, out, [])):
        for path in (*cache.glob("trees/*"), *tmp_path.glob("it*/.hocsearch/**/objects.h5")):
            os.truncate(path, 100)
        options = "--out", folder, "--cores", cores, *changes
        own_store = cache if folder == out else store.root()
        result = call(*command, *options, cwd=tmp_path, HOCSEARCH_CACHE=str(own_store))
        assert result.returncode == 0 and "no category for 'spaceship'" in result.stdout
    first = (tmp_path / "one/alignments.json").read_bytes()
    assert first == (tmp_path / out / "alignments.json").read_bytes()
    assert [item["status"] for item in json.loads(first)["objects"]][-2:] == ["ok", "failed"]

    record = json.loads((tmp_path / out / "provenance.json").read_text())
    assert record == json.loads((tmp_path / "one/provenance.json").read_text())
    boxes = tmp_path / "my boxes.json"
    assert hashlib.sha256(boxes.read_bytes()).hexdigest()[:32] == record["files"][str(boxes)]
    assert record["settings"]["search"]["weights"]["chamfer"] == 2 and record["devices"]
    assert record["versions"]["numpy"] == np.__version__

    (cache / "shards/notes.txt").write_text("the user's")
    call("hocsearch", "cache", "--prune", 0, cwd=tmp_path, HOCSEARCH_CACHE=str(cache))
    assert [path.name for path in cache.rglob("*") if path.is_file()] == ["notes.txt"]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--set", "search.iteration=5"], "Did you mean 'iterations'"),
        (["--set", "search.strategy=best"], "search.strategy"),
        (["--set", "search.iterations"], "Write it like"),
        (["--set", "preset=papers"], "Did you mean 'paper'"),
        (["--set", "embedding.checkpoint=gone.pt"], "gone.pt"),
        (["--objects", "gone.json"], "gone.json"),
        (["--objects", "annotations"], "need the run's annotations"),
        (["--library", "gone"], "gone"),
        (["--objects", "softgroup", "--set", "detect.checkpoint=gone.pth"], "thangvubk/SoftGroup"),
        (["--out", "busy"], "Another run"),
        (["--objects", "busy/alignments.json", "--out", "busy"], "would replace"),
    ],
)
def test_mistakes_get_a_message(tmp_path, generated, room, arguments, cause):
    (tmp_path / "busy/.hocsearch").mkdir(parents=True)
    (tmp_path / "busy/alignments.json").write_text('{"objects": []}')
    with (tmp_path / "busy/.hocsearch/lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        usual = room.path, "--library", generated / "library", "--out", "out", "--cores", 1
        result = call("hocsearch", "run", *usual, *arguments, cwd=tmp_path)
    assert result.returncode == 1 and cause in result.stdout and "Traceback" not in result.stdout


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--objects", "labels"], "has no labels"),
        (["--set", "device=cuda"], "no NVIDIA GPU answers"),
        (["--set", "export.formats=[frames]"], "no camera frames"),
    ],
)
def test_what_a_bare_mesh_lacks_is_said_before_any_work(tmp_path, generated, arguments, cause):
    trimesh.creation.box().export(tmp_path / "room.ply")
    usual = "room.ply", "--library", generated / "library", "--out", "never", "--cores", 1
    result = call("hocsearch", "run", *usual, *arguments, cwd=tmp_path, CUDA_VISIBLE_DEVICES="")
    assert result.returncode == 1 and cause in result.stdout and not (tmp_path / "never").exists()


def test_the_version_is_the_changelogs_latest(tmp_path):
    said = call("hocsearch", "--version", cwd=tmp_path).stdout
    assert (PROJECT / "CHANGELOG.md").read_text().split("## ")[1].split()[:1] == said.split()


def test_check_says_how_a_capture_is_read(generated):
    result = CliRunner().invoke(app, ["check", str(generated / "scans/scene9000_00")])
    assert result.exit_code == 0 and "frames of 320x240" in result.stdout


def test_a_table_top_gets_a_table_that_stands_where_the_annotators_put_theirs(real_data):
    sample, chosen = real_data / "scan2cad-sample", harness.settings()
    library = harness.open_library(real_data / "shapenet")
    objects = harness.labelled_objects([sample / "scans/scene0470_00"], library, chosen)
    scan, top = next((scan, target) for scan, target in objects if target.category == "table")
    truths = read_annotations(sample / "full_annotations.json")["scene0470_00"]
    base = next(t for t in truths if t.synset == "04379243").box.corners[:, 2].min()
    for pose in harness.timed_fit(scan, top, library, chosen)[0].poses:
        assert Box.from_matrix(pose).corners[:, 2].min() == pytest.approx(base, abs=0.15)


def test_scene0470_matches_its_human_annotation_from_axis_aligned_boxes(tmp_path, real_data):
    sample, library, move = (
        real_data / "scan2cad-sample",
        real_data / "shapenet",
        harness.turn(1),
    )
    scan = trimesh.load(sample / "scans/scene0470_00/scene0470_00_vh_clean_2.ply", process=False)
    scan.apply_transform(move).export(tmp_path / "room.ply")
    truths = read_annotations(sample / "full_annotations.json")["scene0470_00"]
    entries = []
    for index, truth in enumerate(truths):
        vertices = read_mesh(library / truth.model).vertices
        box = Box.around(transform(move @ truth.scan_from_model, vertices))
        entries.append(
            {"id": index, "category": truth.synset, "center": [*box.center], "size": [*box.size]}
        )
    (tmp_path / "boxes.json").write_text(json.dumps({"objects": entries}))
    options = "--library", library, "--objects", "boxes.json", "--out", "out"
    assert call("hocsearch", "run", "room.ply", *options, cwd=tmp_path).returncode == 0
    found = SceneAlignments.read(tmp_path / "out/alignments.json").objects
    for item, truth in zip(found, truths, strict=True):
        true_box = Box.from_matrix(move @ truth.box.matrix)
        errors = benchmark_errors(Placed(item, library, "auto").box, true_box, truth.symmetry)
        assert within(errors, SCAN2CAD_LIMITS), (item.id, errors)


@pytest.mark.parametrize("stage", ["library", "scan", "objects", "search", "report"])
def test_a_stage_loads_what_its_code_digest_covers_and_neither_torch_nor_open3d(stage):
    code = f"import sys, hocsearch.pipeline.jobs.{stage}; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    files = {"/".join(name.split(".")[1:]) + ".py" for name in loaded if name[:10] == "hocsearch."}
    modules = {file for file in files if (store.PACKAGE / file).exists()}
    covered = store.imported_files(f"pipeline/jobs/{stage}.py")
    assert len(modules) > 5 and modules <= covered
    assert ("search/guided.py" in covered) == (stage == "search")
    assert not {"torch", "open3d"} & set(loaded)
