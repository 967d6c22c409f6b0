"""What the 2D model is asked to look for, and how large such things are."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from hocsearch.library.categories import canonical

ANY = 0.01, 100.0
VAGUE = 0.6  # weight of a label that suits any height, and so gains nothing by suiting this one
ODD_WIDTH = 0.75  # the least weight for a footprint that is too wide or too narrow
SIZE_DOUBT = 0.2  # the factor, less one, by which a size may be off for a label to lose 39 %


class Kind(NamedTuple):
    words: tuple[str, ...]  # by which the model knows it
    length: tuple[float, float] = ANY  # metres along the longer side of its footprint
    top: tuple[float, float] = ANY  # metres above the floor; ANY if it may stand on other things
    width: tuple[float, float] = ANY  # metres along the shorter side, unless it is L-shaped
    prior: float = 1.0  # makes up for a word that the model uses too seldom or too readily


FURNITURE = {
    "chair": Kind(("chair", "office chair"), (0.35, 0.85), (0.6, 1.35)),
    "armchair": Kind(("armchair",), (0.55, 1.15), (0.6, 1.25)),
    "stool": Kind(("stool", "bar stool"), (0.25, 0.6), (0.3, 0.85)),
    "ottoman": Kind(("ottoman",), (0.35, 1.1), (0.25, 0.5), prior=0.7),
    "sofa": Kind(("sofa", "couch", "studio couch"), (1.2, 4.0), (0.6, 1.2), (0.5, 1.2)),
    "bench": Kind(("bench",), (0.8, 3.0), (0.35, 1.0)),
    "table": Kind(("table", "coffee table", "dining table"), (0.45, 6.0), (0.3, 1.15)),
    "desk": Kind(("desk",), (0.8, 3.5), (0.65, 1.2)),
    "bed": Kind(("bed",), (1.5, 2.6), (0.35, 2.0), (0.9, 2.3)),
    "cabinet": Kind(("cabinet", "cabinetry", "cupboard"), (0.35, 4.5), (0.45, 2.8)),
    "file cabinet": Kind(("file cabinet",), (0.35, 1.2), (0.5, 1.6)),
    "dresser": Kind(("dresser",), (0.5, 2.0), (0.65, 1.5)),
    "night stand": Kind(("nightstand",), (0.3, 0.75), (0.35, 0.8)),
    "wardrobe": Kind(("wardrobe",), (0.6, 3.5), (1.5, 2.7)),
    "bookshelf": Kind(("bookshelf", "bookcase"), (0.4, 4.5), (0.6, 2.8)),
    "trash bin": Kind(("trash can", "wastebasket"), (0.18, 0.7), (0.2, 1.15), prior=1.4),
    "toilet": Kind(("toilet",), (0.45, 0.85), (0.38, 1.0), prior=0.8),
    "bathtub": Kind(("bathtub",), (1.2, 2.0), (0.35, 0.75)),
    "stove": Kind(("stove",), (0.45, 1.2), (0.75, 1.3)),
    "refrigerator": Kind(("refrigerator",), (0.45, 1.3), (0.8, 2.1)),
    "washer": Kind(("washing machine",), (0.5, 0.9), (0.8, 1.9)),
    "sink": Kind(("sink",), (0.3, 1.3)),
    "pillow": Kind(("pillow",), (0.3, 0.9)),
    "display": Kind(("computer monitor", "television"), (0.3, 2.0)),
    "lamp": Kind(("lamp",), (0.1, 1.0)),
    "flowerpot": Kind(("potted plant",), (0.1, 1.5)),
    "bag": Kind(("bag", "backpack", "suitcase"), (0.2, 0.9)),
}
TABLES = ("table", "desk")
LEVEL_TOPPED = (*TABLES, "cabinet", "file cabinet", "dresser", "night stand", "washer")
# Asked for so that they are not taken for furniture, and reported only to a library that has them.
DISTRACTORS = {
    "counter": Kind(("countertop",), (0.8, 6.0), (0.8, 1.3)),
    **{name: Kind((name,)) for name in ("door", "window", "curtain", "picture", "radiator")},
}


class Vocabulary:
    """Common furniture, a library's categories, and distractors: L labels in all."""

    def __init__(self, categories: Sequence[str]) -> None:
        names = sorted({canonical(category) for category in categories} - {""})
        kinds = {name: Kind((name,)) for name in names} | FURNITURE | DISTRACTORS
        self.labels, self.kinds = list(kinds), list(kinds.values())
        self.reported = {*FURNITURE, *names}
        self.tables = np.isin(self.labels, TABLES)
        self.level_topped = np.isin(self.labels, LEVEL_TOPPED)
        self.standing = np.array([kind.top != ANY for kind in self.kinds])  # on the floor
        self._limits = np.array([(kind.length, kind.top, kind.width) for kind in self.kinds])
        self._priors = np.where(self.standing, 1, VAGUE) * [kind.prior for kind in self.kinds]

    def plausibility(self, length: float, top: float, width: float) -> np.ndarray:  # (L,)
        """How well each label suits a thing of this size: about 1 at best."""
        size = np.maximum([length, top, width], ANY[0])
        nearest = size.clip(self._limits[..., 0], self._limits[..., 1])
        off = np.log(size / nearest) / np.log1p(SIZE_DOUBT)
        suits = np.exp(-(off**2) / 2)
        return self._priors * suits[:, 0] * suits[:, 1] * np.maximum(suits[:, 2], ODD_WIDTH)
