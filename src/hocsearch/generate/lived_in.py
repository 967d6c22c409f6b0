"""Crowded, untidy and hastily scanned rooms, for training a segmenter. They have no frames."""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np

from hocsearch.generate import accessories, props
from hocsearch.generate import arrangements as a
from hocsearch.generate import parts as p
from hocsearch.generate.dice import Dice
from hocsearch.generate.fusion import cleaned, fuse, keep_faces
from hocsearch.generate.layout import ROOM_HEIGHT, TRIES, Thing
from hocsearch.generate.names import scene_names
from hocsearch.generate.parts import Design
from hocsearch.generate.scannet import write_instances, write_ply
from hocsearch.generate.sensor import degrade, intrinsics, tracked
from hocsearch.generate.simulation import Simulation, nearest_thing
from hocsearch.geometry.boxes import Box
from hocsearch.geometry.mesh import joined
from hocsearch.geometry.transforms import look_at, yaw_rotation
from hocsearch.kernels.render import Renderer

SHAPE = (120, 160)  # of a depth frame
POINTS_PER_M2 = 500  # from which vertices take their labels
GREY = 160
# The most by which surfaces are rumpled, in metres.
SOFT = {"bed": 0.022, "couch": 0.015, "armchair": 0.01, "curtain": 0.03, props.CLUTTER: 0.015}
FIRM = 0.006


def alone(designer: Callable[[Dice], Design]) -> Callable[[Dice], a.Arrangement]:
    return lambda dice: [designer(dice)]


# In the order of placing: each arrangement, how many a room has on average if they fit, and the
# share of those that stand against a wall.
FURNISHINGS = (
    (a.dining, 0.4, 0.1),
    (a.bedside, 0.5, 0.95),
    (a.lounge, 0.75, 0.75),
    (a.kitchen, 0.25, 0.9),
    (alone(props.partition), 0.7, 1),
    (a.workplace, 1.2, 0.75),
    (alone(props.bathtub), 0.2, 1),
    (a.dining, 0.8, 0.1),
    (a.storage, 1.2, 0.95),
    (a.shelving, 0.8, 0.95),
    (alone(props.toilet), 0.25, 1),
    (alone(props.sink), 0.2, 1),
    (alone(props.appliance), 0.15, 1),
    (a.chairs, 1.8, 0.4),
    (alone(accessories.trash_bin), 1.6, 0.6),
    (alone(props.baggage), 4, 0.6),
)


def overlap(first: Box, second: Box) -> bool:
    """Whether two upright boxes meet in plan, by separating axes."""
    for box, other in (first, second), (second, first):
        corners, half = box.local(other.corners)[:, :2], box.size[:2] / 2
        if (corners.min(axis=0) > half).any() or (corners.max(axis=0) < -half).any():
            return False
    return True


def along_wall(size: np.ndarray, width: float, gap: float, dice: Dice) -> tuple[np.ndarray, float]:
    """A spot on the floor `gap` from a wall, often in a corner, and the yaw that faces the room."""
    turns = dice.count(0, 3)
    along = np.clip(dice(-0.65, 0.65), -0.495, 0.495) * (size[turns % 2] - width)
    yaw = turns * np.pi / 2
    return yaw_rotation(yaw) @ (along, gap - size[1 - turns % 2] / 2, 0), yaw


def furnish(size: np.ndarray, dice: Dice) -> list[Design]:
    designs: list[Design] = []
    taken: list[Box] = []
    for arrange, mean, walled in FURNISHINGS:
        for _ in range(int(mean + dice(0, 1))):
            group, at_wall = arrange(dice), dice.chance(walled)
            low, high = a.bounds([part for _, parts in group for part in parts])
            extent = high - low
            for _ in range(TRIES):
                gap = extent[1] / 2 + dice.pick(0.01, dice(0.01, 0.15))
                spot, yaw = along_wall(size, extent[0], gap, dice)
                if not at_wall:
                    spot = dice.rng.uniform(-0.4, 0.4, 3) * size * (1, 1, 0)
                    yaw += dice.maybe(0.6, 0, 7)
                box = Box(spot, yaw_rotation(yaw), extent)
                inside = (np.abs(box.corners[:, :2]) < size[:2] / 2).all()
                if inside and not any(overlap(box, other) for other in taken):
                    x, y, _ = spot - box.rotation @ (low + high) / 2
                    designs += [a.put(design, x, y, 0, yaw) for design in group]
                    taken.append(box)
                    break
    for _ in range(dice.count(2, 10)):
        fitting = props.fitting(dice)
        spot, yaw = along_wall(size, 1, 0, dice)
        fitting = a.put(fitting, spot[0], spot[1], 0, yaw)
        box = Box.around(np.array(a.bounds(fitting[1])))
        if box.size[:2].min() < 0.2 or not any(overlap(box, other) for other in taken):
            designs.append(fitting)
    return designs


def shell(size: np.ndarray, dice: Dice) -> list[Design]:
    """The floor, most of the walls, and sometimes the ceiling."""
    x, y = p.span(size[0]), p.span(size[1])
    sheet = p.box(x, y, (0, size[2]))[0]
    designs = [("floor", [sheet[:1]])] + [("ceiling", [sheet[1:]])] * dice.chance(0.15)
    for corner in range(4):
        wall = sheet[:, [corner, corner - 1]].reshape(1, 4, 3)[:, [0, 1, 3, 2]]
        designs += [("wall", [wall])] * dice.chance(0.9)
    return designs


def glimpsed(design: Design, dice: Dice) -> Design:
    """Without the thin, dark or shiny legs that a depth sensor misses."""
    label, parts = design
    if not any(word in label for word in ("chair", "stool", "table", "desk")):
        return design
    lost, knee = dice.pick(0, 0, 0.4, 1), 0.3
    plan = [np.ptp(part[..., :2], axis=(0, 1)).min() for part in parts]
    legs = [
        width < 0.12 and part[..., 2].min() < knee for width, part in zip(plan, parts, strict=True)
    ]
    kept = [part for part, leg in zip(parts, legs, strict=True) if not (leg and dice.chance(lost))]
    return label, kept or parts


def views(
    things: list[Thing], size: np.ndarray, dice: Dice
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Depth frames of the things, taken from all over the room or from one part of it."""
    renderer = Renderer(joined([thing.shape for thing in things]))
    points = np.vstack([thing.samples for thing in things])
    points = points[points[:, 2] < dice(1.2, ROOM_HEIGHT)]
    reach = size[:2] / 2 - 0.3
    middle = dice.rng.uniform(-1, 1, 2) * dice.maybe(0.2, 0.2, 0.6)
    for _ in range(dice.count(50, 90)):
        spot = middle + dice.rng.uniform(-1, 1, 2) * (1 - np.abs(middle))
        eye = np.append(spot * reach, dice(1.2, 1.8))
        targets = dice.rng.choice(points, 4)
        distance = np.linalg.norm((targets - eye)[:, :2], axis=1)
        pose = look_at(eye, targets[np.argmin(np.abs(distance - 1.8))])
        depth = renderer.depth(np.linalg.inv(pose), intrinsics(SHAPE[1]), SHAPE)
        yield tracked(pose, dice), degrade(depth, np.zeros(SHAPE, bool), dice.rng)


def ripples(points: np.ndarray, frequency: float, dice: Dice) -> np.ndarray:  # (N, 3), deviation 1
    """A smooth random field. `frequency` is in radians per metre."""
    waves = np.sin((points @ dice.rng.normal(0, frequency, (3, 12))).astype(np.float32))
    return waves.reshape(-1, 3, 4).sum(axis=2) * 0.5**0.5


def lived_in_room(dice: Dice) -> Simulation:
    size = np.array([dice(3.2, 6), dice(3, 5), ROOM_HEIGHT])
    designs = [glimpsed(design, dice) for design in furnish(size, dice)] + shell(size, dice)
    things = [Thing.of(label, p.assemble(parts), dice, POINTS_PER_M2) for label, parts in designs]
    things = [thing for thing in things if len(thing.samples)]
    mesh = fuse(views(things, size, dice), size, dice(0.027, 0.04), dice(0.03, 0.15))
    holes = ripples(mesh.vertices, dice(2, 7), dice)[:, 0] > dice(1.3, 3.5)
    mesh = cleaned(keep_faces(mesh, ~holes[mesh.faces[:, 0]])[0])
    owner = nearest_thing(things, mesh.vertices)
    rumple = np.array([SOFT.get(str(thing.label), FIRM) * dice(0, 1) for thing in things])
    vertices = mesh.vertices + rumple[owner, None] * ripples(mesh.vertices, dice(6, 14), dice)
    colors = np.full(vertices.shape, GREY, np.uint8)
    return Simulation(things, [], mesh._replace(vertices=vertices), owner, colors, np.eye(4))


def write_lived_in_rooms(folder: Path, *, rooms: int, seed: int, workers: int) -> None:
    """Write `scans/`: ScanNet scene folders that hold a mesh and its instances."""

    def write_room(number: int, scene: str) -> None:
        room = lived_in_room(Dice("lived-in room", seed, number))
        write_ply(folder / "scans" / scene / f"{scene}_vh_clean_2.ply", room, None)
        write_instances(folder / "scans" / scene, room)

    with ThreadPoolExecutor(workers) as pool:
        list(pool.map(write_room, range(rooms), scene_names(rooms)))
