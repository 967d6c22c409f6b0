"""What the workflow must know of a run before any job starts: its scenes, models and files."""

import re
from collections.abc import Iterable
from functools import cached_property
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from hocsearch import store
from hocsearch.errors import InputError, install_extra
from hocsearch.export.names import MODULES
from hocsearch.files import stamp
from hocsearch.generate.names import scene_names
from hocsearch.library.catalog import list_models
from hocsearch.library.categories import canonical
from hocsearch.library.listing import CatalogEntry
from hocsearch.pipeline.config import Config, Run
from hocsearch.pipeline.sources import (
    CHECKPOINT_SOURCE,
    Source,
    check_source,
    choose_source,
    is_detector,
)
from hocsearch.scan.annotation_index import scene_texts
from hocsearch.scan.layout import ScanFiles, locate
from hocsearch.scan.limits import Damaged

SOURCES = {
    "scans": "ScanNet v2's scans/: apply at https://github.com/ScanNet/ScanNet",
    "scenes": "A split such as scannetv2_val.txt, from Tasks/Benchmark in ScanNet's repository",
    "library": "ShapeNetCore v2, unpacked: apply at https://shapenet.org",
    "annotations": "Scan2CAD's full_annotations.json: apply at https://github.com/skanti/Scan2CAD",
}
MOST_PROBLEMS = 8  # listed in one message
LABEL_TABLE = "scannetv2-labels.combined.tsv"  # beside `scans`; it gives classes as ScanNet does
OVERRIDES = "overrides.json"
DOWNLOADED_AGAIN = re.compile(r"overrides( ?\(\d+\)|-\d{1,2})\.json")  # as browsers number it
LONE_SCENE = "scan"  # the folder of a run's only scan, whose own name may be any text


def missing(lines: Iterable[str]) -> InputError:
    head = "These do not exist. Put the data there, or correct the paths:"
    return InputError("\n  ".join([head, *lines]))


class Plan:
    def __init__(self, config: Config, name: str, run: Run | None = None) -> None:
        self.name, self.run = name, run or config.runs[name]
        self.settings = config.settings_with(self.run.settings, f"the settings of the run {name}")
        self.data = Path("results", name, "data").absolute()  # if it is generated
        self.library = self.run.library or self.data / "library"
        self.annotations = self.run.annotations
        self.annotated_models = self.run.annotated_models or self.library
        if generate := self.run.generate:
            self.annotations = self.data / "full_annotations.json"
            self.annotated_models = self.data / (
                "library" if generate.in_library else "annotated_models"
            )
        table = self.run.scans and self.run.scans.parent / LABEL_TABLE
        self.label_table = table if table and table.exists() else None
        self._scan_stats: dict[str, str] = {}
        self._sources: dict[str, Source] = {}
        self._check_paths()

    @cached_property
    def scenes(self) -> dict[str, Path]:
        run = self.run
        if run.generate:
            return {name: self.data / "scans" / name for name in scene_names(run.generate.rooms)}
        if run.scan:
            return {LONE_SCENE: run.scan}
        if not run.scans:
            raise InputError(f"The run {self.name} has nothing to search. Give it scan or scans.")
        if isinstance(run.scenes, Path):
            names = run.scenes.read_text(encoding="utf-8-sig", errors="replace").split()
        else:
            names = run.scenes or sorted(p.name for p in run.scans.glob("[!.]*") if p.is_dir())
        if not names:
            raise InputError(f"{run.scenes or run.scans} holds no scenes. Check the path.")
        return {name: run.scans / name for name in names}

    @cached_property
    def files(self) -> dict[str, ScanFiles]:
        """Every scene's files, all checked at once. Generated ones do not exist yet.

        A damaged scene among others is left out. Its first job fails and says why.
        """
        found, problems = {}, []
        for scene, path in {} if self.run.generate else self.scenes.items():
            try:
                found[scene] = self._check_scene(scene, path)
            except InputError as error:
                if not (isinstance(error, Damaged) and self.run.scans):
                    problems.append(str(error))
        if len(problems) == len(self.scenes) == 1:
            raise InputError(problems[0])
        if problems:
            head = f"{len(problems)} of the {len(self.scenes)} scenes of {self.name} are incomplete"
            raise InputError("\n  ".join([f"{head}; the first:", *problems[:MOST_PROBLEMS]]))
        return found

    @cached_property
    def models(self) -> list[CatalogEntry]:
        return list_models(self.library, self.run.categories) if self.run.library else []

    @cached_property
    def categories(self) -> list[str]:
        if self.run.generate and not self.run.library:
            return sorted(map(canonical, self.run.categories or self.run.generate.models))
        return sorted({entry.category for entry in self.models})

    def check(self) -> None:
        """Raise whatever can be known to be wrong without reading a scan or a model."""
        _ = self.files, self.models, [self.overrides(scene) for scene in self.scenes]
        for name in self.settings.export.formats:
            if not all(map(find_spec, MODULES[name])):
                raise InputError(
                    f"Exporting {name} needs the extra `export`: {install_extra('export')}"
                )

    def has_labels(self, scene: str) -> bool:
        return scene not in self.files or self.files[scene].has_labels

    def objects_source(self, scene: str) -> Source:
        if scene not in self._sources:
            asked, has_labels = self._for(scene, self.run.objects), self.has_labels(scene)
            self._sources[scene] = choose_source(asked, has_labels, self.settings.detect)
        return self._sources[scene]

    def detects(self, scene: str) -> bool:
        return is_detector(self.objects_source(scene))

    def overrides(self, scene: str) -> Path | None:
        """The user's file for this scene, if there is one."""
        usual = f"results/{self.name}/scenes/{scene}/{OVERRIDES}"
        path = Path(self._for(scene, self.run.overrides or usual)).expanduser().absolute()
        if path.name == OVERRIDES:
            _refuse_later_download(path)
        return path if path.is_file() else None

    def _for(self, scene: str, pattern: str) -> str:
        return pattern if self.run.scan else pattern.replace("{scene}", scene)

    @cached_property
    def values(self) -> dict[str, Any]:
        """The settings as plain data."""
        return self.settings.model_dump(mode="json")

    def stats(self, paths: Iterable[Path | str | None]) -> list[tuple[str, int, int]]:
        """Of those that are the user's files. Generated ones are a rule's output."""
        files = [p for p in paths if isinstance(p, Path) and not p.is_relative_to(self.data)]
        return [(str(file), *stamp(file.stat())) for file in files if file.exists()]

    def scan_stats(self, scene: str) -> str:
        """A digest of the stat data of a scene's files, of which an export has thousands."""
        if scene not in self._scan_stats:
            files = self.files[scene].surface_files if scene in self.files else []
            self._scan_stats[scene] = store.key(self.stats(files))
        return self._scan_stats[scene]

    def truth(self, scene: str) -> str | None:
        """A scene's own part of the user's annotations, which no other scene's jobs depend on."""
        return self._truths.get(self.files[scene].name) if scene in self.files else None

    @cached_property
    def _truths(self) -> dict[str, str]:
        return scene_texts(self.annotations) if self.annotations else {}

    def _check_paths(self) -> None:
        run, settings = self.run, self.settings
        paths = {key: getattr(run, key) for key in (*SOURCES, "scan", "annotated_models")}
        paths["embedding.checkpoint"] = settings.embedding.checkpoint
        paths["objects.mapping"] = settings.objects.mapping
        if run.objects in ("auto", "softgroup"):
            paths["detect.checkpoint"] = settings.detect.checkpoint
        gated = (SOURCES if run.scans else {}) | {"detect.checkpoint": CHECKPOINT_SOURCE}
        absent = {k: p for k, p in paths.items() if isinstance(p, Path) and not p.exists()}
        if absent:
            hints = {key: f"\n      {hint}" for key, hint in gated.items()}
            raise missing(f"{key}: {path}{hints.get(key, '')}" for key, path in absent.items())

    def _check_scene(self, scene: str, path: Path) -> ScanFiles:
        files, asked = locate(path), self._for(scene, self.run.objects)
        _ = files.frame_files
        source = choose_source(asked, files.has_labels, self.settings.detect)
        check_source(source, path, files.has_labels)
        if "frames" in self.settings.export.formats and not files.frame_kind:
            raise InputError(f"{path} has no camera frames. Take frames out of export.formats.")
        if self.settings.objects.cameras == "captured" and not files.frame_kind:
            raise InputError(
                f"{path} has neither a .sens file nor exported frames. Download them, or set "
                "objects.cameras to auto to use virtual cameras there."
            )
        return files


def _refuse_later_download(path: Path) -> None:
    saved = path.stat().st_mtime if path.is_file() else 0
    for other in sorted(path.parent.glob("overrides?*.json")):
        if DOWNLOADED_AGAIN.fullmatch(other.name) and other.stat().st_mtime > saved:
            raise InputError(
                f"{other} looks like your latest corrections, but only {OVERRIDES} is read. "
                "Give it that name, since it holds the earlier ones too, or move it away."
            )
