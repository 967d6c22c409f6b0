"""-> the scan's mesh and labels."""

from pathlib import Path

from hocsearch.pipeline.jobs import Job
from hocsearch.scan.read import read_scan
from hocsearch.scan.storage import write_scan
from hocsearch.settings import ScanSettings


def run(job: Job, path: Path, settings: ScanSettings) -> None:
    write_scan(job.outputs[0], read_scan(path, settings))
