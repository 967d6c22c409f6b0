"""The measures of one ranking, exactly as the track's evaluator (hkust-vgd/shrec17) has them."""

from typing import NamedTuple

import numpy as np

LONGEST = 1000  # ranks that the evaluator reads


class Measures(NamedTuple):
    precision: float
    recall: float
    f_score: float
    map: float  # the average precision, until a mean is taken over queries
    ndcg: float
    first_tier: float
    second_tier: float  # a share of the first 2 K ranks, so a perfect long ranking has 0.5


def measure(
    hits: np.ndarray,  # (n,) bool: whether each rank has the query's class
    relevant: int,  # K, the targets that have it
) -> Measures:
    found = np.cumsum(hits)
    precision, recall = found[-1] / len(hits), found[-1] / relevant
    return Measures(
        precision,
        recall,
        2 * found[-1] / (len(hits) + relevant),
        (found / np.arange(1, len(hits) + 1))[hits].sum() / relevant,
        _dcg(hits) / _dcg(np.sort(hits)[::-1]) if found[-1] else 0.0,
        hits[:relevant].sum() / relevant,
        hits[: 2 * relevant].mean(),
    )


def curve(hits: np.ndarray, relevant: int) -> np.ndarray:  # (2, LONGEST) recall and precision
    """After each rank. Those beyond the ranking's end are misses."""
    found = np.cumsum(np.pad(hits, (0, LONGEST))[:LONGEST])
    return np.array([found / relevant, found / np.arange(1, LONGEST + 1)])


def _dcg(hits: np.ndarray) -> float:
    """With the evaluator's slip, which counts the first rank twice and the last not at all."""
    return hits[0] + hits[:-1] @ (1 / np.log2(np.arange(2, len(hits) + 1)))
