"""What a PLY file says that it holds, read without NumPy and without loading the rest."""

from pathlib import Path

from hocsearch.scan.limits import check_filled, check_limit, reading

PLY_CLASS = "label"
PLY_INSTANCE = ("instance", "instance_id", "object_id", "objectId")
LONGEST_HEADER = 1_000_000  # bytes
COUNTED = {"vertex": "points", "face": "faces"}


def vertex_types(path: Path) -> dict[str, str]:
    """The type of each property of a vertex. A file over the limits is refused."""
    element, types = "", {}
    with reading(path, "a PLY file"), path.open("rb") as file:
        check_filled(path)
        while file.tell() < LONGEST_HEADER and (line := file.readline(LONGEST_HEADER)):
            match line.decode("latin-1").split():
                case ["element", element, rows] if element in COUNTED:
                    check_limit(path, int(rows), COUNTED[element])
                case ["property", kind, name] if element == "vertex":
                    types[name] = kind
                case ["end_header"]:
                    return types
        raise ValueError("it has no whole header")
