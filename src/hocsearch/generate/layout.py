"""Furnishing a room. Its frame has Z up and its origin in the middle of the floor."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
from scipy.spatial import KDTree

from hocsearch.generate import parts as p
from hocsearch.generate.dice import Dice
from hocsearch.generate.furniture import Piece, make_piece, symmetry
from hocsearch.geometry.boxes import Box
from hocsearch.geometry.mesh import Mesh, face_areas, moved, sample_surface
from hocsearch.geometry.transforms import affine, transform, yaw_rotation

ROOM_HEIGHT = 2.4
POINTS_PER_M2 = 2500
CLEARANCE = 0.04  # metres between things that do not stand on each other
ELBOW_ROOM = 0.7  # metres kept free around a table
TRIES = 40
AGAINST_WALLS = ("bed", "sofa", "cabinet", "bookshelf")
PLACING_ORDER = (*AGAINST_WALLS, "table", "chair", "display", "trash bin")


@dataclass(frozen=True)
class Thing:
    """Furniture, clutter, a wall or the floor, modelled around the origin and then posed."""

    label: str | None  # a ScanNet raw label; clutter has none
    shape: Mesh
    samples: np.ndarray  # (N, 3) on `shape`
    piece: Piece | None = None  # furniture: `shape` is its mesh times `scale`
    scale: np.ndarray = field(default_factory=lambda: np.ones(3))
    room_from_shape: np.ndarray = field(default_factory=lambda: np.eye(4))  # rigid

    @classmethod
    def of(
        cls, label: str | None, shape: Mesh, dice: Dice, density: int = POINTS_PER_M2
    ) -> "Thing":
        area = face_areas(shape).sum()
        return cls(label, shape, sample_surface(shape, int(area * density), dice.rng))

    def at(self, position: np.ndarray, yaw: float) -> "Thing":
        return replace(self, room_from_shape=affine(yaw_rotation(yaw), position))

    @property
    def mesh(self) -> Mesh:
        return moved(self.shape, self.room_from_shape)

    @cached_property
    def points(self) -> np.ndarray:  # (N, 3)
        return transform(self.room_from_shape, self.samples)

    @cached_property
    def box(self) -> Box:
        return Box.around(self.mesh.vertices, Box.from_matrix(self.room_from_shape).yaw)

    def reaches(self, other: "Thing", margin: float) -> bool:
        """Whether either comes within `margin` of the other's box."""
        apart = np.abs(self.box.local(other.box.center)) - self.box.size / 2
        if apart.max() > np.linalg.norm(other.box.size) / 2 + 2 * margin:
            return False
        pairs = (self, other), (other, self)
        return any(a.box.contains(b.points, margin).any() for a, b in pairs)


@dataclass
class Room:
    size: np.ndarray  # (3,) metres
    contents: list[Thing] = field(default_factory=list)  # furniture, then clutter

    def of_category(self, *categories: str) -> list[Thing]:
        return [each for each in self.contents if each.piece and each.piece.category in categories]

    def admits(self, thing: Thing, margin: float, host: Thing | None = None) -> bool:
        inside = (np.abs(thing.box.corners[:, :2]) < self.size[:2] / 2).all()
        others = (other for other in self.contents if other is not host)
        return bool(inside) and not any(thing.reaches(other, margin) for other in others)


def against_wall(room: Room, thing: Thing, dice: Dice) -> Thing | None:
    turns = dice.count(0, 3)
    length, across = room.size[[turns % 2, 1 - turns % 2]]
    width, depth, _ = thing.box.size
    along = np.clip(dice(-0.7, 0.7), -0.49, 0.49) * (length - width)  # often in a corner
    spot = np.array([along, (depth - across) / 2 + dice(0.03, 0.1), 0])
    placed = thing.at(yaw_rotation(turns * np.pi / 2) @ spot, turns * np.pi / 2 + dice(-0.03, 0.03))
    in_front = placed.at(
        placed.box.rotation @ (0, 0.6, 0) + placed.room_from_shape[:3, 3], placed.box.yaw
    )
    return placed if room.admits(placed, 0.15) and room.admits(in_front, CLEARANCE) else None


def on_floor(room: Room, thing: Thing, dice: Dice, margin: float) -> Thing | None:
    reach = room.size[:2] / 2 - margin - thing.box.size[:2].max() / 2
    placed = thing.at(np.append(reach * dice.rng.triangular(-1, 0, 1, 2), 0), dice(0, 2 * np.pi))
    return placed if room.admits(placed, margin) else None


def on_top(room: Room, thing: Thing, host: Thing, dice: Dice) -> Thing | None:
    """Lower the thing onto its host, if that leaves most of it over a level surface."""
    spot = transform(host.box.matrix, np.array([dice(-0.4, 0.4), dice(-0.4, 0.4), -0.5]))
    yaw = dice(0, 2 * np.pi)
    column = Box(spot, yaw_rotation(yaw), np.append(thing.box.size[:2], 2 * ROOM_HEIGHT))
    heights = host.points[column.contains(host.points, CLEARANCE), 2]
    top = heights.max(initial=0)
    level = host.points[host.points[:, 2] > top - 1e-6]
    if not top or column.contains(level).sum() < 0.7 * POINTS_PER_M2 * column.size[:2].prod():
        return None
    placed = thing.at(np.append(spot[:2], top), yaw)
    return placed if room.admits(placed, CLEARANCE, host) else None


def at_table(room: Room, chair: Thing, table: Thing, dice: Dice) -> Thing | None:
    """Push the chair in from one side, until it is partly under the table or about to touch it."""
    side = table.box.quarter_turned(dice.count(0, 3))
    along, yaw = dice(-0.3, 0.3) * side.size[0], side.yaw + dice(-0.4, 0.4)
    start = side.size[1] / 2 + np.linalg.norm(chair.box.size[:2]) / 2
    surface, placed = KDTree(table.points), None
    for gap in np.arange(start, side.size[1] / 2 + dice(-0.05, 0.15), -CLEARANCE / 2):
        pushed = chair.at(side.center + side.rotation @ (along, -gap, -side.size[2] / 2), yaw)
        near = pushed.points[side.contains(pushed.points, CLEARANCE)]
        if np.isfinite(surface.query(near, distance_upper_bound=CLEARANCE)[0]).any():
            break
        placed = pushed
    return placed if placed and room.admits(placed, CLEARANCE, table) else None


def place(room: Room, thing: Thing, dice: Dice) -> bool:
    """Add the thing where its kind belongs, or failing that anywhere on the floor."""
    category = thing.piece.category if thing.piece else None
    tables = room.of_category("table")
    ways: list[Callable[[], Thing | None]] = []
    if category in AGAINST_WALLS:
        ways = [lambda: against_wall(room, thing, dice)] * TRIES
    elif category == "table":
        ways = [lambda: on_floor(room, thing, dice, ELBOW_ROOM)] * TRIES
    elif category == "display" and tables:
        ways = [lambda: on_top(room, thing, dice.pick(*tables), dice)] * (3 * TRIES)
    elif category == "chair" and tables and dice.chance(0.85):
        ways = [lambda: at_table(room, thing, dice.pick(*tables), dice)] * 5
    elif category is None and (hosts := room.of_category("table", "cabinet", "bed")):
        ways = [lambda: on_top(room, thing, dice.pick(*hosts), dice)] * 3
    if category not in (*AGAINST_WALLS, "table"):
        ways += [lambda: on_floor(room, thing, dice, 0.25)] * TRIES
    for way in ways:
        if placed := way():
            room.contents.append(placed)
            return True
    return False


def choose_furniture(counts: dict[str, int], seed: int, number: int, dice: Dice) -> list[Thing]:
    """8 to 10 pieces: three chairs and one of everything else, sofas and beds taking turns."""
    categories = [category for category in PLACING_ORDER if category in counts]
    if "sofa" in counts and "bed" in counts:
        categories.remove("sofa" if number % 2 else "bed")
    spares = [each for each in categories if each not in ("bed", "sofa")] or categories.copy()
    if "chair" in counts:
        categories += ["chair"] * 2
        spares += ["chair"] * 8
    categories += [dice.pick(*spares) for _ in range(dice.count(8, 10) - len(categories))]
    things: list[Thing] = []
    for category in sorted(categories, key=PLACING_ORDER.index):
        previous = things[-1].piece if things else None
        if previous and previous.category == category == "chair" and dice.chance(0.5):
            things.append(things[-1])  # Chairs come in sets.
            continue
        piece = make_piece(seed, category, dice.count(0, counts[category] - 1))
        scale = dice.rng.uniform(0.88, 1.12, 3)
        if symmetry(piece) in ("__SYM_ROTATE_UP_4", "__SYM_ROTATE_UP_INF"):
            scale[1] = scale[0]  # keeps the tag true
        thing = Thing.of(piece.label, Mesh(piece.mesh.vertices * scale, piece.mesh.faces), dice)
        things.append(replace(thing, piece=piece, scale=scale))
    return things


def clutter(dice: Dice) -> Thing:
    """Something like a book, a parcel, a vase or a bag."""
    ring = p.outline(dice(0.1, 0.3), dice(0.1, 0.25), dice.pick(0, 0.5, 1))
    parts = p.stack(ring, (1, 0), (dice.pick(1, dice(0.5, 1)), dice(0.04, 0.28)))
    return Thing.of(None, p.assemble(parts), dice)


def furnish(furniture: list[Thing], dice: Dice) -> Room:
    """A room about as small as will hold all the furniture, with some clutter."""
    area = 9 + 1.5 * sum(thing.box.size[:2].prod() for thing in furniture)
    while True:
        aspect = dice(1, 1.2)
        room = Room(np.array([area**0.5 * aspect, area**0.5 / aspect, ROOM_HEIGHT]))
        if all(place(room, thing, dice) for thing in furniture):
            break
        area *= 1.03
    for _ in range(dice.count(2, 4)):
        place(room, clutter(dice), dice)
    return room


def floor_and_walls(room: Room, dice: Dice) -> list[Thing]:
    corners = np.pad(p.SQUARE, ((0, 0), (0, 1))) * room.size / 2
    up, quad = np.array([0, 0, room.size[2]]), np.array([(0, 1, 2), (0, 2, 3)])
    walls = [
        Thing.of("wall", Mesh(np.array([a, a + up, b + up, b]), quad), dice)
        for a, b in zip(corners, np.roll(corners, -1, axis=0), strict=True)
    ]
    return [Thing.of("floor", Mesh(corners, quad), dice), *walls]
