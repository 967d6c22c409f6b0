"""The systems by name. Each is imported only when it is asked for."""

from importlib import import_module
from typing import TYPE_CHECKING

from hocsearch import store

if TYPE_CHECKING:  # The workflow reads the names, and must not load the kernels for that.
    from hocsearch.retrieval.types import Runs, Task

FOLDER = "retrieval/systems"


def system_names() -> list[str]:
    return sorted(path.stem for path in (store.PACKAGE / FOLDER).glob("[!_.]*.py"))


def module_of(name: str) -> str:
    return f"{FOLDER}/{name}.py"


def build_system(name: str, task: "Task") -> "Runs":
    """The system's rankers, as NAME or, if it has several runs, as NAME_RUN."""
    built = import_module(f"hocsearch.retrieval.systems.{name}").build(task)
    if isinstance(built, dict):
        return {f"{name}_{run}": ranker for run, ranker in built.items()}
    return {name: built}
