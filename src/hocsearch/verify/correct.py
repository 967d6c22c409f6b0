"""The verify stage: keep the detections that a model explains, as that model outlines them."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

from hocsearch.detect.types import Detection, Detections
from hocsearch.verify.hypotheses import merged, renamed, split
from hocsearch.verify.masks import redrawn
from hocsearch.verify.trials import Bench, Trial

MISFIT = 0.3, 0.9  # from which a detection of no confidence is dropped, and one of full confidence


def correct(bench: Bench, detections: Detections, threads: int) -> Detections:
    """Those of a kind that the library lacks pass unchanged, to be reported as unmatched."""

    def readings(detection: Detection) -> list[Trial]:
        trial = bench.attempt(detection)
        return split(bench, renamed(bench, trial)) if trial else []

    sought = [not item.labels or bench.category(item.labels[0]) for item in detections.found]
    wanted = [item for item, flag in zip(detections.found, sought, strict=True) if flag]
    others = [item for item, flag in zip(detections.found, sought, strict=True) if not flag]
    with ThreadPoolExecutor(threads) as workers:
        parts = [trial for trials in workers.map(readings, wanted) for trial in trials]
    whole = merged(bench, parts)
    kept = sorted(filter(_is_explained, whole), key=lambda trial: -trial.detection.confidence)
    found = [
        replace(trial.detection, vertices=vertices)
        for trial, vertices in zip(kept, redrawn(bench.surface, kept), strict=True)
        if len(vertices)
    ]
    counts = {"of a kind in the library": len(wanted), "rows split": len(parts)}
    counts |= {"duplicates merged": len(whole), "explained by a model": len(found)}
    return Detections(detections.source, found + others, detections.counts | counts)


def _is_explained(trial: Trial) -> bool:
    return trial.misfit < MISFIT[0] + (MISFIT[1] - MISFIT[0]) * trial.detection.confidence
