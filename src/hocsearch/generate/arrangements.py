"""Things that stand together. Each arrangement faces +Y and stands on z = 0."""

import numpy as np

from hocsearch.generate import accessories, casework, props, seating, supports
from hocsearch.generate import parts as p
from hocsearch.generate.dice import Dice
from hocsearch.generate.parts import Design, Parts
from hocsearch.geometry.mesh import area_vectors

Arrangement = list[Design]


def bounds(parts: Parts) -> tuple[np.ndarray, np.ndarray]:  # (3,) lowest and highest
    points = np.concatenate([part.reshape(-1, 3) for part in parts])
    return points.min(axis=0), points.max(axis=0)


def put(design: Design, x: float, y: float, z: float = 0.0, yaw: float = 0.0) -> Design:
    return design[0], p.moved(p.turned(design[1], yaw), x, y, z)


def sized(design: Design, dice: Dice) -> tuple[Design, np.ndarray]:
    """Stretched a little and centred in plan, with its (3,) size."""
    stretch = dice.rng.uniform(0.88, 1.12, 3)
    low, high = bounds(design[1])
    middle = (low + high) / 2 * (1, 1, 0)
    return (design[0], [(part - middle) * stretch for part in design[1]]), (high - low) * stretch


def levels(design: Design) -> np.ndarray:
    """The heights of the large surfaces that face up, from the lowest."""
    mesh = p.assemble(design[1])
    heights = np.rint(100 * mesh.vertices[mesh.faces, 2].mean(axis=1)).clip(0).astype(int)
    area = np.bincount(heights, area_vectors(mesh)[:, 2].clip(0))
    return np.flatnonzero(area > 0.4 * area.max()) / 100


def littered(design: Design, size: np.ndarray, most: int, dice: Dice) -> Arrangement:
    top, count = levels(design)[-1], dice.count(0, most)
    spots = dice.rng.uniform(-0.36, 0.36, (count, 2)) * size[:2]
    return [design, *(put(props.trinket(dice), x, y, top, dice(0, 7)) for x, y in spots)]


def any_chair(dice: Dice) -> tuple[Design, np.ndarray]:
    return sized(dice.pick(seating.chair, seating.chair, props.padded_chair)(dice), dice)


def any_table(dice: Dice) -> tuple[Design, np.ndarray]:
    return sized(dice.pick(casework.table, props.plain_table)(dice), dice)


def chairs(dice: Dice) -> Arrangement:
    """One chair, perhaps with a coat on it, or a row."""
    chair, size = any_chair(dice)
    count, pitch = dice.pick(1, 1, 1, 2, 3, 4), size[0] + dice.pick(0.01, dice(0.02, 0.25))
    if count == 1 and dice.chance(0.3):
        return littered(chair, size / 2, 2, dice)
    return [put(chair, n * pitch, dice(-0.04, 0.04), yaw=dice(-0.1, 0.1)) for n in range(count)]


def dining(dice: Dice) -> Arrangement:
    """A table with chairs round it, some pushed right under."""
    tables = [any_table(dice) for _ in range(dice.count(1, 3))]
    (table, size), (chair, seat) = max(tables, key=lambda each: each[1].prod()), any_chair(dice)
    things, taken = (
        littered(table, size, dice.pick(0, 2, 6), dice),
        dice.pick(0.3, 0.7, 1, 1) * min(1, size[2] + 0.3) ** 4,
    )
    if dice.chance(0.25):
        things.append(put(accessories.display(dice), 0, 0, levels(table)[-1], dice(0, 7)))
    pitch, spots = seat[0] + dice(0.02, 0.3), [np.full(2, np.inf)]
    loose = dice.pick(0.1, 0.6, 1)
    for side in range(4):
        length, across = size[side % 2], size[1 - side % 2]
        for x in p.spread(length, max(1, int(length / pitch))):
            under = dice(-0.5, 0.4) if dice.chance(loose) else dice(0.15, 0.42)
            y = -across / 2 + seat[1] * (under if size[2] > 0.62 else -dice(0.6, 1))
            spot = p.turned([np.array([x, y, 0])], side * np.pi / 2)[0][:2]
            if dice.chance(taken) and np.linalg.norm(spots - spot, axis=1).min() > 0.95 * seat[0]:
                swing = dice.rng.normal(0, 0.1 if under > 0.1 else 0.5)
                things.append(put(chair, spot[0], spot[1], yaw=side * np.pi / 2 + swing))
                spots.append(spot)
    return things


def workplace(dice: Dice) -> Arrangement:
    desk, size = sized(dice.pick(casework.desk, props.plain_table)(dice), dice)
    things, top = littered(desk, size, 9, dice), min(levels(desk)[-1], size[2])
    for x in p.spread(size[0] * 0.8, dice.count(0, min(2, int(size[0] / 0.7)))):
        things.append(
            put(accessories.display(dice), x, -size[1] * dice(0.1, 0.3), top, dice(-0.4, 0.4))
        )
    if dice.chance(0.8):
        away = dice(-0.1, 0.6)
        yaw = np.pi + dice.rng.normal(0, 0.2 if away < 0.2 else 1.2)
        things.append(put(any_chair(dice)[0], dice(-0.3, 0.3), size[1] / 2 + away, yaw=yaw))
    if dice.chance(0.5):
        box = props.CLUTTER, props.lump(dice, dice(0.2, 0.4), 0.45, dice(0.3, 0.55))
        things.append(
            put(dice.pick(box, box, props.baggage(dice)), size[0] * dice.pick(-0.35, 0.35), 0)
        )
    if dice.chance(0.2):
        screen = p.box(p.span(size[0]), p.span(0.05, -size[1] / 2 - 0.03), (0, dice(1.1, 1.6)))
        things.append(("wall", screen))
    return things


def flanked(size: np.ndarray, dice: Dice) -> Arrangement:
    """Night stands or side tables beside something of this size."""
    things = []
    for side in (-1, 1):
        if dice.chance(0.45):
            width, depth, height = extent = dice.rng.uniform((0.35, 0.35, 0.45), (0.6, 0.5, 0.7))
            stand = "cabinet", casework.carcass(dice, width, depth, (0.03, height), 0.8)
            if dice.chance(0.35):
                top = p.box(p.span(width), p.span(depth), (height - 0.03, height))
                stand = "table", top + supports.legs(dice, width, depth, height, 0.02)
            x = side * ((size[0] + width) / 2 + dice(0.01, 0.15))
            things += [
                put(each, x, (depth - size[1]) / 2) for each in littered(stand, extent, 2, dice)
            ]
    return things


def lounge(dice: Dice) -> Arrangement:
    sofa, size = sized(seating.sofa(dice), dice)
    label, parts = sofa
    for x in dice.rng.uniform(-0.4, 0.4, dice.count(0, 3)) * size[0]:
        cushion = props.lump(dice, dice(0.3, 0.6), dice(0.15, 0.4), dice(0.1, 0.4))
        parts = parts + p.moved(p.turned(cushion, dice(-0.6, 0.6)), x, 0.4 - size[1] / 2, 0.42)
    if dice.chance(0.15):
        wing, (length, depth, _) = sized(("", seating.upholstered(dice, dice(0.7, 1.5), 2)), dice)
        x, y = (size[0] - depth) / 2, (length - size[1]) / 2 + 0.6
        return [(label, parts + put(wing, x, y, yaw=np.pi / 2)[1])]
    things = [(label, parts), *flanked(size, dice)]
    table, extent = any_table(dice)
    if extent[2] < 0.62:
        y = (size[1] + extent[1]) / 2 + dice(0.15, 0.5)
        things += [put(each, 0, y) for each in littered(table, extent, 4, dice)]
    return things


def bedside(dice: Dice) -> Arrangement:
    """A bed, made or not, which is sometimes turned to lie along the wall."""
    label, parts = seating.bed(dice)
    stretch = 1, 1, dice(0.7, 1.15)
    bed, size = sized((label, [part * stretch for part in parts]), dice)
    (label, parts), top = bed, levels(bed)[-1]
    if dice.chance(0.5):
        cover = p.span(size[0] + 0.02), (dice(0, 0.5) - size[1] / 2, size[1] / 2)
        parts = parts + p.cushion(*cover, (dice(0, 0.25), top + 0.03), dice(0.04, 0.14))
    for x, y in dice.rng.uniform(-0.3, 0.3, (dice.count(0, 5), 2)) * size[:2]:
        heap = props.lump(dice, dice(0.3, 0.8), dice(0.3, 0.6), dice(0.06, 0.25))
        parts = parts + p.moved(p.turned(heap, dice(0, 7)), x, y, top - 0.02)
    if dice.chance(0.25):
        return [put((label, parts), 0, 0, yaw=np.pi / 2)]
    return [(label, parts), *flanked(size, dice)]


def storage(dice: Dice) -> Arrangement:
    cabinet, size = sized(casework.cabinet(dice), dice)
    if size[2] < 1 < size[0] and dice.chance(0.4):
        screen, _ = sized(accessories.display(dice), dice)
        television = screen[0], [part * 1.4 for part in screen[1]]
        return [cabinet, put(television, 0, 0, size[2])]
    return littered(cabinet, size, dice.pick(0, 4), dice)


def shelving(dice: Dice) -> Arrangement:
    """A bookshelf. Its books count as part of it, as they mostly do in ScanNet."""
    shelf, size = sized(casework.bookshelf(dice), dice)
    books, full = [], dice.pick(0, 0.5, 0.9)
    for z in levels(shelf)[:-1]:
        for x in p.spread(size[0] - 0.06, count := int(size[0] / 0.15)):
            if dice.chance(full):
                y = -size[1] / 2, size[1] * dice(0.1, 0.5)
                books += p.box(
                    p.span(size[0] / count, x), y, (z, min(size[2], z + dice(0.1, 0.28)))
                )
    return [(shelf[0], shelf[1] + books)]


def kitchen(dice: Dice) -> Arrangement:
    """A run of cabinets under a counter, often with more on the wall above."""
    size = np.array([dice(0.9, 3), dice(0.55, 0.65), dice(0.82, 0.92)])
    width, depth, height = size
    base = casework.carcass(dice, width, depth, (0.1, height), 1)
    base += p.box(p.span(width), (-depth / 2, depth / 2 - 0.06), (0, 0.1))
    base += p.box(p.span(width + 0.03), p.span(depth + 0.06), (height, height + 0.04))
    things = littered(("cabinet", base), size, 8, dice)
    if dice.chance(0.65):
        upper = casework.carcass(dice, width * dice(0.6, 1), 0.33, (dice(1.35, 1.55), 2.2), 0.9)
        things.append(put(("cabinet", upper), 0, 0.17 - depth / 2))
    if dice.chance(0.5):
        things.append(put(props.appliance(dice), width / 2 + 0.45, 0.08))
    return things
