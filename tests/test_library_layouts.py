"""Libraries as users have them: zips, tables, catalogues, and any unit, up axis and heading."""

import shutil
import zipfile

import numpy as np
import pytest
import trimesh
from fuzzing import FUZZ_ROUNDS, mutated
from PIL import Image

from hocsearch import store
from hocsearch.errors import InputError
from hocsearch.generate.furniture import make_piece
from hocsearch.geometry.transforms import affine, transform, upright_from, yaw_rotation
from hocsearch.library.appearance import read_parts
from hocsearch.library.axes import with_up_axes
from hocsearch.library.catalog import fingerprint, list_models
from hocsearch.library.model import prepare_model
from hocsearch.library.prepare import prepare_library
from hocsearch.library.read import read_mesh
from hocsearch.library.scale import with_scale
from hocsearch.library.shards import open_shard
from hocsearch.library.sheet import draw_sheet

SEED = 5  # not that of the furniture from which the up axis was learnt


def save(path, category="chair", index=0, up="z", unit=1.0, degrees=0.0):
    """A generated piece, and its true size in metres."""
    piece = make_piece(SEED, category, index)
    move = upright_from(up).T @ affine(yaw_rotation(np.radians(degrees)) / unit)
    path.parent.mkdir(parents=True, exist_ok=True)
    trimesh.Trimesh(transform(move, piece.mesh.vertices), piece.mesh.faces).export(path)
    return piece.size


def touch(folder, *names):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(name, "utf-8")
    return folder


def categories(folder):
    return {entry.path: entry.category for entry in list_models(folder, None)}


def shard_of(manifest, category):
    return open_shard(store.entry("shards", manifest["categories"][category]["shards"][0]))


def up_axes(folder, up="auto"):
    return [entry.up for entry in with_up_axes(folder, list_models(folder, None), up, 1)[0]]


def test_a_new_category_with_millimetres_and_an_unsupported_file(tmp_path):
    library = touch(tmp_path / "library", "Perches/e.fbx")
    for index, name in enumerate(["a.obj", "b.obj", "c.glb", "d.obj"]):
        save(library / "Perches" / name, index=index % 3, up="y", unit=0.001 if index == 3 else 1)
    for folder in (library / "Perches", library):
        folder.chmod(0o555)
    before = sorted(library.rglob("*"))
    manifest = with_scale(prepare_library(library, "auto", None, 1), "auto", "auto")
    assert sorted(library.rglob("*")) == before
    assert [reject["model"] for reject in manifest["rejects"]] == ["Perches/e.fbx"]
    shard = shard_of(manifest, "perches")
    np.testing.assert_allclose(shard.size[3], 1000 * shard.size[0], rtol=1e-6)
    assert shard.shape[0] == shard.shape[3] and len(set(shard.shape)) == 3

    draw_sheet(manifest, tmp_path / "sheet.png")
    red, _, blue = np.array(Image.open(tmp_path / "sheet.png")).astype(int).transpose(2, 0, 1)
    painted = (blue > red + 30).any(axis=0)
    assert np.count_nonzero(np.diff(painted)) == 2 * 4  # four models side by side
    assert (red > blue + 80).any()  # and the reject


@pytest.mark.parametrize("inner", ["models/model_normalized.obj", "model.obj"], ids=["v2", "v1"])
def test_shapenet_reads_the_same_zipped_or_not(tmp_path, inner):
    plain, zipped, name = tmp_path / "ShapeNet", tmp_path / "zips", f"03001627/a/{inner}"
    save(plain / name, up="y")
    shutil.make_archive(zipped / "03001627", "zip", plain, "03001627")
    whole = shutil.make_archive(plain, "zip", tmp_path, "ShapeNet")
    (zipped / "03001627.csv").write_text("fullId,name\n3dw.a,Throne\n")
    (zipped / "04379243.zip").write_bytes((zipped / "03001627.zip").read_bytes()[:-30])
    for library in (zipped, tmp_path / whole):
        manifest = prepare_library(library, "auto", None, 1)
        assert shard_of(manifest, "chair").names == [name]
        np.testing.assert_array_equal(read_mesh(library / name)[0], read_mesh(plain / name)[0])
    assert "04379243.zip" in list_models(zipped, None)[1].problem


def test_a_sweet_home_catalogue_gives_kind_turn_and_size(tmp_path):
    save(tmp_path / "a.obj", unit=0.1)
    catalogue = (
        "name#7=Caf\\u00e9 armchair with cushion\r\nmodel#7=/x/a.obj\r\n"
        "width#7=50\r\ndepth#7=60\r\nheight#7=90\r\nmodelRotation#7=1 0 0 0 0 1 0 -1 0\r\n"
    )
    library = touch(tmp_path / "library", "notes.txt")
    with zipfile.ZipFile(library / "Mine.sh3f", "w") as archive:
        archive.writestr("PluginFurnitureCatalog.properties", catalogue)
        archive.writestr("x/a.obj", "mtllib a.mtl\nusemtl m\n" + (tmp_path / "a.obj").read_text())
        archive.writestr("x/a.mtl", "newmtl m\nKd 0 0 1\n")
    manifest = with_scale(prepare_library(library, "auto", None, 1), "fixed", "cm")
    shard, metres = shard_of(manifest, "chair"), manifest["categories"]["chair"]["scale"]["metres"]
    assert (shard.size * metres).tolist() == [[0.5, 0.6, 0.9]]
    assert shard.unit_from_file[0, 2, :2].tolist() == [0, 0] and shard.unit_from_file[0, 2, 2] > 0
    assert read_parts(library, shard.names[0])[0].color.tolist() == [0, 0, 1, 1]

    whole, rng = (library / "Mine.sh3f").read_bytes(), np.random.default_rng(0)
    for number in range(FUZZ_ROUNDS // 2):
        damaged = touch(tmp_path / str(number), "b.obj")
        (damaged / "Mine.sh3f").write_bytes(whole[:-300] + mutated(whole[-300:], rng))
        assert "b.obj" in categories(damaged)


def test_a_gltf_changes_with_its_buffers(tmp_path):
    library = touch(tmp_path / "library", "notes.txt")
    trimesh.creation.box().export(library / "a.gltf")
    before = fingerprint(list_models(library, None)), prepare_library(library, "y", None, 1)
    buffer = max(library.glob("*.bin"), key=lambda path: path.name)
    buffer.write_bytes((np.frombuffer(buffer.read_bytes(), "<f4") * 2).tobytes())
    assert fingerprint(list_models(library, None)) != before[0]
    assert shard_of(prepare_library(library, "y", None, 1), "uncategorized").size.max() == 2
    buffer.unlink()
    assert buffer.name in list_models(library, None)[0].problem


MODELS = "a/Oak Chair.obj", "b/st\u00fchl.glb", "b/table.stl"
TABLE = "file,category\na/Oak Chair.obj,chair\nb/st\u00fchl.glb,chair\nb/table.stl,side table\n"
TABLES = {
    "plain": TABLE,
    "excel": "\ufeff" + TABLE.replace(",", ";").replace("\n", "\r\n") + ";\r\n",
    "tabs and capitals": TABLE.replace(",", "\t").upper(),
    "windows paths": TABLE.replace("a/", "C:\\My\\a\\").replace("b/", ".\\b\\"),
    "bare names": "Oak Chair,Chair\nstu\u0308hl,Chair\ntable,Side_Table\n",
    "titled": "Our stock\n\nPrice;Class;Model\n1,5;chair;Oak Chair.obj\n"
    '2;chair;"st\u00fchl.glb"\n3; side table ;table.stl\n',
}


@pytest.mark.parametrize("form", TABLES)
def test_categories_from_a_table(tmp_path, form):
    (touch(tmp_path, *MODELS) / "Stock.CSV").write_bytes(TABLES[form].encode())
    (tmp_path / "prices.csv").write_text("file,price\ntable.stl,low\n")
    assert categories(tmp_path) == dict(zip(MODELS, ["chair", "chair", "side table"], strict=True))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (TABLE + "table.stl,desk\n", "row 5 contradicts"),
        ("file,category\nx.obj,chair\n", "names none of the models"),
        ("file,a,b\ntable.stl,x,y\n", "no column headed category"),
        ("file,up\ntable.stl,top\n", "row 2: 'top' is no up axis"),
        ("file,category\nsame.obj,chair\n", "Give its whole path"),
        (TABLE.encode("cp1252"), "CSV UTF-8"),
    ],
)
def test_a_faulty_table_names_its_cause(tmp_path, text, message):
    touch(tmp_path, *MODELS, "a/same.obj", "b/same.obj")
    (tmp_path / "categories.csv").write_bytes(text if isinstance(text, bytes) else text.encode())
    with pytest.raises(InputError, match=rf"categories\.csv.*{message}"):
        list_models(tmp_path, None)


def test_a_damaged_table_gives_a_catalog_or_a_message(tmp_path):
    path, rng = touch(tmp_path, *MODELS) / "categories.csv", np.random.default_rng(0)
    for _ in range(FUZZ_ROUNDS):
        path.write_bytes(mutated(TABLES["titled"].encode(), rng))
        try:
            assert tuple(categories(tmp_path)) == MODELS
        except InputError as error:
            assert path.name in str(error)


def test_what_a_table_leaves_unmatched_is_reported(tmp_path):
    for name in "ad":
        save(tmp_path / f"{name}.obj", up="y")
    (touch(tmp_path, "b.obj", "e.stl") / "t.csv").write_text("file,class\na,bed\nc.obj,bed\n")
    *notes, rejects = prepare_library(tmp_path, "auto", None, 1)["notes"]
    text = " ".join(notes)  # It says nothing of the two broken files.
    assert "name no model, such as 'c.obj'" in text and "no category, such as d.obj" in text
    assert "Read 2 OBJ models with Y up" in text and "STL" not in text and "b.obj" in rejects


@pytest.mark.parametrize("pattern", ["{}.glb", "Models/{}.glb", "B07{}X/scene.glb"])
def test_folders_that_are_no_categories(tmp_path, pattern):
    touch(tmp_path, *map(pattern.format, range(12)))
    assert set(categories(tmp_path).values()) == {"uncategorized"}


@pytest.mark.parametrize(
    ("suffix", "up"), [("obj", "z"), ("stl", "y"), ("ply", "-x"), ("glb", "z"), ("off", "z")]
)
def test_the_up_axis_comes_from_the_shapes(tmp_path, suffix, up):
    for index, category in enumerate(["chair", "table", "sofa"]):
        save(tmp_path / f"{index}.{suffix}", category, up=up, degrees=20 * index)
    assert up_axes(tmp_path) == [up] * 3
    assert up_axes(tmp_path, "-y") == ["-y"] * 3


@pytest.mark.parametrize("pattern", ["{category}/{index}.obj", "{category}{index}.obj"])
def test_a_library_that_mixes_up_axes(tmp_path, pattern):
    for category, up in (("chair", "z"), ("table", "y")):
        for index in range(3):
            save(tmp_path / pattern.format(category=category, index=index), category, index, up)
    assert up_axes(tmp_path) == [*"zzzyyy"]


def test_a_few_models_with_the_other_axis_up_are_noticed(tmp_path):
    ups = [*"zz", *"y" * 12]
    for index, up in enumerate(ups):
        save(tmp_path / f"{index:02}.obj", ["chair", "table"][index % 2], index, up)
    assert up_axes(tmp_path) == ups


def test_models_that_all_lie_along_x_are_not_taken_for_a_mix_of_y_and_z(tmp_path):
    for index in range(16):
        category = ["chair", "table", "sofa", "bed"][index % 4]
        save(tmp_path / f"{index}.obj", category, index, "-x", degrees=90 * (index // 4))
    assert up_axes(tmp_path) == ["-x"] * 16


def test_an_up_axis_that_stays_open_stops_the_run(tmp_path):
    for index, up in enumerate("yz"):
        save(tmp_path / f"chair{index}.obj", up=up)
    for index in range(2):
        trimesh.creation.box((1, 2, 3 + index)).export(tmp_path / f"crate{index}.obj")
    with pytest.raises(InputError, match=r"some have Y up and some Z.*library\.up"):
        up_axes(tmp_path)
    (tmp_path / "axes.csv").write_text("file;Up axis\ncrate0;+X\ncrate1;z\n")
    assert up_axes(tmp_path) == [*"yzxz"]

    for index, up in enumerate(["x", "-x"]):
        save(tmp_path / f"odd/chair{index}.obj", up=up)
    with pytest.raises(InputError, match=r"Cannot tell which way is up.*library\.up"):
        up_axes(tmp_path / "odd")


def test_one_more_model_rebuilds_only_its_shard(tmp_path):
    for index, category in enumerate(["chair", "table", "sofa"]):
        save(tmp_path / f"{category}/{index}.obj", category)
    before = prepare_library(tmp_path, "auto", None, 1)["categories"]
    save(tmp_path / "sofa/new.obj", "sofa", 1)
    after = prepare_library(tmp_path, "auto", None, 1)["categories"]
    assert [name for name in after if after[name] != before[name]] == ["sofa"]


@pytest.mark.parametrize("category", ["chair", "table", "sofa", "display"])
@pytest.mark.parametrize("degrees", [0, 30, -44])
def test_a_model_stored_turned_gets_its_own_axes(tmp_path, category, degrees):
    size = save(tmp_path / "a.ply", category, 1, up="y", degrees=degrees)
    shard = prepare_model(tmp_path, "a.ply", "y")
    np.testing.assert_allclose(shard.size[0], size, rtol=2e-3)
    unit = transform(shard.unit_from_file[0], read_mesh(tmp_path / "a.ply").vertices)
    np.testing.assert_allclose([unit.min(axis=0), -unit.max(axis=0)], -0.5, atol=1e-6)


def scaled(folder, units, scale="auto", unit="auto", suffix="glb"):
    for index, each in enumerate(units):
        if each == "unit box":
            each = make_piece(SEED, "chair", index).size.max()
        save(folder / f"chair/{index}.{suffix}", "chair", index, "y", each)
    manifest = with_scale(prepare_library(folder, "y", None, 1), scale, unit)
    return manifest["scale"], manifest["categories"]["chair"].get("scale"), manifest["notes"][-1]


def test_auto_keeps_true_size_for_gltf_in_metres_and_flags_outliers(tmp_path):
    mode, scale, note = scaled(tmp_path, [1, 1, 0.001])
    assert (mode, scale["metres"], scale["unsized"]) == ("fixed", 1, ["chair/2.glb"])
    assert "chair/2.glb" in note


@pytest.mark.parametrize(
    ("units", "suffix", "why"),
    [
        (["unit box"] * 2, "glb", "normalised"),
        ([0.01], "glb", "not plausible"),
        ([1], "obj", "fixed"),
    ],
)
def test_auto_stretches_other_libraries(tmp_path, units, suffix, why):
    mode, scale, note = scaled(tmp_path, units, suffix=suffix)
    assert (mode, scale) == ("free", None) and why in note


def test_a_fixed_scale_needs_a_known_unit(tmp_path):
    assert scaled(tmp_path / "a", [0.001], "fixed")[1]["metres"] == 0.001
    open_unit = make_piece(SEED, "chair", 0).size.max() / 58  # 58 cm or 58 inches
    with pytest.raises(InputError, match=r"library\.unit"):
        scaled(tmp_path / "b", [open_unit], "fixed")
    assert scaled(tmp_path / "b", [open_unit], "fixed", "in")[1]["metres"] == 0.0254
    with pytest.raises(InputError, match="normalised to one size"):
        scaled(tmp_path / "c", ["unit box"] * 2, "fixed")
    assert scaled(tmp_path / "b", [open_unit], "uniform")[1]["metres"] is None
