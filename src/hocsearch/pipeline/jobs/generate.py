"""-> a folder of generated models, scans and annotations."""

from hocsearch.generate.dataset import write_dataset
from hocsearch.pipeline.jobs import Job


def run(
    job: Job, models: dict[str, int], rooms: int, seed: int, in_library: bool, unobserved: float
) -> None:
    write_dataset(
        job.outputs[0],
        counts=models,
        rooms=rooms,
        seed=seed,
        in_library=in_library,
        unobserved=unobserved,
        workers=job.threads,
    )
