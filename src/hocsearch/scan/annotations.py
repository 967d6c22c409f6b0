"""Scan2CAD's annotations: the CAD models that people aligned to ScanNet's scans."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from hocsearch.files import read_json
from hocsearch.geometry.boxes import Box
from hocsearch.geometry.transforms import affine, upright_from
from hocsearch.library.categories import canonical
from hocsearch.scan.annotation_index import as_scan2cad, scene_texts
from hocsearch.scan.recording import quaternion_poses
from hocsearch.scan.upright import quarter_turn, up_name

SYMMETRIES = {
    "__SYM_NONE": 1,
    "__SYM_ROTATE_UP_2": 2,
    "__SYM_ROTATE_UP_4": 4,
    "__SYM_ROTATE_UP_INF": 36,
}
THINNEST = 1e-6  # in model units; a flat model's box still needs three axes


@dataclass(frozen=True)
class Annotation:
    category: str
    synset: str
    model: str  # path relative to a ShapeNetCore v2 folder, or to the library of an export
    scan_from_model: np.ndarray  # (4, 4) the model file's vertices -> the scan file's frame
    box: Box  # in the scan file's frame; its Z is the model's up
    symmetry: int  # number of equal turns about the model's up that leave it looking the same
    up: str = "y"  # the model's


def read_annotations(path: Path) -> dict[str, list[Annotation]]:
    """Each scene's objects, in the order of `full_annotations.json`."""
    with as_scan2cad(path):
        return {scene["id_scan"]: _scene(scene) for scene in read_json(path)}


def annotations_of(path: Path, scene: str) -> list[Annotation]:
    """One scene's objects, or none if the file does not list it."""
    text = scene_texts(path).get(scene)
    with as_scan2cad(path):
        return _scene(json.loads(text)) if text else []


def annotated_models(path: Path, scene: str) -> list[str]:
    """The scene's own pool."""
    return sorted({item.model for item in annotations_of(path, scene)})


def model_box(
    scan_from_model: np.ndarray,  # (4, 4)
    center: np.ndarray,  # (3,) of the model's bounds, in its file's frame
    extent: np.ndarray,  # (3,) their full size
    up: str,  # the model's up axis
) -> Box:
    """The bounds of a placed model, with Z along its up."""
    model_from_bounds = affine(np.diag(np.maximum(extent, THINNEST)), center)
    return Box.from_matrix(scan_from_model @ model_from_bounds @ upright_from(up).T)


def _scene(scene: dict[str, Any]) -> list[Annotation]:
    scan_from_world = np.linalg.inv(_matrix(scene["trs"]))
    return [_annotation(record, scan_from_world) for record in scene["aligned_models"]]


def _annotation(record: dict[str, Any], scan_from_world: np.ndarray) -> Annotation:
    synset, name, world_from_model = record["catid_cad"], record["id_cad"], _matrix(record["trs"])
    model, up = f"{synset}/{name}/models/model_normalized.obj", "y"
    if "." in name:  # An export names another library's model by its path. The world has Y up.
        model, up = name, up_name(quarter_turn(Box.from_matrix(world_from_model).rotation[1])[2])
    scan_from_model = scan_from_world @ world_from_model
    return Annotation(
        canonical(synset),
        synset,
        model,
        scan_from_model,
        model_box(scan_from_model, np.array(record["center"]), 2 * np.array(record["bbox"]), up),
        SYMMETRIES[record["sym"]],
        up,
    )


def _matrix(trs: dict[str, list[float]]) -> np.ndarray:  # (4, 4) translation . rotation . scale
    pose = quaternion_poses(np.roll([trs["rotation"]], -1), np.array([trs["translation"]]))[0]
    return pose @ affine(np.diag(trs["scale"]))
