"""The pages, on a planted scene and in a real browser."""

import base64
import io
import json
import shutil
from dataclasses import replace
from types import SimpleNamespace

import harness
import numpy as np
import pytest
import trimesh
from PIL import Image
from scipy.spatial import cKDTree

from hocsearch.alignments import Alignment, Alternative, SceneAlignments
from hocsearch.geometry.boxes import Box
from hocsearch.geometry.mesh import Mesh
from hocsearch.geometry.transforms import affine, look_at, transform, upright_from, yaw_rotation
from hocsearch.library.prepare import prepare_library
from hocsearch.metrics.report import evaluate
from hocsearch.objects.types import Cameras, SceneTargets, Target
from hocsearch.review.frames import Photographer
from hocsearch.review.index import write_index
from hocsearch.review.meshes import decimate, scenery_of, within_budget
from hocsearch.review.page import write_page
from hocsearch.scan.annotations import Annotation
from hocsearch.scan.types import Frames, Photo, Scan
from hocsearch.scene.overrides import place_of, read_decisions

MARKUP = """</script><img src=x onerror="document.title='run'"><b>{{ 7 * 7 }}&amp;"""
MODELS = ["chair/plain.off", "chair/<b>tall & 'thin'.off"]
FILE_FROM_SCAN = affine(upright_from("y")[:3, :3].T * 100)
INTRINSICS = np.array([300.0, 300.0, 159.5, 119.5])
SIZE = np.array([0.5, 0.7, 0.9])
ORPHAN = {"center": [9.0, 9.0, 9.0], "size": [1.0, 1.0, 1.0], "reject": True, "note": MARKUP}


def seat(height):
    """A seat with a back, in the box from (0, 0, 0) to (1, 1, 1)."""
    bounds = [[[0, 0, 0], [1, 0.8, height]], [[0, 0.8, 0], [1, 1, 1]]]
    joined = trimesh.util.concatenate([trimesh.creation.box(bounds=part) for part in bounds])
    return Mesh(np.array(joined.vertices), np.array(joined.faces))


def standing(x, turns=0):  # scan_from_model of a seat
    box = Box(np.array([x, 0, SIZE[2] / 2]), yaw_rotation(0.3), SIZE).quarter_turned(turns)
    return box.matrix @ affine(np.eye(3), -0.5)


def box_of(matrix):
    return Box.from_matrix(matrix @ affine(np.eye(3), 0.5))


def annotations(shift):
    """One seat nearly as found, one turned round, and one that was missed."""
    matrices = FILE_FROM_SCAN @ [standing(shift), standing(-1.0, 2), standing(-2.5)]
    return [Annotation("chair", "", MODELS[0], matrix, box_of(matrix), 1) for matrix in matrices]


def pixels(url):
    stream = io.BytesIO(base64.b64decode(url.partition(",")[2]))
    return np.array(Image.open(stream).convert("RGBA"), int)


@pytest.fixture(scope="module")
def scene(tmp_path_factory):
    """Four seats in a row, in a scan whose file has centimetres, Y up and a far origin."""
    library = tmp_path_factory.mktemp("library")
    (library / "chair").mkdir()
    for name, height in zip(MODELS, (0.5, 0.7), strict=True):
        trimesh.Trimesh(*seat(height)).export(library / name)
    floor = trimesh.creation.box(bounds=[[-3, -2, -0.01], [3, 2, 0]]).subdivide_to_size(0.3)
    parts, targets, objects = [floor], [], []
    for n, x in enumerate([0.0, -1.0, 1.0, 2.0]):
        start = sum(len(part.vertices) for part in parts)
        parts.append(trimesh.Trimesh(*seat(0.5)).apply_transform(standing(x)))
        box, own = box_of(standing(x)), start + np.arange(len(parts[-1].vertices))
        pose = np.linalg.inv(look_at(box.center + [0, -2, 1], box.center))
        cameras = Cameras(pose[None], INTRINSICS[None], (240, 320), None)
        id = [MARKUP, "1", "2", "3"][n]
        targets.append(Target(id, MARKUP, "chair", box, True, False, own, 0.0, None, cameras))
        matrix = (FILE_FROM_SCAN @ standing(x)).tolist()
        found = Alignment(id, "chair", "ok", None, MARKUP, MODELS[0], matrix, 0.1)
        others = [Alternative(MODELS[1], matrix, 0.2)]
        objects.append(replace(found, alternatives=others, confidence=[0.9, 0.3, 0.6, 0.1][n]))
    objects[3] = replace(objects[3], status="no_match", model=None, scan_from_model=None)
    lost = Alignment("lost", None, "failed", MARKUP)
    whole = trimesh.util.concatenate(parts)
    mesh = Mesh(np.array(whole.vertices, np.float32), np.array(whole.faces))
    return SimpleNamespace(
        scan=Scan(MARKUP, mesh, None, np.empty(0), {}, FILE_FROM_SCAN),
        targets=SceneTargets([*targets, lost], True),
        result=SceneAlignments(MARKUP, [*objects, lost], "virtual", {MARKUP: 2}, [MARKUP]),
        library=library,
        manifest=prepare_library(library, "z", None, 1),
    )


def write(path, scene, result, overrides=None, truth=None, threads=1):
    scan, targets, manifest = scene.scan, scene.targets, scene.manifest
    write_page(path, scan, None, targets, result, manifest, overrides, truth, threads)
    return path.as_uri()


@pytest.fixture(scope="module")
def browser():
    if not shutil.which("chromium"):
        pytest.skip("Chromium is not installed")
    from review import chromium

    with chromium() as opened:
        yield opened


@pytest.fixture
def page(browser):
    """A tab that must neither complain nor reach beyond the disk."""
    tab, complaints = browser.new_page(viewport={"width": 1000, "height": 600}), []
    tab.set_default_timeout(120_000)
    tab.on("console", lambda message: message.type == "error" and complaints.append(message.text))
    tab.on("pageerror", complaints.append)
    tab.on("request", lambda sent: sent.url.startswith("file:") or complaints.append(sent.url))
    yield tab
    assert not tab.locator("b, img[src=x]").count() and not complaints
    tab.close()


def press(page, keys):
    for key in keys:
        page.keyboard.press(key)


def saved(page, scene, path):
    with page.expect_download() as download:
        page.click("#save")
    assert download.value.suggested_filename == "overrides.json"
    download.value.save_as(path)
    return read_decisions(path, scene.scan, scene.targets)


def view(page):
    page.evaluate("new Promise(requestAnimationFrame)")
    shot = page.screenshot(clip={"x": 0, "y": 200, "width": 430, "height": 250})
    return np.array(Image.open(io.BytesIO(shot)).convert("RGB"), int)


def test_the_page_shows_the_scene_and_keeps_text_as_text(page, scene, tmp_path):
    page.goto(write(tmp_path / "report.html", scene, scene.result, truth=annotations(0.05)))
    page.wait_for_selector("[data-drawn]")
    ids = page.locator(".card").evaluate_all("cards => cards.map(card => card.dataset.id)")
    assert ids == ["lost", "3", "1", "2", MARKUP]
    assert page.inner_text("h1") == MARKUP and page.title().startswith(MARKUP)
    page.click("#notes summary")
    assert page.inner_text("#notes").count(MARKUP) == 2
    assert "chair (1)" in page.inner_text("#missed")
    assert "0.0 cm, 180.0°" in page.locator("[data-id='1'] .truth").first.text_content()

    def green(image):  # the confident model
        return np.sum(image[..., 1] > image[..., 0] + 50)

    assert green(view(page)) > 200
    page.click("#view canvas")  # in the middle of the room
    assert page.get_attribute(".selected", "data-id") == MARKUP
    assert "5.0 cm, 0.0°" in page.locator(".selected .truth").first.inner_text()
    assert MODELS[1] in page.locator(".selected .about").last.text_content()

    page.wait_for_selector(".selected figure canvas[width]")
    outline = pixels(page.locator(".selected canvas").evaluate("canvas => canvas.toDataURL()"))
    exact = pixels(page.get_attribute(".selected img.error", "src"))[..., 0] == 255
    drawn = np.argwhere(outline[..., 3] > 128) * len(exact) / len(outline)
    bounds = [np.quantile(points, [0, 1], axis=0) for points in (drawn, np.argwhere(exact))]
    assert np.abs(bounds[0] - bounds[1]).max() < 3
    press(page, "x")
    assert green(view(page)) == 0


def test_edits_are_saved_and_earlier_ones_are_kept(page, scene, tmp_path):
    path = tmp_path / "overrides.json"
    earlier = place_of(scene.targets.targets[0].box, scene.scan) | {"reject": True}
    path.write_text(json.dumps({"scene": MARKUP, "overrides": [ORPHAN, earlier]}))
    first, *rest = scene.result.objects
    first = replace(first, status="no_match", model=None, scan_from_model=None, overridden=True)
    page.goto(
        write(tmp_path / "report.html", scene, replace(scene.result, objects=[first, *rest]), path)
    )
    page.wait_for_selector("[data-drawn]")
    press(page, "sm")  # Nothing need be drawn.
    press(page, "j1" + "j2fxz" + "jqqe")
    assert page.inner_text("#state") == "3 unsaved changes."
    dialogs = []
    page.on("dialog", lambda dialog: (dialogs.append(dialog.type), dialog.accept()))
    page.reload()
    page.wait_for_selector("[data-drawn]")
    assert dialogs == ["beforeunload"]

    decisions, notes = saved(page, scene, path)
    assert "beside" in page.inner_text("#state") and len(notes) == 1
    assert decisions.pop(MARKUP) == (None, None)
    expected = {"3": (1, 2.0, 0), "1": (1, -1.0, 2), "2": (0, 1.0, 1)}
    assert decisions.keys() == expected.keys()
    for id, (model, x, turns) in expected.items():
        assert decisions[id].model == MODELS[model]
        assert np.allclose(decisions[id].scan_from_model, FILE_FROM_SCAN @ standing(x, turns))

    press(page, "sm" + "jjjx" + "jr")
    decisions, _ = saved(page, scene, path)
    assert decisions["2"] == (None, None) and decisions.keys() == expected.keys()
    assert ORPHAN in json.loads(path.read_text())["overrides"]


def test_a_scan_without_objects_says_so(page, scene, tmp_path):
    page.goto(write(tmp_path / "report.html", scene, SceneAlignments("bare", [])))
    page.wait_for_selector("[data-drawn]")
    press(page, "jxz")
    assert "No objects" in page.inner_text("#nothing")


def test_the_index_puts_doubtful_scenes_first(page, scene, tmp_path):
    sure = SceneAlignments("sure", scene.result.objects[:1])
    scenes = {"sure": sure, "<b>50% #1?": scene.result, "void": SceneAlignments("void", [])}
    for name in scenes:
        (tmp_path / "scenes" / name).mkdir(parents=True)
        (tmp_path / "scenes" / name / "report.html").write_text("<title>reached</title>")
        Image.new("RGB", (4, 3)).save(tmp_path / "scenes" / name / "scene.png")
    scores = {"ap": 0.25, "ap50": 0.5, "ap25": None}
    report = {
        "run": MARKUP,
        "data": "given",
        "library": {"models": {"chair": 2}, "rejects": 0},
        "status": {"ok": 4},
        "run_time": {"per_object": None},
        "failed_scenes": ["cut"],
        "failures": {"cut": MARKUP},
        "instances": scores | {"classes": {MARKUP: scores}},
    }
    report |= evaluate(
        {MARKUP: scene.result},
        {MARKUP: annotations(0.0)},
        **{"library": scene.library, "annotated_models": tmp_path, "library_up": "z"},
        **{"own_pool": False, **harness.settings().metrics.model_dump()},
    )
    write_index(tmp_path / "index.html", report, scenes)
    page.goto((tmp_path / "index.html").as_uri())
    tiles = page.locator("#scenes a")
    assert [text.split()[0] for text in tiles.all_text_contents()] == ["void", "<b>50%", "sure"]
    assert "1 of 3" in page.inner_text("#protocols") and "25.0" in page.inner_text("#instances")
    assert MARKUP in page.inner_text("#failures") and not page.locator("b").count()
    tiles.nth(1).scroll_into_view_if_needed()
    assert tiles.nth(1).locator("img").evaluate("i => i.decode().then(() => i.naturalWidth)") == 4
    tiles.nth(1).click()
    assert page.title() == "reached"


def test_the_page_does_not_depend_on_the_threads(scene, tmp_path):
    for threads in (1, 3):
        write(tmp_path / str(threads), scene, scene.result, threads=threads)
    assert (tmp_path / "1").read_bytes() == (tmp_path / "3").read_bytes()


def test_the_depth_error_is_that_of_a_planted_shift(scene):
    target = scene.targets.targets[0]
    photographer = Photographer(scene.scan, scenery_of(scene.scan), None)
    towards = np.linalg.inv(target.cameras.camera_from_scan[0])[:3, 3]
    vertices = transform(standing(0.0), seat(0.5).vertices)
    depth = np.linalg.norm(towards - target.box.center)
    for shift in (0.0, 0.06):  # along every ray, so that the silhouette stays
        moved = Mesh(towards + (vertices - towards) * (1 + shift / depth), seat(0.5).faces)
        evidence = photographer.evidence(target, moved)
        assert evidence.error == pytest.approx(shift, abs=0.008) and evidence.covered > 0.99


@pytest.mark.parametrize("roll", range(4))
def test_photos_are_upright_however_the_camera_was_held(scene, roll):
    target = scene.targets.targets[0]
    pose = np.linalg.inv(target.cameras.camera_from_scan[0]) @ affine(
        yaw_rotation(roll * np.pi / 2)
    )
    mark, image = target.box.center + [0.15, 0, 0.3], np.zeros((480, 640, 3), np.uint8)
    seen = transform(np.linalg.inv(pose), mark)
    x, y = np.rint(seen[:2] / seen[2] * 600 + [319.5, 239.5]).astype(int)
    image[y - 4 : y + 5, x - 4 : x + 5] = 255
    photos = {0: lambda: Photo(image, np.array([600, 600, 319.5, 239.5]))}
    frames = Frames(["7"], pose[None], INTRINSICS[None], (240, 320), None, photos=photos)
    photographer = Photographer(scene.scan, scenery_of(scene.scan), frames)
    (close_up,) = photographer.evidence(target, None).close_ups
    picture = pixels(close_up.picture)[..., 0]
    y, x = np.argwhere(picture > 128).mean(axis=0)
    assert close_up.caption == "Photo 7" and y < 0.4 * len(picture) and x > 0.55 * len(picture)
    projected = close_up.pixel_from_scan @ [*mark, 1]
    assert projected[:2] / projected[2] == pytest.approx([x, y], abs=0.8)


def test_decimation_meets_its_budget_and_keeps_the_shape():
    sphere = trimesh.creation.icosphere(5)
    heavy, light = Mesh(np.array(sphere.vertices), np.array(sphere.faces)), seat(0.5)
    faces = decimate(heavy, 3000)
    assert 1500 < len(faces) <= 3000
    assert cKDTree(heavy.vertices[faces].mean(axis=1)).query(heavy.vertices)[0].max() < 0.15
    counts = [len(mesh.faces) for mesh in within_budget([heavy, light, heavy], 6024)]
    assert counts == [len(faces), len(light.faces), len(faces)]
