"""A scan in tiles of its floor plan, so that an object costs as much in a hall as in a room."""

from functools import cache, cached_property

import numpy as np

from hocsearch.geometry.boxes import UNIT_CORNERS, Box
from hocsearch.geometry.mesh import Mesh
from hocsearch.kernels.render import Renderer, depth_of

SIDE = 2.0  # metres
TILES = 256  # along each axis, so that NumPy sorts by counting; the grid then repeats


class Tiles:
    """Faces, or single points, each in the tile of its first corner. Threads may share it."""

    def __init__(self, points: np.ndarray, corners: np.ndarray) -> None:  # (N, 3), (F, K) indices
        x, y = (np.floor(axis / SIDE).astype(np.int64) % TILES for axis in points.T[:2])
        place = (x * TILES + y)[corners[:, 0]]
        counts = np.bincount(place)
        self._tile = (np.cumsum(counts > 0) - 1).astype(np.uint16)[place]
        order = np.argsort(self._tile, kind="stable")
        starts = (np.cumsum(counts) - counts)[counts > 0]
        self.members = np.split(order, starts[1:])
        used = corners.take(order, axis=0).ravel()
        ends = [
            [end.reduceat(values, starts * corners.shape[1]) for end in (np.minimum, np.maximum)]
            for values in (axis[used] for axis in points.T)
        ]
        self._low, self._high = np.transpose(ends, (1, 2, 0))  # (tiles, 3) of all their corners

    def touching(self, box: Box, margin: float | np.ndarray = 0.0) -> np.ndarray:  # (tiles,) bool
        reach = np.abs(box.rotation) @ (box.size / 2 + margin) + 1e-3
        return ((self._low <= box.center + reach) & (self._high >= box.center - reach)).all(axis=1)

    def members_of(self, tiles: np.ndarray) -> np.ndarray:  # (tiles,) bool -> ascending indices
        chosen = [self.members[tile] for tile in np.flatnonzero(tiles)]
        return np.sort(np.concatenate([np.empty(0, np.intp), *chosen]), kind="stable")

    def near(self, box: Box, margin: float | np.ndarray = 0.0) -> np.ndarray:
        """All that reach to within `margin` of a box, and some others."""
        return self.members_of(self.touching(box, margin))

    def in_view(self, pixel_from_scan: np.ndarray, shape: tuple[int, int]) -> np.ndarray:
        """Whether each tile may show in a camera's image."""
        x, y, z = np.moveaxis(
            self._corners @ pixel_from_scan[:, :3].T + pixel_from_scan[:, 3], 2, 0
        )
        sides = np.stack([z, x + z, y + z, shape[1] * z - x, shape[0] * z - y])
        return np.logical_and.reduce((sides >= 0).any(axis=2))

    @cached_property
    def _corners(self) -> np.ndarray:  # (tiles, 8, 3)
        return np.where(UNIT_CORNERS < 0, self._low[:, None], self._high[:, None])


class TiledPoints(Tiles):
    def __init__(self, points: np.ndarray) -> None:
        super().__init__(points, np.arange(len(points))[:, None])
        self.points = points

    def within(self, box: Box, margin: float | np.ndarray) -> np.ndarray:  # ascending indices
        near = self.near(box, margin)
        return near[box.contains(self.points.take(near, axis=0), margin)]


class TiledMesh(Tiles):
    def __init__(self, mesh: Mesh) -> None:
        super().__init__(mesh.vertices, mesh.faces)
        self.mesh = mesh
        self._renderer = cache(lambda tile: Renderer(self.part(self.members[tile])))

    def faces_of(self, vertices: np.ndarray) -> np.ndarray:  # ascending indices
        """The faces that have most of their corners among these vertices."""
        if not len(vertices):
            return np.empty(0, np.intp)
        near = self.near(Box.around(self.mesh.vertices[vertices]))
        member = np.zeros(len(self.mesh.vertices), dtype=np.uint8)
        member[vertices] = 1
        a, b, c = member[self.mesh.faces.take(near, axis=0)].T
        return near[a + b + c >= 2]

    def part(self, faces: np.ndarray) -> Mesh:
        return self.mesh._replace(faces=self.mesh.faces.take(faces, axis=0))

    def surface_of(self, vertices: np.ndarray) -> Mesh:
        return self.part(self.faces_of(vertices))

    def depths(
        self,
        tiles: np.ndarray,  # (tiles,) bool: those to draw
        without: np.ndarray,  # faces to leave out
        pixel_from_scan: np.ndarray,  # (V, 3, 4)
        shape: tuple[int, int],
    ) -> np.ndarray:  # (V, H, W) float32 metres; 0 = empty
        cut = np.bincount(self._tile[without], minlength=len(tiles)) > 0
        faces = self.members_of(cut)
        rest = Renderer(self.part(faces[~np.isin(faces, without)]))
        images = []
        for matrix in pixel_from_scan:
            whole = np.flatnonzero(tiles & ~cut & self.in_view(matrix, shape))
            images.append(depth_of([rest, *map(self._renderer, whole)], matrix, shape))
        return np.array(images)
