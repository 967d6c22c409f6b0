"""The scan, its objects and their alignments -> the exports, which all lie in one folder."""

from pathlib import Path

from hocsearch.alignments import SceneAlignments
from hocsearch.export.write import write_exports
from hocsearch.library.source import consulted
from hocsearch.objects.storage import read_targets
from hocsearch.pipeline.jobs import Extras, Job
from hocsearch.scan.frames import open_frames
from hocsearch.scan.storage import load_scan


def run(job: Job, path: Path, library: Path, formats: list[str]) -> Extras:
    scan = load_scan(job.inputs[0])
    write_exports(
        job.outputs[0],
        formats,
        scan,
        open_frames(path, scan) if "frames" in formats else None,
        read_targets(job.inputs[1]),
        SceneAlignments.read(job.inputs[2]),
        library,
        job.threads,
    )
    return Extras(read=consulted)  # materials and textures
