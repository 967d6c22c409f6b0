"""What every detector returns."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np


@dataclass(frozen=True)
class Detection:
    vertices: np.ndarray  # sorted indices into the scan's
    labels: list[str]  # the likeliest first; empty for a cluster that nothing has named
    confidence: float  # from 0 to 1


@dataclass(frozen=True)
class Detections:
    source: str  # the detector, as the user is told it
    found: list[Detection]  # the most confident first
    counts: dict[str, int] = field(default_factory=dict)  # what each of its steps left, in order


class Found(NamedTuple):
    distinct: Detections  # for the search: confident, disjoint, and with runner-up labels
    ranked: Detections  # for average precision, which does not mind duplicates
