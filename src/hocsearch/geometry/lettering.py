"""The font of the pictures' captions."""

from functools import cache
from importlib.metadata import distribution

from PIL import ImageFont


@cache
def font(size: int) -> ImageFont.FreeTypeFont:
    """Pillow's own has no accents, and importing Matplotlib only for its font would be slow."""
    path = distribution("matplotlib").locate_file("matplotlib/mpl-data/fonts/ttf/DejaVuSans.ttf")
    return ImageFont.truetype(str(path), size)
