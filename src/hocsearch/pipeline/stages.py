"""The code on which each stage's result depends."""

from functools import cache

from hocsearch import store

SHIPPED_DATA = {  # a module -> the files that it reads
    "library/upright.py": "library/upright.json",
    "shapegf/embed.py": "shapegf/encoder.pt",
    "scan/labels.py": "scan/labels.yaml",
    "softgroup/segment.py": "softgroup/small.pt",
    "review/html.py": "review/assets/**/*.*",
}


@cache
def code_of(stage: str) -> str:
    modules = store.imported_files(f"pipeline/jobs/{stage}.py")
    patterns = [files for reader, files in SHIPPED_DATA.items() if reader in modules]
    data = [str(file) for files in patterns for file in sorted(store.PACKAGE.glob(files))]
    return store.key([store.code_hash(name) for name in [*sorted(modules), *data]])
