"""Which way is up in a single object, and what its unit is: whichever suits the library best.

A room shows both by its floor and its height, and an object has neither.
"""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from scipy.spatial import cKDTree
from scipy.special import logsumexp

from hocsearch.errors import InputError
from hocsearch.geometry.transforms import UP_ROTATIONS
from hocsearch.geometry.units import METRES
from hocsearch.objects.clouds import Shape, squared_up
from hocsearch.retrieval.systems.ours import Retriever
from hocsearch.retrieval.traits import traits_of
from hocsearch.scan.units import METRIC, given_unit, unit_name
from hocsearch.scan.upright import SQUARE, plane_axes, standing, stated_turn, up_name
from hocsearch.settings import ScanSettings

SCOUTS = 512  # models that are fitted
TOPPLED = 2.5  # nats against a stance that the classifier is sure is a toppled one
# Nats against the other of Y and Z, against the four other axes, and against a tilted direction:
OTHER, RARE, TILTED = 0.5, 3.0, 3.0
DOUBT = 1.0  # a lead that is too small to decide
UNIT_ODDS = dict.fromkeys(METRIC, 0.0) | {METRES["in"]: 1.5, None: 5.0}  # nats against each
ASKEW = np.radians(5)  # from every axis of a file, at which an object's planes are tilted
NORMALS, NEIGHBOURS = 1500, 16


class Stance(NamedTuple):
    cost: float  # nats
    up: np.ndarray  # (3,) unit vector in the file
    shape: Shape
    unit: float | None  # metres; None if its size is implausible in any


def stand(
    retriever: Retriever,
    name: str,
    points: np.ndarray,  # (N, 3) even, as in the file
    usual: str,  # the axis that is up in most files of its kind
    settings: ScanSettings,
) -> tuple[Stance, list[str]]:  # and notes on what was found
    given = given_unit(settings)
    units: Mapping[float | None, float] = {given: 0.0} if given else UNIT_ODDS
    turns = _turns(points, usual) if settings.up == "auto" else [(stated_turn(settings.up), 0)]
    scouts = retriever.gallery.pool.spread(SCOUTS)

    def stance(turn: np.ndarray, odds: float) -> Stance:
        shape, fitter = squared_up(points @ turn.T), retriever.fitter
        fit = fitter.fit(shape, scouts)
        costs = {unit: units[unit] - logsumexp(-fitter.costs(fit, unit)) for unit in units}
        unit = min(costs, key=costs.__getitem__)
        upright, toppled = retriever.lessons.stances.scores(traits_of(shape), None)
        return Stance(odds + costs[unit] + TOPPLED * (toppled - upright), turn[2], shape, unit)

    stances = sorted((stance(*turn) for turn in turns), key=lambda each: each.cost)
    best, notes = stances[0], []
    if rival := next((s for s in stances if s.up @ best.up < np.cos(2 * SQUARE)), None):
        if rival.cost - best.cost < DOUBT:
            raise InputError(
                f"In {name}, up may be {up_name(best.up)} or {up_name(rival.up)}: the library "
                "suits it about as well either way. Set scan.up to the right one."
            )
        notes.append(f"By its shape, up is {up_name(best.up)} in the object (scan.up).")
    if not best.unit:
        notes.append("Its size was left out, since it is plausible in no unit (scan.units).")
    elif not given:
        length = best.shape.size.max() * best.unit
        notes.append(f"Read in {unit_name(best.unit)}, it is {length:.2f} m long (scan.units).")
    return best, notes


def _turns(points: np.ndarray, usual: str) -> list[tuple[np.ndarray, float]]:
    """Rotations that might stand it upright, and the nats against each."""
    odds = dict.fromkeys(UP_ROTATIONS, RARE) | {"y": OTHER, "z": OTHER} | {usual: 0.0}
    turns = [(stated_turn(axis), against) for axis, against in odds.items()]
    patches = points[cKDTree(points).query(points[:NORMALS], NEIGHBOURS)[1]]
    patches -= patches.mean(axis=1, keepdims=True)
    axes = plane_axes(np.linalg.eigh(patches.mT @ patches).eigenvectors[..., 0])
    if np.abs(axes).max() < np.cos(ASKEW):
        turns += [(standing(sign * axis), TILTED) for axis in axes for sign in (1, -1)]
    return turns
