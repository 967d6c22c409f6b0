"""What a result was made from: settings, code, versions, devices and inputs."""

import platform
from collections.abc import Iterable, Iterator
from contextlib import suppress
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path
from typing import Any

from hocsearch import store
from hocsearch.alignments import SceneAlignments
from hocsearch.files import read_json
from hocsearch.pipeline.receipts import Audit
from hocsearch.scan.layout import locate

FORMAT = 1
PACKAGES = (
    *("hocsearch", "numpy", "scipy", "numba", "numba-cuda", "torch", "transformers", "open3d"),
    "snakemake",
)


def provenance(
    settings: dict[str, Any],  # those in effect
    manifest: Path,
    outputs: Iterable[str],
    results: Iterable[SceneAlignments],
) -> dict[str, Any]:
    """The code and the files are those that the receipts of `outputs` name."""
    code, files, frames = {}, set[Path](), {}
    for receipt in Audit().lineage(outputs):
        code[receipt["stage"]] = receipt["code"]
        files.update(_files_in(receipt["arguments"]))
        if receipt["stage"] == "scan":
            scan = locate(Path(receipt["arguments"]["path"]))
            files.update(scan.parts.values())
            if scan.capture:  # Hashing ScanNet's frames would take longer than searching them.
                sizes = [file.stat().st_size for file in scan.frame_files]
                frames[str(scan.capture.source)] = {"files": len(sizes), "bytes": sum(sizes)}
    library = read_json(manifest)
    shards = {name: entry["shards"] for name, entry in library["categories"].items()}
    return {
        "format": FORMAT,
        "settings": settings,
        "versions": {"python": platform.python_version(), **dict(_versions())},
        "machine": f"{platform.system()} {platform.machine()}",
        "devices": sorted({result.device for result in results}),
        "code": dict(sorted(code.items())),
        "library": {"folder": library["folder"], "fingerprint": store.key(shards)},
        "files": {str(path): store.content_digest([path]) for path in sorted(files)},
        "frames": dict(sorted(frames.items())),
    }


def _files_in(arguments: Any) -> Iterator[Path]:
    if isinstance(arguments, dict):
        for value in arguments.values():
            yield from _files_in(value)
    elif isinstance(arguments, str) and (path := Path(arguments)).is_absolute() and path.is_file():
        yield path


def _versions() -> Iterator[tuple[str, str]]:
    for name in PACKAGES:
        with suppress(PackageNotFoundError):
            yield name, version(name)
