"""The body behind an object of which only one side was scanned.

Nothing in the objective asks for depth that no camera saw, and a virtual camera that looks through
the unscanned body even objects to it.
"""

from dataclasses import dataclass

import numpy as np

from hocsearch.geometry.boxes import STRAYS, Box, quantiles, tightest_box
from hocsearch.geometry.transforms import yaw_rotation

BULK = 0.1, 0.9  # quantiles between which the points' thickness is taken
THICKEST, FLAT = 0.12, 0.22  # of a facade: metres, and the share of its width and its usual depth
UNSEEN = 0.3  # metres, and half the way, that a cabinet's points must stop short of its wall
HIDDEN = 0.35  # of its height; if more is missing below, the body may as well be in front of it
ONE_SIDED = 0.15  # least mean cosine between its normal and the cameras
SQUARE = 0.9  # least cosine between its normal and that of a wall behind it
SHALLOW, DEEP = 0.5, 0.78  # metres: the most that is presumed with no wall behind it, and with one
MARGIN = 0.02  # metres of shadow beside and above its points


@dataclass(frozen=True)
class Facade:
    normal: np.ndarray  # (2,) towards the cameras
    back: np.ndarray  # (N, 3) some of its points, moved back to where its body reaches at least
    shadow: Box  # as far as its body may reach


def find_facade(
    points: np.ndarray,  # (N, 3)
    base: float,  # height of the object's underside
    walls: np.ndarray,  # (K, 3) as a target has them
    toward: np.ndarray,  # (2,) the mean of the unit directions to the cameras
    usual: float,  # depth over height of the library's models
    built_in: bool,  # whether its kind stands against walls
) -> Facade | None:
    """None if the scan shows how deep the object is."""
    box, top = tightest_box(points), points[:, 2].max()
    normal = box.rotation[:2, box.size[:2].argmin()]
    normal = normal * np.copysign(1, normal @ toward)
    behind = walls[walls[:, :2] @ normal > SQUARE]
    depths = quantiles(behind[:, :2] @ points[:, :2].T, BULK[1]) + behind[:, 2]
    room = depths.min(initial=np.inf)
    if built_in and room < DEEP:
        normal, least = behind[depths.argmin(), :2], room
        limit = max(room - max(room / 2, UNSEEN), FLAT * room)
    elif box.size[2] > (1 - HIDDEN) * (top - base) and normal @ toward > ONE_SIDED:
        least = min(usual * (top - base), SHALLOW, room)
        limit = min(FLAT * min(usual * (top - base), box.size[:2].max()), THICKEST)
    else:
        return None
    turn = yaw_rotation(np.arctan2(normal[1], normal[0]))
    ahead, across = turn.T[:2] @ points.T
    rear, front = quantiles(ahead[None], BULK)[:, 0]
    if front - rear > limit:
        return None
    back = points[::8] + np.outer(front - least - ahead[::8], turn[:, 0])
    left, right = quantiles(across[None], [STRAYS, 1 - STRAYS])[:, 0]
    low = np.array([front - min(room, DEEP), left - MARGIN, base])
    high = np.array([front, right + MARGIN, top + MARGIN])
    return Facade(normal, back, Box(turn @ (low + high) / 2, turn, high - low))
