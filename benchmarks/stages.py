"""The stages of one `hocsearch run` on a chart, with the library prepared and nothing remembered.

python benchmarks/stages.py FOLDER [SCAN LIBRARY [OPTION...]]

Without a scan it takes a generated room. It writes FOLDER/stages.png.
Options such as `--set KEY=VALUE` go to `hocsearch run`.
"""

import json
import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

from interfaces import HOCSEARCH, generate
from matplotlib.figure import Figure

from workflow import probing

REMEMBERED = ("scans", "detections", "objects", "scenes")


def timed_run(folder, scan, library, options):
    """Each job's name, start and end, and the whole command's seconds."""
    for name in ("out", *(f"store/{kind}" for kind in REMEMBERED)):
        shutil.rmtree(folder / name, ignore_errors=True)
    (folder / "probe").write_text("")
    command = [*HOCSEARCH, "run", scan, "--library", library, "--out", folder / "out", *options]
    environment = os.environ | probing(folder) | {"HOCSEARCH_CACHE": folder / "store"}
    start = time.monotonic()
    subprocess.run(command, env=environment, check=True, capture_output=True)
    seconds = time.monotonic() - start
    rows = map(json.loads, (folder / "probe").read_text().splitlines())
    jobs = sorted((row["began"] - start, row["wall"], row["stage"]) for row in rows if row["jobs"])
    return [(0, jobs[0][0], "start-up"), *jobs], seconds


def draw(jobs, title, path):
    starts, lengths, names = zip(*jobs, strict=True)
    figure = Figure((7, 3.2), layout="constrained")
    axes = figure.subplots()
    axes.bar_label(axes.barh(names, lengths, left=starts), [f" {s:.1f}" for s in lengths])
    axes.set(title=title, xlabel="seconds since the command was given")
    axes.margins(x=0.08)
    axes.invert_yaxis()
    axes.spines[["top", "right"]].set_visible(False)
    figure.savefig(path, dpi=110)


def main():
    folder, inputs = Path(sys.argv[1]).absolute(), sys.argv[2:]
    folder.mkdir(parents=True, exist_ok=True)
    if not inputs:
        generate(folder, 1, 0)
        inputs = [folder / "hall", folder / "library"]
    for _ in range(2):  # The first prepares the library.
        jobs, seconds = timed_run(folder, *inputs[:2], inputs[2:])
    result = json.loads((folder / "out/alignments.json").read_bytes())
    title = f"{result['scene']}: {len(result['objects'])} objects in {seconds:.1f} s"
    draw(jobs, title, folder / "stages.png")
    print(title, *(f"{name:>9}{start:6.1f}{length:6.1f}" for start, length, name in jobs), sep="\n")


if __name__ == "__main__":
    main()
