"""-> the scan's mesh and labels."""

from pathlib import Path

from hocsearch import store
from hocsearch.pipeline.jobs import Job
from hocsearch.pipeline.sharing import shared
from hocsearch.scan.layout import locate
from hocsearch.scan.read import read_scan
from hocsearch.scan.storage import write_scan
from hocsearch.settings import ScanSettings


def run(job: Job, path: Path, settings: ScanSettings) -> None:
    def read() -> None:
        write_scan(job.outputs[0], read_scan(path, settings))

    files = locate(path)
    fused = files.kind == "fused" or settings.source == "frames"
    if not fused and (files.capture or files.kind == "scannet"):
        # Reading is quicker than hashing the frames, and keeps ScanNet out of the store.
        return read()
    names = files.name, [file.name for file in files.surface_files]
    recipe = settings.model_dump(), store.code_of("pipeline/jobs/scan.py")
    shared("scans", [names, store.content_digest(files.surface_files), recipe], job.outputs, read)
