import json
import os
import shutil
import signal
import subprocess
import sys

import h5py
import numpy as np
import pytest
import trimesh

from hocsearch import store
from hocsearch.errors import InputError
from hocsearch.geometry.transforms import UP_ROTATIONS, transform
from hocsearch.kernels.packing import unpack_points
from hocsearch.library import plan
from hocsearch.library.catalog import fingerprint, list_models
from hocsearch.library.categories import SYNSETS, canonical
from hocsearch.library.model import join, prepare_model
from hocsearch.library.pool import map_surviving
from hocsearch.library.prepare import prepare_library
from hocsearch.library.shards import open_shard, write_shard

SHAPENET_CHAIR = "03001627/a/models/model_normalized.obj"


def touch(folder, *names):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(name)
    return folder


def write_box(folder, name, extents=(1, 2, 4)):
    touch(folder, name)
    trimesh.creation.box(extents).apply_translation((5, 6, 7)).export(folder / name)


def listed(folder, categories=None):
    return [(e.path, e.category, bool(e.problem)) for e in list_models(folder, categories)]


def shard_names(folder, up="y"):
    entries = [entry._replace(up=up) for entry in list_models(folder, None)]
    return {p.shard.name for p in plan.plan_shards(folder, entries)}


def test_canonical_names():
    assert {canonical(name) for name in ("03001627", "3001627", " Chair")} == {"chair"}
    assert canonical("Night_stand") == canonical("night-stand") == "night stand"
    assert len({canonical(name) for name in SYNSETS.values()} & set(SYNSETS.values())) == 57


def test_scan2cad_uses_only_known_synsets(real_data):
    scenes = json.loads((real_data / "scan2cad-meta/cad_appearances.json").read_text())
    assert {model.split("_")[0] for models in scenes.values() for model in models} <= set(SYNSETS)


def test_catalog_of_mixed_layouts(tmp_path):
    library = touch(
        tmp_path / "library",
        *(SHAPENET_CHAIR, "03001627/b/models/model_normalized.mtl", "taxonomy.json", "loose.STL"),
        *("night_stand/train/a.off", "night_stand/train/._a.off", "night_stand/b.fbx"),
        *("night_stand/wood.png", "__MACOSX/night_stand/a.off", ".git/a.obj"),
    )
    (library / "lamp").symlink_to(touch(tmp_path / "elsewhere", "c.glb"))
    (library / "lamp/loop").symlink_to(library)
    assert listed(library) == [
        (SHAPENET_CHAIR, "chair", False),
        ("03001627/b/models/model_normalized.obj", "chair", True),
        ("lamp/c.glb", "lamp", False),
        ("loose.STL", "uncategorized", False),
        ("night_stand/b.fbx", "night stand", True),
        ("night_stand/train/a.off", "night stand", False),
    ]
    assert listed(library, ["03636649"]) == [("lamp/c.glb", "lamp", False)]
    before = fingerprint(list_models(library, None))
    os.utime(library / "loose.STL", ns=(1, 1))
    assert fingerprint(list_models(library, None)) != before


@pytest.mark.parametrize(
    ("files", "given", "categories", "message"),
    [
        ([], "absent", None, "Cannot list"),
        (["chair/notes.txt"], ".", None, "holds no models"),
        (["chair/a.obj", "table/a.obj"], ".", ["tabel"], "Did you mean 'table'"),
        (["ModelNet10/desk/train/a.off", "scans/a.ply"], ".", None, "Give .*ModelNet10 as"),
        (["v2/" + SHAPENET_CHAIR], ".", None, "Give .*v2 as"),
        (["furniture/chair/a.obj"], ".", None, "Give .*furniture as"),
        (["desk/train/a.off"], "desk", None, "is one category"),
        ([SHAPENET_CHAIR], "03001627", None, "is one category"),
    ],
)
def test_catalog_errors(tmp_path, files, given, categories, message):
    with pytest.raises(InputError, match=message):
        list_models(touch(tmp_path, *files) / given, categories)


@pytest.mark.parametrize("up", UP_ROTATIONS)
def test_model_is_upright_in_the_unit_box(tmp_path, up):
    write_box(tmp_path, "box.obj")
    shard = prepare_model(tmp_path, "box.obj", up)
    axis, sign = "xyz".index(up[-1]), -1 if up[0] == "-" else 1
    top = np.array([5, 6, 7]) + sign * np.eye(3)[axis] * (0.5, 1, 2)
    np.testing.assert_allclose(transform(shard.unit_from_file[0], top), (0, 0, 0.5), atol=1e-12)
    assert np.linalg.det(shard.unit_from_file[0]) == pytest.approx(1 / 8)
    assert shard.size[0, 2] == (1, 2, 4)[axis]
    np.testing.assert_allclose(np.abs(shard.arrays.vertices), 0.5)


def test_samples_follow_true_area_and_ignore_doubled_faces(tmp_path):
    box = trimesh.creation.box((1, 2, 4))
    doubled = np.vstack([box.faces, box.faces[:4, ::-1]])
    trimesh.Trimesh(box.vertices, doubled, process=False).export(tmp_path / "box.off")
    points = unpack_points(prepare_model(tmp_path, "box.off", "z").arrays.points[0])
    shares = (np.abs(points) == 0.5).mean(axis=0)
    np.testing.assert_allclose(shares, np.array([8, 4, 2]) / 14, atol=0.002)


def test_flat_model_has_a_box(tmp_path):
    (tmp_path / "flat.obj").write_text("v 0 0 3\nv 1 0 3\nv 0 1 3\nf 1 2 3\n")
    shard = prepare_model(tmp_path, "flat.obj", "z")
    assert 0 < np.linalg.det(shard.unit_from_file[0]) < np.inf
    np.testing.assert_allclose(shard.arrays.vertices[:, 2], 0, atol=1e-9)


def test_shard_round_trip(tmp_path):
    names, path = ["b\u00e4nk.obj", "b.off"], tmp_path / "shard.h5"
    for name in names:
        write_box(tmp_path, name)
    written = join([prepare_model(tmp_path, name, "z") for name in names])
    write_shard(path, written)
    open_shard(path).arrays.points[:] = 0  # changes only that mapping
    shard = open_shard(path)
    assert shard.names == names
    np.testing.assert_array_equal(shard.unit_from_file, written.unit_from_file)
    for mapped, array in zip(shard.arrays, written.arrays, strict=True):
        np.testing.assert_array_equal(mapped, array, strict=True)
        assert type(mapped) is np.ndarray and mapped.flags.carray

    with h5py.File(path, "r+") as file:
        file.attrs["format"] = 99
    with pytest.raises(InputError, match="format 99"):
        open_shard(path)
    with pytest.raises(InputError, match="prepare the library again"):
        open_shard(tmp_path / "b.off")


def test_one_changed_model_changes_one_shard(tmp_path):
    library = touch(tmp_path / "a", *(f"chair/{i}.obj" for i in range(600)), "table/0.obj")
    before = shard_names(library)
    assert len(before) == 5
    assert shard_names(shutil.copytree(library, tmp_path / "b")) == before
    assert shard_names(library, "z").isdisjoint(before)
    for change in (
        lambda: touch(library, "chair/new.obj"),
        lambda: (library / "chair/7.obj").write_text("edited"),
        (library / "chair/8.obj").unlink,
    ):
        change()
        after = shard_names(library)
        assert len(after - before) == 1
        before = after


def test_pool_survives_a_crash():
    tasks = [(signal.SIGKILL if i == 2 else signal.SIGCONT,) for i in range(5)]
    results = map_surviving(lambda number: signal.raise_signal(number) or "done", tasks, 2)
    assert list(results) == ["done", "done", None, "done", "done"]


def test_workers_end_with_a_killed_parent():
    script = (
        "import os, time; from hocsearch.library.pool import map_surviving\n"
        "for _ in map_surviving(time.sleep, [(0,), (600,), (600,)], 2): os.kill(os.getpid(), 9)"
    )
    # Its output stays open for as long as any worker lives.
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, timeout=120)
    assert done.returncode == -signal.SIGKILL


def test_prepare_library(tmp_path, monkeypatch):
    monkeypatch.setattr("hocsearch.library.build.map_surviving", map_surviving)  # real workers
    library = touch(tmp_path / "library", "desk/broken.off", "desk/a.fbx", "lamp/broken.obj")
    for name in (SHAPENET_CHAIR, "desk/a.off", "desk/copy.off"):
        write_box(library, name)
    contents = []
    for workers in (1, 2):
        monkeypatch.setenv("HOCSEARCH_CACHE", str(tmp_path / f"store{workers}"))
        manifest = prepare_library(library, "auto", None, workers)
        contents.append({p.name: p.read_bytes() for p in (store.root() / "shards").iterdir()})
    assert contents[0] == contents[1]

    categories = manifest["categories"]
    assert {k: v["models"] for k, v in categories.items()} == {"chair": 1, "desk": 2, "lamp": 0}
    reasons = {reject["model"]: reject["reason"] for reject in manifest["rejects"]}
    assert list(reasons) == ["desk/a.fbx", "desk/broken.off", "lamp/broken.obj"]
    assert reasons["desk/broken.off"].startswith("Cannot read desk/broken.off: it has no OFF")
    chair, desk = (
        open_shard(store.entry("shards", categories[name]["shards"][0]))
        for name in ("chair", "desk")
    )
    assert (chair.size[0].tolist(), desk.size[0].tolist()) == ([1, 4, 2], [1, 2, 4])
    np.testing.assert_array_equal(desk.arrays.points[0], desk.arrays.points[1])
    with pytest.raises(InputError, match=r"None of the 1 models.*lamp/broken\.obj"):
        prepare_library(library, "auto", ["lamp"], 1)

    warm = (
        "import json, pathlib, sys\n"
        "from hocsearch.library.prepare import prepare_library\n"
        "from hocsearch.library import source\nsource.digest = None\n"
        "print(json.dumps(prepare_library(pathlib.Path(sys.argv[1]), 'auto', None, 1)))\n"
        "assert not {'numba', 'tinyobjloader'} & set(sys.modules)"
    )
    command = [sys.executable, "-c", warm, library]
    assert json.loads(subprocess.check_output(command)) == manifest
