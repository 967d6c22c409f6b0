"""The library, the scan and its detections -> the detections as the search corrects them."""

from pathlib import Path

from hocsearch.detect.storage import read_detections, write_detections
from hocsearch.detect.types import Detections
from hocsearch.files import read_json
from hocsearch.kernels.device import open_device
from hocsearch.pipeline.jobs import Job
from hocsearch.scan.frames import open_frames
from hocsearch.scan.labels import read_mapping
from hocsearch.scan.storage import load_scan
from hocsearch.scan.types import Frames, Scan
from hocsearch.scene.evidence import Context
from hocsearch.search.library import Library
from hocsearch.settings import RefineSettings, SearchSettings
from hocsearch.verify.correct import correct
from hocsearch.verify.trials import Bench


def run(
    job: Job,
    path: Path,
    cameras: str,
    mapping: Path | None,
    search: SearchSettings,
    refine: RefineSettings,
    device: str,
) -> None:
    library = Library(read_json(job.inputs[0]), open_device(device, 1))
    scan = load_scan(job.inputs[1])
    frames = None if cameras == "virtual" else open_frames(path, scan)
    found = read_detections(job.inputs[2])
    kept = verified(library, scan, frames, found, mapping, search, refine, job.threads)
    write_detections(job.outputs[0], kept)


def verified(
    library: Library,
    scan: Scan,
    frames: Frames | None,
    found: Detections,
    mapping: Path | None,
    search: SearchSettings,
    refine: RefineSettings,
    threads: int,
) -> Detections:
    context = Context(library, scan, search, refine, None)
    return correct(Bench(context, frames, read_mapping(mapping)), found, threads)
