"""What is observed of one object: its points, and depth images with and without it."""

from dataclasses import dataclass, replace

import numpy as np

from hocsearch.geometry.boxes import Box
from hocsearch.geometry.mesh import Mesh, sample_surface
from hocsearch.kernels.render import Renderer, depth_of, projection
from hocsearch.objects.types import Target
from hocsearch.scan.types import Scan

POINTS = 10_000  # on the object's surface, as in the paper
SURROUNDINGS = 8.0  # metres from an object beyond which the scan is not drawn
SENSOR_NOISE = 0.03  # metres, and as much again per metre of depth
BEYOND = 0.01  # metres behind a view's farthest depth at which an empty background lies
BOX_SIDES = np.array([[0, 1, 3, 2], [4, 5, 7, 6], [0, 1, 5, 4], [2, 3, 7, 6], [1, 3, 7, 5]])
BOX_FACES = BOX_SIDES[:, [0, 1, 2, 0, 2, 3]].reshape(-1, 3)  # over a box's corners; it has no base


@dataclass(frozen=True)
class Views:
    """Depths are (V, H, W) float32 metres. The object's mask is where 0 < scan < background."""

    pixel_from_scan: np.ndarray  # (V, 3, 4) to (x z, y z, z)
    scan: np.ndarray  # the whole scan, rendered; 0 = missing
    background: np.ndarray  # the scan without the object, occluders included; never 0
    sensor: np.ndarray | None  # 0 = missing; None for virtual cameras

    @property
    def mask(self) -> np.ndarray:
        return (self.scan > 0) & (self.scan < self.background)

    def lifted(self, depth: np.ndarray, pixels: tuple[np.ndarray, ...]) -> np.ndarray:  # (N, 3)
        """The points that one of these depth images shows at (view, y, x)."""
        view, y, x = pixels
        rays = np.stack([x, y, np.ones(len(x))], axis=1) * depth[view, y, x, None]
        inverses = np.linalg.inv(self.pixel_from_scan[..., :3])[view]
        return (inverses @ (rays - self.pixel_from_scan[view, :, 3])[..., None])[..., 0]

    def unmeshed(self) -> np.ndarray:  # (N, 3)
        """What the sensor measured in front of the mesh: a phone's loses thin things."""
        if self.sensor is None:
            return np.empty((0, 3))
        nearer = (self.sensor < self.scan - 2 * SENSOR_NOISE) | (self.scan == 0)
        return self.lifted(self.sensor, np.nonzero(nearer & (self.sensor > 0)))

    def trusted(self) -> "Views":
        """Without the pixels that say nothing of the object, so that a model may cover them freely.

        Where the sensor measured nothing, the mesh shows whatever lies behind a gap in it. Where
        it saw something that the mesh lacks, that may be the object or an occluder. A virtual
        camera's empty pixels are mostly the object's own shadow, so they stay to mark its outline.
        """
        if (sensor := self.sensor) is None:
            return self
        unknown = sensor < self.scan * (1 - SENSOR_NOISE) - SENSOR_NOISE
        unknown |= (self.scan == 0) & (sensor < self.background)
        return self._cut(unknown, np.maximum(sensor * (1 - SENSOR_NOISE), np.float32(BEYOND)))

    def blind_to(self, box: Box) -> "Views":
        """With all but the object hidden in a box. A virtual camera sees through the unscanned."""
        renderer, shape = Renderer(Mesh(box.corners, BOX_FACES)), self.scan.shape[1:]
        limit = np.array([depth_of([renderer], p, shape) for p in self.pixel_from_scan])
        return self._cut((limit > 0) & (limit < self.background) & ~self.mask, limit)

    def _cut(self, pixels: np.ndarray, limit: np.ndarray) -> "Views":
        """These pixels' rays end at the limit, as on an occluder."""
        return replace(
            self,
            scan=np.where(pixels, limit, self.scan),
            background=np.where(pixels, limit, self.background),
        )

    def thinned(self, step: int, count: int | None = None) -> "Views":
        """Every `step`-th pixel of the first `count` views, which are the most diverse."""
        kept = np.s_[:count, step // 2 :: step, step // 2 :: step]
        shrink = np.array([[1, 0, -(step // 2)], [0, 1, -(step // 2)], [0, 0, step]]) / step
        return replace(
            self,
            pixel_from_scan=shrink @ self.pixel_from_scan[:count],
            scan=self.scan[kept],
            background=self.background[kept],
            sensor=None if self.sensor is None else self.sensor[kept],
        )


@dataclass(frozen=True)
class Observation:
    views: Views
    points: np.ndarray  # (POINTS, 3) uniform on the object's scanned surface


def observe(whole: Scan, target: Target) -> Observation:
    cameras, own = target.cameras, whole.tiles.faces_of(target.vertices)
    matrices = np.array(list(map(projection, cameras.camera_from_scan, cameras.intrinsics)))
    mesh = whole.tiles.part(own)
    renderer, around = Renderer(mesh), Box(target.box.center, np.eye(3), 2 * target.box.size)
    alone = np.array([depth_of([renderer], matrix, cameras.shape) for matrix in matrices])
    near = whole.tiles.touching(around, SURROUNDINGS)
    background = whole.tiles.depths(near, own, matrices, cameras.shape)
    scan = np.where((alone > 0) & ((alone < background) | (background == 0)), alone, background)
    np.copyto(background, scan.max(axis=(1, 2), keepdims=True) + BEYOND, where=background == 0)
    sensor = None if cameras.sensor is None else cameras.sensor * np.float32(0.001)
    if cameras.silhouettes is not None and sensor is not None:
        from hocsearch.objects.silhouettes import follow_silhouette  # loads SciPy

        for images in zip(cameras.silhouettes, scan, background, sensor, strict=True):
            follow_silhouette(*images)
    return Observation(Views(matrices, scan, background, sensor), _points_on(mesh))


def object_points(scan: Scan, target: Target) -> np.ndarray:  # (POINTS, 3)
    return _points_on(scan.tiles.surface_of(target.vertices))


def _points_on(own: Mesh) -> np.ndarray:
    return sample_surface(own, POINTS, np.random.default_rng(0)).astype(np.float64)
