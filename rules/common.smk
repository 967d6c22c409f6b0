import sys

from hocsearch.pipeline.gpu import GpuShares
from hocsearch.pipeline.rules import Runs, scene_files

RUNS = Runs(config)
LIBRARY = "results/{run}/library/"
SCENE = "results/{run}/scenes/{scene}/"
LOGS = "results/{run}/logs/"

# Every rule runs pipeline/jobs/RULE.py. Jobs start their own threads; BLAS gets one, which keeps
# results the same for any number of cores.
JOB = (
    "OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 MKL_NUM_THREADS=1 "
    "{sys.executable:q} -m hocsearch.pipeline.jobs {rule} {params.order:q} "
    "--threads {threads} --log {log:q} --inputs {input:q} --outputs {output:q}"
)

generated_data = RUNS.ask(
    lambda plan: [f"results/{plan.name}/data"] if plan.run.generate else []
)

GPU = GpuShares(workflow)
cores_per_scene = RUNS.ask(
    lambda plan: max(1, workflow.cores // GPU.scenes_at_once(plan))
)


wildcard_constraints:
    run=r"(?!paper_tables\.json$)[^/]+",
    scene=r"[^/]+",


def detections(plan, scene):
    """What the objects come from, if a detector finds them."""
    if not plan.detects(scene):
        return []
    return [SCENE + ("verified.h5" if plan.settings.detect.verify else "detected.h5")]


def object_embeddings(wildcards):
    needed = RUNS.ask(lambda plan: plan.settings.search.embeds_objects)(wildcards)
    return [SCENE + "embeddings.json"] if needed else []
