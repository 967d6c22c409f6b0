"""The pieces of surface that objects are put together from, and which of them touch."""

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import connected_components
from scipy.spatial import cKDTree

from hocsearch.detect.room import Room, cells_of
from hocsearch.geometry.boxes import Box, tightest_box
from hocsearch.geometry.grid import means
from hocsearch.objects.surface import LEVEL

SPACING = 0.045  # metres between the samples that stand for a piece
TOUCH = 0.07  # metres between two samples, within which their pieces are joined
SLAB = 0.04  # metres of height within which level pieces are one table top
LEAST_TOP = 0.08  # square metres
LARGE, CRUMB = 0.6, 0.1  # shares of the largest level surface, and of a top's largest piece
OVERHANG = 0.06  # metres by which a table's frame may lie outside its top
FEW = 400  # samples that are enough to measure a box


class Pieces:
    """The room's patches, less floor and walls. There are P pieces and S samples."""

    def __init__(self, room: Room) -> None:
        loose = np.flatnonzero(room.loose)
        points, areas = room.mesh.vertices[loose], room.patches.areas[loose] + 1e-9
        piece = np.unique(room.patches.patch[loose], return_inverse=True)[1]
        cell = cells_of(points, SPACING)
        keys, sample = np.unique(piece * len(loose) + cell, return_inverse=True)
        self.of_node = np.full(len(room.loose), -1)  # (N,) -1 = floor or wall
        self.of_node[loose] = piece
        of_sample = keys // len(loose)  # (S,) sorted
        self.samples, self.weights = means(sample, points), np.bincount(sample, areas)
        self.areas, self.centers = np.bincount(piece, areas), means(piece, points)
        self._heights = means(piece, room.height[loose, None])[:, 0]  # above the floor
        self._level = means(piece, np.abs(room.patches.normals[loose, 2:]))[:, 0] > LEVEL
        self._starts = np.searchsorted(of_sample, np.arange(len(self.areas) + 1))
        self._tree = cKDTree(self.centers)
        close = of_sample[cKDTree(self.samples).query_pairs(TOUCH, output_type="ndarray")]
        meshed = self.of_node[room.patches.edges]
        pairs = np.vstack([close, meshed[(meshed >= 0).all(axis=1)]])
        pairs = pairs[pairs[:, 0] != pairs[:, 1]]
        contacts = csr_array((np.ones(len(pairs)), tuple(pairs.T)), shape=(len(self.areas),) * 2)
        self._contacts = contacts + contacts.T  # (P, P) nonzero where they touch

    def around(self, center: np.ndarray, radius: float) -> np.ndarray:
        return np.array(self._tree.query_ball_point(center, radius, return_sorted=True), int)

    def samples_of(self, pieces: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The indices of their samples, and where each piece's begin among those."""
        counts = self._starts[pieces + 1] - self._starts[pieces]
        starts = np.cumsum(counts) - counts
        return np.arange(counts.sum()) + np.repeat(self._starts[pieces] - starts, counts), starts

    def points_of(self, pieces: np.ndarray) -> np.ndarray:  # (K, 3)
        return self.samples[self.samples_of(pieces)[0]]

    def groups(self, pieces: np.ndarray) -> np.ndarray:
        """For each of these pieces, the number of the connected group that it is in among them."""
        return connected_components(self._contacts[pieces][:, pieces], directed=False)[1]

    def middle(self, pieces: np.ndarray) -> np.ndarray:  # (3,)
        return np.average(self.centers[pieces], axis=0, weights=self.areas[pieces])

    def box_of(self, pieces: np.ndarray) -> Box:
        points = self.points_of(pieces)
        return tightest_box(points[:: len(points) // FEW + 1])

    def size_of(self, pieces: np.ndarray) -> tuple[float, float, float]:
        """The length of their footprint, their top's height above the floor, and their width."""
        box = self.box_of(pieces)
        floor = np.mean(self.centers[pieces, 2] - self._heights[pieces])
        return box.size[:2].max(), box.center[2] + box.size[2] / 2 - floor, box.size[:2].min()

    def top_of(self, pieces: np.ndarray) -> np.ndarray:
        """The highest large level surface among them. Perhaps nothing."""
        level = pieces[self._level[pieces]]
        together = np.abs(self.centers[level, 2, None] - self.centers[level, 2]) < SLAB
        areas = together @ self.areas[level]
        if areas.max(initial=0) < LEAST_TOP:
            return pieces[:0]
        top = level[together[np.argmax(self._heights[level] * (areas > LARGE * areas.max()))]]
        return top[self.areas[top] > CRUMB * self.areas[top].max()]

    def spread_of(self, top: np.ndarray, free: np.ndarray) -> np.ndarray:  # (P,) bool
        """The free level pieces into which a top goes on, perhaps under the things on it."""
        rise = self.centers[:, 2] - self.middle(top)[2]
        near = np.union1d(top, np.flatnonzero((rise > -SLAB) & (rise < 2 * SLAB)))
        group = self.groups(near)
        joined = near[np.isin(group, group[np.isin(near, top)])]
        return joined[free[joined] & self._level[joined] & (rise[joined] < SLAB)]

    def under_top(self, pieces: np.ndarray) -> np.ndarray:
        """That surface, and what lies under it."""
        if not len(top := self.top_of(pieces)):
            return top
        box = self.box_of(top)
        within = np.abs(box.local(self.centers[pieces])[:, :2]) < box.size[:2] / 2 + OVERHANG
        below = self.centers[pieces, 2] < box.center[2] + SLAB
        return np.union1d(top, pieces[within.all(axis=1) & below])

    def group_means(self, pieces: np.ndarray, group: np.ndarray, values: np.ndarray) -> np.ndarray:
        """For each piece, the mean of its group's values by area."""
        areas = self.areas[pieces]
        return (np.bincount(group, areas * values) / np.bincount(group, areas))[group]

    def share_in(self, pieces: np.ndarray, box: Box, margin: float) -> np.ndarray:
        """How much of each piece lies over or under a box, or in it."""
        samples, starts = self.samples_of(pieces)
        within = np.abs(box.local(self.samples[samples])[:, :2]) < box.size[:2] / 2 + margin
        return (
            np.add.reduceat(self.weights[samples] * within.all(axis=1), starts) / self.areas[pieces]
        )
