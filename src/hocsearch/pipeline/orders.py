"""Each job's order: exactly what its result depends on, besides other jobs' outputs.

That is its settings, the stat data of the user's files, and a digest of its code. Snakemake reruns
a job whose order changes.
"""

import json
from pathlib import Path
from typing import Any

from hocsearch import store
from hocsearch.library.catalog import fingerprint
from hocsearch.library.categories import UNCATEGORIZED
from hocsearch.pipeline.plan import Plan
from hocsearch.pipeline.relevance import OF_STRATEGY, for_jobs, in_effect
from hocsearch.pipeline.sources import IN_IMAGES, prediction_files, weight_files, weights_of

Terms = tuple[dict[str, Any], Any]  # a job's arguments, and what else it must be redone for


def order_of(stage: str, arguments: dict[str, Any], watched: Any) -> str:
    code = store.code_of(f"pipeline/jobs/{stage}.py")
    order = {"arguments": arguments, "watched": store.key(watched), "code": code}
    return json.dumps(order, sort_keys=True, default=str)


def order(plan: Plan, stage: str, scene: str = "") -> str:
    return order_of(stage, *(_of_scene(plan, stage, scene) if scene else _of_run(plan, stage)))


def _of_run(plan: Plan, stage: str) -> Terms:
    settings, run = plan.values, plan.run
    match stage:
        case "generate":
            return run.model_dump()["generate"], None
        case "library":
            chosen = {"folder": plan.library, "categories": run.categories}
            return chosen | settings["library"], [fingerprint(plan.models), str(store.root())]
        case "sheet":
            return {}, None
        case "train":
            return {"settings": settings["training"], "device": settings["device"]}, None
        case "train_softgroup":
            chosen = {"settings": settings["softgroup_training"], "device": settings["device"]}
            return chosen | {"label_table": plan.label_table}, plan.stats([plan.label_table])
        case "embed" | "embed_objects":
            return settings["embedding"], plan.stats([plan.settings.embedding.checkpoint])
        case "trees":
            return settings["tree"], None
        case "report":
            return {
                "name": plan.name,
                "scenes": list(plan.scenes),
                "generated": run.generate is not None,
                "annotations": plan.annotations,
                "annotated_models": plan.annotated_models,
                "own_pool": run.own_pool,
                "settings": in_effect(plan, plan.scenes),
            }, plan.stats([plan.annotations])
    raise ValueError(stage)


def _of_scene(plan: Plan, stage: str, scene: str) -> Terms:
    settings = for_jobs(plan, scene, OF_STRATEGY if stage == "verify" else ())
    source = plan.objects_source(scene)
    scan, mapping = {"path": plan.scenes[scene]}, plan.settings.objects.mapping
    method = {name: settings[name] for name in ("search", "refine", "device")}
    pool = plan.annotations if plan.run.own_pool else None
    match stage:
        case "scan":
            return scan | {"settings": settings["scan"]}, plan.scan_stats(scene)
        case "detect":
            weights = weights_of(source, plan.settings.detect)
            prompts = plan.categories if source in IN_IMAGES else []
            return scan | {
                "source": source,
                "weights": weights,
                "categories": None if plan.categories == [UNCATEGORIZED] else prompts,
                "device": settings["device"],
                "classes": plan.categories if plan.run.generate else None,
                "label_table": plan.label_table,
            }, plan.stats([*weight_files(weights), plan.label_table, *prediction_files(source)])
        case "verify":
            seeing = {"cameras": plan.settings.objects.cameras, "mapping": mapping}
            return scan | method | seeing, plan.stats([mapping])
        case "objects":
            truth = plan.annotations if source == "annotations" else None
            files: list[Path | str | None] = [source, mapping]
            if plan.settings.detect.silhouettes.enabled:
                files += weight_files(plan.settings.detect.silhouettes.model)
                scan |= {"silhouettes": settings["detect"]["silhouettes"]}
                scan |= {"device": settings["device"]}
            return scan | {
                "source": source,
                "annotations": truth,
                "categories": plan.categories,
                "settings": settings["objects"],
            }, [plan.stats(files), truth and plan.truth(scene)]
        case "search":
            return method | {"own_pool": pool}, pool and plan.truth(scene)
        case "scene":
            overrides = plan.overrides(scene)
            return method | {
                "settings": settings["scene"],
                "own_pool": pool,
                "overrides": overrides,
                "source": Path(source).name,
            }, [pool and plan.truth(scene), overrides and store.file_digest(overrides)]
        case "picture":
            return {"library": plan.library}, None
        case "page":
            return scan | {
                "overrides": plan.overrides(scene),
                "annotations": plan.annotations,
            }, plan.truth(scene)
        case "export":
            formats = sorted(set(plan.settings.export.formats))
            return scan | {"library": plan.library, "formats": formats}, None
    return _of_run(plan, stage)
