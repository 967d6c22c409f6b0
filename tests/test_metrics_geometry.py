import numpy as np
import pytest
import trimesh
from PIL import Image
from scipy.spatial.transform import Rotation

from hocsearch.geometry.boxes import Box
from hocsearch.geometry.mesh import Mesh
from hocsearch.geometry.transforms import yaw_rotation
from hocsearch.metrics.picture import draw_scene
from hocsearch.metrics.pose import box_iou, pose_errors
from hocsearch.metrics.shape import chamfer
from hocsearch.scan.annotations import Annotation
from hocsearch.scan.types import Scan


def box(center=(0, 0, 0), degrees=0, size=(1, 1, 1)):
    return Box(np.array(center, float), yaw_rotation(np.radians(degrees)), np.array(size, float))


@pytest.mark.parametrize(
    ("other", "iou"),
    [
        (box(), 1),
        (box(degrees=90), 1),
        (box(degrees=45), 0.5**0.5),
        (box((0.5, 0, 0)), 1 / 3),
        (box((1, 0, 0)), 0),
        (box((1.2, 0, 0)), 0),
        (box(size=(0.5, 0.5, 0.5)), 1 / 8),
    ],
)
def test_iou_of_known_pairs(other, iou):
    assert box_iou(box(), other) == pytest.approx(iou, abs=1e-6)
    assert box_iou(other, box()) == pytest.approx(iou, abs=1e-6)


@pytest.mark.parametrize("seed", range(10))
def test_iou_of_tilted_boxes_agrees_with_counting(seed):
    rng = np.random.default_rng(seed)
    a, b = (
        Box(rng.random(3) / 2, Rotation.random(rng=rng).as_matrix(), rng.random(3) + 0.3)
        for _ in range(2)
    )
    inside_a = (rng.random((100_000, 3)) - 0.5) * a.size @ a.rotation.T + a.center
    shared = b.contains(inside_a).mean() * a.size.prod()
    assert box_iou(a, b) == pytest.approx(
        shared / (a.size.prod() + b.size.prod() - shared), abs=5e-3
    )
    assert box_iou(a, a) == pytest.approx(1)


@pytest.mark.parametrize(
    ("symmetry", "degrees", "size", "errors"),
    [
        (1, 180, (2, 1, 1), (180, 0)),
        (2, 170, (2, 1, 1), (10, 0)),
        (2, 80, (2, 1, 1), (80, 0)),
        (4, 90, (1, 2, 1), (0, 0)),
        (4, 90, (2, 1, 1), (0, 1)),
        (36, 93, (1, 2, 1), (3, 0)),
        (1, 0, (3, 0.5, 1), (0, 0.5)),
    ],
)
def test_pose_errors_follow_the_symmetry(symmetry, degrees, size, errors):
    truth = Annotation("table", "", "", np.eye(4), box(degrees=30, size=(2, 1, 1)), symmetry)
    found = pose_errors(box((0.3, 0, 0.4), 30 + degrees, size), truth)
    assert found == pytest.approx((0.5, *errors), abs=1e-5)


def test_chamfer_between_parallel_squares():
    square = Mesh(
        np.array([[0, 0, 0], [1, 0, 0], [1, 1, 0], [0, 1, 0.0]]), np.array([[0, 1, 2], [0, 2, 3]])
    )
    raised = Mesh(square.vertices + np.array([0, 0, 0.3]), square.faces)
    assert chamfer(square, raised, 5000) == pytest.approx((0.6, 0.18), rel=2e-3)
    # The nearest of n random points in a unit square lies at a mean 1 / (2 sqrt(n)).
    assert chamfer(square, square, 2500).metres == pytest.approx(2 / 100, rel=0.05)


def test_the_picture_shows_furniture_inside_a_closed_room(tmp_path):
    room = trimesh.creation.box(bounds=[[0, 0, 0], [4, 3, 2.5]]).subdivide_to_size(0.1)
    crate = trimesh.creation.box(bounds=[[2.6, 0.4, 0], [3.4, 1, 0.5]]).subdivide_to_size(0.1)
    both = room + crate
    colors = np.full(both.vertices.shape, 200, np.uint8)
    colors[len(room.vertices) :] = (0, 0, 255)
    scan = Scan("room", Mesh(both.vertices, both.faces), colors, None, {}, np.eye(4))
    draw_scene(scan, [("1 crate", Mesh(crate.vertices, crate.faces))], tmp_path / "a.png")
    draw_scene(scan, [], tmp_path / "empty.png")
    for row in np.vsplit(np.asarray(Image.open(tmp_path / "a.png"), int), 2):
        before, after = np.hsplit(row, 2)
        scanned, modelled = before[..., 2] - before[..., 0] > 50, after[..., 0] - after[..., 2] > 50
        assert scanned.mean() > 0.005
        assert (scanned & modelled).sum() > 0.8 * (scanned | modelled).sum()
    assert not np.ptp(np.hsplit(np.asarray(Image.open(tmp_path / "empty.png")), 2)[1], axis=2).any()
