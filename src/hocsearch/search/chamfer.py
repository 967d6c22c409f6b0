"""The two-way chamfer distance (equation 1) as an objective: one of the paper's baselines."""

from dataclasses import replace

import numpy as np

from hocsearch.geometry.boxes import Box
from hocsearch.geometry.mesh import Mesh
from hocsearch.geometry.transforms import transform
from hocsearch.kernels.packing import MODEL_POINTS, pack_model
from hocsearch.search.library import Pool
from hocsearch.search.objective import PointDistance
from hocsearch.search.poses import SMALLEST


class Chamfer:
    def __init__(self, pool: Pool, points: np.ndarray) -> None:
        self.pool, self._to_model = pool, PointDistance(pool, points)
        box = Box.around(points)
        box = replace(box, size=np.maximum(box.size, SMALLEST))
        # For the way back, the object's points are stored as if they were a model's.
        samples = np.resize(box.local(points) / box.size, (MODEL_POINTS, 3))
        arrays = pack_model(Mesh(samples[:3], np.array([[0, 1, 2]])), samples, box.size)
        self._as_pool = replace(pool, shards=[arrays], models=pool.device.hold_models([arrays]))
        self._pose = box.matrix[None]

    def losses(self, models: np.ndarray, poses: np.ndarray) -> np.ndarray:
        back = [
            PointDistance(self._as_pool, transform(pose, self.pool.samples(model)), True).losses(
                np.zeros(1, dtype=int), self._pose
            )[0]
            for model, pose in zip(models, poses, strict=True)
        ]
        return self._to_model.losses(models, poses) + back
