"""GOLD (the paper's section 9): a Gaussian of the local features of face-orientation images.

SURF is patented and not in OpenCV's wheels. The nearest free descriptor is KAZE's: M-SURF, the same
sums of gradients over 4 x 4 cells, at Hessian keypoints of a nonlinear scale space.
"""

from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from hocsearch import store
from hocsearch.geometry.mesh import area_vectors
from hocsearch.progress import with_progress
from hocsearch.retrieval.directions import octahedron
from hocsearch.retrieval.types import Query, Ranker, Ranking, Task
from hocsearch.retrieval.views import WHITE, Figure, render


class Sizes(NamedTuple):
    levels: int  # of the octahedron's subdivision
    pixels: int
    length: int  # of a local feature: 64 or 128
    octaves: int  # and as many levels in each


SIZES = {"paper": Sizes(2, 300, 128, 4), "small": Sizes(1, 96, 64, 2)}
THRESHOLD = 1e-4  # of a keypoint's response; untextured shapes have few above OpenCV's 1e-3
FLOOR = 1e-3  # added to a covariance's eigenvalues, so that it has a logarithm


def build(task: Task) -> Ranker:
    sizes, gallery = SIZES[task.preset], task.gallery
    directions = octahedron(sizes.levels)

    def write(path: Path) -> None:
        shape = len(gallery), len(directions), sizes.length * (sizes.length + 3) // 2
        rows = np.lib.format.open_memmap(path, "w+", np.float32, shape)

        def fill(model: int) -> None:
            rows[model] = _describe(Figure.of(gallery.mesh(model)), directions, sizes)

        with ThreadPoolExecutor(task.threads) as workers:
            done = workers.map(fill, range(len(gallery)))
            list(with_progress(done, len(gallery), "Described {} models"))
        rows.flush()

    cv2.setNumThreads(0)
    key = store.key(gallery.digest, sizes, store.code_of("retrieval/systems/gold.py"))
    targets = np.load(store.fetch("retrieval", f"{key}.npy", write), mmap_mode="r")

    def rank(query: Query) -> Ranking:
        figure = Figure.of(query.mesh, normals=query.normals)
        facing = area_vectors(figure.mesh).sum(axis=0, dtype=float) + 1e-9  # Closed ones sum to 0.
        own = _describe(figure, facing[None] / np.linalg.norm(facing), sizes)[0]
        return Ranking.by(np.sqrt((2 - 2 * (targets @ own).max(axis=1)).clip(0)))

    return rank


def _describe(figure: Figure, directions: np.ndarray, sizes: Sizes) -> np.ndarray:  # (V, G)
    """A pixel shows the squared cosine between its face's normal and the view, as in PANORAMA."""
    images = WHITE * np.square(render(figure, directions, sizes.pixels).normals()[..., 2])
    kaze = cv2.KAZE.create(sizes.length == 128, False, THRESHOLD, sizes.octaves, sizes.octaves)
    found = (kaze.detectAndCompute(image, None)[1] for image in images.astype(np.uint8))
    return np.array([gold(np.zeros((1, sizes.length)) if f is None else f) for f in found])


def gold(features: np.ndarray) -> np.ndarray:  # (N, D) -> (D + D (D + 1) / 2,) float32
    """The mean, and the covariance mapped to its tangent space; power and L2 normalised."""
    mean = features.mean(axis=0)
    _, spreads, axes = np.linalg.svd(features - mean, full_matrices=False)
    # This is log(C + FLOOR I) less log(FLOOR) I, a constant that would drown the rest.
    logarithm = axes.T * np.log1p(spreads**2 / max(len(features) - 1, 1) / FLOOR) @ axes
    row, column = np.triu_indices(len(mean))
    vector = np.append(mean, logarithm[row, column] * np.where(row == column, 1, np.sqrt(2)))
    vector = np.sign(vector) * np.sqrt(np.abs(vector))
    return (vector / max(np.linalg.norm(vector), 1e-12)).astype(np.float32)
