"""A run's `index.html`: its figures, and its scenes with the least confident first."""

from collections import Counter, defaultdict
from collections.abc import Mapping
from pathlib import Path
from statistics import fmean
from typing import Any

import numpy as np

from hocsearch.alignments import SceneAlignments
from hocsearch.review.html import write_html
from hocsearch.review.order import level, trust

CURVES = {  # of the strict errors: the title, the unit, and how many of those make one
    "translation": ("Centre", "cm", 100),
    "rotation_degrees": ("Rotation", "\N{DEGREE SIGN}", 1),
    "scale": ("Size", "%", 100),
}
BINS = 5  # of confidence


def write_index(
    path: Path,
    report: dict[str, Any],  # the content of results/NAME.json
    scenes: Mapping[str, SceneAlignments],  # the finished ones, by their folder's name in scenes/
) -> None:
    hits = defaultdict(list)
    for row in report.get("objects", []):
        hits[row["scene"]].append(row["aligned"]["strict"])
    tiles: list[dict[str, Any]] = []
    for name, scene in scenes.items():
        rated = [value for value in map(trust, scene.objects) if value is not None]
        tiles.append(
            {
                "name": name,
                "scene": scene,
                "confidence": fmean(rated) if rated and len(rated) == len(scene.objects) else None,
                "levels": Counter(map(level, scene.objects)),
                "hits": hits[scene.scene],
            }
        )
    tiles.sort(key=_doubt)
    write_html(
        path,
        "index.html",
        (),
        report=report,
        tiles=tiles,
        curves=[_curve(report, error) for error in CURVES] if report.get("objects") else [],
        calibration=_calibration(report, scenes),
    )


def _doubt(tile: dict[str, Any]) -> tuple[float, float, str]:
    """Without confidences, the share of objects that have a model decides."""
    count = tile["levels"].total()
    placed = 1 - tile["levels"]["missing"] / count if count else -1.0
    return placed if tile["confidence"] is None else tile["confidence"], placed, tile["name"]


def _curve(report: dict[str, Any], error: str) -> dict[str, Any]:
    """The share of annotated objects within each of 101 errors, from none to twice the limit."""
    title, unit, factor = CURVES[error]
    limit, rows = report["limits"][error], report["objects"]
    errors = np.sort([row["partner"][error] for row in rows if row["partner"]])
    shares = np.searchsorted(errors, np.linspace(0, 2 * limit, 101), "right") / len(rows)
    return {"title": title, "unit": unit, "limit": limit * factor, "shares": shares.tolist()}


def _calibration(
    report: dict[str, Any], scenes: Mapping[str, SceneAlignments]
) -> dict[str, dict[str, Any]]:
    """Strict accuracy in each range of confidence, over the objects that lie on an annotation."""
    confidences = {
        (scene.scene, item.id): item.confidence
        for scene in scenes.values()
        for item in scene.objects
    }
    bins = defaultdict(list)
    for row in report.get("objects", []):
        confidence = row["partner"] and confidences.get((row["scene"], row["partner"]["id"]))
        if confidence is not None:
            bins[min(int(confidence * BINS), BINS - 1)].append(row["aligned"]["strict"])
    return {
        f"{100 * n // BINS}\N{EN DASH}{100 * (n + 1) // BINS} %": {
            "accuracy": fmean(hits),
            "aligned": sum(hits),
            "annotated": len(hits),
        }
        for n, hits in sorted(bins.items())
    }
