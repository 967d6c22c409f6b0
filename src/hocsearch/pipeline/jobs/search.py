"""The library, the scan, its objects and perhaps their embeddings -> alignments, and timings."""

from pathlib import Path

from hocsearch.files import read_json, write_json
from hocsearch.objects.storage import read_targets
from hocsearch.pipeline.jobs import Job
from hocsearch.scan.annotations import annotated_models
from hocsearch.scan.storage import load_scan
from hocsearch.search.scene import SceneSearch
from hocsearch.settings import RefineSettings, SearchSettings


def run(
    job: Job, search: SearchSettings, refine: RefineSettings, device: str, own_pool: Path | None
) -> None:
    manifest, scan = read_json(job.inputs[0]), load_scan(job.inputs[1])
    only = annotated_models(own_pool, scan.name) if own_pool else None
    embeddings = read_json(job.inputs[3]) if job.inputs[3:] else {}
    result, seconds = SceneSearch(manifest, scan, search, refine, only, embeddings).run(
        read_targets(job.inputs[2]), device, job.threads
    )
    result.write(job.outputs[0])
    write_json(job.outputs[1], seconds)
