"""The view renderer and the voxeliser, against shapes whose answers are known."""

import numpy as np
import pytest
import torch
import trimesh

from hocsearch.errors import InputError
from hocsearch.geometry.mesh import Mesh, sample_surface
from hocsearch.retrieval.views import DISTANCE, Figure, render, ring
from hocsearch.retrieval.voxels import randomly_turned, voxelise

NO_FACES = np.zeros((0, 3), int)


def mesh_of(shape, at=(0, 0, 0)):
    return Mesh(np.array(shape.vertices) + at, np.array(shape.faces))


@pytest.mark.parametrize("cloud", [False, True])
def test_a_ball_fills_the_picture_from_anywhere(cloud):
    ball = mesh_of(trimesh.creation.icosphere(3, radius=0.3), at=(5e5, -20, 3))
    if cloud:
        ball = Mesh(sample_surface(ball, 3000, np.random.default_rng(0)), NO_FACES)
    figure = Figure.of(ball)
    views = render(figure, np.vstack([ring(3, 30), [0, 0, 1], [0, 0, -1]]), 65)
    assert figure.radius == pytest.approx(0.3, rel=0.01)
    assert views.mask.mean(axis=(1, 2)) == pytest.approx(np.pi / 4, abs=0.025)
    assert np.median(views.depth[:, 32, 32]) == pytest.approx(DISTANCE - 1, abs=0.02)
    normals = views.normals()
    assert np.median(normals[:, 32, 32], axis=0) == pytest.approx([0, 0, -1], abs=0.12)
    assert np.median(normals[:, 32, 60, 0]) > 0.6 and np.median(normals[:, 4, 32, 1]) < -0.6
    assert not normals[:, 0, 0].any()


def test_up_is_up_and_colours_are_optional():
    ball = mesh_of(trimesh.creation.icosphere(3))
    colors = np.where(ball.vertices[:, 2:] > 0, [255, 0, 0], [0, 0, 255]).astype(np.uint8)
    views = render(Figure.of(ball, colors), ring(1, 0), 32)
    painted, plain = views.shaded(colored=True)[0], views.shaded()[0]
    assert painted[6, 16].argmax() == 0 and painted[26, 16].argmax() == 2
    assert not np.ptp(plain, axis=2).any()
    assert plain[16, 16, 0] > 240 > plain[16, 28, 0] > plain[0, 0, 0] == 0


def test_winding_does_not_change_a_picture():
    box = mesh_of(trimesh.creation.box((1, 2, 3)))
    one, other = (
        render(Figure.of(Mesh(box.vertices, faces)), ring(5, 30), 32)
        for faces in (box.faces, box.faces[:, ::-1])
    )
    assert (one.shaded() == other.shaded()).mean() > 0.995
    assert np.isclose(one.normals(), other.normals(), atol=1e-6).mean() > 0.995


@pytest.mark.parametrize(
    "points", [np.zeros((0, 3)), np.ones((50, 3)), np.eye(3), np.full((50, 3), np.nan)]
)
def test_an_object_without_a_surface_is_refused(points):
    with pytest.raises(InputError, match="The object"):
        Figure.of(Mesh(points, NO_FACES))


def test_a_box_becomes_a_closed_shell_of_its_own_proportions():
    figure = Figure.of(mesh_of(trimesh.creation.box((1.6, 0.75, 0.35)), at=(7, 8, 9)))
    (grid, _), edges = voxelise(figure, 16, headings=2)
    shell = np.zeros((16, 16, 16), bool)
    shell[:, 4:12, 6:10] = True
    shell[1:-1, 5:11, 7:9] = False
    assert (grid == shell).all()
    assert edges == pytest.approx([1.6, (1.6 + 0.75) / 2**0.5], rel=0.01)
    turned = randomly_turned(torch.tensor(grid).expand(40, 1, -1, -1, -1)).unique(dim=0)[:, 0]
    assert {g.numpy().tobytes() for g in turned} == {grid.tobytes(), grid.swapaxes(0, 1).tobytes()}
