"""How badly a placed model agrees with the scan."""

from typing import NamedTuple

import numpy as np

from hocsearch.geometry.nearest import neighbours
from hocsearch.library.sizes import oddness
from hocsearch.scene.evidence import Evidence, Placement, peers
from hocsearch.search.poses import sizes

PROBES = 1000
NEAR, FAR = 0.02, 0.04  # of the model's diagonal
FEW_PEERS = 8  # models of a category, below which they say nothing of its proportions
SPREAD = 0.15  # added to the deviation of their log proportions


class Misfit(NamedTuple):
    unexplained: float  # share of the object's points that are far from the model
    intruding: float  # share of the model's surface that is off the scan, in space seen empty
    intruding_far: float  # and far off both it and all else that the sensor measured
    refuted: float  # share that intrudes, of the surface that was either seen or seen through
    stretch: float  # log ratio of the largest of its three scales to the smallest
    oddness: float  # see `sizes.oddness`
    atypical: float  # deviations by which its proportions miss those of its category's models


def misfit_of(evidence: Evidence, placed: Placement) -> Misfit:
    size, pool = sizes(placed.pose[None])[0], evidence.pool
    diagonal, surface = np.linalg.norm(size), evidence.surface(placed)
    probes, sensed = surface[:PROBES], neighbours(evidence.small_views.unmeshed())
    off_model, off_scan, off_sensor = (
        tree.query(points, distance_upper_bound=FAR * diagonal)[0] / diagonal
        for tree, points in (
            (neighbours(surface), evidence.points[:PROBES]),
            (evidence.cloud, probes),
            (sensed, probes),
        )
    )
    empty, off_both = evidence.seen_empty(probes), np.minimum(off_scan, off_sensor)
    refuted = int(np.count_nonzero(empty & (off_both > NEAR)))
    return Misfit(
        float(np.isinf(off_model).mean()),
        float(np.mean(empty & (off_scan > NEAR))),
        float(np.mean(empty & (off_both > FAR))),
        refuted / max(refuted + int(np.count_nonzero(off_both <= NEAR)), 1),
        float(np.ptp(np.log(size / pool.proportions[placed.model]))),
        oddness(pool.categories[placed.model], size),
        _atypical(size, pool.proportions[peers(pool, placed.model)]),
    )


def _atypical(size: np.ndarray, others: np.ndarray) -> float:  # (3,), (N, 3)
    if len(others) < FEW_PEERS:
        return 0.0
    usual = np.log(others[:, :2] / others[:, 2:])
    off = np.log(size[:2] / size[2]) - np.median(usual, axis=0)
    return float(np.abs(off / (usual.std(axis=0) + SPREAD)).max())
