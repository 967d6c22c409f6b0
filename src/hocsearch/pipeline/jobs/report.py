"""The library's manifest and whichever scenes have finished -> results/NAME.json and its index."""

import glob
import sys
from collections import Counter
from pathlib import Path
from statistics import fmean
from typing import Any

from hocsearch.alignments import SceneAlignments
from hocsearch.export.annotations import merge_annotations
from hocsearch.export.names import ANNOTATIONS, OUTPUTS
from hocsearch.files import read_json, write_json
from hocsearch.library.source import consulted
from hocsearch.metrics.instances import average_precision
from hocsearch.metrics.report import evaluate
from hocsearch.pipeline.jobs import Extras, Job
from hocsearch.pipeline.notes import nothing_placed
from hocsearch.pipeline.provenance import provenance
from hocsearch.review.index import write_index
from hocsearch.scan.annotations import read_annotations

FORMAT = 1
MERGED = "merged_annotations.json"


def run(
    job: Job,
    name: str,
    scenes: list[str],
    generated: bool,
    annotations: Path | None,
    annotated_models: Path,
    own_pool: bool,
    settings: dict[str, Any],  # those in effect
) -> Extras:
    manifest, inputs = read_json(job.inputs[0]), set(job.inputs)
    top = job.outputs[0].parent / name
    results: dict[str, SceneAlignments | None] = {}
    seconds, pages, instances, failures = [], {}, [], {}
    for scene in scenes:
        folder = top / "scenes" / scene
        if folder / "alignments.json" in inputs:
            result = SceneAlignments.read(folder / "alignments.json")
            results[result.scene] = pages[scene] = result
            for note in nothing_placed(result, result.source):
                print(f"{result.scene}: {note}", file=sys.stderr)
            if folder / "instances.json" in inputs:
                instances.append(read_json(folder / "instances.json"))
            seconds.append(list(read_json(folder / "seconds.json").values()))
        else:
            results[scene] = None
            failures[scene] = _reason(top / "logs", scene)
    found = [result for result in results.values() if result]
    report: dict[str, Any] = {
        "format": FORMAT,
        "run": name,
        "data": "generated" if generated else "given",
        "library": {
            "models": {name: entry["models"] for name, entry in manifest["categories"].items()},
            "rejects": len(manifest["rejects"]),
            "notes": manifest["notes"],
        },
        "status": dict(Counter(item.status for result in found for item in result.objects)),
        "failed_scenes": [scene for scene, result in results.items() if not result],
        "failures": failures,
        "sources": dict(Counter(result.source for result in found)),
        "virtual_views": [result.scene for result in found if result.views == "virtual"],
        "run_time": {
            "protocol": "wall seconds of each object's rendering, search and refinement",
            "devices": sorted({result.device for result in found}),
            "per_scene": fmean(map(sum, seconds)) if seconds else None,
            "per_object": fmean(s for row in seconds for s in row) if any(seconds) else None,
        },
    }
    if any(instances):
        report["instances"] = average_precision(filter(None, instances))
    if annotations:
        report |= evaluate(
            results,
            read_annotations(annotations),
            library=Path(manifest["folder"]),
            annotated_models=annotated_models,
            library_up=settings["library"]["up"],
            own_pool=own_pool,
            threads=job.threads,
            **settings["metrics"],
        )
        score = report["alignment"]["strict"]["instance"]
        print(
            f"{name}: {score['aligned']} of {score['annotated']} annotated objects aligned "
            f"(strict open-library protocol)",
            file=sys.stderr,
        )
    (top / MERGED).unlink(missing_ok=True)
    if merging := "scan2cad" in settings["export"]["formats"]:
        exported = [scene for scene in scenes if top / "scenes" / scene / "export" in inputs]
        inside = Path("export", *OUTPUTS["scan2cad"], ANNOTATIONS)
        merge_annotations([top / "scenes" / scene / inside for scene in exported], top / MERGED)
        report["merged_annotations"] = {"file": str(top / MERGED), "scenes": len(exported)}
    report["provenance"] = provenance(settings, job.inputs[0], map(str, job.inputs), found)
    write_index(job.outputs[1], report, pages)
    write_json(job.outputs[0], report)
    print(f"Wrote {job.outputs[0]}. To see the scenes, open {job.outputs[1]}", file=sys.stderr)
    return Extras(kept=[top / MERGED] * merging, read=consulted)


def _reason(logs: Path, scene: str) -> str:
    """What the scene's last job said. Job after job of a scene runs until one fails."""
    found = logs.glob(f"*/{glob.escape(scene)}.log")
    last = max(found, key=lambda log: log.stat().st_mtime_ns, default=None)
    text = last.read_text(errors="replace").strip() if last else ""
    if "Traceback" in text:
        return text.splitlines()[-1]
    return text.partition("Error: ")[2] or "Its job was stopped, or never ran."
