"""Tables, cabinets and bookshelves."""

from itertools import pairwise

import numpy as np

from hocsearch.generate import parts as p
from hocsearch.generate import supports as s
from hocsearch.generate.dice import Dice
from hocsearch.generate.parts import Design, Parts, Span

DOOR_GAP = 0.008
DOOR_THICKNESS = 0.018


def divide(dice: Dice, whole: Span, count: int) -> list[Span]:
    """Cut a span into equal or uneven shares."""
    unevenness = dice.maybe(0.5, 0.3, 1.5)
    edges = np.cumsum([0.0] + [1 + dice(0, unevenness) for _ in range(count)])
    return list(pairwise(whole[0] + edges / edges[-1] * (whole[1] - whole[0])))


def fronts(dice: Dice, x: Span, y: float, rows: list[Span]) -> Parts:
    """Doors or drawer fronts with handles, standing proud of the plane at `y`."""
    width, middle = x[1] - x[0], (x[0] + x[1]) / 2
    grip, reach = dice.pick(0.035, width * dice(0.25, 0.75)), dice(0.025, 0.045)
    face, parts = y + DOOR_THICKNESS, []
    for low, high in rows:
        height, z = high - low, (low + high) / 2
        parts += p.box(p.span(width - DOOR_GAP, middle), (y, face), p.span(height - DOOR_GAP, z))
        if height > width:
            edge = x[0] + 0.05 if middle > 0 else x[1] - 0.05
            parts += p.box(p.span(0.025, edge), (face, face + reach), p.span(grip, z))
        else:
            parts += p.box(p.span(grip, middle), (face, face + reach), p.span(0.025, z))
    return parts


def desk(dice: Dice) -> Design:
    """A table with a front: drawers, a modesty board, a raised shelf or a return."""
    width, depth, height = dice(1.0, 1.8), dice(0.55, 0.8), dice(0.69, 0.75)
    top = height, height + dice(0.02, 0.05)
    support = dice.pick(s.legs, s.slabs, s.slabs, s.sled, s.trestles)
    parts = support(dice, width, depth, height, dice(0.014, 0.03))
    parts += p.box(p.span(width + 0.02), p.span(depth + 0.02), top)
    features = {dice.pick("drawers", "drawers", "board", "return", "riser") for _ in range(2)}
    if "drawers" in features:
        x, z = (width / 2 - dice(0.3, 0.45), width / 2), (dice.maybe(0.7, 0.05, 0.5), height)
        unit = p.box(x, p.span(depth), z)
        unit += fronts(dice, x, depth / 2, divide(dice, z, dice.count(1, 3)))
        parts += p.both_sides(unit) if width > 1.4 and dice.chance(0.5) else unit
    if "board" in features:
        parts += p.box(p.span(width), (-depth / 2, 0.02 - depth / 2), (dice(0.05, 0.45), height))
    if "return" in features:
        x, end = (-width / 2, dice(0.4, 0.55) - width / 2), depth / 2 + dice(0.4, 0.9)
        parts += p.box(x, (depth / 2, end), top) + p.box(x, (end - 0.03, end), (0, height))
    if "riser" in features:
        y, level = (-depth / 2, dice(0.15, 0.28) - depth / 2), top[1] + dice(0.1, 0.35)
        parts += p.box(p.span(width), y, (level, level + 0.02))
        parts += p.both_sides(p.box((width / 2 - 0.02, width / 2), y, (top[1], level)))
    return "desk", p.flipped(parts) if dice.chance(0.5) else parts


def table(dice: Dice) -> Design:
    if dice.chance(0.22):
        return desk(dice)
    low = dice.chance(0.25)
    height = dice(0.34, 0.52) if low else dice(0.66, 0.74)
    depth = dice(0.5, 0.8) if low else dice(0.7, 1.1)
    width = depth if dice.chance(0.35) else depth * dice(1.3, 2.0)
    roundness = dice.pick(0, 0, 0, dice(0.15, 0.6), 1, 1 if width == depth else 0)
    inset = dice.pick(1, dice(0.7, 1)) * (1 - 0.3 * roundness)
    inner, radius = (width * inset, depth * inset), dice(0.015, 0.045)
    support = dice.pick(s.legs, s.legs, s.legs, s.sled, s.slabs, s.trestles, s.pedestal)
    if width == depth and roundness and dice.chance(0.5):
        support = s.pedestal
    parts = support(dice, *inner, height, radius)
    if support is s.pedestal and width > 1.5 * depth:
        parts = p.both_sides(p.moved(parts, width * dice(0.22, 0.28)))
    thickness = dice.pick(dice(0.015, 0.04), dice(0.03, 0.08))
    profile = (dice.pick(1, dice(0.9, 1)), height), (1, height + thickness)
    parts += p.stack(p.outline(width, depth, roundness), *profile)
    if support is s.legs and dice.chance(0.55):
        apron = p.outline(inner[0] - radius, inner[1] - radius, 0)
        parts += p.stack(apron, (1, height), (1, height - dice(0.04, 0.13)))
    if support in (s.legs, s.slabs) and dice.chance(0.6 if low else 0.12):
        shelf = p.span(0.025, dice(0.15, 0.65) * height)
        parts += p.box(p.span(inner[0]), p.span(inner[1]), shelf)
    return "coffee table" if low else "table", parts


def carcass(dice: Dice, width: float, depth: float, z: Span, closed: float) -> Parts:
    """A backed case of bays, each with shelves or, with probability `closed`, doors or drawers."""
    board, y = dice(0.016, 0.04), p.span(depth)
    parts = p.box(p.span(width), (y[0], y[0] + 0.015), z)
    for level in (z[0], z[0] + board), (z[1] - board, z[1]):
        parts += p.box(p.span(width), y, level)
    bays = divide(dice, p.span(width - board), max(1, round(width / dice(0.4, 0.85))))
    for x in [bays[0][0]] + [bay[1] for bay in bays]:
        parts += p.box(p.span(board, x), y, z)
    shelves = max(1, round((z[1] - z[0]) / dice(0.26, 0.48)))
    for bay in bays:
        if dice.chance(closed):
            rows = dice.pick(1, min(6, max(2, round((z[1] - z[0]) / dice(0.16, 0.35)))))
            parts += fronts(dice, bay, y[1], divide(dice, z, rows))
        else:
            for _, height in divide(dice, z, shelves)[:-1]:
                parts += p.box(bay, y, p.span(board, height))
    return parts


def cabinet(dice: Dice) -> Design:
    width, height = dice.pick(
        (dice(0.4, 0.65), dice(0.5, 1.3)),
        (dice(0.7, 1.3), dice(0.7, 1.3)),
        (dice(1.1, 1.9), dice(0.45, 0.95)),
        (dice(0.7, 1.5), dice(1.5, 2.0)),
    )
    depth, floor = dice(0.36, 0.6), dice.pick(dice(0.03, 0.1), dice(0.08, 0.28))
    parts = s.low_base(dice, width, depth, floor)
    split = floor + (height - floor) * dice(0.45, 0.75)
    if height > 0.7 and dice.chance(0.5):
        upper = depth * (dice.pick(1, dice(0.5, 0.8)) if height > 1.2 else 1)
        parts += carcass(dice, width, depth, (floor, split), 1)
        hutch = carcass(dice, width, upper, (split, height), dice.pick(0, 0.6, 1))
        parts += p.moved(hutch, y=(upper - depth) / 2)
        depth_of_top = upper
    else:
        parts += carcass(dice, width, depth, (floor, height), 0.75 if width > 1 else 1)
        depth_of_top = depth
    if overhang := dice.maybe(0.55, 0.015, 0.05):
        y = -depth / 2, depth_of_top - depth / 2 + overhang
        parts += p.box(p.span(width + 2 * overhang), y, (height, height + dice(0.02, 0.06)))
    if height < 1.1 and dice.chance(0.15):
        upstand = p.panel(width, 0.02, (height, height + dice(0.1, 0.3)), dice(0, 0.08))
        parts += p.moved(upstand, y=0.02 - depth / 2)
    return "cabinet", parts


def bookshelf(dice: Dice) -> Design:
    width, depth, height = dice(0.55, 1.6), dice(0.25, 0.42), dice(0.85, 2.05)
    floor, style = dice(0.02, 0.14), dice.pick("case", "case", "stepped", "open", "open", "ladder")
    if style == "case":
        split = dice.maybe(0.35, 0.3, 0.45) * height
        parts = s.low_base(dice, width, depth, floor)
        if split:
            parts += carcass(dice, width, depth, (floor, split), 1)
        return "bookshelf", parts + carcass(dice, width, depth, (max(floor, split), height), 0)
    if style == "stepped":
        parts = []
        for left, right in divide(dice, p.span(width), dice.count(2, 3)):
            tower = carcass(dice, right - left, depth, (0, height * dice(0.4, 1)), 0)
            parts += p.moved(tower, (left + right) / 2)
        return "bookshelf", parts
    board, post = dice(0.018, 0.045), dice(0.02, 0.05)
    x = p.span(post, width / 2 * dice.pick(1, 1, dice(0.6, 0.9)))
    posts = p.both_sides(p.box(x, (depth / 2 - post, depth / 2), (0, height)), axis=1)
    parts = p.both_sides(dice.pick(posts, p.box(x, p.span(depth), (0, height))))
    rows = divide(
        dice, (floor, height - dice.maybe(0.4, 0.05, 0.2)), round(height / dice(0.28, 0.45))
    )
    for z in [floor] + [row[1] for row in rows]:
        parts += p.box(p.span(width), p.span(depth), (z - board / 2, z + board / 2))
    for x_divider in np.linspace(-width / 2, width / 2, dice.pick(2, 2, 3, 4))[1:-1]:
        parts += p.box(p.span(board, x_divider), p.span(depth), (floor, rows[-1][1]))
    if style == "ladder":  # The front recedes with height; the back stays upright.
        recede = np.array([0, dice(0.4, 0.8) / height, 0])
        parts = [part - (part[..., 1:2] + depth / 2) * part[..., 2:] * recede for part in parts]
    return "bookshelf", parts
