"""From the measures of a fit to its confidence and its flags."""

from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from hocsearch.files import read_json
from hocsearch.scene.evidence import Evidence
from hocsearch.scene.matching import chance_of_kind
from hocsearch.scene.measures import Measures
from hocsearch.scene.misfit import Misfit

WEIGHTS = Path(__file__).with_name("confidence.json")  # benchmarks/scene.py fits and writes them
RIVALRY = 0.3  # margin at which another heading's threat has fallen to 1 / e
BEATEN = -0.1  # margin below which it gets no worse
MOST_ODD = 0.1  # beyond which it gets no worse
AMBIGUOUS = 0.1  # margin within which another heading fits about as well
OPEN, SHORT = 0.3, 0.2  # a side is unobserved if less closed, or if the points stop shorter
DIMENSIONS = ("width", "depth", "height")
TOO_MUCH = 0.38, 0.7  # metres, or share of its size: missing at one side, either breaks the limits
CAPPED = 0.3  # share of the points at one end, from which that is surely the object's own


class Doubts(NamedTuple):
    """The features of two logistic models. None of them may raise the confidence."""

    sides: list[dict[str, float]]  # whether the object goes on unseen at each of four sides
    rest: dict[str, float]  # and if it does at none, whether anything else is wrong
    kind: float  # the probability that the model is of the object's kind at all


def doubts(misfit: Misfit, measures: Measures, evidence: Evidence, twinned: bool) -> Doubts:
    margins = np.where(measures.symmetric, np.inf, np.maximum(measures.challenges, BEATEN))
    sides = [
        {
            "always": 1.0,
            "open": 1 - measures.closed[side],
            "uncapped": max(CAPPED - measures.capped[side], 0),
            "exposed": measures.exposed[side],
            "small": float(np.clip(measures.smallness[side // 2], -1, 1)),
            "long": float(np.log(measures.size[side // 2] / tolerated(measures.size[side // 2]))),
            "no_box": float(not evidence.target.box_is_given),
            "no_ground": 1 - measures.ground[side],
            "no_twin": float(not twinned),
        }
        for side in range(4)
    ]
    rest = {
        "always": 1.0,
        "oddness": min(misfit.oddness, MOST_ODD),
        "heading": float(np.exp(-margins.min() / RIVALRY)),
        # A part of an object may be square where the whole is not.
        "square_part": measures.symmetric[0] * measures.unscanned,
        "no_top": measures.unscanned_top,
        "disagreement": 0.0 if twinned else measures.disagreement,
        "intruding": misfit.intruding,
    }
    return Doubts(sides, rest, chance_of_kind(misfit, evidence))


def tolerated(length: float) -> float:
    """The metres by which an object may go on beyond a model of this length."""
    return min(TOO_MUCH[0], TOO_MUCH[1] * length)


@cache
def _weights() -> dict[str, dict[str, float]]:
    return read_json(WEIGHTS)


def confidence(found: Doubts) -> float:
    """The probability of the right category, within 20 cm, 20 degrees and 20 % of scale."""
    parts = [("rest", found.rest), *(("sides", side) for side in found.sides)]
    odds = [sum(_weights()[part][name] * each[name] for name in each) for part, each in parts]
    return round(found.kind * float(np.prod(1 / (1 + np.exp(-np.array(odds))))), 4)


def flags(measures: Measures) -> list[str]:
    rivals = np.array(measures.changed) & (np.array(measures.margins) < AMBIGUOUS)
    unseen = (np.array(measures.closed) < OPEN) | (np.array(measures.short) > SHORT)
    names = np.array(DIMENSIONS)[unseen.reshape(3, 2).any(axis=1)]
    return ["ambiguous_heading"] * bool(rivals.any()) + [f"unobserved_{name}" for name in names]
