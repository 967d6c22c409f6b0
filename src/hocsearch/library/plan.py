"""Which models share a shard, and the key under which the store keeps it."""

import hashlib
import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from hocsearch import store
from hocsearch.files import read_json
from hocsearch.library.catalog import CatalogEntry, fingerprint

SHARD_MODELS = 256  # at most
SHARD_CODE = (
    *(f"library/{name}.py" for name in ("read", "polygons", "ply", "gltf")),
    *(f"library/{name}.py" for name in ("clean", "simplify", "model", "shards")),
    *("geometry/mesh.py", "geometry/transforms.py", "kernels/jit.py", "kernels/packing.py"),
)


class ShardPlan(NamedTuple):
    category: str
    models: list[tuple[str, str]]  # relative path and up axis
    shard: Path  # never written if every model is a reject
    report: Path  # JSON, the count of models and the rejects, written after the shard

    def is_built(self) -> bool:
        return self.report.exists() and (
            self.shard.exists() or not read_json(self.report)["models"]
        )


def plan_shards(folder: Path, entries: Sequence[CatalogEntry], up: str) -> Iterator[ShardPlan]:
    categories: dict[str, list[tuple[int, CatalogEntry]]] = {}
    for entry in entries:
        path_hash = int.from_bytes(hashlib.sha256(os.fsencode(entry.path)).digest())
        categories.setdefault(entry.category, []).append((path_hash, entry))
    for category, hashed in sorted(categories.items()):
        for bucket in _buckets(hashed, 1):
            models = [(entry.path, entry.usual_up if up == "auto" else up) for entry in bucket]
            key = store.key(models, _content_key(folder, bucket), store.code_hash(*SHARD_CODE))
            shard, report = store.entry("shards", f"{key}.h5"), store.entry("shards", f"{key}.json")
            yield ShardPlan(category, models, shard, report)


def _buckets(hashed: list[tuple[int, CatalogEntry]], bit: int) -> Iterator[list[CatalogEntry]]:
    """Halve by successive bits of the hash, so that a model's arrival disturbs only its bucket."""
    if len(hashed) > SHARD_MODELS:
        for side in (0, bit):
            yield from _buckets([pair for pair in hashed if pair[0] & bit == side], 2 * bit)
    elif hashed:
        yield [entry for _, entry in hashed]


def _content_key(folder: Path, bucket: list[CatalogEntry]) -> str:
    """Digest of the files' contents, which are read again only when their stat data changes."""

    def digest(memo: Path) -> None:
        memo.write_text(store.key([store.file_digest(folder / entry.path) for entry in bucket]))

    return store.fetch("digests", store.key(str(folder), fingerprint(bucket)), digest).read_text()
