"""Measure the exports: their CPU time, and how the scene behaves in MuJoCo.

    python benchmarks/exports.py LIBRARY SCAN...

Each scan's labelled objects are searched and revised as in a run, and then exported.
"""

import sys
import time
from collections import Counter
from pathlib import Path
from tempfile import TemporaryDirectory

import mujoco
import numpy as np
import open3d as o3d
from harness import manifest_of, open_scan, settings

from hocsearch.export.write import write_exports
from hocsearch.kernels.device import Cpu
from hocsearch.library.read import read_mesh
from hocsearch.objects.requests import from_labels
from hocsearch.objects.select import select_targets
from hocsearch.scan.labels import read_mapping
from hocsearch.scene.revise import revise
from hocsearch.search.library import Library
from hocsearch.search.scene import SceneSearch

RADIUS, SPEED, RUN_UP = 0.06, 2.0, 0.4  # metres, metres a second, metres
BALLS = 40


def drift(model, seconds=5.0):
    """For each free body, the farthest that any vertex of its visual meshes ever moves."""
    data = mujoco.MjData(model)
    mujoco.mj_forward(model, data)
    free = {model.body(b).name: b for b in model.jnt_bodyid}
    start = {name: visual_vertices(model, data, body) for name, body in free.items()}
    moved = dict.fromkeys(free, 0.0)
    for _ in range(10):
        mujoco.mj_step(model, data, round(seconds / 10 / model.opt.timestep))
        for name, body in free.items():
            shift = np.linalg.norm(visual_vertices(model, data, body) - start[name], axis=1)
            moved[name] = max(moved[name], shift.max())
    return moved


def visual_vertices(model, data, body, group=2):
    points = []
    for geom in np.flatnonzero((model.geom_bodyid == body) & (model.geom_group == group)):
        mesh = model.mesh(model.geom_dataid[geom])
        local = model.mesh_vert[mesh.vertadr[0] :][: mesh.vertnum[0]]
        points.append(local @ data.geom_xmat[geom].reshape(3, 3).T + data.geom_xpos[geom])
    return np.vstack(points)


def with_ball(path):
    spec = mujoco.MjSpec.from_file(str(path))
    ball = spec.worldbody.add_body(name="ball")
    ball.add_freejoint()
    ball.add_geom(size=[RADIUS, 0, 0], mass=0.4)
    return spec.compile()


def roll(model, start, direction, seconds):
    """How far the front of a ball gets along a level direction."""
    data = mujoco.MjData(model)
    data.qpos[-7:-4] = start
    data.qvel[-6:] = SPEED * np.append(direction, np.cross((0, 0, 1), direction) / RADIUS)
    farthest = 0.0
    while data.time < seconds:
        mujoco.mj_step(model, data, 2)
        farthest = max(farthest, (data.qpos[-7:-4] - start) @ direction)
    return farthest + RADIUS


def shots(scan, replaced, models):
    """Clear run-ups over scanned floor, square onto a part of the scan that no model replaced."""
    scene = o3d.t.geometry.RaycastingScene()
    for vertices, faces in (scan.mesh, *models):
        scene.add_triangles(vertices.astype(np.float32), faces.astype(np.uint32))

    def cast(origins, directions):
        rays = np.hstack(np.broadcast_arrays(origins, directions)).astype(np.float32)
        return {name: value.numpy() for name, value in scene.cast_rays(rays).items()}

    rng = np.random.default_rng(0)
    low = scan.mesh.vertices[scan.mesh.vertices[:, 2] < np.quantile(scan.mesh.vertices[:, 2], 0.1)]
    starts = low[rng.integers(len(low), size=40_000)] + (0, 0, RADIUS + 0.02)
    angles = rng.uniform(0, 2 * np.pi, len(starts))
    directions = np.stack([np.cos(angles), np.sin(angles), 0 * angles], axis=1)
    hits = cast(starts, directions)
    good = (hits["geometry_ids"] == 0) & (np.abs(hits["t_hit"] - 1.25 * RUN_UP) < RUN_UP / 4)
    good &= np.abs((hits["primitive_normals"] * directions).sum(axis=1)) > 0.95
    good[good] = ~np.isin(hits["primitive_ids"][good], replaced)
    starts, directions, distances = starts[good], directions[good], hits["t_hit"][good]
    along = np.linspace(0, 1, 10)[:, None, None] * (distances[:, None] - 1.5 * RADIUS) * directions
    room = scene.compute_distance((starts + along).astype(np.float32)).numpy().min(axis=0)
    return list(
        zip(*(a[room > RADIUS][:BALLS] for a in (starts, directions, distances)), strict=True)
    )


def measure(library, scan, targets, alignments, folder):
    start = time.process_time()
    formats = ["glb", "usd", "mjcf", "scan2cad"]
    write_exports(folder, formats, scan, None, targets, alignments, library, 1)
    seconds = time.process_time() - start
    model = mujoco.MjModel.from_xml_path(str(folder / "scene.xml"))
    start = time.process_time()
    moved = drift(model)
    simulation = time.process_time() - start
    placed = {item.id: item for item in alignments.objects if item.status == "ok"}
    models = []
    for item in placed.values():
        vertices, faces = read_mesh(library / item.model)
        matrix = np.linalg.inv(scan.file_from_scan) @ item.scan_from_model
        models.append((vertices @ matrix[:3, :3].T + matrix[:3, 3], faces))
    gone = np.concatenate([each.vertices for each in targets.targets if each.id in placed])
    model = with_ball(folder / "scene.xml")
    beyond = np.array(
        [
            roll(model, start, direction, 0.45) - distance
            for start, direction, distance in shots(scan, scan.tiles.faces_of(gone), models)
        ]
    )
    counts = Counter(
        objects=len(placed),
        free=len(moved),
        still=sum(int(shift < 0.02) for shift in moved.values()),
        balls=len(beyond),
        through=int((beyond > 2 * RADIUS).sum()),
        early=int((beyond < -2 * RADIUS).sum()),
        seconds=round(seconds, 2),
    )
    print(
        f"{scan.name}: {dict(counts)}; moved at most {max(moved.values(), default=0):.4f} m; "
        f"balls stop {-np.median(beyond):.3f} m early; {(model.geom_group == 1).sum()} static and "
        f"{(model.geom_group == 3).sum()} model parts; 5 s simulated in {simulation:.1f} s"
    )
    return counts


def solve(path, manifest):
    chosen, library = settings(), Library(manifest, Cpu(1))
    scan, frames = open_scan(path, np.eye(4))
    targets = select_targets(
        scan, frames, from_labels(scan), library.categories, read_mapping(None), chosen.objects
    )
    search = SceneSearch(manifest, scan, chosen.search, chosen.refine, None, {})
    found = search.run(targets, "cpu", 1)[0]
    steps = chosen.scene, chosen.search, chosen.refine
    return scan, targets, revise(library, scan, targets, found, {}, *steps, 1)


if __name__ == "__main__":
    folder, *scans = map(Path, sys.argv[1:])
    manifest, total = manifest_of(folder), Counter()
    for path in scans:
        with TemporaryDirectory() as out:
            total.update(measure(folder, *solve(path, manifest), Path(out)))
    print(dict(total), f"{total['seconds'] / total['objects']:.2f} CPU-s an object")
