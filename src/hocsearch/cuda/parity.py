"""A small case for every kernel, on which a GPU must agree with the CPU."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from hocsearch.errors import InputError
from hocsearch.geometry.mesh import Mesh, sample_surface
from hocsearch.geometry.transforms import affine, yaw_rotation
from hocsearch.kernels.loops import PACKET
from hocsearch.kernels.packing import GRID, MODEL_POINTS, concatenate, pack_bits, pack_model
from hocsearch.kernels.pixels import ViewArrays
from hocsearch.kernels.render import projection
from hocsearch.kernels.screening import FEATURES, PLANES, ScreenArrays

# Of the largest value that a kernel returns in that place. A pixel on an edge may fall either way,
# and a point between two samples may choose either.
TOLERANCE = 5e-3
FULL_SCALE = 16  # gives a real block several bands and rounds of triangles; 1 suits the simulator
CHOSEN = np.array([2, 0, 1, 2])
DISTANCES = 1.6, 0.3, -3.0  # metres to each camera: outside the models, among them, facing away


def require_agreement(gpu: Any, cpu: Any, scale: int = FULL_SCALE) -> dict[str, float]:
    """Each kernel's largest error, unless one is beyond TOLERANCE."""
    found, expected = results(gpu, scale), results(cpu, scale)
    errors = {kernel: _error(found[kernel], expected[kernel]) for kernel in expected}
    if wrong := [f"{name} by {e:.2g}" for name, e in errors.items() if not e <= TOLERANCE]:
        raise InputError(
            f"The GPU and the CPU differ on a small test case ({', '.join(wrong)}). "
            "Set device to cpu, and please report this with the name of your card."
        )
    return errors


def results(device: Any, scale: int) -> dict[str, np.ndarray]:
    """Each kernel's output."""
    rng = np.random.default_rng(0)
    first, second, third = (_soup(faces * scale, rng) for faces in (5, 21, 13))
    models = device.hold_models([first, concatenate([second, third])])
    linear = yaw_rotation(rng.uniform(0, 6, len(CHOSEN))) * rng.uniform(
        0.7, 1.2, (len(CHOSEN), 1, 3)
    )
    poses = affine(linear, rng.uniform(-0.1, 0.1, (len(CHOSEN), 3)))[:, :3].astype(np.float32)
    return {
        kernel: device.run(
            kernel, models, CHOSEN, None if kernel == "screen_sums" else poses, arguments, shape
        )
        for kernel, arguments, shape in _calls(device, scale, rng)
    }


def _error(found: np.ndarray, expected: np.ndarray) -> float:
    return float((np.abs(found - expected) / np.abs(expected).max(axis=(0, 1))).max())


def _soup(faces: int, rng: np.random.Generator) -> Any:
    """A model of loose triangles, from specks to ones that span it."""
    spread = rng.permutation(np.geomspace(0.02, 0.8, faces))[:, None, None]
    corners = rng.uniform(-0.4, 0.4, (faces, 1, 3)) + spread * rng.uniform(-1, 1, (faces, 3, 3))
    mesh = Mesh(np.tanh(2 * corners.reshape(-1, 3)) / 2, np.arange(3 * faces).reshape(-1, 3))
    return pack_model(mesh, sample_surface(mesh, MODEL_POINTS, rng), np.ones(3))


def _calls(device: Any, scale: int, rng: np.random.Generator) -> Iterator[Any]:
    def uniform(low: float, high: float, *shape: int) -> np.ndarray:
        return rng.uniform(low, high, shape).astype(np.float32)

    count, height, width = len(DISTANCES), 14 * scale, 24 * scale - 3
    lens = width, width, width / 2, height / 2
    cameras = [projection(affine(np.eye(3), np.array([0, 0, z])), lens) for z in DISTANCES]
    scan, background, sensor = uniform(0.5, 2.5, 3, count, height, 24 * scale)
    scan[:, ::5], sensor[:, :, ::7] = 0, 0
    views = device.hold(ViewArrays(np.array(cameras, np.float32), scan, background, sensor, width))
    yield "view_sums", (views,), (count, 4)
    yield "view_gradients", (views, uniform(0.5, 1, count, 2)), (count, 16)

    points = device.hold(uniform(-0.6, 0.6, 2, scale + 1, 3, PACKET))
    limits = np.float32(0.01), np.float32(0.2)
    yield "distance_sums", (points,), (2,)
    yield "surface_moments", (points, *limits), (2, 10, 10)

    cell_from_scan = device.hold(affine(np.eye(3) * 5, np.full(3, 3.0))[:3].astype(np.float32))
    grid = device.hold(np.maximum(uniform(-0.3, 0.2, 6, 7, 8), 0))
    yield "intrusion_moments", (cell_from_scan, grid, 300 // scale, *limits), (1, 10, 10)

    cells = rng.integers(GRID**3, size=(2, 37 * scale), dtype=np.uint16)
    seen = ScreenArrays(cells, pack_bits(rng.random((2, PLANES, GRID**3)) < 0.5))
    yield "screen_sums", (device.hold(seen),), (2, FEATURES)
