"""A model as its author made it: at full detail, with its colours and textures."""

import io
import re
from collections.abc import Iterator
from functools import cache
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from PIL import Image

from hocsearch.geometry.colors import to_srgb
from hocsearch.geometry.mesh import Mesh
from hocsearch.library.gltf import Gltf, link_of
from hocsearch.library.ply import read_ply
from hocsearch.library.polygons import triangulate
from hocsearch.library.read import obj_polygons, parse_obj, read_mesh, read_text, reading
from hocsearch.library.source import linked, read_bytes

PLAIN = np.array([0.7, 0.7, 0.7, 1.0])  # of a surface whose file gives no colour
MTLLIB = re.compile(r"^[ \t]*mtllib[ \t]+(.*\S)", re.MULTILINE)
MOST_PIXELS = 8192**2  # of a texture; a larger one is left out


class Part(NamedTuple):
    """The faces that share a material."""

    mesh: Mesh
    color: np.ndarray  # (4,) sRGB and alpha from 0 to 1, which multiplies the texture
    uv: np.ndarray | None = None  # (N, 2) per vertex, v up; given with a texture and only then
    texture: Image.Image | None = None  # RGB or RGBA; parts with one file share the object


def read_parts(folder: Path, name: str) -> list[Part]:
    """The model `name` of the library `folder`, in the coordinates that `read_mesh` gives.

    Materials and textures are sought only within `folder`. One that is missing, unreadable or
    elsewhere gives a plain colour. Vertex colours are averaged into a part's colour.
    """
    path = folder / name
    readers = {".obj": _obj, ".ply": _ply, ".glb": _gltf, ".gltf": _gltf}
    if path.suffix.lower() not in readers:
        return [Part(read_mesh(path), PLAIN)]
    with reading(path):
        parts = readers[path.suffix.lower()](folder, path)
        return [
            part._replace(color=part.color.clip(0, 1)) for part in parts if part.mesh.faces.size
        ]


def _obj(folder: Path, path: Path) -> Iterator[Part]:
    text = read_text(path)
    links = [link for line in MTLLIB.findall(text) for link in (line, *line.split())]
    files = list(dict.fromkeys(filter(None, (_find(folder, path, link) for link in links))))
    reader = parse_obj(text, "\n".join(map(read_text, files)))
    polygons, materials = obj_polygons(reader), reader.GetMaterials()
    triangles = triangulate(polygons)
    meshes = [shape.mesh for shape in reader.GetShapes()]
    owners = np.fromiter(chain.from_iterable(mesh.material_ids for mesh in meshes), np.int64)
    owners = np.repeat(owners, polygons.sides)[triangles[:, 0]]
    uv = np.vstack([np.reshape(reader.GetAttrib().texcoords, (-1, 2)), [0, 0]])
    uv_rows = np.fromiter(chain.from_iterable(m.texcoord_indices() for m in meshes), np.int64)
    uv_rows[(uv_rows < 0) | (uv_rows >= len(uv))] = len(uv) - 1
    tints = np.reshape(reader.GetAttrib().colors, (-1, 3))  # white where the file has none

    # MeshLab and others write "Tr 1" for opaque, which by the usual reading is invisible.
    solid = not any(material.dissolve for material in materials)

    @cache
    def texture_at(link: str) -> Image.Image | None:
        found = (_find(folder, referrer, link) for referrer in (*files, path))
        return _image(next(filter(None, found), None))

    for owner in np.unique(owners):
        corners = triangles[owners == owner]
        color, texture = PLAIN, None
        if owner >= 0:
            color = np.array([*materials[owner].diffuse, solid or materials[owner].dissolve])
            if materials[owner].diffuse_texname and (uv_rows[corners] < len(uv) - 1).any():
                texture = texture_at(materials[owner].diffuse_texname)
        elif (tints != 1).any():
            color = np.append(tints.mean(axis=0), 1)
        keys = polygons.corners[corners] * len(uv) + (uv_rows[corners] if texture else 0)
        used, faces = np.unique(keys, return_inverse=True)
        mesh = Mesh(polygons.vertices[used // len(uv)], faces.reshape(-1, 3))
        if texture:  # Exporters write a diffuse colour that the texture is meant to replace.
            yield Part(mesh, np.array([1, 1, 1, color[3]]), uv[used % len(uv)], texture)
        else:
            yield Part(mesh, color)


def _ply(folder: Path, path: Path) -> Iterator[Part]:
    polygons, colors = read_ply(read_bytes(path))
    mesh = Mesh(polygons.vertices, polygons.corners[triangulate(polygons)])
    yield Part(mesh, PLAIN if colors is None else np.append(colors.mean(axis=0), 1))


def _gltf(folder: Path, path: Path) -> Iterator[Part]:
    gltf = Gltf(path)
    if outside := [link for link in gltf.buffer_links if not linked(folder, path, link)]:
        raise ValueError(f"its buffer {outside[0]!r} is not in the library")

    @cache
    def texture_at(index: int) -> Image.Image | None:
        try:
            texture = gltf.tree["textures"][index]
            holders = texture, *texture.get("extensions", {}).values()
            sources = [item["source"] for item in holders if "source" in item]
            image = gltf.tree["images"][sources[0]]
            link = link_of(image)
            return _image(_find(folder, path, link) if link else gltf.contents(image))
        except (LookupError, ValueError):
            return None

    for mesh, attributes, material in gltf.primitives(("TEXCOORD_0", "TEXCOORD_1", "COLOR_0")):
        glossy = material.get("extensions", {}).get("KHR_materials_pbrSpecularGlossiness", {})
        paint = material.get("pbrMetallicRoughness", {}) | glossy
        color = np.array(paint.get("diffuseFactor", paint.get("baseColorFactor", [1] * 4)), float)
        if material.get("alphaMode", "OPAQUE") == "OPAQUE":
            color[3] = 1
        if "COLOR_0" in attributes:
            color[:3] *= attributes["COLOR_0"][:, :3].mean(axis=0)
        use = paint.get("diffuseTexture", paint.get("baseColorTexture", {}))
        use = use | use.get("extensions", {}).get("KHR_texture_transform", {})
        uv = attributes.get(f"TEXCOORD_{use.get('texCoord', 0)}")
        if uv is not None and "index" in use and (texture := texture_at(use["index"])):
            yield Part(mesh, to_srgb(color), _upright_uv(uv, use), texture)
        else:
            unpainted = (color == 1).all() and (use or not material)
            yield Part(mesh, PLAIN if unpainted else to_srgb(color))


def _upright_uv(uv: np.ndarray, change: dict[str, Any]) -> np.ndarray:
    """glTF's v runs downwards, and quantised coordinates come with a transform."""
    cos, sin = np.cos(change.get("rotation", 0)), np.sin(change.get("rotation", 0))
    uv = uv * change.get("scale", 1) @ [[cos, -sin], [sin, cos]] + change.get("offset", 0)
    return uv * [1, -1] + [0, 1]


def _find(folder: Path, referrer: Path, link: str) -> Path | None:
    """Exporters often write a path on the author's machine, and put the file beside the model."""
    return linked(folder, referrer, link) or linked(folder, referrer, re.split(r"[/\\]", link)[-1])


def _image(source: Path | bytes | memoryview | None) -> Image.Image | None:
    if source is None:
        return None
    try:
        data = read_bytes(source) if isinstance(source, Path) else source
        image = Image.open(io.BytesIO(data), formats=["PNG", "JPEG", "BMP", "TGA", "TIFF", "WEBP"])
        if image.width * image.height > MOST_PIXELS:
            return None
        return image.convert("RGBA" if image.has_transparency_data else "RGB")
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError):
        return None
