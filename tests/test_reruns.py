"""What a change or a fault makes the workflow do again. No test here starts Snakemake."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import harness
import numpy as np
import pytest
from pydantic import BaseModel

from hocsearch import store
from hocsearch.errors import InputError
from hocsearch.export.folders import LEDGER, replacing
from hocsearch.files import sweep
from hocsearch.library import source
from hocsearch.library.appearance import read_parts
from hocsearch.objects.types import SceneTargets
from hocsearch.pipeline.cache import store_usage
from hocsearch.pipeline.config import PROJECT, Run, default_config, merged, nested, read_config
from hocsearch.pipeline.jobs import Extras, Job, scan
from hocsearch.pipeline.orders import order
from hocsearch.pipeline.plan import Plan
from hocsearch.pipeline.receipts import begin_receipt, finish_receipt, take_stock
from hocsearch.pipeline.relevance import for_jobs
from hocsearch.scan.annotations import annotations_of, read_annotations
from hocsearch.search.scene import SceneSearch
from hocsearch.settings import Settings

SCENE = "scene9000_00"
FITTING = "verify search scene"
# The jobs whose own orders a key changes: in a run with the defaults, and in one that uses all it
# can. Snakemake adds the jobs that follow them. The longest prefix of a key counts.
TRIGGERS = {
    "preset": ("objects search scene", ""),  # The second run sets all that the preset does.
    "device": (
        "search scene train train_softgroup",
        f"detect objects {FITTING} train train_softgroup",
    ),
    "library": ("library", "library"),
    "embedding": ("embed", "embed"),
    "tree": ("trees", "trees"),
    "scan": ("scan", "scan"),
    "scan.voxel": ("", "scan"),
    "detect.checkpoint": ("", "detect"),
    "detect.model": ("", ""),
    "detect.verify": ("", "verify"),
    "detect.silhouettes": ("", "objects"),
    "detect.silhouettes.enabled": ("objects", "objects"),
    "objects": ("objects", "objects"),
    "objects.cameras": ("objects", "verify objects"),
    "objects.mapping": ("objects", "verify objects"),
    "search": ("search scene", "search scene"),
    "search.objective": ("search scene", None),  # Adam takes no other.
    "search.weights": ("search scene", FITTING),
    "search.hoc": ("", "search scene"),
    "search.guided": ("search scene", ""),
    "refine": ("search scene", FITTING),
    "refine.adam": ("", "search scene"),
    "scene": ("scene", "scene"),
    "export": ("export", "export"),
    "metrics": ("", "report"),
    "training": ("train", "train"),
    "softgroup_training": ("train_softgroup", "train_softgroup"),
}
EVERYTHING = {
    "scan": {"source": "frames"},
    "detect": {"verify": True, "silhouettes": {"enabled": True}},
    "objects": {"boxes": "oriented"},
    "search": {"strategy": "hoc", "iterations": 50, "hoc": {"trials_count": True}},
    "refine": {"method": "adam"},
    "scene": {"enabled": True},
    "export": {"formats": ["glb"]},
}
OTHER_VALUES = [  # For a key that is no number or switch, the first valid one is taken.
    *("paper", "cuda", "x", "mm", "uniform", "mesh", "world_to_camera", "opengl", "axis_aligned"),
    *("virtual", "greedy", "mscd", "none", "scannet", [64, 48], 0.1, ["mjcf"], __file__),
]


def keys_of(schema, prefix=""):
    for name, field in schema.model_fields.items():
        if isinstance(field.annotation, type) and issubclass(field.annotation, BaseModel):
            yield from keys_of(field.annotation, f"{prefix}{name}.")
        else:
            yield prefix + name


def planned(run):
    return Plan(default_config(), "run", Run(**run))


def orders(run):
    """Of each job that the rules would have for this run."""
    plan = planned(run)
    of_run = "library", "sheet", "embed", "trees", "train", "train_softgroup", "report"
    jobs = [(stage, "") for stage in of_run]
    for scene in plan.scenes:
        stages = ["scan", "objects", "search", "scene", "picture", "page"]
        stages += ["detect", *["verify"] * plan.settings.detect.verify] * plan.detects(scene)
        stages += ["export"] * bool(plan.settings.export.formats)
        jobs += [(stage, scene) for stage in stages]
    return {job: order(plan, *job) for job in jobs}


def changed(before, after):
    return {job for job in before | after if before.get(job) != after.get(job)}


def with_other_value(run, key):
    value = planned(run).values
    for name in key.split("."):
        value = value[name]
    values = [value + 1, value / 2] if isinstance(value, int | float) else OTHER_VALUES
    if key.endswith(("checkpoint", "mapping")):
        values = [__file__]
    for other in [not value] if isinstance(value, bool) else values:
        settings = merged(run["settings"], nested([(key, other)]))
        try:
            default_config().settings_with(settings, "")
            return run | {"settings": settings}
        except InputError:
            continue
    return None


@pytest.fixture
def run(generated):
    return {"scans": generated / "scans", "library": generated / "library", "settings": {}}


@pytest.mark.parametrize("case", [0, 1])
def test_every_key_triggers_exactly_the_jobs_that_use_it(run, generated, case):
    if case:
        run |= {"annotations": generated / "full_annotations.json", "objects": "softgroup"}
        run |= {"settings": EVERYTHING}
    before, found, expected = orders(run), {}, {}
    for key in keys_of(Settings):
        stages = TRIGGERS[max((p for p in TRIGGERS if f"{key}.".startswith(f"{p}.")), key=len)][
            case
        ]
        other = with_other_value(run, key)
        found[key] = other and {stage for stage, _ in changed(before, orders(other))}
        expected[key] = None if stages is None else set(stages.split())
        if stages and "training" not in key:
            expected[key].add("report")  # It records the settings in effect.
    assert found == expected


def test_settings_that_are_left_out_of_orders_do_not_change_a_fit(run, room):
    for changes in ({}, {"search": {"strategy": "greedy", "iterations": 12}}):
        plan = planned(run | {"settings": changes})
        given = Settings(**merged(plan.values, for_jobs(plan, SCENE)))
        assert given != plan.settings
        ours, theirs = (
            harness.timed_fit(room.scan, room.targets[0], room.library, chosen)[0]
            for chosen in (given, plan.settings)
        )
        assert all(map(np.array_equal, ours, theirs))


def test_a_new_or_replaced_scene_triggers_only_its_own_jobs(run, generated, tmp_path):
    shutil.copytree(generated / "scans", tmp_path / "scans")
    truth = Path(shutil.copy(generated / "full_annotations.json", tmp_path))
    run |= {"scans": tmp_path / "scans", "annotations": truth, "own_pool": True}
    before = orders(run)
    (tmp_path / "scans/new").mkdir()
    shutil.copy(next(tmp_path.glob("scans/*/*_2.ply")), tmp_path / "scans/new/new_vh_clean_2.ply")
    (scene,) = json.loads(truth.read_text())
    truth.write_text(json.dumps([scene, scene | {"id_scan": "new"}]))
    after = orders(run)
    assert {job for job in changed(before, after) if job[1] != "new"} == {("report", "")}

    labels = next(tmp_path.glob("scans/*/*.aggregation.json"))
    stat = labels.stat()
    labels.write_text(labels.read_text().swapcase())
    os.utime(labels, ns=(stat.st_atime_ns, stat.st_mtime_ns))  # the same size, and the same time
    assert changed(after, orders(run)) == {("scan", SCENE)}


def test_one_scenes_annotations_are_those_of_the_whole_file(generated):
    path = generated / "full_annotations.json"
    for own, whole in zip(annotations_of(path, SCENE), read_annotations(path)[SCENE], strict=True):
        assert own.model == whole.model and np.array_equal(own.box.matrix, whole.box.matrix)
    assert annotations_of(path, "another") == []


def test_a_new_chair_costs_a_shard_a_tree_and_the_chairs(generated, room, tmp_path):
    library = shutil.copytree(generated / "library", tmp_path / "library")
    chair = next(target for target in room.targets if target.category == "chair")
    other = next(target for target in room.targets if target.category != "chair")
    chosen = harness.settings("search.iterations=10")

    def entries_after_a_run():
        manifest = harness.manifest_of(library)
        search = SceneSearch(manifest, room.scan, chosen.search, chosen.refine, None, {})
        search.run(SceneTargets([chair, other], False, {}, []), "cpu", 1)
        return {kind: count for kind, (count, _) in store_usage().items() if kind != "digests"}

    before = entries_after_a_run()
    shutil.copytree(min(library.glob("03001627/*")), library / "03001627/new")
    new = {kind: count - before[kind] for kind, count in entries_after_a_run().items()}
    assert {kind: count for kind, count in new.items() if count} == {
        "shards": 2,  # with its report
        "embeddings": 1,
        "trees": 1,
        "objects": 1,
    }


def test_a_scan_is_made_once_for_all_runs_and_again_if_its_entry_is_cut_short(
    room, tmp_path, monkeypatch
):
    monkeypatch.setenv("HOCSEARCH_CACHE", str(tmp_path / "store"))
    reads = []
    monkeypatch.setattr(scan, "read_scan", lambda *_: reads.append(1) or room.scan)
    for name, expected in {"first": 1, "copy": 1, "cut": 2}.items():
        capture = shutil.copytree(room.path, tmp_path / name / SCENE)
        for entry in tmp_path.glob("store/scans/*") if name == "cut" else []:
            os.truncate(entry, entry.stat().st_size - 1)
        output = tmp_path / name / "scan.h5"
        scan.run(Job([], [output], 1), capture, harness.settings("scan.source=frames").scan)
        assert len(reads) == expected
        assert output.read_bytes() == (tmp_path / "first/scan.h5").read_bytes()


def test_a_remembered_value_that_is_cut_short_anywhere_is_computed_again(tmp_path, monkeypatch):
    monkeypatch.setenv("HOCSEARCH_CACHE", str(tmp_path))
    store.remembered("scenes", "loss", lambda: 0.0262694)
    (entry,) = tmp_path.glob("scenes/*")
    for size in range(entry.stat().st_size):
        os.truncate(entry, size)
        assert store.remembered("scenes", "loss", lambda: 0.0262694) == 0.0262694


def test_every_shipped_file_is_in_the_code_digest_of_a_job():
    jobs = [f"pipeline/jobs/{path.name}" for path in store.PACKAGE.glob("pipeline/jobs/*.py")]
    modules = set().union(*map(store.imported_files, jobs))
    covered = {store.PACKAGE / file for module in modules for file in store.shipped_files(module)}
    shipped = {p for p in store.PACKAGE.glob("*/**/*") if p.is_file()}
    assert covered == {p for p in shipped if p.suffix not in (".py", ".pyc", ".nbi", ".nbc")}
    assert "scene/confidence.py" in store.imported_files("scene/revise.py")


def test_receipts_condemn_what_is_cut_short_or_rests_on_changed_files(tmp_path):
    first, second, library = tmp_path / "run/a", tmp_path / "run/b", tmp_path / "library"
    library.mkdir()
    first.parent.mkdir()
    (library / "m.obj").write_text("mtllib m.mtl\nv 0 0 0\nv 1 0 0\nv 0 1 0\nusemtl red\nf 1 2 3\n")

    def make(output, *inputs):
        receipt = begin_receipt("stage", {}, inputs)
        output.write_text("result")
        source.consulted.clear()
        if inputs:
            read_parts(library, "m.obj")
        finish_receipt(receipt, Job(inputs, [output], 1), Extras(read=source.consulted))

    def condemned(recorded=True):
        return "".join(sorted(Path(p).name for p in take_stock(first.parent, lambda _: recorded)))

    make(first)
    for colour in ("1 0 0", "0 1 0"):  # The material arrives, and then changes.
        make(second, first)
        assert (condemned(), condemned(recorded=False)) == ("", "ab")
        (library / "m.mtl").write_text(f"newmtl red\nKd {colour}\n")
        assert condemned() == "b"
    make(second, first)
    first.write_text("res")
    assert condemned() == "ab"
    make(first)
    assert condemned() == "b"
    (first.parent / ".a.receipt").write_text('{"format": 2}')
    with pytest.raises(InputError, match=r"\.a\.receipt has format 2"):
        condemned()


def test_a_killed_writers_partial_file_is_swept_and_a_live_ones_is_not(tmp_path):
    code = (
        "import pathlib\nfrom hocsearch.files import atomic\n"
        "with atomic(pathlib.Path('out.txt')) as partial: partial.touch(); print(); input()"
    )
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-uc", code], cwd=tmp_path, **pipes) as writer:
        writer.stdout.readline()
        sweep(tmp_path)
        assert [path.name[:8] for path in tmp_path.iterdir()] == [".partial"]
        writer.kill()
    sweep(tmp_path)
    assert not list(tmp_path.iterdir())


def test_replacing_a_folder_touches_nothing_outside_it(tmp_path):
    out, outside = tmp_path / "out", tmp_path / "precious"
    out.mkdir()
    outside.touch()
    (out / LEDGER).write_text(json.dumps({"format": 1, "files": ["../precious", str(outside)]}))
    with replacing(out) as staged:
        (staged / "new").touch()
        assert sorted(tmp_path.iterdir()) == [out, outside]
    assert outside.exists() and sorted(path.name for path in out.iterdir()) == [LEDGER, "new"]


@pytest.mark.parametrize(
    ("old", "new", "encoding", "cause"),
    [
        ("\n", " # a remark\r\n", "utf-8-sig", None),
        ("rate: 0.001", "rate: 1e-3", "utf-8", None),
        ("", "", "utf-16", "Save it as UTF-8"),
        ("\n  branching", "\n\tbranching", "utf-8", "not tabs"),
        ("\n  branching", "\n  seed: 1\n  branching", "utf-8", "'seed' twice"),
    ],
)
def test_a_config_as_people_save_it_reads_the_same_or_names_the_cause(
    tmp_path, old, new, encoding, cause
):
    path = tmp_path / "config.yaml"
    path.write_text((PROJECT / "config.yaml").read_text().replace(old, new), encoding=encoding)
    if cause:
        with pytest.raises(InputError, match=cause):
            read_config(path)
    else:
        assert type(default_config())(**read_config(path)).training == default_config().training
