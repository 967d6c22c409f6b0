"""What the workflow must know of a run before any job starts: its scenes, and each job's order.

An order holds exactly what a job's result depends on besides other jobs' outputs: its settings, the
stat data of the user's files, and a digest of its code. Snakemake reruns a job whose order changes.
"""

import json
from collections.abc import Iterable
from functools import cached_property
from pathlib import Path
from typing import Any

from hocsearch import store
from hocsearch.errors import InputError
from hocsearch.generate.names import scene_names
from hocsearch.library.catalog import CatalogEntry, fingerprint, list_models
from hocsearch.library.categories import canonical
from hocsearch.pipeline.config import Config
from hocsearch.pipeline.stages import code_of
from hocsearch.scan.layout import ScanFiles, locate

SOURCES = {
    "scans": "ScanNet v2's scans/: apply at https://github.com/ScanNet/ScanNet",
    "scenes": "A split such as scannetv2_val.txt, from Tasks/Benchmark in ScanNet's repository",
    "library": "ShapeNetCore v2, unpacked: apply at https://shapenet.org",
    "annotations": "Scan2CAD's full_annotations.json: apply at https://github.com/skanti/Scan2CAD",
}
MOST_PROBLEMS = 8  # listed in one message
LONE_SCENE = "scan"  # the folder of a run's only scan, whose own name may be any text


def order_of(stage: str, arguments: dict[str, Any], watched: Any) -> str:
    order = {"arguments": arguments, "watched": store.key(watched), "code": code_of(stage)}
    return json.dumps(order, sort_keys=True, default=str)


class Plan:
    def __init__(self, config: Config, name: str) -> None:
        self.name, self.run = name, config.runs[name]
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
        """Every scene's files, all checked at once. Generated ones do not exist yet."""
        found, problems = {}, []
        for scene, path in {} if self.run.generate else self.scenes.items():
            try:
                found[scene] = self._check_scene(scene, path)
            except InputError as error:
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
        _ = self.files, self.models

    def objects_source(self, scene: str) -> Path | str:
        """The word labels or annotations, or the scene's objects file."""
        if self.run.objects in ("auto", "labels", "annotations"):
            return "labels" if self.run.objects == "auto" else self.run.objects
        path = self.run.objects if self.run.scan else self.run.objects.replace("{scene}", scene)
        return Path(path).expanduser().absolute()

    def order(self, stage: str, scene: str = "") -> str:
        return order_of(stage, *self._arguments(stage, scene))

    def _arguments(self, stage: str, scene: str) -> tuple[dict[str, Any], Any]:
        settings, run, files = self._dumped, self.run, self.files.get(scene) if scene else None
        checkpoint, source = self.settings.embedding.checkpoint, self.objects_source(scene)
        match stage:
            case "generate":
                return run.model_dump()["generate"], None
            case "library":
                chosen = {"folder": self.library, "categories": run.categories}
                return chosen | settings["library"], [fingerprint(self.models), str(store.root())]
            case "train":
                return {"settings": settings["training"], "device": settings["device"]}, None
            case "embed" | "embed_objects":
                return settings["embedding"], self.stats([checkpoint])
            case "trees":
                return settings["tree"], None
            case "scan":
                path = {"path": self.scenes[scene]}
                order = path | {"settings": settings["scan"]}
                return order, files and self.stats(files.surface_files)
            case "objects":
                frames = files.frame_files if files else []
                truth = self.annotations if source == "annotations" else None
                own = [source, truth, self.settings.objects.mapping]
                return {
                    "path": self.scenes[scene],
                    "source": source,
                    "annotations": truth,
                    "categories": self.categories,
                    "settings": settings["objects"],
                }, self.stats([*frames, *own])
            case "search":
                truth = self.annotations if run.own_pool else None
                chosen = {name: settings[name] for name in ("search", "refine", "device")}
                return chosen | {"own_pool": truth}, self.stats([truth])
            case "picture":
                return {"library": self.library}, None
            case "report":
                return {
                    "name": self.name,
                    "scenes": list(self.scenes),
                    "generated": run.generate is not None,
                    "annotations": self.annotations,
                    "annotated_models": self.annotated_models,
                    "own_pool": run.own_pool,
                    "library_up": self.settings.library.up,
                    "settings": settings["metrics"],
                }, self.stats([self.annotations])
        raise ValueError(stage)

    @cached_property
    def _dumped(self) -> dict[str, Any]:
        return self.settings.model_dump()

    def stats(self, paths: Iterable[Path | str | None]) -> list[tuple[str, int, int]]:
        """Of those that are the user's files. Generated ones are a rule's output."""
        files = [p for p in paths if isinstance(p, Path) and not p.is_relative_to(self.data)]
        return [(file.name, (stat := file.stat()).st_size, stat.st_mtime_ns) for file in files]

    def _check_paths(self) -> None:
        run, settings = self.run, self.settings
        paths = {key: getattr(run, key) for key in (*SOURCES, "scan", "annotated_models")}
        paths["embedding.checkpoint"] = settings.embedding.checkpoint
        paths["objects.mapping"] = settings.objects.mapping
        gated = SOURCES if run.scans else {}
        missing = [
            f"{key}: {path}" + (f"\n      {gated[key]}" if key in gated else "")
            for key, path in paths.items()
            if isinstance(path, Path) and not path.exists()
        ]
        if missing:
            head = "These do not exist. Put the data there, or correct the paths:"
            raise InputError("\n  ".join([head, *missing]))

    def _check_scene(self, scene: str, path: Path) -> ScanFiles:
        files, source = locate(path), self.objects_source(scene)
        if source == "labels" and not files.has_labels:
            raise InputError(
                f"{path} has no labels. Add them, or give its objects' boxes: --objects FILE.json"
            )
        if isinstance(source, Path) and not source.is_file():
            raise InputError(
                f"The objects file {source} does not exist. Give labels or a JSON file of boxes."
            )
        if self.settings.objects.cameras == "captured" and not files.frame_kind:
            raise InputError(
                f"{path} has neither a .sens file nor exported frames. Download them, or set "
                "objects.cameras to auto to use virtual cameras there."
            )
        return files
