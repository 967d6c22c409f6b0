"""Finding a data set's meshes, and linking them into the one layout that later jobs read.

The download's folders are not documented, so a mesh may lie anywhere. Its name is its id, with or
without the prefix.
"""

import os
from pathlib import Path

from hocsearch.errors import InputError
from hocsearch.library.listing import USUAL_UP, format_of
from hocsearch.retrieval.tables import SOURCE, Tables, files_under, read_tables, write_tables

LIBRARY, QUERIES = "library", "queries"


def find_meshes(folder: Path, tables: Tables) -> dict[str, Path]:
    """The file of each id."""
    named: dict[str, list[Path]] = {}
    for path in files_under(folder):
        if format_of(path.name) in USUAL_UP and path.is_file():
            named.setdefault(path.stem, []).append(path)
    ids = [label.id for table in tables for label in table]
    found = {id: named.get(id) or named.get(id.partition(".")[2], []) for id in ids}
    if missing := [id for id in ids if not found[id]]:
        raise InputError(
            f"{folder} lacks the meshes of {len(missing):,} of its {len(ids):,} queries and "
            f"targets, such as {missing[0]}. {SOURCE}. Without them, try "
            "the target results/retrieval_demo.json."
        )
    if twice := next((paths for paths in found.values() if len(paths) > 1), None):
        raise InputError(f"{twice[0]} and {twice[1]} are meshes of one id. Remove one.")
    return {id: paths[0] for id, paths in found.items()}


def gather(folder: Path, data: Path) -> None:
    """Write the four tables, and link library/CATEGORY/ID.EXT and queries/ID.EXT."""
    tables = read_tables(folder)
    homes = {target.id: data / LIBRARY / target.category for target in tables.targets}
    for id, path in find_meshes(folder, tables).items():
        home = homes.get(id, data / QUERIES)
        home.mkdir(parents=True, exist_ok=True)
        (home / f"{id}{path.suffix}").symlink_to(os.path.relpath(path.resolve(), home.resolve()))
    write_tables(data, tables)
