import struct

import numpy as np
import pytest
import trimesh

from hocsearch.errors import InputError
from hocsearch.geometry.mesh import area_vectors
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
