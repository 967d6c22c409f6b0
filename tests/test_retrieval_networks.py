"""The seven learned systems. Their backbone has random weights here, so that nothing is fetched."""

from dataclasses import replace

import numpy as np
import pytest
import torch
import trimesh
from huggingface_hub import try_to_load_from_cache

from hocsearch.errors import InputError
from hocsearch.generate.furniture import make_piece
from hocsearch.geometry.mesh import Mesh, sample_surface
from hocsearch.geometry.transforms import yaw_rotation
from hocsearch.retrieval import backbones, pictures, training
from hocsearch.retrieval.classifiers import by_category
from hocsearch.retrieval.registry import build_system
from hocsearch.retrieval.systems import cdtnn, cnn3d, fusion, mvcnn, rotationnet
from hocsearch.retrieval.systems.rotationnet import POSES, VERTICES
from hocsearch.retrieval.types import Example, Query, Task

CLASSES = ["chair", "sofa", "table"]


class Shelf:
    """A gallery without a prepared library behind it."""

    def __init__(self, each):
        self.classes, self.digest = CLASSES, f"shelf of {each}"
        self.labels = np.tile(range(len(CLASSES)), each)
        self.categories = [CLASSES[label] for label in self.labels]
        self.ids = [str(n) for n in range(len(self.labels))]

    def __len__(self):
        return len(self.ids)

    def mesh(self, model):
        return make_piece(0, self.categories[model], model).mesh


def examples(seed, each):
    """Other furniture than the gallery's, turned, moved, and with a tenth of its faces gone."""
    rng, found = np.random.default_rng(seed), []
    for n, category in enumerate(CLASSES * each):
        vertices, faces = make_piece(seed, category, n).mesh
        vertices = vertices @ yaw_rotation(rng.uniform(0, 7)) + rng.normal(size=3)
        mesh = Mesh(vertices, faces[rng.random(len(faces)) > 0.1])
        found.append(Example(Query(f"{seed}-{n}", mesh), category, category))
    return found


@pytest.fixture(scope="module")
def task():
    with pytest.MonkeyPatch.context() as patch, torch.random.fork_rng(devices=[]):
        torch.manual_seed(0)
        network = [torch.nn.Conv2d(3, 256, 8, stride=8), torch.nn.ReLU()]
        stand_in = backbones.Backbone(torch.nn.Sequential(*network), 0, None)
        patch.setattr(pictures, "load_backbone", lambda name: stand_in)
        patch.setattr(pictures, "SMALL_SIZE", 32)
        patch.setattr(pictures, "_frozen", pictures._frozen.__wrapped__)
        yield Task(Shelf(3), examples(1, 8), preset="small")


def precision(ranker, gallery, unseen):
    """Among the first three models, as many as a category has. Chance is a third."""
    found = [(e.category, m) for e in unseen for m in ranker(e.query).models[:3]]
    return np.mean([gallery.categories[model] == category for category, model in found])


@pytest.mark.parametrize(
    "system", ["rotationnet", "cnn3d", "mvcnn", "fusion", "cdtnn", "vgg", "voxnet"]
)
def test_a_system_learns_the_categories(task, system):
    *_, ranker = build_system(system, task).values()
    unseen = examples(2, 6)
    assert precision(ranker, task.gallery, unseen) > 0.7
    cloud = sample_surface(unseen[0].query.mesh, 3000, np.random.default_rng(0))
    models, distances = ranker(Query("cloud", Mesh(cloud, np.zeros((0, 3), int))))
    assert len(set(models)) == len(models) >= 3 and (np.diff(distances) >= 0).all()


@pytest.mark.parametrize("system", ["mvcnn", "vgg"])
def test_shuffled_labels_teach_nothing(task, system):
    """Each category's queries get all three labels, about equally often."""
    mixed = [e._replace(category=CLASSES[n // 3 % 3]) for n, e in enumerate(task.training)]
    ranker = build_system(system, replace(task, training=mixed))[system]
    assert precision(ranker, task.gallery, examples(2, 6)) < 0.6


def test_the_triplet_network_follows_its_labels_and_not_only_the_looks(task):
    wrong = [e._replace(category=CLASSES[(n + 1) % 3]) for n, e in enumerate(task.training)]
    assert precision(cdtnn.build(replace(task, training=wrong)), task.gallery, examples(2, 6)) < 0.2


def test_weights_are_the_same_for_any_threads_and_are_kept(task, tmp_path, monkeypatch):
    query = task.training[0].query
    first = mvcnn.build_classifier(task)(query)
    monkeypatch.setenv("HOCSEARCH_CACHE", str(tmp_path))
    assert (mvcnn.build_classifier(replace(task, threads=3))(query) == first).all()
    monkeypatch.delattr(training, "fit")
    assert (mvcnn.build_classifier(task)(query) == first).all()


def test_fusion_averages_probabilities(task):
    query = examples(3, 1)[0].query
    mean = np.mean([np.exp(each.build_classifier(task)(query)) for each in (cnn3d, mvcnn)], axis=0)
    models, distances = fusion.build(task)(query)
    assert np.exp(-distances) == pytest.approx(mean[task.gallery.labels[models]], abs=1e-6)


def test_training_needs_labelled_queries(task):
    with pytest.raises(InputError, match="voxnet learns from labelled queries"):
        build_system("voxnet", replace(task, training=[]))


def test_the_poses_are_the_rotation_group_of_a_dodecahedron():
    poses = {tuple(pose) for pose in POSES}
    assert len(poses) == 60 and all(sorted(pose) == list(range(20)) for pose in poses)
    assert {tuple(one[other]) for one in POSES for other in POSES} == poses
    assert (np.isclose(VERTICES @ VERTICES.T, 5**0.5 / 3).sum(axis=1) == 3).all()  # edges
    for pose in POSES:
        turn = np.linalg.lstsq(VERTICES, VERTICES[pose])[0]
        assert np.allclose(VERTICES @ turn, VERTICES[pose])
        assert np.linalg.det(turn) == pytest.approx(1)


@pytest.mark.parametrize(("pose", "category"), [(7, 0), (41, 2)])
def test_a_planted_pose_is_recovered_and_the_loss_is_equation_1(pose, category):
    target = torch.full((20, 20), 3)
    target[np.arange(20), POSES[pose]] = category
    noise = torch.randn(20, 20, 4, generator=torch.Generator().manual_seed(pose))
    votes = (noise + 2 * torch.nn.functional.one_hot(target)).log_softmax(2)
    assert divmod(int(rotationnet.pose_scores(votes[None]).argmax()), 3) == (pose, category)
    plain = torch.nn.functional.nll_loss(votes.flatten(0, 1), target.flatten(), reduction="sum")
    loss = rotationnet.latent_loss(votes[None], torch.tensor([category]))
    assert float(loss) == pytest.approx(float(plain) / 20)


def test_single_thresh_and_1000_cut_the_ranking():
    gallery = Shelf(400)
    ranking = by_category(gallery, np.log([0.07, 0.8, 0.13]))
    runs = rotationnet.runs(lambda query: ranking, gallery.labels)
    labels = {name: gallery.labels[run(None).models].tolist() for name, run in runs.items()}
    assert labels["single"] == [1] * 400
    assert labels["thresh"] == [1] * 400 + [2] * 400
    assert labels["1000"] == [1] * 400 + [2] * 400 + [0] * 200


def test_the_triplet_loss_is_torchs():
    points = torch.randn(3, 8, generator=torch.Generator().manual_seed(0))
    anchor, near, far = torch.nn.functional.normalize(points)[:, None]
    for positive, negative in ((near, far), (far, near)):
        expected = torch.nn.functional.triplet_margin_with_distance_loss(
            anchor,
            positive,
            negative,
            distance_function=lambda a, b: (a - b).square().sum(1),
            margin=cdtnn.MARGIN,
        )
        models, unlike = torch.cat([positive, negative]), torch.tensor([[False, True]])
        assert float(cdtnn.triplet_loss(anchor, models, unlike)) == pytest.approx(float(expected))


def test_3dcnn_sees_real_size():
    box = trimesh.creation.box((0.5, 0.2, 0.3))
    for scale in (1, 4):
        grid = cnn3d.sized_voxels(16).of(Query("box", Mesh(box.vertices * scale, box.faces)))
        assert np.unique(grid) == pytest.approx([0, 0.5 * scale])


def test_alexnet_takes_every_weight_of_torchs_file_or_none(tmp_path, monkeypatch):
    shapes = {
        "features.0": (64, 3, 11, 11),
        "features.3": (192, 64, 5, 5),
        "features.6": (384, 192, 3, 3),
        "features.8": (256, 384, 3, 3),
        "features.10": (256, 256, 3, 3),
        "classifier.1": (4096, 9216),
        "classifier.4": (4096, 4096),
    }
    value = torch.tensor(0.5)
    weights = {f"{name}.weight": value.expand(shape) for name, shape in shapes.items()}
    weights |= {f"{name}.bias": value.expand(shape[0]) for name, shape in shapes.items()}
    monkeypatch.setenv("TORCH_HOME", str(tmp_path))
    monkeypatch.setattr(backbones, "ALEXNET_URL", (tmp_path / "absent" / "alexnet.pth").as_uri())
    with pytest.raises(InputError, match=r"copy .* or set the benchmark's backbone"):
        backbones.load_backbone("alexnet")

    torch.save(weights, path := tmp_path / "hub" / "checkpoints" / "alexnet.pth")
    convolutions, width, dense = backbones.load_backbone("alexnet")
    assert all(p.min() == 0.5 for p in [*convolutions.parameters(), *dense.parameters()])
    assert convolutions(torch.zeros(1, 3, 224, 224)).shape == (1, width) == (1, 9216)
    del weights["features.8.bias"]
    torch.save(weights, path)
    with pytest.raises(InputError, match="bias is missing"):
        backbones.load_backbone("alexnet")


def test_resnet_gives_torchvisions_features():
    repository, commit = backbones.TIMM["resnet18"]
    if not try_to_load_from_cache(repository, "model.safetensors", revision=commit):
        pytest.skip("ResNet-18 has not been downloaded")
    pixels = torch.from_numpy(np.random.default_rng(0).integers(256, size=(1, 64, 64, 3)))
    network = backbones.load_backbone("resnet18").convolutions.eval()
    features = network(backbones.normalised(pixels))[0].detach()
    largest = features.topk(3)  # as torchvision 0.29's resnet18 gives them with the same weights
    assert largest.indices.tolist() == [1169, 1171, 1168]
    assert largest.values.tolist() == pytest.approx([9.4210, 8.4918, 7.7164], rel=1e-3)
