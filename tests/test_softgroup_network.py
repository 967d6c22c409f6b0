"""The network against dense convolution and spconv; checkpoints; grouping."""

from pathlib import Path

import numpy as np
import pytest
import torch
from scipy.sparse.csgraph import connected_components
from scipy.spatial.distance import cdist
from torch.nn.functional import conv3d, conv_transpose3d, pad

from hocsearch.errors import InputError
from hocsearch.neural.runtime import torch_threads
from hocsearch.softgroup.architecture import ARCHITECTURES
from hocsearch.softgroup.checkpoint import SHIPPED, load_network
from hocsearch.softgroup.cloud import Cloud
from hocsearch.softgroup.grouping import components, propose
from hocsearch.softgroup.sparse import Grid, SparseConv


@pytest.mark.parametrize("kind", ["submanifold", "down", "up"])
def test_convolution_and_its_gradients_equal_the_dense_ones(kind):
    torch.manual_seed(0)
    shape = np.array([7, 6, 5])  # Odd axes lose a slice.
    fine = Grid(np.random.default_rng(0).integers((2, *shape), size=(150, 4)), shape, "cpu")
    coarse, down = fine.halved
    source, target, links = {
        "submanifold": (fine, fine, fine.neighbours),
        "down": (fine, coarse, down),
        "up": (coarse, fine, down.reversed()),
    }[kind]
    layer = SparseConv(3, 4, 3 if kind == "submanifold" else 2)
    features = torch.randn(len(source.cells), 3, requires_grad=True)
    dense = torch.zeros(2, *source.shape, 3).index_put(
        tuple(torch.tensor(source.cells.T)), features
    )
    dense, weight = dense.permute(0, 4, 1, 2, 3), layer.weight.permute(0, 4, 1, 2, 3)
    if kind == "up":
        dense = pad(conv_transpose3d(dense, weight.transpose(0, 1), stride=2), (0, 1) * 3)
    else:
        dense = conv3d(dense, weight, **{"stride": 2} if kind == "down" else {"padding": 1})
    results = layer(features, links), dense.permute(0, 2, 3, 4, 1)[tuple(target.cells.T)]
    torch.testing.assert_close(*results)
    torch.testing.assert_close(
        *(torch.autograd.grad(each.sin().sum(), (features, layer.weight)) for each in results)
    )


@pytest.mark.filterwarnings("ignore")
def test_a_checkpoint_from_spconv_modules_gives_their_outputs(tmp_path):
    pytest.importorskip("spconv")
    from softgroup_reference import SoftGroup

    torch.manual_seed(0)
    reference, rng = SoftGroup().eval(), np.random.default_rng(0)
    weights = reference.state_dict()
    assert (len(weights), sum(each.numel() for each in reference.parameters())) == (512, 30_839_600)
    for key, value in weights.items():
        if value.ndim == 1:
            value.uniform_(*(0.6, 1.4) if key.endswith(("weight", "var")) else (-0.2, 0.2))
        elif value.ndim == 5:  # strong enough for the deepest level to show in the outputs
            value.normal_(0, 1.5 * value[0].numel() ** -0.5)
    torch.save({"net": weights, "optimizer": {}, "epoch": 128}, tmp_path / "authors.pth")
    network = load_network(tmp_path / "authors.pth")
    (tmp_path / "authors.pth").unlink()

    # Two clumps on a grid of 135 voxels, which is odd at three levels.
    points = rng.uniform(0, (0.3, 0.2, 0.1), (900, 3)).astype(np.float32)
    points[450:, 0] += 2.395
    colors = rng.uniform(-1, 1, points.shape).astype(np.float32)
    proposals = [np.arange(450), np.arange(300, 900)]
    with torch.no_grad(), torch_threads(1):  # spconv is wrong on more than one thread.
        expected = reference.describe(torch.tensor(points), torch.tensor(colors))
        expected += reference.refine(torch.tensor(points), expected[0], proposals)
        found = network.describe([Cloud(points, colors)])
        found += network.refine(points, found.features, proposals)
    for ours, theirs in zip(found, expected, strict=True):
        assert theirs.std(dim=0).max() > 0.01
        torch.testing.assert_close(ours, theirs, rtol=0, atol=1e-4 * theirs.abs().max())


class Marker:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return Path.touch, (self.path,)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda file: file["net"].pop("cls_linear.bias"), "cls_linear.bias is missing"),
        (lambda file: file["net"].update(extra=torch.ones(1)), "extra is not a key"),
        (lambda file: file["net"].update({"cls_linear.bias": torch.ones(1)}), r"has shape \(1,\)"),
        (lambda file: file["net"]["cls_linear.bias"].fill_(np.nan), "is not finite"),
        (lambda file: file.pop("net"), "no weights"),
        (lambda file: file["architecture"].pop("voxel"), "architecture"),
        (lambda file: file.update(format=99), "Upgrade"),
    ],
)
def test_a_faulty_checkpoint_is_refused(tmp_path, change, message):
    contents = torch.load(SHIPPED, weights_only=True)
    change(contents)
    torch.save(contents, tmp_path / "faulty.pt")
    with pytest.raises(InputError, match=message):
        load_network(tmp_path / "faulty.pt")


def test_loading_runs_no_code(tmp_path):
    torch.save({"net": Marker(tmp_path / "ran")}, tmp_path / "code.pt")
    with pytest.raises(InputError, match="more than tensors"):
        load_network(tmp_path / "code.pt")
    assert not (tmp_path / "ran").exists()


def test_a_missing_checkpoint_says_where_to_get_it(tmp_path):
    with pytest.raises(InputError, match=r"absent\.pth.*no such file.*thangvubk/SoftGroup"):
        load_network(tmp_path / "absent.pth")


@pytest.mark.parametrize("extent", [(1, 1, 1), (2.5, 2.5, 0.01), (0.01, 0.01, 25)])
def test_components_equal_those_of_all_pairs(extent):
    points = np.random.default_rng(0).uniform(0, extent, (600, 3)) - 5
    count, expected = connected_components(cdist(points, points) < 0.1)
    found = components(points, 0.1)
    assert 5 < count < 400
    assert np.array_equal(found[:, None] == found, expected[:, None] == expected)


def test_a_point_is_grouped_with_every_likely_class_that_its_group_is_large_enough_for():
    architecture = ARCHITECTURES["scannet"]
    shifted = np.repeat([(0, 0, 0), (0.05, 0, 0), (9, 0, 0)], (300, 150, 50), axis=0)
    scores = np.zeros((500, 20))
    for name, score in ("wall", 0.3), ("chair", 0.3), ("table", 0.21), ("door", 0.19):
        scores[:, architecture.classes.index(name)] = score
    spans = [(each[0], len(each)) for each in propose(shifted, scores, architecture)]
    assert sorted(spans) == [(0, 300), (0, 300), (300, 150)]  # A chair needs 116, a table 198.


def test_two_chairs_that_doubtful_points_chain_together_are_also_proposed_apart():
    architecture = ARCHITECTURES["small"]
    along = np.concatenate([np.zeros(200), np.linspace(0, 0.6, 100), np.full(200, 0.6)])
    scores = np.zeros((500, len(architecture.classes)))
    scores[:, architecture.classes.index("chair")] = np.repeat([0.9, 0.4, 0.9], (200, 100, 200))
    found = propose(along[:, None] * [1, 0, 0], scores, architecture, architecture.core_score)
    assert [(each[0], len(each)) for each in found] == [(0, 500), (0, 250), (250, 250)]
