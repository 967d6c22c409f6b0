"""A PLY, OBJ or GLB file as a scan: a mesh or a point cloud, with its colours."""

from pathlib import Path

import numpy as np

from hocsearch.library.gltf import TRIANGLES, Gltf
from hocsearch.library.polygons import triangulate
from hocsearch.library.read import obj_polygons, parse_obj, read_mesh, read_text, reading
from hocsearch.scan.lists import with_boxes, with_lists
from hocsearch.scan.ply import read_ply
from hocsearch.scan.surface import Surface, color_bytes


def read_file(parts: dict[str, Path]) -> Surface:
    path = parts["surface"]
    surface = {".ply": read_ply, ".obj": _obj, ".glb": _glb}[path.suffix.lower()](path)
    return with_boxes(surface, parts["boxes"]) if "boxes" in parts else with_lists(surface, parts)


def _obj(path: Path) -> Surface:
    with reading(path):
        text = read_text(path)
        reader = parse_obj(text, "")
        polygons = obj_polygons(reader)
        faces = polygons.corners[triangulate(polygons)] if len(polygons.sides) else None
        tints = np.reshape(reader.GetAttrib().colors, (-1, 3))  # white where the file has none
    if (tints != 1).any():
        return Surface(polygons.vertices, faces, color_bytes(tints))
    textured = faces is not None and "mtllib" in text
    return Surface(
        polygons.vertices, faces, _painted(path, polygons.vertices) if textured else None
    )


def _glb(path: Path) -> Surface:
    with reading(path):
        gltf = Gltf(path)
        primitives = [item for mesh in gltf.tree["meshes"] for item in mesh["primitives"]]
        if all(item.get("mode", TRIANGLES) < TRIANGLES for item in primitives):
            return _glb_points(path)
        tints = [item.attributes.get("COLOR_0") for item in gltf.primitives(("COLOR_0",))]
    vertices, faces = read_mesh(path)
    if given := [tint[:, :3] for tint in tints if tint is not None]:
        colors = color_bytes(np.vstack(given))
        return Surface(vertices, faces, colors if len(colors) == len(vertices) else None)
    return Surface(vertices, faces, _painted(path, vertices) if "materials" in gltf.tree else None)


def _glb_points(path: Path) -> Surface:
    import trimesh

    placed = trimesh.load_scene(path, process=False).dump()
    clouds = [item for item in placed if isinstance(item, trimesh.PointCloud)]
    points = np.vstack([cloud.vertices for cloud in clouds])
    colors = np.vstack([np.reshape(cloud.colors, (-1, 4))[:, :3] for cloud in clouds])
    return Surface(points, colors=color_bytes(colors) if len(colors) == len(points) else None)


def _painted(path: Path, vertices: np.ndarray) -> np.ndarray | None:  # (N, 3) uint8
    """The colours of the file's textures and materials; None if all is of one colour."""
    from scipy.spatial import cKDTree

    from hocsearch.library.appearance import read_parts

    parts, colors = read_parts(path.parent, path.name), []
    for mesh, color, uv, texture in parts:
        texels = np.full((len(mesh.vertices), 3), 255)
        if texture and uv is not None:
            wrapped = np.where((uv >= 0) & (uv <= 1), uv, np.nan_to_num(uv) % 1)
            x, y = np.rint(wrapped * np.subtract(texture.size, 1)).astype(int).T
            texels = np.asarray(texture)[-1 - y, x, :3]
        colors.append(np.rint(texels * color[:3]).astype(np.uint8))
    known = np.vstack(colors)
    if (known == known[0]).all():
        return None
    return known[cKDTree(np.vstack([part.mesh.vertices for part in parts])).query(vertices)[1]]
