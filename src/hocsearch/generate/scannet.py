"""Writing a simulated scan as a ScanNet v2 scene folder."""

import io
import struct
import zlib
from pathlib import Path

import numpy as np
from PIL import Image

from hocsearch.files import atomic, write_json
from hocsearch.generate.sensor import INTRINSICS, SHAPE
from hocsearch.generate.simulation import Simulation
from hocsearch.geometry.transforms import transform

NYU40 = {  # from ScanNet's label table
    None: 0, "wall": 1, "floor": 2, "cabinet": 3, "bed": 4, "chair": 5, "office chair": 5,
    "armchair": 5, "couch": 6, "table": 7, "coffee table": 7, "bookshelf": 10, "desk": 14,
    "trash can": 39, "monitor": 40, "stool": 40,
}  # fmt: skip
CAMERAS = {  # width, height, fx, fy, mx, my; colour takes every second pixel
    "color": (SHAPE[1] // 2, SHAPE[0] // 2, *(value / 2 for value in INTRINSICS)),
    "depth": (SHAPE[1], SHAPE[0], *INTRINSICS),
}
SENS_VERSION, JPEG_CODEC, ZLIB_CODEC, DEPTH_SHIFT = 4, 2, 1, 1000
FRAME_MICROSECONDS = 500_000
SEGMENT_SIZE = 0.4  # metres


def write_sens(path: Path, simulation: Simulation) -> None:
    sensor = b"hocsearch simulation"
    with atomic(path) as partial, partial.open("wb") as file:
        file.write(struct.pack("<IQ", SENS_VERSION, len(sensor)) + sensor)
        for _, _, fx, fy, cx, cy in CAMERAS.values():
            intrinsic = [[fx, 0, cx, 0], [0, fy, cy, 0], [0, 0, 1, 0], [0, 0, 0, 1]]
            file.write(np.array([intrinsic, np.eye(4)], dtype="<f4").tobytes())
        sizes = *CAMERAS["color"][:2], *CAMERAS["depth"][:2]
        count = len(simulation.frames)
        file.write(struct.pack("<2i4IfQ", JPEG_CODEC, ZLIB_CODEC, *sizes, DEPTH_SHIFT, count))
        for index, frame in enumerate(simulation.frames):
            pose = np.full((4, 4), -np.inf)
            if frame.room_from_camera is not None:
                pose = simulation.scan_from_room @ frame.room_from_camera
            color = io.BytesIO()
            Image.fromarray(frame.color).save(color, "JPEG")
            depth = zlib.compress(np.rint(frame.depth * DEPTH_SHIFT).astype("<u2").tobytes(), 1)
            time = index * FRAME_MICROSECONDS
            file.write(struct.pack("<16f4Q", *pose.ravel(), time, time, color.tell(), len(depth)))
            file.write(color.getvalue() + depth)
        file.write(struct.pack("<Q", 0))  # no IMU records


def write_info(path: Path, simulation: Simulation) -> None:
    aligned_from_scan = np.linalg.inv(simulation.scan_from_room)
    info: dict[str, object] = {
        "axisAlignment": " ".join(f"{value:.6f}" for value in aligned_from_scan.ravel()),
        "numColorFrames": len(simulation.frames),
        "numDepthFrames": len(simulation.frames),
        "numIMUmeasurements": 0,
        "sceneType": "Misc.",
    }
    for camera, values in CAMERAS.items():
        keys = "{}Width", "{}Height", "fx_{}", "fy_{}", "mx_{}", "my_{}"
        info |= {key.format(camera): value for key, value in zip(keys, values, strict=True)}
    with atomic(path) as partial:
        partial.write_text("".join(f"{key} = {info[key]}\n" for key in sorted(info)))


def write_ply(path: Path, simulation: Simulation, labels: np.ndarray | None) -> None:
    points, faces = simulation.mesh
    fields = dict(
        zip("xyz", transform(simulation.scan_from_room, points).T.astype("<f4"), strict=True)
    )
    fields |= dict(zip(("red", "green", "blue"), simulation.colors.T, strict=True))
    fields["alpha"] = np.full(len(points), 255, dtype=np.uint8)
    if labels is not None:
        fields["label"] = labels.astype("<u2")
    type_names = {"f": "float", "B": "uchar", "H": "ushort"}
    header = [
        "ply",
        "format binary_little_endian 1.0",
        f"element vertex {len(points)}",
        *(f"property {type_names[values.dtype.char]} {name}" for name, values in fields.items()),
        f"element face {len(faces)}",
        "property list uchar int vertex_indices",
        "end_header\n",
    ]
    columns = list(fields.values()), [np.full(len(faces), 3, np.uint8), *faces.T.astype("<i4")]
    body = b"".join(np.rec.fromarrays(element).tobytes() for element in columns)
    with atomic(path) as partial:
        partial.write_bytes("\n".join(header).encode() + body)


def write_instances(folder: Path, simulation: Simulation) -> None:
    """Cut each thing into segments, which like ScanNet's are named after a vertex."""
    scene, vertices = folder.name, simulation.mesh.vertices
    cells = ((vertices - vertices.min(axis=0)) / SEGMENT_SIZE).astype(int)
    keys = np.vstack([simulation.owner, cells.T])
    codes = np.ravel_multi_index(tuple(keys), keys.max(axis=1) + 1)
    _, first, segment = np.unique(codes, return_index=True, return_inverse=True)
    segments_file = f"{scene}_vh_clean_2.0.010000.segs.json"
    write_json(folder / segments_file, {"sceneId": scene, "segIndices": first[segment].tolist()})
    groups: list[dict[str, object]] = []
    for index, thing in enumerate(simulation.things):
        segments = first[simulation.owner[first] == index].tolist()
        if thing.label and segments:
            ids = {"id": len(groups), "objectId": len(groups)}
            groups.append({**ids, "segments": segments, "label": thing.label})
    aggregation = {
        "sceneId": f"scannet.{scene}",
        "segGroups": groups,
        "segmentsFile": f"scannet.{segments_file}",
    }
    write_json(folder / f"{scene}.aggregation.json", aggregation)


def write_scene(folder: Path, simulation: Simulation) -> None:
    scene = folder.name
    labels = np.array([NYU40[thing.label] for thing in simulation.things])[simulation.owner]
    write_sens(folder / f"{scene}.sens", simulation)
    write_info(folder / f"{scene}.txt", simulation)
    write_ply(folder / f"{scene}_vh_clean_2.ply", simulation, None)
    write_ply(folder / f"{scene}_vh_clean_2.labels.ply", simulation, labels)
    write_instances(folder, simulation)
