from dataclasses import replace

import harness
import numpy as np
import pytest
from scipy.ndimage import distance_transform_edt
from scipy.spatial.transform import Rotation

from hocsearch.errors import InputError
from hocsearch.geometry.boxes import Box
from hocsearch.geometry.transforms import transform
from hocsearch.metrics.pose import SCAN2CAD_LIMITS, pose_errors, within
from hocsearch.objects.types import Request
from hocsearch.scan.frames import open_frames
from hocsearch.search import adam
from hocsearch.search.fit import fit
from hocsearch.search.guide import Guide
from hocsearch.search.hoc import TreeSearch
from hocsearch.search.library import Library
from hocsearch.search.poses import stepped
from hocsearch.search.refine import Refiner
from hocsearch.search.space import distance_to
from hocsearch.shapegf.embed import embed_clouds
from hocsearch.tree.build import cluster
from hocsearch.tree.nodes import Tree

PLAIN = ("refine.method=none",)


def problem(room, index, *assignments, **changes):
    target = replace(room.targets[index], **changes)
    return harness.problem_of(room.scan, target, room.library, harness.settings(*assignments))


def index_of(room, category):
    return next(i for i, t in enumerate(room.truth) if t.category == category and t.symmetry < 3)


@pytest.fixture(scope="module")
def chair(room):
    return index_of(room, "chair")


@pytest.fixture(scope="module")
def yardstick(room, chair):
    return fit(problem(room, chair, *PLAIN, "search.strategy=exhaustive"))


def test_selection_follows_equation_4():
    tree = Tree(np.array([-1, 0, 0, 1, 1, 1, 1, 2, 2]), np.zeros(9, dtype=int))
    state = TreeSearch(tree, np.random.default_rng(0))
    for leaf, score in ((3, -1.0), (4, -9.0), (5, -9.0), (7, -2.0)):
        state.update(leaf, score)
    # Node 1 keeps its maximum, -1, over three visits; node 2 has -2 and one visit.
    even = 1 / (np.sqrt(np.log(4)) - np.sqrt(np.log(4) / 3))
    assert state.select(0.99 * even) == 6
    assert state.select(1.01 * even) == 8


def test_locking_visits_each_leaf_once():
    rng = np.random.default_rng(0)
    tree = cluster(rng.normal(size=(90, 4)), 5, 0)
    state, visited = TreeSearch(tree, rng), []
    while not state.exhausted:
        visited.append(state.select(1.0))
        state.update(visited[-1], rng.normal())
    assert sorted(visited) == tree.leaves.tolist()


def test_the_tree_leads_the_guide_to_what_the_screen_misses():
    rng = np.random.default_rng(0)
    shapes = rng.normal(size=(3000, 3))
    tree = cluster(shapes, 5, 0)
    losses = np.linalg.norm(shapes[tree.model[tree.leaves]] - shapes[0], axis=1)
    features = rng.uniform(100, 200, (3000, 5))

    def found(use_tree):
        guide = Guide(tree, features, use_tree, 0)
        for _ in range(10):
            leaves = guide.propose(30)
            guide.losses[leaves] = losses[leaves]
        return np.isfinite(guide.losses[np.argsort(losses)[:30]]).sum()

    assert found(True) > 15 > 2 * found(False)


def test_exhaustive_search_finds_the_planted_model(room, chair, yardstick):
    assert room.library.pool("chair").names[yardstick.models[0]] == room.truth[chair].model
    assert len(set(yardstick.models)) == 5 and (np.diff(yardstick.losses) >= 0).all()


@pytest.mark.parametrize("strategy", ["hoc", "guided"])
def test_a_budget_above_the_candidates_gives_the_exhaustive_winner(
    room, chair, yardstick, strategy
):
    task = problem(room, chair, *PLAIN, f"search.strategy={strategy}", "search.iterations=5000")
    found = fit(task)
    assert (found.models[0], found.losses[0]) == (yardstick.models[0], yardstick.losses[0])
    assert task.evaluations <= 4 * 24


def test_guided_search_finds_it_with_a_tenth_of_the_evaluations(room, chair, yardstick):
    assert fit(problem(room, chair, *PLAIN, "search.iterations=9")).models[0] == yardstick.models[0]


@pytest.mark.parametrize("budget", [1, 7])
@pytest.mark.parametrize(
    "variant",
    [f"search.strategy={name}" for name in ("guided", "hoc", "greedy", "rerank", "embedding")]
    + [f"search.guided.{part}=false" for part in ("screen", "tree", "coarse")],
)
def test_every_strategy_answers_within_its_budget(room, chair, variant, budget):
    task = problem(room, chair, *PLAIN, variant, f"search.iterations={budget}", oriented=False)
    task.embedding = np.zeros((8, 128))
    found = fit(task)
    assert 1 <= task.evaluations <= budget
    np.testing.assert_array_equal(task.objective.losses(found.models, found.poses), found.losses)


def test_the_embedding_of_a_models_own_points_retrieves_it(room, chair):
    task = problem(room, chair, *PLAIN, "search.strategy=embedding")
    cloud = task.pool.samples(11) * task.pool.proportions[11]
    task.embedding = embed_clouds([cloud[:, ::-1], cloud[:, ::-1], cloud[::5], -cloud], None)
    found = fit(task)
    assert found.models[0] == 11 and np.array_equal(found.poses[0], task.starts[2])


@pytest.mark.parametrize("objective", ["chamfer", "mscd"])
def test_the_point_objectives_find_the_heading(room, chair, objective):
    task = problem(room, chair, f"search.objective={objective}", "search.iterations=8")
    assert pose_errors(Box.from_matrix(fit(task).poses[0]), room.truth[chair]).rotation_degrees < 10


def test_steps_turn_about_the_poses_own_axes():
    rng = np.random.default_rng(0)
    start = Rotation.random(20, rng=rng)
    poses = np.array([Box(np.ones(3), r, np.array([1.0, 2, 3])).matrix for r in start.as_matrix()])
    steps = rng.uniform(-0.9, 0.9, (20, 9))
    expected = (start * Rotation.from_rotvec(steps[:, 6:])).as_matrix()
    for pose, rotation, step in zip(stepped(poses, steps), expected, steps, strict=True):
        np.testing.assert_allclose(pose[:3, :3], rotation * ([1, 2, 3] + step[3:6]), atol=1e-12)


def test_distance_transform_matches_scipy():
    allowed = np.random.default_rng(0).random((9, 14, 11)) < 0.01
    expected = np.minimum(distance_transform_edt(~allowed), 4)
    np.testing.assert_allclose(distance_to(allowed, 4), expected, rtol=1e-6)


@pytest.mark.parametrize("method", ["adam", "gauss_newton"])
def test_refinement_recovers_a_disturbed_pose(room, chair, method):
    task, truth = problem(room, chair, f"refine.method={method}"), room.truth[chair]
    nudge = np.array([[0.05, -0.04, 0.03, 0.08, -0.06, 0.05, 0, 0, 0.25]])
    model = np.array([task.pool.names.index(truth.model)])
    start = task.evaluate(model, stepped(truth.box.matrix[None], nudge))
    if method == "adam":
        end = adam.refine(task, start, 150)
    else:
        end = Refiner(task).finish(start, 1, task.score)
    errors = pose_errors(Box.from_matrix(end.poses[0]), truth)
    assert end.losses[0] < start.losses[0]
    assert errors.translation < 0.04 and errors.rotation_degrees < 5


def test_the_paper_preset_refines_new_bests_from_an_axis_aligned_box(room, chair):
    short = "refine.adam.steps=15", "refine.adam.final_steps=60", "search.iterations=40"
    box = Box.around(room.scan.mesh.vertices[room.targets[chair].vertices])
    task = problem(room, chair, "preset=paper", *short, box=box, oriented=False)
    found = fit(task)
    assert task.evaluations == 80  # each iteration, and its 45 degree trial
    assert pose_errors(Box.from_matrix(found.poses[0]), room.truth[chair]).rotation_degrees < 20


def test_rough_boxes_with_no_category_find_each_object(room):
    rng = np.random.default_rng(0)
    bounds = [Box.around(truth.box.corners) for truth in room.truth]
    requests = [
        Request(str(i), None, replace(box, size=box.size * rng.uniform(0.87, 1.13, 3)))
        for i, box in enumerate(bounds)
    ]
    chosen, frames = harness.settings(), open_frames(room.path, room.scan)
    targets = harness.targets_of(room.scan, frames, requests, room.library, chosen)
    for target, truth in zip(targets, room.truth, strict=True):
        found = harness.timed_fit(room.scan, target, room.library, chosen)[0]
        box = Box.from_matrix(found.poses[0])
        assert room.library.pool(None).categories[found.models[0]] == truth.category
        assert within(pose_errors(box, truth), SCAN2CAD_LIMITS)
        np.testing.assert_allclose(box.rotation[:, 2], [0, 0, 1], atol=1e-9)
        assert np.linalg.det(box.rotation) == pytest.approx(1)


def test_a_chair_whose_legs_were_not_scanned_still_reaches_the_floor(room, chair):
    target, truth, mesh = room.targets[chair], room.truth[chair], room.scan.mesh
    cut = truth.box.center[2] - 0.15 * truth.box.size[2]
    lost = target.vertices[mesh.vertices[target.vertices, 2] < cut]
    scan = replace(
        room.scan, mesh=mesh._replace(faces=mesh.faces[~np.isin(mesh.faces, lost).any(1)])
    )
    request = Request("0", "chair", vertices=np.setdiff1d(target.vertices, lost))
    (partial,) = harness.targets_of(scan, None, [request], room.library, harness.settings())
    pose = harness.timed_fit(scan, partial, room.library, harness.settings())[0].poses[0]
    assert transform(pose, np.array([0, 0, -0.5]))[2] == pytest.approx(target.floor, abs=0.05)


def test_one_model_and_own_pools_answer_and_empty_ones_say_why(room, generated, chair):
    assert fit(problem(room, chair, category="trash bin")).models.tolist() == [0]
    task = problem(room, chair)
    task.pool = room.library.pool("chair", task.pool.names[3:5])
    assert sorted(fit(task).models) == [3, 4]
    with pytest.raises(InputError, match="own pool has no model"):
        room.library.pool("chair", ["another"])
    manifest = harness.manifest_of(generated / "library")
    manifest["categories"]["lamp"] = {"models": 0, "shards": [], "embeddings": []}
    with pytest.raises(InputError, match="rejected"):
        Library(manifest, room.library.device).pool("lamp")
