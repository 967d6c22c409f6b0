"""What a user has decided about an object, which no later step may undo."""

from typing import NamedTuple

from hocsearch.alignments import Matrix


class Decision(NamedTuple):
    model: str | None  # None rejects the object
    scan_from_model: Matrix | None  # as in `Alignment`; it may only be shifted
