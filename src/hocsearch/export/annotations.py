"""The records of Scan2CAD's `full_annotations.json`."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
from scipy.spatial.transform import Rotation

from hocsearch.files import read_json, write_json
from hocsearch.geometry.boxes import Box

Record = dict[str, Any]
NO_KEYPOINTS = {"n_keypoints": 0, "position": []}


def trs(matrix: np.ndarray) -> dict[str, list[float]]:
    """A (4, 4) matrix without shear as translation, rotation (w, x, y, z) and scale."""
    box = Box.from_matrix(matrix)
    return {
        "translation": box.center.tolist(),
        "rotation": Rotation.from_matrix(box.rotation).as_quat(scalar_first=True).tolist(),
        "scale": box.size.tolist(),
    }


def model_record(
    synset: str,
    name: str,
    symmetry: str,
    world_from_model: np.ndarray,  # (4, 4)
    bounds: Box,  # in the model's file
) -> Record:
    return {
        "catid_cad": synset,
        "id_cad": name,
        "sym": symmetry,
        "trs": trs(world_from_model),
        "center": bounds.center.tolist(),
        "bbox": (bounds.size / 2).tolist(),
        "keypoints_cad": NO_KEYPOINTS,
        "keypoints_scan": NO_KEYPOINTS,
    }


def scene_record(scene: str, world_from_scan: np.ndarray, models: list[Record]) -> Record:
    return {
        "id_scan": scene,
        "id_alignment": scene,
        "n_aligned_models": len(models),
        "trs": trs(world_from_scan),
        "aligned_models": models,
    }


def merge_annotations(paths: Iterable[Path], merged: Path) -> None:
    """Write the scenes of several annotation files into one."""
    write_json(merged, [scene for path in paths for scene in read_json(path)])
