"""Running whichever detector was chosen. Each is imported only then, since they load torch."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path
from typing import Any

from hocsearch import store
from hocsearch.detect.clusters import with_clusters
from hocsearch.detect.distinct import distinct, pooled
from hocsearch.detect.room import prepare_room
from hocsearch.detect.storage import read_detections, write_detections
from hocsearch.detect.submission import read_submission
from hocsearch.detect.types import Detections, Found
from hocsearch.pipeline.sources import DETECTORS, IN_IMAGES, Source, weight_files
from hocsearch.scan.frames import open_frames
from hocsearch.scan.layout import locate
from hocsearch.scan.types import Scan


@dataclass
class DetectorRun:
    """One detector's work on one scan. That of the networks is kept in the store."""

    source: Source
    weights: Path | str | None  # SoftGroup's checkpoint, or the 2D model's name
    scan: Scan
    path: Path | None  # of the scan, with any frames; None for arrays
    categories: Sequence[str] | None  # None for a library without any
    device: str
    threads: int

    def detections(self) -> Detections:
        if self.source not in DETECTORS:
            return self._found.distinct
        name = f"{self._key}.h5"
        return read_detections(
            store.fetch("detections", name, lambda to: write_detections(to, self._found.distinct))
        )

    def graded(self, grade: Callable[[Detections], Any], identity: Any) -> Any:
        """`grade` of every instance that it proposed. Those are too many to keep."""
        if self.source not in DETECTORS:
            return grade(self._found.ranked)
        return store.remembered(
            "detections", [self._key, identity], lambda: grade(self._found.ranked)
        )

    @cached_property
    def _key(self) -> str:
        scan, files = self.scan, weight_files(self.weights)
        files += locate(self.path).frame_files if self.path and self.source in IN_IMAGES else []
        contents = store.digest((*scan.mesh, scan.colors, scan.file_from_scan, scan.corrections))
        recipe = self.source, str(self.weights), self.categories, self.device
        code = store.code_of("pipeline/detectors.py")
        return store.key(contents, store.content_digest(files), recipe, code)

    @cached_property
    def _found(self) -> Found:
        scan, weights, means = self.scan, self.weights, (self.device, self.threads)
        room = cache(lambda: prepare_room(scan))
        if self.source == "softgroup":
            from hocsearch.softgroup.segment import segmentation

            few, ranked = segmentation(scan, Path(weights) if weights else None, *means)
        elif self.source in IN_IMAGES:
            from hocsearch.detect.images import detect_in_images

            frames = open_frames(self.path, scan) if self.path else None
            few = ranked = detect_in_images(
                room(), frames, self.categories or [], str(weights), *means
            )
            if self.source == "both":
                from hocsearch.softgroup.segment import segment

                few = ranked = pooled(few, segment(scan, None, *means))
        else:
            ranked = read_submission(Path(self.source), scan)
            few = distinct(ranked)
        return Found(with_clusters(room(), few) if self.categories is None else few, ranked)
