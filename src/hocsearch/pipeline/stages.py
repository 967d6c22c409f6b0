"""The code on which each stage's result depends."""

from functools import cache

from hocsearch import store

SHIPPED_DATA = {"shapegf/embed.py": "shapegf/encoder.pt", "scan/labels.py": "scan/labels.yaml"}


@cache
def code_of(stage: str) -> str:
    modules = store.imported_files(f"pipeline/jobs/{stage}.py")
    data = [file for reader, file in SHIPPED_DATA.items() if reader in modules]
    return store.key([store.code_hash(name) for name in [*sorted(modules), *data]])
