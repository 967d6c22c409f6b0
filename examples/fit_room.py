"""python examples/fit_room.py SCAN LIBRARY OUT.json"""

import sys
from pathlib import Path

import hocsearch

scan_path, library_path, out = sys.argv[1:]
library = hocsearch.open_library(library_path)
scan = hocsearch.load_scan(scan_path)
result = hocsearch.fit_scan(scan, library)
result.write(Path(out))

for item in result.objects:
    if item.status == "ok":
        vertices, faces = library.placed_mesh(item)
        print(f"{item.category}: {item.model}, top at {vertices[:, 2].max():.2f}")
    else:
        print(f"{item.label}: {item.reason}")
