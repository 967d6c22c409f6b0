import base64
import json
import struct
import zipfile

import DracoPy
import numpy as np
import pytest
import trimesh
from fuzzing import FUZZ_ROUNDS, mutated
from PIL import Image
from scipy.spatial.transform import Rotation

from hocsearch.errors import InputError
from hocsearch.geometry.mesh import area_vectors
from hocsearch.library import source
from hocsearch.library.appearance import read_parts
from hocsearch.library.read import read_mesh

U_SHAPE = [(0, 0), (3, 0), (3, 3), (2, 3), (2, 1), (1, 1), (1, 3), (0, 3)]  # concave, area 7
POINTS = "".join(f"{x} {y} 0\n" for x, y in U_SHAPE)
OBJ = "".join(f"v {x} {y} 0\n" for x, y in U_SHAPE) + "f 1 2 3 4 5 6 7 8\n"
OFF = f"OFF\n8 1 0\n{POINTS}8 0 1 2 3 4 5 6 7\n"
PLY_HEADER = (
    "ply\nformat {} 1.0\nelement vertex 8\nproperty float x\nproperty float y\nproperty float z\n"
    "element face {}\nproperty list uchar int vertex_indices\nend_header\n"
)
TRIANGLE = "v 0 0 0\nv 7 0 0\nv 0 2 0\n"
STYLES = {
    "plain": lambda text: text,
    "tabs": lambda text: text.replace(" ", "\t"),
    "indented": lambda text: "  " + text.replace("\n", "\n  "),
    "bom": lambda text: "\ufeff" + text,
    "crlf": lambda text: text.replace("\n", "\r\n"),
    "comments": lambda text: text.replace("\n", "\n# caf\u00e9\n\n"),
    "no last newline": str.rstrip,
}


def binary_ply(*faces):
    points = b"".join(struct.pack("<3f", x, y, 0) for x, y in U_SHAPE)
    lists = b"".join(struct.pack(f"<B{len(face)}i", len(face), *face) for face in faces)
    return PLY_HEADER.format("binary_little_endian", len(faces)).encode() + points + lists


def read(tmp_path, name, content):
    (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return read_mesh(tmp_path / name)


def area(mesh):
    return np.linalg.norm(area_vectors(mesh), axis=1).sum()


@pytest.mark.parametrize("style", STYLES)
@pytest.mark.parametrize(("name", "text"), [("u.obj", OBJ), ("u.OFF", OFF)], ids=["obj", "off"])
def test_concave_polygon_in_any_text_style(tmp_path, name, text, style):
    mesh = read(tmp_path, name, STYLES[style](text))
    assert mesh.vertices.tolist() == [[x, y, 0] for x, y in U_SHAPE]
    assert area(mesh) == pytest.approx(7)


AREA_SEVEN = {
    "glued.off": OFF.replace("OFF\n", "OFF"),
    "colours.off": "COFF\n3 1 0\n0 0 0 9 9 9\n7 0 0 9 9 9\n0 2 0 9 9 9\n3 0 1 2 0.5 0.5 0.5\n",
    "materials.obj": "mtllib absent.mtl\nusemtl wood\n" + OBJ,
    "latin1.obj": b"g caf\xe9\n" + OBJ.encode(),
    "lines.obj": OBJ + "l 1 2\np 3\n",
    "continued.obj": TRIANGLE + "f 1/1/1 2/1/1 \\\n3/1/1\n",
    "dart.obj": "v 0 0 0\nv 70 .1 0\nv 0 .2 0\nv 1.4e2 .1 0\nf 1 2 3 4\n",
    "negative.obj": "o a\nv 0 0 0\nv 2 0 0\nv 0 2 0\nf -3 -2 -1\n"
    "o b\nv 0 0 1\nv 5 0 1\nv 0 2 1\nf -3 -2 -1\n",
    "far.obj": "v 5000000.01 0 0\nv 5000000.71 0 0\nv 5000000.01 20 0\nf 1 2 3\n",
    "many sides.obj": "".join(f"v {x} 0 0\n" for x in np.linspace(0, 7, 300))
    + f"v 0 2 0\nf {' '.join(map(str, range(1, 302)))}\n",
    "text.ply": PLY_HEADER.format("ascii", 1) + POINTS + "8 0 1 2 3 4 5 6 7\n",
    "mixed text.ply": PLY_HEADER.format("ascii", 2) + POINTS + "7 0 1 2 3 4 5 6\n3 0 6 7\n",
    "binary.ply": binary_ply(range(8)),
    "mixed binary.ply": binary_ply(range(7), (0, 6, 7)),
}


@pytest.mark.parametrize("name", AREA_SEVEN)
def test_traps(tmp_path, name):
    assert area(read(tmp_path, name, AREA_SEVEN[name])) == pytest.approx(7)


@pytest.mark.parametrize("suffix", ["obj", "off", "ply", "stl", "glb"])
def test_files_of_another_writer(tmp_path, suffix):
    sphere = trimesh.creation.icosphere(1).apply_translation((1, 2, 3))
    sphere.export(tmp_path / f"sphere.{suffix}")
    mesh = read_mesh(tmp_path / f"sphere.{suffix}")
    np.testing.assert_allclose(mesh.vertices[mesh.faces], sphere.triangles, atol=1e-6)


def test_glb_node_transforms_are_applied(tmp_path):
    scene = trimesh.Scene([trimesh.PointCloud([[50, 50, 50]])])
    for x in (2, 6):
        scene.add_geometry(
            trimesh.creation.box(), transform=trimesh.transformations.translation_matrix((x, 0, 0))
        )
    mesh = read(tmp_path, "two.glb", scene.export(file_type="glb"))
    assert (mesh.vertices[:, 0].min(), mesh.vertices[:, 0].max(), area(mesh)) == (1.5, 6.5, 12)


BROKEN = {
    **{f"empty.{suffix}": "" for suffix in ("obj", "off", "ply", "stl", "glb")},
    **{f"noise.{s}": np.random.default_rng(0).bytes(999) for s in ("obj", "off", "stl", "glb")},
    "points.obj": TRIANGLE,
    "nan.obj": TRIANGLE.replace("7", "nan") + "f 1 2 3\n",
    "comma.obj": TRIANGLE.replace("7", "7,5") + "f 1 2 3\n",
    "index.obj": TRIANGLE + "f 1 2 3\nf 1 2 4\n",
    "negative.obj": TRIANGLE + "f 1 2 3\nf -1 -2 -4\n",
    "inf.off": OFF.replace("3 3 0", "3 inf 0"),
    "index.off": OFF.replace("6 7", "6 8"),
    "short.off": OFF.replace("8 1 0", "8 2 0"),
    "short face.off": OFF[:-3],
    "short.ply": AREA_SEVEN["text.ply"].replace("face 1", "face 2"),
    "short binary.ply": binary_ply((0, 1, 2), (0, 2, 3))[:-5],
    "short.stl": trimesh.creation.box().export(file_type="stl")[:-60],
    "model.fbx": OBJ,
}


@pytest.mark.parametrize("name", BROKEN)
def test_broken_file_is_named(tmp_path, name):
    with pytest.raises(InputError, match=name):
        read(tmp_path, name, BROKEN[name])


def ascii_stl():
    return trimesh.Trimesh([(0, 0, 0), (7, 0, 0), (0, 2, 0)], [(0, 1, 2)]).export(None, "stl_ascii")


@pytest.mark.parametrize("style", ["plain", "tabs", "indented", "bom", "crlf", "no last newline"])
def test_text_ply_and_stl_in_any_style(tmp_path, style):
    for name, text in (("a.ply", AREA_SEVEN["mixed text.ply"]), ("a.stl", ascii_stl())):
        assert area(read(tmp_path, name, STYLES[style](text))) == pytest.approx(7)


def test_a_concave_polygon_keeps_its_winding(tmp_path):
    for order, up in (("1 2 3 4 5 6 7 8", 7), ("8 7 6 5 4 3 2 1", -7)):
        mesh = read(tmp_path, "u.obj", OBJ.replace("1 2 3 4 5 6 7 8", order))
        assert area_vectors(mesh)[:, 2].sum() == pytest.approx(up)


SQUARE = np.array([(0, 0, 0), (1, 0, 0), (1, 1, 0), (0, 1, 0)], "<f4")
SQUARE_FACES = np.array([(0, 1, 2), (0, 2, 3)], "<u2")


def gltf(views, accessors, primitive, **more):
    """A document whose one buffer is embedded. `views` are bytes, or bytes and a stride."""
    views = [view if isinstance(view, tuple) else (view, None) for view in views]
    starts = np.cumsum([0] + [len(data) for data, _ in views]).tolist()
    data = base64.b64encode(b"".join(data for data, _ in views)).decode()
    return {
        "asset": {"version": "2.0"},
        "buffers": [{"uri": f"data:;base64,{data}", "byteLength": starts[-1]}],
        "bufferViews": [
            {"buffer": 0, "byteOffset": start, "byteLength": len(data)}
            | ({"byteStride": stride} if stride else {})
            for (data, stride), start in zip(views, starts, strict=False)
        ],
        "accessors": accessors,
        "meshes": [{"primitives": [{"attributes": {"POSITION": 0}} | primitive]}],
        "nodes": [{"mesh": 0}],
        "scenes": [{"nodes": [0]}],
    } | more


POSITIONS = {"componentType": 5126, "type": "VEC3", "count": 4}
INDICES = {"componentType": 5123, "type": "SCALAR", "count": 6}
PLAIN_SQUARE = gltf(
    [SQUARE.tobytes(), SQUARE_FACES.tobytes()],
    [POSITIONS | {"bufferView": 0}, INDICES | {"bufferView": 1}],
    {"indices": 1},
)
DRACO = "KHR_draco_mesh_compression"
SQUARES = {
    "plain": PLAIN_SQUARE,
    "fan": gltf([SQUARE.tobytes()], [POSITIONS | {"bufferView": 0}], {"mode": 6}),
    "strip": gltf([SQUARE[[0, 1, 3, 2]].tobytes()], [POSITIONS | {"bufferView": 0}], {"mode": 5}),
    "quantised": gltf(
        [(np.pad(SQUARE * 32767, ((0, 0), (0, 1))).astype("<i2").tobytes(), 8)],
        [POSITIONS | {"bufferView": 0, "componentType": 5122, "normalized": True}],
        {"mode": 6},
        extensionsRequired=["KHR_mesh_quantization", "KHR_materials_unlit"],
    ),
    "sparse": gltf(
        [bytes([1, 2, 3, 0]), SQUARE[1:].tobytes()],
        [
            POSITIONS
            | {
                "sparse": {
                    "count": 3,
                    "indices": {"bufferView": 0, "componentType": 5121},
                    "values": {"bufferView": 1},
                }
            }
        ],
        {"mode": 6},
    ),
    "draco": gltf(
        [DracoPy.encode(SQUARE, SQUARE_FACES.astype(np.uint32), quantization_bits=20)],
        [POSITIONS, INDICES],
        {"indices": 1, "extensions": {DRACO: {"bufferView": 0, "attributes": {"POSITION": 0}}}},
        extensionsRequired=[DRACO],
    ),
}


@pytest.mark.parametrize("name", SQUARES)
def test_gltf_encodings_give_the_same_square(tmp_path, name):
    mesh = read(tmp_path, "a.gltf", "\ufeff" + json.dumps(SQUARES[name]))
    np.testing.assert_allclose(area_vectors(mesh), [[0, 0, 0.5]] * 2, atol=1e-5)
    assert sorted(mesh.vertices.round(5).tolist()) == sorted(SQUARE.tolist())


def test_nested_gltf_nodes_against_scipy(tmp_path):
    turn, shear = Rotation.random(rng=1), np.array([[1, 2, 0, 3], [0, 1, 0, 4], [0, 0, 2, 5.0]])
    nodes = [
        {"children": [1], "matrix": np.vstack([shear, [0, 0, 0, 1]]).T.ravel().tolist()},
        {"children": [2], "rotation": turn.as_quat().tolist(), "scale": [1, 2, 3]},
        {"mesh": 0, "translation": [7, 8, 9]},
        {"mesh": 0, "name": "in no scene"},
    ]
    mesh = read(tmp_path, "a.gltf", json.dumps(PLAIN_SQUARE | {"nodes": nodes}))
    expected = turn.apply((SQUARE + [7, 8, 9]) * [1, 2, 3]) @ shear[:, :3].T + shear[:, 3]
    np.testing.assert_allclose(mesh.vertices, expected)


REFUSED = {
    "extension EXT_meshopt_compression": {"extensionsRequired": ["EXT_meshopt_compression"]},
    "extension EXT_mesh_gpu_instancing": {"extensionsUsed": ["EXT_mesh_gpu_instancing"]},
    "do not form a tree": {"nodes": [{"mesh": 0, "children": [0]}]},
    r"absent\.bin": {"buffers": [{"uri": "absent.bin"}]},
    "not a relative path": {"buffers": [{"uri": "/square.bin"}]},
    "has no data": {"accessors": [POSITIONS, INDICES]},
    "limit of 20,000,000 faces": {"accessors": [POSITIONS, INDICES | {"count": 10**9}]},
}


@pytest.mark.parametrize("cause", REFUSED)
def test_gltf_is_refused_with_its_cause(tmp_path, cause):
    with pytest.raises(InputError, match=cause):
        read(tmp_path, "a.gltf", json.dumps(PLAIN_SQUARE | REFUSED[cause]))


def test_limits_are_judged_from_the_header(tmp_path, monkeypatch):
    for name, text in (("a.off", "OFF 3 30000000 0"), ("a.ply", PLY_HEADER.format("ascii", 10**8))):
        with pytest.raises(InputError, match="limit of 20,000,000 faces"):
            read(tmp_path, name, text)
    with zipfile.ZipFile(tmp_path / "b.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("large.obj", OBJ + " " * 10**5)
    monkeypatch.setattr(source, "MOST_BYTES", 10**5)
    with pytest.raises(InputError, match=r"large\.obj: it is larger than the limit"):
        read_mesh(tmp_path / "b/large.obj")


FUZZED = {
    "a.obj": OBJ.encode(),
    "a.off": OFF.encode(),
    "a.ply": AREA_SEVEN["mixed text.ply"].encode(),
    "b.ply": AREA_SEVEN["mixed binary.ply"],
    "a.stl": ascii_stl().encode(),
    "b.stl": trimesh.creation.box().export(file_type="stl"),
    "a.gltf": json.dumps(SQUARES["sparse"]).encode(),
    "a.glb": trimesh.creation.box().export(file_type="glb"),
}


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", FUZZED)
def test_a_damaged_file_gives_a_sound_mesh_or_a_message(tmp_path, name):
    rng, refusals = np.random.default_rng(0), 0
    for _ in range(FUZZ_ROUNDS):
        (tmp_path / name).write_bytes(mutated(FUZZED[name], rng))
        try:
            meshes = [read_mesh(tmp_path / name), *(p.mesh for p in read_parts(tmp_path, name))]
        except InputError as error:
            refusals += name in str(error)
        else:
            assert all(np.isfinite(mesh.vertices[mesh.faces]).all() for mesh in meshes)
    assert refusals > FUZZ_ROUNDS / 10


def painted_square(folder, texture_link, material_link="paint.mtl"):
    """Half red and half textured, in folder/library/chair. The picture's top row is white."""
    home = folder / "library/chair"
    home.mkdir(parents=True)
    corners = "".join(f"v {x} {y} {z}\nvt {x} {y}\n" for x, y, z in SQUARE)
    faces = "usemtl red\nf 1 2 3\nusemtl wood\nf 1/1 3/3 4/4\n"
    (home / "a.obj").write_text(f"mtllib {material_link}\n{corners}{faces}")
    paint = f"newmtl red\nKd 1 0 0\nd 0.5\nnewmtl wood\nKd 0 1 0\nmap_Kd -s 1 1 1 {texture_link}\n"
    for place in (home, folder):
        (place / "paint.mtl").write_text(paint)
        Image.fromarray(np.array([[255], [0]], np.uint8)).save(place / "my wood.png")
    (home / "link.png").symlink_to(folder / "my wood.png")
    return read_parts(folder / "library", "chair/a.obj")


@pytest.mark.parametrize("link", ["my wood.png", r"..\chair\my wood.png", r"C:\me\my wood.png"])
def test_obj_parts(tmp_path, link):
    red, wood = painted_square(tmp_path, link)
    assert (red.color.tolist(), red.texture, area(red.mesh)) == ([1, 0, 0, 0.5], None, 0.5)
    assert wood.texture.getpixel((0, 0)) == (255, 255, 255)
    np.testing.assert_array_equal(wood.uv, wood.mesh.vertices[:, :2])


def test_files_outside_the_library_are_not_read(tmp_path):
    for number, link in enumerate(["link.png", "absent.png", "a.obj"]):
        _, wood = painted_square(tmp_path / str(number), link)
        assert (wood.texture, wood.color.tolist()) == (None, [0, 1, 0, 1])
    (tmp_path / "other.mtl").write_text("newmtl red\nKd 1 0 0\n")
    (only,) = painted_square(tmp_path, "", "../../other.mtl")
    assert only.color[0] == only.color[1]


def test_glb_parts_of_another_writer(tmp_path):
    picture = Image.new("RGB", (2, 3), "blue")
    visual = trimesh.visual.TextureVisuals(SQUARE[:, :2] / 2, image=picture)
    trimesh.Trimesh(SQUARE, SQUARE_FACES, visual=visual).export(tmp_path / "a.glb")
    (part,) = read_parts(tmp_path, "a.glb")
    assert part.texture.tobytes() == picture.tobytes()
    np.testing.assert_allclose(part.uv, part.mesh.vertices[:, :2] / 2)


@pytest.mark.parametrize(("other", "alphas"), [("Tr 1.000000", [1, 1]), ("Tr 0.25", [0, 0.75])])
def test_a_model_is_never_wholly_invisible_as_meshlab_would_have_it(tmp_path, other, alphas):
    (tmp_path / "a.mtl").write_text(f"newmtl a\nTr 1.000000\nnewmtl b\n{other}\n")
    faces = "usemtl a\nf 1 2 3\nusemtl b\nf 3 2 1\n"
    (tmp_path / "a.obj").write_text("mtllib a.mtl\nv 0 0 0\nv 1 0 0\nv 0 1 0\n" + faces)
    assert [part.color[3] for part in read_parts(tmp_path, "a.obj")] == alphas


def test_a_texture_transform_picks_its_coordinates_and_turns_as_in_khronos_example(tmp_path):
    corners = np.array([[0, 0, 0], [1, 0, 0], [0, 1, 0]], float)
    visual = trimesh.visual.TextureVisuals(corners[:, :2], image=Image.new("RGB", (2, 2)))
    mesh = trimesh.Trimesh(corners, [[0, 1, 2]], visual=visual)

    def change(tree):
        attributes = tree["meshes"][0]["primitives"][0]["attributes"]
        attributes["TEXCOORD_1"] = attributes.pop("TEXCOORD_0")
        turn = {"offset": [0, 1], "rotation": np.pi / 2, "scale": [0.5, 0.5], "texCoord": 1}
        use = tree["materials"][0]["pbrMetallicRoughness"]["baseColorTexture"]
        use["extensions"] = {"KHR_texture_transform": turn}

    mesh.export(tmp_path / "a.glb", tree_postprocessor=change)
    (part,) = read_parts(tmp_path, "a.glb")  # It uses the picture's lower left quarter.
    np.testing.assert_allclose(part.uv, [[0.5, 0], [0.5, 0.5], [0, 0]], atol=1e-6)
