"""Which models share a shard, and the key under which the store keeps it."""

import hashlib
import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from hocsearch import store
from hocsearch.files import read_json
from hocsearch.library import source
from hocsearch.library.catalog import fingerprint
from hocsearch.library.listing import CatalogEntry
from hocsearch.library.sweethome import Piece

SHARD_MODELS = 256  # at most
READER_CODE = (
    *(f"library/{name}.py" for name in ("read", "polygons", "ply", "gltf", "clean")),
    *("geometry/mesh.py", "geometry/transforms.py"),
)
SHARD_CODE = (
    *READER_CODE,
    *(f"library/{name}.py" for name in ("heading", "simplify", "model", "shards", "build")),
    *("kernels/jit.py", "kernels/packing.py"),
)


class ShardPlan(NamedTuple):
    category: str
    models: list[tuple[str, str, Piece | None]]  # relative path, up axis and catalogue entry
    shard: Path  # never written if every model is a reject
    report: Path  # JSON, the models' count and sizes and the rejects, written after the shard

    def is_built(self) -> bool:
        return store.is_whole(self.report) and (
            store.is_whole(self.shard) or not read_json(self.report)["models"]
        )


def plan_shards(folder: Path, entries: Sequence[CatalogEntry]) -> Iterator[ShardPlan]:
    """The entries have their up axes."""
    categories: dict[str, list[tuple[int, CatalogEntry]]] = {}
    for entry in entries:
        categories.setdefault(entry.category, []).append((path_hash(entry), entry))
    for category, hashed in sorted(categories.items()):
        for bucket in _buckets(hashed, 1):
            models = [(entry.path, entry.up, entry.piece) for entry in bucket]
            key = store.key(models, _content_key(folder, bucket), store.code_hash(*SHARD_CODE))
            shard, report = store.entry("shards", f"{key}.h5"), store.entry("shards", f"{key}.json")
            yield ShardPlan(category, models, shard, report)


def path_hash(entry: CatalogEntry) -> int:
    return int.from_bytes(hashlib.sha256(os.fsencode(entry.path)).digest())


def _buckets(hashed: list[tuple[int, CatalogEntry]], bit: int) -> Iterator[list[CatalogEntry]]:
    """Halve by successive bits of the hash, so that a model's arrival disturbs only its bucket."""
    if len(hashed) > SHARD_MODELS:
        for side in (0, bit):
            yield from _buckets([pair for pair in hashed if pair[0] & bit == side], 2 * bit)
    elif hashed:
        yield [entry for _, entry in hashed]


def _content_key(folder: Path, bucket: list[CatalogEntry]) -> str:
    """Digest of the files' contents, which are read again only when their stat data changes."""

    def digest() -> str:
        paths = [path for e in bucket for path in (e.path, *(buffer[0] for buffer in e.buffers))]
        return store.key([source.digest(folder / path) for path in paths])

    return store.remembered("digests", [str(folder), fingerprint(bucket)], digest)
