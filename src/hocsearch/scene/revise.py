"""The scene stage: from objects that were each found alone to a scene that holds together."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from itertools import chain
from threading import Semaphore
from typing import NamedTuple

import numpy as np

from hocsearch.alignments import Alignment, Alternative, SceneAlignments
from hocsearch.errors import InputError
from hocsearch.library.sizes import USUAL, oddness
from hocsearch.objects.types import SceneTargets, Target
from hocsearch.scan.labels import category_of, read_mapping
from hocsearch.scan.types import Scan
from hocsearch.scene.bodies import Body
from hocsearch.scene.confidence import DIMENSIONS, Doubts, confidence, doubts, flags
from hocsearch.scene.decisions import category_holding, without_shear
from hocsearch.scene.evidence import Context, Evidence, Placement, best_of, remembered
from hocsearch.scene.groups import Member, Merged, candidate, find_groups, fit_jointly, suits
from hocsearch.scene.matching import mismatch
from hocsearch.scene.measures import Measures, measure
from hocsearch.scene.misfit import Misfit, misfit_of
from hocsearch.scene.support import ground, settle
from hocsearch.scene.twins import is_seat
from hocsearch.scene.types import Decision
from hocsearch.search.library import Library
from hocsearch.search.poses import sizes
from hocsearch.settings import RefineSettings, SceneSettings, SearchSettings

REJECTED = "The user rejected it."
IN_THE_WAY = "Its best model is almost surely wrong, and runs through a likelier one."
HOPELESS = 0.05  # confidence below which a model is withdrawn for that
REGRADE = 0.03  # metres by which a model may move and keep its grade
HELD = 24  # objects whose full views, of 12 to 19 MB, are kept and not rendered again
SPARE_LOSS = 1.5  # times the winner's, up to which another model may stand in for it


class Grade(NamedTuple):
    placed: Placement
    misfit: Misfit
    measures: Measures

    @classmethod
    def of(cls, evidence: Evidence, placed: Placement, rivals: list[Placement]) -> "Grade":
        misfit = Misfit(*remembered(misfit_of, evidence, placed))
        return cls(placed, misfit, Measures(*remembered(measure, evidence, placed, rivals)))

    def holds_for(self, placed: Placement) -> bool:
        moved = np.abs(placed.pose - self.placed.pose).max()
        return bool(placed.model == self.placed.model and moved < REGRADE)


@dataclass(eq=False)
class Entry:
    """An object that has a model."""

    item: Alignment  # as the search left it
    body: Body
    group: str | None = None
    shared: Grade | None = None  # its group's
    _own: Grade | None = None

    @property
    def grade(self) -> Grade:
        evidence, placed = self.body.evidence, self.body.placed
        if self.shared:
            return self.shared
        if not (self._own and self._own.holds_for(placed)):
            rivals = [one for _, one in _placed(evidence, self.item) if one.model != placed.model]
            self._own = Grade.of(evidence, placed, rivals)
        return self._own

    @property
    def doubts(self) -> Doubts:
        _, misfit, measures = self.grade
        evidence = self.body.evidence
        # Flat fronts are alike whatever stands behind them, so only a seat's twin vouches for it.
        twinned = self.shared is not None and is_seat(evidence, self.body.placed)
        return doubts(misfit, measures, evidence, twinned)


def revise(
    library: Library,
    scan: Scan,
    targets: SceneTargets,
    found: SceneAlignments,
    decisions: dict[str, Decision],  # by object id
    settings: SceneSettings,
    search: SearchSettings,
    refine: RefineSettings,
    threads: int,
    only: Sequence[str] | None = None,  # the models to which the search was restricted
) -> SceneAlignments:
    """Group, reject, stand and grade what the search found, and apply the user's decisions."""
    context = Context(library, scan, search, refine, only, Semaphore(HELD))
    return Revision(context, targets, settings, threads).run(found, decisions)


@dataclass
class Revision:
    context: Context
    targets: SceneTargets
    settings: SceneSettings
    threads: int
    entries: dict[str, Entry] = field(default_factory=dict)  # by id

    def run(self, found: SceneAlignments, decisions: dict[str, Decision]) -> SceneAlignments:
        results = {item.id: item for item in found.objects}
        with ThreadPoolExecutor(self.threads) as workers:
            # Decisions play no part in grouping, so that a changed one costs no other's work.
            self._enter([item for item in found.objects if item.status == "ok"], workers)
            reasons = list(workers.map(self._mismatch, found.objects))
            for item, reason in zip(found.objects, reasons, strict=True):
                if item.id in decisions:
                    results[item.id] = self._decide(item, decisions[item.id])
                elif reason:
                    results[item.id] = self._reject(item, reason)
            if self._does("support"):
                self._settle()
            for item in self._in_the_way() if self._does("no_match") else ():
                results[item.id] = self._reject(item, IN_THE_WAY)
            counts = Counter(entry.group for entry in self.entries.values())
            for entry in self.entries.values():
                entry.group = entry.group if counts[entry.group] > 1 else None
            results |= {item.id: item for item in workers.map(_report, self.entries.values())}
        return replace(found, objects=list(results.values()))

    def _does(self, part: str) -> bool:
        return self.settings.enabled and getattr(self.settings, part)

    @cached_property
    def _targets(self) -> dict[str, Target]:
        return {target.id: target for target in self.targets.located}

    def _enter(self, items: list[Alignment], workers: ThreadPoolExecutor) -> None:
        """Group and grade them. A category is the longest job, so others fill the time it takes."""
        self.entries = {entry.item.id: entry for entry in workers.map(self._entry, items)}
        if not self._does("groups"):
            return
        kinds = defaultdict(list)
        for member in workers.map(
            lambda entry: candidate(entry.body.evidence, entry.body.placed), self.entries.values()
        ):
            kinds[member.evidence.category].append(member)

        def start(members: list[Member]) -> list[Future[None]]:
            return [workers.submit(self._unify, group) for group in find_groups(members)]

        for job in chain(*workers.map(start, sorted(kinds.values(), key=len, reverse=True))):
            job.result()

    def _entry(self, item: Alignment) -> Entry:
        target = self._targets[item.id]
        evidence = Evidence(self.context, target, target.category)
        (least, best), *others = _placed(evidence, item)
        spares = [other for loss, other in others if loss < SPARE_LOSS * least]
        return Entry(item, self._body(evidence, best, spares))

    def _body(self, evidence: Evidence, best: Placement, spares: list[Placement]) -> Body:
        """An object of no given category is not left a tiny sofa if a chair fits about as well."""
        odd = oddness(evidence.pool.categories[best.model], sizes(best.pose[None])[0])
        if odd and spares and evidence.target.category is None and self._does("no_match"):
            spares = [best, *spares]
            best = spares.pop(remembered(best_of, evidence, spares))
        body = Body(evidence, best, spares)
        if evidence.target.category is None and self._does("support"):
            ground(body, evidence.target.floor)  # The search could not know that it has legs.
        return body

    def _unify(self, group: list[Member]) -> None:
        if len(group) == 1:
            self.entries[group[0].evidence.target.id].grade  # noqa: B018
            return
        merged = Merged.of(group)
        own = [m.placed._replace(pose=m.group_from_scan @ m.placed.pose) for m in merged.members]
        fits = [Placement(m, np.array(pose)) for m, pose in remembered(fit_jointly, merged, own)]
        best, *spares = merged.present(fits) or own
        twins = group[:1] + [member for member in group[1:] if suits(member, best)]
        if len(twins) < len(group):
            return self._unify(twins)
        body = self._body(merged, best, spares)
        if self._does("support"):  # Once the members have their one size, they can only be shifted.
            ground(body, merged.target.floor)
        grade = Grade.of(merged, body.placed, [])
        for member in group:
            pose = np.linalg.solve(member.group_from_scan, body.placed.pose)
            entry = self.entries[member.evidence.target.id]
            alone = [entry.body.placed, *entry.body.spares]
            entry.body = Body(member.evidence, body.placed._replace(pose=pose), alone, sized=True)
            entry.group, entry.shared = merged.target.id, grade

    def _settle(self) -> None:
        for entry in self.entries.values():
            if not entry.item.overridden:
                entry.body.trust = confidence(entry.doubts)
        settle([entry.body for entry in self.entries.values()])
        for entry in self.entries.values():
            if not entry.body.sized:  # It took a fit of its own to get clear of a neighbour.
                entry.group = entry.shared = None

    def _in_the_way(self) -> list[Alignment]:
        """Such as a bed that a detector made of two chairs. What carries another stays."""
        hosts = {entry.body.host for entry in self.entries.values()}
        return [
            entry.item
            for entry in self.entries.values()
            if not entry.item.overridden
            and entry.body not in hosts
            and any(other.trust > HOPELESS for other in entry.body.crossed)
            and confidence(entry.doubts) < HOPELESS
        ]

    def _mismatch(self, item: Alignment) -> str | None:
        if not self._does("no_match"):
            return None
        if entry := self.entries.get(item.id):
            return mismatch(entry.grade.misfit, entry.body.evidence)
        # A kind of thing that the library has no category for, as against a misspelt one.
        lacking = (
            item.label and not item.category and category_of(item.label, USUAL, read_mapping(None))
        )
        return item.reason if lacking else None

    def _reject(self, item: Alignment, reason: str) -> Alignment:
        if gone := self.entries.pop(item.id, None):
            for entry in self.entries.values():
                entry.body.crossed = [one for one in entry.body.crossed if one is not gone.body]
        category = self._targets[item.id].category if item.id in self._targets else item.category
        blank = replace(item, model=None, scan_from_model=None, loss=None, category=category)
        return replace(blank, status="no_match", reason=reason, alternatives=_candidates(item))

    def _decide(self, item: Alignment, decision: Decision) -> Alignment:
        item = replace(item, overridden=True)
        if decision.model is None:
            return self._reject(item, REJECTED)
        category = category_holding(self.context.library, decision.model, item.id)
        if decision.scan_from_model is None:
            raise InputError(f"The override for object {item.id} has no scan_from_model. Give one.")
        if item.id not in self._targets:  # There is nothing to stand it on, or to grade it by.
            item = replace(item, model=decision.model, scan_from_model=decision.scan_from_model)
            unseen = [f"unobserved_{name}" for name in DIMENSIONS]
            return replace(item, status="ok", reason=None, category=category, flags=unseen)
        evidence = Evidence(self.context, self._targets[item.id], category)
        given = without_shear(evidence.placement(decision.model, decision.scan_from_model), item.id)
        self.entries[item.id] = Entry(item, Body(evidence, given, sized=True))
        return item


def _candidates(item: Alignment) -> list[Alternative]:
    """All that the search found, its winner first."""
    if item.model is None or item.scan_from_model is None or item.loss is None:
        return item.alternatives
    return [Alternative(item.model, item.scan_from_model, item.loss), *item.alternatives]


def _placed(evidence: Evidence, item: Alignment) -> list[tuple[float, Placement]]:
    """Those of them that are in the object's pool, with their losses."""
    inside = (other for other in _candidates(item) if other.model in evidence.pool.names)
    return [(one.loss, evidence.placement(one.model, one.scan_from_model)) for one in inside]


def _report(entry: Entry) -> Alignment:
    item, body = entry.item, entry.body
    evidence, placed = body.evidence, body.placed
    found = _placed(evidence, replace(item, alternatives=[]))
    if not any(old.model == placed.model and (old.pose == placed.pose).all() for _, old in found):
        best = evidence.result(placed, remembered(_exact_loss, evidence, placed))
        others = [other for other in _candidates(item) if other.model != best.model]
        item = replace(item, **asdict(best), alternatives=others)
    return replace(
        item,
        status="ok",
        reason=None,
        category=evidence.pool.categories[placed.model],
        confidence=confidence(entry.doubts),
        flags=flags(entry.grade.measures) + ["overlaps"] * bool(body.crossed),
        group=entry.group,
        support=body.support,
        supported_by=body.host.evidence.target.id if body.host else None,
    )


def _exact_loss(evidence: Evidence, placed: Placement) -> float:
    return float(evidence.problem(evidence.observation()).objective.losses(*placed.batch)[0])
