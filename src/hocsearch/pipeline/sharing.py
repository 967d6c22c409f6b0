"""Jobs' outputs and the store."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from hocsearch import store
from hocsearch.files import copy_file, write_json
from hocsearch.pipeline.jobs import Extras


def shared(
    kind: store.Kind, identity: Any, outputs: Sequence[Path], make: Callable[[], None]
) -> None:
    """Copy the outputs from the store if any run has made them. Otherwise, put them there."""
    entries = [store.entry(kind, store.key(identity, path.name) + path.suffix) for path in outputs]
    pairs = zip(entries, outputs, strict=True)
    if all(map(store.is_whole, entries)):
        for entry, output in pairs:
            copy_file(entry, output)
    else:
        make()
        for entry, output in pairs:
            copy_file(output, entry)


def write_manifest(path: Path, manifest: dict[str, Any], kind: store.Kind, field: str) -> Extras:
    """It is of use only while the entries that its categories name in this field are whole."""
    write_json(path, manifest)
    listed = [category.get(field, []) for category in manifest["categories"].values()]
    names = [name for each in listed for name in ([each] if isinstance(each, str) else each)]
    return Extras(kept=[store.entry(kind, name) for name in names])
