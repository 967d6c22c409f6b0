"""What an object is, from its points alone: the screen under made-up cameras, and true sizes.

It narrows the search for an object of no category, and is the geometric half of our retrieval.
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from scipy import ndimage
from scipy.special import logsumexp

from hocsearch.geometry.boxes import Box
from hocsearch.kernels.packing import GRID
from hocsearch.kernels.screening import CLOSE
from hocsearch.library.categories import kind_of
from hocsearch.library.scale import with_scale
from hocsearch.library.sizes import USUAL, oddness, usual_length
from hocsearch.objects.clouds import STRAYS, THINNEST, Shape, cameras, splat, squared_up, thinned
from hocsearch.search.library import Library, Pool
from hocsearch.search.poses import quarter_turned, sizes
from hocsearch.search.screen import UNIT_FROM_CELL, grid_sums
from hocsearch.search.space import carve

POINTS, PIXELS = 384, 48
AROUND = cameras(range(0, 360, 45), [10, 45] * 4, PIXELS)
SLACK = 0.03  # diagonals before the object's surface at which a ray stops being empty
WITNESSES = np.array([1, 3, 5])  # cameras that see through a cell, for each of the screen's planes
TOLERANCE = 0.05  # metres added to every side before sides are compared
# Costs are in nats, fitted so that the models' likelihoods add up to their category's.
SCREEN = np.array([1.2, 2.5, 7.3, 8.3, 10.5])  # per mean distance in CLOSEs, and share of cells
STRETCH, SCALE, HEIGHT = 2.5, 3.6, 5.2  # per logarithm of the factor by which a model misses
SOFTNESS = 1.5  # nats within which a category's lesser models count too
POOLED, ODD = 0.67, 5.5  # weights of that evidence, and of a size that its kind never has
SCOUTS = 2048  # models that stand for the library, when the search is narrowed
MARGIN = 1.0  # by which a category's score may trail the best one's, and it is still searched


class Reading(NamedTuple):
    """A box that the whole object may fill. Growth is in diagonals."""

    yaw: float = 0.0  # radians from its heading
    behind: float = 0.0  # growth of its thinner side, to either end
    below: float = 0.0
    cost: float = 0.0


READINGS = (
    Reading(),
    *(Reading(yaw=turn * np.pi / 8, cost=0.4) for turn in (-1, 1, 2)),
    *(Reading(behind=growth, cost=2.0) for growth in (-0.15, 0.15)),
    *(Reading(below=growth, cost=2.0) for growth in (0.1, 0.25)),
)


class Fit(NamedTuple):
    models: np.ndarray  # (M,)
    costs: np.ndarray  # (M, P) in each pose, at any scale
    sizes: np.ndarray  # (P, 3) of the poses, in the object's own unit


class Fitter:
    def __init__(self, library: Library, categories: Sequence[str]) -> None:  # of each model
        self._pool = pool = library.pool(None)
        self.classes, self._labels = np.unique(categories, return_inverse=True)
        self.sizes, self._doubt = true_sizes(library, categories)
        proportions = self.sizes / self.sizes.max(axis=1, keepdims=True)
        self._logs = np.log(proportions.clip(THINNEST), dtype=np.float32)
        cells = [np.bitwise_count(shard.occupancy).sum(axis=1) for shard in pool.shards]
        self._cells = np.concatenate(cells, dtype=np.float32, casting="unsafe")

    def fit(self, shape: Shape, models: np.ndarray) -> Fit:
        """Where no surface hides a cell from cameras all round, a model should have none."""
        boxes = np.array([_box(shape.points, reading) for reading in READINGS])
        limit = ndimage.minimum_filter(splat(shape.points, AROUND, PIXELS)[0], (1, 3, 3)) - SLACK
        seen = (carve(AROUND @ box @ UNIT_FROM_CELL, (GRID,) * 3, limit, 1, 0) for box in boxes)
        empty = [views >= WITNESSES[:, None, None, None] for views in seen]
        points = shape.points[:POINTS]
        sums = grid_sums(self._pool, models, boxes, points, empty)
        sums[..., :2] /= len(points) * CLOSE
        sums[..., 2:] /= self._cells[models, None, None]
        sides = sizes(quarter_turned(boxes))
        logs = np.log(sides) - self._logs[models, None]
        stretch = np.abs(logs - logs.mean(axis=2, keepdims=True)).sum(axis=2)
        costs = sums @ SCREEN + STRETCH * stretch + np.repeat([r.cost for r in READINGS], 4)
        return Fit(models, costs, sides * np.linalg.norm(shape.size))

    def costs(self, fit: Fit, unit: float | None) -> np.ndarray:  # (M,) in each one's best pose
        """`unit` is the metres in one of the object's; None leaves sizes out."""
        if unit is None:
            return fit.costs.min(axis=1)
        own, doubt = self.sizes[fit.models, None], self._doubt[fit.models, None]
        logs = np.log(fit.sizes * unit + TOLERANCE) - np.log(own + TOLERANCE)
        scale, height = ((abs(x) - doubt).clip(0) for x in (logs.mean(axis=2), logs[..., 2]))
        return (fit.costs + SCALE * scale + HEIGHT * height).min(axis=1)

    def scores(self, models: np.ndarray, costs: np.ndarray, size: np.ndarray | None) -> np.ndarray:
        """(C,) log odds of the `classes`, from these models' costs and the object's (3,) metres."""
        groups = (costs[self._labels[models] == n] for n in range(len(self.classes)))
        pooled = [logsumexp(-own / SOFTNESS, b=1 / max(len(own), 1)) for own in groups]
        odd = [0 if size is None else oddness(name, size) for name in self.classes]
        return POOLED * np.array(pooled) - ODD * np.array(odd)


def narrowed(library: Library, pool: Pool, points: np.ndarray) -> Pool:
    """The whole library's pool, less the kinds that these (N, 3) points are unlikely to be.

    Other categories stay, since a maker's or a room's name says nothing of its models' shapes.
    """
    shape = squared_up(thinned(np.random.default_rng(0).permutation(points)))
    fitter, scouts = _fitter(library), pool.spread(SCOUTS)
    scores = fitter.scores(scouts, fitter.costs(fitter.fit(shape, scouts), 1.0), shape.size)
    kinds = np.array([kind_of(name) in USUAL for name in fitter.classes])
    unlikely = fitter.classes[kinds & (scores < scores[kinds].max(initial=-np.inf) - MARGIN)]
    kept = [t for t in pool.trees if pool.categories[t.model[t.leaves[0]]] not in unlikely]
    return replace(pool, trees=kept)


@lru_cache(maxsize=1)
def _fitter(library: Library) -> Fitter:
    return Fitter(library, library.pool(None).categories)


def _box(points: np.ndarray, reading: Reading) -> np.ndarray:  # (4, 4)
    box = Box.around(points, reading.yaw, STRAYS)
    growth = np.eye(3)[box.size[:2].argmin()] * reading.behind - (0, 0, reading.below)
    size = box.size.clip(THINNEST) + np.abs(growth)
    return Box(box.center + box.rotation @ growth / 2, box.rotation, size).matrix


def true_sizes(library: Library, categories: Sequence[str]) -> tuple[np.ndarray, np.ndarray]:
    """Each model's (M, 3) metres, and (M,) the logarithm of the factor by which they may be off.

    A model has its own size if the library's unit can be told and that size is plausible. Else it
    gets the median length of its category's that do, or the range that is usual for its kind.
    """
    pool = library.pool(None)
    if pool.scale == "free":
        pool = Library(with_scale(library.manifest, "uniform", "auto"), pool.device).pool(None)
    lengths, doubt = pool.proportions.max(axis=1), np.zeros(len(categories))
    for name in set(categories):
        least, most = usual_length(name)
        members = np.array(categories) == name
        known = members & pool.sized & (lengths > least) & (lengths < most)
        if known.any():
            lengths[members & ~known] = np.median(lengths[known])
        else:
            lengths[members], doubt[members] = np.sqrt(least * most), np.log(most / least) / 2
    return pool.proportions * (lengths / pool.proportions.max(axis=1))[:, None], doubt
