"""Each placed model as a shared asset, a scale along the asset's axes, and a rigid pose."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
from scipy.spatial.transform import Rotation

from hocsearch.alignments import Alignment
from hocsearch.export.names import plain_names
from hocsearch.geometry.boxes import Box
from hocsearch.geometry.mesh import Mesh, area_vectors, joined
from hocsearch.geometry.transforms import affine, transform
from hocsearch.library.appearance import Part, read_parts

SHEAR = 1e-6  # the cosine between two axes up to which they count as perpendicular
SLIVER = 1e-7  # share of a model's area under which a part is left out; MuJoCo would refuse it


@dataclass(frozen=True, eq=False)
class Asset:
    """A model at the size of its first use: metres, Z up, the origin in the middle of its base."""

    name: str
    parts: list[Part]
    asset_from_model: np.ndarray  # (4, 4)

    @cached_property
    def mesh(self) -> Mesh:
        return joined([part.mesh for part in self.parts])


@dataclass(frozen=True)
class Placement:
    name: str
    alignment: Alignment
    asset: Asset
    scene_from_body: np.ndarray  # (4, 4) rigid; the scene's frame is the upright, metric scan's
    scale: np.ndarray  # (3,) from the asset to the body

    @cached_property
    def mesh(self) -> Mesh:  # in the scene's frame
        vertices, faces = self.asset.mesh
        return Mesh(transform(self.scene_from_body, vertices * self.scale), faces)

    @property
    def facts(self) -> dict[str, str]:
        """What users know the object by, as they wrote it."""
        names = "id", "label", "category", "model", "support", "supported_by"
        return {name: value for name in names if (value := getattr(self.alignment, name))}


def place(
    alignments: Sequence[Alignment], scene_from_file: np.ndarray, library: Path
) -> list[Placement]:
    placed = [item for item in alignments if item.status == "ok"]
    names = plain_names(f"object_{item.id}" for item in placed)
    assets: dict[str, list[Asset]] = {}
    placements = []
    for name, item in zip(names, placed, strict=True):
        assert item.model and item.scan_from_model
        scene_from_model = scene_from_file @ item.scan_from_model
        known = assets.setdefault(item.model, [])
        for asset in known:
            if is_plain(scene_from_model @ np.linalg.inv(asset.asset_from_model)):
                break
        else:
            number = sum(map(len, assets.values()))
            asset = _bake(f"model_{number}", read_parts(library, item.model), scene_from_model)
            known.append(asset)
        pose = Box.from_matrix(scene_from_model @ np.linalg.inv(asset.asset_from_model))
        placements.append(
            Placement(name, item, asset, affine(pose.rotation, pose.center), pose.size)
        )
    return placements


def assets_of(placements: Sequence[Placement]) -> list[Asset]:
    return list(dict.fromkeys(each.asset for each in placements))


def is_plain(matrix: np.ndarray) -> bool:
    """Whether a (4, 4) matrix is a scale, a rotation and a translation, with no shear or mirror."""
    axes = Box.from_matrix(matrix).rotation
    return bool(np.abs(axes.T @ axes - np.eye(3)).max() < SHEAR and np.linalg.det(axes) > 0)


def quaternion(rotation: np.ndarray) -> np.ndarray:  # (3, 3) -> (4,) w, x, y, z
    return Rotation.from_matrix(rotation).as_quat(scalar_first=True)


def _bake(name: str, parts: list[Part], scene_from_model: np.ndarray) -> Asset:
    """The asset's axes are those along which the model is scaled, whichever its file's are."""
    linear = scene_from_model[:3, :3]
    vectors = (area_vectors(Mesh(p.mesh.vertices @ linear.T, p.mesh.faces)) for p in parts)
    areas = [np.linalg.norm(each, axis=1).sum() for each in vectors]
    parts = [
        _trimmed(p) for p, area in zip(parts, areas, strict=True) if area > SLIVER * sum(areas)
    ]
    plain = is_plain(scene_from_model)
    axes = Box.from_matrix(scene_from_model).rotation if plain else np.linalg.svd(linear)[0]
    axes = axes[:, np.argsort(np.abs(axes[2]), kind="stable")]
    x, z = axes[:, 0], axes[:, 2] * np.sign(axes[2, 2])
    linear = np.array([x, np.cross(z, x), z]) @ linear
    box = Box.around(np.vstack([part.mesh.vertices for part in parts]) @ linear.T)
    asset_from_model = affine(linear, (0, 0, box.size[2] / 2) - box.center)
    winding = 1 if np.linalg.det(linear) > 0 else -1
    meshes = [
        Mesh(transform(asset_from_model, p.mesh.vertices), p.mesh.faces[:, ::winding])
        for p in parts
    ]
    baked = [part._replace(mesh=mesh) for part, mesh in zip(parts, meshes, strict=True)]
    return Asset(name, baked, asset_from_model)


def _trimmed(part: Part) -> Part:
    used, faces = np.unique(part.mesh.faces, return_inverse=True)
    mesh = Mesh(part.mesh.vertices[used], faces.reshape(-1, 3))
    return part._replace(mesh=mesh, uv=None if part.uv is None else part.uv[used])
