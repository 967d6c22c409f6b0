"""One scene's trials against its annotations: a row for each object, method and budget."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from hocsearch.alignments import Alignment
from hocsearch.experiments.trials import Outcome, Trial
from hocsearch.geometry.mesh import moved
from hocsearch.library.read import read_mesh
from hocsearch.library.source import exists
from hocsearch.metrics.placed import Placed
from hocsearch.metrics.scene import Row, Scorer
from hocsearch.metrics.shape import chamfer, sample_count
from hocsearch.scan.annotations import Annotation


def by_annotation(
    outcomes: Sequence[Outcome], truths: Sequence[Annotation], library: Path, scorer: Scorer
) -> list[Row]:
    """For objects that were sought in their annotated boxes, whose ids number the annotations."""
    rows = []
    for outcome in outcomes:
        truth = truths[int(outcome.id)]
        path = scorer.annotated_models / truth.model
        true_mesh = moved(read_mesh(path), truth.scan_from_model) if exists(path) else None
        count = sample_count(truth.box, scorer.points_per_cubic_metre)
        distances: dict[tuple[str, bytes], dict[str, float]] = {}  # Most methods agree.
        for trial in outcome.trials:
            matrix = np.array(trial.scan_from_model)
            key = trial.model, matrix.round(6).tobytes()
            if true_mesh and key not in distances:
                mesh = moved(read_mesh(library / trial.model), matrix)
                distances[key] = chamfer(mesh, true_mesh, count)._asdict()
            rows.append(_row(outcome, trial, chamfer=distances.get(key)))
    return rows


def by_overlap(
    outcomes: Sequence[Outcome],
    truths: Sequence[Annotation],
    library: Path,
    library_up: str,
    scorer: Scorer,
) -> list[Row]:
    """For objects that were sought as instances: each method's are matched to the annotations."""
    rows = []
    for trials in zip(*(outcome.trials for outcome in outcomes), strict=True):
        pairs = list(zip(outcomes, trials, strict=True))
        placed = [Placed(_alignment(*pair), library, library_up) for pair in pairs]
        scores = scorer.rows("", placed, truths)
        matched = {
            row["associated"]["id"]: row["associated"] for row in scores if row["associated"]
        }
        aligned = {row["partner"]["id"] for row in scores if row["aligned"]["strict"]}
        rows += [
            _row(
                outcome,
                trial,
                matched=outcome.id in matched,
                aligned=outcome.id in aligned,
                chamfer=matched.get(outcome.id, {}).get("chamfer"),
            )
            for outcome, trial in pairs
        ]
    return rows


def _alignment(outcome: Outcome, trial: Trial) -> Alignment:
    return Alignment(
        outcome.id, outcome.category, "ok", model=trial.model, scan_from_model=trial.scan_from_model
    )


def _row(outcome: Outcome, trial: Trial, **grades: Any) -> Row:
    about = {key: getattr(outcome, key) for key in ("id", "category", "candidates", "view_seconds")}
    measured = {key: value for key, value in trial._asdict().items() if key != "scan_from_model"}
    return about | measured | grades
