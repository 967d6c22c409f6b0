"""What the search makes of a library: true sizes, copies, turned models and deleted ones."""

from dataclasses import replace
from pathlib import Path

import harness
import numpy as np
import pytest
import trimesh

from hocsearch.geometry.mesh import Mesh
from hocsearch.geometry.transforms import affine, transform, yaw_rotation
from hocsearch.kernels.device import Cpu
from hocsearch.kernels.render import Renderer
from hocsearch.library.prepare import prepare_library
from hocsearch.library.read import read_mesh
from hocsearch.library.scale import with_scale
from hocsearch.objects.types import SceneTargets
from hocsearch.search.library import Library
from hocsearch.search.scene import SceneSearch
from hocsearch.shapegf.embed import embed_library
from hocsearch.tree.build import build_trees

SIZES = {"large": 1.15, "right": 1.0, "small": 0.87}


def at_true_size(room, category):
    """An object's target, its annotation, and its model in metres with Y up."""
    index = next(i for i, truth in enumerate(room.truth) if truth.category == category)
    truth = room.truth[index]
    vertices, faces = read_mesh(room.library.folder / truth.model)
    scales = np.linalg.norm(truth.scan_from_model[:3, :3], axis=0)
    return room.targets[index], truth, Mesh(vertices * scales, faces)


def library_of(folder, mesh, moves):
    for name, linear in moves.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        trimesh.Trimesh(mesh.vertices @ linear.T, mesh.faces).export(folder / name)
    return build_trees(embed_library(prepare_library(folder, "auto", None, 1), None, 1), 5, 0)


def about_y(degrees):
    return np.roll(yaw_rotation(np.radians(degrees)), (2, 2), (0, 1))


def search(room, manifest, target, *assignments):
    chosen = harness.settings(*assignments)
    run = SceneSearch(manifest, room.scan, chosen.search, chosen.refine, None, {}).run
    result = run(SceneTargets([target], False, {}, []), "cpu", 1)[0]
    return result.objects[0], result.notes


def scales_of(item):
    return np.linalg.svd(np.array(item.scan_from_model)[:3, :3], compute_uv=False)


def farthest(room, manifest, found, truth):
    """Metres between the bounds of the placed and the annotated model, in the latter's axes."""
    placed, true = (
        truth.box.local(transform(np.array(item.scan_from_model), read_mesh(path).vertices))
        for item, path in (
            (found, Path(manifest["folder"], found.model)),
            (truth, room.library.folder / truth.model),
        )
    )
    return np.abs(np.quantile(placed, [0, 1], axis=0) - np.quantile(true, [0, 1], axis=0)).max()


@pytest.mark.parametrize(
    ("scale", "assignments"),
    [
        ("auto", ()),
        ("uniform", ()),
        ("fixed", ("refine.method=none",)),
        ("fixed", ("search.strategy=hoc", "search.iterations=12")),
        ("fixed", ("search.strategy=greedy", "refine.method=adam", "refine.adam.final_steps=5")),
        (
            "uniform",
            ("search.strategy=exhaustive", "refine.method=adam", "refine.adam.final_steps=5"),
        ),
    ],
)
def test_one_table_in_three_sizes(room, tmp_path, scale, assignments):
    target, truth, mesh = at_true_size(room, "table")
    moves = {f"table/{name}.glb": np.eye(3) * size for name, size in SIZES.items()}
    manifest = with_scale(library_of(tmp_path, mesh, moves), scale, "auto")
    found, _ = search(room, manifest, target, *assignments)
    for item in (found, *found.alternatives):
        np.testing.assert_allclose(scales_of(item), scales_of(item)[0] if scale == "uniform" else 1)
    assert found.model == "table/right.glb"
    if not assignments:
        assert farthest(room, manifest, found, truth) < 0.02


def test_results_are_remembered_per_scale(room, tmp_path):
    target, _, mesh = at_true_size(room, "table")
    manifest = library_of(tmp_path, mesh, {"table/a.glb": np.diag([1.3, 1, 1])})
    free, fixed = (
        scales_of(
            search(room, with_scale(manifest, scale, "auto"), target, "refine.method=none")[0]
        )
        for scale in ("free", "fixed")
    )
    assert free.min() < 0.85 and fixed == pytest.approx(1)


@pytest.mark.parametrize(("category", "degrees"), [("chair", 30), ("cabinet", 180)])
def test_a_turned_and_stretched_model_in_a_flat_folder_fits(room, tmp_path, category, degrees):
    target, truth, mesh = at_true_size(room, category)
    manifest = library_of(tmp_path, mesh, {"a.obj": about_y(degrees) @ np.diag([130, 100, 90])})
    assert not manifest["categorised"]
    found, _ = search(room, manifest, replace(target, category="uncategorized"))
    assert farthest(room, manifest, found, truth) < 0.04
    front = np.array(found.scan_from_model)[:3, :3] @ about_y(degrees)[:, 2]
    true_front = truth.scan_from_model[:3, 2]
    assert front @ true_front > 0.99 * np.linalg.norm(front) * np.linalg.norm(true_front)


def test_copies_are_no_alternatives_and_stand_in_for_a_deleted_model(room, tmp_path):
    target, _, mesh = at_true_size(room, "chair")
    moves = {
        f"office chairs/{n}.{kind}": np.eye(3) * 10**n for n, kind in enumerate(["obj", "glb"])
    }
    manifest = library_of(tmp_path, mesh, moves | {"Armchair/wide.obj": np.diag([1.2, 1, 1])})

    def chosen():
        found, notes = search(room, manifest, target, "refine.method=none")
        return {item.model for item in (found, *found.alternatives)}, found, " ".join(notes)

    assert chosen()[0] == {"office chairs/0.obj", "Armchair/wide.obj"}
    (tmp_path / "office chairs/0.obj").unlink()
    models, _, notes = chosen()
    assert models == {"office chairs/1.glb", "Armchair/wide.obj"} and "chairs/0.obj" in notes
    for name in models:
        (tmp_path / name).unlink()
    assert chosen()[1].status == "failed" and "Armchair/wide.obj" in chosen()[1].reason


def test_a_pool_without_some_models_offers_just_the_others(room):
    pool, rng = room.library.pool(None), np.random.default_rng(0)
    for share in (0.1, 0.5, 0.9):
        kept = pool.allowed[rng.random(len(pool.allowed)) > share]
        rest = pool.without(set(pool.names) - {pool.names[model] for model in kept})
        assert rest.allowed.tolist() == kept.tolist() == rest.spread(len(pool.names)).tolist()


def test_a_model_of_200000_faces_on_20_pixels_keeps_its_depth(tmp_path):
    ball = trimesh.creation.uv_sphere(count=(226, 226))
    assert len(ball.faces) > 200_000
    pool = Library(library_of(tmp_path, ball, {"ball.ply": np.eye(3)}), Cpu(1)).pool(None)
    stored = Mesh(2 * pool.shards[0].vertices, pool.shards[0].faces)
    rays = np.dstack([*(np.indices((24, 24))[::-1] - 11.5) / 100, np.ones((24, 24))])
    squares = (rays**2).sum(axis=2)
    room_to_spare = 100 - 99 * squares  # the discriminant for a unit ball 10 m away
    exact = (10 - np.sqrt(room_to_spare.clip(0))) / squares
    for mesh, tolerance in ((Mesh(ball.vertices, ball.faces), 0.002), (stored, 0.04)):
        depth = Renderer(mesh).depth(
            affine(np.eye(3), (0, 0, 10)), (100, 100, 11.5, 11.5), (24, 24)
        )
        assert not depth[room_to_spare < 0].any()
        np.testing.assert_allclose(
            depth[room_to_spare > 0.1], exact[room_to_spare > 0.1], 0, tolerance
        )
