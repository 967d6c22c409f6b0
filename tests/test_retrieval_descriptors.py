"""The three systems with no network: bag of words, SBR-VC and GOLD."""

from dataclasses import replace

import numpy as np
import pytest
import trimesh
from scipy.linalg import logm
from scipy.spatial.transform import Rotation
from test_retrieval_networks import Shelf, examples, precision

from hocsearch.errors import InputError
from hocsearch.geometry.mesh import Mesh, sample_surface
from hocsearch.retrieval.directions import half_icosahedron, octahedron
from hocsearch.retrieval.registry import build_system
from hocsearch.retrieval.rops import rops
from hocsearch.retrieval.systems import bow, gold, sbr_vc
from hocsearch.retrieval.types import Query, Task
from hocsearch.retrieval.views import Figure

TURN = Rotation.random(random_state=0).as_matrix()


@pytest.fixture(scope="module")
def task():
    return Task(Shelf(3), examples(1, 7), preset="small")


def test_the_bag_of_words_takes_the_labels_of_the_most_similar_scans(task):
    runs, unseen = bow.build(task), examples(2, 4)
    assert precision(runs["3"], task.gallery, unseen) > 0.6
    lengths = {name: {len(run(e.query).models) for e in unseen[:4]} for name, run in runs.items()}
    assert lengths["1"] == lengths["3"] == {3} and max(lengths["2"] | lengths["4"]) == 6
    with pytest.raises(InputError, match="labelled scans"):
        bow.build(replace(task, training=[]))


def test_rops_is_the_same_in_any_pose_and_tells_shapes_apart():
    points = np.random.default_rng(0).uniform(-1, 1, (400, 3))
    points[:, 2] = 0.4 * points[:, 0] ** 2 + 0.1 * points[:, 1]
    moved = points @ TURN + 5
    features = rops(points, points[:20], 0.6)
    assert features.shape == (20, 135)
    assert rops(moved, moved[:20], 0.6) == pytest.approx(features, abs=1e-4)
    assert np.abs(features[0] - features[1:]).max(axis=1).min() > 0.3


def test_rops_of_two_points_has_the_moments_of_opposite_corners():
    points = np.array([[0.0, 0, 0], [0.5, 0, 0]])
    plan = rops(points, points[:1], 1).reshape(3, 3, 3, 5)[2, 0, 2]  # about z, and seen along it
    assert plan == pytest.approx([4, 0, 0, 16, np.log(2)])


@pytest.mark.parametrize("system", ["sbr_vc", "gold"])
def test_an_unsupervised_system_ranks_above_chance(task, system):
    ranker, unseen = build_system(system, replace(task, training=[]))[system], examples(2, 6)
    assert precision(ranker, task.gallery, unseen) > 0.4
    cloud = sample_surface(unseen[0].query.mesh, 3000, np.random.default_rng(0))
    models, distances = ranker(Query("cloud", Mesh(cloud, np.zeros((0, 3), int))))
    assert sorted(models) == list(range(9)) and (np.diff(distances) >= 0).all()


def test_sbr_vc_finds_models_that_were_turned_and_scaled(task):
    ranker, meshes = sbr_vc.build(task), map(task.gallery.mesh, range(9))
    found = [ranker(Query("", Mesh(2 * v @ TURN, faces))).models[0] for v, faces in meshes]
    assert np.mean(found == np.arange(9)) > 0.5


def test_continuous_pca_undoes_a_turn_however_the_surface_is_cut_up():
    box = trimesh.creation.box((3, 2, 1))
    vertices, faces = trimesh.remesh.subdivide(box.vertices, box.faces, [0])
    extent = np.ptp(sbr_vc.aligned(Figure.of(Mesh(vertices @ TURN, faces))).mesh.vertices, axis=0)
    assert extent / extent[2] == pytest.approx([3, 2, 1], rel=1e-4)


def test_viewpoint_entropy_is_one_for_equal_shares_and_zero_for_one():
    faces = np.array([[[-1, 0], [1, 2]], [[1, 1], [1, 1]]])
    assert sbr_vc.entropies(faces, 3) == pytest.approx([1, 0])


def test_relative_shape_contexts_ignore_turn_and_scale():
    y, x = np.indices((96, 96)) - 48

    def corner(angle, side):
        z = (x + 1j * y) * np.exp(1j * angle) / side
        return (np.maximum(abs(z.real), abs(z.imag)) < 1) & ((z.real < 0) | (z.imag < 0))

    masks = np.array([corner(0, 30), corner(1, 20), np.hypot(x, y) < 30])
    own, turned, disc = sbr_vc.shape_contexts(masks, 60)
    assert sbr_vc.matching_cost(own, own[None]) == 0
    assert sbr_vc.matching_cost(own, turned[None]) < 0.6 * sbr_vc.matching_cost(own, disc[None])


@pytest.mark.filterwarnings("ignore:logm result")
def test_gold_is_the_mean_and_the_logarithm_of_the_covariance():
    features = np.random.default_rng(0).normal(size=(4, 6))  # fewer than it has dimensions
    logarithm = logm(np.cov(features.T) / gold.FLOOR + np.eye(6))
    weights = np.sqrt(2 - np.eye(6))
    expected = np.append(features.mean(axis=0), (logarithm * weights)[np.triu_indices(6)])
    found = gold.gold(features)
    assert found * np.abs(found) == pytest.approx(expected / np.abs(expected).sum(), abs=1e-6)


def test_the_papers_sizes_give_its_counts():
    sizes, box = gold.SIZES["paper"], trimesh.creation.box((3, 2, 1))
    directions = octahedron(sizes.levels)
    assert len(directions) == 66 and len(half_icosahedron(sbr_vc.SIZES["paper"].levels)) == 81
    described = gold._describe(Figure.of(Mesh(box.vertices, box.faces)), directions[-1:], sizes)
    assert described.shape == (1, 8384) and np.linalg.norm(described) == pytest.approx(1)
