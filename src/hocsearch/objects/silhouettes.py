"""Silhouettes from photos in place of the scan's own, as the paper suggests for incomplete scans.

The kernels take an object's mask to be where 0 < scan < background, so a silhouette is imposed by
changing those depths.
"""

import numpy as np
from scipy.ndimage import distance_transform_edt

AHEAD = 0.02  # metres before the background at which an added pixel lies, at the least
PLAUSIBLE = 0.25  # metres from the nearest scanned part within which the sensor saw the object


def follow_silhouette(
    silhouette: np.ndarray,  # (H, W): 1 object, -1 not, 0 unknown
    scan: np.ndarray,  # (H, W) metres; this and the next two are changed in place
    background: np.ndarray,
    sensor: np.ndarray,
) -> None:
    """A part that the scan lacks gets the sensor's depth, or else that of the nearest part."""
    mask = (scan > 0) & (scan < background)
    if not mask.any():
        return
    nearest = scan[
        tuple(distance_transform_edt(~mask, return_distances=False, return_indices=True))
    ]
    depth = np.where((sensor > 0) & (np.abs(sensor - nearest) < PLAUSIBLE), sensor, nearest)
    unoccluded = background > np.maximum(nearest - PLAUSIBLE, AHEAD)
    added, removed = (silhouette > 0) & ~mask & unoccluded, (silhouette < 0) & mask
    scan[added] = sensor[added] = np.minimum(depth, background - AHEAD)[added]
    background[removed] = scan[removed]
