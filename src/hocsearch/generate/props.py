"""What a lived-in room holds besides the furniture that a library is made of."""

import numpy as np

from hocsearch.generate import parts as p
from hocsearch.generate import supports as s
from hocsearch.generate.dice import Dice
from hocsearch.generate.parts import Design, Parts

CLUTTER = "object"  # ScanNet's label for what an annotator cannot name


def lump(dice: Dice, width: float, depth: float, height: float) -> Parts:
    """A parcel, a bag, a vase or a heap, standing on the origin."""
    if dice.chance(0.35):
        return p.box(p.span(width), p.span(depth), (0, height))
    ring = p.outline(width, depth, dice(0.4, 1.3))[::2]
    profile = (dice(0.6, 1), 0), (1, dice(0.2, 0.5) * height), (dice(0.4, 1), 0.8 * height)
    return p.leaned(p.stack(ring, *profile, (dice(0.1, 0.6), height)), *dice.rng.normal(0, 0.15, 2))


def lamp(dice: Dice, height: float) -> Parts:
    foot, shade = dice(0.06, 0.14), dice(0.08, 0.2)
    profile = (foot, 0), (0.02, 0.04), (0.02, height - 0.2), (shade, height - 0.2)
    return p.stack(p.polygon(8), *profile, (shade * dice(0.4, 1), height))


def tangle(dice: Dice, width: float, height: float) -> Parts:
    """Rods and blobs at random, like a plant, a bicycle or a coat stand."""
    nodes = dice.rng.uniform((-0.5, -0.5, 0.2), (0.5, 0.5, 1), (dice.count(3, 9), 3))
    nodes *= width, width * dice(0.4, 1), height
    parts = p.rods(dice(0.012, 0.04), 4, (0, 0, 0), *nodes)
    for node in nodes[:: dice.count(1, 3)]:
        parts += p.moved(lump(dice, *dice.rng.uniform(0.08, 0.5 * width + 0.1, 3)), *node)
    return parts + lump(dice, 0.4 * width, 0.4 * width, 0.2 * height)


def trinket(dice: Dice) -> Design:
    """Something to put on a table."""
    kind = dice.count(0, 9)
    if kind == 0:
        return CLUTTER, lamp(dice, dice(0.3, 0.65))
    if kind == 1:
        return CLUTTER, tangle(dice, dice(0.15, 0.35), dice(0.15, 0.4))
    height = dice.pick(dice(0.02, 0.08), dice(0.05, 0.35))
    return CLUTTER, lump(dice, dice(0.07, 0.45), dice(0.07, 0.3), height)


def baggage(dice: Dice) -> Design:
    """Something to leave on the floor."""
    kind = dice.count(0, 6)
    if kind == 0:
        return CLUTTER, lamp(dice, dice(1.1, 1.8))
    if kind < 3:
        return CLUTTER, tangle(dice, dice(0.4, 1.1), dice(0.5, 1.5))
    parts = lump(dice, dice(0.25, 0.8), dice(0.15, 0.5), height := dice(0.08, 0.55))
    if kind == 3:
        upper = lump(dice, *dice.rng.uniform(0.2, 0.5, 3))
        x, y = dice.rng.normal(0, 0.08, 2)
        parts += p.moved(upper, x, y, height)
    return CLUTTER, parts


def toilet(dice: Dice) -> Design:
    width, length, seat = dice(0.35, 0.42), dice(0.45, 0.55), dice(0.38, 0.45)
    bowl = [(dice(0.55, 0.8), 0), (dice(0.5, 0.75), 0.2), (1, seat - 0.06), (1, seat)]
    if dice.chance(0.6):
        bowl += [(0.7, seat), (0.3, seat - 0.17)]
    parts = p.stack(p.outline(width, length, dice(0.7, 1)), *bowl)
    back = -length / 2 - dice(0.15, 0.24), 0.03 - length / 2
    parts += p.box(p.span(0.22), (back[0], 0), (0.05, seat))
    if dice.chance(0.8):
        parts += p.cushion(p.span(dice(0.38, 0.52)), back, (seat, dice(0.7, 0.85)), 0.03)
    return "toilet", parts


def bathtub(dice: Dice) -> Design:
    length, width, height = dice(1.4, 1.8), dice(0.68, 0.85), dice(0.36, 0.58)
    (shell,) = p.stack(p.outline(length, width, dice(0.05, 0.25)), (1, 0), (1, height))
    rims = dice(0.12, 0.22)
    mouth = p.outline(length - rims, width - rims, dice(0.3, 0.6))
    (basin,) = p.stack(mouth, (1, height), (0.8, 0.08))
    return "bathtub", [np.concatenate([shell, basin])]


def sink(dice: Dice) -> Design:
    height, ring = dice(0.78, 0.9), p.outline(dice(0.45, 0.7), dice(0.38, 0.5), dice(0.2, 0.8))
    profile = (0.3, dice.pick(0, 0.5)), (0.3, height - 0.22), (1, height - 0.08), (1, height)
    return "sink", p.stack(ring, *profile, (0.8, height), (0.4, height - 0.14))


def appliance(dice: Dice) -> Design:
    """A refrigerator or a copier."""
    width, depth = p.span(dice(0.55, 0.9)), p.span(dice(0.6, 0.8))
    if dice.chance(0.6):
        return "refrigerator", p.cushion(width, depth, (0, dice(1.4, 1.9)), dice(0.01, 0.05))
    parts = p.box(width, depth, (0, height := dice(0.7, 1)))
    return "copier", parts + p.moved(
        lump(dice, 0.7, 0.5, dice(0.15, 0.35)), dice(-0.15, 0.15), z=height
    )


def plain_table(dice: Dice) -> Design:
    """An office, canteen or side table: a thin top on next to nothing."""
    width, depth, height = dice.pick(
        (dice(1.1, 2.2), dice(0.55, 0.85), dice(0.68, 0.77)),
        (dice(1.6, 3.2), dice(0.8, 1.3), dice(0.68, 0.77)),
        (side := dice(0.7, 1.4), side, dice.pick(0.72, 0.72, dice(0.7, 1.05))),
        (side := dice(0.4, 0.65), side, dice(0.4, 0.68)),
    )
    roundness = dice.pick(0, 1) if width == depth else dice.maybe(0.25, 0.1, 0.8)
    support = dice.pick(s.legs, s.legs, s.trestles, s.pedestal if roundness else s.slabs)
    inset = dice(0.8, 1) - 0.3 * roundness
    parts = support(dice, width * inset, depth * inset, height, dice(0.015, 0.03))
    top = p.stack(p.outline(width, depth, roundness), (1, height), (1, height + dice(0.02, 0.05)))
    return "table", parts + top


def padded_chair(dice: Dice) -> Design:
    """An office or waiting-room chair with a thick, rounded seat and back."""
    width, seat, thickness = dice(0.42, 0.58), dice(0.42, 0.54), dice(0.05, 0.12)
    support = dice.pick(s.swivel, s.swivel, s.legs, s.sled)
    parts = support(dice, 0.9 * width, 0.9 * width, seat - thickness, dice(0.012, 0.025))
    profile = (0.85, seat - thickness), (1, seat - thickness / 2), (0.85, seat)
    parts += p.stack(p.outline(width, width * dice(0.9, 1.1), dice(0.3, 0.7)), *profile)
    low, high = dice.maybe(0.6, 0.03, 0.2), dice(0.35, 0.68)
    back = p.panel(width * dice(0.8, 1), thickness, (low, high), dice(0.02, 0.13), dice(0.8, 1.1))
    back = p.bent(back, width, dice(0.02, 0.14)) + p.box(p.span(0.07), (-0.06, -0.02), (-0.08, low))
    parts += p.moved(p.leaned(back, y=-dice(0.03, 0.3)), 0, 0.02 - width / 2, seat)
    if dice.chance(0.6):
        x, z = width / 2 + 0.03, seat + dice(0.16, 0.26)
        arm = p.cushion(
            p.span(0.08, x), (-dice(0.1, 0.28), dice(0.08, 0.22)), p.span(0.04, z), 0.02
        )
        parts += p.both_sides(arm + p.rods(0.015, 4, (x, 0, seat - 0.05), (x, 0, z)))
    return "chair", parts


def partition(dice: Dice) -> Design:
    """A wall that juts into the room, and may turn a corner or enclose a cubicle."""
    width, depth, z = dice(0.6, 1.5), dice(0.5, 1.8), (0, dice.pick(2.4, 2.4, dice(1.2, 2.4)))
    parts = p.box((0, dice(0.05, 0.15)), (0, depth), z)
    if dice.chance(0.5):
        parts += p.box((0, width * dice(0.2, 1)), (depth - 0.1, depth), z)
    if dice.chance(0.4):
        parts += p.box((width - 0.1, width), (0, depth), z)
    return "wall", parts


def fitting(dice: Dice) -> Design:
    """Something on or in a wall, which is the plane y = 0."""
    kind, x = dice.count(0, 8), p.span(dice(0.5, 1.8))
    if kind == 0:
        leaf = p.box((0, dice(0.7, 0.95)), (0, 0.045), (0.01, 2.03))
        return "door", p.turned(leaf, dice.maybe(0.7, 0.1, 2))
    if kind == 1:
        folds = np.arange(*x, dice(0.06, 0.12))
        y = dice(0.08, 0.25) + dice(0.02, 0.1) * np.sin(2.2 * np.arange(len(folds)))
        cloth = np.stack([folds, y, 0 * y], axis=1)[:, None]
        ring = p.box((0, 0), (0, 0.01), (dice.pick(0.05, dice(0.3, 1)), 2.3))[0][:, [0, 2]]
        return "curtain", [cloth + ring.reshape(4, 3)[[0, 1, 3, 2]]]
    if kind == 2:
        return "radiator", p.box(x, (0.03, dice(0.1, 0.25)), (dice(0, 0.2), dice(0.3, 0.85)))
    if kind == 3:
        return "wall", p.box(p.span(dice(0.1, 0.9)), (0, dice(0.15, 0.8)), (0, 2.4))
    if kind == 4:
        return "windowsill", p.box(x, (0, dice(0.08, 0.3)), p.span(0.04, dice(0.6, 1.7)))
    if kind == 5:
        hung = lump(dice, dice(0.3, 0.7), dice(0.1, 0.3), dice(0.3, 1))
        return CLUTTER, p.moved(hung, y=0.1, z=dice(0.5, 1.2))
    if kind == 6:
        depth, z = dice(0.04, 0.2), (dice.pick(0, dice(0.6, 1.1)), dice(1.9, 2.3))
        frame = p.both_sides(p.box((x[1] - 0.07, x[1]), (0, depth), z))
        for height in np.linspace(*z, dice.pick(2, 3, 12)):
            frame += p.box(x, (0, depth * dice(0.5, 1)), p.span(0.05, height))
        return "window", frame
    return "picture", p.box(x, (0, dice(0.015, 0.06)), p.span(dice(0.4, 1.1), dice(1.3, 1.6)))
