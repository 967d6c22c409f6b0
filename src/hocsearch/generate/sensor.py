"""A person walking round a room with a structured-light depth camera."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial.transform import Rotation

from hocsearch.generate.dice import Dice
from hocsearch.generate.layout import Room, Thing
from hocsearch.geometry.mesh import area_vectors, joined
from hocsearch.geometry.transforms import affine, look_at
from hocsearch.kernels.render import Renderer

SHAPE = (240, 320)
INTRINSICS = (288.9, 288.9, 159.5, 119.5)  # ScanNet's field of view
RANGE = (0.4, 4.0)  # metres
FRAMES = 100
UNTRACKED_FRAMES = 3
POSE_ERROR = (0.003, np.radians(0.12))  # standard deviations per axis: metres, radians
BODY_RADIUS = 0.25
NOISE_PATCH = 4  # pixels over which half of the noise is shared
LIGHT = np.array([0.3, 0.5, 0.8])
RAYS = np.stack(
    np.broadcast_arrays(
        (np.arange(SHAPE[1]) - INTRINSICS[2]) / INTRINSICS[0],
        (np.arange(SHAPE[0])[:, None] - INTRINSICS[3]) / INTRINSICS[1],
        1.0,
    ),
    axis=-1,
    dtype=np.float32,
)


@dataclass(frozen=True)
class Frame:
    room_from_camera: np.ndarray | None  # (4, 4) as the tracker estimated it; None when lost
    depth: np.ndarray  # (H, W) float32 metres; 0 = missing
    color: np.ndarray  # (H / 2, W / 2, 3) uint8
    thing: np.ndarray  # (H, W) int8 index of what each pixel truly shows; -1 = nothing
    true_pose: np.ndarray  # (4, 4) room_from_camera


def intrinsics(width: int) -> np.ndarray:  # (4,)
    """The sensor's, for an image scaled to this width."""
    return np.array(INTRINSICS) * (width / SHAPE[1])


def lift(depth: np.ndarray, rays: np.ndarray, room_from_camera: np.ndarray) -> np.ndarray:
    """Room points (..., 3) at depths (...) along camera rays (..., 3), in single precision."""
    pose = room_from_camera.astype(np.float32)
    return depth[..., None] * (rays @ pose[:3, :3].T) + pose[:3, 3]


def tracked(pose: np.ndarray, dice: Dice) -> np.ndarray:  # (4, 4)
    """The pose as a tracker would estimate it."""
    shift, turn = (dice.rng.normal(0, sigma, 3) for sigma in POSE_ERROR)
    return pose @ affine(Rotation.from_rotvec(turn).as_matrix(), shift)


def walk(room: Room, dice: Dice) -> np.ndarray:  # (FRAMES, 3) eye positions
    """Two laps, one wide and one tight, stepping round whatever is in the way."""
    half = room.size[:2] / 2 - BODY_RADIUS
    floor = np.mgrid[-half[0] : half[0] : 0.07, -half[1] : half[1] : 0.07, 0:1].reshape(3, -1).T
    for thing in room.contents:
        floor = floor[~thing.box.contains(floor, BODY_RADIUS)]
    angle = dice(0, 2 * np.pi) + np.linspace(0, 4 * np.pi, FRAMES)
    ideal = np.stack([np.cos(angle), np.sin(angle)], axis=1) * half
    ideal *= np.linspace(1.0, 0.5, FRAMES)[:, None]
    eyes = floor[np.linalg.norm(ideal[:, None] - floor[:, :2], axis=2).argmin(axis=1)]
    eyes[:, 2] = dice(1.35, 1.55) + 0.12 * np.sin(2.3 * angle)
    return eyes + dice.rng.normal(0, 0.015, eyes.shape)


def trajectory(room: Room, dice: Dice) -> np.ndarray:  # (FRAMES, 4, 4) room_from_camera
    """Aim at the furniture filmed least so far, preferring a good distance and a short pan."""
    centers = np.array([thing.box.center for thing in room.contents if thing.piece])
    filmed, gaze, poses = np.zeros(len(centers)), np.zeros(3), []
    for eye in walk(room, dice):
        distance = np.linalg.norm(centers - eye, axis=1)
        toward = (centers - eye) / distance[:, None]
        awkward = np.abs(np.log(distance / 1.9)) + (toward[:, 2] < -0.85)
        best = np.argmin(0.5 * filmed + 3 * awkward - 1.5 * toward @ gaze)
        gaze = toward[best] + 0.25 * gaze + dice.rng.normal(0, 0.1, 3)
        gaze /= np.linalg.norm(gaze)
        filmed += (toward @ gaze > 0.92) * np.minimum(1, 2 / distance) ** 2
        roll = Rotation.from_rotvec((0, 0, dice.rng.normal(0, 0.04))).as_matrix()
        poses.append(look_at(eye, eye + gaze) @ affine(roll))
    return np.array(poses)


def degrade(
    depth: np.ndarray,  # (H, W) exact
    dark: np.ndarray,  # (H, W) bool, surfaces that return no light
    rng: np.random.Generator,
) -> np.ndarray:  # (H, W)
    """Axial noise after Nguyen et al. 2012, and dropouts at edges and grazing angles."""
    height, width = depth.shape
    coarse = rng.standard_normal((height // NOISE_PATCH, width // NOISE_PATCH), np.float32)
    patches = coarse.repeat(NOISE_PATCH, axis=0).repeat(NOISE_PATCH, axis=1)
    noise = (patches + rng.standard_normal(depth.shape, np.float32)) * 0.5**0.5
    # The depth gradient is about the tangent of the angle of incidence, and is huge at an edge.
    down, across = np.gradient(depth)
    steep = np.sqrt(down**2 + across**2) * intrinsics(width)[0] > depth * (5 + patches)
    lost = dark | (steep & (patches < 0.5)) | (depth < RANGE[0]) | (depth > RANGE[1])
    return ~lost * (depth + noise * (0.0012 + 0.0019 * (depth - 0.4) ** 2))


def film(
    things: list[Thing],
    colors: np.ndarray,  # (len(things), 3) 0 to 255
    poses: np.ndarray,  # (F, 4, 4) room_from_camera
    dice: Dice,
) -> list[Frame]:
    mesh = joined([thing.mesh for thing in things])
    owner = np.repeat(np.arange(len(things)), [len(thing.shape.faces) for thing in things])
    paint = np.vstack([shaded(colors[owner], area_vectors(mesh)), np.zeros(3, np.uint8)])
    owner = np.append(owner, -1).astype(np.int8)
    waves = dice.rng.normal(0, 6, (4, 3)).astype(np.float32)  # Dark patches stay put in the room.
    untracked = dice.rng.choice(len(poses), UNTRACKED_FRAMES, replace=False)
    renderer, frames = Renderer(mesh), []
    for index, pose in enumerate(poses):
        exact, face = renderer.depth_and_faces(np.linalg.inv(pose), INTRINSICS, SHAPE)
        points = lift(exact, RAYS, pose).reshape(-1, 3)
        dark = np.sin(waves @ points.T).sum(axis=0).reshape(SHAPE) > 3.2
        estimate = tracked(pose, dice)
        depth, color = degrade(exact, dark, dice.rng), paint[face[::2, ::2]]
        frames.append(
            Frame(None if index in untracked else estimate, depth, color, owner[face], pose)
        )
    return frames


def shaded(colors: np.ndarray, normals: np.ndarray) -> np.ndarray:  # (N, 3) uint8
    facing = normals @ LIGHT / np.linalg.norm(normals, axis=1).clip(1e-12)
    return (colors * (0.75 + 0.25 * facing[:, None])).astype(np.uint8)
