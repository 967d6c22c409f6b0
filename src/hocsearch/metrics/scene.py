"""Scoring one scene: a row for each annotated object."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from hocsearch import store
from hocsearch.geometry.mesh import moved
from hocsearch.library.read import read_mesh
from hocsearch.library.source import exists
from hocsearch.metrics import protocols
from hocsearch.metrics.fronts import facing_alike
from hocsearch.metrics.placed import Placed
from hocsearch.metrics.pose import PoseErrors, box_iou, pose_errors
from hocsearch.metrics.shape import chamfer, sample_count
from hocsearch.scan.annotations import Annotation

Row = dict[str, Any]


@dataclass(frozen=True)
class Scorer:
    limits: PoseErrors
    association_iou: float
    points_per_cubic_metre: float
    annotated_models: Path
    symmetries: Mapping[str, int]  # of every annotated model
    own_pool: bool

    def rows(self, scene: str, placed: Sequence[Placed], truths: Sequence[Annotation]) -> list[Row]:
        placed = [facing_alike(item, truths, self.annotated_models) for item in placed]
        matches = self._matches(placed, truths)
        iou = np.zeros((len(truths), len(placed)))
        for i, j in np.ndindex(iou.shape):
            if truths[i].category == placed[j].category:
                iou[i, j] = box_iou(truths[i].box, placed[j].box)
        associated = protocols.assign(iou * (iou > self.association_iou))
        unclaimed = iou.copy()
        unclaimed[list(matches["strict"])] = unclaimed[:, list(matches["strict"].values())] = 0
        partners = matches["strict"] | protocols.assign(unclaimed)
        rows = []
        for i, truth in enumerate(truths):
            row: Row = {
                "scene": scene,
                "index": i,
                "category": truth.category,
                "model": truth.model,
                "aligned": {name: i in pairs for name, pairs in matches.items()},
                "partner": None,
                "associated": None,
            }
            if (j := partners.get(i)) is not None:
                errors = pose_errors(placed[j].box, truth)._asdict()
                row["partner"] = _identity(placed[j], iou[i, j]) | errors
                row["partner"]["front"] = placed[j].front
            if (j := associated.get(i)) is not None:
                row["associated"] = _identity(placed[j], iou[i, j]) | self._shape(placed[j], truth)
            rows.append(row)
        return rows

    def _matches(
        self, placed: Sequence[Placed], truths: Sequence[Annotation]
    ) -> dict[str, protocols.Matches]:
        matches = {
            "strict": protocols.strict(placed, truths, self.limits),
            "roca": protocols.roca(placed, truths, self.limits, self.symmetries),
        }
        if self.own_pool:
            matches["official"] = protocols.official(placed, truths, self.limits, True)
            matches["official_unshifted"] = protocols.official(placed, truths, self.limits, False)
        return matches

    def _shape(self, item: Placed, truth: Annotation) -> Row:
        alternatives = (other.model for other in item.alignment.alternatives)
        ranking = list(dict.fromkeys([item.model, *alternatives]))
        rank = ranking.index(truth.model) + 1 if truth.model in ranking else None
        path = self.annotated_models / truth.model
        if not exists(path):
            return {"rank": rank, "chamfer": None, "chamfer_floor": None}
        true_mesh = moved(read_mesh(path), truth.scan_from_model)
        count = sample_count(truth.box, self.points_per_cubic_metre)
        pairs = {"chamfer": item.mesh, "chamfer_floor": true_mesh}
        return {"rank": rank} | store.remembered(  # One changed scene leaves the others' in place.
            "scenes",
            (store.digest((item.mesh, true_mesh)), count, store.code_of("metrics/scene.py")),
            lambda: {key: chamfer(mesh, true_mesh, count)._asdict() for key, mesh in pairs.items()},
        )


def _identity(item: Placed, iou: float) -> Row:
    return {"id": item.alignment.id, "model": item.model, "iou": float(iou)}
