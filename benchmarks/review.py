"""The cost, size and opening time of a large report, made by repeating one finished scene.

python benchmarks/review.py results/demo/scenes/scene9000_00 [POINTS]
"""

import itertools
import shutil
import sys
import tempfile
import time
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import numpy as np
import psutil
from playwright.sync_api import sync_playwright

from hocsearch import store
from hocsearch.alignments import Alternative, SceneAlignments
from hocsearch.files import read_json
from hocsearch.geometry.mesh import Mesh
from hocsearch.geometry.transforms import affine
from hocsearch.library.shards import open_shard
from hocsearch.objects.storage import read_targets
from hocsearch.review.page import write_page
from hocsearch.scan.storage import load_scan

OBJECTS = 50
FLAGS = [  # software WebGL, and no traffic of the browser's own
    *("--use-angle=swiftshader", "--enable-unsafe-swiftshader", "--disable-gpu", "--disable-quic"),
    *("--disable-background-networking", "--disable-component-update", "--disable-sync"),
]
AWAIT_PIXELS = """canvas => {
    const gl = canvas.getContext("webgl2");
    gl.readPixels(0, 0, 1, 1, gl.RGBA, gl.UNSIGNED_BYTE, new Uint8Array(4));
}"""


@contextmanager
def chromium():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"), args=FLAGS)


def densified(mesh, points):
    """Faces split at their centres until there are `points` vertices, and each vertex's origin."""
    vertices, faces, origin = *mesh, np.arange(len(mesh.vertices))
    while len(vertices) < points:
        split, kept = np.split(faces, [points - len(vertices)])
        centers = len(vertices) + np.arange(len(split))
        faces = np.vstack([kept, *(np.c_[split[:, [k, k - 1]], centers] for k in range(3))])
        vertices = np.vstack([vertices, vertices[split].mean(axis=1)])
        origin = np.r_[origin, origin[split[:, 0]]]
    return Mesh(vertices, faces.astype(np.int32)), origin


def repeated(folder, manifest, points):
    """Copies of a Z-up scene in a row. Each object gets the heaviest models that are still free."""
    scan, scene = load_scan(folder / "scan.h5"), read_targets(folder / "objects.h5")
    result = SceneAlignments.read(folder / "alignments.json")
    placed = [pair for pair in zip(scene.targets, result.objects, strict=True) if pair[1].model]
    shards = [
        open_shard(store.entry("shards", name))
        for category in manifest["categories"].values()
        for name in category["shards"]
    ]
    names = [name for shard in shards for name in shard.names]
    unit_from = dict(zip(names, np.vstack([s.unit_from_file for s in shards]), strict=True))
    weights = np.concatenate([np.diff(shard.arrays.face_start) for shard in shards])
    heaviest = itertools.cycle(names[n] for n in np.argsort(-weights))
    copies = -(-OBJECTS // len(placed))
    (vertices, faces), origin = densified(scan.mesh, points // copies)
    shifts = np.outer(np.arange(copies), [np.ptp(vertices[:, 0]), 0, 0]).astype(vertices.dtype)
    targets, objects = [], []
    for n, (copy, (target, item)) in zip(
        range(OBJECTS), itertools.product(range(copies), placed), strict=False
    ):
        move, cameras = affine(np.eye(3), shifts[copy]), target.cameras
        own = np.flatnonzero(np.isin(origin, target.vertices)) + copy * len(vertices)
        box = replace(target.box, center=target.box.center + shifts[copy])
        cameras = replace(cameras, camera_from_scan=cameras.camera_from_scan @ np.linalg.inv(move))
        targets.append(replace(target, id=str(n), vertices=own, box=box, cameras=cameras))
        pose = move @ item.scan_from_model @ np.linalg.inv(unit_from[item.model])
        best, *others = (
            Alternative(name, (pose @ unit_from[name]).tolist(), item.loss)
            for name in itertools.islice(heaviest, 5)
        )
        objects.append(replace(item, id=str(n), alternatives=others, **vars(best)))
    mesh = Mesh(
        np.vstack(vertices + shifts[:, None]),
        np.vstack([faces + copy * len(vertices) for copy in range(copies)]),
    )
    scan = replace(scan, mesh=mesh, colors=np.tile(scan.colors[origin], (copies, 1)))
    return scan, None, replace(scene, targets=targets), replace(result, objects=objects)


def opening(path):
    """Wall and CPU seconds until the 3D view's first picture is complete, three times."""

    def cpu():
        return sum(sum(child.cpu_times()[:2]) for child in psutil.Process().children(True))

    for _ in range(3):
        with chromium() as browser:
            page = browser.new_page(viewport={"width": 1440, "height": 860})
            page.wait_for_timeout(2000)  # until the browser itself has started
            wall, used = time.perf_counter(), cpu()
            page.goto(path.as_uri())
            page.locator("[data-drawn]").evaluate(AWAIT_PIXELS)
            print(f"opens in {time.perf_counter() - wall:.2f} s, {cpu() - used:.2f} CPU-s")


def main(folder, points=0):
    manifest = read_json(Path(folder) / "../../library/trees.json")
    scene = repeated(Path(folder), manifest, int(points))
    with tempfile.TemporaryDirectory() as scratch:
        path, start = Path(scratch) / "report.html", time.process_time()
        write_page(path, *scene, manifest, None, None, 1)
        print(
            f"{OBJECTS} objects, {len(scene[0].mesh.vertices):,} points: "
            f"{time.process_time() - start:.1f} CPU-s, {path.stat().st_size / 1e6:.1f} MB"
        )
        opening(path)


if __name__ == "__main__":
    main(*sys.argv[1:])
