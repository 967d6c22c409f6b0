"""The size on which an object's good fits agree.

The parts that a model has and the object lacks, such as arms or a wider base, bias its size. They
differ from model to model, so the mean of many fits is nearer the truth than the best one is.
"""

from dataclasses import replace

import numpy as np

from hocsearch.geometry.boxes import Box
from hocsearch.search.fits import Fits
from hocsearch.search.poses import sizes
from hocsearch.search.prior import UNIT_COST

AS_WELL = 0.15  # share of the best loss over which a fit's weight falls by a factor of e
PARALLEL = 0.9  # least cosine with the best fit's heading
SPREAD = 0.03  # standard deviation of the log of a size


def consensus_of(fits: Fits) -> Box:
    """The best fit's box, at the mean size of all that fit about as well at its heading."""
    best, size = fits.best(1), sizes(fits.poses)
    box = Box.from_matrix(best.poses[0])
    weights = np.exp((best.losses - fits.losses) / (AS_WELL * best.losses + 1e-9))
    weights *= fits.poses[:, :3, 0] @ box.rotation[:, 0] > PARALLEL * size[:, 0]
    return replace(box, size=weights @ size / weights.sum())


def dissent(consensus: Box, poses: np.ndarray) -> np.ndarray:  # (N,) losses
    spans = np.linalg.norm(consensus.rotation.T @ poses[:, :3, :3], axis=2)
    return UNIT_COST * ((np.log(spans / consensus.size) / SPREAD) ** 2).sum(axis=1)
