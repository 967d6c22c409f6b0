"""One object as a scan of its room would show it: from one side, noisy and partly hidden."""

import numpy as np

from hocsearch.generate import parts as p
from hocsearch.generate.dice import Dice
from hocsearch.generate.fusion import LEAST_WEIGHT, cleaned, fuse, keep_faces
from hocsearch.generate.sensor import INTRINSICS, SHAPE, degrade, tracked
from hocsearch.geometry.mesh import Mesh, joined
from hocsearch.geometry.transforms import look_at, yaw_rotation
from hocsearch.kernels.render import Renderer

FRAMES = 8
ARC = np.radians(70), np.radians(240)  # over which the camera goes round
VOXEL = 0.02  # metres, as in ScanNet's meshes
GROUND = 0.03  # metres above the floor that a segmentation gives to the floor


def glimpse(mesh: Mesh, dice: Dice) -> Mesh:  # both in metres, Z up
    """Film it at a random heading on a floor, behind a box, and fuse what is seen of it."""
    vertices = mesh.vertices @ yaw_rotation(dice(0, 2 * np.pi))
    low, high = vertices.min(axis=0), vertices.max(axis=0)
    size = high - low
    standing = Mesh(vertices - (low + high) / 2 + (0, 0, size[2] / 2), mesh.faces)
    radius = np.linalg.norm(size[:2]) / 2
    floor = p.assemble(p.box(p.span(8 * radius), p.span(8 * radius), (-0.1, 0)))
    width, height = dice(0.3, 0.9) * radius, dice(0.3, 0.9) * size[2]
    box = p.box((radius, radius + width), p.span(width), (0, height))
    obstacle = p.assemble(p.moved(box, 0, dice(-1, 1) * radius, 0))
    renderer = Renderer(joined([standing, floor, obstacle]))
    first_hidden = len(standing.faces) + len(floor.faces)

    angles = dice(*ARC) * np.linspace(-0.5, 0.5, FRAMES)
    reach = radius + dice.rng.uniform(0.4, 1.0, FRAMES)
    heights = size[2] + dice.rng.uniform(0.3, 1.0, FRAMES)
    eyes = np.column_stack([reach * np.cos(angles), reach * np.sin(angles), heights])
    views = []
    for pose in look_at(eyes, size * (0, 0, 0.5) + dice.rng.normal(0, 0.2 * radius, eyes.shape)):
        depth, face = renderer.depth_and_faces(np.linalg.inv(pose), INTRINSICS, SHAPE)
        views.append((tracked(pose, dice), degrade(depth, face >= first_hidden, dice.rng)))
    seen = fuse(views, size, VOXEL, LEAST_WEIGHT)
    seen = cleaned(keep_faces(seen, (seen.vertices[seen.faces, 2] > GROUND).all(axis=1))[0])
    # The cameras were all on one side of the x axis, which must not give the seen side away.
    return Mesh(seen.vertices @ yaw_rotation(dice(0, 2 * np.pi)), seen.faces)
