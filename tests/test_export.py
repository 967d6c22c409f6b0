"""Each export, read back by a program that shares no code with it."""

import csv
import json
import shutil
import subprocess

import mujoco
import numpy as np
import pytest
import trimesh
from export_scenes import CRATE, FLOOR, TEXELS, Z_UP_FROM_Y_UP, Scene, moved, pose
from exports import visual_vertices
from PIL import Image
from pxr import Usd, UsdGeom, UsdPhysics, UsdShade, UsdValidation
from scipy.spatial import KDTree
from scipy.spatial.transform import Rotation

from hocsearch.errors import InputError
from hocsearch.export.annotations import merge_annotations
from hocsearch.export.names import OUTPUTS, plain_names
from hocsearch.geometry.transforms import look_at
from hocsearch.library.appearance import read_parts
from hocsearch.scan.annotations import read_annotations
from hocsearch.scan.types import Frames

FORMATS = ["glb", "usd", "mjcf", "scan2cad"]
SHAPENET = "03001627/1a2b/models/model_normalized.obj"
MARKUP = '<b a="1">&amp;,\'\n\x01é'
IDS = ["7", "a b", "a_b", MARKUP, "A_B", "mirrored"]
VALIDATE = """require("gltf-validator").validateBytes(require("fs").readFileSync(process.argv[1]))
.then(report => console.log(JSON.stringify(report.issues)))"""


@pytest.fixture(scope="module")
def exported(tmp_path_factory):
    """A tilted Y-up scan in centimetres. Its exports are moved, and its library is hidden."""
    root = tmp_path_factory.mktemp("export")
    tilt = np.eye(4)
    tilt[:3, :3] = 100 * Rotation.from_rotvec((0.1, 0, 0.05)).as_matrix()
    scene = Scene(root / "library", pose((5, 6, 7)) @ tilt @ Z_UP_FROM_Y_UP.T)
    leaning = pose((-1.2, 0.8, 0.6), 200, (1, 1, 1))
    leaning[:3, :3] @= Rotation.from_rotvec((0.05, 0.03, 0)).as_matrix() * (0.8, 1.2, 1)
    scene.add(IDS[0], "chair", pose((1, 1, FLOOR), 37, (1.1, 0.8, 1.3)), SHAPENET, support="floor")
    scene.add(IDS[1], "chair", leaning, SHAPENET, support="wall")
    turned = {"model": "chair/turned.obj", "stored": pose((0, 0, 0), 30)}
    scene.add(IDS[2], "chair", pose((-1, -1, FLOOR), 100, (1.3, 0.7, 1)), **turned)
    scene.add(IDS[3], "table", pose((0, 0, FLOOR), 10), '=1+1, "x" <y>.obj', label=MARKUP)
    scene.add(IDS[4], "chair", pose((0, -1, FLOOR), -50, (0.9, 1.2, 1.1)), **turned)
    scene.add(IDS[5], "chair", pose((1.5, 0, FLOOR), 5, (-1, 1, 0.9)), SHAPENET)
    scene.add_unmatched("crate", CRATE)
    folder = scene.export(root / "first", FORMATS).rename(root / "moved")
    scene.library = scene.library.rename(root / "hidden")
    return scene, folder


def assert_same_points(found, expected):
    assert found.keys() == expected.keys()
    for name, points in found.items():
        assert KDTree(points).query(expected[name])[0].max() < 1e-4
        assert KDTree(expected[name]).query(points)[0].max() < 1e-4


def gltf_tree(path):
    data = path.read_bytes()
    return json.loads(data[20 : 20 + int.from_bytes(data[12:16], "little")])


def test_glb_has_y_up_and_stores_each_model_once(exported):
    scene, folder = exported
    tree, loaded = gltf_tree(folder / "scene.glb"), trimesh.load_scene(folder / "scene.glb")
    ids = {node["name"]: node["extras"]["id"] for node in tree["nodes"]}
    found = {}
    for node in loaded.graph.nodes_geometry:
        matrix, name = loaded.graph[node]
        owner = ids[loaded.graph.transforms.parents[node]]
        found.setdefault(owner, []).extend(moved(matrix, loaded.geometry[name].vertices))
    expected = {name: v[:, [0, 2, 1]] * (1, 1, -1) for name, v in scene.expected.items()}
    assert_same_points(found, expected)
    assert [node["mesh"] for node in tree["nodes"]] == [0, 0, 1, 2, 1, 3]
    red, wood = (mesh.visual for mesh in list(loaded.geometry.values())[:2])
    assert red.material.baseColorFactor.tolist() == [255, 55, 0, 255]  # 0.5 in linear light
    assert np.allclose(read_parts(folder, "scene.glb")[0].color, (1, 0.5, 0, 1))
    assert np.array_equal(wood.material.baseColorTexture, TEXELS)
    assert np.allclose(wood.uv, (0.25, 0.75))


def test_glb_passes_the_khronos_validator(exported, tmp_path):
    probe = ["node", "-e", 'require("gltf-validator")']
    if not shutil.which("node") or subprocess.run(probe, capture_output=True).returncode:
        pytest.skip("needs `npm install gltf-validator`")
    scene, folder = exported
    for each in folder, scene.without_models().export(tmp_path, ["glb"]):
        output = subprocess.check_output(["node", "-e", VALIDATE, each / "scene.glb"])
        issues = json.loads(output)
        assert (issues["numErrors"], issues["numWarnings"]) == (0, 0), issues


def test_usd(exported):
    scene, folder = exported
    stage = Usd.Stage.Open(str(folder / "scene.usda"))
    assert (UsdGeom.GetStageUpAxis(stage), UsdGeom.GetStageMetersPerUnit(stage)) == ("Z", 1)
    bodies = {p.GetCustomDataByKey("id"): p for p in stage.GetDefaultPrim().GetChildren()}
    del bodies[None]
    found = {}
    for name, body in bodies.items():
        for prim in filter(UsdGeom.Mesh, body.GetChild("visual").GetChildren()):
            mesh = UsdGeom.Mesh(prim)
            matrix = np.transpose(mesh.ComputeLocalToWorldTransform(0))
            found.setdefault(name, []).extend(moved(matrix, mesh.GetPointsAttr().Get()))
        assert 2 < UsdPhysics.MassAPI(body).GetMassAttr().Get() < 30
        assert sum(p.HasAPI(UsdPhysics.CollisionAPI) for p in body.GetChildren()) >= 5
    assert_same_points(found, scene.expected)
    assert [name for name, p in bodies.items() if p.HasAPI(UsdPhysics.RigidBodyAPI)] == ["7"]
    material = UsdShade.MaterialBindingAPI(prim).ComputeBoundMaterial()[0]
    texture = UsdShade.Shader(material.GetPrim().GetChild("UsdUVTexture")).GetInput("file").Get()
    assert np.array_equal(Image.open(texture.resolvedPath), TEXELS)
    for name in "floor", "scan":
        assert stage.GetPrimAtPath(f"/World/{name}").HasAPI(UsdPhysics.CollisionAPI)
    floor = UsdGeom.Imageable(stage.GetPrimAtPath("/World/floor")).ComputeWorldBound(0, "default")
    assert floor.ComputeAlignedRange().max[2] == pytest.approx(FLOOR, abs=1e-3)
    validators = UsdValidation.ValidationRegistry().GetOrLoadAllValidators()
    errors = UsdValidation.ValidationContext(validators).Validate(stage)
    assert [e.GetMessage() for e in errors] == []


def test_mjcf(exported):
    scene, folder = exported
    model = mujoco.MjModel.from_xml_path(str(folder / "scene.xml"))
    data = mujoco.MjData(model)
    mujoco.mj_forward(model, data)
    texts = mujoco.MjSpec.from_file(str(folder / "scene.xml")).texts
    bodies = {json.loads(text.data)["id"]: model.body(text.name).id for text in texts}
    found = {name: visual_vertices(model, data, body) for name, body in bodies.items()}
    assert_same_points(found, scene.expected)
    assert model.jnt_bodyid.tolist() == [bodies["7"]]
    assert model.mat_rgba[0].tolist() == [1, 0.5, 0, 1]
    assert np.array_equal(model.tex_data[:12], TEXELS.ravel())


def csv_matrix(numbers):
    matrix = pose(numbers[:3])
    matrix[:3, :3] = Rotation.from_quat(numbers[3:7], scalar_first=True).as_matrix() * numbers[7:]
    return matrix


def test_scan2cad_maps_to_the_scans_file(exported):
    scene, folder = exported
    folder /= "scene_scan2cad"
    rows, shifted = (
        list(csv.reader(path.read_text().splitlines()))
        for path in (folder / "room.csv", folder / "shifted" / "room.csv")
    )
    assert rows[0][:2] == ["03001627", "1a2b"]
    assert rows[3][:2] == ["04379243", '\'=1+1, "x" <y>.obj']
    annotations = read_annotations(folder / "full_annotations.json")["room"]
    assert [each.symmetry for each in annotations] == [1, 1, 1, 2, 1, 1]
    scan_from_file = np.linalg.inv(scene.file_from_scan)
    assert annotations[3].model == scene.objects[3].model
    assert all(each.box.rotation[:, 2] @ scene.file_from_scan[:3, 2] > 0 for each in annotations)
    for item, row, other, annotation in zip(
        scene.objects, rows, shifted, annotations, strict=False
    ):
        path = folder / row[1] if (folder / row[1]).exists() else scene.library / item.model
        vertices = trimesh.load_mesh(path, skip_materials=True).vertices
        matrix = csv_matrix(np.array(row[2:], float))
        for each in matrix, annotation.scan_from_model:
            found = {item.id: moved(scan_from_file @ each, vertices)}
            assert_same_points(found, {item.id: scene.expected[item.id]})
        center = (vertices.min(axis=0) + vertices.max(axis=0)) / 2
        assert np.allclose(annotation.box.center, moved(matrix, [center])[0], atol=1e-3)
        assert np.allclose(
            csv_matrix(np.array(other[2:], float)), matrix @ pose(-center), atol=1e-3
        )


def test_annotations_merge(exported, tmp_path):
    ours = exported[1] / "scene_scan2cad" / "full_annotations.json"
    other = tmp_path / "other.json"
    other.write_text(ours.read_text().replace('"room"', '"hall"'))
    merge_annotations([ours, other], tmp_path / "all.json")
    assert list(read_annotations(tmp_path / "all.json")) == ["room", "hall"]


def contents(folder):
    return {p.relative_to(folder): p.read_bytes() for p in folder.rglob("*") if p.is_file()}


def test_exports_repeat_and_replace_only_their_own_files(exported, tmp_path):
    scene, first = exported
    folder = scene.export(tmp_path, FORMATS)
    assert contents(folder) == contents(first)
    assert {p.name for p in folder.iterdir()} == {n for each in FORMATS for n in OUTPUTS[each]}
    (folder / "scene_mjcf" / "robot.obj").write_text("mine")
    scene.without_models().export(folder, FORMATS)
    assert sorted(p.name for p in folder.rglob("*") if p.suffix in (".obj", ".png")) == [
        "robot.obj"
    ]
    assert mujoco.MjModel.from_xml_path(str(folder / "scene.xml")).nbody == 1
    (folder / "scene_scan2cad" / "model_1.obj").write_text("mine")
    before = contents(folder)
    with pytest.raises(InputError, match=r"model_1\.obj is in an export's way"):
        scene.export(folder, ["scan2cad"])
    assert contents(folder) == before


def test_names_never_collide():
    rng = np.random.default_rng(0)
    texts = ["".join(rng.choice(list("aA_2 é/."), rng.integers(4))) for _ in range(500)]
    names = plain_names(texts)
    assert len({name.lower() for name in names}) == len(texts)
    assert all(name.isascii() and f"x{name}".isidentifier() for name in names)


def test_frames_show_what_the_rest_of_the_scan_does_not_hide(tmp_path):
    scene = Scene(tmp_path / "library")
    scene.add("far", "table", pose((0, 0, FLOOR)))
    scene.add("near", "chair", pose((0, -0.7, FLOOR), 180))
    scene.add_unmatched("crate", ((0.2, -1.2, FLOOR), (0.6, -1, 0.9)))
    poses = look_at(np.array([(0.1, -2.5, 1.2), (0, -1.4, 1)]), np.array([(0, 0, 0.5), (0, -9, 1)]))
    intrinsics = np.tile((70.0, 75.0, 39.0, 31.0), (2, 1))
    frames = Frames(["../a", ".._a"], poses, intrinsics, (60, 80), None)
    folder = scene.export(tmp_path / "out", ["frames"], frames, threads=2) / "scene_frames"
    index = json.loads((folder / "frames.json").read_text())
    assert [(each["instance"], each["id"]) for each in index["objects"]] == [
        (1, "far"),
        (2, "near"),
    ]
    masks, depths = (
        np.array([Image.open(folder / frame[kind]) for frame in index["frames"]])
        for kind in ("instance", "depth")
    )

    import open3d as o3d

    peer = o3d.t.geometry.RaycastingScene()
    for mesh in scene.scanned:
        peer.add_triangles(np.float32(mesh.vertices), np.uint32(mesh.faces))
    v, u = np.indices(frames.shape)
    rays = np.stack([(u - 39) / 70, (v - 31) / 75, np.ones_like(u)], axis=-1) @ poses[0, :3, :3].T
    hits = peer.cast_rays(np.float32(np.dstack(np.broadcast_arrays(poses[0, :3, 3], rays))))
    owner = hits["geometry_ids"].numpy()
    expected = (owner == len(scene.scanned) - 3) + 2 * (owner == len(scene.scanned) - 2)
    assert np.bincount(expected.ravel()).min() > 50
    assert (masks[0] != expected).sum() <= 5
    both = (masks[0] == expected) & (expected > 0)
    assert np.abs(depths[0] - 1000 * hits["t_hit"].numpy())[both].max() < 1
    assert np.array_equal(depths > 0, masks > 0)
    assert not masks[1].any()
    empty = scene.without_models().export(tmp_path / "out", ["frames"], frames)
    assert not np.any(Image.open(empty / "scene_frames" / index["frames"][0]["instance"]))


def test_impossible_requests_name_their_cause(tmp_path):
    scene = Scene(tmp_path)
    with pytest.raises(InputError, match="no camera frames"):
        scene.export(tmp_path, ["glb", "frames"])
    assert not list(tmp_path.iterdir())
