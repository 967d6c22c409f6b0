"""Choosing among overlapping guesses, so that each piece of surface has one owner."""

import heapq
from itertools import count

import numpy as np

from hocsearch.detect.lifting import Guess, Lifter
from hocsearch.detect.pieces import Pieces
from hocsearch.detect.vocabulary import ANY, TABLES, Vocabulary

LEAST_SCORE = 0.05
TOUCHED = 0.15  # share of a guess's area that others must own for it to be settled again
REPEATED = 0.65  # and for it to be dropped
SMALLER = 0.5  # share of a thing's area that something on or under it stays below
HEADROOM = 0.1
BESIDE, FLUSH = 0.12, 0.02
MOSTLY = 0.7


def choose_instances(
    pieces: Pieces, lifter: Lifter, guesses: list[Guess], vocabulary: Vocabulary
) -> list[Guess]:
    """The best guess takes its pieces and boxes, and those that wanted them must do without."""
    ticket = count()
    queue = sorted((-guess.scores.max(), next(ticket), guess) for guess in guesses)
    chosen: list[Guess] = []
    while queue and -queue[0][0] > LEAST_SCORE:
        guess = heapq.heappop(queue)[2]
        if vocabulary.labels[np.argmax(guess.scores)] in TABLES:
            guess = guess._replace(pieces=pieces.table_among(guess.pieces))
        rivals = [other for other in chosen if not _nested(pieces, vocabulary, guess, other)]
        taken = np.concatenate([guess.pieces[:0], *(rival.pieces for rival in rivals)])
        lost = np.average(np.isin(guess.pieces, taken), weights=pieces.areas[guess.pieces])
        if lost < TOUCHED:
            chosen.append(guess._replace(pieces=np.setdiff1d(guess.pieces, taken)))
        elif lost < REPEATED:
            used = set().union(*(rival.boxes for rival in rivals))
            if again := lifter.settle(guess, taken, used):
                heapq.heappush(queue, (-again.scores.max(), next(ticket), again))
    owner = np.full(len(pieces.areas), -1)
    for number in np.argsort([-pieces.areas[guess.pieces].sum() for guess in chosen]):
        owner[chosen[number].pieces] = number
    for number, guess in enumerate(chosen):
        if vocabulary.kinds[np.argmax(guess.scores)].top != ANY and number in owner:
            is_table = vocabulary.labels[np.argmax(guess.scores)] in TABLES
            owner[_leftovers(pieces, owner, number, 0 if is_table else HEADROOM)] = number
    return [
        guess._replace(pieces=np.flatnonzero(owner == n))
        for n, guess in enumerate(chosen)
        if n in owner
    ]


def _nested(pieces: Pieces, vocabulary: Vocabulary, a: Guess, b: Guess) -> bool:
    """Whether one may lie in the other's boxes, like a chair at a table or a pillow on a bed."""
    (area, small), (whole, large) = sorted(
        (pieces.areas[g.pieces].sum(), np.argmax(g.scores)) for g in (a, b)
    )
    tables = [vocabulary.labels[label] in TABLES for label in (small, large)]
    if tables[0] != tables[1] and area > SMALLER * whole:
        return False
    rests = vocabulary.kinds[small].top == ANY and vocabulary.kinds[large].top != ANY
    return area < SMALLER * whole and (rests or tables == [False, True])


def _leftovers(pieces: Pieces, owner: np.ndarray, number: int, headroom: float) -> np.ndarray:
    """What nothing owns between an object's top and the floor: parts that no view showed."""
    box = pieces.box_of(np.flatnonzero(owner == number))
    near = pieces.around(box.center, float(np.linalg.norm(box.size)) + BESIDE)
    near = near[owner[near] < 0]
    if not len(near):
        return near
    low = pieces.centers[near, 2] < box.center[2] + box.size[2] / 2 + headroom
    group, areas = pieces.groups(near), pieces.areas[near]
    beside = np.bincount(group, areas * low * pieces.share_in(near, box, BESIDE))
    loose = (beside > MOSTLY * np.bincount(group, areas))[group]
    return near[low & (loose | (pieces.share_in(near, box, FLUSH) > MOSTLY))]
