"""The configuration: `config.yaml`, its runs, and the settings that each run ends up with."""

from collections.abc import Iterable
from contextlib import suppress
from functools import cache, reduce
from pathlib import Path
from typing import Annotated, Any, Literal

import yaml
from pydantic import Field, NonNegativeInt, PositiveInt, model_validator

from hocsearch.errors import InputError
from hocsearch.settings import Axis, Settings, UserPath
from hocsearch.store import PACKAGE
from hocsearch.validation import Record, suggestion, validate

# The workflow's files: inside an installed wheel, or at the top of a checkout.
PROJECT = PACKAGE / "project" if (PACKAGE / "project").is_dir() else PACKAGE.parents[1]
Name = Annotated[str, Field(pattern=r"^\w[\w.-]*$")]


class Generate(Record):
    models: dict[str, PositiveInt] = Field(default_factory=dict)
    rooms: NonNegativeInt
    seed: NonNegativeInt = 0
    in_library: bool = True
    unobserved: Annotated[float, Field(ge=0, le=1)] = 0
    lived_in: bool = False  # cluttered rooms to train on, with no frames, models or annotations


class Benchmark(Record):
    """ObjectNN in `folder`, or a stand-in for it: from `modelnet` and `scans`, or generated."""

    folder: UserPath | None = None
    query_up: Axis = "y"
    modelnet: UserPath | None = None
    scans: dict[Literal["train", "validation", "test"], list[UserPath]] = Field(
        default_factory=dict
    )
    targets: PositiveInt = 20  # of a stand-in, per category
    queries: Annotated[int, Field(ge=4)] = 20  # likewise, the simulated ones of all splits
    sizes: Literal["paper", "small"] = "paper"
    backbone: Literal["alexnet", "resnet18"] = "alexnet"
    systems: list[str] | None = None
    seed: NonNegativeInt = 0

    @model_validator(mode="after")
    def _has_one_source(self) -> "Benchmark":
        if self.folder and self.modelnet:
            raise ValueError("give only one of folder and modelnet")
        if self.scans and not self.modelnet:
            raise ValueError("scans need modelnet")
        if self.query_up != "y" and not self.folder:
            raise ValueError("query_up needs folder")
        return self


class Run(Record):
    benchmark: Benchmark | None = None
    generate: Generate | None = None
    scan: UserPath | None = None
    scans: UserPath | None = None
    scenes: list[Name] | UserPath | None = None
    library: UserPath | None = None
    categories: list[str] | None = None
    annotations: UserPath | None = None
    annotated_models: UserPath | None = None
    objects: str = "auto"
    overrides: str | None = None
    own_pool: bool = False
    settings: dict[str, Any] = Field(default_factory=dict)

    @model_validator(mode="after")
    def _has_its_data(self) -> "Run":
        if self.benchmark:
            if others := self.model_dump(exclude_defaults=True, exclude={"benchmark", "settings"}):
                raise ValueError(f"a run with a benchmark takes no {min(others)}")
            return self
        if sum(source is not None for source in (self.generate, self.scan, self.scans)) > 1:
            raise ValueError("give only one of generate, scan and scans")
        if not self.generate and not self.library:
            raise ValueError("give a library, or generate one")
        needs_truth = self.own_pool or self.objects == "annotations"
        if needs_truth and not (self.generate or self.annotations):
            raise ValueError("own_pool and `objects: annotations` need the run's annotations")
        return self


class MostObjects(Record):
    annotated: PositiveInt | None
    instances: PositiveInt | None


class PaperTables(Record):
    run: Name
    iterations: Annotated[list[PositiveInt], Field(min_length=1)]
    most_objects: MostObjects


class PyTorch3D(Record):
    python: UserPath | None
    objects: PositiveInt
    candidates: PositiveInt
    views: PositiveInt
    pixels: Annotated[int, Field(ge=16)]


class Config(Settings):
    presets: dict[str, dict[str, Any]]
    paper_tables: PaperTables
    pytorch3d: PyTorch3D
    runs: dict[Name, Run]

    @model_validator(mode="after")
    def _leaves_the_tables_their_file(self) -> "Config":
        if "paper_tables" in self.runs:
            raise ValueError("results/paper_tables.json is taken. Give that run another name.")
        return self

    def settings_with(self, overrides: dict[str, Any], source: str) -> Settings:
        """The file's settings, then the chosen preset's, then `overrides`."""
        own = self.model_dump(include=set(Settings.model_fields))
        preset = overrides.get("preset", self.preset)
        if preset is not None and preset not in list(self.presets):
            raise InputError(
                f"There is no preset {preset!r}. {suggestion(str(preset), self.presets)}"
            )
        layers = [own, self.presets[preset] if preset else {}, overrides]
        return validate(Settings, reduce(merged, layers), source)


@cache
def default_config() -> Config:
    path = PROJECT / "config.yaml"
    return validate(Config, read_config(path), str(path))


def read_config(path: Path) -> Any:
    """As Snakemake reads it, but a key given twice is refused and a fault's place is named."""
    try:
        text = path.read_text(encoding="utf-8-sig")
        loader = yaml.SafeLoader(text)
        loader.name = path.name
        if not (document := loader.get_single_node()):
            return {}
        _refuse_repeats(document, path)
        return loader.construct_document(document)
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text. Save it as UTF-8.") from None
    except yaml.YAMLError as error:
        spaces = " Use plain spaces, not tabs or no-break ones." * ("\t" in text or "\xa0" in text)
        slashes = " Put paths with backslashes in single quotes." * ("escape" in str(error))
        raise InputError(
            f"{path} is not valid YAML.{spaces}{slashes} Correct it: {error}"
        ) from error


def _refuse_repeats(node: yaml.Node, path: Path) -> None:
    lines: dict[str, int] = {}
    for key, value in node.value if isinstance(node, yaml.MappingNode) else []:
        name, line = str(key.value), key.start_mark.line + 1
        if name in lines:
            raise InputError(
                f"{path} has the key {name!r} twice, in lines {lines[name]} and {line}. "
                "The second would hide the first: merge them."
            )
        lines[name] = line
        _refuse_repeats(value, path)


def merged(base: Any, update: Any) -> Any:
    if not (isinstance(base, dict) and isinstance(update, dict)):
        return update
    return base | {key: merged(base.get(key), value) for key, value in update.items()}


def nested(pairs: Iterable[tuple[str, Any]]) -> dict[str, Any]:
    """From dotted keys, such as "search.iterations", and their values."""
    overrides: dict[str, Any] = {}
    for key, value in pairs:
        for name in reversed(key.strip().split(".")):
            value = {name: value}
        overrides = merged(overrides, value)
    return overrides


def parse_overrides(assignments: Iterable[str]) -> dict[str, Any]:
    """Nest assignments such as "search.iterations=400". Values are YAML."""
    return nested(map(_parse_assignment, assignments))


def _parse_assignment(assignment: str) -> tuple[str, Any]:
    key, equals, text = assignment.partition("=")
    with suppress(yaml.YAMLError):
        if equals:
            return key, yaml.safe_load(text)
    raise InputError(f"Cannot read --set {assignment}. Write it like search.iterations=400.")
