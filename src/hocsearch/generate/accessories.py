"""Trash bins and displays."""

from hocsearch.generate import parts as p
from hocsearch.generate.dice import Dice
from hocsearch.generate.parts import Design


def trash_bin(dice: Dice) -> Design:
    width, height = dice(0.26, 0.48), dice(0.32, 0.75)
    depth = width if dice.chance(0.55) else width * dice(0.55, 0.8)
    ring = p.outline(width, depth, dice.pick(0, dice(0.2, 0.5), 1, 1))
    foot, lip = dice.pick(1, dice(0.6, 0.95), dice(0.6, 0.95)), 1.01 + dice.maybe(0.6, 0.03, 0.15)
    waist = (foot + 1) / 2 + dice.maybe(0.35, -0.12, 0.15), height * dice(0.35, 0.65)
    collar = height * dice(0.8, 0.96)
    outside = [(foot, 0.0), waist, (1.0, collar), (lip, collar), (lip, height)]
    style = dice.pick("open", "open", "open", "funnel", "dome", "lid", "pedal", "hood", "wheeled")
    if style in ("open", "funnel"):
        mouth = 0.94 if style == "open" else dice(0.4, 0.7)
        inside = [(mouth, height), (min(mouth, waist[0] - 0.06), waist[1])]
        parts = p.stack(ring, *outside, *inside, (min(mouth, foot - 0.06), 0.02))
    else:
        rise = height * (dice(0.15, 0.35) if style == "dome" else dice(0.01, 0.07))
        parts = p.stack(ring, *outside, (0.8, height + 0.65 * rise), (0.35, height + rise))
        if style == "lid":
            parts += p.stack(ring, (0.1, height), (dice(0.12, 0.25), height + rise + 0.04))
    if style == "pedal":
        parts += p.box(p.span(width * dice(0.3, 0.6)), (0, depth / 2 + 0.06), (0.01, 0.04))
        parts += p.box(p.span(width * 0.4), (-depth / 2 - 0.04, 0), (dice(0, 0.7) * height, height))
    elif style == "hood":
        top = height + dice(0.12, 0.22)
        parts += p.bent(
            p.moved(p.panel(width, 0.02, (collar, top)), y=-depth / 2), width, depth / 4
        )
        parts += p.stack(ring, (1, top), (0.9, top + 0.03))
    elif style == "wheeled":
        x, y, radius = width * foot / 2, -depth / 2, dice(0.05, 0.09)
        parts += p.both_sides(p.rods(radius, 12, (0.6 * x, y, radius), (x + 0.03, y, radius)))
        parts += p.box(p.span(width * 0.7), (y - 0.07, 0), (height - 0.03, height))
    elif dice.chance(0.25):
        grip = p.span(0.03, height * dice(0.65, 0.9))
        parts += p.both_sides(p.box((0.44 * width, 0.55 * width + 0.03), p.span(depth / 3), grip))
    return "trash can", parts


def display(dice: Dice) -> Design:
    width = dice(0.42, 0.8)
    height, lift = width * dice(0.45, 0.8), dice(0.04, 0.18)
    thickness, reach = dice(0.018, 0.06), dice(0.16, 0.28)
    screen = p.panel(width, thickness, (0, height))
    if bezel := dice.maybe(0.5, 0.015, 0.045):
        screen += p.both_sides(p.box((width / 2 - bezel, width / 2), (0, 0.012), (0, height)))
        for z in (0, bezel * dice(1, 2.5)), (height - bezel, height):
            screen += p.moved(p.panel(width, 0.012, z), y=0.012)
    bulge = dice.pick(dice(0.02, 0.06), dice(0.02, 0.06), dice(0.08, 0.3))
    hump = p.outline(width * dice(0.4, 0.95), height * dice(0.4, 0.9), dice.pick(0, dice(0.3, 1)))
    (housing,) = p.stack(hump, (1, -thickness), (dice(0.5, 0.9), -thickness - bulge))
    screen += p.moved([housing[..., [0, 2, 1]]], z=height / 2)
    screen = p.leaned(
        p.bent(screen, width, dice.maybe(0.2, 0.02, 0.07)), y=-dice.maybe(0.5, 0, 0.2)
    )
    style, rear = dice.pick("plate", "plate", "plate", "fork", "feet", "bracket"), -thickness - 0.02
    neck = p.span(width * dice(0.07, 0.3))
    stand = p.box(neck, p.span(0.03, rear), (0, lift + height / 2))
    if style == "plate":
        plate = p.outline(width * dice(0.35, 0.75), reach, dice.pick(0, dice(0.3, 0.7), 1))
        stand += p.moved(p.stack(plate, (1, 0), (1, 0.012), (dice(0.2, 0.9), 0.03)), y=rear)
    elif style == "fork":
        toe = width * dice(0.2, 0.4), rear + 0.7 * reach, 0.012
        stand += p.both_sides(p.rods(0.012, 4, (0, rear - 0.03, 0.012), toe))
    elif style == "bracket":
        stand += p.box(neck, (rear, rear + reach), (0, 0.012))
    else:
        x, y = width * dice(0.25, 0.45), -thickness / 2
        path = (x, y - reach / 2, 0.01), (x, y, lift + 0.01), (x, y + reach / 2, 0.01)
        stand = p.both_sides(p.rods(0.011, 4, *path))
    return "monitor", stand + p.moved(screen, z=lift)
