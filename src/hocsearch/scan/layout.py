"""Recognising how a scan is stored, without loading it: the workflow does this at every start."""

import re
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Literal

from hocsearch.errors import InputError
from hocsearch.scan.capture import ARKIT_MESH, MESHES, Capture, find_capture, matching, only
from hocsearch.scan.limits import reading
from hocsearch.scan.ply_header import PLY_CLASS, PLY_INSTANCE, vertex_types

SCANNET_MESH = "_vh_clean_2.ply"
SCANNET_CLASSES = "_vh_clean_2.labels.ply"
SCANNET_SEGMENTS = "_vh_clean_2.0.010000.segs.json"
SCANNETPP_MESH = "scans/mesh_aligned_0.05.ply"
POINT_ARRAYS = ("coord", "color", "normal", "instance", "segment20", "segment200")
MESH_SUFFIXES = (".ply", ".obj", ".glb")
CAPTURE_SUFFIXES = {".sens": "ScanNet .sens", ".r3d": "Record3D .r3d"}
LABEL_LISTS = ("labels", "instances")


@dataclass(frozen=True)
class ScanFiles:
    name: str
    kind: Literal["scannet", "points", "file", "fused"]
    parts: dict[str, Path]  # the surface's and the labels' files, by their role in that layout
    has_labels: bool
    capture: Capture | None

    @property
    def frame_kind(self) -> str | None:
        return self.capture.kind if self.capture else None

    @property
    def usual_up(self) -> str:
        if self.capture:
            return self.capture.layout.gravity or self.capture.layout.usual_up
        return (
            "y" if self.kind == "file" and self.parts["surface"].suffix.lower() != ".ply" else "z"
        )

    @property
    def surface_files(self) -> list[Path]:
        """All that the `Scan` depends on. Its frames are checked against it, or fused into it."""
        materials = [file for part in self.parts.values() for file in _materials(part)]
        return [*self.parts.values(), *materials, *self.frame_files]

    @cached_property
    def frame_files(self) -> list[Path]:
        """Listed on first use, since an export has thousands."""
        return self.capture.all_files() if self.capture else []


def locate(path: Path) -> ScanFiles:
    """Name the files of the scan at `path`: a folder, or one mesh, point cloud or recording."""
    path = path.resolve() if path.name in ("", "..") else path.absolute()
    with reading(path, "a scan"):
        if path.is_dir():
            return _folder(path)
        if not path.exists():
            raise InputError(f"The scan {path} does not exist. Check the path.")
        if kind := CAPTURE_SUFFIXES.get(path.suffix.lower()):
            return ScanFiles(path.stem, "fused", {}, False, Capture(kind, path))
        if path.suffix.lower() not in MESH_SUFFIXES:
            raise InputError(
                f"{path} is none of {', '.join([*MESH_SUFFIXES, *CAPTURE_SUFFIXES])}. Convert or "
                "unpack it, or give the scan's whole folder."
            )
        return _file(path, None)


def _folder(folder: Path) -> ScanFiles:
    capture = find_capture(folder)
    if mesh := only(matching(folder, "*" + SCANNET_MESH)):
        name = mesh.name.removesuffix(SCANNET_MESH)
        labels = _segments(folder / (name + SCANNET_SEGMENTS), folder / f"{name}.aggregation.json")
        if not labels and (classes := folder / (name + SCANNET_CLASSES)).exists():
            labels = {"classes": classes}
        return ScanFiles(name, "scannet", {"surface": mesh, **labels}, bool(labels), capture)
    if (mesh := folder / SCANNETPP_MESH).exists():
        labels = _segments(mesh.with_name("segments.json"), mesh.with_name("segments_anno.json"))
        return ScanFiles(folder.name, "scannet", {"surface": mesh, **labels}, bool(labels), capture)
    if (folder / "coord.npy").exists():
        parts = {name: file for name in POINT_ARRAYS if (file := folder / f"{name}.npy").exists()}
        has_labels = not parts.keys().isdisjoint(("instance", "segment20", "segment200"))
        return ScanFiles(folder.name, "points", parts, has_labels, capture)
    if mesh := only(matching(folder, capture.layout.surface if capture else MESHES)):
        return _file(mesh, capture)
    if capture:
        return ScanFiles(folder.name, "fused", {}, False, capture)
    raise InputError(
        f"{folder} holds no scan. It needs ScanNet's SCENE{SCANNET_MESH}, one PLY, OBJ or GLB "
        "file, or frames such as depth/*.png with pose/*.txt and intrinsics.txt. Give the folder "
        "of a single scene, or run many with `hocsearch init`; docs/reference/inputs.md lists the "
        "layouts."
    )


def _file(path: Path, capture: Capture | None) -> ScanFiles:
    parts = {"surface": path}
    for role in LABEL_LISTS:
        names = [f"{stem}{role}.{end}" for stem in (f"{path.stem}.", "") for end in ("txt", "npy")]
        if lists := [file for name in names if (file := path.with_name(name)).exists()]:
            parts[role] = lists[0]
    endings = (ARKIT_MESH, SCANNET_MESH, SCANNET_CLASSES, path.suffix)
    name = next(path.name.removesuffix(end) for end in endings if path.name.endswith(end))
    if (boxes := path.with_name(f"{name}_3dod_annotation.json")).exists():
        parts["boxes"] = boxes
    if capture and path.name in capture.layout.surface:  # Every capture's mesh has that name.
        name = capture.source.name
    return ScanFiles(name, "file", parts, len(parts) > 1 or _ply_has_labels(path), capture)


def _segments(segments: Path, aggregation: Path) -> dict[str, Path]:
    if not aggregation.exists():
        return {}
    if not segments.exists():
        raise InputError(f"{aggregation} refers to {segments.name}, which is missing. Download it.")
    return {"segments": segments, "aggregation": aggregation}


def _materials(path: Path) -> list[Path]:
    """The MTL files beside an OBJ file, and their textures."""
    files = sorted(matching(path.parent, "*.mtl")) if path.suffix.lower() == ".obj" else []
    text = "\n".join(file.read_text(errors="replace") for file in files)
    textures = [path.parent / name for name in re.findall(r"map_Kd[ \t]+(.*\S)", text)]
    return files + [texture for texture in textures if texture.is_file()]


def _ply_has_labels(path: Path) -> bool:
    names = vertex_types(path) if path.suffix.lower() == ".ply" else {}
    return any(name in names for name in (PLY_CLASS, *PLY_INSTANCE))
