"""What is expected of a pose where the scan says little.

Unseen dimensions would otherwise collapse onto the scanned part, or grow through walls. Each
expectation is a residual in standard deviations, and costs little next to a visible misfit.
"""

from dataclasses import replace

import numpy as np

from hocsearch.geometry.boxes import Box, quantiles
from hocsearch.library.categories import UNCATEGORIZED, kind_of
from hocsearch.objects.types import Target
from hocsearch.search.facades import find_facade
from hocsearch.search.fronts import FRONTED, WALLED, Facing, heading_losses
from hocsearch.search.library import Pool
from hocsearch.search.poses import BEARINGS, DIRECTIONS, SMALLEST, sizes

UNIT_COST = 0.002  # loss for one standard deviation
ROBUST = 4.0  # standard deviations beyond which the cost levels off (Cauchy's loss)
PROPORTIONS = 0.25  # of the log of an axis's scale, against the other two
TRUE_SIZE = 0.1  # of the log of a uniform scale, for a model that has a true size
MOST_SQUASH, COLLAPSE = 2.5, 0.07  # of one axis against the middle one; of its log beyond that
FLOOR, WALL = 0.015, 0.025  # metres
SUNK, BURIED = 0.05, 0.1  # metres into the floor, and into a wall, at which firm limits begin
GIVEN_BOX = 0.05  # of a given box's size, at each face
RESTING = 0.15  # metres above the floor within which any object is taken to stand on it
LEGS = 0.8  # the same for furniture whose legs are often not scanned
PLINTH = 0.35  # and for box-like furniture, which is never hung so low
STANDING = {"bed", "bench", "chair", "desk", "night stand", "sofa", "stool", "table", "toilet"}
AGAINST = 0.25  # metres from a wall within which furniture has its back to it
UNCOVERED = 0.06  # of its size, by which a side may fall short of the object's points
UNSCANNED = 0.08  # and by which it may pass them
ROUND = 0.3  # metres past a side from which a camera sees where the object ends
STRAYS = 0.005  # share of the points that may lie beyond any side
BEHIND = 0.7  # cosine from which a direction leads behind a facade
FOOT, HUNG = 0.22, 0.1  # metres: the depth of a display's foot, and its gap to a wall if hung
STOUT = 1.5  # times its kind's usual depth for its height, that a small one's foot may take
SIDES = np.array([[1, 0], [0, 1], [-1, 0], [0, -1]])


class Prior:
    def __init__(self, pool: Pool, target: Target, points: np.ndarray) -> None:
        self._pool, self._target = pool, target
        bottom = np.quantile(points[:, 2], STRAYS)
        if target.box_is_given:
            bottom = min(
                bottom, target.box.corners[:, 2].min() - 3 * GIVEN_BOX * target.box.size[2]
            )
        name = target.label if target.category == UNCATEGORIZED else target.category
        kind = kind_of(name or "")
        reach = LEGS if kind in STANDING else PLINTH if kind in FRONTED else RESTING
        stands = target.floor is not None and bottom < target.floor + reach
        self.floor = target.floor if stands else None  # what the object stands on
        self._lowest = -np.inf if target.floor is None else min(target.floor, bottom) - SUNK
        self.box = _unpadded(target.box, points, self.floor) if target.box_is_given else None
        self._center = points.mean(axis=0)
        eyes = np.linalg.inv(target.cameras.camera_from_scan)[:, :3, 3]
        to_eyes = (eyes - self._center)[:, :2]
        to_eyes /= np.maximum(np.linalg.norm(to_eyes, axis=1, keepdims=True), 1e-9)
        usual = np.median(pool.proportions[:, :2].min(axis=1) / pool.proportions[:, 2])
        base = bottom if self.floor is None else self.floor
        fronted, toward = kind in FRONTED, to_eyes.mean(axis=0)
        self.facade = find_facade(points[::8], base, target.walls, toward, usual, fronted)
        self.body = points[::4]  # that the model should span
        if self.facade and not self.box:
            self.body = np.vstack([self.body, self.facade.back])
        scanned, reached = (
            DIRECTIONS @ (places - self._center)[:, :2].T for places in (self.body, eyes)
        )
        self._extents = quantiles(scanned, 1 - STRAYS)
        # Where no camera got round to a side, the points' end says nothing of the object's.
        self._ends = np.clip((reached.max(axis=1) - self._extents) / ROUND, 0, 1)
        if self.facade:
            self._ends[DIRECTIONS @ self.facade.normal < -BEHIND] = 0
        self._top = np.quantile(points[:, 2], 1 - STRAYS)
        gaps = (target.walls[:, :2] @ self.body[:, :2].T).min(axis=1) + target.walls[:, 2]
        touched = target.walls[gaps < AGAINST, :2]
        kinds = {kind} | ({kind_of(target.label or "")} & WALLED)  # A "table" may be a desk.
        self.facing = Facing(pool, heading_losses(touched, to_eyes, self._extents), kinds)
        # Masks give a display's flat foot to the table, but only a hung one can do without it.
        footed = kind == "display" and pool.scale == "free" and not self.box
        footed &= gaps.min(initial=np.inf) > HUNG
        self._least_depth = min(STOUT * usual * (self._top - base), FOOT) if footed else SMALLEST

    def residuals(self, models: np.ndarray, poses: np.ndarray) -> np.ndarray:  # (N, K)
        """The first holds the firm limits, which neither level off nor fade."""
        target, linear, center = self._target, poses[:, :3, :3], poses[:, :3, 3]
        size = sizes(poses)
        stretch = np.log(size / self._pool.proportions[models])
        squash = np.diff(np.sort(stretch))[:, 0] - np.log(MOST_SQUASH)
        thin = np.log(self._least_depth / size[:, :2].min(axis=1))
        base = center[:, 2] - linear[:, 2, 2] / 2
        # A model lies between its box and the ellipse in it: the first must reach, the second fit.
        walls = target.walls
        inner = np.linalg.norm(walls[:, :2] @ linear[:, :2, :2], axis=2) / 2
        through = np.maximum(inner - center[:, :2] @ walls[:, :2].T - walls[:, 2], 0)
        # The floor and the walls would hide any part of a model for free.
        sunk, buried = self._lowest - base, through.max(axis=1, initial=0) - BURIED
        firm = [squash / COLLAPSE, thin / COLLAPSE, sunk / FLOOR, buried / WALL]
        parts = [np.linalg.norm(np.maximum(firm, 0), axis=0)[:, None]]
        parts.append((stretch - stretch.mean(axis=1, keepdims=True)) / PROPORTIONS)
        if self._pool.scale == "uniform":
            parts.append((stretch.mean(axis=1) * self._pool.sized[models])[:, None] / TRUE_SIZE)
        if self.floor is not None:
            parts.append((base - self.floor)[:, None] / FLOOR)
        outward = (linear[:, :2, :2] / size[:, None, :2] @ SIDES.T).mT  # (N, sides, 2)
        bearings = np.arctan2(outward[..., 1], outward[..., 0])
        scanned = np.interp(bearings, BEARINGS, self._extents, period=2 * np.pi)
        scanned += (outward @ (self._center - center)[:, :2, None])[..., 0]
        lengths = size[:, [0, 1, 0, 1, 2]]
        spare = (lengths / 2 - np.hstack([scanned, self._top - center[:, 2:]])) / (lengths + 0.1)
        ends = np.ones_like(spare)
        ends[:, :4] = np.interp(bearings, BEARINGS, self._ends, period=2 * np.pi)
        parts.append(spare * np.where(spare < 0, 1 / UNCOVERED, ends / UNSCANNED))
        parts.append(through / WALL)
        if box := self.box:
            spans, offset = box.rotation.T @ linear, box.local(center)
            outer, inner = np.abs(spans).sum(axis=2) / 2, np.linalg.norm(spans, axis=2) / 2
            for side in (-1, 1):
                room = box.size / 2 - side * offset
                parts.append((room - np.clip(room, inner, outer)) / (GIVEN_BOX * box.size))
        return np.hstack(parts)

    def weights(self, residuals: np.ndarray) -> np.ndarray:
        """The reweighting under which least squares minimises `losses`."""
        weights = 2 * UNIT_COST / (1 + (residuals / ROBUST) ** 2)
        weights[..., 0] = 2 * UNIT_COST
        return weights

    def losses(self, models: np.ndarray, poses: np.ndarray, weight: float) -> np.ndarray:
        squares = self.residuals(models, poses) ** 2
        soft = UNIT_COST * ROBUST**2 * np.log1p(squares[:, 1:] / ROBUST**2).sum(axis=1)
        return UNIT_COST * squares[:, 0] + weight * soft


def _unpadded(box: Box, points: np.ndarray, floor: float | None) -> Box:
    """A box that is too large along every axis is padded. A partial scan falls short on fewer."""
    low, high = np.quantile(box.local(points), [STRAYS, 1 - STRAYS], axis=0)
    if floor is not None:
        low[2] = floor - box.center[2]
    filled = np.max((high - low) / box.size)
    return replace(box, size=box.size * np.clip(filled + GIVEN_BOX, 0.5, 1))
