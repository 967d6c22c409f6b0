"""-> a data set in ObjectNN's layout."""

from pathlib import Path

from hocsearch.pipeline.jobs import Job
from hocsearch.retrieval.stand_ins import write_generated, write_real
from hocsearch.scan.read import read_scan
from hocsearch.settings import ScanSettings


def run(
    job: Job,
    modelnet: Path | None,
    scans: dict[str, list[Path]],
    scan_settings: ScanSettings | None,
    targets: int,
    queries: int,
) -> None:
    if modelnet and scan_settings:
        read = ((split, read_scan(path, scan_settings)) for split in scans for path in scans[split])
        write_real(job.outputs[0], modelnet, read, targets, queries)
    else:
        write_generated(job.outputs[0], targets, queries)
