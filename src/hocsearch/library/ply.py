"""PLY files. Read here because trimesh refuses a binary one that mixes triangles and quads."""

import re
import struct
from typing import Any, NamedTuple

import numpy as np

from hocsearch.library.polygons import Polygons, check_face_count

HEADER = re.compile(rb"(?:\xef\xbb\xbf)?\s*ply\s(.*?)end_header[ \t\r]*\n", re.DOTALL)
TYPES = {
    **{"char": "b", "uchar": "B", "short": "h", "ushort": "H", "int": "i", "uint": "I"},
    **{"int8": "b", "uint8": "B", "int16": "h", "uint16": "H", "int32": "i", "uint32": "I"},
    **{"int64": "q", "uint64": "Q", "float": "f", "double": "d", "float32": "f", "float64": "d"},
}
ORDERS = {"ascii": "=", "binary_little_endian": "<", "binary_big_endian": ">"}


class Lists(NamedTuple):
    items: np.ndarray  # list after list
    lengths: np.ndarray


class Property(NamedTuple):
    name: str
    item: str  # a `struct` format
    length: str  # the same for a list's length; empty for a single number


def read_elements(data: bytes) -> tuple[dict[str, np.ndarray | Lists], Lists | None]:
    """The vertices' properties by name, and the faces if it has any."""
    if not (header := HEADER.match(data)):
        raise ValueError("it has no PLY header")
    layout, elements = _header(header[1].decode(errors="replace"))
    check_face_count(elements.get("face", (0, []))[0])
    body, offset = data[header.end() :], 0
    found: dict[str, dict[str, Any]] = {}
    if layout == "ascii":
        body = np.fromstring(body.strip(), sep=" ").tobytes()
    for name, (count, properties) in elements.items():
        if count and properties and not found.keys() >= {"vertex", "face"}:
            try:
                found[name], offset = _element(body, offset, count, properties)
            except struct.error as error:
                raise ValueError("it is cut short") from error
    vertex, face = found.get("vertex", {}), found.get("face", {})
    faces = face.get("vertex_indices", face.get("vertex_index"))
    return vertex, faces if isinstance(faces, Lists) else None


def read_ply(data: bytes) -> tuple[Polygons, np.ndarray | None]:
    """The faces, and the vertices' (N, 3) colours from 0 to 1 if it has any."""
    vertex, faces = read_elements(data)
    if faces is None or not vertex.keys() >= {*"xyz"}:
        raise ValueError("it has no faces")
    colors = None
    if vertex.keys() >= {"red", "green", "blue"}:
        colors = np.stack([vertex["red"], vertex["green"], vertex["blue"]], axis=1)
        colors = colors / (255 if colors.max() > 1 else 1)
    vertices = np.stack([vertex[axis] for axis in "xyz"], axis=1).astype(np.float64)
    return Polygons(vertices, faces.items.astype(np.int64), faces.lengths), colors


def _header(text: str) -> tuple[str, dict[str, tuple[int, list[Property]]]]:
    layout = ""
    elements: dict[str, tuple[int, list[Property]]] = {}
    properties: list[Property] = []

    def code(kind: str) -> str:  # Text becomes an array of doubles before it is read.
        return ORDERS[layout] + ("d" if layout == "ascii" else TYPES[kind])

    for line in text.splitlines():
        match line.split():
            case ["format", name, _] if name in ORDERS:
                layout = name
            case ["element", name, count] if count.isdigit():
                elements[name] = int(count), (properties := [])
            case ["property", "list", length, item, name] if layout and {length, item} <= {*TYPES}:
                properties.append(Property(name, code(item), code(length)))
            case ["property", item, name] if layout and item in TYPES:
                properties.append(Property(name, code(item), ""))
            case ["format" | "element" | "property", *_]:
                raise ValueError(f"its header has the faulty line {line[:60]!r}")
    return layout, elements


def _element(
    body: bytes, offset: int, count: int, properties: list[Property]
) -> tuple[dict[str, np.ndarray | Lists], int]:
    """Its columns and its end: at once if every row is laid out like the first, else row by row."""
    first, _ = _rows(body, offset, 1, properties)
    fields: list[tuple] = []
    for name, item, length in properties:
        lists = [(f"{name} ", length), (name, item, (len(first[name][0]),))] if length else []
        fields += lists or [(name, item)]
    row = np.dtype(fields)
    if (end := offset + count * row.itemsize) <= len(body):
        table = np.frombuffer(body, row, count, offset)
        lengths = {p.name: table[f"{p.name} "].astype(np.int64) for p in properties if p.length}
        if all((column == column[0]).all() for column in lengths.values()):
            return {
                name: Lists(table[name].ravel(), lengths[name]) if length else table[name]
                for name, _, length in properties
            }, end
    elif not any(length for _, _, length in properties):
        raise ValueError("it is cut short")
    return _rows(body, offset, count, properties)


def _rows(
    body: bytes, offset: int, count: int, properties: list[Property]
) -> tuple[dict[str, np.ndarray | Lists], int]:
    columns: list[tuple[list[float], list[int]]] = [([], []) for _ in properties]
    for _ in range(count):
        for (_, item, length), (items, lengths) in zip(properties, columns, strict=True):
            lengths.append(int(struct.unpack_from(length, body, offset)[0]) if length else 1)
            offset += struct.calcsize(length)
            layout = f"{item[0]}{lengths[-1]}{item[1]}"
            items += struct.unpack_from(layout, body, offset)
            offset += struct.calcsize(layout)
    return {
        name: Lists(np.array(items), np.array(lengths)) if length else np.array(items)
        for (name, _, length), (items, lengths) in zip(properties, columns, strict=True)
    }, offset
