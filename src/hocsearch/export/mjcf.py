"""MuJoCo's MJCF: metres, kilograms, Z up."""

import json
from collections.abc import Iterable, Sequence
from pathlib import Path
from xml.etree.ElementTree import Element, SubElement, indent, tostring

import numpy as np

from hocsearch.export.bodies import FRICTION, ROOM_COLOR, Body, Physics
from hocsearch.export.folders import replacing
from hocsearch.export.hulls import Hull
from hocsearch.export.obj import write_obj
from hocsearch.export.placements import Asset, assets_of, quaternion
from hocsearch.export.textures import Textures
from hocsearch.files import atomic
from hocsearch.geometry.mesh import Mesh
from hocsearch.geometry.transforms import transform

STIFF = "0.005 1"  # solref; with MuJoCo's softer default a fast ball passes through thin parts
CLASSES = {  # Viewers show the groups up to 2 at first.
    "visual": {"group": "2", "contype": "0", "conaffinity": "0"},
    "collision": {"group": "3"},
    "room": {"group": "1", "rgba": " ".join(map(str, (*ROOM_COLOR, 1)))},
}


def write_mjcf(path: Path, folder: Path, physics: Physics) -> None:
    """`folder` lies beside `path`, and takes the meshes and textures."""
    root = Element("mujoco", model="scene")
    SubElement(root, "compiler", assetdir=folder.name, inertiafromgeom="auto")
    SubElement(SubElement(root, "option"), "flag", multiccd="enable")
    defaults = SubElement(root, "default")
    for name, attributes in CLASSES.items():
        default = SubElement(defaults, "default", {"class": name})
        SubElement(default, "geom", attributes, type="mesh", solref=STIFF, friction=str(FRICTION))
    assets, world = SubElement(root, "asset"), SubElement(root, "worldbody")
    SubElement(world, "light", directional="true", dir="0 0 -1", castshadow="false")
    _add_room(assets, world, physics)
    with replacing(folder) as partial:
        textures = Textures()
        for asset in assets_of([body.placement for body in physics.bodies]):
            _add_asset(assets, partial, asset, textures)
        textures.write(partial)
    custom = SubElement(root, "custom")
    for body in physics.bodies:
        _add_body(assets, world, body)
        SubElement(custom, "text", name=body.placement.name, data=json.dumps(body.placement.facts))
    indent(root)
    with atomic(path) as partial:
        partial.write_bytes(tostring(root))


def _text(numbers: Iterable[float]) -> str:
    return " ".join(f"{number:.12g}" for number in numbers)


def _add_room(assets: Element, world: Element, physics: Physics) -> None:
    slab = physics.floor_slab
    SubElement(
        world,
        "geom",
        {"class": "room", "name": "floor", "type": "plane"},
        pos=_text(transform(slab.matrix, np.array([0, 0, 0.5]))),
        quat=_text(quaternion(slab.rotation)),
        size=_text(slab.size / 2),
    )
    _add_hulls(assets, world, "scan", "room", physics.static, np.eye(4))


def _add_asset(assets: Element, folder: Path, asset: Asset, textures: Textures) -> None:
    for number, part in enumerate(asset.parts):
        name = f"{asset.name}_{number}"
        material = SubElement(assets, "material", name=name, rgba=_text(part.color))
        if part.texture is not None:
            file = textures.name(part.texture)
            material.set("texture", file)
            if assets.find(f"texture[@name='{file}']") is None:
                SubElement(assets, "texture", name=file, type="2d", file=file)
        vertices, faces = part.mesh
        rows = np.arange(max(len(vertices), 4)) % len(vertices)  # MuJoCo wants four or more.
        write_obj(folder / f"{name}.obj", Mesh(vertices[rows], faces), part.uv)


def _add_body(assets: Element, world: Element, body: Body) -> None:
    placement = body.placement
    pose, name = placement.scene_from_body, placement.name
    element = SubElement(
        world, "body", name=name, pos=_text(pose[:3, 3]), quat=_text(quaternion(pose[:3, :3]))
    )
    if body.free:
        SubElement(element, "freejoint", name=name)
    center, axes, moments = body.principal_inertia
    SubElement(
        element,
        "inertial",
        pos=_text(center),
        quat=_text(quaternion(axes)),
        mass=_text([body.mass]),
        diaginertia=_text(moments),
    )
    for number in range(len(placement.asset.parts)):
        mesh, part = f"{name}.visual_{number}", f"{placement.asset.name}_{number}"
        scale = _text(placement.scale)
        SubElement(assets, "mesh", name=mesh, file=f"{part}.obj", scale=scale, inertia="shell")
        SubElement(element, "geom", {"class": "visual"}, name=mesh, mesh=mesh, material=part)
    _add_hulls(assets, element, f"{name}.collision", "collision", body.parts, np.linalg.inv(pose))


def _add_hulls(
    assets: Element,
    parent: Element,
    stem: str,
    kind: str,
    hulls: Sequence[Hull],
    parent_from_scene: np.ndarray,
) -> None:
    for number, hull in enumerate(hulls):
        name, vertices = f"{stem}_{number}", transform(parent_from_scene, hull.vertices)
        middle = vertices.mean(axis=0)  # MuJoCo reads vertices in single precision.
        SubElement(assets, "mesh", name=name, vertex=_text((vertices - middle).round(5).flat))
        SubElement(parent, "geom", {"class": kind}, name=name, mesh=name, pos=_text(middle))
