"""A small, exactly known room to export: what is in it is stated here, in metres with Z up."""

from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
import trimesh
from PIL import Image
from scipy.spatial.transform import Rotation

from hocsearch.alignments import Alignment, SceneAlignments
from hocsearch.export.write import write_exports
from hocsearch.geometry.mesh import Mesh
from hocsearch.objects.types import SceneTargets, Target
from hocsearch.scan.types import Scan

Z_UP_FROM_Y_UP = np.array([[1, 0, 0, 0], [0, 0, -1, 0], [0, 1, 0, 0], [0, 0, 0, 1.0]])
FLOOR = 0.07
CRATE = (1.0, -1.3, FLOOR), (1.3, -1.0, FLOOR + 0.3)
TEXELS = np.array([[(255, 0, 0), (0, 255, 0)], [(0, 0, 255), (255, 255, 0)]], dtype=np.uint8)


def boxes(*bounds):
    return trimesh.util.concatenate([trimesh.creation.box(bounds=each) for each in bounds])


def legs(x, y, height, lifts=(0, 0, 0, 0)):
    corners = (-x, -y), (x, -y), (x, y), (-x, y)
    return [
        ((a - 0.02, b - 0.02, lift), (a + 0.02, b + 0.02, height))
        for (a, b), lift in zip(corners, lifts, strict=True)
    ]


SHAPES = {
    "chair": boxes(  # with two short legs and one arm
        *legs(0.2, 0.2, 0.42, (0, 0.025, 0, 0.025)),
        ((-0.22, -0.22, 0.42), (0.22, 0.22, 0.46)),
        ((-0.22, 0.18, 0.46), (0.22, 0.22, 0.9)),
        ((0.18, -0.1, 0.46), (0.22, 0.18, 0.56)),
    ),
    "table": boxes(*legs(0.55, 0.35, 0.71), ((-0.6, -0.4, 0.71), (0.6, 0.4, 0.75))),
    "screen": boxes(  # It overhangs its foot.
        ((-0.02, -0.02, 0), (0.02, 0.02, 0.2)), ((-0.25, 0.02, 0.1), (0.25, 0.07, 0.45))
    ),
}


def pose(position, degrees=0, scale=(1, 1, 1)):
    matrix = np.eye(4)
    matrix[:3, :3] = Rotation.from_euler("z", degrees, degrees=True).as_matrix() * scale
    matrix[:3, 3] = position
    return matrix


def moved(matrix, points):
    return trimesh.transform_points(points, matrix)


def sheet(corner, a, b, step=0.1):
    """A parallelogram in small triangles."""
    corner, a, b = np.array([corner, a, b], dtype=float)
    quad = trimesh.Trimesh([corner, corner + a, corner + a + b, corner + b], [(0, 1, 2), (0, 2, 3)])
    for _ in range(int(np.log2(max(np.linalg.norm(a), np.linalg.norm(b)) / step))):
        quad = quad.subdivide()
    return quad


def shell():
    """4 by 3 m. The floor has a hole under the table, and the wall at +X is unseen below 0.6 m."""
    floor = sheet((-2, -1.5, FLOOR), (4, 0, 0), (0, 3, 0))
    floor.update_faces(np.abs(floor.triangles_center[:, :2]).max(axis=1) > 0.8)
    return [
        floor,
        sheet((2, -1.5, 0.6), (0, 3, 0), (0, 0, 1.4)),
        sheet((-2, -1.5, FLOOR), (0, 3, 0), (0, 0, 2)),
        sheet((-2, 1.5, FLOOR), (1.5, 0, 0), (0, 0, 2)),  # A doorway lies between these two.
        sheet((0.5, 1.5, FLOOR), (1.5, 0, 0), (0, 0, 2)),
    ]


@dataclass
class Scene:
    library: Path
    file_from_scan: np.ndarray = field(default_factory=lambda: np.eye(4))
    scanned: list = field(default_factory=shell)
    objects: list = field(default_factory=list)
    targets: list = field(default_factory=list)
    expected: dict = field(default_factory=dict)  # id -> (N, 3) vertices

    def add(self, id, shape, scene_from_shape, model=None, stored=Z_UP_FROM_Y_UP.T, **fields):
        """`stored` takes the shape to the coordinates of its file."""
        model, mesh = model or f"{shape}/{shape}.obj", SHAPES[shape]
        stored = pose((3, -2, 5), scale=(40, 40, 40)) @ stored
        write_model(self.library / model, moved(stored, mesh.vertices), mesh.faces)
        matrix = self.file_from_scan @ scene_from_shape @ np.linalg.inv(stored)
        self.objects.append(
            Alignment(id, shape, "ok", model=model, scan_from_model=matrix.tolist(), **fields)
        )
        self.expected[id] = moved(scene_from_shape, mesh.vertices)
        self._scan(id, trimesh.Trimesh(self.expected[id], mesh.faces, process=False))

    def add_unmatched(self, id, bounds):
        self.objects.append(Alignment(id, None, "no_match", "nothing like it"))
        self._scan(id, boxes(bounds))

    def _scan(self, id, mesh):
        own = sum(len(each.vertices) for each in self.scanned) + np.arange(len(mesh.vertices))
        self.targets.append(Target(id, None, None, None, True, False, own, FLOOR, None, None))
        self.scanned.append(mesh)

    def export(self, folder, formats, frames=None, threads=1):
        mesh = trimesh.util.concatenate(self.scanned)
        mesh = Mesh(np.array(mesh.vertices), np.array(mesh.faces))
        scan = Scan("room", mesh, None, np.full(len(mesh.vertices), -1), {}, self.file_from_scan)
        targets, alignments = (
            SceneTargets(self.targets, True),
            SceneAlignments("room", self.objects),
        )
        write_exports(folder, formats, scan, frames, targets, alignments, self.library, threads)
        return folder

    def without_models(self):
        return replace(self, objects=[replace(o, status="no_match") for o in self.objects])


def write_model(path, vertices, faces):
    """An OBJ whose first face has no area, and whose next is red. The others are textured."""
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(TEXELS).save(path.with_name("wood.png"))
    path.with_name("m.mtl").write_text(
        "newmtl line\nnewmtl red\nKd 1 0.5 0\nnewmtl wood\nmap_Kd wood.png\n"
    )
    lines = [
        "mtllib m.mtl",
        "vt 0.25 0.75",
        *(f"v {x:.9f} {y:.9f} {z:.9f}" for x, y, z in vertices),
    ]
    first, *others = faces + 1
    lines += ["usemtl line", "f 1 2 1", "usemtl red", "f {} {} {}".format(*first), "usemtl wood"]
    path.write_text("\n".join(lines + [f"f {a}/1 {b}/1 {c}/1" for a, b, c in others]) + "\n")
