"""Two data sets in ObjectNN's layout, for those who lack its meshes."""

import re
from collections.abc import Iterable, Iterator
from itertools import cycle, islice
from pathlib import Path
from typing import Any

import numpy as np
import trimesh

from hocsearch.errors import InputError
from hocsearch.files import atomic, copy_file
from hocsearch.generate.dice import Dice
from hocsearch.generate.furniture import DESIGNERS, make_piece
from hocsearch.generate.fusion import keep_faces
from hocsearch.generate.glimpse import glimpse
from hocsearch.geometry.mesh import Mesh
from hocsearch.geometry.transforms import upright_from
from hocsearch.geometry.units import METRES
from hocsearch.library.categories import canonical, kind_of
from hocsearch.library.clean import read_clean
from hocsearch.library.sizes import usual_length
from hocsearch.retrieval.objectnn import UP
from hocsearch.retrieval.tables import SIMULATED, TARGET, Label, Tables, write_tables
from hocsearch.scan.types import Scan

TURNS = "train", "test", "train", "validation"  # ObjectNN's shares: a half and two quarters
SEED = 0  # A stand-in is a fixed data set.
LEAST_FACES = 100  # of a query
MODELNET_UNITS = "in", "cm", "mm", "m"  # the likeliest first
COLORS = 40, 215  # of each channel of a simulated object, whatever its category


def write_generated(folder: Path, targets: int, queries: int) -> None:
    """Procedural furniture, and simulated scans of other pieces. The counts are per category."""
    tables = Tables([], [], [], [])
    for category in DESIGNERS:
        for index in range(targets):
            piece = make_piece(SEED, category, index)
            tables.targets.append(Label(TARGET + piece.id, category, piece.label))
            _write_mesh(folder / "models" / f"{piece.id}.obj", piece.mesh)
        others = (make_piece(SEED, category, targets + index) for index in range(queries))
        models = ((Label(SIMULATED + p.id, category, p.label), p.mesh) for p in others)
        _simulate(folder, tables, models)
    write_tables(folder, tables)


def write_real(
    folder: Path,
    modelnet: Path,
    scans: Iterable[tuple[str, Scan]],  # each after its split
    targets: int,  # at most, per category
    queries: int,  # likewise, of the simulated ones
) -> None:
    """ModelNet's training models against the scans' objects and scans of its test models."""
    homes = {canonical(path.parent.name): path.parent for path in sorted(modelnet.glob("*/train"))}
    if not homes:
        raise InputError(f"{modelnet} has no folders such as chair/train. Give ModelNet10's top.")
    tables = Tables([], [], [], [])
    shapes: set[tuple[float, ...]] = set()
    for category, home in homes.items():
        for path, _ in islice(_unseen(home / "train", shapes), targets):
            tables.targets.append(Label(TARGET + path.stem, category, category))
            copy_file(path, folder / "models" / path.name)
    for category, home in homes.items():
        sized = (
            (Label(SIMULATED + path.stem, category, category), in_metres)
            for path, mesh in _unseen(home / "test", shapes)
            if (in_metres := _in_metres(mesh, category))
        )
        _simulate(folder, tables, islice(sized, queries))
    _cut_out(folder, tables, scans, {kind_of(category): category for category in homes})
    write_tables(folder, tables)


def _unseen(folder: Path, shapes: set[tuple[float, ...]]) -> Iterator[tuple[Path, Mesh]]:
    """Its models in a seeded order. ModelNet repeats some, also across its splits: each is once."""
    for path in sorted(folder.glob("[!.]*.off"), key=lambda path: Dice(SEED, path.name).name):
        mesh = read_clean(path)
        extent = np.ptp(mesh.vertices, axis=0)
        shape = (len(mesh.vertices), len(mesh.faces), *np.sort(extent / extent.max()).round(2))
        if shape not in shapes:
            shapes.add(shape)
            yield path, mesh


def _in_metres(mesh: Mesh, category: str) -> Mesh | None:
    """ModelNet states no units. None if no usual unit gives the model a plausible size."""
    least, most = usual_length(category)
    for unit in MODELNET_UNITS:
        if least <= np.ptp(mesh.vertices, axis=0).max() * METRES[unit] <= most:
            return Mesh(mesh.vertices * METRES[unit], mesh.faces)
    return None


def _simulate(folder: Path, tables: Tables, models: Iterator[tuple[Label, Mesh]]) -> None:
    """Scan each model once, and deal the scans to the splits."""
    splits = cycle(TURNS)
    for label, model in models:
        dice = Dice("glimpse", SEED, label.id)
        mesh = glimpse(model, dice)
        if len(mesh.faces) >= LEAST_FACES:
            getattr(tables, next(splits)).append(label)
            color = dice.rng.integers(*COLORS, 3, dtype=np.uint8)
            _write_query(folder, label, mesh, np.tile(color, (len(mesh.vertices), 1)))


def _cut_out(
    folder: Path, tables: Tables, scans: Iterable[tuple[str, Scan]], kinds: dict[str, str]
) -> None:
    """Add the instances whose label names one of the categories, or a sort of it."""
    rooms: dict[str, str] = {}
    for split, scan in scans:
        room = re.sub(r"(?<=^scene\d{4})_\d\d$", "", scan.name)  # ScanNet scans a room repeatedly.
        if rooms.setdefault(room, split) != split:
            raise InputError(f"{room} is scanned in both {rooms[room]} and {split}. Remove one.")
        if not scan.labels:
            raise InputError(f"The scan {scan.name} has no labels. Give one that has.")
        for instance, name in scan.labels.items():
            mesh, kept = keep_faces(scan.mesh, (scan.instance[scan.mesh.faces] == instance).all(1))
            if (category := kinds.get(kind_of(name))) and len(mesh.faces) >= LEAST_FACES:
                label = Label(f"snn.{scan.name}_{instance}", category, category)
                getattr(tables, split).append(label)
                _write_query(
                    folder, label, mesh, None if scan.colors is None else scan.colors[kept]
                )


def _write_query(folder: Path, label: Label, mesh: Mesh, colors: np.ndarray | None) -> None:
    in_file = Mesh(mesh.vertices @ upright_from(UP)[:3, :3], mesh.faces)
    _write_mesh(folder / "objects" / f"{label.id}.ply", in_file, colors, vertex_normal=True)


def _write_mesh(path: Path, mesh: Mesh, colors: np.ndarray | None = None, **options: Any) -> None:
    with atomic(path) as partial:
        trimesh.Trimesh(*mesh, vertex_colors=colors, process=False).export(partial, **options)
