"""What the scene stage knows of one object. Nothing is rendered for a result that is stored."""

import copy
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from threading import Semaphore
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from hocsearch import store
from hocsearch.alignments import Alternative, Matrix
from hocsearch.errors import InputError
from hocsearch.geometry.nearest import neighbours
from hocsearch.geometry.transforms import transform
from hocsearch.lazy import unshared_property
from hocsearch.library.categories import UNCATEGORIZED
from hocsearch.library.sizes import oddness
from hocsearch.objects.types import Target
from hocsearch.objects.views import Observation, Views, object_points, observe
from hocsearch.scan.types import Scan
from hocsearch.search.keys import scene_key, target_key
from hocsearch.search.library import Library, Pool
from hocsearch.search.poses import sizes
from hocsearch.search.problem import Level, Problem
from hocsearch.search.refine import Refiner
from hocsearch.settings import RefineSettings, SearchSettings

if TYPE_CHECKING:
    from scipy.spatial import KDTree

PIXELS = 96  # along the longer side of the views that are held, so that a hall's fit in memory
SKETCH = Level(1, None, 256)  # the objective on those views
SEEN_THROUGH = 0.04  # metres by which a ray must pass a point to show that nothing is there
WITNESSES = 2  # views that must agree on that
OPEN_WALL = 0.3  # share of a wall that they must pass for it to be none
PEERS = 50  # models that stand for a category
ODD_LOSS, MOST_ODD_LOSS = 2.0, 0.25  # shares of a loss: per unit of oddness, and at most


class Placement(NamedTuple):
    model: int  # its number in the object's pool
    pose: np.ndarray  # (4, 4) scan_from_unit

    @property
    def batch(self) -> tuple[np.ndarray, np.ndarray]:
        """As objectives take their candidates."""
        return np.array([self.model]), self.pose[None]


@dataclass
class Context:
    """What all objects of a scan share."""

    library: Library
    scan: Scan
    search: SearchSettings
    refine: RefineSettings
    only: Sequence[str] | None  # names of the models that a search may choose; None for all
    holds: Semaphore = field(default_factory=lambda: Semaphore(0))  # observations yet to be kept

    @cached_property
    def key(self) -> str:
        code = store.code_of("scene/revise.py")
        return store.key(scene_key(self.scan, self.search, self.refine, self.only), code)


@dataclass(eq=False)
class Evidence:
    context: Context
    target: Target
    category: str | None  # of the pool that holds its model
    _held: Observation | None = field(default=None, init=False)

    @property
    def pool(self) -> Pool:
        return self.context.library.pool(self.category)

    @property
    def vouched(self) -> bool:
        """Whether a label names its kind, and the library has a category for that."""
        return self.target.category not in (None, UNCATEGORIZED)

    @unshared_property
    def key(self) -> str:
        own = target_key(self.target, self.context.library, self.category)
        return store.key(self.context.key, own)

    @unshared_property
    def points(self) -> np.ndarray:  # (N, 3) in an order of which any first part is an even spread
        seen = self._held
        return shuffled(seen.points if seen else object_points(self.context.scan, self.target))

    @unshared_property
    def cloud(self) -> "KDTree":
        return neighbours(self.points)

    @unshared_property
    def rim(self) -> "KDTree":
        """The middles of the edges at which its scanned surface ends."""
        vertices, faces = self.context.scan.tiles.surface_of(self.target.vertices)
        middles = (vertices[faces] + vertices[np.roll(faces, 1, axis=1)]) / 2
        middles = middles.reshape(-1, 3).astype(np.float64)
        # Edges are told apart by position, since a file may give each face its own corners.
        _, first, counts = np.unique(middles @ [1, np.e, np.pi], True, return_counts=True)
        return neighbours(middles[first[counts == 1]])

    @unshared_property
    def walls(self) -> np.ndarray:  # (K, 3)
        """The target's, less the planes of other furniture that end before they reach it."""
        walls = self.target.walls
        return walls[remembered(_are_solid, self)] if len(walls) else walls

    @unshared_property
    def small_views(self) -> Views:
        return self.shrunk(self.observation().views)

    def shrunk(self, views: Views) -> Views:
        step = max(max(self.target.cameras.shape) // PIXELS, 1)
        return copy.deepcopy(views.thinned(step))

    @unshared_property
    def sketch(self) -> Problem:
        """The search's problem, on the small views."""
        return self.problem(Observation(self.small_views, self.points))

    def observation(self) -> Observation:
        seen = self._held or observe(self.context.scan, self.target)
        if not self._held and self.context.holds.acquire(blocking=False):
            self._held = seen
        return seen

    def problem(self, seen: Observation) -> Problem:
        return Problem(self.pool, self.target, seen, self.context.search, self.context.refine)

    def losses(self, options: Sequence[Placement]) -> np.ndarray:
        """Approximate ones, with the search's prior."""
        models, poses = map(np.array, zip(*options, strict=True))
        return Refiner(self.sketch).guided(SKETCH).losses(models, poses)

    @unshared_property
    def _clear_to(self) -> np.ndarray:
        """The least depth of the four pixels round each corner: outlines prove nothing."""
        depth = self.sketch.guiding_views.scan
        depth = np.minimum(depth[:, 1:], depth[:, :-1])
        return np.minimum(depth[:, :, 1:], depth[:, :, :-1])

    def seen_empty(self, points: np.ndarray) -> np.ndarray:  # (N, 3) -> (N,) bool
        views = self.sketch.guiding_views
        pixels = points @ views.pixel_from_scan[..., :3].mT + views.pixel_from_scan[:, None, :, 3]
        depth = np.maximum(pixels[..., 2], 1e-3)
        x, y = np.floor(np.moveaxis(pixels[..., :2], -1, 0) / depth).astype(int)
        count, height, width = self._clear_to.shape
        inside = (pixels[..., 2] > 0) & (x >= 0) & (x < width) & (y >= 0) & (y < height)
        behind = self._clear_to[np.arange(count)[:, None], y * inside, x * inside] - depth
        return (inside & (behind > SEEN_THROUGH)).sum(axis=0) >= min(WITNESSES, count)

    def surface(self, placed: Placement) -> np.ndarray:  # (N, 3) in the order of `points`
        return transform(placed.pose, shuffled(self.pool.samples(placed.model)))

    def present(self, options: Sequence[Placement]) -> list[Placement]:
        """Less those whose files have left the library since it was prepared."""
        gone = self.context.library.missing(self.pool.names[one.model] for one in options)
        return [one for one in options if self.pool.names[one.model] not in gone]

    def placement(self, name: str, scan_from_model: Matrix) -> Placement:
        """From the terms of `alignments.json`."""
        if name not in self.pool.names:
            raise InputError(f"The library has no model {name!r}. Run the search again.")
        model = self.pool.names.index(name)
        scan_from_file = np.linalg.inv(self.context.scan.file_from_scan)
        model_from_unit = np.linalg.inv(self.pool.unit_from_file[model])
        return Placement(model, scan_from_file @ scan_from_model @ model_from_unit)

    def result(self, placed: Placement, loss: float) -> Alternative:
        """And back to those terms."""
        file_from_unit = self.context.scan.file_from_scan @ placed.pose
        matrix = file_from_unit @ self.pool.unit_from_file[placed.model]
        return Alternative(self.pool.names[placed.model], matrix.tolist(), loss)


def best_of(evidence: Evidence, options: Sequence[Placement]) -> int:
    """Where the category is open, a size that a model's kind never has counts against it."""
    losses, kinds = evidence.losses(options), evidence.pool.categories
    if evidence.target.category is None:
        odd = [oddness(kinds[model], sizes(pose[None])[0]) for model, pose in options]
        losses *= 1 + np.minimum(ODD_LOSS * np.array(odd), MOST_ODD_LOSS)
    return int(losses.argmin())


def rises(evidence: Evidence, before: Placement, options: Sequence[Placement]) -> list[float]:
    """How much worse than `before` each one fits."""
    losses = evidence.losses([before, *options])
    return (losses[1:] - losses[0]).tolist()


def _are_solid(evidence: Evidence) -> list[bool]:
    """For each wall, whether the cameras failed to see through it, abreast of the object."""
    box, solid = evidence.target.box, []
    spots = transform(box.matrix, np.random.default_rng(0).uniform(-0.5, 0.5, (256, 3)))
    for *normal, offset in evidence.target.walls:
        behind = spots - np.outer(spots[:, :2] @ normal + offset + SEEN_THROUGH, [*normal, 0])
        solid.append(bool(evidence.seen_empty(behind).mean() < OPEN_WALL))
    return solid


def peers(pool: Pool, model: int) -> np.ndarray:
    return pool.peers(pool.categories[model], PEERS)


def remembered(work: Callable[..., Any], *arguments: Any) -> Any:
    """`work(*arguments)` as JSON holds it, from the store if it was done before."""
    identity = work.__name__, _identity(arguments)
    return store.remembered("scenes", identity, lambda: work(*arguments))


def _identity(value: Any) -> Any:
    if isinstance(value, tuple | list):
        return [_identity(part) for part in value]
    return value.key if isinstance(value, Evidence) else store.digest(value)


def shuffled(points: np.ndarray) -> np.ndarray:
    return points[np.random.default_rng(0).permutation(len(points))]
