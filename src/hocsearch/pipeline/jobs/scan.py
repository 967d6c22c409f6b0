"""-> the scan's mesh and labels."""

from pathlib import Path

from hocsearch import store
from hocsearch.pipeline.jobs import Job
from hocsearch.scan.layout import locate
from hocsearch.scan.read import read_scan
from hocsearch.scan.storage import load_scan, write_scan
from hocsearch.scan.types import Scan
from hocsearch.settings import ScanSettings


def run(job: Job, path: Path, settings: ScanSettings) -> None:
    write_scan(job.outputs[0], remembered_scan(path, settings))


def remembered_scan(path: Path, settings: ScanSettings) -> Scan:
    files = locate(path)
    fused = files.kind == "fused" or settings.source == "frames"
    if not fused and (files.capture or files.kind == "scannet"):
        # Reading is quicker than hashing the frames, and keeps ScanNet out of the store.
        return read_scan(path, settings)
    names = files.name, [file.name for file in files.surface_files]
    recipe = settings.model_dump(), store.code_of("pipeline/jobs/scan.py")
    name = f"{store.key(names, store.content_digest(files.surface_files), recipe)}.h5"
    return load_scan(
        store.fetch("scans", name, lambda to: write_scan(to, read_scan(path, settings)))
    )
