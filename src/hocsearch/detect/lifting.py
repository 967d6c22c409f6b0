"""From boxes in images to sets of pieces.

A box gives a first guess: the connected surface that fills it. The guess is projected into the
other views and takes the box that fits it in each. Then it keeps only the pieces that lie in nearly
all of its boxes, which cuts away what merely stood behind the object in the first.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from hocsearch.detect.pieces import Pieces
from hocsearch.detect.sightings import FARTHEST, Projection, Sighting, box_overlaps, box_sizes
from hocsearch.detect.vocabulary import Vocabulary

SEED_SCORE = 0.08  # from which a box starts a guess
MOSTLY = 0.85  # share of a piece's visible surface that its boxes must hold
MATCH = 0.4  # least IoU of a box with a guess's image
SAME_BOX = 0.6  # IoU from which a box starts no guess of its own
ROUNDS = 3
REACH = 0.8  # how far an object reaches from its first guess's middle, in that box's diagonals
SPAN = 0.55  # and at the most, in the greatest length of its kind
STACKED = 0.12  # metres by which a loose part, like a chair's base, may be wider than the rest
LEAST_AREA = 0.03  # square metres
CLEAR_SIZE = 70  # pixels across an object from which a model should notice it
DOUBT = 0.5  # views that are counted as having shown nothing, so that one view proves little


class Guess(NamedTuple):
    pieces: np.ndarray  # sorted
    scores: np.ndarray  # (L,) the mean over the views that show it, weighted by its size
    radius: float  # metres from its middle within which more of it may lie
    boxes: set[tuple[int, int]]  # those that it explains, by view and number

    @property
    def label(self) -> int:
        return int(np.argmax(self.scores))


class Lifter:
    def __init__(self, pieces: Pieces, views: Sequence[Sighting], vocabulary: Vocabulary) -> None:
        self.pieces, self.vocabulary, self._views = pieces, vocabulary, views
        self._matrices = np.array([view.pixel_from_scan for view in views])
        linear, shift = self._matrices[..., :3], self._matrices[..., 3:]
        self._eyes = -np.linalg.solve(linear, shift)[..., 0]
        self._focals = np.linalg.norm(np.cross(linear[:, 0], linear[:, 2]), axis=1)
        self._widths = np.array([view.depth.shape[1] for view in views])

    def guesses(self) -> list[Guess]:
        """One for each box, the surest first, unless an earlier guess has explained it."""
        seeds = [seed for view in range(len(self._views)) for seed in self._seeds(view)]
        explained: set[tuple[int, int]] = set()
        guesses = []
        for seed in sorted(seeds, key=lambda seed: -seed.scores.max()):
            if not seed.boxes <= explained and (guess := self.settle(seed, [])):
                guesses.append(guess)
                explained |= guess.boxes
        return guesses

    def settle(self, guess: Guess, rivals: Sequence[Guess]) -> Guess | None:
        """Match boxes and choose pieces in turn, without those of the rivals."""
        pieces = self.pieces
        center = pieces.middle(guess.pieces)
        around = unclaimed(np.union1d(pieces.around(center, guess.radius), guess.pieces), rivals)
        members, near = np.isin(around, guess.pieces), self._facing(center, guess.radius)
        if not members.any() or not near:
            return None
        views = [self._views[number] for number in near]
        image = Projection(pieces, around, views)
        boxes, scores = np.vstack([v.boxes for v in views]), np.vstack([v.scores for v in views])
        owner = np.repeat(np.arange(len(views)), [len(view.boxes) for view in views])
        names = [(number, box) for number in near for box in range(len(self._views[number].boxes))]
        used = set().union(*(rival.boxes for rival in rivals))
        free, kind = np.array([name not in used for name in names], bool), guess.scores
        for remaining in range(ROUNDS, -1, -1):
            bounds = image.bounds(members)
            overlap = box_overlaps(boxes, bounds[owner]) * free
            alike = scores @ kind**2 / (kind**2).sum()
            order = np.lexsort((-alike * overlap**2, owner))
            order = order[overlap[order] > MATCH]
            matched, first = np.unique(owner[order], return_index=True)
            if not len(best := order[first]):
                return None
            kind = overlap[best] @ scores[best]
            if remaining:
                trust = alike[best] * overlap[best]
                held, shown = trust @ image.held(matched, boxes[best]), trust @ image.shown[matched]
                body = self._body(around[held > MOSTLY * shown], around[members], kind.argmax())
                if pieces.areas[body].sum() < LEAST_AREA:
                    return None
                members = np.isin(around, body)
        shown = image.shown[:, members].sum(axis=1)
        size = np.sqrt(box_sizes(bounds).prod(axis=1))
        clarity = shown / shown.max() * np.minimum(size / CLEAR_SIZE, 1)
        mean = (clarity[matched] * overlap[best]) @ scores[best] / (clarity.sum() + DOUBT)
        explained = {names[box] for box in np.flatnonzero(overlap > SAME_BOX)}
        return Guess(body, mean * self._plausibility(body), guess.radius, explained)

    def _seeds(self, number: int) -> Iterator[Guess]:
        """For each of a view's sure boxes, the connected pieces that fill most of it."""
        pieces, view = self.pieces, self._views[number]
        around = pieces.around(self._eyes[number], FARTHEST)
        if not len(around):
            return
        image = Projection(pieces, around, [view])
        depths, sureness = image.depths[0], view.scores.max(axis=1)
        repeats = box_overlaps(view.boxes[:, None], view.boxes) > SAME_BOX
        repeated = (repeats & (sureness > sureness[:, None])).any(axis=1)
        for box in np.flatnonzero((sureness > SEED_SCORE) & ~repeated):
            held = image.held(np.array([0]), view.boxes[[box]])[0]
            inside = np.flatnonzero(held > MOSTLY * image.shown[0])
            if not len(inside):
                continue
            group, pixels = pieces.groups(around[inside]), (held / depths**2)[inside]
            best = group == np.argmax(np.bincount(group, pixels))
            depth = np.average(depths[inside[best]], weights=pixels[best])
            diagonal = np.linalg.norm(box_sizes(view.boxes[box])) * depth / self._focals[number]
            members = around[inside[best & (np.abs(depths[inside] - depth) < REACH * diagonal)]]
            if pieces.areas[members].sum() > LEAST_AREA:
                yield Guess(members, view.scores[box], REACH * diagonal, {(number, int(box))})

    def _facing(self, center: np.ndarray, radius: float) -> list[int]:
        """The views in which a sphere may show."""
        x, _, z = (self._matrices @ [*center, 1]).T
        abreast = np.abs(x - self._widths * z / 2) < self._widths * z / 2 + radius * self._focals
        close = np.linalg.norm(self._eyes - center, axis=1) < FARTHEST
        return np.flatnonzero((z > 0) & abreast & close).tolist()

    def _body(self, inside: np.ndarray, members: np.ndarray, label: int) -> np.ndarray:
        """Of the pieces inside the boxes, the group that holds most of the members so far, and
        the groups over and under it."""
        pieces = self.pieces
        if not len(kept := np.intersect1d(inside, members)):
            return kept
        distances = np.linalg.norm((pieces.centers[inside] - pieces.middle(kept))[:, :2], axis=1)
        inside = inside[distances < SPAN * self.vocabulary.kinds[label].length[1]]
        if not len(inside):
            return inside
        group = pieces.groups(inside)
        main = group == np.argmax(np.bincount(group, pieces.areas[inside] * np.isin(inside, kept)))
        stacked = pieces.share_in(inside, pieces.box_of(inside[main]), STACKED)
        return inside[main | (pieces.group_means(inside, group, stacked) > MOSTLY)]

    def _plausibility(self, members: np.ndarray) -> np.ndarray:  # (L,)
        """As a table, it needs a level top, and is measured without what stands on it."""
        whole, table = (
            self.vocabulary.plausibility(*self.pieces.size_of(part)) if len(part) else 0
            for part in (members, self.pieces.under_top(members))
        )
        return np.where(self.vocabulary.tables, table, whole)


def unclaimed(pieces: np.ndarray, guesses: Sequence[Guess]) -> np.ndarray:
    return np.setdiff1d(pieces, np.concatenate([pieces[:0], *(guess.pieces for guess in guesses)]))
