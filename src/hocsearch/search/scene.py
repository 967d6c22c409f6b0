"""All of a scan's objects. Each one's result is remembered in the store."""

import time
import traceback
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from hocsearch import store
from hocsearch.alignments import Alignment, Alternative, SceneAlignments, parse_alignment
from hocsearch.errors import InputError
from hocsearch.kernels.device import open_device
from hocsearch.objects.types import SceneTargets, Target
from hocsearch.objects.views import Observation, observe
from hocsearch.progress import with_progress
from hocsearch.scan.types import Scan
from hocsearch.search.fit import fit
from hocsearch.search.keys import scene_key, target_key
from hocsearch.search.library import Library
from hocsearch.search.problem import Problem
from hocsearch.settings import RefineSettings, SearchSettings

GONE = "Passed over {} models that were deleted after the library was prepared: {}"


def observe_visible(scan: Scan, target: Target) -> Observation:
    seen = observe(scan, target)
    if not seen.views.mask.any():
        raise InputError("No frame sees it: other surfaces hide it in every view.")
    return seen


@dataclass
class SceneSearch:
    manifest: dict[str, Any]
    scan: Scan
    search: SearchSettings
    refine: RefineSettings
    only: Sequence[str] | None  # names of the models that may be chosen; None for all
    embeddings: dict[str, Any]  # per object, for the strategies that use them

    def run(
        self, scene: SceneTargets, device: str, threads: int
    ) -> tuple[SceneAlignments, dict[str, float]]:
        """The alignments, and the seconds that each took when it was found."""
        side_by_side = min(threads, max(len(scene.targets), 1))
        library = Library(self.manifest, open_device(device, threads // side_by_side))
        with ThreadPoolExecutor(max(side_by_side, library.device.callers)) as pool:
            found = pool.map(lambda item: self._present(library, item), scene.targets)
            results = list(with_progress(found, len(scene.targets), "Searched {} objects"))
        gone = sorted({name for _, _, names in results for name in names})
        alignments = SceneAlignments(
            self.scan.name,
            [alignment for alignment, _, _ in results],
            "virtual" if scene.virtual else "captured",
            scene.unmatched_labels,
            scene.notes + [GONE.format(len(gone), ", ".join(gone[:5]))] * bool(gone),
            library.device.name,
            unit=self.scan.unit,
            up=(self.scan.file_from_scan[:3, 2] * self.scan.unit + 0).tolist(),
        )
        return alignments, {item.id: spent for item, spent, _ in results if item.status == "ok"}

    def align(self, library: Library, target: Target, gone: Sequence[str] = ()) -> Alignment:
        pool = library.pool(target.category, self.only, gone)
        seen = observe_visible(self.scan, target)
        if target.category is None and len(pool.trees) > 1 and self.search.strategy == "guided":
            from hocsearch.search.naming import narrowed  # loads SciPy

            pool = narrowed(library, pool, seen.points)
        embedding = np.array(self.embeddings[target.id]) if self.embeddings else None
        problem = Problem(pool, target, seen, self.search, self.refine, embedding)
        fits = fit(problem)
        matrices = self.scan.file_from_scan @ fits.poses @ pool.unit_from_file[fits.models]
        best, *others = (
            Alternative(pool.names[model], matrix.tolist(), float(loss))
            for model, matrix, loss in zip(fits.models, matrices, fits.losses, strict=True)
        )
        return Alignment(
            target.id,
            pool.categories[fits.models[0]],
            "ok",
            label=target.label,
            evaluations=problem.evaluations,
            alternatives=others,
            **asdict(best),
        )

    def _present(
        self, library: Library, target: Target | Alignment
    ) -> tuple[Alignment, float, list[str]]:
        """Search again, without them, while it finds models that have been deleted since."""
        if isinstance(target, Alignment):
            return target, 0.0, []
        gone: list[str] = []
        while True:
            found, seconds = self._remembered(library, target, gone)
            names = filter(None, [found.model, *(other.model for other in found.alternatives)])
            if not library.missing(names):
                return found, seconds, gone
            gone = library.missing(library.pool(target.category).names)

    def _remembered(
        self, library: Library, target: Target, gone: list[str]
    ) -> tuple[Alignment, float]:
        def compute() -> tuple[dict[str, Any], float]:
            start = time.perf_counter()
            return asdict(self.align(library, target, gone)), time.perf_counter() - start

        own = target_key(target, library, target.category), self.embeddings.get(target.id)
        try:
            record, seconds = store.remembered("objects", [self._key, own, gone], compute)
            return replace(parse_alignment(record), id=target.id), seconds
        except InputError as error:
            reason = str(error)
        except (ArithmeticError, LookupError, ValueError) as error:  # It must not cost the others.
            traceback.print_exc()
            reason = f"A fault in hocsearch stopped its search: {error!r}. Please report it."
        return Alignment(target.id, target.category, "failed", reason, target.label), 0.0

    @cached_property
    def _key(self) -> str:
        code = store.code_of("search/scene.py")
        return store.key(scene_key(self.scan, self.search, self.refine, self.only), code)
