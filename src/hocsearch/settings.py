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


class HocSettings(Record):
    exploration: tuple[NonNegativeFloat, NonNegativeFloat]
    score_scale: PositiveFloat
    trials_count: bool


class GuidedSettings(Record):
    screen: bool
    tree: bool
    coarse: bool


class SearchSettings(Record):
    strategy: Literal["guided", "hoc", "exhaustive", "greedy", "rerank", "embedding"]
    objective: Literal["render", "chamfer", "mscd"]
    iterations: PositiveInt
    alternatives: NonNegativeInt
    seed: NonNegativeInt
    weights: Weights
    hoc: HocSettings
    guided: GuidedSettings


class AdamSettings(Record):
    steps: NonNegativeInt
    final_steps: NonNegativeInt
    learning_rate: PositiveFloat


class RefineSettings(Record):
    method: Literal["gauss_newton", "adam", "none"]
    upright: bool
    adam: AdamSettings
