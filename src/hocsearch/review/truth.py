"""A scene's objects beside its annotations, by the errors of the strict protocol."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from hocsearch.geometry.boxes import Box
from hocsearch.metrics.pose import PoseErrors, box_iou, pose_errors, within
from hocsearch.metrics.protocols import assign
from hocsearch.scan.annotations import Annotation
from hocsearch.settings import MetricSettings

LEAST_IOU = 0.1  # from which an object is compared with an annotation


def grade(
    candidates: Mapping[str, tuple[str | None, Sequence[Box]]],
    truth: Sequence[Annotation],
    settings: MetricSettings,
) -> tuple[dict[str, list[dict[str, Any]]], list[Annotation]]:
    """The errors of each candidate of each annotated object, and the annotations left over.

    `candidates` gives each object's category, and its models' boxes in the scan file's frame.
    """
    limits = PoseErrors(settings.translation, settings.rotation_degrees, settings.scale)
    objects = [(id, category, boxes) for id, (category, boxes) in candidates.items() if boxes]
    gain = np.zeros((len(truth), len(objects)))
    for i, j in np.ndindex(gain.shape):
        _, category, (box, *_) = objects[j]
        iou, alike = box_iou(truth[i].box, box), truth[i].category == category
        near = np.linalg.norm(box.center - truth[i].box.center) <= limits.translation
        gain[i, j] = (iou + alike) * (iou > LEAST_IOU or (alike and near))
    pairs = assign(gain)
    grades = {}
    for i, j in pairs.items():
        id, category, boxes = objects[j]
        grades[id] = [
            errors._asdict()
            | {
                "category": truth[i].category,
                "model": truth[i].model,
                "aligned": truth[i].category == category and within(errors, limits),
            }
            for errors in (pose_errors(box, truth[i]) for box in boxes)
        ]
    return grades, [item for i, item in enumerate(truth) if i not in pairs]
