"""Fails unless two `results` folders hold the same demo: python tests/same_results.py ONE OTHER"""

import json
import sys
from pathlib import Path

FIGURES = "status", "failed_scenes", "instances", "alignment", "chamfer", "retrieval"


def content(results):
    report = json.loads((results / "demo.json").read_bytes())
    assert report["status"]["ok"] and not report["failed_scenes"], f"The demo in {results} failed."
    patterns = "scenes/*/alignments.json", "scenes/*/scene.png"  # library.png shows its folder.
    files = [file for pattern in patterns for file in (results / "demo").glob(pattern)]
    return {key: report[key] for key in FIGURES} | {
        str(file.relative_to(results)): file.read_bytes() for file in files
    }


if __name__ == "__main__":
    one, other = (content(Path(folder)) for folder in sys.argv[1:])
    if different := sorted(key for key in one | other if one.get(key) != other.get(key)):
        sys.exit(f"These differ: {', '.join(different)}")
    print(f"The same: {', '.join(one)}")
