import numpy as np
import pytest
from scipy.spatial import Delaunay

from hocsearch.geometry.mesh import Mesh, area_vectors
from hocsearch.geometry.transforms import look_at
from hocsearch.kernels.render import Renderer
from hocsearch.scan.cloud import VOXEL, thin, triangulate
from hocsearch.scan.ply import read_ply
from hocsearch.scan.surface import Surface


def grid(spacing, side=30):
    return np.c_[np.indices((side, side)).reshape(2, -1).T * spacing, np.zeros(side**2)]


@pytest.mark.parametrize("spacing", [0.02, 0.2])
def test_a_grid_is_covered_exactly_once(spacing):
    points = grid(spacing)
    areas = np.linalg.norm(area_vectors(Mesh(points, triangulate(points, None))), axis=1)
    assert len(areas) == 2 * 29**2
    assert areas.sum() == pytest.approx((29 * spacing) ** 2)


def test_a_random_plane_gets_its_delaunay_triangles():
    points = np.random.default_rng(0).random((3000, 3)) * (3, 3, 0)
    ours = {frozenset(face) for face in triangulate(points, None).tolist()}
    inner = (np.abs(points[:, :2] - 1.5) < 1.3).all(axis=1)
    theirs = [frozenset(f) for f in Delaunay(points[:, :2]).simplices.tolist() if inner[f].all()]
    assert np.mean([face in ours for face in theirs]) > 0.98


def test_a_sphere_is_closed_and_wound_along_its_normals():
    z = np.linspace(-1, 1, 4002)[1:-1]
    ring = np.sqrt(1 - z**2) * np.exp(1j * np.pi * (3 - 5**0.5) * np.arange(4000))
    points = np.c_[ring.real, ring.imag, z]
    mesh = Mesh(points, triangulate(points, -points))
    outward = np.sum(area_vectors(mesh) * points[mesh.faces[:, 0]], axis=1)
    assert (outward < 0).all()
    assert -outward.sum() == pytest.approx(4 * np.pi, rel=0.01)


def test_gaps_are_not_bridged_and_strays_get_no_faces():
    strays = np.random.default_rng(0).random((40, 3)) * 3 + 1
    points = np.vstack([grid(0.02), grid(0.02) + np.array([0.58 + 0.1, 0, 0]), strays])
    part = triangulate(points, None) // 900
    assert (part == part[:, :1]).all()
    assert set(part[:, 0]) == {0, 1}


def test_thinning_bounds_the_density_and_keeps_labels_in_place():
    points = np.random.default_rng(0).random((100_000, 3)) * (0.6, 0.6, 0) - (0.3, 0.3, 0)
    thinned = thin(Surface(points, instance=(points[:, 0] > 0).astype(int)))
    assert len(thinned.points) == round(0.6 / VOXEL) ** 2
    assert np.array_equal(thinned.instance, thinned.points[:, 0] > 0)


def test_real_vertices_alone_render_like_their_mesh(real_data):
    scan = read_ply(real_data / "scan2cad-sample/scans/scene0470_00/scene0470_00_vh_clean_2.ply")
    points = thin(Surface(scan.points)).points
    camera = np.linalg.inv(look_at(np.array([2, 1.6, 1.5]), np.array([0.6, 1.3, 0.4])))
    true, ours = (
        Renderer(mesh).depth(camera, (400, 400, 260, 195), (390, 520))
        for mesh in (Mesh(scan.points, scan.faces), Mesh(points, triangulate(points, None)))
    )
    assert np.mean(np.abs(ours - true) < 0.02) > 0.99
