"""What the Snakefile asks of the package. Bad input ends the workflow with its message."""

import json
import math
import subprocess
import sys
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from hocsearch import store
from hocsearch.errors import InputError
from hocsearch.pipeline.config import Config
from hocsearch.pipeline.experiments import Experiments
from hocsearch.pipeline.orders import order
from hocsearch.pipeline.plan import Plan
from hocsearch.validation import suggestion, validate

CHAIN = ("scan.h5", "objects.h5", "found.json", "alignments.json")  # each made from the last


@contextmanager
def _plainly() -> Iterator[None]:
    try:
        yield
    except InputError as error:
        sys.exit(f"Error: {error}")


class Runs:
    """Plans each run when a rule first needs it, so that one run does not need another's data."""

    def __init__(self, config: dict[str, Any]) -> None:
        self.planned: dict[str, Plan] = {}
        self._reported: dict[str, Plan] = {}
        self.experiments: dict[str, Experiments] = {}
        with _plainly():
            self.config = validate(Config, config, "config.yaml")
            for name, run in self.config.runs.items():
                self.config.settings_with(run.settings, f"the settings of the run {name}")
                _forget_if_pruned(Path("results", name, "library"))

    def ask(self, question: Callable[[Plan], Any]) -> Callable[[Any], Any]:
        """Turn a function of a plan into one of a rule's wildcards."""

        def answer(wildcards: Any) -> Any:
            with _plainly():
                return question(self._plan(wildcards.run))

        return answer

    def order(self, stage: str) -> Callable[[Any], str]:
        def answer(wildcards: Any) -> str:
            return self.ask(lambda plan: order(plan, stage, wildcards.get("scene", "")))(wildcards)

        return answer

    def report_inputs(self, plan: Plan) -> list[str]:
        plan.check()
        self._reported[plan.name] = plan
        return [*_results(plan, plan.scenes), *deliveries(plan)]

    def report_unfinished(self) -> None:
        """Snakemake skips a report that lacks a scene. Write it, with that scene as misses."""
        for name, plan in self._reported.items():
            inputs = {s: [_manifest(plan), *scene_files(plan, [s], CHAIN)] for s in plan.scenes}
            finished = [scene for scene, files in inputs.items() if _up_to_date(files)]
            if finished and len(finished) < len(plan.scenes):
                command = [sys.executable, "-m", "hocsearch.pipeline.jobs", "report"]
                command += [
                    order(plan, "report"),
                    "--threads",
                    "1",
                    "--outputs",
                    f"results/{name}.json",
                    f"results/{name}/index.html",
                ]
                command += ["--log", f"results/{name}/logs/report.log"]
                subprocess.call([*command, "--inputs", *_results(plan, finished)])

    def ask_experiments(self, name: str, question: Callable[[Experiments], Any]) -> Any:
        with _plainly():
            if name not in self.experiments:
                self.experiments[name] = Experiments(self.config, self._plan(name))
            return question(self.experiments[name])

    def experiment_order(self, stage: str) -> Callable[[Any], str]:
        return lambda wildcards: self.ask_experiments(
            wildcards.get("run", self.config.paper_tables.run),
            lambda own: own.order(stage, wildcards.get("scene", ""), wildcards.get("boxes", "")),
        )

    def _plan(self, name: str) -> Plan:
        if name not in self.config.runs:
            raise InputError(
                f"config.yaml has no run {name!r}. {suggestion(name, self.config.runs)}"
            )
        if name not in self.planned:
            self.planned[name] = Plan(self.config, name)
        return self.planned[name]


def scene_files(plan: Plan, scenes: Iterable[str], files: Sequence[str]) -> list[str]:
    return [f"results/{plan.name}/scenes/{scene}/{file}" for scene in scenes for file in files]


def deliveries(plan: Plan) -> list[str]:
    """What a run makes for its user to look at or to use."""
    exports = ["export"] if plan.settings.export.formats else []
    files = scene_files(plan, plan.scenes, ["scene.png", "report.html", *exports])
    return [f"results/{plan.name}/library/library.png", *files]


def _manifest(plan: Plan) -> str:
    return f"results/{plan.name}/library/trees.json"


def _results(plan: Plan, scenes: Collection[str]) -> list[str]:
    """What a report reads."""
    return [
        _manifest(plan),
        *scene_files(plan, scenes, ["alignments.json", "seconds.json"]),
        *scene_files(plan, filter(plan.detects, scenes), ["instances.json"]),
    ]


def _up_to_date(files: list[str]) -> bool:
    """Whether all exist and the last is the newest. A failed job loses only its own outputs."""
    times = [Path(file).stat().st_mtime_ns if Path(file).exists() else math.inf for file in files]
    return times[-1] == max(times) < math.inf


def _forget_if_pruned(folder: Path) -> None:
    """Remove the manifests that point to entries which have since left the store."""
    for manifest in folder.glob("[!.]*.json"):
        for category in json.loads(manifest.read_bytes())["categories"].values():
            entries = [store.entry("trees", category["tree"])] if "tree" in category else []
            for kind in ("shards", "embeddings"):
                entries += [store.entry(kind, name) for name in category.get(kind, [])]
            if not all(entry.exists() for entry in entries):
                manifest.unlink(missing_ok=True)
