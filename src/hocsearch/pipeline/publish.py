"""Copying a finished run's results from its working folder into `--out`."""

import shutil
from pathlib import Path

from hocsearch.export.folders import LEDGER, replacing
from hocsearch.files import copy_file

ALIGNMENTS = "alignments.json"
ALWAYS = ("scene.png", ALIGNMENTS)  # Files of these names in `--out` count as ours.


def publish(results: list[Path], out: Path) -> None:
    """What an earlier run left and this one does not make is removed, and nothing else is."""
    with replacing(out) as staged:
        for path in results:
            if path.is_dir():
                skipped = shutil.ignore_patterns(LEDGER, ".snakemake_timestamp")
                shutil.copytree(path, staged, ignore=skipped, dirs_exist_ok=True)
            elif path.name not in ALWAYS:
                shutil.copyfile(path, staged / path.name)
    for path in results:
        if path.name in ALWAYS:
            copy_file(path, out / path.name)
