"""A voxel copy of what surrounds an object: what hides it, and where there is room to stand."""

import numpy as np

from hocsearch.kernels.jit import kernel

VOXEL = 0.05  # metres
REACH = np.array([6.0, 6.0, 3.0])  # metres from an object within which cameras are considered
SKIN = 0.1  # metres of a sight line, next to the object, that nothing can block
CLOSEST = 0.3  # metres; a depth sensor measures nothing nearer
BODY = np.array([-0.1, 0.3, 1.8])  # metres above the floor of a person's soles, knees and head
UNSCANNED_FLOOR = 0.8  # metres; whoever scans a room seldom scans the spot they stand on


class Obstacles:
    def __init__(self, center: np.ndarray, surroundings: np.ndarray, own: np.ndarray) -> None:
        """Both (N, 3) point sets are surface samples; the first includes the object's."""
        self._origin = center - REACH
        self._shape = np.rint(2 * REACH / VOXEL).astype(np.int64)
        self._filled = np.zeros(self._shape, dtype=np.bool_)
        _mark(self._filled, surroundings, self._origin, 0, True)
        self._blocking = self._filled.copy()
        _mark(self._blocking, np.ascontiguousarray(own, np.float64), self._origin, 1, False)

    def can_stand(self, places: np.ndarray, ground: float) -> np.ndarray:  # (N, 2) -> (N,) bool
        """Whether there is room for a person, on scanned floor or a few clear steps from it."""
        sole, knee, head = np.maximum((ground + BODY - self._origin[2]) / VOXEL, 0).astype(int)
        blocked = _grown(_grown(self._filled[:, :, knee:head].max(axis=2, initial=False)))
        reached = self._filled[:, :, sole:knee].any(axis=2) & ~blocked
        for _ in range(int(UNSCANNED_FLOOR / VOXEL)):
            reached = _grown(reached) & ~blocked
        cells = ((places - self._origin[:2]) / VOXEL).astype(int)
        return reached[tuple(np.clip(cells, 0, self._shape[:2] - 1).T)]

    def visible(
        self,
        points: np.ndarray,  # (N, 3)
        scan_from_camera: np.ndarray,  # (C, 4, 4)
        intrinsics: np.ndarray,  # (C, 4)
        shape: tuple[int, int],
    ) -> np.ndarray:  # (C, N) bool: in the image, and hidden by nothing but the object itself
        eyes = scan_from_camera[:, :3, 3]
        x, y, z = np.moveaxis((points - eyes[:, None]) @ scan_from_camera[:, :3, :3], -1, 0)
        fx, fy, cx, cy = intrinsics.T[..., None]
        across, down = fx * x + cx * z, fy * y + cy * z
        seen = (z > CLOSEST) & (across >= 0) & (across < shape[1] * z)
        seen &= (down >= 0) & (down < shape[0] * z)
        seen &= (np.abs(eyes - self._origin - REACH) < REACH).all(axis=1)[:, None]
        starts, ends = (np.array((a - self._origin) / VOXEL, order="C") for a in (points, eyes))
        _trace(self._blocking, starts, ends, seen)
        return seen


def _grown(plan: np.ndarray) -> np.ndarray:
    padded = np.pad(plan, 1)
    return plan | padded[2:, 1:-1] | padded[:-2, 1:-1] | padded[1:-1, 2:] | padded[1:-1, :-2]


@kernel
def _mark(grid: np.ndarray, points: np.ndarray, origin: np.ndarray, ring: int, value: bool) -> None:
    """Set each point's voxel, and `ring` voxels around it."""
    for n in range(len(points)):
        x = int((points[n, 0] - origin[0]) / VOXEL)
        y = int((points[n, 1] - origin[1]) / VOXEL)
        z = int((points[n, 2] - origin[2]) / VOXEL)
        for i in range(max(x - ring, 1), min(x + ring + 1, grid.shape[0])):
            for j in range(max(y - ring, 1), min(y + ring + 1, grid.shape[1])):
                for k in range(max(z - ring, 1), min(z + ring + 1, grid.shape[2])):
                    grid[i, j, k] = value


@kernel
def _trace(grid: np.ndarray, points: np.ndarray, eyes: np.ndarray, seen: np.ndarray) -> None:
    """Clear `seen` where the line from a point to an eye, both in voxels, meets a filled one."""
    for camera in range(len(eyes)):
        for n in range(len(points)):
            if not seen[camera, n]:
                continue
            x, y, z = points[n, 0], points[n, 1], points[n, 2]
            dx, dy, dz = eyes[camera, 0] - x, eyes[camera, 1] - y, eyes[camera, 2] - z
            steps = int(1.5 * (dx * dx + dy * dy + dz * dz) ** 0.5) + 1
            for step in range(int(1.5 * SKIN / VOXEL), steps):
                share = step / steps
                i, j, k = int(x + share * dx), int(y + share * dy), int(z + share * dz)
                within = min(i, j, k) >= 0 and i < grid.shape[0] and j < grid.shape[1]
                if within and k < grid.shape[2] and grid[i, j, k]:
                    seen[camera, n] = False
                    break
