"""Scanning a furnished room, with exact knowledge of what every vertex belongs to."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial import KDTree

from hocsearch.generate.dice import Dice
from hocsearch.generate.fusion import LEAST_WEIGHT, VOXEL, fuse, keep_faces
from hocsearch.generate.layout import Room, Thing, floor_and_walls
from hocsearch.generate.sensor import RAYS, Frame, film, lift, shaded, trajectory
from hocsearch.geometry.mesh import Mesh, area_vectors, face_areas
from hocsearch.geometry.transforms import affine, yaw_rotation


@dataclass(frozen=True)
class Simulation:
    things: list[Thing]  # furniture first
    frames: list[Frame]
    mesh: Mesh  # in the room's frame
    owner: np.ndarray  # (N,) index into `things` per vertex
    colors: np.ndarray  # (N, 3) uint8
    scan_from_room: np.ndarray  # (4, 4)


def nearest_thing(things: list[Thing], points: np.ndarray) -> np.ndarray:  # (N,)
    owner = np.repeat(np.arange(len(things)), [len(thing.points) for thing in things])
    tree = KDTree(np.vstack([thing.points for thing in things]), 32, False, balanced_tree=False)
    return owner[tree.query(points)[1]]


def hide(
    things: list[Thing],
    frames: list[Frame],
    mesh: Mesh,
    owner: np.ndarray,
    share: float,
    dice: Dice,
) -> np.ndarray:  # (F,) bool, the mesh's faces that remain
    """Cut `share` of each piece's seen area off with a plane, and blank it in the frames."""
    centers = mesh.vertices[mesh.faces].mean(axis=1)
    areas = face_areas(mesh)
    remains = np.ones(len(mesh.faces), dtype=bool)
    for index, thing in enumerate(things):
        faces = np.flatnonzero((owner[mesh.faces] == index).any(axis=1))
        if not (thing.piece and len(faces)):
            continue
        # A slanted cut crosses flat sides cleanly; a square one would shred them along the noise.
        direction = dice.rng.uniform(0.2, 0.35, 3) * dice.rng.choice([-1, 1], 3)
        axis, sign = dice.pick((0, 1), (0, -1), (1, 1), (1, -1), (2, -1))
        direction[axis] = sign
        direction = thing.box.rotation @ direction
        along = centers[faces] @ direction
        cut = np.quantile(along, 1 - share, weights=areas[faces], method="inverted_cdf")
        remains[faces[along >= cut]] = False
        for frame in frames:
            pixels = np.flatnonzero(frame.thing == index)
            depth = frame.depth.reshape(-1)
            points = lift(depth[pixels], RAYS.reshape(-1, 3)[pixels], frame.true_pose)
            depth[pixels[points @ direction >= cut]] = 0
    return remains


def simulate(room: Room, unobserved: float, dice: Dice) -> Simulation:
    """`unobserved` only removes data, so one room can be compared across its values."""
    things = room.contents + floor_and_walls(room, dice)
    palette = dice.rng.uniform(50, 200, (len(things), 1)) + dice.rng.uniform(
        -40, 40, (len(things), 3)
    )
    palette[[thing.label == "wall" for thing in things]] = dice.rng.uniform(205, 235, 3)
    offset = dice.rng.uniform((3, 3, 0.05), (5, 5, 0.25))
    scan_from_room = affine(yaw_rotation(dice(0.1, 1.47) + dice.count(0, 3) * np.pi / 2), offset)
    frames = film(things, palette, trajectory(room, dice), dice)
    views = [(f.room_from_camera, f.depth) for f in frames if f.room_from_camera is not None]
    mesh = fuse(views, room.size, VOXEL, LEAST_WEIGHT)
    owner = nearest_thing(things, mesh.vertices)
    normals = [np.bincount(mesh.faces.ravel(), part.repeat(3)) for part in area_vectors(mesh).T]
    colors = shaded(palette[owner], np.stack(normals, axis=1))
    if unobserved:
        mesh, kept = keep_faces(mesh, hide(things, frames, mesh, owner, unobserved, dice))
        owner, colors = owner[kept], colors[kept]
    return Simulation(things, frames, mesh, owner, colors, scan_from_room)
