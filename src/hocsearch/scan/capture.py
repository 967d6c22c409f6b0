"""Which files make up the frames of a capture in each layout."""

import re
from dataclasses import dataclass
from pathlib import Path

from hocsearch.errors import InputError


@dataclass(frozen=True)
class Layout:
    """Each role's files, as patterns separated by spaces. The first that matches is used."""

    needs: dict[str, str]
    extras: dict[str, str]
    surface: str = "*.ply *.obj *.glb"  # the mesh in the frame of the poses, if there is one
    gravity: str | None = None  # the up axis, where the device measured it


def _images(*folders: str) -> str:
    return " ".join(f"{folder}/*.{kind}" for folder in folders for kind in ("jpg", "png", "jpeg"))


DEPTH = "depth/*.png depth/*.npy depth/*.tif depth/*.tiff"
LAYOUTS = {
    "ScanNet .sens": Layout({"depth": "*.sens"}, {}),
    "ScanNet export": Layout(
        {"depth": DEPTH, "poses": "pose/*.txt", "intrinsics": "intrinsic/intrinsic_depth.txt"},
        {"photos": _images("color"), "photo intrinsics": "intrinsic/intrinsic_color.txt"},
    ),
    "ScanNet C++ export": Layout(
        {"depth": "frame-*.depth.pgm", "poses": "frame-*.pose.txt", "intrinsics": "_info.txt"},
        {"photos": "frame-*.color.jpg"},
    ),
    "3D Scanner App": Layout(
        {"depth": "depth_*.png", "poses": "frame_*.json"},
        {"photos": "frame_*.jpg", "confidence": "conf_*.png"},
        surface="export.obj",
        gravity="y",
    ),
    "7-Scenes": Layout(
        {
            "depth": "frame-*.depth.png seq-*/frame-*.depth.png",
            "poses": "frame-*.pose.txt seq-*/frame-*.pose.txt",
        },
        {
            "photos": "frame-*.color.* seq-*/frame-*.color.*",
            "intrinsics": "camera-intrinsics.txt ../camera-intrinsics.txt",
        },
    ),
    "plain folder": Layout(
        {"depth": DEPTH, "poses": "pose/*.txt poses/*.txt", "intrinsics": "intrinsics.txt"},
        {
            "photos": _images("color", "rgb"),
            "photo intrinsics": "intrinsics_color.txt",
            "confidence": "confidence/*.png",
        },
    ),
}


@dataclass(frozen=True)
class Capture:
    kind: str  # a key of LAYOUTS
    source: Path  # its folder, or its only file

    @property
    def layout(self) -> Layout:
        return LAYOUTS[self.kind]

    def files(self, role: str) -> list[Path]:
        """In the order of the numbers in their names."""
        if self.source.is_file():
            return [self.source] if role == "depth" else []
        patterns = (self.layout.needs | self.layout.extras).get(role, "")
        return sorted(matching(self.source, patterns), key=lambda file: in_order(str(file)))

    def file(self, role: str) -> Path | None:
        return only(self.files(role))

    def numbered(self, role: str) -> dict[str, Path]:
        """One file a frame, by the numbers in its path, or by its name if they do not tell."""
        files, start = self.files(role), len(str(self.source))
        numbers = [re.findall(r"0*(\d+)", str(file)[start:]) for file in files]
        found = dict(zip(map("-".join, numbers), files, strict=True))
        return found if len(found) == len(files) else {file.stem: file for file in files}

    def all_files(self) -> list[Path]:
        roles = self.layout.needs | self.layout.extras
        return [file for role in roles for file in self.files(role)]


def find_capture(folder: Path) -> Capture | None:
    missing = {
        kind: [role for role, patterns in layout.needs.items() if not _any(folder, patterns)]
        for kind, layout in LAYOUTS.items()
    }
    if complete := [kind for kind in LAYOUTS if not missing[kind]]:
        return Capture(complete[0], folder)
    begun = [k for k in LAYOUTS if {"depth", "poses"} & (LAYOUTS[k].needs.keys() - missing[k])]
    if not begun:
        return None
    fewest = min(len(missing[kind]) for kind in begun)
    wants = [
        " and ".join(f"no {LAYOUTS[kind].needs[role].split()[0]}" for role in missing[kind])
        + f" ({kind})"
        for kind in begun
        if len(missing[kind]) == fewest
    ]
    raise InputError(
        f"{folder} holds part of a capture, but {', '.join(wants)}. "
        "Export depth, poses and intrinsics together."
    )


def matching(folder: Path, patterns: str) -> list[Path]:
    for pattern in patterns.split():
        if found := [file for file in folder.glob(pattern) if not file.name.startswith(".")]:
            return found
    return []


def only(files: list[Path]) -> Path | None:
    if len(files) > 1:
        first, second = sorted(files)[:2]
        raise InputError(
            f"{first.parent} holds both {first.name} and {second.name}. Keep one scan to a "
            "folder, or give the file itself."
        )
    return files[0] if files else None


def in_order(text: str) -> list[str]:
    """A sort key that puts frame 9 before frame 10."""
    return [part.zfill(24) if part.isdigit() else part for part in re.split(r"(\d+)", text)]


def _any(folder: Path, patterns: str) -> bool:
    return any(any(folder.glob(pattern)) for pattern in patterns.split())
