"""What the benchmarks share: prepared libraries, and the objects of scans."""

import time
from dataclasses import replace

import numpy as np

from hocsearch.geometry.transforms import affine, transform, yaw_rotation
from hocsearch.kernels.device import Cpu
from hocsearch.library.prepare import prepare_library
from hocsearch.library.scale import with_scale
from hocsearch.objects.requests import from_labels
from hocsearch.objects.select import select_targets
from hocsearch.objects.types import Target
from hocsearch.objects.views import observe
from hocsearch.pipeline.config import default_config, parse_overrides
from hocsearch.scan.frames import open_frames
from hocsearch.scan.labels import read_mapping
from hocsearch.scan.read import read_scan
from hocsearch.search.fit import fit
from hocsearch.search.library import Library
from hocsearch.search.problem import Problem
from hocsearch.shapegf.embed import embed_library
from hocsearch.tree.build import build_trees


def settings(*assignments):
    return default_config().settings_with(parse_overrides(assignments), "the benchmark")


def manifest_of(folder, scale="free", up="auto"):
    tree = settings().tree
    shards = with_scale(prepare_library(folder, up, None, 2), scale, "auto")
    return build_trees(embed_library(shards, None, 2), tree.branching, tree.seed)


def open_library(folder, threads=1):
    return Library(manifest_of(folder), Cpu(threads))


def turn(number):
    """The scan's move in each repeat: none, then a seeded turn about the vertical and a shift."""
    rng = np.random.default_rng(number)
    return affine(yaw_rotation(rng.uniform(0, 7)), rng.uniform(-9, 9, 3)) if number else np.eye(4)


def open_scan(path, move):
    scan = read_scan(path, settings().scan)
    frames = open_frames(path, scan)
    scan = replace(scan, mesh=scan.mesh._replace(vertices=transform(move, scan.mesh.vertices)))
    return scan, frames and replace(frames, scan_from_camera=move @ frames.scan_from_camera)


def targets_of(scan, frames, requests, library, chosen):
    mapping = read_mapping(None)
    return select_targets(
        scan, frames, requests, library.categories, mapping, chosen.objects
    ).targets


def labelled_objects(paths, library, chosen, repeat=0):
    """Each usable labelled object of these scans, as (scan, target)."""
    for path in paths:
        scan, frames = open_scan(path, turn(repeat))
        for target in targets_of(scan, frames, from_labels(scan), library, chosen):
            if isinstance(target, Target):
                yield scan, target


def problem_of(scan, target, library, chosen):
    pool = library.pool(target.category)
    return Problem(pool, target, observe(scan, target), chosen.search, chosen.refine)


def timed_fit(scan, target, library, chosen):
    """The fits, exact evaluations and CPU seconds of one object, rendering its views included."""
    start = time.process_time()
    problem = problem_of(scan, target, library, chosen)
    return fit(problem), problem.evaluations, time.process_time() - start
