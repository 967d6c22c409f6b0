"""A whole generated data set: a CAD library, scans of rooms, and their annotations."""

from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from hocsearch.files import write_json
from hocsearch.generate.dice import Dice
from hocsearch.generate.layout import choose_furniture, furnish
from hocsearch.generate.library import check_counts, write_library, write_model
from hocsearch.generate.names import scene_names
from hocsearch.generate.scan2cad import annotate
from hocsearch.generate.scannet import write_scene
from hocsearch.generate.simulation import simulate


def write_rooms(
    folder: Path,
    *,
    counts: dict[str, int],
    rooms: int,
    seed: int,
    in_library: bool,
    unobserved: float,
    workers: int,
) -> None:
    """Write `scans/` and `full_annotations.json`.

    With `in_library`, the furniture is drawn from what `write_library` makes of the same counts and
    seed. Without, it is in no such library, and is written to `annotated_models/`.
    `unobserved` is the share of each piece's seen surface that is cut from the frames and the mesh.
    """
    check_counts(counts)

    def write_room(number: int, scene: str) -> dict[str, Any]:
        dice = Dice("room", seed, number)
        furniture = choose_furniture(counts, seed if in_library else ~seed, number, dice)
        simulation = simulate(furnish(furniture, dice), unobserved, dice)
        write_scene(folder / "scans" / scene, simulation)
        for thing in furniture:
            if thing.piece and not in_library:
                write_model(folder / "annotated_models", thing.piece)
        return annotate(scene, simulation)

    with ThreadPoolExecutor(workers) as pool:
        annotations = list(pool.map(write_room, range(rooms), scene_names(rooms)))
    write_json(folder / "full_annotations.json", annotations)


def write_dataset(folder: Path, **options: Any) -> None:
    """Write the rooms, with the options of `write_rooms`, and `library/` beside them."""
    write_rooms(folder, **options)
    write_library(folder / "library", options["counts"], options["seed"])
