"""The result for one scan, and its file `alignments.json`."""

import os
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any, Literal

from hocsearch.errors import InputError
from hocsearch.files import check_format, read_json, write_json

FORMAT = 1
Matrix = list[list[float]]


@dataclass(frozen=True)
class Alternative:
    model: str
    scan_from_model: Matrix
    loss: float


@dataclass(frozen=True)
class Alignment:
    """One requested object. Without a model, `reason` says why."""

    id: str
    category: str | None  # the library category of the model, or the one asked for
    status: Literal["ok", "no_match", "failed"]
    reason: str | None = None
    label: str | None = None  # what the scan or the objects file called it
    model: str | None = None  # path relative to the library folder
    scan_from_model: Matrix | None = None  # the model file's vertices -> the scan file's frame
    loss: float | None = None
    evaluations: int = 0  # exact evaluations of the objective spent on the search
    alternatives: list[Alternative] = field(default_factory=list)  # other models, best first
    confidence: float | None = None  # probability that the alignment is right
    flags: list[str] = field(default_factory=list)  # what the scan leaves open
    group: str | None = None  # shared by identical objects
    support: Literal["floor", "wall", "object"] | None = None
    supported_by: str | None = None  # the id of the object that it rests on
    overridden: bool = False  # whether an overrides file decided it


@dataclass(frozen=True)
class SceneAlignments:
    scene: str
    objects: list[Alignment]
    views: Literal["captured", "virtual"] = "captured"
    unmatched_labels: dict[str, int] = field(default_factory=dict)  # instances with no category
    notes: list[str] = field(default_factory=list)
    device: str = "cpu"
    source: str = "labels"  # where the objects came from
    unit: float = 1.0  # metres in one unit of the scan's file
    up: list[float] | None = None  # unit vector in that file's frame

    def write(self, path: str | os.PathLike[str]) -> None:
        write_json(Path(path).expanduser(), {"format": FORMAT, **asdict(self)})

    @classmethod
    def read(cls, path: str | os.PathLike[str]) -> "SceneAlignments":
        path = Path(path).expanduser()
        record = read_json(path)
        try:
            check_format(path, record.pop("format"), FORMAT)
            return cls(**record | {"objects": list(map(parse_alignment, record["objects"]))})
        except (AttributeError, KeyError, TypeError) as error:
            raise InputError(
                f"{path} is not as hocsearch writes it: {error!r}. Give an alignments.json."
            ) from error


def parse_alignment(record: dict[str, Any]) -> Alignment:
    others = [Alternative(**item) for item in record.get("alternatives", [])]
    return replace(Alignment(**record), alternatives=others)
