"""The mesh and the labels of a ScanNet or ScanNet++ scene folder."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from hocsearch.errors import InputError
from hocsearch.files import read_json
from hocsearch.scan.ply import read_ply
from hocsearch.scan.surface import Surface, check_length


def read_scannet(parts: dict[str, Path]) -> Surface:
    surface = read_ply(parts["surface"])
    if "aggregation" in parts:
        return _with_instances(surface, parts["segments"], parts["aggregation"])
    if "classes" in parts:
        labelled = read_ply(parts["classes"])
        check_length(parts["classes"], len(labelled.points), len(surface.points))
        return replace(labelled, points=surface.points, faces=surface.faces, colors=surface.colors)
    return surface


def _with_instances(surface: Surface, segments: Path, aggregation: Path) -> Surface:
    """Instances are numbered by their `objectId`. A segment claimed twice goes to the smaller."""
    try:
        segment = np.array(read_json(segments)["segIndices"], dtype=np.int64)
        check_length(segments, len(segment), len(surface.points))
        groups = [
            (int(group["objectId"]), str(group["label"]), np.array(group["segments"], np.int64))
            for group in read_json(aggregation)["segGroups"]
        ]
    except (KeyError, TypeError, ValueError, OverflowError) as error:
        raise InputError(
            f"{segments} and {aggregation.name} are not in ScanNet's format ({error!r}). "
            "Download them again."
        ) from error
    segment_ids, segment_of_vertex = np.unique(segment, return_inverse=True)
    owner = np.full(len(segment_ids), -1)  # index into `groups`
    for index, (number, label, members) in sorted(enumerate(groups), key=lambda g: g[1][2].size):
        claimed = np.isin(segment_ids, members)
        if not (claimed & (owner < 0)).any():
            cause = "repeats other instances' segments" if claimed.any() else "has no vertices"
            surface = surface.noting(f"Left out instance {number} ({label}): it {cause}.")
        owner[claimed & (owner < 0)] = index
    classes = owner[segment_of_vertex]
    numbers = np.array([number for number, _, _ in groups] + [-1])
    names = [label for _, label, _ in groups]
    return replace(surface, instance=numbers[classes], classes=classes, class_names=names)
