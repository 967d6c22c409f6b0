"""Running whichever detector was chosen. Each is imported only then, since they load torch."""

from collections.abc import Sequence
from functools import cache
from pathlib import Path

from hocsearch.detect.clusters import with_clusters
from hocsearch.detect.distinct import distinct, pooled
from hocsearch.detect.room import prepare_room
from hocsearch.detect.submission import read_submission
from hocsearch.detect.types import Found
from hocsearch.pipeline.sources import IN_IMAGES, Source
from hocsearch.scan.types import Frames, Scan


def detect(
    source: Source,
    weights: Path | str | None,  # SoftGroup's checkpoint, or the 2D model's name
    scan: Scan,
    frames: Frames | None,
    categories: Sequence[str] | None,  # None for a library without any
    device: str,
    threads: int,
) -> Found:
    room = cache(lambda: prepare_room(scan))
    if source == "softgroup":
        from hocsearch.softgroup.segment import segmentation

        few, ranked = segmentation(scan, Path(weights) if weights else None, device, threads)
    elif source in IN_IMAGES:
        from hocsearch.detect.images import detect_in_images

        few = ranked = detect_in_images(
            room(), frames, categories or [], str(weights), device, threads
        )
        if source == "both":
            from hocsearch.softgroup.segment import segment

            few = ranked = pooled(few, segment(scan, None, device, threads))
    else:
        ranked = read_submission(Path(source), scan)
        few = distinct(ranked)
    return Found(with_clusters(room(), few) if categories is None else few, ranked)
