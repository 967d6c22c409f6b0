"""Detections as the objects stage takes them, and as the user is told of them."""

from hocsearch.detect.types import Detections
from hocsearch.objects.types import Request


def from_detections(detections: Detections) -> list[Request]:
    return [
        Request(str(number), next(iter(item.labels), None), vertices=item.vertices)
        for number, item in enumerate(detections.found)
    ]


def account_of(detections: Detections) -> str:
    counts = ", ".join(f"{step} {count:,}" for step, count in detections.counts.items())
    return f"Objects were found by {detections.source}. Counts after each step: {counts}."
