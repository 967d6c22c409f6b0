"""One mesh or point-cloud file, with the lists of per-vertex labels that lie beside it."""

from pathlib import Path

from hocsearch.scan.limits import check_limit
from hocsearch.scan.ply import read_ply
from hocsearch.scan.surface import Surface


def read_file(parts: dict[str, Path]) -> Surface:
    from hocsearch.library.read import read_mesh

    path = parts["surface"]
    if path.suffix.lower() == ".ply":
        return read_ply(path)
    check_limit(path, path.stat().st_size, "bytes of mesh")
    return Surface(*read_mesh(path))
