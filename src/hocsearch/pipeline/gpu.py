"""How jobs share a GPU. This only schedules them: each job settles `auto` for itself."""

from typing import Any

from hocsearch.cuda.probe import find_card
from hocsearch.pipeline.plan import Plan

JOB_MEGABYTES = 1600  # a CUDA context, and what a search keeps free beside its models
MODEL_MEGABYTES = 0.15


class GpuShares:
    """`gpu_mb` shares out this machine's card; `gpu` asks a cluster for one.

    A search job spends much of its time on the host, so as many run at once as the card can hold.
    """

    def __init__(self, workflow: Any) -> None:
        self._workflow, self._card = workflow, find_card()
        if self._card and "gpu_mb" not in workflow.global_resources:
            workflow.register_resource("gpu_mb", self._card.megabytes)

    def cards(self, plan: Plan) -> int:
        return int(plan.settings.device == "cuda" or self.whole(plan) > 0)

    def whole(self, plan: Plan) -> int:
        if self._card and self._workflow.local_exec and plan.settings.device != "cpu":
            return self._workflow.global_resources["gpu_mb"].value
        return 0

    def for_search(self, plan: Plan) -> int:
        """Room for the whole library, as far as the card has it."""
        if not self._card or self._card.obstacle:
            return 0
        generate = plan.run.generate
        models = len(plan.models) or (sum(generate.models.values()) if generate else 0)
        return min(int(JOB_MEGABYTES + MODEL_MEGABYTES * models), self.whole(plan))

    def scenes_at_once(self, plan: Plan) -> int:
        share = self.for_search(plan)
        return min(len(plan.scenes), self.whole(plan) // share) if share else len(plan.scenes)
