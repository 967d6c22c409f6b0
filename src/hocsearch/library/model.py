"""From one CAD file to the arrays that are stored for it."""

import zlib
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from hocsearch.errors import InputError
from hocsearch.geometry.mesh import Mesh, sample_surface
from hocsearch.geometry.transforms import affine, transform, upright_from
from hocsearch.kernels.packing import MODEL_POINTS, concatenate, pack_model
from hocsearch.library.clean import clean
from hocsearch.library.read import read_mesh
from hocsearch.library.shards import Shard
from hocsearch.library.simplify import simplify

LEAST_THICKNESS = 1e-3  # of the longest side, so that a flat model still has a box


def prepare_model(folder: Path, name: str, up: str) -> Shard:
    """A shard that holds the one model `name`, whose file has the axis `up` pointing up."""
    vertices, faces = clean(read_mesh(folder / name))
    if not len(faces):
        raise InputError(f"{folder / name} has no face with an area. Export the model again.")
    upright = transform(upright_from(up), vertices)
    low, high = upright.min(axis=0), upright.max(axis=0)
    size = np.maximum(high - low, LEAST_THICKNESS * (high - low).max())
    unit_from_file = affine(np.diag(1 / size), -(low + high) / 2 / size) @ upright_from(up)

    proportions = size / size.max()
    mesh = Mesh(transform(unit_from_file, vertices) * proportions, faces)
    rng = np.random.default_rng(zlib.crc32(vertices.tobytes()))
    samples = sample_surface(mesh, MODEL_POINTS, rng)
    simple = simplify(mesh)
    arrays = pack_model(
        Mesh(simple.vertices / proportions, simple.faces), samples / proportions, proportions
    )
    return Shard([name], unit_from_file[None], size[None], arrays)


def join(shards: Sequence[Shard]) -> Shard:
    return Shard(
        [name for shard in shards for name in shard.names],
        np.concatenate([shard.unit_from_file for shard in shards]),
        np.concatenate([shard.size for shard in shards]),
        concatenate([shard.arrays for shard in shards]),
    )
