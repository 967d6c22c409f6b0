"""A simulated room's true poses as a Scan2CAD annotation."""

from typing import Any

import numpy as np
from scipy.spatial.transform import Rotation

from hocsearch.generate.furniture import symmetry
from hocsearch.generate.library import SYNSET_OF, model_from_piece
from hocsearch.generate.simulation import Simulation
from hocsearch.geometry.boxes import Box
from hocsearch.geometry.transforms import affine, transform, upright_from

NO_KEYPOINTS = {"n_keypoints": 0, "position": []}


def trs(matrix: np.ndarray) -> dict[str, list[float]]:
    box = Box.from_matrix(matrix)
    return {
        "translation": box.center.tolist(),
        "rotation": Rotation.from_matrix(box.rotation).as_quat(scalar_first=True).tolist(),
        "scale": box.size.tolist(),
    }


def annotate(scene: str, simulation: Simulation) -> dict[str, Any]:
    """One entry of `full_annotations.json`, whose world is Y up and centred on the room."""
    world_from_scan = upright_from("y").T @ affine(np.eye(3), -simulation.scan_from_room[:3, 3])
    models = []
    for thing in simulation.things:
        if piece := thing.piece:
            room_from_piece = thing.room_from_shape @ affine(np.diag(thing.scale))
            room_from_model = room_from_piece @ np.linalg.inv(model_from_piece(piece))
            box = Box.around(transform(model_from_piece(piece), piece.mesh.vertices))
            models.append(
                {
                    "catid_cad": SYNSET_OF[piece.category],
                    "id_cad": piece.id,
                    "sym": symmetry(piece),
                    "trs": trs(world_from_scan @ simulation.scan_from_room @ room_from_model),
                    "center": box.center.tolist(),
                    "bbox": (box.size / 2).tolist(),
                    "keypoints_cad": NO_KEYPOINTS,
                    "keypoints_scan": NO_KEYPOINTS,
                }
            )
    return {
        "id_scan": scene,
        "id_alignment": scene,
        "n_aligned_models": len(models),
        "trs": trs(world_from_scan),
        "aligned_models": models,
    }
