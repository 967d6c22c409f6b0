import json

import pytest

from hocsearch.errors import InputError
from hocsearch.library.categories import SYNSETS
from hocsearch.scan.classes import SCANNET200
from hocsearch.scan.labels import category_of, read_mapping

SHAPENET = set(SYNSETS.values())
MODELNET = {"bathtub", "chair", "desk", "dresser", "monitor", "night stand", "table", "toilet"}
SHIPPED = read_mapping(None)


@pytest.mark.parametrize(
    ("label", "shapenet", "modelnet"),
    [
        ("desk", "table", "desk"),
        ("nightstand", "cabinet", "night stand"),
        ("Night_Stand", "cabinet", "night stand"),
        ("stool", "chair", "chair"),
        ("sink", "bathtub", "bathtub"),
        ("toilet", "chair", "toilet"),
        ("television", "display", "monitor"),
        ("kitchen cabinets", "cabinet", "dresser"),
        ("trashbin", "trash bin", None),
        ("03001627", "chair", "chair"),
        ("mug", "mug", None),
        ("otherfurniture", None, None),
    ],
)
def test_one_mapping_serves_both_libraries(label, shapenet, modelnet):
    assert category_of(label, SHAPENET, SHIPPED) == shapenet
    assert category_of(label, MODELNET, SHIPPED) == modelnet


def test_a_category_named_like_the_label_wins_unless_it_is_structure():
    assert category_of("office chair", {"chair", "office chair"}, SHIPPED) == "office chair"
    assert category_of("wall", {"wall"}, SHIPPED) is None


def test_a_users_file_adds_overrides_and_switches_off(tmp_path):
    (tmp_path / "mine.yaml").write_text("Desk: [table]\nchair: []\nthrone: [03001627]\n")
    mapping = read_mapping(tmp_path / "mine.yaml")
    found = [category_of(label, MODELNET, mapping) for label in ("desk", "chair", "throne", "tv")]
    assert found == ["table", None, "chair", "monitor"]


@pytest.mark.parametrize("text", ["- desk", "desk: table", "desk: [", "desk: [[table]]"])
def test_a_malformed_mapping_is_refused(tmp_path, text):
    (tmp_path / "mine.yaml").write_text(text)
    with pytest.raises(InputError, match=r"mine\.yaml"):
        read_mapping(tmp_path / "mine.yaml")


def test_every_validation_synset_is_reached_by_a_scannet_label(real_data):
    used = json.loads((real_data / "scan2cad-meta/cad_appearances.json").read_text())
    scenes = (real_data / "scan2cad-meta/scannetv2_val.txt").read_text().split()
    categories = {SYNSETS[model[:8]] for scene in scenes for model in used[scene]}
    assert len(categories) == 27
    assert categories <= {category_of(name, SHAPENET, SHIPPED) for name in [*SCANNET200, "faucet"]}


@pytest.mark.parametrize(
    ("label", "folders", "found"),
    [
        ("Chair", ["chairs", "office chairs"], "chairs"),
        ("sofa", ["couches", "tables"], "couches"),
        ("shelf", ["book shelves"], "book shelves"),
        ("trash can", ["dustbins"], "dustbins"),
        ("boxes", ["box"], "box"),
        ("chair", ["dining chairs", "armchairs"], "chair"),
        ("gaming chair", ["chair"], "chair"),
        ("toilet seat", ["chair", "toilet"], None),
        ("table", ["table lamps"], None),
        ("gizmo", ["uncategorized"], "uncategorized"),
        ("wall", ["uncategorized"], None),
        ("gizmo", ["chair", "uncategorized"], None),
    ],
)
def test_plurals_synonyms_and_sorts(label, folders, found):
    assert category_of(label, folders, SHIPPED) == found
