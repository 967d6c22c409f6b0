"""How large things are. Models have no units, so any shape can be stretched to pass for another."""

import numpy as np

from hocsearch.library.categories import kind_of

# Generous ranges in metres: the footprint's longer side, its shorter side, and the height.
USUAL = {
    "bag": ((0.2, 0.9), (0.08, 0.5), (0.15, 0.9)),
    "basket": ((0.15, 0.8), (0.15, 0.6), (0.08, 0.8)),
    "bathtub": ((1.1, 2.2), (0.6, 1.6), (0.35, 0.9)),
    "bed": ((1.7, 2.6), (0.7, 2.3), (0.25, 2.3)),
    "bench": ((0.8, 3.0), (0.25, 0.8), (0.35, 1.1)),
    "bookshelf": ((0.4, 4.0), (0.18, 0.55), (0.6, 2.7)),
    "bowl": ((0.1, 0.5), (0.1, 0.5), (0.03, 0.25)),
    "cabinet": ((0.45, 4.0), (0.3, 0.8), (0.45, 2.6)),
    "chair": ((0.35, 1.1), (0.3, 1.0), (0.4, 1.4)),
    "desk": ((0.8, 2.6), (0.45, 2.0), (0.65, 1.8)),
    "dishwasher": ((0.5, 0.8), (0.4, 0.7), (0.7, 1.0)),
    "display": ((0.3, 1.9), (0.02, 0.5), (0.25, 1.3)),
    "dresser": ((0.5, 2.2), (0.35, 0.7), (0.6, 2.0)),
    "file cabinet": ((0.4, 1.2), (0.3, 0.7), (0.5, 1.7)),
    "keyboard": ((0.25, 0.55), (0.1, 0.25), (0.01, 0.08)),
    "lamp": ((0.1, 1.0), (0.1, 0.8), (0.2, 2.1)),
    "laptop": ((0.25, 0.45), (0.18, 0.4), (0.01, 0.35)),
    "microwave": ((0.4, 0.85), (0.28, 0.55), (0.22, 0.5)),
    "night stand": ((0.3, 0.8), (0.28, 0.6), (0.35, 0.85)),
    "pillow": ((0.3, 1.0), (0.1, 0.7), (0.08, 0.7)),
    "printer": ((0.3, 1.3), (0.25, 0.8), (0.12, 1.3)),
    "sofa": ((1.1, 3.6), (0.65, 2.6), (0.55, 1.2)),
    "stove": ((0.5, 1.3), (0.5, 0.8), (0.8, 1.3)),
    "table": ((0.45, 5.0), (0.35, 2.0), (0.3, 1.5)),
    "toilet": ((0.5, 0.85), (0.33, 0.55), (0.35, 1.0)),
    "trash bin": ((0.18, 0.8), (0.15, 0.7), (0.2, 1.2)),
    "washer": ((0.55, 0.85), (0.45, 0.75), (0.8, 1.2)),
}
ANY_LENGTH = 0.05, 3.5  # metres, of other things in a room
LEEWAY = 1.25  # A catalogue also holds pieces that rooms seldom do.


def usual_length(category: str) -> tuple[float, float]:
    """The least and the most metres along the longest side of a model of this category."""
    if (kind := kind_of(category)) not in USUAL:
        return ANY_LENGTH
    least, most = np.max(USUAL[kind], axis=0).tolist()
    return least / LEEWAY, most * LEEWAY


def oddness(category: str, size: np.ndarray) -> float:
    """The log of the factor by which a (3,) size misses its category's; 0 if that is not listed."""
    if (kind := kind_of(category)) not in USUAL:
        return 0.0
    own = np.array([size[:2].max(), size[:2].min(), size[2]])
    return float(np.abs(np.log(own / np.clip(own, *np.transpose(USUAL[kind])))).sum())


def smallness(category: str, size: np.ndarray) -> np.ndarray:  # (3,) -> (2,)
    """The log of the factor by which width and depth fall short of the middle of their range."""
    if (kind := kind_of(category)) not in USUAL:
        return np.zeros(2)
    longer, shorter = np.log(USUAL[kind][:2]).mean(axis=1)
    return np.array([longer, shorter] if size[0] > size[1] else [shorter, longer]) - np.log(
        size[:2]
    )
