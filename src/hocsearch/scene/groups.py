"""Finding the sets of identical objects, and one model and scale for each set."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from hocsearch import store
from hocsearch.alignments import Matrix
from hocsearch.geometry.boxes import tightest_box
from hocsearch.geometry.mesh import face_areas
from hocsearch.geometry.transforms import transform
from hocsearch.lazy import unshared_property
from hocsearch.objects.views import POINTS, Observation, Views
from hocsearch.scene.evidence import SKETCH, Evidence, Placement, remembered, rises, shuffled
from hocsearch.scene.twins import Match, compare, is_seat
from hocsearch.search.fit import fit
from hocsearch.search.fits import Fits
from hocsearch.search.polish import polish
from hocsearch.search.poses import sizes
from hocsearch.search.refine import Refiner

IDENTICAL = 0.13  # the difference below which a pair is
SURELY, PLAINLY = 0.07, 0.025  # and below which no other member, and no other group, is tried
COMPARISONS = 5  # at most, for each object: this keeps the time linear
DELEGATES = 3  # best-seen members of a group with which others are compared
LEAST_SEEN = 0.2  # of a twin's area; a smaller scrap would fit anything
TALLER = 1.6  # times a better-seen object's height, from which another is not its twin
WORSE = 0.1  # rise in a member's loss under the group's model, from which it is no twin
POOLED = 4  # best-seen members whose scans are merged
WHOLE = 0.75  # of the best-seen member's area, below which virtual views of another mislead

SAME_SURFACE, NEWS = 0.03, 0.08  # of the diagonal; share of the merged points that lie farther off
POLISHED, PROBES, FADED_PRIOR = 2, [0.03, 0.02, 0.01], 0.3  # as in a round of `refine.POLISH`


class Member(NamedTuple):
    evidence: Evidence
    placed: Placement  # by the search
    area: float  # square metres that were scanned
    group_from_scan: np.ndarray  # (4, 4) onto the best-seen member


def candidate(evidence: Evidence, placed: Placement) -> Member:
    return Member(evidence, placed, remembered(_first_look, evidence), np.eye(4))


def find_groups(members: Sequence[Member]) -> list[list[Member]]:
    """Each of these objects of one category is in one group, perhaps alone; the best-seen first."""
    groups: list[list[Member]] = []
    for member in sorted(members, key=lambda member: -member.area):
        if not _join(member, groups):
            groups.append([member])
    # One that came early may be more like a member that came later than like the first.
    sets = [group for group in groups if len(group) > 1]
    return sets + [group for group in groups if len(group) == 1 and not _join(group[0], sets)]


def _join(member: Member, groups: list[list[Member]]) -> bool:
    best, home = IDENTICAL, None
    for group, twin in _likely_twins(member, groups):
        if best < PLAINLY or (best < SURELY and home and home[0] is group):
            continue
        match = Match(*remembered(compare, *twin[:2], *member[:2], member.area / twin.area))
        if match.difference < best:
            best, home = match.difference, (group, twin.group_from_scan @ match.first_from_second)
    if home:
        home[0].append(member._replace(group_from_scan=home[1]))
    return home is not None


def suits(member: Member, shared: Placement) -> bool:
    """Whether the group's model fits a member about as well as its own did.

    Flat fronts and table tops are alike whatever stands behind them. Seats are not, and virtual
    cameras would hold the unscanned half of one against any whole model.
    """
    evidence = member.evidence
    if is_seat(evidence, member.placed) and is_seat(evidence, shared):
        return True
    pose = np.linalg.solve(member.group_from_scan, shared.pose)
    return remembered(rises, evidence, member.placed, [shared._replace(pose=pose)])[0] < WORSE


def _first_look(evidence: Evidence) -> float:
    """Its scanned area. If that is not stored, nothing is: its views are rendered now."""
    evidence.small_views  # noqa: B018
    own = evidence.context.scan.tiles.surface_of(evidence.target.vertices)
    return float(face_areas(own).sum())


def _likely_twins(member: Member, groups: list[list[Member]]) -> list[tuple[list[Member], Member]]:
    ranked = []
    for group in groups:
        for rank, twin in enumerate(group[:DELEGATES]):
            own, other = sizes(np.array([member.placed.pose, twin.placed.pose]))
            if LEAST_SEEN < member.area / twin.area < 1 / WHOLE and own[2] < TALLER * other[2]:
                unlike = np.abs(np.log([own[2] / other[2], own[:2].max() / other[:2].max()]))
                ranked.append((unlike @ [1, 0.3] + 0.03 * rank, group, twin))
    return [item[1:] for item in sorted(ranked, key=lambda item: item[0])[:COMPARISONS]]


@dataclass(eq=False)
class Merged(Evidence):
    """A group as one object, in its first member's place: all their points, and views of each."""

    members: Sequence[Member]

    @classmethod
    def of(cls, group: Sequence[Member]) -> "Merged":
        first = group[0].evidence
        return cls(first.context, first.target, first.category, group[:POOLED])

    @unshared_property
    def key(self) -> str:
        return store.key([(m.evidence.key, m.group_from_scan.tolist()) for m in self.members])

    @unshared_property
    def points(self) -> np.ndarray:
        shares = np.cumsum([0, *(member.area for member in self.members)])
        counts = np.diff(np.rint(shares / shares[-1] * POINTS).astype(int))
        parts = zip(self.members, counts, strict=True)
        return shuffled(
            np.vstack([transform(m.group_from_scan, m.evidence.points[:n]) for m, n in parts])
        )

    @unshared_property
    def small_views(self) -> Views:
        return self._joined([member.evidence.small_views for member in self._witnesses])

    def observation(self) -> Observation:
        views = [member.evidence.observation().views for member in self._witnesses]
        return Observation(self._joined(views), self.points)

    def losses(self, options: Sequence[Placement]) -> np.ndarray:
        """The joint loss: the mean of the members' own, in all of their views."""
        models, poses = map(np.array, zip(*options, strict=True))
        losses = []
        for member in self._witnesses:
            own = np.linalg.solve(member.group_from_scan, poses)
            losses.append(member.evidence.losses(list(map(Placement, models, own))))
        return np.average(losses, axis=0, weights=[member.area for member in self._witnesses])

    @property
    def _witnesses(self) -> list[Member]:
        cameras = self.target.cameras
        least = WHOLE * self.members[0].area if cameras.sensor is None else 0
        alike = (m for m in self.members if m.evidence.target.cameras.shape == cameras.shape)
        return [member for member in alike if member.area >= least]

    def _joined(self, parts: Sequence[Views]) -> Views:
        """As many views as one object has, taken from each member in turn."""
        parts = [
            replace(part, pixel_from_scan=part.pixel_from_scan @ np.linalg.inv(m.group_from_scan))
            for part, m in zip(parts, self._witnesses, strict=True)
        ]
        turns = sorted((v, n) for n, part in enumerate(parts) for v in range(len(part.scan)))
        chosen = turns[: max(len(part.scan) for part in parts)]

        def gathered(name: str) -> np.ndarray:
            return np.array([getattr(parts[n], name)[view] for view, n in chosen])

        sensor = None if parts[0].sensor is None else gathered("sensor")
        return Views(gathered("pixel_from_scan"), gathered("scan"), gathered("background"), sensor)


def fit_jointly(merged: Merged, found: Sequence[Placement]) -> list[tuple[int, Matrix]]:
    """The members' own fits, and better ones for the merged object. Best first.

    The library is searched again only if the others show much that the best-seen member lacks.
    """
    reach = SAME_SURFACE * np.linalg.norm(sizes(found[0].pose[None]))
    cloud = merged.members[0].evidence.cloud
    new = np.isinf(cloud.query(merged.points[:1000], distance_upper_bound=reach)[0]).mean()
    options = list(found)
    if new > NEWS:
        options += map(Placement, *_searched(merged)[:2])
    elif merged.context.refine.method != "none":
        models, poses = map(np.array, zip(*found, strict=True))
        start = Fits(models, poses, merged.losses(found)).best(POLISHED)
        objective = Refiner(merged.sketch).guided(SKETCH, FADED_PRIOR, facing=False)
        polished = polish(objective, start, PROBES, merged.context.refine.upright)
        options += map(Placement, *polished[:2])
    order = np.argsort(merged.losses(options), kind="stable")
    return [(int(options[row].model), options[row].pose.tolist()) for row in order]


def _searched(merged: Merged) -> Fits:
    context, target = merged.context, merged.target
    if not target.box_is_given:
        target = replace(target, box=tightest_box(merged.points[:2000]), oriented=True)
    problem = replace(
        merged.problem(merged.observation()),
        pool=context.library.pool(merged.category, context.only),
        target=target,
        search=context.search.model_copy(update={"strategy": "guided"}),
    )
    return fit(problem)
