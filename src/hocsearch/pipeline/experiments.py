"""The plans of the paper's tables and of the check against PyTorch3D, on any run."""

from functools import cached_property
from typing import Any

from hocsearch.errors import InputError
from hocsearch.pipeline.config import Config, merged
from hocsearch.pipeline.orders import order, order_of
from hocsearch.pipeline.plan import Plan

SOURCES = {"annotated": "annotations", "instances": "labels"}  # of each protocol's boxes


class Experiments:
    def __init__(self, config: Config, plan: Plan) -> None:
        self._config, self._plan = config, plan
        self._head = {"name": plan.name, "generated": plan.run.generate is not None}

    def trials(self) -> list[tuple[str, str]]:
        """Each protocol with each scene that has what it needs."""
        plan = self._variants["annotated"]
        plan.check()
        labelled = filter(plan.has_labels, plan.scenes)
        return [("annotated", s) for s in plan.scenes] + [("instances", s) for s in labelled]

    def order(self, stage: str, scene: str, boxes: str) -> str:
        if stage in ("objects", "embed_objects"):
            return order(self._variants[boxes], stage, scene)
        return order_of(stage, *self._arguments(stage, boxes))

    def _arguments(self, stage: str, boxes: str) -> tuple[dict[str, Any], Any]:
        plan, tables = self._plan, self._config.paper_tables
        settings = plan.settings.model_dump()
        match stage:
            case "trials":
                return {
                    "contenders": self._contenders,
                    "budgets": tables.iterations if boxes == "annotated" else None,
                    "most_objects": getattr(tables.most_objects, boxes),
                    "device": settings["device"],
                    "annotations": plan.annotations,
                    "annotated_models": plan.annotated_models,
                    "library_up": plan.settings.library.up,
                    "metrics": settings["metrics"],
                }, plan.stats([plan.annotations])
            case "paper_tables":
                objects = self._variants["annotated"].settings.objects
                return self._head | {
                    "annotations": plan.annotations,
                    "views": objects.views,
                    "pixels": objects.pixels,
                    "top_k": plan.settings.metrics.top_k,
                    "iou": plan.settings.metrics.association_iou,
                    "settings": self._contenders | {"tree": settings["tree"]},
                }, None
            case "pytorch3d_cases":
                sizes = self._config.pytorch3d.model_dump(exclude={"python"})
                return sizes | {"weights": settings["search"]["weights"]}, None
            case "pytorch3d":
                return self._head, None
        raise ValueError(stage)

    @cached_property
    def _contenders(self) -> dict[str, Any]:
        found = {}
        for side, preset in {"paper": "paper", "our": None}.items():
            overrides = self._plan.run.settings | {"preset": preset}
            settings = self._config.settings_with(overrides, f"the run {self._plan.name}")
            found[f"{side}_search"] = settings.search.model_dump()
            found[f"{side}_refine"] = settings.refine.model_dump()
        return found

    @cached_property
    def _variants(self) -> dict[str, Plan]:
        """The run with each protocol's objects, seen as the preset `paper` sees them."""
        name, run = self._plan.name, self._plan.run
        if not self._plan.annotations:
            raise InputError(
                f"The paper's tables need annotations, and the run {name} has none. Give it "
                "`annotations`, or name another run in paper_tables.run."
            )
        settings = merged(run.settings, {"preset": "paper", "objects": {"boxes": "axis_aligned"}})
        plans = {}
        for boxes, source in SOURCES.items():
            variant = run.model_copy(update={"objects": source, "settings": settings})
            plans[boxes] = Plan(self._config, name, variant)
        plans["instances"].files = plans["annotated"].files  # A scene may lack labels.
        return plans
