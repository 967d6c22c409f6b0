"""Copying a finished run's results from its working folder into `--out`."""

import shutil
from pathlib import Path

from hocsearch.export.folders import LEDGER, replacing, written
from hocsearch.files import copy_file

ALIGNMENTS = "alignments.json"
ALWAYS = ("scene.png", ALIGNMENTS)  # Files of these names in `--out` count as ours.


def publish(results: list[Path], out: Path) -> str:
    """What an earlier run left and this one does not make is removed, and nothing else is.

    Returns what to tell the user of that.
    """
    earlier, before = _names(out), _alignments(out)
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
    names = sorted(_names(out) | set(ALWAYS))
    told = [f"Wrote to {out}: {', '.join(names)}."]
    if _alignments(out) == before:
        told.append(f"{ALIGNMENTS} is as it was.")
    if gone := sorted(earlier - set(names)):
        told.append(f"Removed {', '.join(gone)}, which export.formats no longer asks for.")
    return " ".join(told)


def _names(out: Path) -> set[str]:
    return {name.partition("/")[0] for name in written(out)}


def _alignments(out: Path) -> bytes | None:
    return (out / ALIGNMENTS).read_bytes() if (out / ALIGNMENTS).is_file() else None
