"""The plan of a run that is a retrieval benchmark. No other run loads this."""

from pathlib import Path
from typing import Any

from hocsearch import store
from hocsearch.errors import InputError
from hocsearch.pipeline.orders import Terms, order_of
from hocsearch.pipeline.plan import Plan, missing
from hocsearch.retrieval.layout import find_meshes
from hocsearch.retrieval.registry import module_of, system_names
from hocsearch.retrieval.tables import SOURCE, files_under, read_tables
from hocsearch.scan.layout import locate
from hocsearch.validation import suggestion

REAL_SOURCES = (
    "ModelNet10 is at https://modelnet.cs.princeton.edu; a scan is any labelled one, such as a "
    "scene of https://github.com/ScanNet/ScanNet"
)


class BenchmarkPlan:
    def __init__(self, plan: Plan) -> None:
        assert plan.run.benchmark
        self._plan, self._given = plan, plan.run.benchmark
        self._home = f"results/{plan.name}"

    def stand_in(self) -> list[str]:
        return [] if self._given.folder else [f"{self._home}/stand_in"]

    def rankings(self, used_by: str | None = None) -> list[str]:
        """Of all chosen systems, or of those that one imports, whose training it then reuses."""
        known = system_names()
        names = list(dict.fromkeys(self._given.systems or known))
        for name in [*names, used_by]:
            if name and name not in known:
                raise InputError(f"There is no system {name!r}. {suggestion(name, known)}")
        if used_by:
            imported = store.imported_files(module_of(used_by)) - {module_of(used_by)}
            names = [name for name in names if module_of(name) in imported]
        return [f"{self._home}/rankings/{name}" for name in names]

    def order(self, stage: str, system: str) -> str:
        return order_of(stage, *self._terms(stage, system))

    def _terms(self, stage: str, system: str) -> Terms:
        given = self._given
        match stage:
            case "stand_in":
                return self._stand_in_terms()
            case "gather":
                return {"folder": given.folder}, given.folder and self._distributed(given.folder)
            case "rank":
                chosen = given.model_dump(include={"sizes", "backbone", "seed", "query_up"})
                chosen |= {"system": system, "device": self._plan.settings.device}
                return chosen, store.code_of(module_of(system))
        data = "given" if given.folder else "real stand-in" if given.modelnet else "generated"
        return {"name": self._plan.name, "data": data, "sizes": given.sizes}, None

    def _stand_in_terms(self) -> Terms:
        given = self._given
        chosen = given.model_dump(include={"modelnet", "scans", "targets", "queries"})
        if not given.modelnet:
            return chosen | {"scan_settings": None}, None
        scans = [path for paths in given.scans.values() for path in paths]
        if absent := [str(path) for path in (given.modelnet, *scans) if not path.exists()]:
            raise missing([*absent, f"{REAL_SOURCES}."])
        files = [*files_under(given.modelnet), *(f for s in scans for f in locate(s).surface_files)]
        return chosen | {"scan_settings": self._plan.values["scan"]}, self._plan.stats(files)

    def _distributed(self, folder: Path) -> list[Any]:
        """The stat data of a data set's tables and meshes, once it is known to be whole."""
        if not folder.is_dir():
            place = f"runs: {{{self._plan.name}: {{benchmark: {{folder: PATH}}}}}}"
            raise InputError(
                f"ObjectNN is not in {folder}. {SOURCE}, or give its place in config.yaml: "
                f"`{place}`. Without it, try the target results/retrieval_demo.json."
            )
        tables = read_tables(folder)
        return [tables, self._plan.stats(find_meshes(folder, tables).values())]
