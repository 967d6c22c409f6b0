"""From a segmenter's ranked and overlapping masks to one detection per object."""

from dataclasses import replace

import numpy as np

from hocsearch.detect.types import Detection, Detections

LEAST_CONFIDENCE = 0.3
LEAST_RUNNER_UP = 0.02  # confidence
SAME_OBJECT = 0.5  # share of a mask that better ones have taken, from which it is a duplicate
MOST_LABELS = 3


def distinct(ranked: Detections) -> Detections:
    """Each confident mask in turn takes the vertices that are still free.

    A duplicate is dropped, but lends its label to the detection that covers it.
    """
    owner = np.full(max((each.vertices[-1] + 1 for each in ranked.found), default=0), -1)
    kept: list[Detection] = []
    for each in ranked.found:
        shares = np.bincount(owner[each.vertices] + 1) / len(each.vertices)  # the free one first
        if shares[0] > 1 - SAME_OBJECT and each.confidence >= LEAST_CONFIDENCE:
            own = each.vertices[owner[each.vertices] < 0]
            owner[own] = len(kept)
            kept.append(replace(each, vertices=own))
        elif shares[1:].max(initial=0) >= SAME_OBJECT and each.confidence >= LEAST_RUNNER_UP:
            host = int(shares[1:].argmax())
            labels = list(dict.fromkeys(kept[host].labels + each.labels))
            kept[host] = replace(kept[host], labels=labels[:MOST_LABELS])
    confident = sum(each.confidence >= LEAST_CONFIDENCE for each in ranked.found)
    counts = ranked.counts | {"confident": confident, "distinct": len(kept)}
    return Detections(ranked.source, kept, counts)
