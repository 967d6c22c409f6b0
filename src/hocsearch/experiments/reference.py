"""Our side of the check against PyTorch3D. scripts/pytorch3d_objective.py describes the files."""

import time
from collections.abc import Callable, Sequence
from itertools import combinations
from typing import Any

import numpy as np

from hocsearch.objects.views import Views
from hocsearch.search.fits import Fits, every_pair
from hocsearch.search.library import Pool
from hocsearch.search.objective import RenderAndCompare
from hocsearch.settings import Weights

Answer = dict[str, Any]  # for one candidate

SCOUTED = 64  # models among which the candidates are chosen
REPEATS = 5  # of each of our timings, which are too short to take once


def make_case(
    pool: Pool, views: Views, points: np.ndarray, starts: np.ndarray, weights: Weights, count: int
) -> tuple[dict[str, np.ndarray], list[Answer]]:
    """One object's arrays, and our answers. The candidates are the best, whose order is closest."""
    objective = RenderAndCompare(pool, views, points, weights)
    pairs = every_pair(pool.spread(SCOUTED), starts)
    best = Fits(*pairs, objective.losses(*pairs)).best(count)
    arrays = {
        "pixel_from_scan": views.pixel_from_scan,
        "scan": views.scan,
        "background": views.background,
        "sensor": views.scan if views.sensor is None else views.sensor,
        "points": points,
    }
    answers = []
    for index, (model, pose, loss) in enumerate(zip(*best, strict=True)):
        mesh, candidate = pool.mesh(model), best.take(slice(index, index + 1))
        parts = {**mesh._asdict(), "samples": pool.samples(model), "pose": pose}
        arrays |= {f"{index}/{name}": array for name, array in parts.items()}
        answers.append(
            {
                "model": pool.names[model],
                "faces": len(mesh.faces),
                "loss": float(loss),
                "gradient": objective.gradients(*candidate[:2])[1][0].tolist(),
                "loss_seconds": _seconds(objective.losses, candidate),
                "gradient_seconds": _seconds(objective.gradients, candidate),
            }
        )
    return arrays, answers


def _seconds(function: Callable[[np.ndarray, np.ndarray], Any], candidate: Fits) -> float:
    start = time.process_time()
    for _ in range(REPEATS):
        function(candidate.models, candidate.poses)
    return (time.process_time() - start) / REPEATS


def agreement(ours: Sequence[Sequence[Answer]], theirs: Sequence[Sequence[Answer]]) -> Answer:
    """Both give an answer for each object and candidate."""

    def both(key: str) -> np.ndarray:  # (2, candidates, ...)
        return np.array([[one[key] for own in side for one in own] for side in (ours, theirs)])

    losses, gradients = both("loss"), both("gradient")
    errors = np.abs(losses[0] / losses[1] - 1)
    lengths = np.linalg.norm(gradients, axis=2)
    cosines = gradients.prod(axis=0).sum(axis=1) / lengths.prod(axis=0)
    angles = np.degrees(np.arccos(cosines.clip(-1, 1)))
    orders = [
        [np.argsort(np.argsort([one["loss"] for one in own], kind="stable")) for own in sides]
        for sides in zip(ours, theirs, strict=True)
    ]
    alike = [
        bool((a[i] < a[j]) == (b[i] < b[j]))
        for a, b in orders
        for i, j in combinations(range(len(a)), 2)
    ]
    seconds = {part: both(f"{part}_seconds").mean(axis=1) for part in ("loss", "gradient")}
    return {
        "loss": {"mean_relative_error": errors.mean(), "max_relative_error": errors.max()},
        "ranking": {
            "objects": len(orders),
            "same_winner": sum(bool(a.argmin() == b.argmin()) for a, b in orders),
            "pairs": len(alike),
            "pairs_in_same_order": sum(alike),
        },
        "gradient": {
            "mean_angle_degrees": angles.mean(),
            "max_angle_degrees": angles.max(),
            "max_relative_length_error": np.abs(lengths[0] / lengths[1] - 1).max(),
        },
        "seconds": {
            part: {"ours": own, "reference": other, "speedup": other / own}
            for part, (own, other) in seconds.items()
        },
    }
