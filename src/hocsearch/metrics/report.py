"""Every figure of a run, each beside the name of its protocol. See docs/reference/metrics.md."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path
from statistics import fmean
from typing import Any

import numpy as np

from hocsearch.alignments import Alignment, SceneAlignments
from hocsearch.geometry.boxes import Box
from hocsearch.geometry.transforms import affine
from hocsearch.library.source import exists
from hocsearch.metrics.placed import Z_UP, Placed
from hocsearch.metrics.pose import PoseErrors
from hocsearch.metrics.scene import Row, Scorer
from hocsearch.metrics.shape import Chamfer
from hocsearch.scan.annotations import Annotation

Section = dict[str, Any]

BENCHMARK_CLASSES = frozenset(
    {"bathtub", "bookshelf", "cabinet", "chair", "display", "sofa", "table", "trash bin"}
)
ROCA_CLASSES = BENCHMARK_CLASSES | {"bed"}
PROTOCOLS = {
    "strict": "strict open-library: any model of the category; box centre, axes and each size",
    "roca": "ROCA: nine classes, capped per class; model origin, rotation and mean scale",
    "official": "official Scan2CAD, on each scene's own models; poses carry its centre shift",
    "official_unshifted": "official Scan2CAD, on each scene's own models; poses as they are",
}


def evaluate(
    results: Mapping[str, SceneAlignments | None],
    annotations: Mapping[str, list[Annotation]],
    *,
    library: Path,
    annotated_models: Path,
    library_up: str,
    own_pool: bool,
    translation: float,
    rotation_degrees: float,
    scale: float,
    association_iou: float,
    points_per_cubic_metre: float,
    top_k: Sequence[int],
    threads: int = 1,
) -> Section:
    """Score the annotated scenes among `results`. Whatever has no result counts as a miss."""
    limits = PoseErrors(translation, rotation_degrees, scale)
    symmetries = {truth.model: truth.symmetry for scene in annotations.values() for truth in scene}
    scorer = Scorer(
        limits, association_iou, points_per_cubic_metre, annotated_models, symmetries, own_pool
    )
    scored = sorted(results.keys() & annotations.keys())
    found = {scene: result for scene, result in sorted(results.items()) if result is not None}

    def score(scene: str) -> list[Row]:
        result = found.get(scene, SceneAlignments(scene, []))
        objects, truths = _in_metres(result, annotations[scene])
        up = result.up or Z_UP
        placed = [Placed(item, library, library_up, up) for item in objects if item.status == "ok"]
        return scorer.rows(scene, placed, truths)

    with ThreadPoolExecutor(threads) as pool:
        rows = [row for own in pool.map(score, scored) for row in own]
    objects = [item for scene in scored if scene in found for item in found[scene].objects]
    without_model = Counter(item.category for item in objects if item.status != "ok")
    placed_count = len(objects) - without_model.total()
    labels = sum((Counter(result.unmatched_labels) for result in found.values()), Counter[str]())
    association = f"same category and oriented-box IoU above {association_iou:g}"
    return {
        "scenes": {
            "scored": len(scored),
            "missing": sorted(results.keys() - found.keys()),
            "not_annotated": sorted(results.keys() - annotations.keys()),
            "virtual_views": [name for name, result in found.items() if result.views == "virtual"],
        },
        "limits": limits._asdict(),
        "alignment": _alignment(rows, placed_count, own_pool),
        "chamfer": _chamfer(rows, association, points_per_cubic_metre),
        "retrieval": _retrieval(rows, association, top_k, library),
        "unreached": _unreached([row for row in rows if row["scene"] in found], without_model),
        "unmatched_labels": dict(sorted(labels.items())),
        "objects": rows,
    }


def _in_metres(
    result: SceneAlignments, truths: list[Annotation]
) -> tuple[list[Alignment], list[Annotation]]:
    scale = affine(np.eye(3) * result.unit)
    return [
        replace(
            item, scan_from_model=item.scan_from_model and (scale @ item.scan_from_model).tolist()
        )
        for item in result.objects
    ], [
        replace(
            truth,
            scan_from_model=scale @ truth.scan_from_model,
            box=Box.from_matrix(scale @ truth.box.matrix),
        )
        for truth in truths
    ]


def _mean(values: Iterable[float]) -> float | None:
    listed = list(values)
    return fmean(listed) if listed else None


def _score(hits: Sequence[bool]) -> Section:
    return {"accuracy": _mean(hits), "aligned": sum(hits), "annotated": len(hits)}


def _grouped(hits: Sequence[tuple[str, bool]]) -> Section:
    groups = sorted({group for group, _ in hits})
    return {name: _score([hit for group, hit in hits if group == name]) for name in groups}


def _accuracy(rows: Sequence[Row], protocol: str) -> Section:
    hits = [(row["category"], row["aligned"][protocol]) for row in rows]
    if protocol == "roca":
        hits = [(name, hit) for name, hit in hits if name in ROCA_CLASSES]
    else:
        hits = [(name if name in BENCHMARK_CLASSES else "other", hit) for name, hit in hits]
    per_class = _grouped(hits)
    blind = sum(row["partner"]["front"] == "unknown" for row in rows if row["partner"])
    caveat = f"; quarter turns forgiven for {blind} models whose front is unknown" if blind else ""
    return {
        "protocol": PROTOCOLS[protocol] + caveat,
        "instance": _score([hit for _, hit in hits]),
        "class_mean": _mean(score["accuracy"] for score in per_class.values()),
        "per_class": per_class,
    }


def _alignment(rows: Sequence[Row], placed: int, own_pool: bool) -> Section:
    names = [name for name in PROTOCOLS if own_pool or not name.startswith("official")]
    sections = {name: _accuracy(rows, name) for name in names}
    aligned = sections["strict"]["instance"]["aligned"]
    sections["strict"] |= {
        "precision": aligned / placed if placed else None,
        "false_positives": placed - aligned,
        "per_category": _grouped([(row["category"], row["aligned"]["strict"]) for row in rows]),
    }
    return sections


def _chamfer(rows: Sequence[Row], association: str, density: float) -> Section:
    pairs = [row["associated"] for row in rows if row["associated"]]
    measured = [pair for pair in pairs if pair["chamfer"]]

    def means(key: str) -> Section:
        return {unit: _mean(pair[key][unit] for pair in measured) for unit in Chamfer._fields}

    return {
        "protocol": f"equation 1, {density:g} points per cubic metre; pairs of {association}",
        **means("chamfer"),
        "floor": means("chamfer_floor"),
        "pairs": len(measured),
        "unassociated": len(rows) - len(pairs),
        "annotated_model_missing": len(pairs) - len(measured),
    }


def _retrieval(
    rows: Sequence[Row], association: str, top_k: Sequence[int], library: Path
) -> Section:
    ranks = [row["associated"] and row["associated"]["rank"] for row in rows]
    return {
        "protocol": f"equation 3, over all annotated objects; a hit needs the {association}",
        "top_k": {str(k): _mean(rank is not None and rank <= k for rank in ranks) for k in top_k},
        "annotated": len(rows),
        "in_library": sum(exists(library / row["model"]) for row in rows),
    }


def _unreached(rows: Sequence[Row], without_model: Counter[str | None]) -> Section:
    missed = [row for row in rows if row["partner"] is None]
    counts = Counter(row["category"] for row in missed)
    return {
        "protocol": "annotated objects left over when overlapping boxes of a category are paired",
        "count": len(missed),
        "per_category": {
            name: {"unreached": count, "requested_without_model": without_model[name]}
            for name, count in sorted(counts.items())
        },
        "objects": [{key: row[key] for key in ("scene", "index", "category")} for row in missed],
    }
