import re

from hocsearch.pipeline.gpu import GpuShares
from hocsearch.pipeline.headline import headline
from hocsearch.pipeline.rules import Runs, scene_files
from hocsearch.pipeline.workers import download_for_workers, keep_warm, shell_prefix

RUNS = Runs(config, workflow)
TABLES_RUN = RUNS.config.paper_tables.run
BENCHMARK = "|".join(
    re.escape(name) for name, run in RUNS.config.runs.items() if run.benchmark
)
LIBRARY = Path("results/{run}/library")
SCENE = Path("results/{run}/scenes/{scene}")
LOGS = Path("results/{run}/logs")

PREFIX = shell_prefix(workflow)
shell.prefix("{PREFIX}")  # It is a template, and a path may hold braces.

generated_data = RUNS.ask(
    lambda plan: (
        [f"results/{plan.name}/data"] if plan.run.generate or plan.run.benchmark else []
    )
)
first_scene = RUNS.ask(
    lambda plan: scene_files(plan, list(plan.scenes)[:1], ["scan.h5", "objects.h5"])
)

GPU = GpuShares(workflow)
cores_per_scene = RUNS.ask(
    lambda plan: max(1, workflow.cores // GPU.scenes_at_once(plan))
)


def cores_beside(wildcards):
    """For the page and the exports, which run beside each other and the picture."""
    return max(1, (cores_per_scene(wildcards) - 1) // 2)


wildcard_constraints:
    run=rf"(?!(?:paper_tables|{BENCHMARK})\.json$)[^/]+",
    scene=r"[^/]+",


def job(stage):
    """The command that runs pipeline/jobs/STAGE.py. `shell_prefix` names the Python."""
    return (
        f'"$JOB_PYTHON" -P -m hocsearch.pipeline.jobs {stage} '
        "{params.order:q} --threads {threads} --log {log:q} --inputs {input:q} --outputs {output:q}"
    )


def environment(wildcards):
    """A run's conda environment, which only `--sdm conda` uses."""
    cards = RUNS.ask(GPU.cards)(wildcards) if wildcards.get("run") else 0
    return "../envs/cuda.yaml" if cards else "../envs/hocsearch.yaml"


def detections(plan, scene):
    """What the objects come from, if a detector finds them."""
    if not plan.detects(scene):
        return []
    return [SCENE / ("verified.h5" if plan.settings.detect.verify else "detected.h5")]


def object_embeddings(wildcards):
    needed = RUNS.ask(lambda plan: plan.settings.search.embeds_objects)(wildcards)
    return [SCENE / "embeddings.json"] if needed else []


def all_trials(experiments):
    return [
        str(TRIAL / "trials.json").format(run=TABLES_RUN, boxes=boxes, scene=scene)
        for boxes, scene in experiments.trials()
    ]


def benchmark(question):
    """Turn a function of a benchmark's plan and a system's name into one of the wildcards."""

    def answer(wildcards):
        from hocsearch.pipeline.benchmarks import BenchmarkPlan

        system = wildcards.get("system")
        return RUNS.ask(lambda plan: question(BenchmarkPlan(plan), system))(wildcards)

    return answer


def benchmark_order(stage):
    return benchmark(lambda plan, system: plan.order(stage, system))
