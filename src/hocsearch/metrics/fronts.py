"""Scoring the heading of a model from a library that, unlike ShapeNetCore v2, states no front."""

from collections.abc import Sequence
from copy import copy
from pathlib import Path

import numpy as np

from hocsearch.geometry.boxes import Box
from hocsearch.geometry.mesh import Mesh, moved
from hocsearch.geometry.transforms import affine, upright_from, yaw_rotation
from hocsearch.library.heading import stored_heading
from hocsearch.library.listing import SHAPENET_MESH
from hocsearch.library.read import read_mesh
from hocsearch.library.source import exists
from hocsearch.metrics.placed import Placed
from hocsearch.metrics.shape import chamfer
from hocsearch.scan.annotations import THINNEST, Annotation

SAMPLES = 4000
NOISE = 1.02  # the ratio of two chamfer distances that sampling alone gives
Y_UP = upright_from("y")


def facing_alike(item: Placed, truths: Sequence[Annotation], annotated_models: Path) -> Placed:
    """The same surface, as if its file were turned and normalised as ShapeNet's are.

    Its front is the side that makes it most like the nearest annotated model of its category,
    whichever way it was placed. Of equally like sides, as all are without that model's file, it is
    the one that faces as the annotation does.
    """
    peers = [t for t in truths if t.category == item.category and t.model.endswith(SHAPENET_MESH)]
    if item.model.endswith(SHAPENET_MESH) or not peers:
        return item
    truth = min(peers, key=lambda t: float(np.linalg.norm(t.box.center - item.box.center)))
    scan_from_upright = item.scan_from_model @ upright_from(item.up).T
    upright = moved(item.mesh, np.linalg.inv(scan_from_upright))
    points = upright.vertices[np.unique(upright.faces)]
    bounds = Box.around(points, stored_heading(upright, np.random.default_rng(0)))
    sides = Box(bounds.center, bounds.rotation, bounds.size.clip(THINNEST))
    boxes = [Box.from_matrix(scan_from_upright @ sides.matrix).quarter_turned(n) for n in range(4)]
    faced, distances = copy(item), np.ones(len(boxes))
    faced.front = "unknown"
    if exists(path := annotated_models / truth.model):
        theirs = _local(moved(read_mesh(path), truth.scan_from_model), truth.box)
        distances = np.array([chamfer(_local(item.mesh, b), theirs, SAMPLES).metres for b in boxes])
        faced.front = "matched"
    alike = np.flatnonzero(distances <= NOISE * distances.min())
    turns = max(alike, key=lambda n: boxes[n].rotation[:, 0] @ truth.box.rotation[:, 0])
    linear = bounds.rotation @ yaw_rotation(turns * np.pi / 2) * np.linalg.norm(bounds.size)
    faced.scan_from_model = scan_from_upright @ affine(linear, points.mean(axis=0)) @ Y_UP
    faced.box, faced.up = boxes[turns], "y"
    return faced


def _local(mesh: Mesh, box: Box) -> Mesh:
    return Mesh(box.local(mesh.vertices), mesh.faces)
