"""The 2D route: a pretrained detector looks at photos or rendered views, and its boxes are lifted
onto the scan. docs/reference/detectors.md describes the steps."""

from collections.abc import Callable, Sequence

import numpy as np

from hocsearch.detect.instances import choose_instances
from hocsearch.detect.lifting import Guess, Lifter
from hocsearch.detect.owl import Owl
from hocsearch.detect.pictures import Painter, Picture, upright_photo
from hocsearch.detect.pieces import Pieces
from hocsearch.detect.room import Room
from hocsearch.detect.sightings import Sighting
from hocsearch.detect.types import Detection, Detections
from hocsearch.detect.viewpoints import INTRINSICS, SHAPE, Viewpoint, choose_viewpoints
from hocsearch.detect.vocabulary import Vocabulary
from hocsearch.errors import InputError
from hocsearch.kernels.render import projection
from hocsearch.neural.runtime import on_threads
from hocsearch.scan.types import Frames

# Gives (K, 4) boxes from 0 to 1 across and down a picture, and their (K, L) scores.
Detector = Callable[[Picture], tuple[np.ndarray, np.ndarray]]

EVEN_ODDS = 0.08  # the score at which about half of the detections are right
RUNNER_UP, MOST_LABELS = 0.4, 3  # share of the best label's score that another needs


def detect_in_images(
    room: Room,
    frames: Frames | None,
    categories: Sequence[str],  # the library's, which are looked for besides common furniture
    model: str,  # an OWL-ViT model's name on Hugging Face, or a folder that holds it
    device: str,  # cpu, cuda or auto
    threads: int,
) -> Detections:
    vocabulary = Vocabulary(categories)
    owl = Owl(model, vocabulary, device)
    found, counts = lift_detections(room, frames, vocabulary, lambda p: owl(p.pixels), threads)
    return Detections(f"images ({model})", found, counts)


def lift_detections(
    room: Room, frames: Frames | None, vocabulary: Vocabulary, detector: Detector, threads: int
) -> tuple[list[Detection], dict[str, int]]:
    """The objects that any 2D detector shows, and what each step left."""
    viewpoints, painter = choose_viewpoints(room, frames), Painter(room)

    def look(viewpoint: Viewpoint) -> tuple[Sighting, bool]:
        photo = _photo(frames, viewpoint)
        pose = np.linalg.inv(viewpoint.scan_from_camera)
        picture = photo or painter.paint(pose, INTRINSICS, SHAPE)
        boxes, scores = detector(picture)
        height, width, _ = picture.pixels.shape
        camera = picture.camera_from_scan, picture.intrinsics
        depth = painter.renderer.depth(*camera, (height, width)).astype(np.float16)
        boxes = boxes * [width, height, width, height] - 0.5
        return Sighting(projection(*camera), depth, boxes, scores), photo is not None

    looks = on_threads(look, viewpoints, threads)
    views, photos = [view for view, _ in looks], sum(is_photo for _, is_photo in looks)
    counts = {"photos": photos, "rendered views": len(views) - photos}
    counts["boxes in images"] = sum(len(view.boxes) for view in views)
    if not counts["boxes in images"]:
        return [], counts
    pieces = Pieces(room)
    lifter = Lifter(pieces, views, vocabulary)
    guesses = lifter.guesses()
    chosen = choose_instances(lifter, guesses)
    piece = pieces.of_node[room.node]
    found = [
        Detection(np.flatnonzero(np.isin(piece, guess.pieces)), labels, _confidence(guess))
        for guess in sorted(chosen, key=_confidence, reverse=True)
        if (labels := _labels(guess, vocabulary))
    ]
    counts |= {"lifted to 3D": len(guesses), "distinct": len(chosen), "furniture": len(found)}
    return found, counts


def _photo(frames: Frames | None, viewpoint: Viewpoint) -> Picture | None:
    if frames is None or viewpoint.frame is None:
        return None
    try:
        return upright_photo(frames.photos[viewpoint.frame](), viewpoint.scan_from_camera)
    except InputError:
        return None  # The mesh, drawn from the same place, stands in for a damaged photo.


def _labels(guess: Guess, vocabulary: Vocabulary) -> list[str]:
    """Empty if it is most like a distractor."""
    order = np.argsort(-guess.scores, kind="stable")
    likely = order[guess.scores[order] >= RUNNER_UP * guess.scores.max()]
    labels = [vocabulary.labels[label] for label in likely]
    if labels[0] not in vocabulary.reported:
        return []
    return [label for label in labels if label in vocabulary.reported][:MOST_LABELS]


def _confidence(guess: Guess) -> float:
    odds = (float(guess.scores.max()) / EVEN_ODDS) ** 2
    return odds / (1 + odds)
