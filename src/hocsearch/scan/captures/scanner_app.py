"""The "All Data" export of Laan Labs' 3D Scanner App."""

from contextlib import suppress

from hocsearch.errors import InputError
from hocsearch.files import read_json
from hocsearch.scan.capture import Capture
from hocsearch.scan.images import confidence_file, depth_file, photo_file
from hocsearch.scan.limits import reading
from hocsearch.scan.recording import Recording, Shot, pinhole, rigid


def read_scanner_app(capture: Capture) -> Recording:
    """Only the pose and the intrinsics are taken from a frame's record, which also holds GPS."""
    depths, photos, confidences = map(capture.numbered, ("depth", "photos", "confidence"))
    shots = []
    for name, path in capture.numbered("poses").items():
        shot = Shot(name)
        with suppress(InputError), reading(path, "a frame's record"):
            record = read_json(path)
            shot = Shot(
                name,
                rigid(record["cameraPoseARFrame"]),
                pinhole(record["intrinsics"]),
                depth_file(depths.get(name)),
                photo_file(photos.get(name)),
                confidence_file(confidences.get(name)),
            )
        shots.append(shot)
    return Recording(shots, opengl=True, calibrated_on_photos=True)
