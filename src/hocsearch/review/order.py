"""What most needs a person's look comes first."""

from hocsearch.alignments import Alignment

SURE, DOUBTFUL = 0.8, 0.5  # confidence from which an object is shown as sure, and below which not


def trust(item: Alignment) -> float | None:
    """The confidence, or what stands in for it. None where it was not estimated."""
    if item.overridden:
        return 1.0
    return item.confidence if item.status == "ok" else item.confidence or 0.0


def least_confident_first(objects: list[Alignment]) -> list[Alignment]:
    """Among equals: those without a model, then the worst loss."""
    return sorted(
        objects, key=lambda item: (trust(item) or 0.0, item.status == "ok", -(item.loss or 0.0))
    )


def level(item: Alignment) -> str:
    """The name of the object's colour in the pages' style."""
    if item.overridden:
        return "chosen"
    if item.status != "ok":
        return "missing"
    if item.confidence is None:
        return "unrated"
    return "sure" if item.confidence >= SURE else "low" if item.confidence < DOUBTFUL else "fair"
