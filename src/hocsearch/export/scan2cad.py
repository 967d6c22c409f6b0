"""Scan2CAD's predictions and annotations, whose poses map to the frame of the scan's file."""

import csv
import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from scipy.spatial import KDTree

from hocsearch.export.annotations import model_record, scene_record, trs
from hocsearch.export.folders import replacing
from hocsearch.export.names import ANNOTATIONS, plain_names
from hocsearch.export.obj import write_obj
from hocsearch.export.placements import Asset, Placement, assets_of, is_plain
from hocsearch.files import write_json
from hocsearch.geometry.boxes import Box
from hocsearch.geometry.mesh import Mesh, sample_surface
from hocsearch.geometry.transforms import affine, transform, upright_from, yaw_rotation
from hocsearch.library.categories import SYNSETS, UNCATEGORIZED
from hocsearch.library.listing import SHAPENET_MESH
from hocsearch.scan.annotations import SYMMETRIES
from hocsearch.scan.types import Scan

SHAPENET = re.compile(rf"(\d+)/([^/]+)/{re.escape(SHAPENET_MESH)}")
FORMULA = re.compile(r"^(?=\s*[=+\-@])")  # where a spreadsheet would start to calculate
SAMPLES, PROBES = 10_000, 400
LIKENESS = 0.02  # of a model's diagonal, within which a turned model must meet itself


def write_scan2cad(folder: Path, scan: Scan, placements: Sequence[Placement]) -> None:
    y_up = upright_from("y").T
    world_from_file = y_up @ np.linalg.inv(scan.file_from_scan)
    symmetries = {asset: _symmetry(asset) for asset in assets_of(placements)}
    records, rows, shifted = [], [], []
    with replacing(folder) as partial:
        for each in placements:
            asset, (synset, name) = each.asset, _names(each)
            file_from_model = np.array(each.alignment.scan_from_model)
            model_from_asset = np.linalg.inv(asset.asset_from_model)
            if not is_plain(file_from_model):  # The format has no shear: it goes into a copy.
                name, model_from_asset = f"{asset.name}.obj", y_up
                file_from_model = file_from_model @ np.linalg.inv(y_up @ asset.asset_from_model)
                vertices, faces = asset.mesh
                write_obj(partial / name, Mesh(transform(y_up, vertices), faces))
            box = Box.around(transform(model_from_asset, asset.mesh.vertices))
            record = model_record(
                synset, name, symmetries[asset], world_from_file @ file_from_model, box
            )
            records.append(record | {"object_id": each.alignment.id})
            rows.append(_row(synset, name, file_from_model))
            shifted.append(_row(synset, name, file_from_model @ affine(np.eye(3), -box.center)))
        table = f"{plain_names([scan.name])[0]}.csv"
        _write_csv(partial / table, rows)
        _write_csv(partial / "shifted" / table, shifted)
        write_json(partial / ANNOTATIONS, [scene_record(scan.name, world_from_file, records)])


def _names(placement: Placement) -> tuple[str, str]:
    """ShapeNet's synset and id. Any other model is named by its category and its path."""
    model, category = placement.facts["model"], placement.facts.get("category", UNCATEGORIZED)
    if match := SHAPENET.fullmatch(model):
        return match[1].zfill(8), match[2]
    return next((synset for synset, name in SYNSETS.items() if name == category), category), model


def _symmetry(asset: Asset) -> str:
    """The finest turn about the vertical that maps the model, as its file has it, onto itself."""
    stretch = np.linalg.norm(asset.asset_from_model[:3, :3], axis=1)
    mesh = Mesh(asset.mesh.vertices / stretch, asset.mesh.faces)
    rng = np.random.default_rng(0)
    surface, probes = KDTree(sample_surface(mesh, SAMPLES, rng)), sample_surface(mesh, PROBES, rng)
    reach = LIKENESS * np.linalg.norm(np.ptp(mesh.vertices, axis=0))
    for tag, turns in sorted(SYMMETRIES.items(), key=lambda item: -item[1]):
        turned = (probes @ yaw_rotation(2 * np.pi * turn / turns) for turn in range(1, turns, 4))
        if all(surface.query(p, distance_upper_bound=reach)[0].max() < reach for p in turned):
            return tag
    raise AssertionError("a whole turn maps any model onto itself")


def _row(synset: str, name: str, file_from_model: np.ndarray) -> list[str | float]:
    numbers = [number for part in trs(file_from_model).values() for number in part]
    return [FORMULA.sub("'", synset), FORMULA.sub("'", name), *numbers]


def _write_csv(path: Path, rows: list[list[str | float]]) -> None:
    path.parent.mkdir(exist_ok=True)
    with path.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows(rows)
