"""Running the workflow on one scan from any folder."""

import fcntl
import json
import os
import signal
import subprocess
import sys
from collections.abc import Sequence
from contextlib import chdir
from pathlib import Path

from hocsearch import store
from hocsearch.alignments import FORMAT, SceneAlignments
from hocsearch.errors import InputError
from hocsearch.files import check_format, sweep, write_json
from hocsearch.pipeline import lifeline
from hocsearch.pipeline.config import PROJECT, Run, default_config, parse_overrides
from hocsearch.pipeline.handover import start_server
from hocsearch.pipeline.plan import LONE_SCENE, OVERRIDES, Plan
from hocsearch.pipeline.provenance import provenance
from hocsearch.pipeline.publish import ALIGNMENTS, ALWAYS, publish
from hocsearch.pipeline.relevance import in_effect
from hocsearch.pipeline.rules import deliveries, manifest_of, scene_files
from hocsearch.pipeline.sources import NAMES, Source
from hocsearch.validation import validate

RUN = "run"
PROVENANCE = "provenance.json"


def run_scan(
    scan: Path, library: Path, out: Path, objects: str, assignments: Sequence[str], cores: int
) -> tuple[SceneAlignments, str]:
    """Write the results into `out`, and say which. The workflow's files stay in `.hocsearch`."""
    if cores > 1:
        start_server()  # It loads while Snakemake starts.
    config = default_config()
    settings = config.settings_with(parse_overrides(assignments), "--set")
    given = {"scan": scan, "library": library, "objects": objects}
    given |= {"overrides": str(out.absolute() / OVERRIDES)}
    run = validate(Run, given | {"settings": settings.model_dump(mode="json")}, "the command")
    plan = Plan(config, RUN, run)
    plan.check()
    if settings.device == "cuda":  # Only here is it known that the jobs run on this machine.
        from hocsearch.kernels.device import open_device  # loads Numba

        open_device("cuda", 1)
    source = plan.objects_source(LONE_SCENE)
    _check_out(out, plan, source)
    run = run.model_copy(update={"objects": str(source)})
    work = out.absolute() / ".hocsearch"
    work.mkdir(parents=True, exist_ok=True)
    with (work / "lock").open("w") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)  # It dies with this process.
        except BlockingIOError:
            raise InputError(
                f"Another run is writing to {out}. Wait, or choose another --out."
            ) from None
        sweep(work)
        if plan.detects(LONE_SCENE):
            print(f"Objects come from {NAMES.get(str(source), source)}", flush=True)
        write_json(work / "run.json", {"runs": {RUN: run.model_dump(mode="json")}})
        targets = [*deliveries(plan), *scene_files(plan, plan.scenes, [ALIGNMENTS])]
        command = [sys.executable, "-m", "snakemake", *targets, "--cores", str(cores), "--nolock"]
        command += ["--snakefile", str(PROJECT / "workflow" / "Snakefile")]
        with (work / "snakemake.log").open("w") as log:
            workflow = subprocess.Popen(
                [*command, "--configfile", "run.json"],
                cwd=work,
                stdin=subprocess.PIPE,
                stderr=log,
                env=os.environ | {lifeline.VARIABLE: "1", "HOCSEARCH_CACHE": str(store.root())},
            )
        signal.signal(signal.SIGTERM, lambda *_: workflow.terminate())
        try:
            with workflow:
                status = workflow.wait()
        except KeyboardInterrupt:
            print("\nStopped. The same command goes on from what was finished.", file=sys.stderr)
            raise
        if status:
            older = "; the results there are an earlier run's" * (out / ALIGNMENTS).exists()
            raise InputError(f"Nothing was written to {out}{older}. The full log is {log.name}")
        result, used = SceneAlignments.read(work / targets[-1]), in_effect(plan, plan.scenes)
        with chdir(work):
            record = provenance(used, Path(manifest_of(plan)), targets, [result])
        write_json(work / PROVENANCE, record)
        return result, publish([work / target for target in (PROVENANCE, *targets)], out)


def _check_out(out: Path, plan: Plan, source: Source) -> None:
    if out.is_file():
        raise InputError(f"{out} is a file. Give a folder as --out.")
    if Path(source).resolve() in [(out / name).resolve() for name in ALWAYS]:
        raise InputError(f"The results would replace {source}. Rename it, or choose another --out.")
    check_format(out / ALIGNMENTS, _format_of(out / ALIGNMENTS), FORMAT)
    is_scan = out.resolve() == plan.scenes[LONE_SCENE].resolve()
    if plan.settings.export.formats and (
        is_scan or out.resolve().is_relative_to(plan.library.resolve())
    ):
        raise InputError(
            f"The next run would take exports in {out} for part of the scan or the library. "
            "Choose another --out."
        )


def _format_of(path: Path) -> int:
    """A file that states none may be replaced."""
    try:
        return int(json.loads(path.read_bytes())["format"])
    except (OSError, ValueError, LookupError, TypeError):
        return 0
