"""SBR-VC (the paper's section 8): a query's front outline against each model's typical ones."""

from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy import ndimage
from scipy.optimize import linear_sum_assignment

from hocsearch.geometry.mesh import face_areas
from hocsearch.kernels.jit import kernel
from hocsearch.retrieval.directions import half_icosahedron
from hocsearch.retrieval.types import Query, Ranker, Ranking, Task
from hocsearch.retrieval.views import Figure, render


class Sizes(NamedTuple):
    levels: int  # of the icosahedron's subdivision
    pixels: int
    points: int  # on an outline; at most 256


SIZES = {"paper": Sizes(2, 200, 100), "small": Sizes(1, 64, 32)}
RINGS = np.geomspace(1 / 8, 2, 5)  # outer radii, in mean distances between the points
SECTORS = 12
FRONT = np.array([[0.0, 0.0, 1.0]])  # along the axis of least spread
FUZZY_ROUNDS = 30


def build(task: Task) -> Ranker:
    sizes, gallery = SIZES[task.preset], task.gallery
    directions = half_icosahedron(sizes.levels)

    def survey(model: int) -> tuple[np.ndarray, np.ndarray]:
        views = render(aligned(Figure.of(gallery.mesh(model))), directions, sizes.pixels)
        return entropies(views.faces, len(views.figure.mesh.faces)), np.packbits(views.mask, -1)

    with ThreadPoolExecutor(task.threads) as workers:
        spreads, masks = zip(*workers.map(survey, range(len(gallery))), strict=True)
    moments = np.array([(entropy.mean(), entropy.std()) for entropy in spreads])
    complexity = np.sqrt(np.mean(np.square(moments / moments.max(axis=0)), axis=1))
    counts = np.ceil(complexity / 2 * len(directions)).astype(int)
    targets = [
        shape_contexts(np.unpackbits(mask[_typical(directions, entropy, count)], -1), sizes.points)
        for entropy, mask, count in zip(spreads, masks, counts, strict=True)
    ]

    def rank(query: Query) -> Ranking:
        front = render(aligned(Figure.of(query.mesh)), FRONT, sizes.pixels).mask
        own = shape_contexts(front, sizes.points)[0]
        with ThreadPoolExecutor(task.threads) as workers:
            return Ranking.by(np.array(list(workers.map(partial(matching_cost, own), targets))))

    return rank


def aligned(figure: Figure) -> Figure:
    """Continuous PCA: axes by falling spread of the surface, each towards its heavier side."""
    vertices, faces = figure.mesh
    areas = face_areas(figure.mesh)
    corners = vertices[faces] - np.average(vertices[faces].mean(axis=1), axis=0, weights=areas)
    sums = corners.sum(axis=1)
    # A triangle's second moment is its area / 12 times that of its corners and of their sum.
    terms = np.vstack([*corners.swapaxes(0, 1), sums])
    axes = np.linalg.eigh((terms.T * np.tile(areas, 4)) @ terms)[1][:, ::-1]
    axes *= np.where(areas @ (sums @ axes * np.abs(sums @ axes)) < 0, -1, 1)
    return Figure.of(figure.mesh._replace(vertices=vertices @ axes))


def entropies(faces: np.ndarray, count: int) -> np.ndarray:  # (V, S, S) -> (V,) from 0 to 1
    """Viewpoint entropy: how evenly the background and the `count` faces share each picture."""
    shares = np.array([np.bincount(view.ravel() + 1, minlength=count + 1) for view in faces])
    shares = shares / faces[0].size
    return -(shares * np.log(shares.clip(1e-12))).sum(axis=1) / np.log(count + 1)


def _typical(directions: np.ndarray, entropy: np.ndarray, count: int) -> np.ndarray:
    """The views nearest the centres that fuzzy c-means finds in their directions and entropies."""
    items = np.column_stack([directions, entropy / entropy.max()])
    centers = items[np.random.default_rng(0).choice(len(items), count, replace=False)]
    for _ in range(FUZZY_ROUNDS):
        nearness = 1 / (np.square(centers[:, None] - items).sum(axis=2) + 1e-9)
        weights = np.square(nearness / nearness.sum(axis=0))
        centers = weights @ items / weights.sum(axis=1, keepdims=True)
    return np.unique(nearness.argmax(axis=1))


def shape_contexts(masks: np.ndarray, count: int) -> np.ndarray:  # (V, count, bins) uint8
    """Where the outline's other points lie from each one, relative to its own direction."""
    contexts = np.zeros((len(masks), count, len(RINGS) + 1, SECTORS), np.uint8)
    for context, mask in zip(contexts, np.pad(masks > 0, ((0, 0), (1, 1), (1, 1))), strict=True):
        y, x = np.nonzero(mask & ~ndimage.binary_erosion(mask))
        if len(x) < 2:  # A flat model, seen edge on
            continue
        around = np.argsort(np.arctan2(y - y.mean(), x - x.mean()), kind="stable")
        y, x = (axis[around[np.arange(count) * len(around) // count]] for axis in (y, x))
        down, across = np.gradient(ndimage.gaussian_filter(mask * 1.0, len(mask) / 64))
        steps = (x + 1j * y) - (x + 1j * y)[:, None]
        angles = np.angle(steps) - np.arctan2(down[y, x], across[y, x])[:, None]
        # Half a sector's shift keeps the points of a straight edge off the border between two.
        sector = np.rint(angles / (2 * np.pi) * SECTORS).astype(int) % SECTORS
        ring = np.searchsorted(RINGS, np.abs(steps) / np.abs(steps).mean())
        point, other = np.nonzero(steps)
        np.add.at(context, (point, ring[point, other], sector[point, other]), 1)
    return contexts[:, :, :-1].reshape(len(masks), count, -1)


def matching_cost(own: np.ndarray, views: np.ndarray) -> float:  # from 0 to 1
    """The least, over the views, of the mean cost at which points pair up one to one."""
    costs = np.zeros((len(views), len(own), len(own)), np.float32)
    _chi_squared(own.astype(np.float32), np.ascontiguousarray(views.mT, np.float32), costs)
    return min(cost[linear_sum_assignment(cost)].sum() for cost in costs) / len(own) ** 2 / 2


@kernel
def _chi_squared(own: np.ndarray, views: np.ndarray, costs: np.ndarray) -> None:
    """Add (V, P, P) doubled distances from (P, bins) histograms to each view's (bins, P)."""
    for view in range(len(views)):
        for point in range(len(own)):
            for cell in range(own.shape[1]):
                a = own[point, cell]
                for other in range(len(own)):
                    b = views[view, cell, other]
                    costs[view, point, other] += (a - b) * (a - b) / (a + b + np.float32(1e-9))
