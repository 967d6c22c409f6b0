"""The triangles of a glTF 2.0 or GLB file.

Read here because trimesh misreads normalised and sparse accessors, drops triangle fans, and gives
zeros for compressed data that it cannot decode.
"""

import base64
import json
import struct
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import unquote, urlsplit

import numpy as np

from hocsearch.geometry.mesh import Mesh
from hocsearch.geometry.transforms import affine, quaternion_rotation, transform
from hocsearch.library.polygons import MOST_FACES, check_face_count
from hocsearch.library.source import read_bytes

DRACO = "KHR_draco_mesh_compression"
LOOKS = "KHR_materials_", "KHR_texture_", "EXT_texture_", "KHR_lights_"  # no geometry in these
SUPPORTED = DRACO, "KHR_mesh_quantization", *LOOKS
COMPONENTS = {5120: "i1", 5121: "u1", 5122: "<i2", 5123: "<u2", 5125: "<u4", 5126: "<f4"}
WIDTHS = {"SCALAR": 1, "VEC2": 2, "VEC3": 3, "VEC4": 4, "MAT4": 16}
TRIANGLES, FAN = 4, 6  # modes; a strip lies between, points and lines below
INSTANCING = "EXT_mesh_gpu_instancing"


class Primitive(NamedTuple):
    mesh: Mesh  # in the scene's coordinates
    attributes: dict[str, np.ndarray]  # those that were asked for, a row per vertex
    material: dict[str, Any]


class Gltf:
    def __init__(self, path: Path) -> None:
        data = read_bytes(path)
        self._path = path
        self._buffers: dict[int, memoryview] = {}
        if data[:4] == b"glTF":
            version, total, length = struct.unpack_from("<3I", data, 4)
            if version != 2:
                raise ValueError(f"it is glTF {version}, not glTF 2")
            if total > len(data):
                raise ValueError("it is cut short")
            self._embedded, data = memoryview(data)[28 + length :], data[20 : 20 + length]
        else:
            self._embedded = memoryview(b"")
        self.tree: dict[str, Any] = json.loads(data)
        if not str(self.tree["asset"]["version"]).startswith("2"):
            raise ValueError("it is not glTF 2")
        needed = {*self.tree.get("extensionsRequired", [])}
        needed |= {INSTANCING} & {*self.tree.get("extensionsUsed", [])}  # Copies would be lost.
        if unknown := sorted(name for name in needed if not name.startswith(SUPPORTED)):
            raise ValueError(f"it needs the unsupported glTF extension {', '.join(unknown)}")

    @property
    def buffer_links(self) -> list[str]:
        """The files that hold its geometry, relative to its own folder."""
        return [link for item in self.tree.get("buffers", []) if (link := link_of(item))]

    def primitives(self, wanted: tuple[str, ...] = ()) -> Iterator[Primitive]:
        placed = [
            (matrix, primitive)
            for matrix, mesh in self._placed_meshes()
            for primitive in mesh["primitives"]
            if primitive.get("mode", TRIANGLES) >= TRIANGLES
            and "POSITION" in primitive["attributes"]
        ]
        counts = [
            self.tree["accessors"][index]["count"]
            for _, primitive in placed
            for index in (primitive.get("indices"), primitive["attributes"]["POSITION"])
            if index is not None
        ]
        check_face_count(sum(map(abs, counts)) // 6)
        for matrix, primitive in placed:
            faces, attributes = self._decode(primitive, ("POSITION", *wanted))
            if np.linalg.det(matrix) < 0:
                faces = faces[:, ::-1]
            if faces.size and not 0 <= faces.min() <= faces.max() < len(attributes["POSITION"]):
                raise ValueError("a face refers to a vertex that does not exist")
            material = primitive.get("material")
            yield Primitive(
                Mesh(transform(matrix, attributes.pop("POSITION")), faces),
                attributes,
                {} if material is None else self.tree["materials"][material],
            )

    def contents(self, item: dict[str, Any]) -> bytes | memoryview:
        """The bytes of a buffer or an image that the file itself holds."""
        if "bufferView" in item:
            return self._view(item["bufferView"])
        return base64.b64decode(item["uri"].partition(",")[2]) if "uri" in item else self._embedded

    def _placed_meshes(self) -> Iterator[tuple[np.ndarray, dict[str, Any]]]:
        nodes = self.tree.get("nodes", [])
        if scenes := self.tree.get("scenes"):
            roots = scenes[self.tree.get("scene", 0)].get("nodes", [])
        else:
            children = {child for node in nodes for child in node.get("children", [])}
            roots = [index for index in range(len(nodes)) if index not in children]
        pending, seen = [(index, np.eye(4)) for index in reversed(roots)], set()
        while pending:
            index, scene_from_parent = pending.pop()
            if index in seen:
                raise ValueError("its nodes do not form a tree")
            seen.add(index)
            matrix = scene_from_parent @ _parent_from_node(nodes[index])
            if "mesh" in nodes[index]:
                yield matrix, self.tree["meshes"][nodes[index]["mesh"]]
            pending += [(child, matrix) for child in reversed(nodes[index].get("children", []))]

    def _decode(
        self, primitive: dict[str, Any], wanted: tuple[str, ...]
    ) -> tuple[np.ndarray, dict[str, np.ndarray]]:
        accessors = {
            name: self.tree["accessors"][index]
            for name, index in primitive["attributes"].items()
            if name in wanted
        }
        values, faces = {}, None
        if draco := primitive.get("extensions", {}).get(DRACO):
            import DracoPy

            decoded = DracoPy.decode(bytes(self._view(draco["bufferView"])))
            by_id = {item["unique_id"]: item["data"] for item in decoded.attributes}
            values = {name: by_id[i] for name, i in draco["attributes"].items() if name in wanted}
            faces = np.asarray(decoded.faces, np.int64)
        for name, accessor in accessors.items():
            array = values[name] if name in values else self._array(accessor)
            if accessor.get("normalized") and array.dtype.kind in "iu":
                array = np.maximum(array / np.iinfo(array.dtype).max, -1)
            values[name] = array.astype(np.float64)
        if faces is None:
            order = np.arange(len(values["POSITION"]))
            if "indices" in primitive:
                order = self._array(self.tree["accessors"][primitive["indices"]])[:, 0]
            faces = _triangles(order.astype(np.int64), primitive.get("mode", TRIANGLES))
        return faces, values

    def _array(self, accessor: dict[str, Any]) -> np.ndarray:  # (count, width)
        shape = accessor["count"], WIDTHS[accessor["type"]]
        if not 0 <= shape[0] <= 3 * MOST_FACES:
            raise ValueError("an accessor has an impossible count")
        kind = np.dtype(COMPONENTS[accessor["componentType"]])
        if "bufferView" in accessor:
            array = self._strided(accessor, shape, kind)
        elif "sparse" in accessor:
            array = np.zeros(shape, kind)
        else:
            raise ValueError("an accessor has no data")
        if sparse := accessor.get("sparse"):
            index_kind = np.dtype(COMPONENTS[sparse["indices"]["componentType"]])
            rows = self._strided(sparse["indices"], (sparse["count"], 1), index_kind)[:, 0]
            array[rows] = self._strided(sparse["values"], (sparse["count"], shape[1]), kind)
        return array

    def _strided(self, item: dict[str, Any], shape: tuple[int, int], kind: np.dtype) -> np.ndarray:
        view, start = self._view(item["bufferView"]), item.get("byteOffset", 0)
        row = shape[1] * kind.itemsize
        stride = self.tree["bufferViews"][item["bufferView"]].get("byteStride") or row
        if start < 0 or stride < row or start + (shape[0] - 1) * stride + row > len(view):
            raise ValueError("an accessor reaches past the end of its data")
        return np.ndarray(shape, kind, view, start, (stride, kind.itemsize)).copy()

    def _view(self, index: int) -> memoryview:
        view = self.tree["bufferViews"][index]
        if view["buffer"] not in self._buffers:
            buffer = self.tree["buffers"][view["buffer"]]
            link = link_of(buffer)
            if link and (urlsplit(link).scheme or Path(link).is_absolute()):
                raise ValueError(f"its buffer {link[:80]!r} is not a relative path")
            self._buffers[view["buffer"]] = memoryview(
                read_bytes(self._path.parent / link) if link else self.contents(buffer)
            )
        start = view.get("byteOffset", 0)
        data = self._buffers[view["buffer"]][start : start + view["byteLength"]]
        if len(data) != view["byteLength"]:
            raise ValueError("a buffer is cut short")
        return data


def link_of(item: dict[str, Any]) -> str | None:
    """The path in a buffer or an image that lies in another file."""
    uri = item.get("uri", "data:")
    return None if uri.startswith("data:") else unquote(uri).replace("\\", "/")


def _parent_from_node(node: dict[str, Any]) -> np.ndarray:
    if "matrix" in node:
        return np.array(node["matrix"], float).reshape(4, 4).T
    rotation = quaternion_rotation(np.array(node.get("rotation", (0, 0, 0, 1)), float))
    return affine(rotation * node.get("scale", 1.0), np.array(node.get("translation", 0.0)))


def _triangles(order: np.ndarray, mode: int) -> np.ndarray:
    if mode == TRIANGLES:
        return order.reshape(-1, 3)
    steps = np.arange(len(order) - 2)
    if mode == FAN:
        return order[np.stack([0 * steps, steps + 1, steps + 2], axis=1)]
    return order[np.stack([steps, steps + 1 + steps % 2, steps + 2 - steps % 2], axis=1)]
