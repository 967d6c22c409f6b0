"""From a segmenter's ranked and overlapping masks to one detection per object."""

from dataclasses import replace

import numpy as np

from hocsearch.detect.types import Detection, Detections

LEAST_CONFIDENCE = 0.3
LEAST_RUNNER_UP = 0.02  # confidence
SAME_OBJECT = 0.5  # share of the smaller of two masks that they have in common
NESTED = 0.3  # share of the larger, below which a mask of another class is a thing of its own
MOST_LABELS = 3


def distinct(ranked: Detections) -> Detections:
    """The confident masks, made disjoint.

    A duplicate is dropped, but lends its label to the better mask. Contested vertices go to the
    smaller object, since a table's mask tends to take in the chairs under it.
    """
    count = max((each.vertices[-1] + 1 for each in ranked.found), default=0)
    kept: list[Detection] = []
    for each in ranked.found:
        if each.confidence < LEAST_RUNNER_UP:
            break
        host = next((n for n, other in enumerate(kept) if _same(each, other)), None)
        if host is not None:
            labels = list(dict.fromkeys(kept[host].labels + each.labels))
            kept[host] = replace(kept[host], labels=labels[:MOST_LABELS])
        elif each.confidence >= LEAST_CONFIDENCE:
            kept.append(each)
    free = np.ones(count, bool)
    for n in np.argsort([len(each.vertices) for each in kept], kind="stable"):
        kept[n] = replace(kept[n], vertices=kept[n].vertices[free[kept[n].vertices]])
        free[kept[n].vertices] = False
    kept = [each for each in kept if len(each.vertices)]
    confident = sum(each.confidence >= LEAST_CONFIDENCE for each in ranked.found)
    counts = ranked.counts | {"confident": confident, "distinct": len(kept)}
    return Detections(ranked.source, kept, counts)


def _same(first: Detection, second: Detection) -> bool:
    small, large = sorted((first.vertices, second.vertices), key=len)
    if small[0] > large[-1] or small[-1] < large[0]:
        return False
    common = np.count_nonzero(large.take(np.searchsorted(large, small), mode="clip") == small)
    alike = first.labels[:1] == second.labels[:1] or common >= NESTED * len(large)
    return bool(alike and common >= SAME_OBJECT * len(small))


def pooled(first: Detections, second: Detections) -> Detections:
    """What either detector found. Where both found an object, the more confident one has it."""
    found = sorted(first.found + second.found, key=lambda each: -each.confidence)
    counts = first.counts | {"with the other detector's": len(found)}
    few = distinct(Detections(f"{first.source} and {second.source}", found))
    return replace(few, counts=counts | {"pooled": len(few.found)})
