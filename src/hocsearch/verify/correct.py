"""The verify stage: keep the detections that a model explains, as that model outlines them."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial

import numpy as np

from hocsearch.detect.types import Detection, Detections
from hocsearch.verify.hypotheses import best_reading, completed, merged, off_walls
from hocsearch.verify.masks import crumbs_of, redrawn, snapped
from hocsearch.verify.trials import Bench, Trial

MISFIT = 0.4, 1.2  # from which a detection of no confidence is dropped, and one of full confidence


def correct(bench: Bench, detections: Detections, threads: int) -> Detections:
    """Those of a kind that the library lacks are not fitted, only passed on as unmatched."""

    def readings(detection: Detection, crumbs: np.ndarray) -> list[Trial]:
        trial = bench.attempt(detection)
        if not trial or trial.is_wall:
            return []
        parts = best_reading(bench, off_walls(bench, completed(bench, trial, crumbs)))
        return [part for part in parts if not part.is_wall]

    wanted, others = list[Detection](), list[Detection]()
    patches = bench.surface.patches
    for item in snapped(patches, detections.found):
        (others if item.labels and not bench.category(item.labels[0]) else wanted).append(item)
    with ThreadPoolExecutor(threads) as workers:
        read = workers.map(readings, wanted, crumbs_of(patches, wanted + others))
        parts = [trial for trials in read for trial in trials]
        whole = sorted(merged(bench, parts), key=lambda trial: -trial.detection.confidence)
        outlined = workers.map(partial(_outlined, bench), whole, redrawn(patches, whole))
        found = list(filter(None, outlined))
    counts = {"of a kind in the library": len(wanted), "with rows split": len(parts)}
    counts |= {"with duplicates merged": len(whole), "explained by a model": len(found)}
    return Detections(detections.source, found + others, detections.counts | counts)


def _outlined(bench: Bench, trial: Trial, vertices: np.ndarray) -> Detection | None:
    """With its new mask, if a model explains the old one or that."""
    if len(vertices) and (_is_explained(trial) or _is_explained(bench.attempt_on(trial, vertices))):
        return replace(trial.detection, vertices=vertices)
    return None


def _is_explained(trial: Trial | None) -> bool:
    return bool(trial and trial.misfit < np.interp(trial.detection.confidence, (0, 1), MISFIT))
