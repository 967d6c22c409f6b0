"""Small scans put together from a library's models, so that every point's object is known."""

import numpy as np

import hocsearch
from hocsearch.geometry.transforms import affine, transform, yaw_rotation


def model_points(library, category, place, size, yaw_degrees=0, number=0):
    """A model of that size standing at (x, y)."""
    pose = affine(yaw_rotation(np.radians(yaw_degrees)) * size, [*place, size[2] / 2])
    return transform(pose, library.pool(category).samples(number))


def on_a_floor(objects):
    """The points of a 4 m floor with these objects on it, and each point's object or -1."""
    x, y = np.mgrid[-2:2:0.03, -2:2:0.03].reshape(2, -1)
    parts = [np.column_stack([x, y, 0 * x]), *objects]
    return np.vstack(parts), np.repeat(np.arange(len(parts)) - 1, list(map(len, parts)))


def staged(objects, labels=None):
    points, instances = on_a_floor(objects)
    settings = {"scan.up": "z", "scan.units": "m"}
    return hocsearch.scan_from_arrays(points, instances=instances, labels=labels, settings=settings)
