"""Which settings can affect a run. A change in any other must rerun nothing."""

from collections.abc import Iterable
from typing import Any

from hocsearch.pipeline.config import merged, nested
from hocsearch.pipeline.plan import Plan
from hocsearch.pipeline.sources import IN_IMAGES

OF_FRAMES = ("scan.depth_scale", "scan.poses", "scan.camera_axes", "scan.intrinsics_size")
OF_SCENE = ("scene.groups", "scene.support", "scene.no_match")
OF_STRATEGY = {  # Verification fits its models without any strategy.
    "search.strategy": "guided",
    "search.iterations": 1,
    "search.alternatives": 0,
    "search.seed": 0,
    "search.hoc": {"exploration": [0, 0], "score_scale": 1, "trials_count": False},
    "search.guided": {"screen": False, "tree": False, "coarse": False},
    "refine.adam": {"steps": 0, "final_steps": 0, "learning_rate": 1},
}
# What a job is given for a setting that it will not use. Any valid value would do.
STAND_INS = nested(
    [
        *OF_STRATEGY.items(),
        *((key, "auto") for key in (*OF_FRAMES, "scan.voxel")),
        *((key, False) for key in OF_SCENE),
    ]
)


def in_effect(plan: Plan, scenes: Iterable[str]) -> dict[str, Any]:
    """The settings on which the results of these scenes depend."""
    return _without(plan.values, set.intersection(*(_unused(plan, scene) for scene in scenes)))


def for_jobs(plan: Plan, scene: str, also_unused: Iterable[str] = ()) -> dict[str, Any]:
    return merged(STAND_INS, _without(plan.values, {*_unused(plan, scene), *also_unused}))


def _unused(plan: Plan, scene: str) -> set[str]:
    settings, files, source = plan.settings, plan.files.get(scene), plan.objects_source(scene)
    strategy, method = settings.search.strategy, settings.refine.method
    has_frames = settings.scan.source != "mesh" and not (files and files.capture is None)
    used = {
        **dict.fromkeys(("preset", "training", "softgroup_training"), False),
        **dict.fromkeys(OF_FRAMES, has_frames),
        "scan.voxel": settings.scan.source == "frames" or bool(files and files.kind == "fused"),
        "detect.checkpoint": source == "softgroup",
        "detect.model": source in IN_IMAGES,
        "detect.verify": plan.detects(scene),
        "detect.silhouettes": settings.detect.silhouettes.enabled,
        "search.iterations": strategy != "exhaustive",
        "search.seed": strategy in ("guided", "hoc"),
        "search.hoc": strategy == "hoc",
        "search.guided": strategy == "guided",
        "refine.adam": method == "adam",
        "refine.adam.steps": strategy == "hoc",
        **dict.fromkeys(OF_SCENE, settings.scene.enabled),
        "metrics": plan.annotations is not None,
    }
    return {key for key, is_used in used.items() if not is_used}


def _without(values: dict[str, Any], keys: set[str], prefix: str = "") -> dict[str, Any]:
    return {
        name: _without(value, keys, f"{prefix}{name}.") if isinstance(value, dict) else value
        for name, value in values.items()
        if prefix + name not in keys
    }
