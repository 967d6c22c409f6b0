"""Recognising how a scan is stored, without loading it: the workflow does this at every start."""

from dataclasses import dataclass
from functools import cached_property
from itertools import takewhile
from pathlib import Path
from typing import Literal

from hocsearch.errors import InputError

SCANNET_MESH = "_vh_clean_2.ply"
SCANNET_CLASSES = "_vh_clean_2.labels.ply"
SCANNET_SEGMENTS = "_vh_clean_2.0.010000.segs.json"
POINT_ARRAYS = ("coord", "color", "normal", "instance", "segment20", "segment200")
PLY_CLASS = "label"
PLY_INSTANCE = ("instance", "instance_id", "object_id", "objectId")


@dataclass(frozen=True)
class Export:
    """Where one of ScanNet's exporters puts things. `*` stands for a frame's number."""

    calibration: str
    depth: str
    pose: str


EXPORTS = {
    "python export": Export("intrinsic/intrinsic_depth.txt", "depth/*.png", "pose/*.txt"),
    "c++ export": Export("_info.txt", "frame-*.depth.pgm", "frame-*.pose.txt"),
}


@dataclass(frozen=True)
class ScanFiles:
    name: str
    kind: Literal["scannet", "points", "ply"]
    parts: dict[str, Path]  # the surface's and the labels' files, by their role in that layout
    has_labels: bool
    frame_kind: str | None = None  # "sens" or a key of EXPORTS; None if there are no frames
    frame_source: Path = Path()  # the .sens file, or the folder of an export

    @property
    def surface_files(self) -> list[Path]:
        return list(self.parts.values())

    @cached_property
    def frame_files(self) -> list[Path]:
        """Listed on first use, since an export has thousands."""
        if self.frame_kind is None:
            return []
        if self.frame_kind == "sens":
            return [self.frame_source]
        patterns = vars(EXPORTS[self.frame_kind]).values()
        return sorted(file for pattern in patterns for file in self.frame_source.glob(pattern))


def locate(path: Path) -> ScanFiles:
    """Name the files of the scan at `path`, a capture folder or one PLY file."""
    path = path.resolve() if path.name in ("", "..") else path.absolute()
    try:
        if path.is_dir():
            return _folder(path)
        if not path.exists():
            raise InputError(f"The scan {path} does not exist. Check the path.")
        if path.suffix.lower() != ".ply":
            raise InputError(f"{path} is not a PLY file. Give a PLY or the scan's whole folder.")
        name = path.name.removesuffix(SCANNET_MESH).removesuffix(SCANNET_CLASSES)
        name = path.stem if name == path.name else name
        return ScanFiles(name, "ply", {"surface": path}, _ply_has_labels(path))
    except OSError as error:
        raise InputError(
            f"Cannot read {error.filename}: {error.strerror}. Check the path and its permissions."
        ) from error


def _folder(folder: Path) -> ScanFiles:
    if mesh := _only(folder, "*" + SCANNET_MESH):
        name = mesh.name.removesuffix(SCANNET_MESH)
        labels = _scannet_labels(folder, name)
        parts = {"surface": mesh, **labels}
        return ScanFiles(name, "scannet", parts, bool(labels), *_frames(folder))
    if (folder / "coord.npy").exists():
        parts = {name: file for name in POINT_ARRAYS if (file := folder / f"{name}.npy").exists()}
        has_labels = not parts.keys().isdisjoint(("instance", "segment20", "segment200"))
        return ScanFiles(folder.name, "points", parts, has_labels, *_frames(folder))
    if surface := _only(folder, "*.ply"):
        lone = locate(surface)
        return ScanFiles(lone.name, "ply", lone.parts, lone.has_labels, *_frames(folder))
    raise InputError(
        f"{folder} has no scanned surface. It needs ScanNet's SCENE{SCANNET_MESH}, a coord.npy or "
        "one PLY file. Add one, or give the folder of a single scene."
    )


def _only(folder: Path, pattern: str) -> Path | None:
    found = sorted(file for file in folder.glob(pattern) if not file.name.startswith("."))
    if len(found) > 1:
        raise InputError(
            f"{folder} holds both {found[0].name} and {found[1].name}. Keep one scan to a folder."
        )
    return found[0] if found else None


def _scannet_labels(folder: Path, name: str) -> dict[str, Path]:
    segments, classes = folder / (name + SCANNET_SEGMENTS), folder / (name + SCANNET_CLASSES)
    aggregation = folder / f"{name}.aggregation.json"
    if not aggregation.exists():
        return {"classes": classes} if classes.exists() else {}
    if not segments.exists():
        raise InputError(f"{aggregation} refers to {segments.name}, which is missing. Download it.")
    return {"segments": segments, "aggregation": aggregation}


def _frames(folder: Path) -> tuple[str | None, Path]:
    if sens := _only(folder, "*.sens"):
        return "sens", sens
    for kind, export in EXPORTS.items():
        missing = [pattern for pattern in vars(export).values() if not any(folder.glob(pattern))]
        if not missing:
            return kind, folder
        if export.depth not in missing or export.pose not in missing:
            raise InputError(
                f"{folder} holds exported frames but no {' and no '.join(missing)}. "
                "Export depth, poses and intrinsics together."
            )
    return None, folder


def _ply_has_labels(path: Path) -> bool:
    with path.open(encoding="latin-1") as file:
        header = takewhile(lambda words: words != ["end_header"], map(str.split, file))
        element = None
        for words in header:
            match words:
                case ["element", name, _]:
                    element = name
                case ["property", _, name] if element == "vertex":
                    if name == PLY_CLASS or name in PLY_INSTANCE:
                        return True
    return False
