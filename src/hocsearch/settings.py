"""The type of every setting. Their defaults and meanings stand in `config.yaml` alone."""

from pathlib import Path
from typing import Annotated, Literal

from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt

from hocsearch.validation import Record

Up = Literal["auto", "x", "y", "z", "-x", "-y", "-z"]


class LibrarySettings(Record):
    up: Up


class EmbeddingSettings(Record):
    checkpoint: Path | None


class TreeSettings(Record):
    branching: Annotated[int, Field(ge=2)]
    seed: NonNegativeInt


class ScanSettings(Record):
    up: Up


class ObjectSettings(Record):
    mapping: Path | None
    boxes: Literal["oriented", "axis_aligned"]
    cameras: Literal["auto", "captured", "virtual"]
    views: Annotated[int, Field(ge=1, le=200)]
    pixels: Annotated[int, Field(ge=32, le=2048)]


class Weights(Record):
    scan: NonNegativeFloat
    sensor: NonNegativeFloat
    silhouette: NonNegativeFloat
    chamfer: NonNegativeFloat
