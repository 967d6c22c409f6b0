"""Instance masks and depth of the placed models, in each frame of a capture."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from hocsearch.export.folders import replacing
from hocsearch.export.names import plain_names
from hocsearch.export.placements import Placement
from hocsearch.files import write_json
from hocsearch.geometry.mesh import Mesh, joined
from hocsearch.kernels.render import Renderer
from hocsearch.scan.types import Frames

FORMAT = 1
HIDING = 0.02  # metres by which the scan must lie before a model to hide it
UNITS = 1000  # of depth in a metre
KINDS = "instance", "depth"
NOTHING = Mesh(np.empty((0, 3)), np.empty((0, 3), dtype=int))


def write_frames(
    folder: Path, frames: Frames, rest: Mesh, placements: Sequence[Placement], threads: int
) -> None:
    """`rest` is the scan less the objects that the models replace."""
    meshes = [each.mesh for each in placements]
    models, scan = Renderer(joined([NOTHING, *meshes])), Renderer(rest)
    owners = np.repeat(np.arange(1, len(meshes) + 1), np.array([len(m.faces) for m in meshes], int))
    owners = np.append(owners, 0).astype(np.uint16)  # Face -1 is no face.
    names = plain_names(frames.names)

    def draw(frame: int) -> dict[str, Any]:
        scene_from_camera, intrinsics = frames.scan_from_camera[frame], frames.intrinsics[frame]
        camera = np.linalg.inv(scene_from_camera), intrinsics, frames.shape
        depth, faces = models.depth_and_faces(*camera)
        before = scan.depth(*camera) if depth.any() else depth
        hidden = (before > 0) & (before < depth - HIDING)
        hidden |= depth * UNITS > np.iinfo(np.uint16).max
        files = {kind: f"{kind}/{names[frame]}.png" for kind in KINDS}
        for file, pixels in zip(
            files.values(), (owners[faces], np.rint(depth * UNITS)), strict=True
        ):
            image = Image.fromarray(np.where(hidden, 0, pixels).astype(np.uint16))
            image.save(partial / file, compress_level=1)
        return {
            "name": frames.names[frame],
            **files,
            "intrinsics": intrinsics.tolist(),
            "scene_from_camera": scene_from_camera.tolist(),
        }

    with replacing(folder) as partial, ThreadPoolExecutor(threads) as pool:
        for kind in KINDS:
            (partial / kind).mkdir()
        objects = [{"instance": n, **each.facts} for n, each in enumerate(placements, 1)]
        records = list(pool.map(draw, range(len(names))))
        write_json(
            partial / "frames.json", {"format": FORMAT, "objects": objects, "frames": records}
        )
