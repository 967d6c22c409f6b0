"""Finishing scenes in turn, so that results come early and the time left can be told."""

import threading
import time
from pathlib import Path
from typing import Any

from hocsearch.progress import show_progress

# Rising priority. The library comes first, since every search waits for it.
RULES = (
    *("scan", "detect", "verify", "objects", "embed_objects", "search", "scene", "picture"),
    *("export", "page", "generate", "library", "embed", "trees"),
)
SECONDS = 15  # between two looks


def set_priorities(workflow: Any) -> None:
    for priority, name in enumerate(RULES, 1):
        workflow.get_rule(name).priority = priority


def watch_scenes(workflow: Any) -> None:
    """Say from time to time how many of the scenes that need work are done."""
    awaited: dict[tuple[str, str], list[Path]] = {}
    for job in workflow.dag.needrun_jobs():
        if scene := job.wildcards.get("scene"):
            awaited.setdefault((job.wildcards.run, scene), []).append(Path(job.output[0]))
    if len(awaited) > 1:
        threading.Thread(target=_watch, args=[list(awaited.values())], daemon=True).start()


def _watch(scenes: list[list[Path]]) -> None:
    """The rate is taken from the first finished scene on, which leaves out the library's time."""
    start, total = time.time(), len(scenes)
    first = None
    while scenes:
        time.sleep(SECONDS)
        left = [files for files in scenes if not all(_is_new(file, start) for file in files)]
        if len(left) < len(scenes):
            if first:
                each = (time.time() - first[0]) / (first[1] - len(left))
                show_progress("Finished {} scenes", total - len(left), total, each)
            first = first or (time.time(), len(left))
        scenes = left


def _is_new(file: Path, start: float) -> bool:
    try:
        return file.stat().st_mtime >= start
    except OSError:
        return False
