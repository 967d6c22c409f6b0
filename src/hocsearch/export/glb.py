"""Binary glTF, which has Y up: the scene's point x, y, z lies at x, z, -y."""

import json
import struct
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from hocsearch.export.annotations import trs
from hocsearch.export.placements import Placement, assets_of
from hocsearch.export.textures import ROUGHNESS, Textures
from hocsearch.files import atomic
from hocsearch.geometry.colors import to_linear
from hocsearch.geometry.transforms import affine, transform, upright_from
from hocsearch.library.appearance import Part

GLTF_FROM_SCENE = upright_from("y").T
FLOAT, UNSIGNED_INT, VERTEX_BUFFER, INDEX_BUFFER = 5126, 5125, 34962, 34963  # OpenGL's codes


def write_glb(path: Path, placements: Sequence[Placement]) -> None:
    file = _File()
    meshes = {
        asset: file.add("meshes", name=asset.name, primitives=[*map(file.primitive, asset.parts)])
        for asset in assets_of(placements)
    }
    nodes = []
    for each in placements:
        scene_from_asset = each.scene_from_body @ affine(np.diag(each.scale))
        pose = trs(GLTF_FROM_SCENE @ scene_from_asset @ GLTF_FROM_SCENE.T)
        pose["rotation"] = np.roll(pose["rotation"], -1).tolist()  # x, y, z, w
        nodes.append(
            file.add("nodes", name=each.name, mesh=meshes[each.asset], extras=each.facts, **pose)
        )
    file.add("scenes", **({"nodes": nodes} if nodes else {}))
    with atomic(path) as partial:
        partial.write_bytes(file.encode())


class _File:
    def __init__(self) -> None:
        self._lists: dict[str, list[dict[str, Any]]] = defaultdict(list)
        self._binary = bytearray()
        self._textures = Textures()

    def add(self, kind: str, **item: Any) -> int:
        self._lists[kind].append(item)
        return len(self._lists[kind]) - 1

    def primitive(self, part: Part) -> dict[str, Any]:
        attributes = {"POSITION": self._vectors(transform(GLTF_FROM_SCENE, part.mesh.vertices))}
        surface = {"baseColorFactor": to_linear(part.color).tolist(), "metallicFactor": 0}
        translucent = part.color[3] < 1
        if part.texture is not None and part.uv is not None:
            attributes["TEXCOORD_0"] = self._vectors(part.uv * (1, -1) + (0, 1))  # from the top
            surface["baseColorTexture"] = {"index": self._textures.number(part.texture)}
            translucent |= np.min(part.texture.getextrema()[3:], initial=255) < 255
        material = self.add(
            "materials",
            pbrMetallicRoughness=surface | {"roughnessFactor": ROUGHNESS},
            alphaMode="BLEND" if translucent else "OPAQUE",
            doubleSided=True,  # CAD models are seldom wound one way.
        )
        corners = part.mesh.faces.astype("<u4")
        indices = self.add(
            "accessors",
            bufferView=self._view(corners.tobytes(), target=INDEX_BUFFER),
            componentType=UNSIGNED_INT,
            type="SCALAR",
            count=corners.size,
        )
        return {"attributes": attributes, "indices": indices, "material": material}

    def encode(self) -> bytes:
        for png in self._textures.pngs:
            image = self.add("images", bufferView=self._view(png), mimeType="image/png")
            self.add("textures", source=image)
        if self._binary:
            self.add("buffers", byteLength=len(self._binary))
        tree = {"asset": {"version": "2.0", "generator": "hocsearch"}, "scene": 0, **self._lists}
        text = json.dumps(tree, allow_nan=False).encode()
        chunks = (b"JSON", text + b" " * (-len(text) % 4)), (b"BIN\0", self._binary)
        body = b"".join(
            struct.pack("<I4s", len(data), kind) + data for kind, data in chunks if data
        )
        return struct.pack("<4sII", b"glTF", 2, 12 + len(body)) + body

    def _vectors(self, values: np.ndarray) -> int:
        values = values.astype("<f4")
        return self.add(
            "accessors",
            bufferView=self._view(values.tobytes(), target=VERTEX_BUFFER),
            componentType=FLOAT,
            type=f"VEC{values.shape[1]}",
            count=len(values),
            min=values.min(axis=0).tolist(),
            max=values.max(axis=0).tolist(),
        )

    def _view(self, data: bytes, **fields: int) -> int:
        start = len(self._binary)
        self._binary += data + bytes(-len(data) % 4)
        return self.add("bufferViews", buffer=0, byteOffset=start, byteLength=len(data), **fields)
