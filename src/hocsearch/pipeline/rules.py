"""What the Snakefile asks of the package. Bad input ends the workflow with its message."""

import subprocess
import sys
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from hocsearch.errors import InputError
from hocsearch.pipeline.cache import sweep_store
from hocsearch.pipeline.config import Config, read_config
from hocsearch.pipeline.experiments import Experiments
from hocsearch.pipeline.lifeline import end_with_launcher
from hocsearch.pipeline.orders import order
from hocsearch.pipeline.plan import Plan
from hocsearch.pipeline.receipts import Audit, take_stock, void_receipt
from hocsearch.validation import suggestion, validate


@contextmanager
def _plainly() -> Iterator[None]:
    try:
        yield
    except InputError as error:
        sys.exit(f"Error: {error}")


def checked(config: Path) -> Path:
    """Snakemake's own reader lets a repeated key hide the first, and names no faulty line."""
    with _plainly():
        if config.suffix != ".json":
            read_config(config)
    return config


class Runs:
    """Plans each run when a rule first needs it, so that one run does not need another's data."""

    def __init__(self, config: dict[str, Any], workflow: Any) -> None:
        end_with_launcher()
        for path in workflow.config_settings.configfiles:
            checked(Path(path))
        self._workflow = workflow
        self.planned: dict[str, Plan] = {}
        self._reported: dict[str, Plan] = {}
        self.experiments: dict[str, Experiments] = {}
        with _plainly():
            self.config = validate(Config, config, "config.yaml")
            for name, run in self.config.runs.items():
                self.config.settings_with(run.settings, f"the settings of the run {name}")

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
        audit = Audit()
        for name, plan in self._reported.items():
            wanted = [*_results(plan, plan.scenes), *deliveries(plan)]
            made = list(filter(audit.holds, wanted))
            if manifest_of(plan) in made and len(made) < len(wanted):
                command = [sys.executable, "-P", "-m", "hocsearch.pipeline.jobs", "report"]
                command += [order(plan, "report"), "--threads", "1", "--inputs", *made]
                command += ["--outputs", f"results/{name}.json", f"results/{name}/index.html"]
                subprocess.call([*command, "--log", f"results/{name}/logs/report.log"])
                void_receipt(Path(f"results/{name}.json"))  # Snakemake's record is of another one.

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
            if self._workflow.is_main_process:
                self._distrust(name)
        return self.planned[name]

    def _distrust(self, name: str) -> None:
        """Runs while the graph is built, and forces jobs as Snakemake does for incomplete files."""
        from snakemake.io import IOFile

        def is_recorded(output: str) -> bool:
            return self._workflow.persistence.metadata(IOFile(output)) is not None

        sweep_store()
        self._workflow.dag.forcefiles.update(take_stock(Path("results", name), is_recorded))


def scene_files(plan: Plan, scenes: Iterable[str], files: Sequence[str]) -> list[str]:
    return [f"results/{plan.name}/scenes/{scene}/{file}" for scene in scenes for file in files]


def deliveries(plan: Plan) -> list[str]:
    """What a run makes for its user to look at or to use."""
    exports = ["export"] if plan.settings.export.formats else []
    files = scene_files(plan, plan.scenes, ["scene.png", "report.html", *exports])
    return [f"results/{plan.name}/library/library.png", *files]


def manifest_of(plan: Plan) -> str:
    return f"results/{plan.name}/library/trees.json"


def _results(plan: Plan, scenes: Collection[str]) -> list[str]:
    """What a report reads."""
    return [
        manifest_of(plan),
        *scene_files(plan, scenes, ["alignments.json", "seconds.json"]),
        *scene_files(plan, filter(plan.detects, scenes), ["instances.json"]),
    ]
