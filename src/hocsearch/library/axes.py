"""Which axis of each model points up: from what is stated, what is customary, and the shapes.

One shape often leaves it open, but models of one format nearly always agree. So they are judged
together, from a sample that the hashes of their paths fix and that one more model hardly changes.
Where their shapes disagree between Y and Z, each category or each model is judged on its own.
"""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from contextlib import closing
from itertools import cycle
from pathlib import Path

import numpy as np

from hocsearch import store
from hocsearch.errors import InputError
from hocsearch.files import read_json, write_json
from hocsearch.geometry.transforms import UP_ROTATIONS
from hocsearch.library.listing import CatalogEntry, format_of
from hocsearch.library.plan import READER_CODE, path_hash

AXES = list(UP_ROTATIONS)
Y, Z = AXES.index("y"), AXES.index("z")
# Evidence is in log odds. What counts against the other of Y and Z, and against the rarer axes:
CUSTOM = 1.5, 5.0
SHAPENET = "ShapeNet-style"  # a source: models in that layout, whoever made them
STATED = {"glTF": (4.0, 12.0), SHAPENET: (7.0, 20.0)}  # A converter may have ignored these.
KEEP, CHANGE = 1.0, 1.5  # leads that the customary axis needs, and that another one does
OVERRULE = 8.0  # with which a category stands against a library that otherwise agrees
FEW = 4  # models; against a standard or a whole library, more than these add no weight
SURE, SURER = 0.8, {"glTF": 0.98, SHAPENET: 1}  # probability from which a shape is a vote
SUREST = 6.0  # that one shape counts for, since the network is now and then sure and wrong
SHARES = np.linspace(0.01, 0.99, 99)  # of a mixed library's models that may have Y up
MINORITY = {"glTF": 0.15, SHAPENET: 1}  # least share with the other axis; it is FEWEST otherwise
FEWEST, MIXED = 0.05, 2.0  # and the lead that a mixture needs over one axis for all
SETTLED = 2.0  # lead that each of its models then needs, or it is left out
DISSENT = 0.4  # of the votes, beyond which no axis is common to all
MOST_UNSURE = 0.4  # of mixed models that may be left out before the run stops
SAMPLE, LEAST_SAMPLE = 32, 6  # models looked at, in all and in each category
UNSURE = (
    "The library mixes Y up and Z up, and this shape does not show which it has. "
    "Give it in a column headed up in categories.csv, or set library.up."
)
SURVEY_CODE = (*READER_CODE, "library/upright.py", "library/upright.json", "library/heading.py")

Survey = Callable[[Sequence[CatalogEntry]], np.ndarray]  # -> (N, 6) log probabilities


def with_up_axes(
    folder: Path, entries: Sequence[CatalogEntry], up: str, workers: int
) -> tuple[list[CatalogEntry], dict[str, str]]:
    """The entries, each with its `up` or else a problem, and by path what that axis rests on."""
    chosen: dict[str, str] = {}
    bases = {entry.path: "as a table or catalogue states" for entry in entries}
    open_ = [entry for entry in entries if not entry.up and not entry.problem]
    for source, group in _grouped(open_, _source).items():
        if up == "auto":
            axes, basis = decide(source, group, lambda some: _survey(folder, some, workers))
        else:
            axes, basis = {entry.path: up for entry in group}, "as library.up says"
        chosen |= axes
        bases |= dict.fromkeys(axes, basis)
    return [
        entry._replace(up=axis, problem="" if axis else UNSURE)
        if (axis := chosen.get(entry.path)) is not None
        else entry
        for entry in entries
    ], bases


def axis_notes(usable: Sequence[CatalogEntry], bases: dict[str, str]) -> list[str]:
    counts = Counter((_source(entry), entry.up, bases[entry.path]) for entry in usable)
    return [
        f"Read {count:,} {source} model{'s' * (count > 1)} with {up.upper()} up, {basis}."
        for (source, up, basis), count in sorted(counts.items())
    ]


def decide(source: str, group: list[CatalogEntry], survey: Survey) -> tuple[dict[str, str], str]:
    """The axis of each of the models of one source, empty where it stays open, and the basis."""
    parts = [group] if source in STATED else list(_grouped(group, lambda e: e.category).values())
    count = max(SAMPLE // len(parts), LEAST_SAMPLE)
    evidence = _per_part(survey, [sorted(part, key=path_hash)[:count] for part in parts])
    if share := _share_of_y(source, evidence, 0):  # A sample cannot tell which models differ.
        evidence = _per_part(survey, parts)
        share = _share_of_y(source, evidence, MIXED)
    subject = f"the {len(group):,} {source} models" if len(group) > 1 else f"the {source} model"
    if share:
        basis = "as the shapes show"
        axes = [_separate_axes(rows, share) for rows in evidence]
    else:
        common, basis = _common_axis(subject, source, group[0].usual_up, evidence)
        lead = OVERRULE if len(parts) > 1 and common in ("y", "z") else np.inf
        axes = [[_y_or_z(_pooled(rows, FEW), lead) or common] for rows in evidence]
    chosen = {
        entry.path: axis
        for part, own in zip(parts, axes, strict=True)
        for entry, axis in zip(part, cycle(own))
    }
    if (unsure := list(chosen.values()).count("")) > MOST_UNSURE * len(group):
        raise InputError(
            f"Among {subject} some have Y up and some Z, and the shapes of {unsure:,} do not "
            "show which. Give each model's axis in a column headed up in categories.csv, or set "
            "library.up if they do share one."
        )
    return chosen, basis


def _common_axis(
    subject: str, source: str, usual: str, evidence: list[np.ndarray]
) -> tuple[str, str]:
    most = FEW if source in STATED else SAMPLE
    shapes = np.sum([_pooled(rows, most) for rows in evidence], axis=0)
    other, rare = STATED.get(source, CUSTOM)
    scores = shapes - [0 if axis == usual else other if axis in "yz" else rare for axis in AXES]
    best, second = np.argsort(-scores, kind="stable")[:2]
    votes = _votes(source, evidence)
    if contradicted := votes.sum() - votes[best] > DISSENT * votes.sum():
        second = np.argmax(np.where(np.arange(len(AXES)) == best, -1, votes))
    if contradicted or scores[best] - scores[second] < (KEEP if AXES[best] == usual else CHANGE):
        raise InputError(
            f"Cannot tell which way is up in {subject} of the library: it may be "
            f"{AXES[best].upper()} or {AXES[second].upper()}. Set library.up to x, y, z, -x, -y "
            f"or -z, as in --set library.up={AXES[best]}."
        )
    if AXES[best] != usual or shapes[best] - np.delete(shapes, best).max() > CHANGE:
        return AXES[best], "as the shapes show"
    if source in STATED:
        return usual, f"as {source} defines"
    return usual, "as is usual for the format. The shapes do not show it; library.up changes it"


def _share_of_y(source: str, evidence: list[np.ndarray], lead: float) -> float | None:
    """The likeliest share of models with Y up, the others having Z; None if all have one axis."""
    chances = _chances(np.concatenate(evidence))
    fits = np.log(np.outer(SHARES, chances[:, Y]) + np.outer(1 - SHARES, chances[:, Z])).sum(axis=1)
    share = float(SHARES[fits.argmax()])
    both = min(share, 1 - share) >= MINORITY.get(source, FEWEST)
    return share if both and fits.max() - np.log(chances).sum(axis=0).max() > lead else None


def _separate_axes(evidence: np.ndarray, share: float) -> list[str]:
    """For a category of a mixed library: it is as likely to have one axis as to be mixed too."""
    shapes, prior = np.log(_chances(evidence)[:, [Y, Z]]), np.log([share, 1 - share])
    alone, together = prior + shapes, prior + shapes.sum(axis=0)
    either = np.logaddexp(*alone.T)[:, None]
    y, z = np.logaddexp(together, alone - either + either.sum()).T
    return ["" if abs(lead) < SETTLED else "y" if lead > 0 else "z" for lead in y - z]


def _chances(evidence: np.ndarray) -> np.ndarray:  # (N, 6)
    return np.exp(evidence) + np.exp(-SUREST)


def _y_or_z(score: np.ndarray, lead: float) -> str:
    return "" if abs(score[Y] - score[Z]) < lead else "y" if score[Y] > score[Z] else "z"


def _pooled(evidence: np.ndarray, most: int) -> np.ndarray:  # (N, 6) -> (6,)
    """Models of one category mislead alike, so N count as the root of N, or of `most`."""
    return evidence.mean(axis=0) * np.sqrt(min(len(evidence), most))


def _votes(source: str, evidence: list[np.ndarray]) -> np.ndarray:  # (6,)
    return (np.exp(np.concatenate(evidence)) > SURER.get(source, SURE)).sum(axis=0)


def _per_part(survey: Survey, parts: list[list[CatalogEntry]]) -> list[np.ndarray]:
    seen = survey([entry for part in parts for entry in part])
    return np.split(seen, np.cumsum([len(part) for part in parts])[:-1])


def _source(entry: CatalogEntry) -> str:
    name = format_of(entry.path)
    return SHAPENET if entry.in_shapenet else "glTF" if name in ("glb", "gltf") else name.upper()


def _grouped(
    entries: Iterable[CatalogEntry], key: Callable[[CatalogEntry], str]
) -> dict[str, list[CatalogEntry]]:
    groups: dict[str, list[CatalogEntry]] = {}
    for entry in entries:
        groups.setdefault(key(entry), []).append(entry)
    return groups


def _survey(folder: Path, entries: Sequence[CatalogEntry], workers: int) -> np.ndarray:
    code = store.code_hash(*SURVEY_CODE)
    keys = (store.key(str(folder), entry._replace(category=""), code) for entry in entries)
    memos = [store.entry("digests", f"{key}.json") for key in keys]
    tasks = {memo: (folder / entry.path,) for memo, entry in zip(memos, entries, strict=True)}
    if missing := {memo: task for memo, task in tasks.items() if not store.is_whole(memo)}:
        from hocsearch.library.pool import map_surviving
        from hocsearch.library.upright import file_evidence  # loads the mesh readers

        with closing(map_surviving(file_evidence, missing.values(), workers)) as results:
            for memo, result in zip(missing, results, strict=True):
                write_json(memo, result or [-np.log(len(AXES))] * len(AXES))
    return np.array([read_json(memo) for memo in memos], float)
