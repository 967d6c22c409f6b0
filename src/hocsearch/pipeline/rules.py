"""What the Snakefile asks of the package. Bad input ends the workflow with its message."""

import json
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from hocsearch import store
from hocsearch.errors import InputError
from hocsearch.pipeline.config import Config
from hocsearch.pipeline.experiments import Experiments
from hocsearch.pipeline.plan import Plan
from hocsearch.validation import suggestion, validate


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
            return self.ask(lambda plan: plan.order(stage, wildcards.get("scene", "")))(wildcards)

        return answer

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


def _forget_if_pruned(folder: Path) -> None:
    """Remove the manifests that point to entries which have since left the store."""
    for manifest in folder.glob("[!.]*.json"):
        for category in json.loads(manifest.read_bytes())["categories"].values():
            entries = [store.entry("trees", category["tree"])] if "tree" in category else []
            for kind in ("shards", "embeddings"):
                entries += [store.entry(kind, name) for name in category.get(kind, [])]
            if not all(entry.exists() for entry in entries):
                manifest.unlink(missing_ok=True)
