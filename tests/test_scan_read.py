import csv
import json
import subprocess
import sys
from collections import Counter
from pathlib import Path

import h5py
import harness
import numpy as np
import pytest
import trimesh
from PIL import Image
from test_scan_frames import mutated

from hocsearch.errors import InputError
from hocsearch.geometry.transforms import UP_ROTATIONS, transform
from hocsearch.scan.classes import NYU40, SCANNET20, SCANNET200
from hocsearch.scan.layout import locate
from hocsearch.scan.read import read_scan
from hocsearch.scan.storage import load_scan, write_scan
from hocsearch.scan.types import UNLABELLED

SCENE = "scene0001_00"
SQUARE = np.array([[0, 0, 0], [1, 0, 0], [1, 1, 0], [0, 1, 0]], float)
POINTS = np.vstack([SQUARE + np.array([2 * i, 0, 0]) for i in range(3)])
FACES = np.vstack([np.array([[0, 1, 2], [0, 2, 3]]) + 4 * i for i in range(3)])
GRID = np.c_[np.indices((20, 20)).reshape(2, -1).T * 0.05, np.zeros(400)]
TYPES = {"f4": "float", "u1": "uchar", "u2": "ushort", "i4": "int"}
ENCODINGS = ["ascii", "binary_little_endian", "binary_big_endian"]
USUAL = harness.settings().scan


def read(path, up="auto"):
    return read_scan(path, USUAL.model_copy(update={"up": up}))


def write_ply(path, points=POINTS, faces=FACES, encoding=ENCODINGS[1], **properties):
    columns = dict(zip("xyz", points.astype("f4").T, strict=True)) | properties
    order = ">" if "big" in encoding else "<"
    rows = np.rec.fromarrays(
        columns.values(), [(name, order + c.dtype.str[1:]) for name, c in columns.items()]
    )
    header = ["ply", f"format {encoding} 1.0", f"element vertex {len(points)}"]
    header += [f"property {TYPES[c.dtype.str[1:]]} {name}" for name, c in columns.items()]
    header += [f"element face {len(faces)}", "property list uchar int vertex_indices", "end_header"]
    if encoding == "ascii":
        lines = [*rows.tolist(), *([len(face), *face] for face in faces)]
        body = "".join(" ".join(map(str, line)) + "\n" for line in lines).encode()
    else:
        lists = (bytes([len(face)]) + np.array(face, order + "i4").tobytes() for face in faces)
        body = rows.tobytes() + b"".join(lists)
    path.write_bytes("\n".join(header).encode() + b"\n" + body)
    return path


def write_scannet(folder, groups, segments=(10,) * 4 + (20,) * 4 + (30,) * 4):
    write_ply(folder / f"{SCENE}_vh_clean_2.ply")
    (folder / f"{SCENE}_vh_clean_2.0.010000.segs.json").write_text(
        json.dumps({"segIndices": segments})
    )
    entries = [{"objectId": i, "label": k, "segments": v} for i, (k, v) in enumerate(groups)]
    (folder / f"{SCENE}.aggregation.json").write_text(json.dumps({"segGroups": entries}))


@pytest.mark.parametrize("encoding", ENCODINGS)
def test_a_mesh_keeps_its_order_duplicates_colours_and_labels(tmp_path, encoding):
    points = np.vstack([POINTS, POINTS[:1]])
    shade = np.arange(13, dtype="u1")
    path = write_ply(
        tmp_path / "room.ply", points, FACES, encoding, red=shade, green=shade, blue=shade,
        label=np.array([5] * 4 + [7, 7, 7, 5] + [0] * 5, "u2"),
        instance=np.array([0] * 4 + [8] * 4 + [3] * 4 + [-1], "i4"),
    )  # fmt: skip
    scan = read(path)
    assert locate(path).has_labels
    assert scan.name == "room"
    assert np.array_equal(scan.mesh.vertices, points)
    assert np.array_equal(scan.mesh.faces, FACES)
    assert np.array_equal(scan.colors[:, 1], shade)
    assert scan.labels == {0: "chair", 8: "table", 3: UNLABELLED}


@pytest.mark.parametrize("encoding", ENCODINGS)
def test_a_cloud_with_classes_alone_is_split_into_instances(tmp_path, encoding):
    points = np.vstack([GRID, GRID + np.array([2, 0, 0])])
    label = np.full(800, 5, "u2")
    label[[0, 1, 20]] = 7
    scan = read(write_ply(tmp_path / "a.ply", points, [], encoding, label=label))
    assert scan.labels == {0: "chair", 1: "chair"}
    assert np.count_nonzero(scan.instance < 0) == 3
    assert any("no instance ids" in note for note in scan.notes)


def test_classes_that_are_no_nyu40_ids_are_told_by_the_floor(tmp_path):
    points = np.vstack([3 * SQUARE, SQUARE + np.array([1, 1, 0.7])])
    nyu40, benchmark = (np.repeat(ids, 4).astype("u2") for ids in ([2, 7], [1, 6]))
    path = write_ply(tmp_path / "a.ply", points, FACES[:4], label=nyu40)
    assert "table" in read(path, "z").labels.values()
    with pytest.raises(InputError, match=r"means wall.*labels\.txt"):
        read(write_ply(path, points, FACES[:4], label=benchmark), "z")
    (tmp_path / "labels.txt").write_text("floor\n" * 4 + "table\n" * 4)
    assert "table" in read(path, "z").labels.values()


@pytest.mark.parametrize("name", ["a.ply", "a.obj", "a.glb", "a.sens", "a.r3d", "coord.npy"])
def test_an_empty_file_is_called_empty(tmp_path, name):
    (tmp_path / name).touch()
    with pytest.raises(InputError, match=f"{name} is empty"):
        read(tmp_path)


def test_unwelded_triangles_and_stacked_parts_form_one_instance(tmp_path):
    lift = np.array([0, 0, 1.0])
    soup = np.vstack([SQUARE[FACES[:2].ravel()] + height * lift for height in (0, 0.2, 1)])
    path = write_ply(
        tmp_path / "a.ply", soup, np.arange(18).reshape(6, 3), label=np.full(18, 5, "u2")
    )
    assert read(path).instance.tolist() == [0] * 12 + [1] * 6


@pytest.mark.parametrize("encoding", ENCODINGS)
def test_polygons_of_mixed_sizes_are_split(tmp_path, encoding):
    faces = [[0, 1, 2, 3], [4, 5, 6], [8, 9, 10, 11]]
    path = write_ply(tmp_path / "a.ply", POINTS, faces, encoding)
    assert trimesh.Trimesh(*read(path).mesh).area == 2.5
    assert not locate(path).has_labels


@pytest.mark.parametrize("suffix", [".obj", ".glb"])
def test_other_formats_keep_their_colours_as_mesh_texture_and_cloud(tmp_path, suffix):
    path, colors = tmp_path / f"a{suffix}", np.arange(36, dtype="u1").reshape(12, 3) * 7
    trimesh.Trimesh(POINTS, FACES, vertex_colors=colors, process=False).export(path)
    scan = read(path, "z")
    assert np.array_equal(scan.mesh.vertices, POINTS) and np.array_equal(scan.colors, colors)
    uv = np.column_stack([np.arange(12) / 11, np.ones(12)])
    image = Image.fromarray(np.array([colors, colors * 0]))
    material = trimesh.visual.material.SimpleMaterial(image, diffuse=[255] * 4)
    visual = trimesh.visual.TextureVisuals(uv, material)
    trimesh.Trimesh(POINTS, FACES, visual=visual, process=False).export(path)
    assert np.array_equal(read(path, "z").colors, colors)
    trimesh.PointCloud(GRID, np.tile(colors[5], (400, 1))).export(path)
    cloud = read(path, "z")
    assert trimesh.Trimesh(*cloud.mesh).area == pytest.approx(0.95**2, rel=0.01)
    assert (cloud.colors == colors[5]).all()


def test_label_lists_follow_the_files_order_and_must_be_as_long(tmp_path):
    path = write_ply(tmp_path / "a.ply", np.vstack([POINTS[:1], POINTS]), FACES + 1)
    names = ["none"] + ["office chair"] * 4 + ["étagère"] * 4 + [""] * 4
    (tmp_path / "a.labels.txt").write_text("\r\n".join(names) + "\r\n\r\n", encoding="utf-8-sig")
    scan = read(path)
    assert locate(path).has_labels and len(locate(path).surface_files) == 2
    assert [scan.labels.get(i, "") for i in scan.instance] == ["", *names[1:]]
    np.savetxt(tmp_path / "a.labels.txt", [0] + [5] * 8 + [7] * 4)
    np.save(tmp_path / "instances.npy", [-1] + [3] * 4 + [4] * 4 + [9] * 4)
    assert read(tmp_path).labels == {3: "chair", 4: "chair", 9: "table"}
    np.savetxt(tmp_path / "a.labels.txt", [5] * 12)
    with pytest.raises(InputError, match=r"labels\.txt has 12 entries, but the scan has 13"):
        read(path)


def test_scannetpp_labels_may_overlap(tmp_path):
    (scans := tmp_path / "scans").mkdir()
    write_ply(scans / "mesh_aligned_0.05.ply")
    (scans / "segments.json").write_text(json.dumps({"segIndices": list(range(12))}))
    groups = [("table", list(range(8))), ("laptop", [4, 5, 6, 7])]
    entries = [{"objectId": i + 1, "label": k, "segments": v} for i, (k, v) in enumerate(groups)]
    (scans / "segments_anno.json").write_text(json.dumps({"segGroups": entries}))
    scan = read(tmp_path)
    assert scan.labels == {1: "table", 2: "laptop"}
    assert scan.instance.tolist() == [1] * 4 + [2] * 4 + [-1] * 4


def test_arkitscenes_boxes_label_what_they_hold(tmp_path):
    write_ply(tmp_path / "41_3dod_mesh.ply")
    axes = [0.8, 0.6, 0, -0.6, 0.8, 0, 0, 0, 1]
    box = {"centroid": [2.5, 0.5, 0], "axesLengths": [1.5, 0.3, 0.4], "normalizedAxes": axes}
    record = {"label": "tv_monitor", "segments": {"obbAligned": box}}
    (tmp_path / "41_3dod_annotation.json").write_text(json.dumps({"data": [record]}))
    scan = read(tmp_path)
    assert (scan.name, scan.labels) == ("41", {0: "tv monitor"})
    assert np.flatnonzero(scan.instance == 0).tolist() == [4, 6]


@pytest.mark.parametrize(("rows", "what"), [(b"vertex 12", "points"), (b"face 6", "faces")])
def test_a_ply_over_the_limits_is_refused_from_its_header(tmp_path, rows, what):
    path = write_ply(tmp_path / "a.ply")
    path.write_bytes(path.read_bytes().replace(rows, rows + b"00000000"))
    with pytest.raises(InputError, match=f"000,000 {what}, but the limit"):
        locate(path)


@pytest.mark.parametrize("encoding", ENCODINGS[:2])
def test_a_damaged_ply_gives_a_scan_or_a_message(tmp_path, encoding, rounds=60):
    faces, label = [[0, 1, 2, 3], *FACES[2:]], np.full(12, 5, "u2")
    path = write_ply(tmp_path / "a.ply", POINTS, faces, encoding, label=label, instance=label)
    whole, rng = path.read_bytes(), np.random.default_rng(0)
    for _ in range(rounds):
        path.write_bytes(mutated(whole, rng))
        try:
            assert np.isfinite(read(path, "z").mesh.vertices).all()
        except InputError as error:
            assert "a.ply" in str(error)


@pytest.mark.parametrize("up", UP_ROTATIONS)
def test_the_named_axis_points_up_and_the_file_frame_is_recoverable(tmp_path, up):
    points = np.random.default_rng(0).random((12, 3)).astype("f4")
    scan = read(write_ply(tmp_path / "a.ply", points), up)
    sign = -1 if "-" in up else 1
    assert np.array_equal(scan.mesh.vertices[:, 2], sign * points[:, "xyz".index(up[-1])])
    assert np.array_equal(transform(scan.file_from_scan, scan.mesh.vertices), points)


def test_points_that_are_not_finite_are_dropped_with_their_faces(tmp_path):
    points = POINTS.copy()
    points[1, 0] = np.nan
    scan = read(write_ply(tmp_path / "a.ply", points))
    assert np.array_equal(scan.mesh.vertices[scan.mesh.faces], POINTS[FACES[1:]])
    assert "Dropped 1 " in scan.notes[0]


@pytest.mark.parametrize(
    ("points", "faces", "message"),
    [
        (POINTS * 1000, FACES, "millimetres"),
        (POINTS * np.nan, FACES, "no finite points"),
        (POINTS, FACES + 1, "missing vertices"),
        (POINTS, [], "too few points"),
        (POINTS[:0], [], "no vertices"),
    ],
)
def test_unusable_geometry_is_refused(tmp_path, points, faces, message):
    with pytest.raises(InputError, match=message):
        read(write_ply(tmp_path / "a.ply", points, faces))


@pytest.mark.parametrize("encoding", ENCODINGS[:2])
def test_a_ply_cut_anywhere_is_refused(tmp_path, encoding):
    path = write_ply(tmp_path / "a.ply", encoding=encoding)
    whole = path.read_bytes()
    for length in range(len(whole) - 2):  # Text without its last digit cannot be told apart.
        path.write_bytes(whole[:length])
        with pytest.raises(InputError, match=r"a\.ply"):
            read(path)


def test_a_renamed_scannet_folder_given_as_a_dot(tmp_path, monkeypatch):
    write_scannet(tmp_path, [("desk", [30]), ("stool", [10]), ("chair", [10])])
    monkeypatch.chdir(tmp_path)
    files, scan = locate(Path()), read(Path())
    assert (files.name, files.kind, files.frame_files) == (SCENE, "scannet", [])
    assert set(files.surface_files) == set(tmp_path.iterdir())
    assert scan.labels == {0: "desk", 1: "stool"}
    assert scan.instance.tolist() == [1] * 4 + [-1] * 4 + [0] * 4
    assert "instance 2 (chair): it repeats" in scan.notes[0]


def test_missing_and_mismatched_files_are_named(tmp_path):
    with pytest.raises(InputError, match="does not exist"):
        locate(tmp_path / "absent")
    with pytest.raises(InputError, match=r"_vh_clean_2\.ply"):
        locate(tmp_path)
    write_scannet(tmp_path, [("desk", [30])], segments=[30] * 11)
    with pytest.raises(InputError, match="11 entries, but the scan has 12"):
        read(tmp_path)
    next(tmp_path.glob("*.segs.json")).unlink()
    with pytest.raises(InputError, match=r"segs\.json, which is missing"):
        locate(tmp_path)


def test_locating_does_not_import_numpy():
    code = "import sys, hocsearch.scan.layout; sys.exit('numpy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


def test_arrays_prefer_the_fine_label(tmp_path):
    half = (GRID[:, 0] > 0.5).astype(int)
    np.save(tmp_path / "coord.npy", GRID)
    np.save(tmp_path / "instance.npy", half)
    np.save(tmp_path / "segment20.npy", np.where(half, 4, 6))
    np.save(tmp_path / "segment200.npy", np.where(half, 32, -1))
    assert read(tmp_path).labels == {0: "table", 1: "stool"}


@pytest.mark.parametrize(
    ("array", "message"),
    [
        (np.zeros(399, int), "399 entries"),
        (np.full(400, 39), "indexes 20 classes"),
        (np.zeros((400, 2)), "shape"),
        (np.full(400, None), "plain values"),
    ],
)
def test_bad_arrays_are_refused(tmp_path, array, message):
    np.save(tmp_path / "coord.npy", GRID)
    np.save(tmp_path / "segment20.npy", array)
    with pytest.raises(InputError, match=message):
        read(tmp_path)


def test_storage_round_trip(tmp_path):
    write_scannet(tmp_path, [("étagère", [30]), ("chair", [30])])
    scan = read(tmp_path, "y")
    for name in ("a.h5", "b.h5"):
        write_scan(tmp_path / name, scan)
    np.testing.assert_equal(vars(load_scan(tmp_path / "a.h5")), vars(scan))
    assert (tmp_path / "a.h5").read_bytes() == (tmp_path / "b.h5").read_bytes()
    with h5py.File(tmp_path / "a.h5", "a") as file:
        file.attrs["format"] += 1
    with pytest.raises(InputError, match="Upgrade"):
        load_scan(tmp_path / "a.h5")


@pytest.fixture
def nyu40_of(real_data):
    with (real_data / "scannet-scene0000_00/scannetv2-labels.combined.tsv").open() as file:
        rows = csv.DictReader(file, delimiter="\t")
        return {row["raw_category"]: row["nyu40class"] for row in rows}


def test_real_instances_agree_with_the_label_mesh(real_data, nyu40_of):
    folder = real_data / "scannet-scene0000_00/scans/scene0000_00"
    scan = read(folder)
    by_class = read(folder / "scene0000_00_vh_clean_2.labels.ply")
    assert len(scan.labels) == 67
    both = (scan.instance >= 0) & (by_class.instance >= 0)
    assert both.mean() > 0.9
    for a, b in set(zip(scan.instance[both], by_class.instance[both], strict=True)):
        assert nyu40_of[scan.labels[a]] == by_class.labels[b]
    assert set(nyu40_of.values()) == set(NYU40)


def test_real_classes_give_the_annotated_furniture(real_data):
    scan = read(real_data / "scan2cad-sample/scans/scene0470_00")
    counts = Counter(scan.labels.values())
    assert (counts["chair"], counts["table"], counts["otherfurniture"]) == (5, 1, 1)


def test_real_fine_and_coarse_classes_agree(real_data, nyu40_of):
    for folder in (real_data / "scannet-val-points").iterdir():
        coarse, fine = (np.load(folder / f"segment{n}.npy").tolist() for n in (20, 200))
        for a, b in set(zip(coarse, fine, strict=True)):
            assert min(a, b) < 0 or nyu40_of[SCANNET200[b]] == SCANNET20[a]
