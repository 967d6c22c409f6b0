"""Write the generated data of docs/benchmarks.md: a library of ShapeNet's size, and ten rooms.

    python benchmarks/generated.py FOLDER

The rooms' furniture is not in the library. They are written whole, and with 40 % of each object
unobserved. Nothing was tuned on them.
"""

import sys
from pathlib import Path

from hocsearch.generate.dataset import write_rooms
from hocsearch.generate.library import write_library

COUNTS = {"table": 8437, "chair": 6779, "cabinet": 3500, "bookshelf": 2800}
COUNTS |= {"sofa": 3200, "bed": 2500, "trash bin": 2519, "display": 2800}

if __name__ == "__main__":
    folder = Path(sys.argv[1])
    write_library(folder / "library", COUNTS, seed=1)
    for name, unobserved in (("whole", 0.0), ("partial", 0.4)):
        options = {"counts": COUNTS, "rooms": 10, "seed": 77, "in_library": False, "workers": 2}
        write_rooms(folder / name, unobserved=unobserved, **options)
