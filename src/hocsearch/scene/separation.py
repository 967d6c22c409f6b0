"""Parting two models that cross, by the change that harms their fit least."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from hocsearch.scene.bodies import UP, Body
from hocsearch.search.objective import PointDistance

NUDGES = np.array([0.007, 0.012, 0.02, 0.03, 0.045, 0.06, 0.08, 0.11, 0.15, 0.2, 0.26])  # metres
LIFTS = (0.0, 0.08, 0.2)  # metres by which one that stands on nothing may also be raised
CLEARANCE = 0.004  # metres left between models that were moved apart
RELUCTANCE = 0.1  # metres of misfit that a metre of nudge counts for, besides what it causes
SWAP = 0.006  # and that taking a spare model counts for
PROBES = 128


class Option(NamedTuple):
    cost: float
    body: Body
    moved: Body
    short: Body  # the same move, less the clearance


def separate(first: Body, second: Body, nearby: dict[Body, list[Body]]) -> None:
    """Change one of the two, if that parts them and takes it into no other body or wall."""
    options, obstacles, walls = [], {}, {}
    for body, other in ((first, second), (second, first)):
        obstacles[body] = [other, *(near for near in nearby[body] if not body.hits(near))]
        walls[body] = np.minimum(body.wall_gaps, 0) - 1e-6
        options += _options(body, carries=any(near.host is body for near in nearby[body]))
    for _, body, moved, short in sorted(options, key=lambda option: option.cost):
        if any(each.hits(near) for each in (moved, short) for near in obstacles[body]):
            continue
        if (moved.wall_gaps >= walls[body]).all():
            body.placed = moved.placed
            return


def _options(body: Body, carries: bool) -> list[Option]:
    moves = list(_nudges(body, carries))
    if body.support == "floor" and not carries:
        moves += [(body.at(spare), body.at(spare)) for spare in body.spares]
    placements = [body.placed, *(moved.placed for moved, _ in moves)]
    models, poses = map(np.array, zip(*placements, strict=True))
    misfits = PointDistance(body.evidence.pool, body.evidence.points[:PROBES]).losses(models, poses)
    costs = np.maximum(misfits - misfits[0], 0) + SWAP * (models != models[0])
    costs += RELUCTANCE * np.linalg.norm(poses - poses[0], axis=1).sum(axis=1)
    return [Option(cost, body, *move) for cost, move in zip(costs[1:], moves, strict=True)]


def _nudges(body: Body, carries: bool) -> Iterator[tuple[Body, Body]]:
    """Slides, and trims of one side, that keep its support."""
    bearings = body.box.yaw + np.arange(8) * np.pi / 4
    slides = list(np.stack([np.cos(bearings), np.sin(bearings), 0 * bearings], axis=1))
    trims = [] if body.rigid else slides[::2] + [UP] * (not carries)
    if body.support == "wall":
        normal = np.append(body.evidence.target.walls[body.wall_gaps.argmin(), :2], 0)
        slides = [sign * way for way in (np.cross(normal, UP), UP) for sign in (1, -1)]
        trims = [side for side in trims if side @ normal > -0.5]
    for lift in LIFTS if body.support is None and not carries else LIFTS[:1]:
        start = body.with_bottom(body.bottom + lift)
        for metres in NUDGES:
            for way in slides:
                yield start.shifted(way * metres), start.shifted(way * (metres - CLEARANCE))
            for side in trims:
                trimmed = start.reaching(side, -metres)
                if trimmed.bottom > start.bottom - 1e-6:  # Too low a body would sink instead.
                    yield trimmed, start.reaching(side, CLEARANCE - metres)
