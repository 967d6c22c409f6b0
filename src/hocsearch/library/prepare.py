"""The library stage: bring a folder of CAD files into the store and return its manifest."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from hocsearch.errors import InputError
from hocsearch.files import read_json
from hocsearch.library.axes import axis_notes, with_up_axes
from hocsearch.library.catalog import category_notes, read_catalog
from hocsearch.library.categories import UNCATEGORIZED
from hocsearch.library.plan import plan_shards

FORMAT = 1


def prepare_library(
    folder: Path, up: str, categories: Sequence[str] | None, workers: int
) -> dict[str, Any]:
    """Build the missing shards. A category's models are numbered in the order of its shards.

    The models are scaled freely until `scale.with_scale` says otherwise.
    """
    folder = folder.resolve()
    entries, notes = read_catalog(folder, categories)
    entries, bases = with_up_axes(folder, entries, up, workers)
    plans = list(plan_shards(folder, [entry for entry in entries if not entry.problem]))
    if missing := [plan for plan in plans if not plan.is_built()]:
        from hocsearch.library.build import build_shards  # loads Numba and the mesh readers

        build_shards(folder, missing, workers)

    listing: dict[str, dict[str, Any]] = {
        name: {"models": 0, "shards": []} for name in sorted({entry.category for entry in entries})
    }
    rejects = [{"model": entry.path, "reason": entry.problem} for entry in entries if entry.problem]
    for plan in plans:
        report = read_json(plan.report)
        rejects += report["rejects"]
        if report["models"]:
            listing[plan.category]["models"] += report["models"]
            listing[plan.category]["shards"].append(plan.shard.name)
    rejects.sort(key=lambda reject: reject["model"])
    if len(rejects) == len(entries):
        raise InputError(
            f"None of the {len(entries)} models in the library {folder} is usable. "
            f"The first is {rejects[0]['model']}: {rejects[0]['reason']}"
        )
    rejected = {reject["model"] for reject in rejects}
    usable = [entry for entry in entries if entry.path not in rejected]
    notes += category_notes(usable) + axis_notes(usable, bases)
    if rejects:
        notes.append(
            f"Left out {len(rejects):,} of the {len(entries):,} models, such as "
            f"{rejects[0]['model']}: {rejects[0]['reason']}"
        )
    return {
        "format": FORMAT,
        "folder": str(folder),
        "categorised": list(listing) != [UNCATEGORIZED],
        "scale": "free",
        "in_metres": all(entry.piece for entry in entries if not entry.problem),
        "categories": listing,
        "rejects": rejects,
        "notes": notes,
    }
