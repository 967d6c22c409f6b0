"""A data set and its library's manifest -> one system's submissions, and its times."""

import numpy as np

from hocsearch.cuda.probe import find_card
from hocsearch.files import read_json, write_json
from hocsearch.pipeline.jobs import Job
from hocsearch.progress import clock_of, with_progress
from hocsearch.retrieval.measures import LONGEST
from hocsearch.retrieval.objectnn import open_gallery, read_examples
from hocsearch.retrieval.registry import build_system
from hocsearch.retrieval.submission import write_ranking
from hocsearch.retrieval.tables import SPLITS
from hocsearch.retrieval.types import Preset, Task

FORMAT = 1


def run(
    job: Job, system: str, sizes: Preset, backbone: str, seed: int, query_up: str, device: str
) -> None:
    data, folder = job.inputs[0], job.outputs[0]
    gallery = open_gallery(data, read_json(job.inputs[1]))
    training, validation, test = (read_examples(data, split, query_up) for split in SPLITS)
    clock_name, clock = clock_of("cuda" if device != "cpu" and find_card() else "cpu")
    start = clock()
    task = Task(gallery, training, validation, sizes, device, job.threads, seed, backbone)
    rankers = build_system(system, task)
    building, seconds = clock() - start, dict.fromkeys(rankers, 0.0)
    longest = max(LONGEST, np.bincount(gallery.labels).max())
    for name, ranker in rankers.items():
        ranker((training or test)[-1].query)  # The first answer also loads kernels and weights.
        for query, *_ in with_progress(test, len(test), f"{name} answered {{}} queries"):
            start = clock()
            models, distances = ranker(query)
            seconds[name] += (clock() - start) / len(test)
            ids = [gallery.ids[model] for model in models[:longest]]
            write_ranking(folder / name / query.id, ids, distances[:longest])
    times = {"clock": clock_name, "seconds_to_build": building, "seconds_per_query": seconds}
    write_json(folder / "times.json", {"format": FORMAT, "threads": job.threads} | times)
