"""Running the workflow on one scan from any folder."""

import fcntl
import shutil
import signal
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path

from hocsearch.alignments import SceneAlignments
from hocsearch.errors import InputError
from hocsearch.files import atomic, write_json
from hocsearch.pipeline.config import PROJECT, Run, default_config, parse_overrides
from hocsearch.pipeline.plan import LONE_SCENE, Plan

RUN = "run"
RESULTS = ("alignments.json", "scene.png")


def run_scan(
    scan: Path, library: Path, out: Path, objects: str, assignments: Sequence[str], cores: int
) -> SceneAlignments:
    """Write `RESULTS` into `out`. The workflow's own files stay in `out/.hocsearch`."""
    config = default_config()
    settings = config.settings_with(parse_overrides(assignments), "--set")
    run = Run(
        scan=scan, library=library, objects=objects, settings=settings.model_dump(mode="json")
    )
    plan = Plan(config.model_copy(update={"runs": {RUN: run}}), RUN)
    plan.check()
    run = run.model_copy(update={"objects": str(plan.objects_source(LONE_SCENE))})
    if out.is_file():
        raise InputError(f"{out} is a file. Give a folder as --out.")
    if Path(run.objects).resolve() in [(out / name).resolve() for name in RESULTS]:
        raise InputError(
            f"The results would replace {objects}. Rename it, or choose another --out."
        )
    work = out.absolute() / ".hocsearch"
    work.mkdir(parents=True, exist_ok=True)
    with (work / "lock").open("w") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)  # It dies with the last process.
        except BlockingIOError:
            raise InputError(
                f"Another run is writing to {out}. Wait, or choose another --out."
            ) from None
        write_json(work / "run.json", {"runs": {RUN: run.model_dump(mode="json")}})
        targets = [f"results/{RUN}/scenes/{LONE_SCENE}/{name}" for name in RESULTS]
        command = [sys.executable, "-m", "snakemake", *targets, "--cores", str(cores), "--nolock"]
        command += ["--snakefile", str(PROJECT / "workflow" / "Snakefile")]
        with (work / "snakemake.log").open("w") as log:
            workflow = subprocess.Popen(
                [*command, "--configfile", "run.json"],
                cwd=work,
                stderr=log,
                pass_fds=[lock.fileno()],
            )
        signal.signal(signal.SIGTERM, lambda *_: workflow.terminate())
        if workflow.wait():
            older = "; the results there are an earlier run's" * (out / RESULTS[0]).exists()
            raise InputError(f"Nothing was written to {out}{older}. The full log is {log.name}")
        for target in targets:
            with atomic(out / Path(target).name) as partial:
                shutil.copyfile(work / target, partial)
        return SceneAlignments.read(out / RESULTS[0])
