"""The "All Data" export of Laan Labs' 3D Scanner App."""

from pathlib import Path

from hocsearch.files import read_json
from hocsearch.scan.capture import Capture
from hocsearch.scan.captures.folders import numbered_shots
from hocsearch.scan.recording import Recording, View, pinhole, rigid


def read_scanner_app(capture: Capture) -> Recording:
    return Recording(numbered_shots(capture, _read_view), opengl=True, calibrated_on_photos=True)


def _read_view(path: Path) -> View:
    """Nothing else is taken from a frame's record, which also holds a GPS position."""
    record = read_json(path)
    return rigid(record["cameraPoseARFrame"]), pinhole(record["intrinsics"])
