"""Record3D's `.r3d` archive, as it is or unpacked."""

import json
import zipfile
from functools import partial
from pathlib import Path

import numpy as np

from hocsearch.scan.capture import Capture
from hocsearch.scan.images import read_image
from hocsearch.scan.limits import check_limit, reading
from hocsearch.scan.recording import Pinhole, Recording, Shot, pinhole, quaternion_poses

LZFSE_END = b"bvx$"


def read_record3d(capture: Capture) -> Recording:
    archive = capture.file("depth") if capture.kind.endswith(".r3d") else None
    files = _Files(archive or capture.source)
    with reading(files.root / "metadata", "Record3D's metadata"):
        metadata = json.loads(files.read("metadata"))
        size = float(metadata["w"]), float(metadata["h"])
        table = np.array(metadata["poses"], float).reshape(-1, 7)  # qx, qy, qz, qw, x, y, z
        cameras = [
            Pinhole._make([*map(float, row), *size])
            for row in metadata.get("perFrameIntrinsicCoeffs") or []
        ]
        if len(cameras) != len(table):
            cameras = [pinhole(np.reshape(metadata["K"], (3, 3)).T, *size)] * len(table)
        aspect = metadata.get("dw", size[0]) / metadata.get("dh", size[1])
    shots = []
    for n, pose in enumerate(quaternion_poses(table[:, :4], table[:, 4:])):
        depth, photo, confidence = (f"rgbd/{n}.{kind}" for kind in ("depth", "jpg", "conf"))
        shot = Shot(
            str(n),
            pose,
            cameras[n],
            partial(files.unpack, depth, "<f4", aspect) if files.size(depth) else None,
            partial(files.photo, photo) if files.size(photo) else None,
            partial(files.unpack, confidence, "u1", aspect) if files.size(confidence) else None,
        )
        shots.append(shot)
    return Recording(shots, opengl=True)


class _Files:
    """The members of an archive, or the files in a folder."""

    def __init__(self, root: Path) -> None:
        self.root = root
        with reading(root, "a zip archive"):
            self._archive = zipfile.ZipFile(root) if root.is_file() else None

    def size(self, name: str) -> int:
        """0 if it is missing."""
        try:
            if self._archive:
                return self._archive.getinfo(name).file_size
            return (self.root / name).stat().st_size
        except (KeyError, FileNotFoundError):
            return 0

    def read(self, name: str) -> bytes:
        check_limit(self.root / name, size := self.size(name), "unpacked bytes")
        with self._archive.open(name) if self._archive else (self.root / name).open("rb") as file:
            return file.read(size)

    def photo(self, name: str) -> np.ndarray:  # (H, W, 3)
        with reading(self.root / name, "a photo"):
            return read_image(self.root / name, "RGB", self.read(name))

    def unpack(self, name: str, kind: str, aspect: float) -> np.ndarray:  # (H, W)
        import lzfse

        with reading(self.root / name, "an LZFSE image"):
            if not (data := self.read(name)).endswith(LZFSE_END):
                raise ValueError("it has no end mark")
            values = np.frombuffer(lzfse.decompress(data), kind)
            check_limit(self.root / name, len(values), "pixels")
            return values.reshape(round((len(values) / aspect) ** 0.5), -1)
