"""The manual's commands and Python example, taken from its text and run in one folder.

Every `sh` block is run, unless a comment "CI skips this" above it says why not.
"""

import json
import os
import re
import shlex
import shutil
import sys
from contextlib import chdir
from pathlib import Path

import harness
import numpy as np
import pytest
import trimesh
from commands import call, snakemake, start
from PIL import Image
from staging import model_points, staged

from hocsearch.alignments import SceneAlignments
from hocsearch.pipeline.config import PROJECT

PAGES = [PROJECT / "README.md", *sorted(PROJECT.glob("docs/**/*.md"))]
BLOCK = re.compile(r"^(<!-- CI skips this: .+ -->\n)?```(\w*)\n((?s:.*?))^```", re.MULTILINE)
BIN = Path(sys.executable).parent
MAKE = f"make -f {shlex.quote(str(PROJECT))}/Makefile -o .venv/.base BIN={shlex.quote(str(BIN))}"
CHECKOUT = "workflow", "rules", "config.yaml"
PLACES = {"chair": (-1.0, -0.8), "table": (0.6, 0.7)}
SIZES = {"chair": [0.5, 0.5, 0.9], "table": [1.3, 0.8, 0.75]}
ROOMS = {"runs": {"rooms": {"scans": "scans", "library": "models"}}}  # as `init` writes it
AFTER_SEARCH = {"scene", "picture", "page", "report"}


def blocks(language):
    found = (block for page in PAGES for block in BLOCK.findall(page.read_text()))
    return [text for skipped, kind, text in found if kind == language and not skipped]


def run_shown(command, folder):
    script = f'make() {{ command {MAKE} "$@"; }}\n{command}'
    result = start(["bash", "-c", script], folder, PATH=f"{BIN}:{os.environ['PATH']}")
    assert result.returncode == 0, f"{command}\n{result.stdout}"


def add_own_data(folder):
    """The demo's library, and a labelled mesh of two of its models on a floor."""
    for name in ("my_models", "models"):
        (folder / name).symlink_to("results/demo/data/library")
    library = harness.open_library(folder / "models")
    scan = staged([model_points(library, n, PLACES[n], SIZES[n], 25) for n in PLACES])._scan
    (own := folder / "my_scan").mkdir()
    trimesh.Trimesh(*scan.mesh, process=False).export(own / "room.ply")
    np.savetxt(own / "instances.txt", scan.instance, "%d")
    np.savetxt(own / "labels.txt", np.array([*PLACES, "none"])[scan.instance], "%s")
    shutil.copytree(own, folder / "scans/room")


@pytest.fixture(scope="module")
def folder(tmp_path_factory, private_store):
    folder = tmp_path_factory.mktemp("manual")
    for name in CHECKOUT:
        (folder / name).symlink_to(PROJECT / name)
    lines = (line.partition(" #")[0].strip() for text in blocks("sh") for line in text.splitlines())
    demo, *others = dict.fromkeys(lines)
    run_shown(demo, folder)
    for name in CHECKOUT:  # The others need no checkout.
        (folder / name).unlink()
    add_own_data(folder)
    for command in others:
        run_shown(command, folder)
    return folder


def planned_rules(folder, config):
    output = snakemake(folder, config, "results/rooms.json", "--dry-run").stdout
    return set(re.findall(r"^ *rule (\w+):", output, re.MULTILINE))


def test_the_demo_finds_and_aligns_its_furniture(folder):
    report = json.loads((folder / "results/demo.json").read_text())
    assert report["data"] == "generated" and report["run_time"]["per_object"] > 0
    assert report["sources"] == {"softgroup": 2} and "official" not in report["alignment"]
    assert report["instances"]["classes"]["chair"]["ap50"] > 0.6
    assert report["alignment"]["strict"]["instance"]["accuracy"] >= 0.75
    assert "scene9000_00/report.html" in (folder / "results/demo/index.html").read_text()
    assert np.asarray(Image.open(folder / "results/demo/scenes/scene9000_00/scene.png")).std() > 10
    assert "aligned (strict)" in (folder / "report.html").read_text()


def test_a_scan_is_fitted_and_exported(folder):
    out = folder / "out"
    chair, table = SceneAlignments.read(out / "alignments.json").objects
    assert (chair.category, table.category, chair.support) == ("chair", "table", "floor")
    assert trimesh.load(out / "scene.glb").bounds[1, 1] == pytest.approx(0.9, abs=0.03)
    for name in ("report.html", "library.png", "scene.xml"):
        assert (out / name).stat().st_size


def test_the_command_the_workflow_and_python_give_one_result(folder, capsys):
    with chdir(folder):
        exec(*blocks("python"), {})
    assert "chair: 03001627/" in capsys.readouterr().out
    for place in (".", "results/rooms/scenes/room"):
        found = (folder / place / "alignments.json").read_text()
        assert found == (folder / "out/alignments.json").read_text()


def test_an_override_follows_its_object_into_another_segmenters_predictions(folder):
    out = shutil.copytree(folder / "out", folder / "again")
    instance = np.loadtxt(folder / "my_scan/instances.txt")
    for number in range(2):
        np.savetxt(folder / f"mask{number}", instance == number, "%d")
    (folder / "predicted.txt").write_text("mask0 5 0.9\nmask1 7 0.8\nmask0 5 0.7\n")
    box = {"center": [*PLACES["chair"], 0.45], "size": SIZES["chair"], "yaw_degrees": 25}
    text = json.dumps({"format": 1, "scene": "room", "overrides": [box | {"reject": True}]})
    (out / "overrides.json").write_text(text)
    (out / "scene_mjcf/mine.txt").write_text("the user's")
    options = "--library", "my_models", "--objects", "predicted.txt", "--out", out
    result = call("hocsearch", "run", "my_scan", *options, cwd=folder)
    assert result.returncode == 0, result.stdout
    chair, table = SceneAlignments.read(out / "alignments.json").objects
    assert chair.status == "no_match" and chair.overridden and table.category == "table"
    assert (out / "overrides.json").read_text() == text
    assert not (out / "scene.glb").exists()  # It would still show the chair.
    assert "applied: 1 of 1" in result.stdout and "Removed scene.glb" in result.stdout
    assert [path.name for path in (out / "scene_mjcf").iterdir()] == ["mine.txt"]
    (out / "overrides (1).json").write_text(text)  # as a browser names the second download
    result = call("hocsearch", "run", "my_scan", *options, cwd=folder)
    assert result.returncode and "(1).json looks like your latest corrections" in result.stdout


@pytest.mark.parametrize(
    ("change", "rules"),
    [
        ({"refine": {"adam": {"steps": 3}}, "metrics": {"scale": 0.3}}, set()),
        ({"tree": {"branching": 3}}, {"trees", "search", *AFTER_SEARCH}),
    ],
)
def test_a_setting_reruns_only_what_depends_on_it(folder, change, rules):
    assert planned_rules(folder, ROOMS | change) == rules


def test_an_override_reruns_no_search(folder):
    (path := folder / "results/rooms/scenes/room/overrides.json").write_text("{}")
    try:
        assert planned_rules(folder, ROOMS) == AFTER_SEARCH
    finally:
        path.unlink()


def test_what_follows_a_failed_job_is_not_taken_for_current(folder):
    found = folder / "results/rooms/scenes/room/found.json"
    aside = found.rename(folder / "aside")  # as Snakemake removes a failed job's output
    try:
        assert planned_rules(folder, ROOMS) == {"search", *AFTER_SEARCH}
    finally:
        aside.rename(found)


def test_no_command_hides_in_a_block_that_is_not_run():
    assert not re.findall(r"^(?:hocsearch|snakemake|make) .*", "".join(blocks("")), re.MULTILINE)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_and_benchmark_commands_lead_somewhere(page):
    text = page.read_text()
    for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", text):
        target = page.parent / (file or page.name)
        assert target.exists(), file
        headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE) if anchor else [""]
        assert anchor in [re.sub(r"[^\w -]", "", h).replace(" ", "-").lower() for h in headings]
    for script, arguments in re.findall(r"`python (benchmarks/\w+\.py)([^`]*)`", text):
        source = (PROJECT / script).read_text() + (PROJECT / "benchmarks/harness.py").read_text()
        assert all(option in source for option in re.findall(r"--[\w-]+", arguments)), script
