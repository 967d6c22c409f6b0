"""Our retrieval system, and `hocsearch retrieve`."""

import shutil
from itertools import product

import numpy as np
import pytest
import trimesh
from scipy.spatial.transform import Rotation
from typer.testing import CliRunner

import hocsearch
from hocsearch import lookup
from hocsearch.cli import app
from hocsearch.errors import InputError
from hocsearch.generate.dice import Dice
from hocsearch.generate.furniture import make_piece
from hocsearch.generate.glimpse import glimpse
from hocsearch.geometry.mesh import Mesh, sample_surface
from hocsearch.geometry.transforms import upright_from, yaw_rotation
from hocsearch.objects.clouds import Shape, squared_up
from hocsearch.retrieval import lessons
from hocsearch.retrieval.discriminant import Discriminant
from hocsearch.retrieval.gallery import Gallery
from hocsearch.retrieval.looks import looks_of
from hocsearch.retrieval.recogniser import Recogniser
from hocsearch.retrieval.systems import ours
from hocsearch.retrieval.traits import symmetries, traits_of
from hocsearch.retrieval.types import Query, Task
from hocsearch.search.naming import Fitter, narrowed, true_sizes

CLASSES, EACH = ("chair", "sofa", "table"), 4
UPRIGHT = {"library.up": "z"}


def write(path, vertices, faces=None):
    path.parent.mkdir(exist_ok=True)
    cloud = faces is None
    (trimesh.PointCloud(vertices) if cloud else trimesh.Trimesh(vertices, faces)).export(path)
    return path


def open_library(folder):
    return hocsearch.open_library(folder, settings=UPRIGHT, threads=1)


@pytest.fixture(scope="module")
def library(tmp_path_factory):
    """Its files are in inches."""
    folder = tmp_path_factory.mktemp("library")
    for category in CLASSES:
        for n in range(EACH):
            vertices, faces = make_piece(0, category, n).mesh
            write(folder / category / f"{category}{n}.off", vertices / 0.0254, faces)
    return open_library(folder)


@pytest.fixture(scope="module")
def scan():
    return glimpse(make_piece(0, "chair", 1).mesh, Dice("scan"))


def partial(category, number, seed):
    """Points on the upper four fifths of a piece, with 5 mm of noise, turned and moved."""
    rng = np.random.default_rng(number)
    points = sample_surface(make_piece(seed, category, number).mesh, 6000, rng)
    points = points[points[:, 2] > np.quantile(points[:, 2], 0.05)]
    return points @ yaw_rotation(rng.uniform(0, 7)) + rng.normal(9, 0.005, points.shape)


def test_sizes_are_the_librarys_own_once_its_unit_is_told(library):
    sizes, doubt = true_sizes((gallery := Gallery(library._manifest)).library, gallery.categories)
    for name, size in zip(gallery.ids, sizes, strict=True):
        piece = make_piece(0, name.partition("/")[0], int(name[-5]))
        assert size == pytest.approx(np.ptp(piece.mesh.vertices, axis=0), rel=1e-3)
    assert not doubt.any()


def test_the_fit_alone_finds_the_model_that_was_scanned_and_minds_its_size(library):
    fitter = Fitter((gallery := Gallery(library._manifest)).library, gallery.categories)
    for category in CLASSES:
        fit = fitter.fit(squared_up(partial(category, 2, seed=0)), np.arange(len(gallery)))
        costs = fitter.costs(fit, 1.0)
        assert gallery.ids[costs.argmin()] == f"{category}/{category}2.off"
        assert fitter.costs(fit, 2.54).min() > costs.min() + 3


def test_the_search_keeps_the_likely_kinds_and_categories_that_are_no_kind(library):
    listing = dict(library._manifest["categories"])
    listing["living room"] = listing.pop("sofa")
    gallery = Gallery(library._manifest | {"categories": listing})
    for category in ("chair", "table"):
        pool = narrowed(gallery.library, gallery.pool, partial(category, 2, seed=0))
        assert {pool.categories[model] for model in pool.allowed} == {category, "living room"}


def test_the_heading_follows_the_sides_where_the_tightest_box_would_not():
    rng = np.random.default_rng(0)
    sides = np.vstack([rng.random((900, 3)) * (1, 0, 1), rng.random((900, 3)) * (0, 1, 1)])
    shape = squared_up(rng.permutation(sides) @ yaw_rotation(0.5))
    assert shape.size == pytest.approx([1, 1, 1], abs=0.04)


def test_the_discriminant_ignores_a_noisy_direction():
    rng, labels = np.random.default_rng(0), np.arange(400) % 2
    points = rng.normal(size=(400, 40)) * 0.1
    points[:, :2] += rng.normal(size=(400, 1)) * 2 + labels[:, None] * (1, 0)
    assert np.mean(Discriminant.taught(points, labels).scores(points).argmax(1) == labels) > 0.97


def test_a_turned_or_mirrored_object_has_one_of_the_eight_symmetric_traits():
    points, size = squared_up(partial("chair", 0, seed=0))
    known, found = np.array(symmetries(traits_of(Shape(points, size))[None])), set()
    for axes, x, y in product(([0, 1, 2], [1, 0, 2]), (1, -1), (1, -1)):
        traits = traits_of(Shape(points[:, axes] * (x, y, 1), size[axes]))
        errors = np.abs(known - traits).reshape(8, -1).max(axis=1)
        assert errors.min() < 1e-3
        found.add(errors.argmin())
    assert len(found) == 8


def test_a_lid_is_level_and_hides_what_is_below_it():
    points = np.random.default_rng(0).uniform(-0.5, 0.5, (4000, 3)) * (1, 1, 0) + (0, 0, 0.5)
    traits = traits_of(Shape(points / np.sqrt(3), np.ones(3)))
    level, from_above, from_below = (traits[..., channel] for channel in (2, 11, 12))
    assert np.square(level[..., -1]).sum() > 0.8 * np.square(traits[..., :9]).sum()
    assert from_above.min() == from_above.max() > 0 and not from_below[..., :-1].any()


def test_size_tells_like_shapes_apart_only_when_it_is_known():
    traits = np.array([traits_of(squared_up(partial("table", 0, seed=0)))] * 2)
    recogniser = Recogniser.taught(traits, np.array([[1, 0.5, 0.4], [2, 1, 0.8]]), np.arange(2))
    assert recogniser.scores(traits[0], np.array([0.5, 1.1, 0.4])).argmax() == 0
    assert recogniser.scores(traits[0], np.array([0.9, 2.2, 0.7])).argmax() == 1
    assert recogniser.scores(traits[0], None) == pytest.approx([0, 0], abs=1e-3)


def test_imitated_scans_alone_teach_categories_and_stances_on_any_threads(library, monkeypatch):
    retriever = ours.Retriever(Gallery(library._manifest), 1)
    by_traits, by_looks, stances = retriever.lessons
    hits = []
    for number, name in enumerate(CLASSES * EACH):
        upright = partial(name, number, seed=5)
        traits, fallen = (traits_of(squared_up(p)) for p in (upright, upright[:, ::-1]))
        verdicts = by_traits.scores(traits, None), by_looks.scores(looks_of(squared_up(upright)))
        toppled = [stances.scores(each, None)[1] for each in (traits, fallen)]
        hits.append([*(CLASSES[each.argmax()] == name for each in verdicts), np.argmax(toppled)])
    assert np.mean(hits, axis=0).min() > 0.8
    monkeypatch.setattr(lessons, "LEAST_SCANS", 1)
    one, two = (lessons._learnt(retriever.gallery, retriever.fitter.sizes, n) for n in (1, 2))
    assert np.array_equal(one.by_traits.weights, two.by_traits.weights)


def test_ours_ranks_other_furniture_by_category_with_no_labelled_scans(library):
    ranker = ours.build(Task(gallery := Gallery(library._manifest)))
    hits = []
    for number, category in enumerate(CLASSES * 4):
        cloud = Mesh(partial(category, number, seed=5), np.zeros((0, 3), int))
        models, distances = ranker(Query("cloud", cloud))
        hits.append({gallery.categories[model] for model in models[:EACH]} == {category})
        assert sorted(models) == list(range(len(gallery))) and (np.diff(distances) >= 0).all()
    assert np.mean(hits) > 0.8


@pytest.mark.parametrize(
    ("name", "up", "unit", "cloud"),
    [
        ("a.ply", "z", 1, False),
        ("a.ply", "y", 1000, True),
        ("a.obj", "z", 100, False),
        ("a.glb", "y", 1, False),
        ("a.STL", "-x", 1000, False),
    ],
)
def test_a_file_gives_the_same_model_however_it_was_saved(
    library, scan, tmp_path, name, up, unit, cloud
):
    vertices = (scan.vertices @ upright_from(up)[:3, :3] + 40) * unit
    found = hocsearch.retrieve(
        write(tmp_path / name, vertices, None if cloud else scan.faces), library
    )
    assert found.models[0] == "chair/chair1.off" and found.categories["chair"] > 0.9
    assert f"up is {up} " in found.notes[0]
    assert f"in { {1: 'm', 100: 'cm', 1000: 'mm'}[unit] }," in found.notes[1]


def test_a_tilted_cloud_with_holes_and_strays_is_stood_up(library, scan):
    points = np.vstack([scan.vertices, np.full((5, 3), np.nan), scan.vertices[::40] / 9 + 2])
    found = hocsearch.retrieve(points @ Rotation.random(random_state=1).as_matrix(), library)
    assert found.models[0] == "chair/chair1.off"


def test_stated_axes_and_units_are_obeyed(library, scan):
    stated = {"scan.up": "-z", "scan.units": "ft"}
    found = hocsearch.retrieve(scan.vertices * (1, -1, -1) / 0.3048, library, settings=stated)
    assert found.distances == pytest.approx(
        hocsearch.retrieve(scan.vertices, library).distances, abs=0.03
    )
    assert len(found.notes) == 1


def test_a_ball_has_no_up(library):
    with pytest.raises(InputError, match=r"up may be .* Set scan.up"):
        hocsearch.retrieve(trimesh.creation.icosphere(4).vertices, library)


def test_the_command_uses_the_stored_index(library, scan, tmp_path, monkeypatch):
    path = write(tmp_path / "scan.ply", *scan)
    first = hocsearch.retrieve(path, library, threads=2)
    monkeypatch.delattr(lessons, "as_scanned")
    lookup._index.cache_clear()
    options = [
        "--library",
        str(library.folder),
        "--set",
        "library.up=z",
        "--top",
        "3",
        "--cores",
        "1",
    ]
    result = CliRunner().invoke(app, ["retrieve", str(path), *options])
    assert "stretched" in library.notes[-1] and "stretched" not in result.stderr
    lines = result.stdout.splitlines()
    assert lines == [f"{first.models[n]}\t{first.distances[n]:.4f}" for n in range(3)]


def test_a_flat_folder_is_ranked_by_shape(library, scan, tmp_path):
    for path in library.folder.glob("*/*1.off"):
        shutil.copy(path, tmp_path)
    found = hocsearch.retrieve(scan.vertices, open_library(tmp_path), settings={"scan.up": "z"})
    assert found.models[0] == "chair1.off" and found.distances[0] < found.distances[1] - 0.05


PLY = "ply\nformat ascii 1.0\nelement vertex {}\n" + "".join(f"property float {a}\n" for a in "xyz")


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("a.obj", "", "empty"),
        ("a.ply", PLY.format(0) + "end_header\n", "no vertices"),
        ("a.ply", PLY.format(2) + "end_header\n0 0 0\nnan 0 1\n", "empty"),
        ("a.off", "OFF\n0 0 0\n", "empty"),
        ("a.ply", "", "a.ply"),
        ("a.fbx", "", "formats"),
    ],
)
def test_an_unusable_object_is_refused_before_the_library_is_read(tmp_path, name, text, message):
    (tmp_path / name).write_text(text)
    arguments = ["retrieve", str(tmp_path / name), "--library", str(tmp_path / "absent")]
    with pytest.raises(InputError, match=message):
        CliRunner().invoke(app, arguments, catch_exceptions=False)
