"""Which annotated objects of one scene count as aligned, under each protocol.

Every function returns its matches as {index of the annotation: index of the placed object}.
"""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence

import numpy as np
from scipy.optimize import linear_sum_assignment

from hocsearch.geometry.boxes import Box
from hocsearch.metrics.placed import Placed
from hocsearch.metrics.pose import PoseErrors, benchmark_errors, pose_errors, within
from hocsearch.scan.annotations import Annotation, model_box

Matches = dict[int, int]

ROCA_DUPLICATE = PoseErrors(0.4, 60.0, 0.6)


def assign(gain: np.ndarray) -> Matches:  # gain: (annotations, placed); 0 = not allowed
    """The one-to-one matching with the greatest total gain."""
    rows, columns = linear_sum_assignment(gain, maximize=True)
    return {int(i): int(j) for i, j in zip(rows, columns, strict=True) if gain[i, j] > 0}


def strict(placed: Sequence[Placed], truths: Sequence[Annotation], limits: PoseErrors) -> Matches:
    """As many pairs as possible of equal category whose boxes agree; the closest among equals."""
    gain = np.zeros((len(truths), len(placed)))
    for i, j in np.ndindex(gain.shape):
        if truths[i].category == placed[j].category:
            errors = pose_errors(placed[j].box, truths[i])
            gain[i, j] = within(errors, limits) * (len(truths) + 1 / (1 + errors.translation))
    return assign(gain)


def roca(
    placed: Sequence[Placed],
    truths: Sequence[Annotation],
    limits: PoseErrors,
    symmetries: Mapping[str, int],  # of every annotated model; any other counts as asymmetric
) -> Matches:
    """Best loss first, without duplicates, and no more of a category than are annotated."""
    poses = [_pose(item.scan_from_model, item.up) for item in placed]
    tags = [symmetries.get(item.model, 1) for item in placed]
    kept: list[int] = []
    for j in sorted(range(len(placed)), key=lambda j: placed[j].alignment.loss or 0.0):
        rivals = [k for k in kept if placed[k].category == placed[j].category]
        allowed = sum(truth.category == placed[j].category for truth in truths)
        if len(rivals) < allowed and not any(
            within(benchmark_errors(poses[k], poses[j], tags[k]), ROCA_DUPLICATE) for k in rivals
        ):
            kept.append(j)

    def agree(truth: Annotation, j: int) -> bool:
        symmetry = tags[j] if tags[j] == truth.symmetry else 1
        errors = benchmark_errors(poses[j], _pose(truth.scan_from_model, truth.up), symmetry)
        return within(errors, limits)

    return _first_come(placed, truths, kept, agree)


def official(
    placed: Sequence[Placed], truths: Sequence[Annotation], limits: PoseErrors, shifted: bool
) -> Matches:
    """Scan2CAD's evaluator: each model no more often than it is annotated in this scene.

    It moves every annotation by minus its model's centre. `shifted` moves ours likewise.
    """
    left = Counter(truth.model for truth in truths)
    kept = []
    for j, item in enumerate(placed):
        left[item.model] -= 1
        if left[item.model] >= 0:
            kept.append(j)
    tags = {truth.model: truth.symmetry for truth in truths}

    def agree(truth: Annotation, j: int) -> bool:
        item = placed[j]
        pose = _pose(item.scan_from_model, item.up)
        ours = _shift(pose, item.box) if shifted else pose
        theirs = _shift(_pose(truth.scan_from_model, truth.up), truth.box)
        return within(benchmark_errors(ours, theirs, tags[item.model]), limits)

    return _first_come(placed, truths, kept, agree)


def _pose(scan_from_model: np.ndarray, up: str) -> Box:
    """A transform's translation, rotation and scale, as the box of a unit cube at the origin."""
    return model_box(scan_from_model, np.zeros(3), np.ones(3), up)


def _shift(pose: Box, bounds: Box) -> Box:
    return Box(2 * pose.center - bounds.center, pose.rotation, pose.size)


def _first_come(
    placed: Sequence[Placed],
    truths: Sequence[Annotation],
    order: Sequence[int],
    agree: Callable[[Annotation, int], bool],
) -> Matches:
    matches: Matches = {}
    for j in order:
        for i, truth in enumerate(truths):
            if i not in matches and truth.category == placed[j].category and agree(truth, j):
                matches[i] = j
                break
    return matches
