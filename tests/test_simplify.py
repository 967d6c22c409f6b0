import numpy as np
import open3d as o3d
import pytest
import trimesh

from hocsearch.geometry.mesh import Mesh, area_vectors, sample_surface
from hocsearch.geometry.transforms import yaw_rotation
from hocsearch.library.clean import clean
from hocsearch.library.read import read_mesh
from hocsearch.library.simplify import simplify


def distance(source, target):
    """One-sided Hausdorff distance by Open3D, at the vertices and at surface samples."""
    scene = o3d.t.geometry.RaycastingScene(nthreads=1)
    scene.add_triangles(target.vertices.astype(np.float32), target.faces.astype(np.uint32))
    points = np.vstack([source.vertices, sample_surface(source, 5000, np.random.default_rng(0))])
    return scene.compute_distance(points.astype(np.float32), nthreads=1).numpy().max()


def checked_simplify(vertices, faces):
    mesh = clean(Mesh(np.asarray(vertices, float), np.asarray(faces)))
    simple = simplify(mesh)
    diagonal = np.linalg.norm(np.ptp(mesh.vertices, axis=0))
    assert max(distance(mesh, simple), distance(simple, mesh)) < 0.01 * diagonal
    assert len(np.unique(np.sort(simple.faces), axis=0)) == len(simple.faces)
    return simple


def area(mesh):
    return np.linalg.norm(area_vectors(mesh), axis=1).sum()


def grid(side):
    """The unit square as `side` by `side` vertices."""
    x, y = np.indices((side, side)).reshape(2, -1)
    low = np.flatnonzero((x < side - 1) & (y < side - 1))[:, None]
    faces = np.vstack([low + np.array([0, 1, side]), low + np.array([1, side + 1, side])])
    return np.column_stack([x, y, 0 * x]) / (side - 1), faces


def test_clean_welds_a_doubled_soup():
    box = trimesh.creation.box()
    sliver = [[[0, 0, 0], [1, 1, 1], [9, 9, 9]]]
    soup = np.vstack([box.triangles, box.triangles[:, ::-1], sliver]).reshape(-1, 3)
    mesh = clean(Mesh(np.vstack([soup, [1e9, 0, 0]]), np.arange(len(soup)).reshape(-1, 3)))
    assert (len(mesh.vertices), len(mesh.faces), area(mesh)) == (8, 12, 6)


def test_subdivided_box_becomes_twelve_faces():
    box = trimesh.creation.box((1, 2, 3)).subdivide().subdivide().subdivide()
    simple = checked_simplify(box.vertices, box.faces)
    assert (len(simple.faces), area(simple)) == (12, pytest.approx(22))


def test_flat_sheet_keeps_its_hole():
    vertices, faces = grid(31)
    outside = np.abs(vertices[faces].mean(axis=1)[:, :2] - 0.5).max(axis=1) > 0.1
    simple = checked_simplify(vertices, faces[outside])
    assert (len(simple.faces), area(simple)) == (8, pytest.approx(0.96))


@pytest.mark.parametrize("radius", [0.001, 0.004, 0.02])
def test_thin_rod_keeps_its_width(radius):
    rod = trimesh.creation.cylinder(radius, 1.0, sections=48).subdivide()
    simple = checked_simplify(rod.vertices, rod.faces)
    assert len(simple.faces) <= 40
    widths = np.ptp(simple.vertices @ yaw_rotation(np.linspace(0, np.pi, 30))[:, 0].T, axis=0)
    assert widths.min() > 0.8 * 2 * radius
    assert area(simple) > 0.9 * rod.area  # A convex body's mean silhouette is a quarter of this.


def test_large_curved_mesh():
    vertices, faces = grid(320)
    vertices[:, 2] = 0.1 * np.sin(9 * vertices[:, 0]) * np.cos(7 * vertices[:, 1])
    assert len(faces) > 200_000
    assert len(checked_simplify(vertices, faces).faces) < 1000


@pytest.mark.parametrize("seed", range(12))
def test_bound_holds_on_torn_and_non_manifold_meshes(seed):
    rng = np.random.default_rng(seed)
    vertices, faces = grid(20)
    vertices = (vertices + rng.normal(0, 0.004, vertices.shape)) * rng.uniform(0.02, 1, 3)
    fins = faces[rng.choice(len(faces), 30)]
    fins[:, 0] = rng.integers(len(vertices), size=len(fins))
    faces = np.vstack([faces[rng.random(len(faces)) < 0.8], fins])
    assert len(checked_simplify(vertices, faces).faces) < len(faces)


def test_real_shapenet_models(real_data):
    meshes = [read_mesh(path) for path in sorted(real_data.glob("shapenet/*/*/models/*.obj"))[::2]]
    after = sum(len(checked_simplify(*mesh).faces) for mesh in meshes)
    assert after < sum(len(mesh.faces) for mesh in meshes) / 8
