"""Chairs, sofas and beds."""

import numpy as np

from hocsearch.generate import parts as p
from hocsearch.generate import supports as s
from hocsearch.generate.dice import Dice
from hocsearch.generate.parts import Design, Parts


def backrest(dice: Dice, width: float, height: float) -> Parts:
    """A chair back or a headboard, rising from z = 0 just behind y = 0."""
    style = dice.pick("solid", "solid", "pad", "pad", "ladder", "slats", "slats", "splat", "cross")
    thickness, post = dice(0.018, 0.04), dice(0.02, 0.05)
    arch = dice.maybe(0.55, 0.04, 0.25) * height
    if style == "solid":
        parts = p.panel(width, thickness * dice(1, 2.5), (0, height), arch, dice(0.65, 1.1))
        if dice.chance(0.2):
            parts += p.panel(width * dice(0.4, 0.7), 0.06, (height - arch / 2, height + 0.15), 0.03)
        return parts
    middle = p.span(thickness, -thickness / 2)
    posts = p.box(
        (width / 2 - post, width / 2), middle, (0, height - arch + dice.maybe(0.3, 0, 0.06))
    )
    if style == "pad":
        low = dice(0.15, 0.55) * height
        spine = p.box((0, dice(0.02, 0.05)), middle, (0, low + 0.05))
        pad = p.panel(width, thickness * dice(1, 2.2), (low, height), arch)
        return pad + p.both_sides(dice.pick(posts, spine))
    rail = dice(0.06, 0.22) * height
    top, low = height - arch - rail, dice.maybe(0.6, 0.1, 0.3) * height
    parts = p.both_sides(posts) + p.panel(width, thickness, (top, height), arch)
    if low:
        parts += p.panel(width, thickness, (low - 0.03, low))
    if style == "ladder":
        rungs = dice.count(0, 3)
        for z in np.linspace(low, top, rungs + 2)[1:-1]:
            parts += p.panel(width, thickness, p.span(0.6 * rail, z))
    elif style == "slats":
        count = dice.count(2, 7)
        slat = dice(0.2, 0.6) * width / (count + 1)
        for x in np.linspace(-width / 2, width / 2, count + 2)[1:-1]:
            parts += p.box(p.span(slat, x), middle, (low, top))
    elif style == "splat":
        parts += p.panel(width * dice(0.2, 0.5), thickness, (low, top), foot=dice(0.4, 1.2))
    else:
        ends = np.linspace(
            (post - width, -thickness, 2 * low), (width - post, -thickness, 2 * top), 4
        )
        parts += p.both_sides(p.rods(thickness / 2, 4, *ends / 2))
    return parts


def armrests(dice: Dice, width: float, depth: float) -> Parts:
    """Light arms that rise from z = 0 at the sides of a seat."""
    x, z, radius = width / 2 + 0.01, dice(0.15, 0.27), dice(0.011, 0.022)
    rear, front = -depth / 2, depth * dice(0.1, 0.46)
    style = dice.pick("post", "loop", "tee", "board", "sloping", "spindles")
    if style == "board":
        return p.both_sides(p.box(p.span(2 * radius, x), (rear, front), (-0.02, z)))
    if style == "sloping":
        return p.both_sides(
            p.rods(radius, 8, (x, rear, z + 0.05), (x, front - 0.1, z), (x, front, 0))
        )
    if style == "loop":
        path = (x, -0.08, -0.02), (x, rear + 0.08, z), (x, front, z), (x, 0.05, -0.02)
        return p.both_sides(p.rods(radius, 4, *path))
    start = rear * 0.55 if style == "tee" else rear - 0.02
    arm = p.box(p.span(dice(0.04, 0.08), x), (start, front + 0.03), (z, z + dice(0.015, 0.04)))
    posts = {"tee": [0.0], "post": [front], "spindles": list(np.linspace(rear, front, 4)[1:])}
    for y in posts[style]:
        arm += p.rods(radius, 4, (x, y, -0.02), (x, y, z))
    return p.both_sides(arm)


def chair(dice: Dice) -> Design:
    if dice.chance(0.13):
        return "armchair", upholstered(dice, dice(0.48, 0.66), seats=1)
    stool = dice.chance(0.06)
    width = dice(0.32, 0.44) if stool else dice(0.38, 0.56)
    depth = width if stool else width * dice(0.88, 1.12)
    height = dice(0.55, 0.72) if dice.chance(0.5 if stool else 0.05) else dice(0.36, 0.45)
    thickness = dice.pick(dice(0.02, 0.04), dice(0.04, 0.1))
    roundness = dice.pick(0, 0, dice(0.2, 0.6), dice(0.2, 0.6), 1)
    supports = [s.legs] * 4 + [s.sled, s.pedestal]
    if not stool:
        supports += [s.swivel, s.swivel, s.cantilever, dice.pick(s.slabs, s.trestles)]
    support = dice.pick(*supports)
    inset = 1 if support in (s.swivel, s.pedestal) else 1 - 0.27 * roundness
    parts = support(dice, width * inset, depth * inset, height, dice(0.012, 0.026))
    top = height + thickness
    profile = (1, height), (1, top - thickness / 3), (dice(0.88, 1), top)
    parts += p.stack(p.outline(width, depth, roundness), *profile)
    if stool:
        return "stool", parts
    back_width = width * dice(0.85, 1.03) * (1 - 0.15 * roundness)
    curve = width * max(dice.maybe(0.6, 0.03, 0.25), 0.2 * roundness)
    back = p.bent(backrest(dice, back_width, dice(0.3, 0.72)), back_width, curve)
    parts += p.moved(p.leaned(back, y=-dice.maybe(0.8, 0.03, 0.33)), 0, 0.02 - depth / 2, height)
    if dice.chance(0.7 if support is s.swivel else 0.35):
        parts += p.moved(armrests(dice, width, depth), z=top - 0.01)
    return "office chair" if support is s.swivel else "chair", parts


def sofa_arm(dice: Dice, depth: float, floor: float, height: float) -> Parts:
    """The arm that starts at x = 0: a block, a roll, a flared slab or an open frame."""
    width, front = dice(0.07, 0.26), depth * dice.pick(0.5, dice(0.25, 0.5))
    length = -depth / 2 - 0.1, front
    style = dice.pick("block", "block", "roll", "flared", "frame")
    if style == "frame":
        path = [(0.025, y, z) for y, z in [(length[0], height), (front, height), (front, floor)]]
        return p.rods(0.025, 4, *path)
    arm = p.cushion((0, width), length, (floor, height), dice(0.01, 0.06))
    if style == "roll":
        arm += p.rods(0.65 * width, 12, *((0.65 * width, y, height - width / 2) for y in length))
    return p.leaned(arm, x=dice(0.08, 0.25)) if style == "flared" else arm


def upholstered(dice: Dice, width: float, seats: int) -> Parts:
    """An armchair or a sofa, whose seat is `width` across."""
    depth, floor = dice(0.5, 0.7), dice(0.03, 0.24)
    deck, top = max(floor + 0.06, dice(0.24, 0.34)), dice(0.4, 0.48)
    height, thickness, bevel = dice(0.65, 1.05), dice(0.1, 0.22), dice(0.015, 0.06)
    rear, lean = -depth / 2, dice.maybe(0.7, 0.05, 0.3)
    parts = p.box(p.span(width), (rear - thickness, depth / 2), (floor, deck))
    parts += p.moved(s.low_base(dice, width, depth + thickness, floor), y=-thickness / 2)
    back = p.panel(width, thickness, (0, height - deck), dice.maybe(0.35, 0.04, 0.2))
    cushions = dice.pick(seats, seats, 1)
    share, pillow = width / cushions, dice.maybe(0.6, 0.6, 1.25) * (height - top)
    for x in p.spread(width, cushions):
        parts += p.cushion(p.span(share, x), p.span(depth + 0.02), (deck, top), bevel)
        if pillow:
            back += p.cushion(p.span(share, x), (0, 0.13), (top - deck, top - deck + pillow), 0.05)
    back = p.bent(back, width, dice.maybe(0.3, 0.04, 0.2))
    parts += p.moved(p.leaned(back, y=-lean), 0, rear, deck)
    arm = p.moved(sofa_arm(dice, depth, floor, min(height, top + dice(0.08, 0.35))), width / 2)
    parts += dice.pick(*[p.both_sides(arm)] * 6, [], arm if seats > 1 else [])
    if seats > 1 and dice.chance(0.3):
        wide, reach = width / seats, dice(0.45, 0.95)
        chaise = p.moved(s.low_base(dice, wide, reach, floor), y=reach / 2)
        chaise += p.box(p.span(wide), (0, reach), (floor, deck))
        chaise += p.cushion(p.span(wide), (-bevel, reach), (deck, top), bevel)
        if dice.chance(0.4):
            chaise += p.cushion(
                (-wide / 2 - 0.15, -wide / 2), (-depth, reach), (floor, height), bevel
            )
        parts += p.moved(chaise, (wide - width) / 2, depth / 2)
    return p.flipped(parts) if dice.chance(0.5) else parts


def sofa(dice: Dice) -> Design:
    seats = dice.pick(2, 2, 3, 3, 3, 4)
    return "couch", upholstered(dice, seats * dice(0.5, 0.72 - 0.04 * seats), seats)


def bed(dice: Dice) -> Design:
    width, length = dice.pick(dice(0.85, 1.1), dice(1.35, 1.85)), dice(1.9, 2.15)
    floor, rim = dice(0.03, 0.26), dice.pick(0.02, dice(0.04, 0.25))
    deck = floor + dice(0.07, 0.22)
    top = deck + dice(0.12, 0.26)
    parts = s.low_base(dice, width + rim, length + rim, floor)
    parts += p.box(p.span(width + rim), p.span(length + rim), (floor, deck))
    parts += p.cushion(p.span(width), p.span(length), (deck, top), dice(0.02, 0.08))
    pillows, end = 1 if width < 1.2 else dice.pick(1, 2, 2, 3), (length + rim) / 2
    pillow = p.span(width / pillows * dice(0.65, 0.95)), (0, dice(0.25, 0.45))
    for x in p.spread(width, pillows):
        parts += p.moved(p.cushion(*pillow, (0, dice(0.1, 0.16)), 0.05), x, 0.04 - length / 2, top)
    if dice.chance(0.4):
        cover = dice(-0.4, 0.5), length / 2 + 0.02
        parts += p.cushion(p.span(width + 0.06), cover, (dice(floor, deck), top + 0.04), 0.04)
    if dice.chance(0.88):
        head = backrest(dice, width + rim + dice.maybe(0.2, 0.1, 0.5), top + dice(0.25, 0.8))
        parts += p.moved(p.leaned(head, y=-dice.maybe(0.25, 0.03, 0.15)), y=-end)
    if dice.chance(0.4):
        parts += p.moved(backrest(dice, width + rim, top + dice(-0.05, 0.25)), y=end + 0.02)
    if dice.chance(0.15):
        tall, x = dice(1.0, 2.0), (width + rim) / 2
        post = p.rods(0.03, 4, (x, end, 0), (x, end, tall))
        if tall > 1.6:
            post += p.rods(0.02, 4, (0, end, tall), (x, end, tall), (x, 0, tall))
        parts += p.four_corners(post)
    return "bed", parts
