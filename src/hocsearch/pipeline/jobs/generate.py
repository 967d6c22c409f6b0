"""-> a folder of generated models, scans and annotations."""

from hocsearch.generate.dataset import write_dataset
from hocsearch.generate.lived_in import write_lived_in_rooms
from hocsearch.pipeline.jobs import Job


def run(
    job: Job,
    models: dict[str, int],
    rooms: int,
    seed: int,
    in_library: bool,
    unobserved: float,
    lived_in: bool,
) -> None:
    if lived_in:
        write_lived_in_rooms(job.outputs[0], rooms=rooms, seed=seed, workers=job.threads)
        return
    write_dataset(
        job.outputs[0],
        counts=models,
        rooms=rooms,
        seed=seed,
        in_library=in_library,
        unobserved=unobserved,
        workers=job.threads,
    )
