"""The systems by name. Each is imported only when it is asked for."""

from importlib import import_module

from hocsearch.retrieval.types import Runs, Task


def build_system(name: str, task: Task) -> Runs:
    """The rankers of `systems/NAME.py`, as NAME or, if it has several runs, as NAME_RUN."""
    built = import_module(f"hocsearch.retrieval.systems.{name}").build(task)
    if isinstance(built, dict):
        return {f"{name}_{run}": ranker for run, ranker in built.items()}
    return {name: built}
