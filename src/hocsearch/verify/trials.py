"""A quick fit of a model to a detection, which tells how believable the detection is."""

from dataclasses import dataclass, replace

import numpy as np

from hocsearch import store
from hocsearch.alignments import Matrix
from hocsearch.detect.types import Detection
from hocsearch.errors import InputError
from hocsearch.geometry.boxes import Box
from hocsearch.objects.select import make_target
from hocsearch.objects.surface import measured
from hocsearch.objects.types import Request
from hocsearch.scan.labels import LabelMapping, category_of
from hocsearch.scan.types import Frames
from hocsearch.scene.evidence import Context, Evidence, Placement, remembered
from hocsearch.scene.misfit import PROBES, Misfit, misfit_of
from hocsearch.search.headings import scout
from hocsearch.search.refine import Refiner
from hocsearch.settings import ObjectSettings

GLANCE = ObjectSettings(mapping=None, boxes="oriented", cameras="auto", views=6, pixels=320)
PER_MEASURED = 4.0  # Virtual cameras also see through what was not scanned; a sensor does not.
PER_STRETCH, PER_ODDNESS = 0.15, 1.0  # what they count for in the misfit
ON_WALL, MOSTLY_WALL = 0.06, 0.4  # metres from a wall's plane; the share of points that near
FLAT, IN_THE_WAY = 0.2, 0.1  # metres of depth; the share of a model in space seen to be empty


@dataclass(frozen=True, eq=False)
class Trial:
    detection: Detection  # Its first label was tried.
    evidence: Evidence
    placed: Placement
    measures: Misfit
    area: float  # square metres of scanned surface

    @property
    def box(self) -> Box:
        return Box.from_matrix(self.placed.pose)

    @property
    def misfit(self) -> float:
        """About 0.1 for a whole object and a model of its kind."""
        found = self.measures
        measured = self.evidence.target.cameras.sensor is not None
        shape = found.unexplained + found.intruding_far * (PER_MEASURED if measured else 1)
        return shape + PER_STRETCH * found.stretch + PER_ODDNESS * found.oddness

    @property
    def is_wall(self) -> bool:
        """Whether it is a piece of wall with things on it, and the model stands in thin air before
        it. Open shelves explain any such points well, since their back is the wall."""
        on_wall = np.mean(self.wall_distances(self.evidence.points[:PROBES]) < ON_WALL)
        deep = self.box.size[:2].min() > FLAT and self.measures.intruding > IN_THE_WAY
        return bool(deep and on_wall > MOSTLY_WALL)

    def wall_distances(self, points: np.ndarray) -> np.ndarray:  # (N, 3) -> (N,) metres
        walls = self.evidence.target.walls
        return np.abs(points[:, :2] @ walls[:, :2].T + walls[:, 2]).min(axis=1, initial=np.inf)


class Bench:
    """Threads may share it."""

    def __init__(self, context: Context, frames: Frames | None, mapping: LabelMapping) -> None:
        self.surface = measured(context.scan)
        self._context, self._frames, self._mapping = context, frames, mapping

    def category(self, label: str) -> str | None:
        return category_of(label, self._context.library.categories, self._mapping)

    def attempt(self, detection: Detection) -> Trial | None:
        """None if too little of it is scanned or seen."""
        label = next(iter(detection.labels), None)
        category = self.category(label) if label else None
        request = Request("", label, vertices=detection.vertices)
        try:
            target = make_target(self.surface, self._frames, request, category, GLANCE)
            evidence = Evidence(self._context, target, category)
            found = remembered(_quick_fit, evidence, store.code_of("verify/trials.py"))
        except InputError:
            return None
        if not found:
            return None
        placed, measures = Placement(found[0], np.array(found[1])), Misfit(*found[2])
        return Trial(detection, evidence, placed, measures, self.area(detection.vertices))

    def area(self, vertices: np.ndarray) -> float:  # square metres
        return float(self.surface.areas[self.surface.tiles.faces_of(vertices)].sum())

    def attempt_on(self, trial: Trial, vertices: np.ndarray) -> Trial | None:
        return self.attempt(replace(trial.detection, vertices=vertices))


def _quick_fit(evidence: Evidence, _code: str) -> tuple[int, Matrix, Misfit] | None:
    """The model, its pose and its measures. `_code` only tells the store's entries apart."""
    seen = evidence.observation()
    if not seen.views.mask.any():
        return None
    evidence.small_views = evidence.shrunk(seen.views)  # or `misfit_of` would render them again
    problem = evidence.problem(seen)
    fits = scout(problem, Refiner(problem))
    placed = Placement(int(fits.models[0]), fits.poses[0])
    return placed.model, placed.pose.tolist(), misfit_of(evidence, placed)
