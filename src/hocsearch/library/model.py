"""From one CAD file to the arrays that are stored for it."""

import hashlib
import zlib
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from hocsearch.geometry.mesh import Mesh, face_areas, sample_surface
from hocsearch.geometry.transforms import affine, transform, upright_from, yaw_rotation
from hocsearch.kernels.packing import MODEL_POINTS, concatenate, pack_model
from hocsearch.library.clean import read_clean
from hocsearch.library.heading import stored_heading
from hocsearch.library.shards import Shard
from hocsearch.library.simplify import simplify
from hocsearch.library.sweethome import Piece

LEAST_THICKNESS = 1e-3  # of the longest side, so that a flat model still has a box
SHAPE_STEPS = 2000  # per unit of the measures by which copies are known


def prepare_model(folder: Path, name: str, up: str, piece: Piece | None = None) -> Shard:
    """A shard that holds the one model `name`, whose file has the axis `up` pointing up.

    `piece` is its entry in a catalogue that states its turn and its size.
    """
    vertices, faces = read_clean(folder / name)
    seed = zlib.crc32(vertices.tobytes())
    upright_from_file = upright_from(up)
    if piece:
        upright_from_file = upright_from_file @ affine(np.reshape(piece.rotation, (3, 3)))
    else:
        mesh = Mesh(transform(upright_from_file, vertices), faces)
        heading = stored_heading(mesh, np.random.default_rng(seed))
        upright_from_file = affine(yaw_rotation(-heading)) @ upright_from_file
    upright = transform(upright_from_file, vertices)
    low, high = upright.min(axis=0), upright.max(axis=0)
    size = np.maximum(high - low, LEAST_THICKNESS * (high - low).max())
    unit_from_file = affine(np.diag(1 / size), -(low + high) / 2 / size) @ upright_from_file

    size = np.array(piece.size) if piece else size
    proportions = size / size.max()
    mesh = Mesh(transform(unit_from_file, vertices) * proportions, faces)
    samples = sample_surface(mesh, MODEL_POINTS, np.random.default_rng(seed))
    simple = simplify(mesh)
    arrays = pack_model(
        Mesh(simple.vertices / proportions, simple.faces), samples / proportions, proportions
    )
    return Shard([name], unit_from_file[None], size[None], _shape(mesh), arrays)


def join(shards: Sequence[Shard]) -> Shard:
    return Shard(
        [name for shard in shards for name in shard.names],
        np.concatenate([shard.unit_from_file for shard in shards]),
        np.concatenate([shard.size for shard in shards]),
        np.concatenate([shard.shape for shard in shards]),
        concatenate([shard.arrays for shard in shards]),
    )


def _shape(mesh: Mesh) -> np.ndarray:  # (1,) uint64
    """A digest of the counts, area and moments of a centred mesh whose longest side is 1."""
    vertices = mesh.vertices
    moments = [(vertices**power).mean(axis=0) for power in (1, 2, 3)]
    area = face_areas(mesh).sum()
    measures = np.hstack([*moments, vertices.max(axis=0), area, len(vertices), len(mesh.faces)])
    # The offset keeps round numbers, which CAD is full of, away from the edges between steps.
    steps = np.floor(measures * SHAPE_STEPS + 1 / np.pi).astype(np.int64)
    return np.frombuffer(hashlib.sha256(steps.tobytes()).digest()[:8], np.uint64)
