"""Labelled clouds for training, and random variations of them."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from hocsearch.detect.classes import classes_of
from hocsearch.geometry.transforms import yaw_rotation
from hocsearch.scan.types import UNLABELLED, Scan
from hocsearch.softgroup.architecture import OTHER, Architecture
from hocsearch.softgroup.cloud import Cloud, nearest, resample

IGNORED = -100
SHEAR = np.array([[0.06], [0.06], [0.012]])  # deviation per row of the matrix; floors stay level
SCALES = (0.9, 1.1)
WARPS = ((1.5, 0.025), (5.0, 0.008))  # radians per metre, and metres
LIFT = 0.025  # metres, the deviation of the floor's estimated height
CEILINGS = (1.2, 2.8)  # metres, above which a scan is cut off
TRAIT_NOISE = 0.1


@dataclass(frozen=True)
class Example:
    cloud: Cloud
    classes: np.ndarray  # (N,) index into the architecture's classes, or IGNORED
    instance: np.ndarray  # (N,) -1 unless the class has instances


def example_of(scan: Scan, architecture: Architecture, label_table: Path | None) -> Example:
    cloud, vertices = resample(scan, architecture)
    ids, instance = np.unique(scan.instance[nearest(vertices, cloud.points)], return_inverse=True)
    labels = [scan.labels.get(each, UNLABELLED) for each in ids.tolist()]
    names = classes_of(labels, architecture.classes, label_table) | {UNLABELLED: UNLABELLED}
    column_of = {name: column for column, name in enumerate(architecture.classes)}
    columns = [column_of.get(names.get(label, OTHER), IGNORED) for label in labels]
    classes = np.array(columns, np.int16)[instance]
    instance[classes < len(architecture.stuff)] = -1
    return Example(cloud, classes, instance.astype(np.int32))


def varied(example: Example, most_points: int, rng: np.random.Generator) -> Example:
    """Cropped around one of its instances, turned, mirrored, stretched, warped and made noisy."""
    points = example.cloud.points
    anchor = points[rng.choice(np.flatnonzero(example.instance >= 0))]
    top = max(anchor[2], points[:, 2].min() + rng.uniform(*CEILINGS))
    kept = np.flatnonzero(points[:, 2] <= top)
    if len(kept) > most_points:
        distance = np.maximum(*np.abs(points[kept, :2] - anchor[:2]).T)
        kept = kept[distance <= np.partition(distance, most_points)[most_points]]
    turn = yaw_rotation(rng.uniform(0, 2 * np.pi)) * (rng.choice([-1, 1]), 1, 1)
    cloud = example.cloud.take(kept).turned(turn)
    linear = rng.uniform(*SCALES) * (np.eye(3) + SHEAR * rng.standard_normal((3, 3)))
    points = (cloud.points - turn @ anchor * (1, 1, 0)) @ linear.T + rng.normal(0, LIFT, 3)
    points = points.astype(np.float32)
    for frequency, amplitude in WARPS:
        phases = points @ rng.normal(0, frequency, (3, 3)) + rng.uniform(0, 7, 3)
        points += amplitude * rng.random() * np.sin(phases, dtype=np.float32)
    noise = rng.standard_normal(cloud.traits.shape, np.float32) * (TRAIT_NOISE * rng.random())
    if cloud.traits.shape[1] == 3:
        noise += rng.normal(0, TRAIT_NOISE, 3)  # a colour cast
    return Example(
        Cloud(points, cloud.traits + noise), example.classes[kept], example.instance[kept]
    )
