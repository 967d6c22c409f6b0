"""Searched scenes with known truth, for scene.py. Each is searched once and kept in a folder."""

import pickle
from dataclasses import replace
from functools import cache
from typing import NamedTuple

import numpy as np
from alignment import rough
from generated import COUNTS
from harness import manifest_of, open_scan, settings

from hocsearch.alignments import SceneAlignments
from hocsearch.generate.dataset import write_rooms
from hocsearch.generate.library import write_library
from hocsearch.objects.requests import from_labels
from hocsearch.objects.select import select_targets
from hocsearch.objects.types import Request, SceneTargets
from hocsearch.scan.annotations import read_annotations
from hocsearch.scan.labels import read_mapping
from hocsearch.scan.types import Scan
from hocsearch.search.scene import SceneSearch

ROOMS = {"calibration": (1, 30), "test": (77, 10)}  # seed and number
LIBRARIES = {"small": 3, "medium": 50, "misfiled": 3}  # models a category; none is in any room


class Case(NamedTuple):
    rooms: str  # whole, or partial: 40 % of each object is missing from the mesh and the frames
    library: str
    objects: str = "labels"  # or boxes: axis-aligned and up to 15 % off
    virtual: bool = False
    damage: str | None = None  # to every second object: half of its mesh, or of its mask, is cut
    count: int = 6  # rooms, if the split has as many
    kind: str = "known"  # unknown: no category is given; removed: nor does the library have it


CASES = {
    "partial": Case("partial", "medium", count=30),
    "half hidden": Case("whole", "medium", virtual=True, damage="mesh", count=30),
    "whole": Case("whole", "medium", "boxes"),
    "kind removed": Case("whole", "medium", kind="removed"),
    "kind unknown": Case("whole", "medium", kind="unknown"),
    "other shapes": Case("whole", "misfiled"),
    "small library": Case("partial", "small", "boxes", virtual=True),
    "bad masks": Case("whole", "small", damage="mask"),
}


class Searched(NamedTuple):
    scan: Scan
    targets: SceneTargets
    found: SceneAlignments
    truth: dict  # annotations by id
    without: str | None  # the category that the library lacked


@cache
def manifest(folder, name):
    if not (folder / name).exists():
        write_library(folder / name, dict.fromkeys(COUNTS, LIBRARIES[name]), seed=1)
    found = manifest_of(folder / name)
    names, entries = zip(*sorted(found["categories"].items()), strict=True)
    offset = 3 * (name == "misfiled")  # Each category then holds the models of another.
    return found | {
        "categories": dict(zip(names, entries[offset:] + entries[:offset], strict=True))
    }


def lacking(manifest, category):
    kept = {name: entry for name, entry in manifest["categories"].items() if name != category}
    return manifest | {"categories": kept}


def search(scan, frames, requests, manifest, kind, truth):
    """The scene as one search or, where kinds are removed, as one for each kind."""
    chosen, names = settings(), list(manifest["categories"])
    scene = select_targets(scan, frames, requests, names, read_mapping(None), chosen.objects)
    usable, plain = scene.located, replace(scan)  # without its tiles, which cannot be pickled
    for without in sorted({t.category for t in usable}) if kind == "removed" else [None]:
        asked = [t for t in usable if without in (None, t.category)]
        asked = [t if kind == "known" else replace(t, category=None, label=None) for t in asked]
        part = replace(scene, targets=asked)
        job = SceneSearch(lacking(manifest, without), scan, chosen.search, chosen.refine, None, {})
        found = job.run(part, "cpu", 1)[0]
        yield Searched(plain, part, found, truth, without)


def damaged(scan, how, count, rng):
    """Every second object, with half of it cut off by an upright plane."""
    cut = np.zeros(len(scan.instance), dtype=bool)
    for instance in sorted(scan.labels)[:count:2]:
        own = np.flatnonzero(scan.instance == instance)
        along = scan.mesh.vertices[own, :2] @ rng.normal(size=2)
        cut[own[along > np.median(along)]] = True
    faces = scan.mesh.faces[~cut[scan.mesh.faces].any(axis=1)] if how == "mesh" else scan.mesh.faces
    mesh = scan.mesh._replace(faces=faces)
    return replace(scan, mesh=mesh, instance=np.where(cut, -1, scan.instance))


def searched(folder, split, name):
    """The rooms of one split under one case."""
    case, (seed, count) = CASES[name], ROOMS[split]
    rooms = folder / f"{split}_{case.rooms}"
    if not rooms.exists():
        options = {"counts": COUNTS, "rooms": count, "seed": seed, "in_library": False}
        write_rooms(rooms, unobserved=0.4 * (case.rooms == "partial"), workers=1, **options)
    annotations = read_annotations(rooms / "full_annotations.json")
    for number, (scene, truths) in enumerate(list(annotations.items())[: case.count]):
        kept = folder / f"{split} {name} {scene}.pkl"
        if not kept.exists():
            rng = np.random.default_rng([seed, number])
            scan, frames = open_scan(rooms / "scans" / scene, np.eye(4))
            scan = damaged(scan, case.damage, len(truths), rng) if case.damage else scan
            requests = from_labels(scan)[: len(truths)]
            truth = {asked.id: item for asked, item in zip(requests, truths, strict=True)}
            if case.objects == "boxes":
                requests = [
                    Request(n, t.category, rough(t.box, 0.15, rng)) for n, t in truth.items()
                ]
            frames, models = None if case.virtual else frames, manifest(folder, case.library)
            parts = search(scan, frames, requests, models, case.kind, truth)
            kept.write_bytes(pickle.dumps(list(parts)))
        yield from pickle.loads(kept.read_bytes())
