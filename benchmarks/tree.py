"""Whether the tree pays where exhaustive search is too slow to say: the loss with and without it.

    python benchmarks/tree.py LIBRARY SCAN...

Refinement is off, so a lower loss is a candidate that the other search missed.
"""

import sys
from pathlib import Path

import numpy as np
from harness import labelled_objects, open_library, settings, timed_fit

if __name__ == "__main__":
    folder, *scans = map(Path, sys.argv[1:])
    library = open_library(folder)
    variants = [settings("refine.method=none", f"search.guided.tree={on}") for on in (True, False)]
    losses = [
        [timed_fit(*pair, library, variant)[0].losses[0] for variant in variants]
        for pair in labelled_objects(scans, library, variants[0])
    ]
    gain = np.diff(losses)
    print(
        f"Of {len(gain)} objects, {(gain > 0).sum()} gain by the tree and {(gain < 0).sum()} lose."
    )
