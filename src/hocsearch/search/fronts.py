"""Which way furniture faces.

The objective turns a box backwards: a model's plain back explains a flat scan, or a row of books,
better than its handles or its empty shelves do. So its front is found from its shape, and is
expected to face away from the wall and towards the cameras.
"""

from collections.abc import Callable
from functools import cache, lru_cache

import numpy as np

from hocsearch.geometry.transforms import affine, yaw_rotation
from hocsearch.kernels.packing import GRID
from hocsearch.library.categories import kind_of
from hocsearch.search.facades import DEEP
from hocsearch.search.library import Pool
from hocsearch.search.poses import BEARINGS, DIRECTIONS, SMALLEST, sizes

FRONTED = frozenset({
    "bookshelf", "cabinet", "dishwasher", "dresser", "file cabinet", "microwave", "night stand",
    "refrigerator", "stove", "vanity", "wardrobe", "washer",
})  # fmt: skip
SIDEWAYS, BACKWARDS = 0.06, 0.3  # loss for one of those kinds that shows the room its side, or back
WALLED = frozenset({"desk", "display"})  # These cost SIDEWAYS if they face a wall that they touch.
OTHER_BACKWARDS = 0.008  # for any other kind, which may well face a wall
OTHER_ROW, FRONTED_ROW, WALLED_ROW = range(3)  # of `heading_losses`
AVERTED = 0.3  # what facing away from the cameras counts against facing a wall, for the WALLED
LONG = 0.3  # log of the ratio of its sides from which a plan has a long axis
CROSSWISE = 3.0  # loss for the product of two such logs, if a model is stretched across its own
ACROSS = -0.3  # cosine of a wall's normal with the cameras, below which they stood behind it
NARROW, SQUARE = 2.2, 1.3  # times its width that it may be deep: within DEEP, and beyond
TOO_DEEP = 0.3  # the share more that is absurd
LAYERS = 8  # of the grid, behind a side, in which relief counts
DETAIL = 2.5  # what a shift of the triangles' centroid counts against relief
TAPER, STAND = 3.0, -0.1  # scales a display's taper to about 1; its screen lies above this
TRIANGLES = 256  # that stand for a model's
PEERS = 24  # models that stand for a category


def heading_losses(
    walls: np.ndarray,  # (K, 2) unit directions away from those that the object touches
    eyes: np.ndarray,  # (V, 2) unit directions to the cameras
    extents: np.ndarray,  # metres from a point to the object's end, along each of DIRECTIONS
) -> np.ndarray:  # (3, len(DIRECTIONS))
    """What it costs for its front to face each way: for other kinds, the FRONTED and the WALLED."""
    toward = eyes.mean(axis=0)
    from_walls = walls[walls @ toward > ACROSS] @ DIRECTIONS.T
    backwards = from_walls.min(axis=0, initial=0) ** 2
    depth = extents + np.roll(extents, len(extents) // 2)
    width = np.roll(depth, len(depth) // 4)
    deepest = np.clip(width * NARROW, SMALLEST, np.maximum(width * SQUARE, DEEP))
    averted = np.minimum(DIRECTIONS @ toward, 0) ** 2
    absurd = [backwards, averted, (depth / deepest - 1) / TOO_DEEP]
    seen = np.maximum(DIRECTIONS @ eyes.T, 1e-9).mean(axis=1)
    sideways = [1 - seen / seen.max()]
    if len(from_walls):
        sideways.append(1 - from_walls.max(axis=0, initial=0) ** 2)
    fronted = BACKWARDS * np.max(absurd, axis=0).clip(max=1) + SIDEWAYS * np.mean(sideways, axis=0)
    # What a screen faces is no wall if the cameras saw it from there as well.
    confirmed = np.minimum(averted / ACROSS**2, 1)
    walled = SIDEWAYS * np.maximum(backwards * confirmed, AVERTED * averted)
    return np.array([OTHER_BACKWARDS * backwards, fronted - fronted.min(), walled])


class Facing:
    """Applies `heading_losses` to placed models.

    One that fits far better backwards, as a bookcase does whose back stands in for the books, has
    still found the right box. So it competes at a small price, and is turned round afterwards.
    """

    def __init__(self, pool: Pool, headings: np.ndarray, kinds: set[str]) -> None:
        """The object's own `kinds` may say more than the library's categories do."""
        self._pool, self._headings, self._kinds = pool, headings, kinds
        self._walled = headings[0].any()
        self._front, self._custom = cache(self._find_front), cache(self._find_custom)

    def losses(self, models: np.ndarray, poses: np.ndarray) -> np.ndarray:
        return self._either_way(models, poses).min(axis=0)

    def turned(self, models: np.ndarray, poses: np.ndarray) -> np.ndarray:  # (N, 4, 4)
        """The same boxes, with each model the right way round."""
        turns = self._either_way(models, poses).argmin(axis=0)
        return poses @ affine(yaw_rotation(turns * np.pi))

    def _either_way(self, models: np.ndarray, poses: np.ndarray) -> np.ndarray:  # (2, N)
        """The losses as they stand, and turned round."""
        own = np.array([self._front(model) for model in models.tolist()])
        x, y = (poses[:, :2, :2] @ own[:, :2, None])[..., 0].T
        steps = np.rint((np.arctan2(y, x) + [[0], [np.pi]]) / BEARINGS[1]).astype(int)
        losses = self._headings[own[:, 3].astype(int), steps % len(BEARINGS)]
        # A narrow cabinet may be stretched to a wide one, since its front settles its heading.
        crosswise = _crosswise(self._pool.proportions[models], sizes(poses))
        return own[:, 2] * (losses + [[0], [SIDEWAYS]]) + crosswise * (own[:, 3] != FRONTED_ROW)

    def _find_front(self, model: int) -> list[float]:
        """Its direction in the model's x and y, how sure that is up to 1, and its kind's row."""
        category = self._pool.categories[model]
        kinds = self._kinds | {kind_of(category)}
        row = FRONTED_ROW if kinds & FRONTED else WALLED_ROW if kinds & WALLED else OTHER_ROW
        if row == OTHER_ROW and not self._walled:
            return [0, 0, 0, row]
        measure = taper if "display" in kinds else lean
        x, y = measure(self._pool, model) + self._custom(category, measure)
        direction = [np.sign(x), 0] if abs(x) > abs(y) else [0, np.sign(y)]
        return [*direction, min(max(abs(x), abs(y)), 1.0), row]

    def _find_custom(self, category: str, measure: Callable[[Pool, int], np.ndarray]) -> np.ndarray:
        """A library's models mostly face one way. If they do not, their leans cancel."""
        peers = self._pool.peers(category, PEERS).tolist()
        return np.mean([measure(self._pool, peer) for peer in peers], axis=0)


def _crosswise(own: np.ndarray, placed: np.ndarray) -> np.ndarray:  # (N, 3) sizes -> (N,) losses
    """For a model whose long side has become its short one, as a bed's has that lies across."""
    before, after = (np.log(size[:, 0] / size[:, 1]) for size in (own, placed))
    beyond = np.maximum(-np.sign(before) * after - LONG, 0)
    return CROSSWISE * np.minimum(np.abs(before), LONG) * beyond


@lru_cache(4096)  # A room's objects of one kind try much the same models.
def lean(pool: Pool, model: int) -> np.ndarray:  # (2,) about 1 long for a cabinet
    """Towards the side of a model that has the more relief and the more triangles."""
    shard, row = pool.locate(model)
    columns = shard.occupancy[row].view(np.uint32).reshape(GRID, GRID)  # a bit for each height
    inward = np.array([[side[:LAYERS], side[: -LAYERS - 1 : -1]] for side in (columns, columns.T)])
    covered = np.bitwise_count(np.bitwise_or.accumulate(inward, axis=2)).sum(axis=3) / GRID**2
    plain = covered[..., 0] + covered.mean(axis=2)
    vertices, faces = pool.mesh(model)
    corners = vertices[faces[:: len(faces) // TRIANGLES + 1].ravel(), :2]
    return plain[:, 0] - plain[:, 1] + DETAIL * corners.mean(axis=0)


@lru_cache(4096)
def taper(pool: Pool, model: int) -> np.ndarray:  # (2,) about 1 long for a monitor
    """Towards a display's screen, which is its widest part: the housing narrows behind it."""
    points = pool.samples(model)[::8]
    points = points[points[:, 2] > STAND]
    x, y, z = ((points - points.mean(axis=0)) / (points.std(axis=0) + 1e-9)).T
    outward = np.maximum(np.abs([y, x]), np.abs(z))
    return TAPER * np.mean([x, y] * outward, axis=1) / (outward.std(axis=1) + 1e-9)
