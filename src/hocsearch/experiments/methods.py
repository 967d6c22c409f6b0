"""The methods that the tables compare, and the budgets at which each one runs."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from hocsearch.settings import RefineSettings, SearchSettings

EMBEDDING, CHAMFER, MSCD = "Nearest embedding", "Exhaustive chamfer", "Exhaustive MSCD"
EXHAUSTIVE = "Exhaustive render-and-compare"
HOC, HOC_REFINED = "HOC-Search", "HOC-Search with Adam"
RERANK, GREEDY = "Nearest neighbours, re-ranked", "Greedy descent"
GUIDED, GUIDED_REFINED = "Guided (ours)", "Guided with Gauss-Newton (ours)"
ABLATIONS = {
    "tree": "Guided without the tree",
    "screen": "Guided without the screen",
    "coarse": "Guided without coarse renders",
}
TABLE_4_BUDGETS = 800, 1200
UNLIMITED = 2**62


@dataclass(frozen=True)
class Method:
    name: str
    search: SearchSettings
    refine: RefineSettings
    budgets: Sequence[int | None] = (None,)  # rising; None for a method that takes none


@dataclass(frozen=True)
class Contenders:
    """The settings of the preset `paper`, and our defaults."""

    paper_search: SearchSettings
    paper_refine: RefineSettings
    our_search: SearchSettings
    our_refine: RefineSettings

    def in_annotated_boxes(self, budgets: Sequence[int]) -> list[Method]:
        """Tables 1 to 3 and 5. Ours runs at every budget up to its own."""
        budgets, own = sorted(set(budgets)), self.our_search.iterations
        ours = [*(budget for budget in budgets if budget < own), own]
        return [
            self._paper(EXHAUSTIVE, "exhaustive"),
            self._paper(MSCD, "exhaustive", objective="mscd"),
            self._paper(CHAMFER, "exhaustive", objective="chamfer"),
            self._paper(EMBEDDING, "embedding"),
            self._paper(GREEDY, "greedy"),
            self._paper(RERANK, "rerank", budgets),
            self._paper(HOC, "hoc", budgets),
            *self._ours(GUIDED, ours, "none", ablated=True),
        ]

    def in_instance_boxes(self) -> list[Method]:
        """Table 4."""
        budgets = [self.our_search.iterations]
        return [
            self._paper(EXHAUSTIVE, "exhaustive"),
            self._paper(MSCD, "exhaustive", objective="mscd"),
            self._paper(HOC, "hoc", TABLE_4_BUDGETS),
            self._paper(HOC_REFINED, "hoc", TABLE_4_BUDGETS, refinement="adam"),
            *self._ours(GUIDED, budgets, "none", ablated=False),
            *self._ours(GUIDED_REFINED, budgets, "gauss_newton", ablated=True),
        ]

    def _paper(
        self,
        name: str,
        strategy: str,
        budgets: Sequence[int | None] = (None,),
        objective: str = "render",
        refinement: str = "none",
    ) -> Method:
        changes: dict[str, Any] = {"strategy": strategy, "objective": objective}
        # Exhaustive search ranks every model; the nearest embedding scores only those it reports.
        changes["alternatives"] = UNLIMITED if name == EXHAUSTIVE else 0
        refine = self.paper_refine.model_copy(update={"method": refinement})
        return Method(name, self.paper_search.model_copy(update=changes), refine, budgets)

    def _ours(
        self, name: str, budgets: Sequence[int], refinement: str, ablated: bool
    ) -> list[Method]:
        """Ours takes the paper's weights, so that all methods minimise the same objective."""
        refine = self.our_refine.model_copy(update={"method": refinement})
        shared = {"strategy": "guided", "objective": "render", "weights": self.paper_search.weights}
        methods = []
        for part, title in ({"": name} | (ABLATIONS if ablated else {})).items():
            guided = self.our_search.guided.model_copy(update={p: p != part for p in ABLATIONS})
            search = self.our_search.model_copy(update=shared | {"guided": guided})
            methods.append(Method(title, search, refine, budgets))
        return methods
