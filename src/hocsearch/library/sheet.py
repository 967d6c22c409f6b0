"""A contact sheet: how a library was understood, drawn from its shards."""

import textwrap
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from PIL import Image, ImageDraw

from hocsearch import store
from hocsearch.files import atomic
from hocsearch.geometry import lettering
from hocsearch.geometry.images import brightness
from hocsearch.geometry.mesh import Mesh, area_vectors, joined
from hocsearch.geometry.transforms import UP_ROTATIONS, look_at
from hocsearch.kernels.render import Renderer
from hocsearch.library.shards import Shard, open_shard
from hocsearch.library.stored import stored_mesh

COLUMNS, MOST_TILES = 10, 80
TILE, LINE, MARGIN = 150, 16, 14  # pixels
CAPTION_LINES, LISTED = 3, 8  # under a tile; rejects that are named
WRAP = 215  # characters in a line of notes
CAMERA_FROM_MODEL = np.linalg.inv(look_at(np.array([-2.0, 3.4, 1.8]), np.zeros(3)))
ZOOM = 3.7  # focal length in tiles, for a model whose diagonal is 1
FLOOR_CORNERS = np.array([[-1, -1, -1], [1, -1, -1], [1, 1, -1], [-1, 1, -1]]) / 2
FLOOR_FACES = np.array([[0, 1, 2], [0, 2, 3]])
LIGHT, AMBIENT = np.array([-0.25, 0.5, 0.83]), 0.4
SMOOTH = 2  # times the size at which a model is drawn
PAINT, FLOOR = (140, 185, 235), (232, 228, 218)
INK, FAINT, RED = "#202020", "#666666", "#b02418"


class Tile(NamedTuple):
    category: str
    entry: dict[str, Any]  # the category's, in the manifest
    shard: Shard
    row: int


def draw_sheet(manifest: dict[str, Any], path: Path) -> None:
    """A sample of the models as they will stand, under the manifest's notes and rejects."""
    tiles = _sample(manifest["categories"])
    lines = _heading(manifest, len(tiles))
    top, step = 2 * MARGIN + LINE * len(lines), TILE + LINE * CAPTION_LINES + MARGIN
    size = 2 * MARGIN + COLUMNS * TILE, top + step * -(-len(tiles) // COLUMNS)
    sheet = Image.new("RGB", size, "white")
    pen, font = ImageDraw.Draw(sheet), lettering.font(11)
    for number, (line, color) in enumerate(lines):
        pen.text((MARGIN, MARGIN + number * LINE), line, color, font)
    for number, tile in enumerate(tiles):
        x, y = MARGIN + number % COLUMNS * TILE, top + number // COLUMNS * step
        sheet.paste(_picture(tile), (x, y))
        for row, (line, color) in enumerate(_caption(tile)):
            pen.text((x + 4, y + TILE + row * LINE), line, color, font)
    with atomic(path) as partial:
        sheet.save(partial, "PNG", compress_level=1)


def _sample(categories: dict[str, Any]) -> list[Tile]:
    """The largest categories share the tiles, each showing models from all over its first shard."""
    names = sorted(categories, key=lambda name: -categories[name]["models"])[:MOST_TILES]
    sizes = np.array([categories[name]["models"] for name in names])
    share = max(n for n in range(1, MOST_TILES + 1) if np.minimum(sizes, n).sum() <= MOST_TILES)
    tiles = []
    for name in sorted(name for name in names if categories[name]["models"]):
        shard = open_shard(store.entry("shards", categories[name]["shards"][0]))
        count = min(share, len(shard.names))
        rows = np.arange(count) * len(shard.names) // count
        tiles += [Tile(name, categories[name], shard, row) for row in rows.tolist()]
    return tiles


def _heading(manifest: dict[str, Any], shown: int) -> list[tuple[str, str]]:
    counts = [entry["models"] for entry in manifest["categories"].values() if entry["models"]]
    title = f"{manifest['folder']}: {sum(counts):,} models, of which {shown} are shown"
    texts = [(title + f", in {len(counts)} categories." * manifest["categorised"], INK)]
    texts += [(note, FAINT) for note in manifest["notes"]]
    texts += [(f"{item['model']}: {item['reason']}", RED) for item in manifest["rejects"][:LISTED]]
    return [(line, color) for text, color in texts for line in textwrap.wrap(_legible(text), WRAP)]


def _caption(tile: Tile) -> list[tuple[str, str]]:
    name, size = tile.shard.names[tile.row], tile.shard.size[tile.row]
    upwards = tile.shard.unit_from_file[tile.row, 2, :3]
    up = max(UP_ROTATIONS, key=lambda axis: upwards @ UP_ROTATIONS[axis][2])
    scale = tile.entry.get("scale", {})
    is_outlier = name in scale.get("unsized", ())
    metres = None if is_outlier else scale.get("metres")
    lengths = " x ".join(f"{float(f'{side:.2g}'):g}" for side in size * (metres or 1))
    short = name.removesuffix("/models/model_normalized.obj")
    return [
        (_legible(f"{tile.category[:16]} ({tile.entry['models']:,})"), INK),
        (_legible(short if len(short) <= 20 else f"...{short[-18:]}"), FAINT),
        (f"{up.upper()} up, {lengths}{' m' * bool(metres)}"[:27], RED if is_outlier else FAINT),
    ]


def _legible(text: str) -> str:
    """A file's name need not be valid text."""
    return text.encode(errors="replace").decode()


def _picture(tile: Tile) -> Image.Image:
    """The model standing on a patch of floor."""
    size = tile.shard.size[tile.row] / np.linalg.norm(tile.shard.size[tile.row])
    vertices, faces = stored_mesh(tile.shard.arrays, tile.row)
    floor = Mesh(FLOOR_CORNERS * (size + [0.2, 0.2, 0.01]), FLOOR_FACES)
    mesh = joined([floor, Mesh(vertices * size, faces)])
    side = SMOOTH * TILE
    lens = (ZOOM * side, ZOOM * side, side / 2, side / 2)
    _, seen = Renderer(mesh).depth_and_faces(CAMERA_FROM_MODEL, lens, (side, side))
    light = brightness(area_vectors(mesh), LIGHT, AMBIENT)
    colors = np.vstack([np.outer(light, PAINT), [255] * 3]).astype(np.uint8)
    colors[: len(FLOOR_FACES)] = FLOOR
    return Image.fromarray(colors.take(seen, axis=0)).reduce(SMOOTH)
