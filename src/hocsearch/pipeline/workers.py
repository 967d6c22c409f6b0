"""What a job finds when it starts: its Python, its limits on threads, and its downloads."""

import os
import shlex
import sys
from contextlib import suppress
from importlib.metadata import distributions
from pathlib import Path
from typing import Any

from hocsearch import store
from hocsearch.pipeline.handover import VARIABLES, start_server
from hocsearch.pipeline.rules import Runs
from hocsearch.pipeline.sources import IN_IMAGES

MODEL_FILES = ["*.json", "*.txt", "*.safetensors"]


def shell_prefix(workflow: Any) -> str:
    """What precedes each job's command. A change in it, such as a moved Python, reruns nothing."""
    variables = VARIABLES | {"JOB_PYTHON": sys.executable}
    if _uses_conda(workflow):
        path = str(_package_alone())
        variables |= {"JOB_PYTHON": "python", "PYTHONPATH": path, "PYTHONNOUSERSITE": "1"}
    return f"set -euo pipefail; export {shlex.join(f'{k}={v}' for k, v in variables.items())};"


def keep_warm(workflow: Any) -> None:
    """Jobs that run on this machine, with this Python, can share one start-up."""
    if workflow.local_exec and not _uses_conda(workflow):
        start_server()


def _uses_conda(workflow: Any) -> bool:
    return any(method.name == "CONDA" for method in workflow.deployment_settings.deployment_method)


def _package_alone() -> Path:
    """A folder from which another Python imports this hocsearch, and nothing installed beside it.

    A job's order holds the digest of this code, so the job must not run another copy.
    """
    listed = [file for found in distributions(name="hocsearch") for file in found.files or []]
    metadata = [Path(file.locate()).parent for file in listed if file.name == "METADATA"]
    targets = [store.PACKAGE, *metadata[:1]]
    folder = Path(".snakemake", "hocsearch", store.key(*map(str, targets))).absolute()
    folder.mkdir(parents=True, exist_ok=True)
    for target in targets:
        with suppress(FileExistsError):
            (folder / target.name).symlink_to(target)
    return folder


def download_for_workers(workflow: Any, runs: Runs) -> None:
    """A cluster's nodes may be offline, so the machine that submits fetches the 2D detector."""
    if workflow.local_exec:
        return
    jobs = [job.wildcards for job in workflow.dag.needrun_jobs() if job.rule.name == "detect"]
    models = {
        plan.settings.detect.model
        for job in jobs
        if (plan := runs.planned[job.run]).objects_source(job.scene) in IN_IMAGES
    }
    for model in models:
        if not Path(model).is_dir():
            _download(model)
    if all(job.rule.name != "rank" for job in workflow.dag.needrun_jobs()):  # It fetches its own.
        os.environ["HF_HUB_OFFLINE"] = "1"  # Jobs inherit it, and so wait for no network.


def _download(model: str) -> None:
    from huggingface_hub import snapshot_download

    try:
        snapshot_download(model, allow_patterns=MODEL_FILES)
    except (OSError, ValueError) as error:
        sys.exit(
            f"Error: Cannot download the model {model}: {str(error).splitlines()[0]}\n"
            f"Check detect.model. Without a network, run `hf download {model} --local-dir FOLDER` "
            "elsewhere, and give that folder."
        )
