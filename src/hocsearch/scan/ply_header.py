"""What a PLY file says that it holds."""

from pathlib import Path
from typing import NamedTuple

from hocsearch.scan.limits import check_limit, reading

PLY_CLASS = "label"
PLY_INSTANCE = ("instance", "instance_id", "object_id", "objectId")
LONGEST_HEADER = 1_000_000  # bytes


class Element(NamedTuple):
    rows: int
    types: dict[str, list[str]]  # each property's type, or a list's types of length and of item


class Header(NamedTuple):
    encoding: str
    elements: dict[str, Element]
    size: int  # bytes


def read_header(path: Path) -> Header:
    encoding, elements = "", {}
    types: dict[str, list[str]] = {}
    with reading(path, "a PLY file"), path.open("rb") as file:
        while file.tell() < LONGEST_HEADER and (line := file.readline(LONGEST_HEADER)):
            match line.decode("latin-1").split():
                case ["format", name, _]:
                    encoding = name
                case ["element", name, rows] if int(rows) >= 0:
                    elements[name] = Element(int(rows), types := {})
                case ["property", "list", length, item, name]:
                    types[name] = [length, item]
                case ["property", kind, name]:
                    types[name] = [kind]
                case ["end_header"] if "vertex" in elements:
                    check_limit(path, elements["vertex"].rows, "points")
                    check_limit(path, elements["face"].rows if "face" in elements else 0, "faces")
                    return Header(encoding, elements, file.tell())
        raise ValueError("it has no whole header that declares vertices")
