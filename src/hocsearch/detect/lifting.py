"""From boxes in images to sets of pieces.

A box gives a first guess: the connected surface that fills it. The guess is projected into the
other views and takes the box that fits it in each. Then it keeps only the pieces that lie in nearly
all of its boxes, which cuts away what merely stood behind the object in the first.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from hocsearch.detect.pieces import Pieces
from hocsearch.detect.vocabulary import TABLES, Vocabulary

SEED_SCORE = 0.08  # from which a box starts a guess
HIDDEN = 0.05  # metres behind the visible surface from which a sample is hidden
NEAREST, FARTHEST = 0.2, 6.0  # metres from a camera between which it sees
SLACK, SLACK_PIXELS = 0.04, 3  # of a box's size, and more, by which a piece may stick out
MOSTLY = 0.8  # share of a piece's visible surface that its boxes must hold
MATCH = 0.45  # least IoU of a box with a guess's image
SAME_GUESS = 0.6  # IoU from which a box starts no guess of its own
ROUNDS = 3
ALIKE = 0.25
SPAN = 0.55
STACKED = 0.12
REACH = 0.8  # how far an object reaches from its first guess's middle, in that box's diagonals
LEAST_AREA = 0.03  # square metres
CLEAR_SIZE = 70  # pixels across an object from which a model should notice it
DOUBT = 0.5  # views that are counted as having shown nothing


class Sighting(NamedTuple):
    """One view, with the K boxes that the 2D model found in it."""

    pixel_from_scan: np.ndarray  # (3, 4) to (x z, y z, z)
    depth: np.ndarray  # (H, W) metres, of the scan; 0 = empty
    boxes: np.ndarray  # (K, 4) pixels: left, top, right, bottom
    scores: np.ndarray  # (K, L) 0 to 1


class Guess(NamedTuple):
    pieces: np.ndarray  # sorted
    scores: np.ndarray  # (L,) the mean over the views that show it
    radius: float  # metres from its middle within which more of it may lie
    boxes: set[tuple[int, int]]  # view and box: those that it explains


def box_overlaps(a: np.ndarray, b: np.ndarray) -> np.ndarray:  # (..., 4) each -> (...) IoU
    shared = np.minimum(a[..., 2:], b[..., 2:]) - np.maximum(a[..., :2], b[..., :2])
    common = shared.clip(0).prod(axis=-1)
    return common / (_sizes(a).prod(axis=-1) + _sizes(b).prod(axis=-1) - common + 1e-9)


def _sizes(boxes: np.ndarray) -> np.ndarray:  # (..., 2)
    return (boxes[..., 2:] - boxes[..., :2]).clip(0)


class _Projection:
    """Where the samples of some P pieces fall in V views."""

    def __init__(self, pieces: Pieces, chosen: np.ndarray, views: Sequence[Sighting]) -> None:
        samples, self._starts = pieces.samples_of(chosen)
        matrices = np.array([view.pixel_from_scan for view in views])
        image = matrices[..., :3] @ pieces.samples[samples].T + matrices[..., 3:]
        self.z = image[:, 2].clip(1e-3).astype(np.float32)  # (V, S)
        self._xy = image[:, :2].astype(np.float32) / self.z[:, None]  # (V, 2, S)
        limits = np.array([view.depth.shape[::-1] for view in views])[..., None] - 1
        seen = ((self._xy > 0) & (self._xy < limits)).all(axis=1)
        seen &= (self.z > NEAREST) & (self.z < FARTHEST)
        self._framed = seen * pieces.weights[samples].astype(np.float32)
        for row, xy, z, view in zip(seen, self._xy, self.z, views, strict=True):
            x, y = np.rint(xy[:, row]).astype(int)
            depth = view.depth[y, x]
            row[row] = (z[row] < depth + HIDDEN) | (depth == 0)
        self._weights = seen * self._framed
        self.shown = self._sums(self._weights)  # (V, P) square metres
        ends = np.where(seen[:, None], np.hstack([self._xy, -self._xy]), np.inf)
        self._ends = np.minimum.reduceat(ends, self._starts, axis=2)  # (V, 4, P)

    def _sums(self, values: np.ndarray) -> np.ndarray:  # (V, S) -> (V, P)
        return np.add.reduceat(values, self._starts, axis=1)

    def bounds(self, members: np.ndarray) -> np.ndarray:  # (V, 4) of what is visible of them
        return np.nan_to_num(self._ends[..., members].min(axis=2), posinf=1e6) * [1, 1, -1, -1]

    def held(self, views: np.ndarray, boxes: np.ndarray) -> np.ndarray:  # (len(views), P)
        """The visible area of each piece that lies in each view's box."""
        slack = SLACK * _sizes(boxes) + SLACK_PIXELS
        low, high = (boxes[:, :2] - slack)[..., None], (boxes[:, 2:] + slack)[..., None]
        xy = self._xy[views]
        return self._sums(((xy > low) & (xy < high)).all(axis=1) * self._weights[views])

    def depths(self, view: int) -> np.ndarray:  # (P,) metres
        return np.minimum.reduceat(self.z[view], self._starts)


class Lifter:
    def __init__(self, pieces: Pieces, views: Sequence[Sighting], vocabulary: Vocabulary) -> None:
        self._pieces, self._views, self._vocabulary = pieces, views, vocabulary
        self._matrices = np.array([view.pixel_from_scan for view in views])
        linear, shift = self._matrices[..., :3], self._matrices[..., 3:]
        self._eyes = -np.linalg.solve(linear, shift)[..., 0]
        self._focals = np.linalg.norm(np.cross(linear[:, 0], linear[:, 2]), axis=1)

    def guesses(self) -> list[Guess]:
        """One for each box, the surest first, unless an earlier guess has explained it."""
        seeds = [seed for view in range(len(self._views)) for seed in self._seeds(view)]
        explained: set[tuple[int, int]] = set()
        guesses = []
        for seed in sorted(seeds, key=lambda seed: -seed.scores.max()):
            if not seed.boxes <= explained and (guess := self.settle(seed, np.empty(0), set())):
                guesses.append(guess)
                explained |= guess.boxes
        return guesses

    def _seeds(self, number: int) -> Iterator[Guess]:
        """For each of a view's sure boxes, the connected pieces that fill most of it."""
        pieces, view = self._pieces, self._views[number]
        around = pieces.around(self._eyes[number], FARTHEST)
        if not len(around):
            return
        image = _Projection(pieces, around, [view])
        depths, sureness = image.depths(0), view.scores.max(axis=1)
        repeats = box_overlaps(view.boxes[:, None], view.boxes) > SAME_GUESS
        repeated = (repeats & (sureness > sureness[:, None])).any(axis=1)
        for box in np.flatnonzero((sureness > SEED_SCORE) & ~repeated):
            corners = view.boxes[box]
            held = image.held(np.array([0]), corners[None])[0]
            inside = np.flatnonzero(held > MOSTLY * image.shown[0])
            if not len(inside):
                continue
            group, pixels = pieces.groups(around[inside]), (held / depths**2)[inside]
            best = group == np.argmax(np.bincount(group, pixels))
            depth = np.average(depths[inside[best]], weights=pixels[best])
            radius = REACH * np.linalg.norm(_sizes(corners)) * depth / self._focals[number]
            members = around[inside[best & (np.abs(depths[inside] - depth) < radius)]]
            if pieces.areas[members].sum() > LEAST_AREA:
                yield Guess(members, view.scores[box], radius, {(number, int(box))})

    def settle(self, guess: Guess, taken: np.ndarray, used: set[tuple[int, int]]) -> Guess | None:
        """Match boxes and choose pieces in turn, without the `taken` pieces and `used` boxes."""
        pieces = self._pieces
        center = pieces.middle(guess.pieces)
        around = np.setdiff1d(np.union1d(pieces.around(center, guess.radius), guess.pieces), taken)
        members = np.isin(around, guess.pieces)
        near = self._facing(center, guess.radius)
        if not members.any() or not len(near):
            return None
        views = [self._views[number] for number in near]
        image = _Projection(pieces, around, views)
        names = [
            (int(number), box) for number in near for box in range(len(self._views[number].boxes))
        ]
        owner = np.repeat(np.arange(len(views)), [len(view.boxes) for view in views])
        boxes, scores = np.vstack([v.boxes for v in views]), np.vstack([v.scores for v in views])
        free, kind = np.array([name not in used for name in names], bool), guess.scores
        for remaining in range(ROUNDS, -1, -1):
            bounds = image.bounds(members)
            overlap = box_overlaps(boxes, bounds[owner]) * free
            alike = scores @ kind**2 / (kind**2).sum()
            order = np.lexsort((-overlap * alike**ALIKE, owner))
            order = order[overlap[order] > MATCH]
            best = order[np.unique(owner[order], return_index=True)[1]]  # one for each view
            if not len(best):
                return None
            kind, matched = overlap[best] @ scores[best], owner[best]
            if remaining:
                trust = alike[best] * overlap[best]
                held = trust @ image.held(matched, boxes[best])
                inside = held > MOSTLY * (trust @ image.shown[matched])
                members = self._body(around, members, inside, int(np.argmax(kind)))
                if pieces.areas[around[members]].sum() < LEAST_AREA:
                    return None
        shown = image.shown[:, members].sum(axis=1)
        size = np.sqrt(_sizes(bounds).prod(axis=1))
        clarity = shown / shown.max() * np.minimum(size / CLEAR_SIZE, 1)
        mean = (clarity[matched] * overlap[best]) @ scores[best] / (clarity.sum() + DOUBT)
        mean *= self._plausibility(around[members])
        explained = {names[box] for box in np.flatnonzero(overlap > SAME_GUESS)}
        return Guess(around[members], mean, guess.radius, explained)

    def _facing(self, center: np.ndarray, radius: float) -> np.ndarray:
        """The views in which a sphere may show."""
        x, _, z = (self._matrices @ [*center, 1]).T
        widths = np.array([view.depth.shape[1] for view in self._views])
        abreast = np.abs(x - widths * z / 2) < widths * z / 2 + radius * self._focals
        close = np.linalg.norm(self._eyes - center, axis=1) < FARTHEST
        return np.flatnonzero((z > 0) & abreast & close)

    def _body(
        self, around: np.ndarray, members: np.ndarray, inside: np.ndarray, label: int
    ) -> np.ndarray:  # bool for each of the pieces `around`, as are `members` and `inside`
        """Of the pieces inside the boxes, those that hang together with the guess so far."""
        pieces = self._pieces
        if not (members & inside).any():
            return members & inside
        offsets = pieces.centers[around] - pieces.middle(around[members & inside])
        longest = self._vocabulary.kinds[label].length[1]
        chosen = np.flatnonzero(inside & (np.linalg.norm(offsets[:, :2], axis=1) < SPAN * longest))
        body = np.zeros_like(members)
        if len(chosen):
            group = pieces.groups(around[chosen])
            main = np.argmax(np.bincount(group, (pieces.areas[around] * members)[chosen]))
            box, areas = pieces.box_of(around[chosen[group == main]]), pieces.areas[around[chosen]]
            stacked = np.bincount(group, areas * pieces.share_in(around[chosen], box, STACKED))
            body[
                chosen[(group == main) | (stacked > MOSTLY * np.bincount(group, areas))[group]]
            ] = True
        return body

    def _plausibility(self, members: np.ndarray) -> np.ndarray:  # (L,)
        """A table is measured without what stands on it and around it."""
        vocabulary, pieces = self._vocabulary, self._pieces
        whole, table = (
            vocabulary.plausibility(*pieces.size_of(part)) if len(part) else 0
            for part in (members, pieces.table_among(members))
        )
        return np.where(np.isin(vocabulary.labels, TABLES), table, whole)
