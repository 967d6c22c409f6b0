"""How time per object grows with the library, and a search job's private memory (Linux).

    python benchmarks/scale.py LIBRARY SCAN

The small library is the first tenth of each category's shards. Times are CPU seconds on one thread,
with refinement. The last row gives no category, so every model is a candidate.
"""

import argparse
import re
import threading
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
from harness import labelled_objects, manifest_of, settings, timed_fit

from hocsearch import store
from hocsearch.kernels.device import Cpu
from hocsearch.library.shards import open_shard
from hocsearch.search.library import Library
from hocsearch.tree.build import build_trees


def tenth_of(manifest):
    categories = {}
    for name, entry in manifest["categories"].items():
        kept = max(1, len(entry["shards"]) // 10)
        part = {key: entry[key][:kept] for key in ("shards", "embeddings")}
        shards = (open_shard(store.entry("shards", shard)) for shard in part["shards"])
        categories[name] = part | {"models": sum(len(shard.names) for shard in shards)}
    tree = settings().tree
    return build_trees(manifest | {"categories": categories}, tree.branching, tree.seed)


def watch_private_memory(megabytes):
    while True:
        status = Path("/proc/self/status").read_text()
        megabytes.append(int(re.search(r"RssAnon:\s*(\d+)", status)[1]) / 1024)
        time.sleep(0.01)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("library", type=Path)
    parser.add_argument("scan", type=Path)
    given = parser.parse_args()
    whole, chosen, megabytes = manifest_of(given.library), settings(), []
    objects = list(labelled_objects([given.scan], Library(whole, Cpu()), chosen))
    unnamed = [(scan, replace(target, category=None)) for scan, target in objects]
    threading.Thread(target=watch_private_memory, args=[megabytes], daemon=True).start()
    for manifest, asked in ((tenth_of(whole), objects), (whole, objects), (whole, unnamed)):
        library = Library(manifest, Cpu())
        timed_fit(*asked[0], library, chosen)  # loads the kernels
        seconds = np.mean([timed_fit(*pair, library, chosen)[2] for pair in asked])
        models = sum(entry["models"] for entry in manifest["categories"].values())
        print(f"{models:6} models: {seconds:.2f} s an object, {max(megabytes):.0f} MB private")


if __name__ == "__main__":
    main()
