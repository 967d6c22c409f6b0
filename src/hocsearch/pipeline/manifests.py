"""The outputs of the library's jobs, which only name entries of the store."""

from pathlib import Path
from typing import Any

from hocsearch import store
from hocsearch.files import write_json
from hocsearch.pipeline.jobs import Extras


def write_manifest(path: Path, manifest: dict[str, Any], kind: store.Kind, field: str) -> Extras:
    """It is of use only while the entries that its categories name in this field are whole."""
    write_json(path, manifest)
    listed = [category.get(field, []) for category in manifest["categories"].values()]
    names = [name for each in listed for name in ([each] if isinstance(each, str) else each)]
    return Extras(kept=[store.entry(kind, name) for name in names])
