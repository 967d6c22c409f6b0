"""Instance AP, AP50 and AP25, as ScanNet's `evaluate_semantic_instance.py` defines them."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable
from pathlib import Path
from typing import Any

import numpy as np

from hocsearch.detect.classes import classes_of
from hocsearch.detect.types import Detections
from hocsearch.scan.types import Scan

OVERLAPS = (25, 50, 55, 60, 65, 70, 75, 80, 85, 90)  # per cent of IoU, which a match must exceed
LEAST_VERTICES = 100  # Smaller instances and predictions are left out.

# Per class: how many "instances" there are, and for each overlap the confidences of the "hits"
# and of the "false" predictions.
Record = dict[str, dict[str, Any]]


def match_instances(
    scan: Scan,  # with the true instances
    detections: Detections,  # each counts as its first label
    classes: Collection[str],  # Vertices of any other class are void.
    label_table: Path | None,
) -> Record:
    named = [each for each in detections.found if each.labels]
    labels = {*scan.labels.values(), *(each.labels[0] for each in named)}
    class_of = classes_of(labels, classes, label_table)
    ids, instance, sizes = np.unique(scan.instance, return_inverse=True, return_counts=True)
    kinds = np.array([class_of.get(scan.labels.get(each, ""), "") for each in ids.tolist()])
    record = {}
    for name in sorted(set(class_of.values())):
        counted = (kinds == name) & (sizes >= LEAST_VERTICES)
        excused = (kinds == "") | (kinds == name) & ~counted
        own = [
            each
            for each in named
            if class_of.get(each.labels[0]) == name and len(each.vertices) >= LEAST_VERTICES
        ]
        common = np.zeros((len(own), len(ids)), int)
        for row, each in zip(common, own, strict=True):
            row += np.bincount(instance[each.vertices], minlength=len(ids))
        total = common.sum(axis=1)
        ious = (common / (total[:, None] + sizes - common))[:, counted]
        void = common[:, excused].sum(axis=1) / total
        scores = np.array([each.confidence for each in own], float)
        outcomes = [_outcomes(ious > each / 100, void > each / 100, scores) for each in OVERLAPS]
        hits, false = map(list, zip(*outcomes, strict=True))
        record[name] = {"instances": int(counted.sum()), "hits": hits, "false": false}
    return record


def _outcomes(
    close: np.ndarray,  # (predictions, instances) bool
    excused: np.ndarray,  # (predictions,) bool, whether it lies on vertices that are not judged
    scores: np.ndarray,  # (predictions,)
) -> tuple[list[float], list[float]]:
    """Each instance takes its best score as a hit, and the rest are false."""
    hits, false = [], scores[~close.any(axis=1) & ~excused].tolist()
    unused = np.ones(len(scores), bool)
    for column in close.T:
        if len(rivals := np.flatnonzero(column & unused)):
            unused[rivals[0]] = False
            *rest, best = sorted(scores[rivals].tolist())
            hits.append(best)
            false += rest
    return hits, false


def average_precision(records: Iterable[Record]) -> dict[str, Any]:
    """Pooled over scenes: "ap", "ap50" and "ap25" per class that has instances, and their means.

    The means are None if no class has any.
    """
    instances: Counter[str] = Counter()
    hits: dict[tuple[str, int], list[float]] = defaultdict(list)
    false: dict[tuple[str, int], list[float]] = defaultdict(list)
    for record in records:
        for name, entry in record.items():
            instances[name] += entry["instances"]
            for level in range(len(OVERLAPS)):
                hits[name, level] += entry["hits"][level]
                false[name, level] += entry["false"][level]
    classes = {}
    for name, count in sorted((+instances).items()):
        ap25, *rest = (_area(hits[name, n], false[name, n], count) for n in range(len(OVERLAPS)))
        classes[name] = {
            "instances": count,
            "ap": float(np.mean(rest)),
            "ap50": rest[0],
            "ap25": ap25,
        }
    means = {
        key: float(np.mean([each[key] for each in classes.values()])) if classes else None
        for key in ("ap", "ap50", "ap25")
    }
    return means | {"classes": classes}


def _area(hits: list[float], false: list[float], instances: int) -> float:
    """Under the precision-recall curve, by trapezoids from (0, 1) and without interpolation."""
    thresholds = np.unique(hits + false)[::-1]
    good, bad = (len(each) - np.searchsorted(np.sort(each), thresholds) for each in (hits, false))
    return float(np.trapezoid(np.append(1, good / (good + bad)), np.append(0, good / instances)))
