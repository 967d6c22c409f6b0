"""From a rough box to a few tight ones, before the whole library is searched in them."""

import numpy as np

from hocsearch.geometry.boxes import Box, tightest_box
from hocsearch.objects.types import Target
from hocsearch.search.fits import Fits, every_pair
from hocsearch.search.guide import first_guess
from hocsearch.search.poses import SMALLEST, quarter_turned, sizes
from hocsearch.search.prior import Prior
from hocsearch.search.problem import GLIMPSE, Problem
from hocsearch.search.refine import Refiner

FRAMES = 4  # boxes in a quarter turn; Gauss-Newton covers the angles between
SCOUTS = 512  # models that stand for the library
GLIMPSES = 8  # of them for each heading
ALIGNED = 40
STRAYS = 0.01  # share of the points beyond each face
BOXES = 3
DIFFERENT = 0.08  # of the diagonal, by which some corner must differ between two boxes


def scout(problem: Problem, refiner: Refiner) -> Fits:
    """Align a spread of models from every heading. The best come first."""
    boxes = _first_boxes(problem.target, problem.prior)
    poses = quarter_turned(boxes)
    scouts = problem.pool.spread(SCOUTS)
    guess = first_guess(problem.screen.features(scouts, boxes))
    chosen = scouts[np.argsort(guess, axis=0, kind="stable")[:GLIMPSES]]  # (K, poses)
    models, starts = chosen.ravel(), every_pair(chosen[:, 0], poses)[1]
    starts = problem.pool.conform(models, starts)
    losses = refiner.guided(GLIMPSE).losses(models, starts).reshape(chosen.shape)
    # Every heading's best model comes before any heading's second best.
    rank = losses.argsort(axis=0).argsort(axis=0)
    rows = np.lexsort((losses.ravel(), rank.ravel()))[:ALIGNED]
    return refiner.align(models[rows], starts[rows]).best(ALIGNED // 3)


def likely_boxes(problem: Problem, refiner: Refiner) -> np.ndarray:  # (B, 4, 4)
    """The distinct boxes in which the scouts fit best."""
    fits = scout(problem, refiner)
    kept = fits.poses[:1]
    for pose in fits.poses[1:]:
        apart = np.abs(quarter_turned(kept) - pose)[:, :3] @ [0.5, 0.5, 0.5, 1]
        if np.linalg.norm(apart, axis=1).min() > DIFFERENT * np.linalg.norm(sizes(pose[None])):
            kept = np.concatenate([kept, pose[None]])
    if problem.prior.box and problem.target.oriented:
        kept = np.concatenate([problem.prior.box.matrix[None], kept])
    return kept[:BOXES]


def _first_boxes(target: Target, prior: Prior) -> np.ndarray:
    given, floor, points = prior.box, prior.floor, prior.body
    if given and target.oriented:
        return np.array([given.matrix, _grounded(Box.around(points, given.yaw, STRAYS), floor)])
    yaws = tightest_box(points).yaw + np.arange(FRAMES) * np.pi / 2 / FRAMES
    boxes = [Box.around(points, yaw, STRAYS) for yaw in yaws]
    if given:
        boxes += [_filling(given, box) for box in boxes]
    return np.array([_grounded(box, floor) for box in boxes])


def _filling(bound: Box, seen: Box) -> Box:
    """A box like `seen`, grown to fill an axis-aligned bound: the rest may be unscanned."""
    spans = np.abs(seen.rotation)
    # Near 45 degrees the bound fixes only the sum of width and depth, hence the ridge.
    missing = bound.size - spans @ seen.size
    growth = np.linalg.solve(spans.T @ spans + 0.05 * np.eye(3), spans.T @ missing)
    return Box(bound.center, seen.rotation, seen.size + np.maximum(growth, 0))


def _grounded(box: Box, floor: float | None) -> np.ndarray:
    center, size = box.center.copy(), box.size.copy()
    if floor is not None:
        top = center[2] + size[2] / 2
        center[2], size[2] = (top + floor) / 2, top - floor
    return Box(center, box.rotation, np.maximum(size, SMALLEST)).matrix
