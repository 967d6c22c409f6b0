"""A scene's objects beside its annotations, by the strict errors and Scan2CAD's limits."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from hocsearch.geometry.boxes import Box
from hocsearch.metrics.pose import SCAN2CAD_LIMITS, box_iou, pose_errors, within
from hocsearch.metrics.protocols import assign
from hocsearch.scan.annotations import Annotation

LEAST_IOU = 0.1  # from which an object is compared with an annotation


def grade(
    candidates: Mapping[str, tuple[str | None, Sequence[np.ndarray]]],
    truth: Sequence[Annotation],
    scan_from_file: np.ndarray,  # (4, 4) to metres
) -> tuple[dict[str, list[dict[str, Any]]], list[Annotation]]:
    """The errors of each candidate of each annotated object, and the annotations left over.

    `candidates` gives each object's category, and each of its models' `file_from_unit`.
    """
    truth = [replace(item, box=Box.from_matrix(scan_from_file @ item.box.matrix)) for item in truth]
    objects = [
        (id, category, [Box.from_matrix(scan_from_file @ pose) for pose in poses])
        for id, (category, poses) in candidates.items()
        if poses
    ]
    gain = np.zeros((len(truth), len(objects)))
    for i, j in np.ndindex(gain.shape):
        _, category, (box, *_) = objects[j]
        iou, alike = box_iou(truth[i].box, box), truth[i].category == category
        near = np.linalg.norm(box.center - truth[i].box.center) <= SCAN2CAD_LIMITS.translation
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
                "aligned": truth[i].category == category and within(errors, SCAN2CAD_LIMITS),
            }
            for errors in (pose_errors(box, truth[i]) for box in boxes)
        ]
    return grades, [item for i, item in enumerate(truth) if i not in pairs]
