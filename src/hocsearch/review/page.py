"""One scene's `report.html`. See docs/outputs.md."""

from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from hocsearch import store
from hocsearch.alignments import Alignment, SceneAlignments
from hocsearch.geometry.images import direction
from hocsearch.geometry.mesh import Mesh, moved
from hocsearch.geometry.transforms import affine, transform, yaw_rotation
from hocsearch.metrics.cutaway import Room
from hocsearch.objects.types import SceneTargets, Target
from hocsearch.review.frames import ERROR_RANGE, SIDE, Evidence, Photographer
from hocsearch.review.html import write_html
from hocsearch.review.meshes import (
    MODEL_FACES,
    Buffer,
    Model,
    Scenery,
    find_models,
    scenery_of,
    within_budget,
)
from hocsearch.review.order import least_confident_first, level
from hocsearch.review.pictures import thumbnail
from hocsearch.scan.annotations import Annotation
from hocsearch.scan.types import Frames, Scan
from hocsearch.scene.overrides import FORMAT, match_overrides, place_of, read_overrides

SCRIPTS = ("vendor/three.min.js", "edits.js", "outline.js", "viewer.js", "page.js")
OPTIONS = 5  # models shown for an object, its own included
ELEVATION = np.radians(25)  # from which thumbnails are drawn
QUANTA = 2**16 - 1  # steps of a model's coordinates across the unit box


@dataclass(frozen=True)
class Option:
    """A model that the user may choose for an object."""

    name: str
    model: Model
    file_from_model: np.ndarray  # (4, 4) what alignments.json calls `scan_from_model`
    loss: float | None

    @property
    def file_from_unit(self) -> np.ndarray:
        return self.file_from_model @ np.linalg.inv(self.model.unit_from_file)

    def turned(self, turns: int) -> np.ndarray:  # (4, 4) like `file_from_model`
        """After counter-clockwise quarter turns within the same box."""
        turn = affine(yaw_rotation(turns * np.pi / 2).round())
        turned = self.file_from_unit @ turn @ self.model.unit_from_file
        return turned if turns else self.file_from_model


@dataclass(frozen=True)
class Card:
    """One object, as the page shows it."""

    item: Alignment
    target: Target | None  # None if it failed before it had a place
    options: list[Option]
    thumbnails: list[str]
    evidence: Evidence


def write_page(
    path: Path,
    scan: Scan,
    frames: Frames | None,
    targets: SceneTargets,
    alignments: SceneAlignments,
    manifest: dict[str, Any],  # of the prepared library
    overrides: Path | None,  # the file that these alignments obeyed
    truth: list[Annotation] | None,
    threads: int,
) -> None:
    items = least_confident_first(alignments.objects)
    located = {target.id: target for target in targets.targets if isinstance(target, Target)}
    names = {name for item in items for name, _, _ in _candidates(item)}
    models = find_models(manifest, names, {item.category for item in items})
    scenery = scenery_of(scan)
    photographer = Photographer(scan, scenery, frames)
    with ThreadPoolExecutor(threads) as pool:
        cards = list(
            pool.map(lambda i: _card(i, located.get(i.id), models, scan, photographer), items)
        )

    grades: dict[str, Any] = {}
    missed: list[Annotation] = []
    if truth:
        from hocsearch.review.truth import grade  # loads SciPy

        candidates = {
            c.item.id: (c.item.category, [o.file_from_unit for o in c.options]) for c in cards
        }
        grades, missed = grade(candidates, truth, np.linalg.inv(scan.file_from_scan))

    entries = read_overrides(overrides, scan) if overrides else []
    matches = match_overrides(entries, scan, targets)
    # The viewer works near the origin, where single precision is accurate.
    page_from_scan = affine(np.eye(3), -np.median(scenery.mesh.vertices, axis=0))
    buffer = Buffer()
    data = {
        "file": {
            "format": FORMAT,
            "scene": scan.name,
            "overrides": [entry.model_dump(exclude_defaults=True) for entry in entries],
        },
        "side": SIDE,
        "scan": _scan_data(scan, scenery, cards, page_from_scan, buffer),
        "models": _model_data(models, buffer),
        "objects": [
            _object_data(card, scan, page_from_scan) | {"entry": matches.get(card.item.id)}
            for card in cards
        ],
    }
    write_html(
        path,
        "page.html",
        SCRIPTS,
        scene=alignments,
        cards=cards,
        level=level,
        statuses=Counter(item.status for item in items),
        unmatched_entries=len(entries) - len(matches),
        annotated=len(truth or []),
        grades=grades,
        missed=Counter(item.category for item in missed),
        error_range=ERROR_RANGE,
        data=data | {"key": store.key(data)},
        buffer=buffer.text(),
    )


def _candidates(item: Alignment) -> list[tuple[str, Any, float | None]]:
    own = [(item.model, item.scan_from_model, item.loss)] if item.model else []
    others = [(other.model, other.scan_from_model, other.loss) for other in item.alternatives]
    return [*own, *others][:OPTIONS]


def _card(
    item: Alignment,
    target: Target | None,
    models: dict[str, Model],
    scan: Scan,
    photographer: Photographer,
) -> Card:
    if target is None:
        return Card(item, None, [], [], Evidence([], None, None))
    options = [
        Option(name, models[name], np.array(matrix), loss)
        for name, matrix, loss in _candidates(item)
    ]
    poses = [np.linalg.inv(scan.file_from_scan) @ option.file_from_unit for option in options]
    meshes = [option.model.mesh for option in options]
    placed = moved(meshes[0], poses[0]) if item.model else None
    # Towards the box's corner on the side from which it was seen best.
    bearing = _bearing(target) + np.pi / 4 - (_bearing(target) - target.box.yaw) % (np.pi / 2)
    viewer = direction(bearing, ELEVATION)
    thumbnails = [thumbnail(*pair, viewer) for pair in zip(meshes, poses, strict=True)]
    return Card(item, target, options, thumbnails, photographer.evidence(target, placed))


def _bearing(target: Target) -> float:
    """Radians from the object to the camera that sees it best."""
    x, y, _ = np.linalg.inv(target.cameras.camera_from_scan[0])[:3, 3] - target.box.center
    return float(np.arctan2(y, x))


def _object_data(card: Card, scan: Scan, page_from_scan: np.ndarray) -> dict[str, Any]:
    if card.target is None:
        return {"options": [], "place": None}
    page_from_file = page_from_scan @ np.linalg.inv(scan.file_from_scan)
    return {
        "note": f"{card.item.label or card.item.category or 'object'} {card.item.id}",
        "placed": card.item.model is not None,
        "place": place_of(card.target.box, scan),
        "box": (page_from_scan @ card.target.box.matrix).tolist(),
        "bearing": _bearing(card.target),
        "views": [
            (close_up.pixel_from_scan @ np.linalg.inv(page_from_scan)).tolist()
            for close_up in card.evidence.close_ups
        ],
        "options": [
            {
                "model": option.name,
                "pose": (page_from_file @ option.file_from_unit).tolist(),
                "turned": [option.turned(turns).tolist() for turns in range(4)],
            }
            for option in card.options
        ],
    }


def _model_data(models: dict[str, Model], buffer: Buffer) -> dict[str, Any]:
    meshes = within_budget([model.mesh for model in models.values()], MODEL_FACES)
    return {
        name: {
            "vertices": buffer.add(np.rint((mesh.vertices + 0.5).clip(0, 1) * QUANTA), "uint16"),
            "faces": buffer.add_faces(mesh),
        }
        for name, mesh in zip(models, meshes, strict=True)
    }


def _scan_data(
    scan: Scan, scenery: Scenery, cards: list[Card], page_from_scan: np.ndarray, buffer: Buffer
) -> dict[str, Any]:
    """Bit q of a face's `open` says whether it stays in the cut-away seen from quadrant q."""
    owner = np.full(len(scan.mesh.vertices), -1, np.int16)
    spared = []
    for index, card in enumerate(cards):
        if card.target:
            owner[card.target.vertices] = index
            spared.append(Mesh(card.target.box.corners, np.empty((0, 3))))
    room = Room(scenery.mesh, scenery.normals)
    viewers = yaw_rotation(room.yaw + (np.arange(4) + 0.5) * np.pi / 2)[:, :, 0]
    kept = [room.open_towards(viewer, spared) for viewer in viewers]
    vertices = transform(page_from_scan, scenery.mesh.vertices)
    return {
        "yaw": room.yaw,
        "bounds": np.quantile(vertices, [0.001, 0.999], axis=0).tolist(),
        "vertices": buffer.add(vertices, "float32"),
        "colors": buffer.add(scenery.colors, "uint8"),
        "owner": buffer.add(owner[scenery.original], "int16"),
        "faces": buffer.add_faces(scenery.mesh),
        "open": buffer.add(np.packbits(kept, axis=0, bitorder="little"), "uint8"),
    }
