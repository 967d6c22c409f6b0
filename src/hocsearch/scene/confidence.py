"""From the measures of a fit to its confidence, its flags, and whether it is a match at all."""

from functools import cache
from pathlib import Path

import numpy as np

from hocsearch.files import read_json
from hocsearch.objects.types import Target
from hocsearch.scene.measures import Measures

WEIGHTS = Path(__file__).with_name("confidence.json")  # benchmarks/scene.py fits and writes them
RIVALRY = 0.3  # margin at which another heading's threat has fallen to 1 / e
MOST_ODD, MOST_STRETCH = 0.3, 1.2  # beyond which it gets no worse
AMBIGUOUS = 0.1  # margin within which another heading fits about as well
OPEN, SHORT = 0.3, 0.2  # a side is unobserved if less closed, or if the points stop shorter
DIMENSIONS = ("width", "depth", "height")
PER_STRETCH, PER_ODDNESS = 0.3, 6.0  # what they count for in the mismatch
VIRTUAL_INTRUSION = 0.5  # Virtual cameras also see through what was not scanned.
MISMATCH = 0.8  # from which a model is nothing like its object


def doubts(measures: Measures, target: Target, grouped: bool) -> dict[str, float]:
    """The logistic model's features. Each is about 0 for a sure fit."""
    margins = np.where(measures.symmetric, np.inf, np.maximum(measures.margins, 0))
    unseen = 0.0 if target.box_is_given else 1 - np.mean(measures.closed[:4])
    return {
        "always": 1.0,
        "oddness": min(measures.oddness, MOST_ODD),
        "heading": float(np.exp(-margins.min() / RIVALRY)),
        "open_sides": float(unseen * measures.length**0.5),  # The limit on the centre is in metres.
        "disagreement": 0.0 if grouped else measures.disagreement,
        "intruding": measures.intruding,
        "stretch": min(measures.stretch, MOST_STRETCH),
        "length": measures.length**0.5,
    }


@cache
def _weights() -> dict[str, float]:
    return read_json(WEIGHTS)


def confidence(features: dict[str, float]) -> float:
    """The probability of the right category, within 20 cm, 20 degrees and 20 % of scale."""
    odds = sum(_weights()[name] * value for name, value in features.items())
    return round(float(1 / (1 + np.exp(-odds))), 4)


def flags(measures: Measures) -> list[str]:
    rivals = np.array(measures.changed) & (np.array(measures.margins) < AMBIGUOUS)
    unseen = (np.array(measures.closed) < OPEN) | (np.array(measures.short) > SHORT)
    names = np.array(DIMENSIONS)[unseen.reshape(3, 2).any(axis=1)]
    return ["ambiguous_heading"] * bool(rivals.any()) + [f"unobserved_{name}" for name in names]


def mismatch(measures: Measures, target: Target) -> str | None:
    """Why the best model is nothing like the object, if it is not."""
    intrusion = measures.intruding_far * (VIRTUAL_INTRUSION if target.cameras.sensor is None else 1)
    # A label vouches for the kind, whatever size a partial scan makes of it.
    oddness = measures.oddness if target.category is None else 0.0
    faults = {
        f"leaves {measures.unexplained:.0%} of the object unexplained": measures.unexplained,
        f"has {measures.intruding_far:.0%} of its surface in empty space": intrusion,
        f"must be stretched {np.exp(measures.stretch):.1f} times": PER_STRETCH * measures.stretch,
        "would have a size that its kind never has": PER_ODDNESS * oddness,
    }
    if sum(faults.values()) < MISMATCH:
        return None
    worst = " and ".join(text for text, weight in faults.items() if weight >= MISMATCH / 4)
    return f"The library holds nothing like it: the best model {worst}."
