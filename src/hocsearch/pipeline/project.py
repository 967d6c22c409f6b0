"""The workflow for those who have no checkout: a folder with a config.yaml of their own."""

import os
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import NoReturn

from hocsearch.errors import InputError
from hocsearch.pipeline.config import PROJECT, read_config

CONFIG = Path("config.yaml")
SLURM = Path("slurm", "config.yaml")
RUNS_BEGIN = "# `snakemake --cores 8 results/NAME.json`"  # in the shipped config.yaml
FIRST_RUN = """\
# `hocsearch workflow results/NAME.json --cores 8`. The shipped runs, such as demo, need no entry.
runs:
  rooms:
    scans: scans # a folder of capture folders. For a single capture or mesh, write `scan: PATH`
    library: models # a folder of CAD files
    objects: auto # labels, softgroup, images, or files of boxes such as "boxes/{scene}.json"
    settings: {} # for this run alone, such as {preset: paper}
"""


def write_config() -> Path:
    """Every setting, and a run to fill in. The shipped runs stay out: Snakemake merges the two
    files, so a key that the user deleted from a copy of one would come back."""
    settings, _ = (PROJECT / CONFIG).read_text(encoding="utf-8").split(RUNS_BEGIN)
    return _create(CONFIG, settings + FIRST_RUN)


def write_slurm_profile() -> Path:
    return _create(SLURM, (PROJECT / "workflow" / "profiles" / SLURM).read_text(encoding="utf-8"))


def start_snakemake(arguments: Sequence[str], own_config: bool) -> NoReturn:
    """Become Snakemake, on the shipped workflow and perhaps this folder's config.yaml."""
    snakefile = PROJECT / "workflow" / "Snakefile"
    options = ["--configfile", str(CONFIG)] if own_config and CONFIG.is_file() else []
    if options:
        read_config(CONFIG)  # It names faults for which Snakemake gives a traceback.
    options += ["--snakefile", str(snakefile)]  # Coming last, it ends the list of config files.
    os.execv(sys.executable, [sys.executable, "-P", "-m", "snakemake", *options, *arguments])


def _create(path: Path, text: str) -> Path:
    path.parent.mkdir(exist_ok=True)
    try:
        with path.open("x", encoding="utf-8") as file:
            file.write(text)
    except FileExistsError:
        raise InputError(
            f"{path} exists, and is left as it is. Edit it, or move it away to start afresh."
        ) from None
    return path
