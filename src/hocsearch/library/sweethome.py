"""Sweet Home 3D's furniture libraries: zip archives with a catalogue of names, sizes and turns."""

import re
from pathlib import Path
from typing import NamedTuple

from hocsearch.library.source import read_bytes

CATALOGUE = "PluginFurnitureCatalog.properties"
ENTRY = re.compile(r"^[ \t]*(\w+)#(\d+)[ \t]*[=:][ \t]*(.*\S)", re.MULTILINE)
ESCAPE = re.compile(r"\\(?:u([0-9a-fA-F]{4})|(.))")
UNTURNED = "1 0 0 0 1 0 0 0 1"


class Piece(NamedTuple):
    name: str
    rotation: tuple[float, ...]  # row-major 3 x 3, from the file's axes to ones with Y up
    size: tuple[float, ...]  # width, depth and height in metres, to which the model is stretched


def read_pieces(archive: Path) -> dict[str, Piece]:
    """By the model's path in the archive. Raises ValueError if the catalogue is faulty."""
    records: dict[str, dict[str, str]] = {}
    text = read_bytes(archive / CATALOGUE).decode("latin-1")  # as Java's properties files are
    for key, number, value in ENTRY.findall(text):
        plain = ESCAPE.sub(lambda found: found[2] or chr(int(found[1], 16)), value)
        records.setdefault(number, {})[key] = plain
    pieces: dict[str, Piece] = {}
    for number, record in records.items():
        rotation = tuple(map(float, record.get("modelRotation", UNTURNED).split()))
        size = tuple(float(record.get(side, 0)) / 100 for side in ("width", "depth", "height"))
        if "model" not in record or len(rotation) != 9 or not all(0 < side < 1e6 for side in size):
            raise ValueError(f"entry {number} of its catalogue lacks a model, a size or a rotation")
        piece = Piece(record.get("name", Path(record["model"]).stem), rotation, size)
        pieces.setdefault(record["model"].lstrip("/"), piece)
    return pieces
