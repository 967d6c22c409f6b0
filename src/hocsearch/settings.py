"""The type of every setting. Their defaults and meanings stand in `config.yaml` alone."""

from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import (
    AfterValidator,
    Field,
    NonNegativeFloat,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    field_validator,
    model_validator,
)

from hocsearch.validation import Record

UserPath = Annotated[Path, AfterValidator(lambda path: path.expanduser().absolute())]
Axis = Literal["x", "y", "z", "-x", "-y", "-z"]
Up = Literal["auto", Axis]


class LibrarySettings(Record):
    up: Up
    scale: Literal["auto", "free", "uniform", "fixed"]
    unit: Literal["auto", "m", "cm", "mm", "in"]


class EmbeddingSettings(Record):
    checkpoint: UserPath | None


class TreeSettings(Record):
    branching: Annotated[int, Field(ge=2)]
    seed: NonNegativeInt


class ScanSettings(Record):
    up: Up | tuple[float, float, float]
    units: Literal["auto", "m", "cm", "mm", "in", "ft"] | PositiveFloat
    source: Literal["auto", "mesh", "frames"]
    depth_scale: Literal["auto"] | PositiveFloat
    poses: Literal["auto", "camera_to_world", "world_to_camera"]
    camera_axes: Literal["auto", "opencv", "opengl"]
    intrinsics_size: Literal["auto"] | tuple[PositiveInt, PositiveInt]
    voxel: Literal["auto"] | Annotated[float, Field(ge=0.004, le=0.2)]


class SilhouetteSettings(Record):
    enabled: bool
    model: str
    views: Annotated[int, Field(ge=1, le=200)]


class DetectSettings(Record):
    checkpoint: UserPath | None
    model: str
    verify: bool
    silhouettes: SilhouetteSettings


class ObjectSettings(Record):
    mapping: UserPath | None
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

    @property
    def embeds_objects(self) -> bool:
        return self.strategy in ("embedding", "rerank")


class AdamSettings(Record):
    steps: NonNegativeInt
    final_steps: NonNegativeInt
    learning_rate: PositiveFloat


class RefineSettings(Record):
    method: Literal["gauss_newton", "adam", "none"]
    upright: bool
    adam: AdamSettings


class SceneSettings(Record):
    enabled: bool
    groups: bool
    support: bool
    no_match: bool


class ExportSettings(Record):
    formats: list[Literal["glb", "usd", "mjcf", "scan2cad", "frames"]]

    @field_validator("formats", mode="before")
    @classmethod
    def _as_typed(cls, value: Any) -> Any:
        """`--set export.formats=glb,usd` is a list too."""
        return value.lower().replace(",", " ").split() if isinstance(value, str) else value


class MetricSettings(Record):
    translation: PositiveFloat
    rotation_degrees: PositiveFloat
    scale: PositiveFloat
    association_iou: Annotated[float, Field(ge=0, lt=1)]
    points_per_cubic_metre: PositiveFloat
    top_k: list[PositiveInt]


class TrainingSettings(Record):
    steps: PositiveInt
    batch: Annotated[int, Field(ge=2)]
    points: PositiveInt
    latent: PositiveInt
    decoder_blocks: PositiveInt
    decoder_width: PositiveInt
    learning_rate: PositiveFloat
    seed: NonNegativeInt


class SoftGroupTraining(Record):
    architecture: Literal["small", "scannet"]
    backbone_steps: PositiveInt
    refinement_steps: PositiveInt
    batch: PositiveInt
    points: PositiveInt
    learning_rate: PositiveFloat
    seed: NonNegativeInt


class Settings(Record):
    preset: str | None
    device: Literal["auto", "cpu", "cuda"]
    library: LibrarySettings
    embedding: EmbeddingSettings
    tree: TreeSettings
    scan: ScanSettings
    detect: DetectSettings
    objects: ObjectSettings
    search: SearchSettings
    refine: RefineSettings
    scene: SceneSettings
    export: ExportSettings
    metrics: MetricSettings
    training: TrainingSettings
    softgroup_training: SoftGroupTraining

    @model_validator(mode="after")
    def _adam_needs_its_gradient(self) -> "Settings":
        if self.refine.method == "adam" and self.search.objective != "render":
            raise ValueError(
                "refine.method adam works only with search.objective render. "
                "Set refine.method to gauss_newton or none."
            )
        return self
