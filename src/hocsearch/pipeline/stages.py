"""The code on which each stage's result depends. A test checks it against the imports."""

from hocsearch import store

BASE = ("geometry", "kernels")
CODE = {
    "generate": (*BASE, "generate", "library/categories.py", "scan/annotations.py"),
    "library": (*BASE, "library"),
    "train": (*BASE, "shapegf"),
    "embed": (*BASE, "shapegf", "shapegf/encoder.pt"),
    "trees": ("tree",),
    "scan": (*BASE, "scan"),
    "objects": (*BASE, "library/categories.py", "scan", "scan/labels.yaml", "objects"),
    "embed_objects": (*BASE, "shapegf", "shapegf/encoder.pt", "objects", "search/poses.py"),
    "search": (*BASE, "cuda", "tree", "objects", "search", "alignments.py"),
    "picture": (*BASE, "library", "metrics"),
    "report": (*BASE, "library", "scan/annotations.py", "metrics"),
    "trials": (
        *(*BASE, "cuda", "library", "tree", "scan/annotations.py", "objects", "search", "metrics"),
        *(f"experiments/{name}.py" for name in ("methods", "trials", "grading")),
    ),
    "paper_tables": ("experiments",),
    "pytorch3d_cases": (*BASE, "tree", "objects", "search", "experiments/reference.py"),
    "pytorch3d": ("experiments/reference.py",),
}


def code_of(stage: str) -> str:
    return store.code_hash(*CODE[stage], f"pipeline/jobs/{stage}.py")
