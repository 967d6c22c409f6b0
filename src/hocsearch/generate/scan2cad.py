"""A simulated room's true poses as a Scan2CAD annotation."""

from typing import Any

import numpy as np

from hocsearch.export.annotations import model_record, scene_record
from hocsearch.generate.furniture import symmetry
from hocsearch.generate.library import SYNSET_OF, model_from_piece
from hocsearch.generate.simulation import Simulation
from hocsearch.geometry.boxes import Box
from hocsearch.geometry.transforms import affine, transform, upright_from


def annotate(scene: str, simulation: Simulation) -> dict[str, Any]:
    """One entry of `full_annotations.json`, whose world is Y up and centred on the room."""
    world_from_scan = upright_from("y").T @ affine(np.eye(3), -simulation.scan_from_room[:3, 3])
    models = []
    for thing in simulation.things:
        if piece := thing.piece:
            room_from_piece = thing.room_from_shape @ affine(np.diag(thing.scale))
            room_from_model = room_from_piece @ np.linalg.inv(model_from_piece(piece))
            box = Box.around(transform(model_from_piece(piece), piece.mesh.vertices))
            world_from_model = world_from_scan @ simulation.scan_from_room @ room_from_model
            synset = SYNSET_OF[piece.category]
            models.append(model_record(synset, piece.id, symmetry(piece), world_from_model, box))
    return scene_record(scene, world_from_scan, models)
