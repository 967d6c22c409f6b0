"""Frames that ScanNet's Python or C++ tool has exported from a `.sens` file."""

from pathlib import Path

import numpy as np
from PIL import Image

from hocsearch.errors import InputError
from hocsearch.scan.layout import Export
from hocsearch.scan.recording import Recording

MILLIMETRES = 1000.0  # The Python export does not record its depth unit.


def read_export(folder: Path, export: Export) -> Recording:
    depths, poses = _by_name(folder, export.depth), _by_name(folder, export.pose)
    names = sorted(depths.keys() | poses.keys(), key=lambda name: (len(name), name))
    return Recording(
        names,
        np.array([_read_pose(poses.get(name)) for name in names]).reshape(-1, 4, 4),
        np.array([name in depths and depths[name].stat().st_size > 0 for name in names], bool),
        *_read_calibration(folder / export.calibration),
        lambda frame: _read_image(depths[names[frame]]),
    )


def _by_name(folder: Path, pattern: str) -> dict[str, Path]:
    prefix, suffix = Path(pattern).name.split("*")
    files = (file for file in folder.glob(pattern) if not file.name.startswith("."))
    return {file.name.removeprefix(prefix).removesuffix(suffix): file for file in files}


def _matrix(text: str) -> np.ndarray:  # (4, 4)
    return np.array(text.split(), float).reshape(4, 4)


def _read_pose(path: Path | None) -> np.ndarray:  # (4, 4); NaN if there is none to be read
    try:
        return _matrix(path.read_text(encoding="utf-8-sig") if path else "")
    except ValueError:
        return np.full((4, 4), np.nan)


def _read_calibration(path: Path) -> tuple[np.ndarray, float]:
    """The camera matrix and depth units per metre, from a bare matrix or `key = value` lines."""
    try:
        text = path.read_text(encoding="utf-8-sig")
        if "=" not in text:
            return _matrix(text), MILLIMETRES
        lines = (line.partition("=") for line in text.splitlines())
        info = {key.strip(): value for key, _, value in lines}
        return _matrix(info["m_calibrationDepthIntrinsic"]), float(info["m_depthShift"])
    except (KeyError, ValueError) as error:
        raise InputError(
            f"{path} lacks the 4x4 depth intrinsics or the depth unit ({error}). Export it again."
        ) from error


def _read_image(path: Path) -> np.ndarray:  # (H, W) integers
    try:
        with Image.open(path) as image:
            if not image.mode.startswith("I"):
                raise InputError(f"{path} is not a 16-bit image. Export depth in millimetres.")
            return np.asarray(image)
    except (OSError, ValueError) as error:
        raise InputError(f"Cannot read the depth map {path}: {error}. Export it again.") from error
