"""The default against the `paper` preset: final loss and time, frames and refinement included.

    python benchmarks/presets.py LIBRARY SCAN... [--repeat N] [--every 3] [--set KEY=VALUE]...

Both start from the same axis-aligned boxes, so their views and their objective are the same. Times
are CPU seconds on one thread.
"""

import argparse
import time
from itertools import islice
from pathlib import Path

import numpy as np
from harness import labelled_objects, open_library, settings, timed_fit


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("library", type=Path)
    parser.add_argument("scans", type=Path, nargs="+")
    parser.add_argument("--repeat", type=int, default=0)
    parser.add_argument("--every", type=int, default=1, help="use one object in this many")
    parser.add_argument("--set", action="append", default=[], help="changes the default's side")
    given = parser.parse_args()
    default = settings(*given.set)
    library, paper, rows = open_library(given.library), settings("preset=paper"), []
    start = time.process_time()
    objects = list(labelled_objects(given.scans, library, paper, given.repeat))
    frames = (time.process_time() - start) / len(objects)  # reading the scan and choosing views
    timed_fit(*objects[0], library, default)  # loads the kernels
    for scan, target in islice(objects, 0, None, given.every):
        (ours, _, fast), (theirs, _, slow) = (
            timed_fit(scan, target, library, chosen) for chosen in (default, paper)
        )
        rows.append((ours.losses[0], theirs.losses[0], fast + frames, slow + frames))
        line = "loss {:.3f} against {:.3f}, {:.2f} s against {:.1f}".format(*rows[-1])
        print(f"{scan.name} {target.id:>3} {target.category:12} {line}", flush=True)
    ours, theirs, fast, slow = np.transpose(rows)
    print(f"{len(rows)} objects; loss as low or lower for {np.mean(ours <= theirs):.1%}")
    print(f"mean loss {ours.mean():.3f} against {theirs.mean():.3f}")
    print(f"{fast.mean():.2f} s against {slow.mean():.1f} s: {slow.sum() / fast.sum():.1f}x less")


if __name__ == "__main__":
    main()
