"""Choosing among overlapping guesses, so that each piece of surface has one owner."""

import heapq
from itertools import count

import numpy as np

from hocsearch.detect.lifting import LEAST_AREA, STACKED, Guess, Lifter, unclaimed
from hocsearch.detect.pieces import Pieces

LEAST_SCORE = 0.05
TOUCHED = 0.15  # share of a guess's area that others must own for it to be settled again
REPEATED = 0.65  # and for it to be dropped
RETRIES = 3
SMALLER = 0.5  # share of a thing's area that something on or under it stays below
CLUTTER = 0.4  # share of a cabinet's area that may be things standing on it
APRON = 0.1  # metres below a table's top within which everything is the table's
HEADROOM = 0.1  # metres by which an object may be taller than its guess
FLUSH = 0.02  # metres by which it may be wider, where it touches something else
MOSTLY = 0.7  # share of an area


def choose_instances(lifter: Lifter, guesses: list[Guess]) -> list[Guess]:
    """The best guess takes its pieces and boxes, and those that wanted them must do without."""
    areas, ticket = lifter.pieces.areas, count()
    queue = sorted((-guess.scores.max(), next(ticket), 0, guess) for guess in guesses)
    chosen: list[Guess] = []
    while queue and -queue[0][0] > LEAST_SCORE:
        *_, retries, guess = heapq.heappop(queue)
        guess = _cleared(lifter, guess)
        rivals = [other for other in chosen if not _nested(lifter, guess, other)]
        left = unclaimed(guess.pieces, rivals)
        lost = 1 - areas[left].sum() / areas[guess.pieces].sum()
        standing = lifter.vocabulary.standing
        if standing[guess.label] and any(_on_table(lifter, guess, other) for other in chosen):
            raised = guess._replace(scores=guess.scores * ~standing)
            heapq.heappush(queue, (-raised.scores.max(), next(ticket), retries, raised))
        elif lost < TOUCHED:
            chosen.append(guess._replace(pieces=left))
        elif lost < REPEATED and retries < RETRIES and (again := lifter.settle(guess, rivals)):
            heapq.heappush(queue, (-again.scores.max(), next(ticket), retries + 1, again))
    owner = _owners(lifter, chosen)
    owning = (g._replace(pieces=np.flatnonzero(owner == n)) for n, g in enumerate(chosen))
    return [guess for guess in owning if areas[guess.pieces].sum() > LEAST_AREA]


def _cleared(lifter: Lifter, guess: Guess) -> Guess:
    """Without what stands on it, if it is of a kind that has a level top."""
    pieces = lifter.pieces
    if not lifter.vocabulary.level_topped[guess.label]:
        return guess
    below = pieces.under_top(guess.pieces)
    most = pieces.areas[below].sum() > (1 - CLUTTER) * pieces.areas[guess.pieces].sum()
    return guess._replace(pieces=below) if most or lifter.vocabulary.tables[guess.label] else guess


def _nested(lifter: Lifter, a: Guess, b: Guess) -> bool:
    """Whether one may lie in the other's boxes, like a chair at a table or a pillow on a bed."""
    areas, tables, standing = (
        lifter.pieces.areas,
        lifter.vocabulary.tables,
        lifter.vocabulary.standing,
    )
    (area, small), (whole, large) = sorted((areas[g.pieces].sum(), g.label) for g in (a, b))
    hosts = (standing[large] and not standing[small]) or (tables[large] and not tables[small])
    return bool(hosts and area < SMALLER * whole)


def _on_table(lifter: Lifter, guess: Guess, table: Guess) -> bool:
    """Whether it stands on that one, and so is a screen, say, rather than the back of a chair."""
    pieces = lifter.pieces
    if not lifter.vocabulary.tables[table.label] or not len(top := pieces.top_of(table.pieces)):
        return False
    box = pieces.box_of(top)
    over = pieces.share_in(guess.pieces, box, -FLUSH) * (
        pieces.centers[guess.pieces, 2] > box.center[2]
    )
    return bool(np.average(over, weights=pieces.areas[guess.pieces]) > MOSTLY)


def _owners(lifter: Lifter, chosen: list[Guess]) -> np.ndarray:  # (P,) -1 = none
    """The smaller object has what two claim, except for a table's top."""
    pieces, vocabulary = lifter.pieces, lifter.vocabulary
    owner = np.full(len(pieces.areas), -1)
    for number in np.argsort([-pieces.areas[guess.pieces].sum() for guess in chosen]):
        owner[chosen[number].pieces] = number
    for number, guess in enumerate(chosen):
        if vocabulary.tables[guess.label] and len(top := pieces.top_of(guess.pieces)):
            top = np.union1d(top, more := pieces.spread_of(top, owner < 0))
            owner[more], box = number, pieces.box_of(top)
            near = pieces.around(box.center, float(np.linalg.norm(box.size)))
            slab = np.abs(pieces.centers[near, 2] - box.center[2] + APRON / 3) < 2 * APRON / 3
            owner[near[slab & (pieces.share_in(near, box, FLUSH) > MOSTLY)]] = number
    for number, guess in enumerate(chosen):
        if vocabulary.standing[guess.label] and number in owner:
            headroom = 0 if vocabulary.level_topped[guess.label] else HEADROOM
            owner[_leftovers(pieces, owner, number, headroom)] = number
    return owner


def _leftovers(pieces: Pieces, owner: np.ndarray, number: int, headroom: float) -> np.ndarray:
    """What nothing owns between an object's top and the floor: parts that no view showed."""
    box = pieces.box_of(np.flatnonzero(owner == number))
    near = pieces.around(box.center, float(np.linalg.norm(box.size)) + STACKED)
    if not len(near := near[owner[near] < 0]):
        return near
    low = pieces.centers[near, 2] < box.center[2] + box.size[2] / 2 + headroom
    beside = low * pieces.share_in(near, box, STACKED)
    loose = pieces.group_means(near, pieces.groups(near), beside) > MOSTLY
    return near[low & (loose | (pieces.share_in(near, box, FLUSH) > MOSTLY))]
