"""Detections as the objects stage takes them, and as the user is told of them."""

from dataclasses import replace

from hocsearch.detect.types import Detections
from hocsearch.objects.types import Request
from hocsearch.scan.types import Scan


def from_detections(detections: Detections) -> list[Request]:
    return [
        Request(str(number), next(iter(item.labels), None), vertices=item.vertices)
        for number, item in enumerate(detections.found)
    ]


def with_account(scan: Scan, detections: Detections) -> Scan:
    counts = ", ".join(f"{step} {count:,}" for step, count in detections.counts.items())
    note = f"Objects were found by {detections.source}. Counts after each step: {counts}."
    return replace(scan, notes=(*scan.notes, note))
