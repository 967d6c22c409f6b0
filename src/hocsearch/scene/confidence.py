"""From the measures of a fit to its confidence, its flags, and whether it is a match at all."""

from functools import cache
from pathlib import Path

import numpy as np

from hocsearch.files import read_json
from hocsearch.library.categories import UNCATEGORIZED
from hocsearch.objects.types import Target
from hocsearch.scene.measures import Measures

WEIGHTS = Path(__file__).with_name("confidence.json")  # benchmarks/scene.py fits and writes them
RIVALRY = 0.3  # margin at which another heading's threat has fallen to 1 / e
MOST_ODD, MOST_STRETCH = 0.3, 1.2  # beyond which it gets no worse
AMBIGUOUS = 0.1  # margin within which another heading fits about as well
OPEN, SHORT = 0.3, 0.2  # a side is unobserved if less closed, or if the points stop shorter
DIMENSIONS = ("width", "depth", "height")
PER_UNEXPLAINED, PER_STRETCH, PER_ODDNESS = 0.5, 0.4, 6.0  # what they count for in the mismatch
PER_INTRUSION = {"captured": 1.5, "virtual": 0.75}  # The latter see through what was not scanned.
FACADE = 1.7  # stretch beyond which it counts no more: a lone front squashes any model
MISMATCH, VOUCHED_MISMATCH = 0.5, 0.8  # that rejects a model; the same if a label names its kind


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
    vouched = target.category not in (None, UNCATEGORIZED)
    unexplained, intruding, stretch = measures.unexplained, measures.intruding_far, measures.stretch
    per_intrusion = PER_INTRUSION["virtual" if target.cameras.sensor is None else "captured"]
    faults = {
        f"misses {unexplained:.0%} of the object": PER_UNEXPLAINED * unexplained,
        f"has {intruding:.0%} of its surface in empty space": per_intrusion * intruding,
        f"is distorted {np.exp(stretch):.1f} times": PER_STRETCH * min(stretch, FACADE),
        "has a size that its kind never has": 0 if vouched else PER_ODDNESS * measures.oddness,
    }
    limit = VOUCHED_MISMATCH if vouched else MISMATCH
    if sum(faults.values()) < limit:
        return None
    worst = " and ".join(text for text, weight in faults.items() if weight >= limit / len(faults))
    return f"The library holds nothing like it: the best model {worst}."
