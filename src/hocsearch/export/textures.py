"""The textures of one export, each stored once."""

import io
from pathlib import Path

from PIL import Image

ROUGHNESS = 0.8  # of every material


class Textures:
    def __init__(self) -> None:
        self.pngs: list[bytes] = []
        self._numbers: dict[int, int] = {}

    def number(self, image: Image.Image) -> int:
        if id(image) not in self._numbers:
            data = io.BytesIO()
            image.save(data, "PNG", compress_level=1, icc_profile=None)  # glTF allows none
            self._numbers[id(image)] = len(self.pngs)
            self.pngs.append(data.getvalue())
        return self._numbers[id(image)]

    def name(self, image: Image.Image) -> str:
        return f"texture_{self.number(image)}.png"

    def write(self, folder: Path) -> None:
        for number, png in enumerate(self.pngs):
            (folder / f"texture_{number}.png").write_bytes(png)
