"""Placed models as rigid bodies that stand still: convex parts, level feet and masses."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.spatial import ConvexHull, QhullError

from hocsearch.export.decompose import Decomposition, main_axes, sample_for
from hocsearch.export.floor import SLACK, Floor, lowered
from hocsearch.export.hulls import Hull, carve, cut, heights, hull_of
from hocsearch.export.placements import Placement
from hocsearch.export.room import static_parts
from hocsearch.geometry.boxes import Box
from hocsearch.geometry.mesh import Mesh, face_areas, joined, sample_surface
from hocsearch.geometry.transforms import transform
from hocsearch.library.clean import clean

VOXEL = 0.02  # metres
VOXELS_ALONG = (24, 80)  # the fewest and the most along a model's longest side
THICKNESS = 0.006  # metres; the least of a part
MOST_PARTS = 48
AREA_DENSITY = 4.0  # kg per square metre of surface: half that of a 16 mm board of light wood
FRICTION = 0.8
ROOM_COLOR = (0.7, 0.7, 0.7)
MASS_SAMPLES = 2000
FOOT_HEIGHTS = (0.015, 0.03, 0.06)  # metres within which low corners are taken for feet
STABILITY = 0.08  # tangent of the tilt that a body must survive
PLATE = 0.01  # metres; the thickness of an added base or pad, and a pad's rim
ROUND = np.array([(np.cos(a), np.sin(a), 0) for a in np.arange(8) * np.pi / 4])


@dataclass
class Body:
    placement: Placement
    parts: list[Hull]  # in the scene's frame
    mass: float  # kg
    center: np.ndarray  # (3,) of mass, in the scene's frame
    inertia: np.ndarray  # (3, 3) kg m^2 about that centre, along the scene's axes
    bottom: float  # height of the model's lowest point

    @property
    def free(self) -> bool:
        return self.placement.alignment.support in ("floor", "object") and bool(self.parts)

    @property
    def principal_inertia(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """In the body's frame: the centre of mass, its axes as a rotation, and their moments."""
        body_from_scene = np.linalg.inv(self.placement.scene_from_body)
        moments, axes = np.linalg.eigh(self.inertia)
        axes = body_from_scene[:3, :3] @ axes * np.sign(np.linalg.det(axes))
        return transform(body_from_scene, self.center), axes, moments


@dataclass(frozen=True)
class Physics:
    bodies: list[Body]  # in the order of the placements
    floor_slab: Box  # whose top is the floor
    static: list[Hull]


def build_physics(scan: Mesh, rest: Mesh, placements: Sequence[Placement]) -> Physics:
    """No two parts overlap. Where they would, the supporting, heavier or fixed one gives way."""
    floor = Floor(rest)
    bodies = {each.alignment.id: _body(each) for each in placements}
    loads = {name: body.mass * np.append(body.center, 1) for name, body in bodies.items()}
    settled: list[Hull] = []
    pads: list[Hull] = []
    for body in sorted(bodies.values(), key=_precedence):
        alignment = body.placement.alignment
        load = loads.pop(alignment.id)
        body.parts = carve(body.parts, settled, 0)
        if body.free:
            ground = np.array([0, 0, 1, -body.bottom])
            on_floor = heights(floor.plane, np.append(body.center[:2], body.bottom)) < SLACK
            on_floor &= alignment.supported_by not in bodies
            parts, feet = _stand(
                body.parts, load[:3] / load[3], floor.plane if on_floor else ground
            )
            body.parts = carve(parts, settled, 0)
            if alignment.supported_by in loads:
                bodies[alignment.supported_by].parts += _pad(feet)
                loads[alignment.supported_by] += load
            elif not on_floor:
                pads += _pad(feet)
        settled += body.parts
    static = carve(pads, settled, 0) + static_parts(rest, scan, floor, settled)
    return Physics(list(bodies.values()), floor.slab(), static)


def _precedence(body: Body) -> tuple[bool, float, float]:
    carried = body.placement.alignment.support == "object"
    return not body.free, -body.bottom if carried else np.inf, body.mass


def _body(placement: Placement) -> Body:
    mesh = clean(placement.mesh)
    longest = np.ptp(mesh.vertices, axis=0).max()
    voxel = np.clip(VOXEL, longest / VOXELS_ALONG[1], longest / VOXELS_ALONG[0])
    points = np.vstack([mesh.vertices, sample_for(mesh, voxel)])
    parts = Decomposition(points, main_axes(mesh), voxel, THICKNESS, True).hulls(MOST_PARTS)
    skin = joined([part.mesh for part in parts])
    mass = AREA_DENSITY * face_areas(skin).sum()
    samples = sample_surface(skin, MASS_SAMPLES, np.random.default_rng(0))
    spread = np.cov(samples.T)
    inertia = mass * (np.trace(spread) * np.eye(3) - spread)
    return Body(placement, parts, mass, samples.mean(axis=0), inertia, mesh.vertices[:, 2].min())


def _stand(
    parts: list[Hull],
    center: np.ndarray,  # (3,) of its mass and all that it carries
    ground: np.ndarray,  # (4,) plane
) -> tuple[list[Hull], np.ndarray]:  # the parts, and (N, 3) points where they touch the ground
    """Trim and lengthen the feet to meet the ground. Add a base if it would still topple."""
    parts = [rest for part in parts for rest in cut(part, ground)]
    tall = [heights(ground, part.vertices) for part in parts]
    lowest = min((height.min() for height in tall), default=0)
    needed = lowered(ground, center + ROUND * STABILITY * max(heights(ground, center), PLATE))
    for foot in FOOT_HEIGHTS:
        soles = [
            lowered(ground, p.vertices[h < lowest + foot]) for p, h in zip(parts, tall, strict=True)
        ]
        feet = np.vstack([np.empty((0, 3)), *soles])
        if stable := _surround(feet, needed):
            break
    standing = []
    for part, sole in zip(parts, soles, strict=True):
        standing += hull_of(np.vstack([part.vertices, sole])) if len(sole) else [part]
    if not stable:
        feet = np.vstack([feet, needed])
        standing += hull_of(np.vstack([feet, feet + (0, 0, PLATE)]))
    return standing, feet


def _surround(feet: np.ndarray, points: np.ndarray) -> bool:
    try:
        sides = ConvexHull(feet[:, :2]).equations
    except (QhullError, ValueError):
        return False
    return bool((points[:, :2] @ sides[:, :2].T + sides[:, 2]).max() < 0)


def _pad(feet: np.ndarray) -> list[Hull]:
    """A level plate under the feet, since neither a scan nor a model need be whole there."""
    rim = (feet[:, None] + PLATE * ROUND).reshape(-1, 3)
    outline = rim[np.unique((rim @ ROUND.T).argmax(axis=0))]
    return hull_of(np.vstack([outline, feet, outline - (0, 0, PLATE)]))
