"""Which files make up the frames of a capture in each layout."""

import re
from dataclasses import dataclass
from pathlib import Path

from hocsearch.errors import InputError
from hocsearch.files import read_json
from hocsearch.scan.limits import reading

MESHES = "*.ply *.obj *.glb"
NERFSTUDIO_IMAGES = ("depth_file_path", "file_path")
ARKIT_MESH = "_3dod_mesh.ply"


@dataclass(frozen=True)
class Layout:
    """Each role's files, as patterns separated by spaces. The first that matches is used."""

    needs: dict[str, str]
    extras: dict[str, str]
    surface: str = MESHES  # the mesh in the frame of the poses, if there is one
    gravity: str | None = None  # the up axis, where the device measured it
    usual_up: str = "z"  # where it did not


def _images(*folders: str) -> str:
    return " ".join(f"{folder}/*.{kind}" for folder in folders for kind in ("jpg", "png", "jpeg"))


def _arkit(pattern: str) -> str:
    return f"*_frames/{pattern} {pattern}"


DEPTH = "depth/*.png depth/*.npy depth/*.tif depth/*.tiff"
LAYOUTS = {
    "ScanNet .sens": Layout({"depth": "*.sens"}, {}),
    "ScanNet export": Layout(
        {
            "depth": DEPTH,
            "poses": "pose/*.txt",
            "intrinsics": "intrinsic/intrinsic_depth.txt intrinsics_depth.txt",
        },
        {
            "photos": _images("color"),
            "photo intrinsics": "intrinsic/intrinsic_color.txt intrinsics_color.txt",
        },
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
    "ScanNet++": Layout(
        {
            "depth": "iphone/depth/frame_*.png iphone/depth.bin",
            "poses": "iphone/colmap/images.txt iphone/pose_intrinsic_imu.json",
        },
        {
            "intrinsics": "iphone/colmap/cameras.txt",
            "photos": "iphone/rgb/frame_*.jpg",
            "video": "iphone/rgb.mkv iphone/rgb.mp4",
        },
    ),
    "ARKitScenes": Layout(
        {
            "depth": _arkit("lowres_depth/*.png"),
            "poses": _arkit("lowres_wide.traj"),
            "intrinsics": _arkit("lowres_wide_intrinsics/*.pincam"),
        },
        {"photos": _arkit("lowres_wide/*.png"), "confidence": _arkit("confidence/*.png")},
        surface="*" + ARKIT_MESH,
    ),
    "Stray Scanner": Layout(
        {"depth": DEPTH, "poses": "odometry.csv", "intrinsics": "camera_matrix.csv"},
        {"video": "rgb.mp4", "confidence": "confidence/*.png"},
        gravity="y",
    ),
    "Record3D .r3d": Layout({"depth": "*.r3d"}, {}, usual_up="y"),
    "Record3D": Layout(
        {"depth": "rgbd/*.depth", "poses": "metadata"},
        {"photos": "rgbd/*.jpg", "confidence": "rgbd/*.conf"},
        usual_up="y",
    ),
    "Polycam": Layout(
        {
            "depth": "keyframes/depth/*.png",
            "poses": "keyframes/corrected_cameras/*.json keyframes/cameras/*.json",
        },
        {
            "photos": "keyframes/corrected_images/*.jpg keyframes/images/*.jpg",
            "confidence": "keyframes/confidence/*.png",
            "alignment": "mesh_info.json",
        },
        surface="raw.glb",
        gravity="y",
    ),
    "TUM RGB-D": Layout(
        {"depth": DEPTH, "poses": "groundtruth.txt", "depth list": "depth.txt"},
        {"photos": _images("rgb"), "photo list": "rgb.txt", "intrinsics": "intrinsics.txt"},
    ),
    "nerfstudio": Layout({"poses": "transforms.json"}, {}, surface="mesh.ply"),
    "plain folder": Layout(
        {"depth": DEPTH, "poses": "pose/*.txt poses/*.txt", "intrinsics": "intrinsics.txt"},
        {
            "photos": _images("color", "rgb"),
            "photo intrinsics": "intrinsics_color.txt",
            "confidence": "confidence/*.png",
        },
    ),
    "Open3D": Layout(
        {"depth": DEPTH, "poses": "trajectory.log scene/trajectory.log trajectory.json *.log"},
        {
            "photos": _images("color", "image", "rgb"),
            "intrinsics": "*intrinsic*.json camera*.json intrinsics.txt",
        },
        surface=f"scene/integrated.ply {MESHES}",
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
        if self.source.is_file():
            return [self.source]
        roles = (self.layout.needs | self.layout.extras).values()
        files = [file for role in roles for file in sorted(matching(self.source, role), key=str)]
        if self.kind == "nerfstudio":  # Its images may lie anywhere.
            with reading(files[0], "nerfstudio's transforms"):
                frames = read_json(files[0])["frames"]
                names = [frame.get(key) for frame in frames for key in NERFSTUDIO_IMAGES]
                files += [self.source / name for name in names if name]
                return [file for file in files if file.is_file()]
        return files


def find_capture(folder: Path) -> Capture | None:
    missing = {}
    for kind, layout in LAYOUTS.items():
        missing[kind] = [role for role, files in layout.needs.items() if not _any(folder, files)]
        if not missing[kind]:
            return Capture(kind, folder)
    begun = [kind for kind in LAYOUTS if "depth" in LAYOUTS[kind].needs.keys() - missing[kind]]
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
