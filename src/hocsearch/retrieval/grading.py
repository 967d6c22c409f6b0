"""A submission's figures: the means of its rankings' measures."""

from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from hocsearch.retrieval.measures import LONGEST, Measures, curve, measure
from hocsearch.retrieval.submission import read_submission
from hocsearch.retrieval.tables import SPLITS, Label, Tables

DRAWS = 20  # random rankings of each query, for `chance`
DIGITS = 4


class Answer(NamedTuple):
    query: Label
    targets: np.ndarray  # (n,) rows of the targets' table, best first


def read_answers(folder: Path, tables: Tables) -> list[Answer]:
    """Of a submission, to the queries of any split."""
    queries = {label.id: label for label in (*tables.train, *tables.validation, *tables.test)}
    rows = {label.id: row for row, label in enumerate(tables.targets)}
    return [
        Answer(queries[query], np.array([rows[id] for id in ids]))
        for query, ids in read_submission(folder, queries, rows).items()
    ]


def random_answers(tables: Tables) -> list[Answer]:
    rng, count = np.random.default_rng(0), len(tables.targets)
    return [Answer(query, rng.permutation(count)) for query in tables.test * DRAWS]


def grade(answers: Sequence[Answer], targets: Sequence[Label]) -> dict[str, Any]:
    """The measures cut at K, the size of the query's class, and under `official` at rank 1,000."""
    judged = _judged(answers, targets, _same_category)
    finer = _judged(answers, targets, _share_a_subcategory)
    origins = [answer.query.origin for answer in answers]
    categories = [answer.query.category for answer in answers]
    at_k = np.array([measure(hits[:k], k) for hits, k in judged])

    def grouped(names: list[str]) -> dict[str, Any]:
        return {name: _mean(at_k[np.equal(names, name)]) for name in sorted(set(names))}

    return _mean(at_k) | {
        "official": _mean([measure(hits[:LONGEST], k) for hits, k in judged]),
        "subcategories": _mean([measure(hits[:k], k) for hits, k in finer if k]),
        "by_origin": grouped(origins),
        "by_category": grouped(categories),
    }


def describe(answers: Sequence[Answer], tables: Tables) -> Iterator[str]:
    """A table for each split that has answers, so that training queries never count as test."""
    for split in SPLITS:
        queries = set(getattr(tables, split))
        if own := [answer for answer in answers if answer.query in queries]:
            figures = grade(own, tables.targets)
            yield f"{split}: means over the {len(own)} of {len(queries)} queries that have a file"
            yield f"  {'':<12}{'at K':>8}{'official':>10}"
            for name in Measures._fields:
                yield f"  {name:<12}{figures[name]:>8.4f}{figures['official'][name]:>10.4f}"


def mean_curve(answers: Sequence[Answer], targets: Sequence[Label]) -> dict[str, list[float]]:
    total = sum(curve(hits, k) for hits, k in _judged(answers, targets, _same_category))
    recall, precision = np.round(total / len(answers), DIGITS).tolist()
    return {"recall": recall, "precision": precision}


def _same_category(query: Label, target: Label) -> bool:
    return query.category == target.category


def _share_a_subcategory(query: Label, target: Label) -> bool:
    shared = set(query.subcategory.split(";")) & set(target.subcategory.split(";"))
    return _same_category(query, target) and bool(shared)


def _judged(
    answers: Sequence[Answer], targets: Sequence[Label], match: Callable[[Label, Label], bool]
) -> list[tuple[np.ndarray, int]]:
    """Each answer's hits, and how many targets would be one."""
    kinds = {answer.query[1:]: answer.query for answer in answers}
    right = {kind: np.array([match(one, t) for t in targets]) for kind, one in kinds.items()}
    return [(right[query[1:]][ranked], int(right[query[1:]].sum())) for query, ranked in answers]


def _mean(rows: Any) -> dict[str, Any]:
    """Of `Measures`. There may be none, as where no target has a query's subcategory."""
    means = np.mean(rows, axis=0).round(DIGITS).tolist() if len(rows) else []
    return dict(zip(Measures._fields, means, strict=False))
