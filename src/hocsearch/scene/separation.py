"""Parting models that cross. The doubtful one gives way, and one change may free many."""

import heapq
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator
from dataclasses import replace
from itertools import count
from typing import NamedTuple

import numpy as np

from hocsearch.scene.bodies import MOST_TRIMMED, UP, Body
from hocsearch.scene.evidence import Placement, peers, remembered, rises
from hocsearch.search.objective import PointDistance

NUDGES = np.array([0.007, 0.012, 0.02, 0.03, 0.045, 0.06, 0.08, 0.11, 0.15, 0.2, 0.26])  # metres
CUTS = np.array([0.35, 0.5])  # metres by which a side may also be trimmed
TALLER = 0.06  # metres by which a table may rise to clear the chairs under it
LIFTS = (0.0, 0.08, 0.2)  # metres by which one that stands on nothing may also be raised
CLEARANCE = 0.004  # metres left between models that were moved apart
RELUCTANCE = 0.1  # metres of misfit that a metre of nudge counts for, besides what it causes
SWAP = 0.006  # and that taking a spare model counts for
UNGROUP = 0.04  # and leaving its group
PER_LOSS = 0.2  # and a rise of 1 in its loss
INTO_WALL = 0.01  # metres by which a change may take it further through a wall
HARMLESS = 0.004  # metres of misfit up to which a trim is of a part that was not scanned
DOUBTFUL, MOST_HARM = 0.5, 0.06  # Below this confidence, one may bear this much.
LEAST_WEIGHT = 0.1  # of a change to a model of no confidence
PROBES = 128


class Change(NamedTuple):
    cost: float  # besides the misfit that it causes
    moved: Body
    short: Placement  # the same move, less the clearance


class Option(NamedTuple):
    cost: float
    start: Placement  # for which it was made
    change: Change
    priced: bool  # If not, its cost is a lower bound.


class Effort(NamedTuple):
    """What is tried in one round."""

    shift: float  # metres by which the middle of a trusted model may move
    rises: tuple[float, float]  # by which the loss may, at a confidence of 0 and of 1
    wide: bool  # whether it may leave its group, or take a model that the search did not offer


EFFORTS = (
    Effort(0.065, (0.05, 0.05), wide=False),
    Effort(0.14, (0.35, 0.1), wide=True),
    Effort(0.03, (0.35, 0.3), wide=True),  # at last, a poorer model in the right place
)


def separate(
    nearby: dict[Body, list[Body]],
    tried: Collection[Body],  # those that need not be parted from each other again
    stand: Callable[[Body], None],  # sets one on its support again
) -> set[Body]:
    """Make the change that costs least for each crossing that it ends, until none is left.

    No change takes a body into another or into a wall. Returns the bodies that were changed.
    """
    crossed = {body: [n for n in near if body.hits(n)] for body, near in nearby.items()}
    first = {body: body.placed for body in nearby}
    queue: list[tuple[float, int, Body, Option]] = []  # by the least that the cost for each can be
    waiting = defaultdict(list)  # entries of the queue, by the body that is in their way
    ticket = count()

    def offer(body: Body, effort: Effort) -> None:
        carries = any(near.host is body for near in nearby[body])
        settled = all(body in tried and other in tried for other in crossed[body])
        if settled or (effort.wide and body.chosen):
            return
        for option in _options(body, first[body], carries, effort):
            heapq.heappush(queue, (option.cost / len(crossed[body]), next(ticket), body, option))

    for effort in EFFORTS:
        for body in nearby:
            offer(body, effort)
        while queue:
            entry = bound, _, body, option = heapq.heappop(queue)
            if option.start is not body.placed:
                continue
            if not (freed := [other for other in crossed[body] if _is_clear(option, other)]):
                continue
            others = (near for near in nearby[body] if near not in crossed[body])
            if option.cost / len(freed) > bound:
                heapq.heappush(queue, (option.cost / len(freed), next(ticket), body, option))
            elif obstacle := next((near for near in others if not _is_clear(option, near)), None):
                waiting[obstacle].append(entry)
            elif not option.priced:
                if priced := _priced(option, body, first[body], effort):
                    heapq.heappush(queue, (priced.cost / len(freed), next(ticket), body, priced))
            else:
                body.placed, body.sized = option.change.moved.placed, option.change.moved.sized
                stand(body)
                for other in freed:
                    crossed[body].remove(other)
                    crossed[other].remove(body)
                for entry in waiting.pop(body, ()):
                    heapq.heappush(queue, entry)
                offer(body, effort)
    return {body for body in nearby if body.placed is not first[body]}


def _is_clear(option: Option, other: Body) -> bool:
    _, moved, short = option.change
    return not moved.hits(other) and not moved.at(short).hits(other)


def _options(body: Body, first: Placement, carries: bool, effort: Effort) -> list[Option]:
    """What it may bear is counted from the `first` placement, so that changes do not add up."""
    changes = [*_nudges(body, carries), *(() if carries else _swaps(body, effort.wide))]
    placements = [first, body.placed, *(change.moved.placed for change in changes)]
    models, poses = map(np.array, zip(*placements, strict=True))
    misfits = PointDistance(body.evidence.pool, body.evidence.points[:PROBES]).losses(models, poses)
    shifts = np.linalg.norm(poses[2:, :3, 3] - poses[0, :3, 3], axis=1)
    options = []
    for change, misfit, shift in zip(changes, misfits[2:], shifts, strict=True):
        harm, leaves = misfit - misfits[0], change.moved.sized != body.sized
        if leaves and not effort.wide:
            continue
        free = body.trust < DOUBTFUL or (harm < HARMLESS and not leaves)
        if harm < MOST_HARM and (free or shift < effort.shift):
            cost = _cost(body, change, misfit - misfits[1])
            options.append(Option(cost, body.placed, change, priced=False))
    return options


def _priced(option: Option, body: Body, first: Placement, effort: Effort) -> Option | None:
    """With its cost to the objective, which also sees empty space. None if it cannot be borne."""
    moved = option.change.moved
    if (moved.wall_gaps < np.minimum(body.wall_gaps, 0) - INTO_WALL).any():
        return None
    before, after = remembered(rises, body.evidence, first, [body.placed, moved.placed])
    cost = max(option.cost, _cost(body, option.change, PER_LOSS * (after - before)))
    borne = after < np.interp(body.trust, (0, 1), effort.rises)
    return option._replace(cost=cost, priced=True) if borne else None


def _cost(body: Body, change: Change, misfit: float) -> float:
    leaves = change.moved.sized != body.sized
    return (max(misfit, 0) + change.cost + UNGROUP * leaves) * (body.trust + LEAST_WEIGHT)


def _swaps(body: Body, widely: bool) -> Iterator[Change]:
    """To its spares, and if `widely` to other models in its box: a table with no stretcher."""
    evidence, kinds = body.evidence, body.evidence.pool.categories
    loose = replace(body, sized=False)
    spares = [one for one in body.spares if kinds[one.model] == kinds[body.placed.model]]
    options = [loose.at(spare).out_of_walls().placed for spare in spares]
    if widely:
        allowed = evidence.context.library.pool(evidence.category, evidence.context.only).allowed
        models = np.intersect1d(peers(evidence.pool, body.placed.model), allowed)
        poses = evidence.pool.conform(models, np.tile(body.placed.pose, (len(models), 1, 1)))
        options += evidence.present(list(map(Placement, models.tolist(), poses)))
    for other in map(loose.at, options):
        other = other.with_bottom(body.bottom) if body.support else other
        yield Change(SWAP, other, other.placed)


def _nudges(body: Body, carries: bool) -> Iterator[Change]:
    """Slides, and moves of one side, that keep its support."""
    box = body.box
    bearings = box.yaw + np.arange(8) * np.pi / 4
    slides = list(np.stack([np.cos(bearings), np.sin(bearings), 0 * bearings], axis=1))
    loose = replace(body, sized=body.chosen)
    trims = [] if loose.rigid else slides[::2] + [UP] * (not carries)
    if body.support == "wall":
        normal = np.append(body.evidence.walls[body.wall_gaps.argmin(), :2], 0)
        slides = [sign * way for way in (np.cross(normal, UP), UP) for sign in (1, -1)]
        trims = [side for side in trims if side @ normal > -0.5]
    moves = [(way, NUDGES, False) for way in slides]
    moves += [(side, -np.append(NUDGES, CUTS), True) for side in trims]
    if body.support == "floor" and not (body.rigid or carries):
        moves.append((UP, NUDGES[NUDGES <= TALLER], True))
    for lift in LIFTS if body.support is None and not carries else LIFTS[:1]:
        start = body.with_bottom(body.bottom + lift).placed
        for way, lengths, trim in moves:
            per_metre = np.zeros((4, 4))
            per_metre[:3, 3] = way
            if trim:
                axis = np.abs(way @ box.rotation).argmax()
                per_metre[:3, 3], per_metre[:3, axis] = way / 2, box.rotation[:, axis]
                lengths = lengths[lengths > -MOST_TRIMMED * box.size[axis]]
            for metres in lengths:
                moved, short = (
                    start._replace(pose=start.pose + per_metre * length)
                    for length in (metres, metres - np.copysign(CLEARANCE, metres))
                )
                cost = RELUCTANCE * (lift + abs(metres))
                yield Change(cost, (loose if trim else body).at(moved), short)
