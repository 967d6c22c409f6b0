"""The figures of the reading of scans, in docs/benchmarks.md.

    python benchmarks/scans.py layouts LIBRARY DATA   one generated room in every layout, searched
    python benchmarks/scans.py memory                 captures of 1,000 and of 10,000 frames
    python benchmarks/scans.py up SCAN...             upright scans, cut and turned

DATA holds scans/ and full_annotations.json.
"""

import argparse
import resource
import tempfile
import time
from collections import defaultdict
from concurrent.futures import ProcessPoolExecutor
from contextlib import suppress
from multiprocessing import get_context
from pathlib import Path

import captures
import numpy as np
from harness import open_library, open_scan, settings, targets_of, timed_fit
from PIL import Image
from scipy.spatial.transform import Rotation

from hocsearch.errors import InputError
from hocsearch.export.decompose import main_axes
from hocsearch.geometry.boxes import Box
from hocsearch.geometry.mesh import Mesh
from hocsearch.geometry.transforms import upright_from, yaw_rotation
from hocsearch.objects.select import select_targets
from hocsearch.objects.types import Request
from hocsearch.scan.annotations import read_annotations
from hocsearch.scan.read import USUAL
from hocsearch.scan.upright import Patches, find_up, patches_of


def film_of(frames):
    """Every second frame, cropped to the size that every layout can hold."""
    height, width = captures.SHAPE
    top, left = (np.subtract(frames.shape, captures.SHAPE) // 2).tolist()
    chosen = range(0, len(frames.names), 2)
    depths = [frames.read_depth(n)[top : top + height, left : left + width] for n in chosen]
    photos = [
        Image.fromarray(frames.photos[n]().pixels).resize(captures.PHOTO_SIZE) for n in chosen
    ]
    intrinsics = tuple((frames.intrinsics[0] - [0, 0, left, top]).tolist())
    depths = np.rint(np.array(depths) * 1000).astype("<u2")
    return captures.Film(frames.scan_from_camera[::2], depths, np.array(photos), intrinsics)


def layouts(given):
    library, chosen = open_library(given.library), settings()
    name, truths = next(iter(read_annotations(given.data / "full_annotations.json").items()))
    film, first = film_of(open_scan(given.data / "scans" / name, np.eye(4))[1]), None
    asked = [Request(str(n), t.category, Box.around(t.box.corners)) for n, t in enumerate(truths)]
    for writer in captures.WRITERS:
        with tempfile.TemporaryDirectory() as folder:
            file_from_world = captures.write(writer, Path(folder), film)
            scan, frames = open_scan(Path(folder), np.eye(4))
            targets = targets_of(scan, frames, asked[: given.objects], library, chosen)
        fits = [timed_fit(scan, target, library, chosen)[0] for target in targets]
        boxes = [
            Box.from_matrix(file_from_world.T @ scan.file_from_scan @ f.poses[0]) for f in fits
        ]
        found = [(fit.models[0], box) for fit, box in zip(fits, boxes, strict=True)]
        first = first or found
        pairs = list(zip(first, found, strict=True))
        same = sum(a == b for (a, _), (b, _) in pairs)
        shift = max(np.linalg.norm(a.corners - b.corners, axis=1).max() for (_, a), (_, b) in pairs)
        turns = Rotation.from_matrix([a.rotation.T @ b.rotation for (_, a), (_, b) in pairs])
        print(
            f"{writer.__name__}: {same} of {len(pairs)} models alike, box corners within "
            f"{100 * shift:.2f} cm, turned by at most {np.degrees(turns.magnitude().max()):.2f}°",
            flush=True,
        )


def peak_of(folder):
    """Megabytes and CPU seconds to fuse a capture and to choose one object's frames."""
    scan, frames = open_scan(folder, np.eye(4))
    table = Request(
        "table", None, Box(np.array([0, 0, 0.38]), np.eye(3), np.array([1.2, 0.9, 0.76]))
    )
    (target,) = select_targets(scan, frames, [table], [], {}, settings().objects).targets
    assert len(target.cameras.intrinsics) > 1
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024, time.process_time()


def memory(_):
    film = captures.block_film(captures.walk(200))
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        captures.plain(folder, film)
        for count in (1000, 10_000):  # Later laps repeat the images, with poses that jitter.
            jitter = np.random.default_rng(0).normal(0, 0.008, (count, 3))
            for n in range(200, count):
                for pattern in ("depth/{}.png", "color/{}.jpg"):
                    if not (link := folder / pattern.format(n)).exists():
                        link.hardlink_to(folder / pattern.format(n % 200))
                pose = film.poses[n % 200].copy()
                pose[:3, 3] += jitter[n]
                captures.put(folder / f"pose/{n}.txt", pose)
            with ProcessPoolExecutor(1, get_context("forkserver")) as pool:
                megabytes, seconds = pool.submit(peak_of, folder).result()
            print(f"{count} frames: {megabytes:.0f} MB, {seconds:.1f} CPU seconds", flush=True)


def up(given):
    """Whole scans, and squares cut from them, without their cameras. Z is the usual up."""
    rng, errors, y_up = np.random.default_rng(3), defaultdict(list), upright_from("y")[:3, :3].T
    for path in given.scans:
        vertices, faces = whole = open_scan(path, np.eye(4))[0].mesh
        for side in [np.inf] * 2 + [2.8] * 10 + [2.0] * 5:
            near = np.abs(vertices - rng.choice(vertices))[:, :2].max(axis=1) < side / 2
            points, normals, _ = patches_of(Mesh(vertices, faces[near[faces[:, 0]]]), True)
            yawed = yaw_rotation(rng.uniform(0, 2 * np.pi))
            square = yaw_rotation(rng.integers(4) * np.pi / 2) @ main_axes(whole).T
            turns = {
                "Z up": yawed,
                "Z up with walls along the axes": square,
                "Y up": y_up @ yawed,
                "Y up with walls along the axes": y_up @ square,
                "turned at random": Rotation.random(rng=rng).as_matrix(),
            }
            for name, turn in turns.items():
                patches, off = Patches(points @ turn.T, normals @ turn.T, True), np.nan
                with suppress(InputError):
                    found = find_up(path, patches, None, "z", USUAL)[0][2]
                    off = np.degrees(np.arccos(min(found @ turn[:, 2], 1)))
                errors["whole" if side == np.inf else f"{side} m", name].append(off)
    for (kind, name), degrees in errors.items():
        right = [error for error in degrees if error < 5]
        print(
            f"{kind}, {name}: of {len(degrees)}, {len(right)} right (within "
            f"{max(right, default=0):.1f}°), {np.isnan(degrees).sum()} refused as in doubt"
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    commands = parser.add_subparsers(required=True)
    parsers = {job: commands.add_parser(job.__name__) for job in (layouts, memory, up)}
    for job, own in parsers.items():
        own.set_defaults(job=job)
    parsers[layouts].add_argument("library", type=Path)
    parsers[layouts].add_argument("data", type=Path)
    parsers[layouts].add_argument("--objects", type=int, default=4)
    parsers[up].add_argument("scans", type=Path, nargs="+")
    given = parser.parse_args()
    given.job(given)


if __name__ == "__main__":
    main()
