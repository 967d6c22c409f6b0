"""One module per rule. Its `run` takes the rule's files and threads, then the job's order."""

from collections.abc import Collection
from pathlib import Path
from typing import NamedTuple


class Job(NamedTuple):
    inputs: list[Path]
    outputs: list[Path]
    threads: int


class Extras(NamedTuple):
    """Files that no rule or order can name beforehand. A `run` returns them if it has any."""

    kept: Collection[Path] = ()  # that belong to its result, and so must stay whole
    read: Collection[Path] = ()  # the user's, which it read or looked for
