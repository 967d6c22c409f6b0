"""What furniture stands on. Each support fills a centred width and depth, from the floor up."""

import numpy as np

from hocsearch.generate import parts as p
from hocsearch.generate.dice import Dice
from hocsearch.generate.parts import Parts


def legs(dice: Dice, width: float, depth: float, height: float, radius: float) -> Parts:
    """Four straight, tapered or lathed legs, maybe splayed and braced."""
    x, y = width / 2 - radius, depth / 2 - radius
    splay = dice.maybe(0.35, 0.03, 0.16)
    profile = dice.pick(
        [(1.0, -height), (1.0, 0.0)],
        [(dice(0.4, 0.8), -height), (1.0, 0.0)],
        [(0.5, -height), (1.3, -dice(0.35, 0.7) * height), (0.6, -0.25 * height), (1.1, 0.0)],
    )
    leg = p.leaned(p.stack(radius * p.polygon(dice.pick(4, 8)), *profile), -splay, -splay)
    corner = p.moved(leg, x, y, height)
    if height > 0.25:
        z = dice(0.15, 0.55) * height
        x, y = x + splay * (height - z), y + splay * (height - z)
        side, front, middle = (x, 0, z), (0, y, z), (0, 0, z)
        braces: list[list[list[p.Point]]] = [
            [[side]],
            [[side, middle]],
            [[middle]],
            [[front]],
            [[side], [front]],
        ]
        for path in dice.pick(*braces) if dice.chance(0.6) else []:
            corner += p.rods(0.55 * radius, 4, (x, y, z), *path)
    return p.four_corners(corner)


def sled(dice: Dice, width: float, depth: float, height: float, radius: float) -> Parts:
    """A closed frame at each side: upright, trapezoid or crossed."""
    x, y = width / 2 - radius, depth / 2 - radius
    top = y * dice.pick(1, dice(0.4, 0.9), -1)
    path = (x, 0, height - radius), (x, top, height - radius), (x, y, radius), (x, 0, radius)
    frame = p.rods(radius, dice.pick(4, 8), *path)
    if top == y and dice.chance(0.4):
        frame += p.rods(radius, 4, (x, y, radius), (0, y, radius))
    return p.four_corners(frame)


def cantilever(dice: Dice, width: float, depth: float, height: float, radius: float) -> Parts:
    """One bent tube, which rises only at the front."""
    x, y, top = width / 2 - radius, depth / 2 - radius, height - radius
    tail, toe = -y * dice(1, 1.25), y * dice.pick(1, dice(0.5, 1.2))
    path = (0, tail, radius), (x, tail, radius), (x, toe, radius), (x, y, top), (x, -y, top)
    return p.both_sides(p.rods(radius, dice.pick(4, 8), *path))


def slabs(dice: Dice, width: float, depth: float, height: float, radius: float) -> Parts:
    """A board at each side, maybe with a beam between them."""
    parts = p.both_sides(p.box((width / 2 - 2 * radius, width / 2), p.span(depth), (0, height)))
    if dice.chance(0.5):
        beam = p.span(dice(0.1, 0.45) * height, dice(0.3, 0.75) * height)
        parts += p.box(p.span(width - radius), p.span(radius), beam)
    return parts


def trestles(dice: Dice, width: float, depth: float, height: float, radius: float) -> Parts:
    """A post on a long foot at each side."""
    x, post = width / 2 - radius, dice(2 * radius, max(0.4 * depth, 2 * radius))
    side = p.box(p.span(2 * radius, x), p.span(post), (radius, height - radius))
    for z in (radius, height - radius):
        side += p.box(p.span(2.4 * radius, x), p.span(depth), p.span(2 * radius, z))
    if dice.chance(0.6):
        z = dice(0.15, 0.8) * height
        side += p.rods(radius, 4, (0, 0, z), (x, 0, z))
    return p.both_sides(side)


def pedestal(dice: Dice, width: float, depth: float, height: float, radius: float) -> Parts:
    """A central column on a disc, a plate, a trumpet or four feet."""
    base = min(width, depth) * dice(0.7, 1.0)
    neck = min(2 * radius * dice(1.2, 3.5) / base, 0.7)
    style = dice.pick("plate", "trumpet", "drum", "feet")
    ring = p.outline(base, base, dice.pick(1, 1, 0))
    if style == "plate":
        rim = dice(0.015, 0.06)
        return p.stack(ring, (1, 0), (1, rim), (neck, rim), (neck * dice(0.7, 1.3), height))
    if style == "trumpet":
        flare, waist = dice(0.06, 0.2) * height, dice(0.4, 0.7) * height
        return p.stack(ring, (1, 0), (0.3 + neck / 2, flare), (neck, waist), (0.5, height))
    if style == "drum":
        belly = dice(0.3, 0.8), dice(0.3, 0.7) * height
        return p.stack(ring, (dice(0.6, 1), 0), belly, (dice(0.4, 0.9), height))
    hub = dice(0.08, 0.4) * height
    foot = p.rods(0.8 * radius, 4, (0, 0, hub), (base / 2, base / 2, 0.8 * radius))
    column = p.stack(p.polygon(8), (1.5 * radius, hub - radius), (1.5 * radius, height))
    return p.four_corners(foot) + column


def swivel(dice: Dice, width: float, depth: float, height: float, radius: float) -> Parts:
    """A gas column on a star of castors."""
    reach, hub, wheel = max(width, depth) * dice(0.55, 0.7), dice(0.08, 0.18), dice(0.022, 0.035)
    spoke = p.rods(radius, 4, (0, 0, hub), (0, reach, 2 * wheel))
    spoke += p.rods(wheel, 8, (-0.02, reach, wheel), (0.02, reach, wheel))
    profile = (0.033, hub - 0.03), (0.025, height - 0.07), (0.12, height)
    spokes = p.turned(p.star(spoke, dice.pick(5, 5, 4)), dice.pick(0, np.pi, np.pi / 4))
    return spokes + p.stack(p.polygon(8), *profile)


def plinth(dice: Dice, width: float, depth: float, height: float, radius: float) -> Parts:
    """A solid block, set back from the edges."""
    inset = radius * dice(0, 5)
    return p.box(p.span(width - inset), p.span(depth - inset), (0, height))


def low_base(dice: Dice, width: float, depth: float, height: float) -> Parts:
    """The feet of a heavy piece."""
    support = dice.pick(legs, legs, legs, plinth, plinth, slabs, sled if height > 0.1 else legs)
    return support(dice, width - 0.02, depth - 0.02, height, dice(0.014, 0.032))
