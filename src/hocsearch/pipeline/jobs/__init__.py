"""One module per rule. Its `run` takes the rule's files and threads, then the job's order."""

from pathlib import Path
from typing import NamedTuple


class Job(NamedTuple):
    inputs: list[Path]
    outputs: list[Path]
    threads: int
