import numpy as np
import pytest

from hocsearch.geometry.boxes import Box
from hocsearch.geometry.mesh import Mesh
from hocsearch.geometry.transforms import look_at, yaw_rotation
from hocsearch.kernels.render import Renderer, projection
from hocsearch.scan.tiles import TiledMesh

INTRINSICS, SHAPE = (60, 60, 31.5, 23.5), (48, 64)


def soup(rng):
    """Triangles from 5 cm to several tiles long, on both sides of the origin and in no order."""
    middles = rng.uniform([-9, -9, 0], [9, 9, 3], (600, 1, 3))
    corners = middles + rng.normal(size=(600, 3, 3)) * rng.lognormal(-1.5, 1, (600, 1, 1))
    return Mesh(
        corners.reshape(-1, 3).astype(np.float32), rng.permutation(np.arange(1800).reshape(-1, 3))
    )


@pytest.mark.parametrize("seed", range(5))
def test_tiles_find_what_a_look_at_every_face_finds(seed):
    rng = np.random.default_rng(seed)
    mesh = soup(rng)
    tiles = TiledMesh(mesh)
    box = Box(rng.uniform(-6, 6, 3) * [1, 1, 0], yaw_rotation(seed), rng.uniform(2, 5, 3))
    inside = box.contains(mesh.vertices, 0.5)
    near, corners = tiles.near(box, 0.5), inside[mesh.faces].sum(axis=1)
    assert set(np.flatnonzero(corners)) <= set(near) and len(near) < len(mesh.faces)
    assert tiles.faces_of(np.flatnonzero(inside)).tolist() == np.flatnonzero(corners > 1).tolist()


@pytest.mark.parametrize("seed", range(5))
def test_tiles_draw_as_the_whole_mesh_does(seed):
    rng = np.random.default_rng(seed)
    mesh = soup(rng)
    tiles, without = TiledMesh(mesh), np.flatnonzero(mesh.vertices[mesh.faces[:, 1], 0] ** 2 < 1)
    cameras = np.linalg.inv(look_at(rng.uniform(-8, 8, (6, 3)), np.array([0, 0, 1.0])))
    matrices = np.array([projection(camera, INTRINSICS) for camera in cameras])
    drawn = tiles.depths(np.ones(len(tiles.members), bool), without, matrices, SHAPE)
    whole = Renderer(mesh._replace(faces=np.delete(mesh.faces, without, axis=0)))
    expected = np.array([whole.depth(camera, INTRINSICS, SHAPE) for camera in cameras])
    assert (expected > 0).mean() > 0.05
    assert (np.abs(drawn - expected) > 1e-3).mean() < 3e-4
