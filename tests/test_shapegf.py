import argparse
import json
import subprocess
import sys

import numpy as np
import pytest
import torch

from hocsearch import store
from hocsearch.errors import InputError
from hocsearch.generate.library import write_library
from hocsearch.kernels.packing import unpack_points
from hocsearch.library.prepare import prepare_library
from hocsearch.library.shards import open_shard
from hocsearch.neural.runtime import torch_threads
from hocsearch.shapegf.checkpoint import load_encoder, save_encoder
from hocsearch.shapegf.clouds import to_network_frame
from hocsearch.shapegf.embed import SHIPPED_ENCODER, embed_clouds, embed_library, read_embeddings
from hocsearch.shapegf.networks import Encoder, ScoreDecoder, denoising_loss
from hocsearch.shapegf.train import batches, fit_projection, train

COUNTS = {"chair": 6, "table": 6, "sofa": 6}
SMALL = {
    "batch": 16,
    "points": 16,
    "latent": 2,
    "decoder_blocks": 1,
    "decoder_width": 32,
    "learning_rate": 2e-2,
    "seed": 0,
    "device": "cpu",
    "threads": 1,
}


@pytest.fixture(scope="module", autouse=True)
def one_thread():
    with torch_threads(1):
        yield


@pytest.fixture(scope="module")
def manifest(tmp_path_factory):
    folder = tmp_path_factory.mktemp("library")
    write_library(folder, COUNTS, 7)
    return prepare_library(folder, "auto", None, 1)


def scrambled(network):
    """Give every weight and statistic a value that matters."""
    generator = torch.Generator().manual_seed(0)
    for key, value in network.state_dict().items():
        if key.endswith("running_var"):
            value.uniform_(0.5, 2, generator=generator)
        elif value.is_floating_point():
            value.normal_(0, value[0].numel() ** -0.5, generator=generator)
    return network.eval()


def plain_layers(network):
    """NumPy layers that find their weights by the authors' key names."""
    weights = {key: value.double().numpy() for key, value in network.state_dict().items()}

    def linear(name, x):
        return x @ weights[f"{name}.weight"].squeeze().T + weights[f"{name}.bias"]

    def norm(name, x):
        x = (x - weights[f"{name}.running_mean"]) / np.sqrt(weights[f"{name}.running_var"] + 1e-5)
        return x * weights[f"{name}.weight"] + weights[f"{name}.bias"]

    return linear, norm


def library_clouds(category):
    shards = [open_shard(store.entry("shards", name)) for name in category["shards"]]
    return [
        unpack_points(points) * size
        for shard in shards
        for points, size in zip(shard.arrays.points, shard.size, strict=True)
    ]


def test_the_networks_have_the_authors_keys_and_shapes():
    def expected(layers, norms):
        shapes = {f"{name}.weight": shape for name, shape in layers.items()}
        shapes |= {f"{name}.bias": shape[:1] for name, shape in layers.items()}
        for name, size in norms.items():
            parts = ["weight", "bias", "running_mean", "running_var"]
            shapes |= {f"{name}.{part}": (size,) for part in parts}
            shapes[f"{name}.num_batches_tracked"] = ()
        return shapes

    def found(network):
        return {key: tuple(value.shape) for key, value in network.state_dict().items()}

    convs = {"conv1": (128, 3), "conv2": (128, 128), "conv3": (256, 128), "conv4": (512, 256)}
    assert found(Encoder(256)) == expected(
        {name: (*shape, 1) for name, shape in convs.items()}
        | {"fc1": (256, 512), "fc2": (128, 256), "fc3": (256, 128)},
        {"bn1": 128, "bn2": 128, "bn3": 256, "bn4": 512, "fc_bn1": 256, "fc_bn2": 128},
    )
    inputs = {"fc_0": 256, "fc_1": 256, "fc_c": 132}
    assert found(ScoreDecoder(128, 24, 256)) == expected(
        {"conv_p": (256, 132, 1), "conv_out": (3, 256, 1)}
        | {f"blocks.{i}.{name}": (256, n, 1) for i in range(24) for name, n in inputs.items()},
        {"bn_out": 256} | {f"blocks.{i}.bn_{j}": 256 for i in range(24) for j in range(2)},
    )


def test_the_encoder_matches_numpy():
    encoder = scrambled(Encoder(16))
    linear, norm = plain_layers(encoder)
    x = clouds = np.random.default_rng(0).uniform(-1, 1, (2, 50, 3))
    for i in "123":
        x = norm("bn" + i, linear("conv" + i, x)).clip(0)
    x = norm("bn4", linear("conv4", x)).max(axis=1)
    for i in "12":
        x = norm("fc_bn" + i, linear("fc" + i, x)).clip(0)
    ours = encoder(torch.tensor(clouds).float()).detach()
    np.testing.assert_allclose(ours, linear("fc3", x), atol=1e-4)


def test_the_decoder_matches_numpy():
    decoder = scrambled(ScoreDecoder(4, 2, 8))
    linear, norm = plain_layers(decoder)
    points, latent, sigma = np.random.default_rng(0).normal(size=(9, 3)), [1, -2, 0.5, 3], 0.3
    condition = np.array([[*point, *latent, sigma] for point in points])
    x = linear("conv_p", condition)
    for block in ["blocks.0.", "blocks.1."]:
        inner = linear(block + "fc_0", norm(block + "bn_0", x).clip(0))
        x = x + linear(block + "fc_1", norm(block + "bn_1", inner).clip(0))
        x = x + linear(block + "fc_c", condition)
    ours = decoder(*(torch.tensor(np.array([a])).float() for a in (points, latent, sigma)))
    expected = linear("conv_out", norm("bn_out", x).clip(0))
    np.testing.assert_allclose(ours[0].detach(), expected, atol=1e-4)


def test_the_loss_on_a_one_point_shape_has_its_analytic_values():
    clouds = torch.ones(20000, 4, 3)

    def loss(decoder):
        return denoising_loss(lambda x: x[:, :1], decoder, clouds, torch.Generator().manual_seed(0))

    assert loss(lambda points, latent, _: latent - points) == pytest.approx(0, abs=1e-9)
    mean_sigma = np.geomspace(1, 0.01, 10).mean()
    assert loss(lambda points, *_: 0 * points) == pytest.approx(1.5 * mean_sigma, rel=0.03)


def test_the_network_frame_is_y_up_and_keeps_proportions():
    corners = np.array([[0, 0, 0], [200, 100, 400.0]]) + 1e6
    np.testing.assert_allclose(to_network_frame(corners), [[-0.5, -1, 0.25], [0.5, 1, -0.25]])


@pytest.mark.parametrize("prefix", ["", "module."])
def test_a_checkpoint_in_the_authors_layout_loads(tmp_path, prefix):
    encoder, decoder = scrambled(Encoder(256)), ScoreDecoder(256, 1, 8)
    checkpoint = {
        "enc": {prefix + key: value for key, value in encoder.state_dict().items()},
        "sn": decoder.state_dict(),
        "opt_enc": torch.optim.Adam(encoder.parameters()).state_dict(),
        "epoch": 1199,
    }
    torch.save(checkpoint, tmp_path / "chair.pt", _use_new_zipfile_serialization=False)
    torch.testing.assert_close(
        load_encoder(tmp_path / "chair.pt").state_dict(), encoder.state_dict(), rtol=0, atol=0
    )
    cloud = np.random.default_rng(0).normal(size=(50, 3))
    latent = encoder.eval()(torch.tensor(to_network_frame(cloud))[None]).detach()
    np.testing.assert_allclose(embed_clouds([cloud], tmp_path / "chair.pt"), latent, 1e-3, 1e-3)


@pytest.mark.parametrize(
    ("key", "value"),
    [
        ("bn2.running_var", None),
        ("bn2.num_batches_tracked", None),
        ("fc3.weight", None),
        ("fc1_m.weight", torch.zeros(256, 512)),
        ("conv1.weight", torch.zeros(128, 3)),
        ("conv1.bias", torch.full((128,), torch.nan)),
    ],
)
def test_a_wrong_key_is_named(tmp_path, key, value):
    weights = Encoder(8).state_dict() | {key: value}
    torch.save({"enc": {k: v for k, v in weights.items() if v is not None}}, tmp_path / "bad.pt")
    with pytest.raises(InputError, match=f"bad.pt.*{key}"):
        load_encoder(tmp_path / "bad.pt")


def test_files_that_are_not_checkpoints_are_refused(tmp_path, manifest):
    (tmp_path / "text.pt").write_text("<html>")
    torch.save({"net": {}}, tmp_path / "other.pt")
    torch.save({"enc": Encoder(8).state_dict(), "args": argparse.Namespace()}, tmp_path / "code.pt")
    torch.save({"enc": Encoder(8).state_dict(), "projection": torch.eye(8)}, tmp_path / "odd.pt")
    for name in ["text.pt", "other.pt", "code.pt", "odd.pt", "absent.pt"]:
        with pytest.raises(InputError, match=name):
            embed_library(manifest, tmp_path / name, 1)


def test_training_learns_to_denoise(tmp_path, manifest, capsys, monkeypatch):
    monkeypatch.setattr("hocsearch.shapegf.train.CALIBRATION_BATCHES", 2)
    clouds = next(batches(manifest, 24, 512, np.random.default_rng(1)))

    def loss(encoder, decoder):
        with torch.no_grad():
            return denoising_loss(encoder, decoder, clouds, torch.Generator().manual_seed(1))

    encoder, decoder = train(manifest, tmp_path / "encoder.pt", steps=100, **SMALL)
    assert "step 100/100" in capsys.readouterr().err
    standing_still = loss(encoder, lambda points, *_: 0 * points)
    assert loss(load_encoder(tmp_path / "encoder.pt"), decoder) < 0.8 * standing_still


def test_the_projection_is_a_half_whitened_pca(manifest):
    encoder = scrambled(Encoder(4)).eval()
    clouds = next(batches(manifest, 40, 32, np.random.default_rng(0)))
    encoder.projection = fit_projection(encoder, [clouds])
    with torch.no_grad():
        features, embeddings = encoder.pooled(clouds).numpy(), encoder.embed(clouds).numpy()
    deviations = np.linalg.svd(features - features.mean(axis=0))[1][:4] / np.sqrt(39)
    np.testing.assert_allclose(np.cov(embeddings.T), np.diag(deviations), atol=1e-3 * deviations[0])


def test_training_depends_on_the_seed_alone(tmp_path, manifest):
    for name, seed in [("a", 0), ("b", 0), ("c", 1)]:
        train(manifest, tmp_path / name, steps=1, **SMALL | {"seed": seed, "batch": 2})
    a, b, c = ((tmp_path / name).read_bytes() for name in "abc")
    assert a == b != c


def test_training_that_cannot_work_writes_nothing(tmp_path, manifest):
    for library, changes, message in [
        ({**manifest, "categories": {"bed": {"models": 0, "shards": []}}}, {}, "no models"),
        (manifest, {"learning_rate": 1e30}, "diverged"),
    ]:
        with pytest.raises(InputError, match=message):
            train(library, tmp_path / "encoder.pt", steps=5, **SMALL | changes)
    assert not list(tmp_path.iterdir())


def test_a_models_embedding_depends_on_nothing_else(manifest):
    for workers in [1, 3]:
        for category in embed_library(manifest, None, workers)["categories"].values():
            alone = [embed_clouds([cloud[::5]], None)[0] for cloud in library_clouds(category)]
            np.testing.assert_array_equal(read_embeddings(category["embeddings"]), alone)
            for name in category["embeddings"]:
                store.entry("embeddings", name).unlink()


def test_new_weights_give_new_embeddings_and_empty_categories_none(tmp_path, manifest):
    name, category = next(iter(manifest["categories"].items()))
    library = {"categories": {name: category, "empty": {"models": 0, "shards": []}}}
    for latent in [8, 12]:
        save_encoder(tmp_path / "encoder.pt", Encoder(latent))
        embedded = embed_library(library, tmp_path / "encoder.pt", 1)["categories"]
        assert read_embeddings(embedded[name]["embeddings"]).shape == (category["models"], latent)
        assert len(read_embeddings(embedded["empty"]["embeddings"])) == 0
    with pytest.raises(InputError, match="prepare the library again"):
        read_embeddings(["pruned.h5"])


def test_a_warm_call_imports_neither_torch_nor_numba(manifest):
    embed_library(manifest, None, 1)
    program = (
        "import json, sys\n"
        "from hocsearch.shapegf.embed import embed_library\n"
        "from hocsearch.tree.build import build_trees\n"
        "build_trees(embed_library(json.loads(sys.argv[1]), None, 2), 5, 0)\n"
        "print(*sys.modules)"
    )
    command = [sys.executable, "-c", program, json.dumps(manifest)]
    imported = subprocess.check_output(command, text=True).split()
    assert "h5py" in imported and not {"torch", "numba"} & set(imported)


def test_the_shipped_encoder_recognises_a_moved_scaled_and_noisy_model(manifest):
    assert SHIPPED_ENCODER.stat().st_size <= 2_000_000
    rng = np.random.default_rng(0)
    clouds = [cloud for each in manifest["categories"].values() for cloud in library_clouds(each)]
    scans = [
        (cloud[1::3] + rng.normal(0, 0.002 * np.ptp(cloud), cloud[1::3].shape)) * 1000 + 5000
        for cloud in clouds
    ]
    offsets = embed_clouds(scans, None)[:, None] - embed_clouds(clouds, None)
    assert np.linalg.norm(offsets, axis=2).argmin(axis=1).tolist() == list(range(len(clouds)))


def test_clouds_may_be_few_or_tiny_but_not_empty_or_infinite():
    assert embed_clouds([], None).shape == (0, 128)
    assert np.isfinite(embed_clouds([np.ones((1, 3))], None)).all()
    for cloud in [np.empty((0, 3)), np.full((4, 3), np.inf), np.ones((4, 2))]:
        with pytest.raises(InputError, match="cloud 1"):
            embed_clouds([np.eye(3), cloud], None)
