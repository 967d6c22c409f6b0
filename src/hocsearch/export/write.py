"""The export stage: one scene in each format that was asked for."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from hocsearch.alignments import SceneAlignments
from hocsearch.errors import InputError
from hocsearch.export.bodies import build_physics
from hocsearch.export.frames import write_frames
from hocsearch.export.glb import write_glb
from hocsearch.export.mjcf import write_mjcf
from hocsearch.export.names import OUTPUTS
from hocsearch.export.placements import place
from hocsearch.export.scan2cad import write_scan2cad
from hocsearch.geometry.mesh import Mesh
from hocsearch.objects.types import SceneTargets, Target
from hocsearch.scan.types import Frames, Scan


def write_exports(
    folder: Path,
    formats: Sequence[str],
    scan: Scan,
    frames: Frames | None,  # needed only by the format "frames"
    targets: SceneTargets,
    alignments: SceneAlignments,
    library: Path,
    threads: int,
) -> None:
    """Write the files that `names.OUTPUTS` lists for these formats into `folder`."""
    if "frames" in formats and frames is None:
        raise InputError(
            f"The scan {scan.name} has no camera frames to draw masks for. "
            "Give the whole capture, or take 'frames' out of export.formats."
        )
    paths = {name: [folder / output for output in OUTPUTS[name]] for name in formats}
    placements = place(alignments.objects, np.linalg.inv(scan.file_from_scan), library)
    rest = _rest(scan, targets, {each.alignment.id for each in placements})
    if "glb" in paths:
        write_glb(paths["glb"][0], placements)
    if "scan2cad" in paths:
        write_scan2cad(paths["scan2cad"][0], scan, placements)
    if "usd" in paths or "mjcf" in paths:
        physics = build_physics(scan.mesh, rest, placements)
    if "usd" in paths:
        from hocsearch.export.usd import write_usd  # needs the extra

        write_usd(paths["usd"][0], paths["usd"][1], physics)
    if "mjcf" in paths:
        write_mjcf(paths["mjcf"][0], paths["mjcf"][1], physics)
    if "frames" in paths and frames:
        write_frames(paths["frames"][0], frames, rest, placements, threads)


def _rest(scan: Scan, targets: SceneTargets, replaced: set[str]) -> Mesh:
    """The scan without the objects that have a model."""
    gone = [t.vertices for t in targets.targets if isinstance(t, Target) and t.id in replaced]
    if not gone:
        return scan.mesh
    faces = scan.tiles.faces_of(np.concatenate(gone))
    return scan.mesh._replace(faces=np.delete(scan.mesh.faces, faces, axis=0))
