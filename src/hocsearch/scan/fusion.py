"""A surface from depth maps, by Open3D's truncated signed distance field (TSDF)."""

from dataclasses import replace
from pathlib import Path
from types import ModuleType

import numpy as np

from hocsearch.errors import InputError
from hocsearch.geometry.mesh import Mesh, moved
from hocsearch.geometry.transforms import upright_from
from hocsearch.scan.keyframes import key_frames
from hocsearch.scan.types import Frames

KEY_FRAMES = 600
VOXEL = 0.02  # metres
BLOCK = 8  # voxels along a side of the cubes in which memory is taken
MOST_BLOCKS = 100_000  # 400 MB, and about 1,500 square metres at VOXEL
TRUNCATION = 3.0  # voxels
RANGE = 5.0  # metres; depth sensors measure little but noise beyond it
STRIDE = 4  # pixels between the rays by which Open3D finds the blocks that a frame touches
FEW_FRAMES = 30  # With more, a surface must be seen twice.


def fuse(source: Path, frames: Frames, voxel: float | None, up: str) -> tuple[Mesh, str]:
    """The mesh in the frame of the poses, and a note. Without `voxel`, as fine as memory allows.

    The grid has Z along the axis `up`, so that a Y-up and a Z-up copy give the same triangles.
    """
    grid_from_file = upright_from(up)
    frames = replace(frames, scan_from_camera=grid_from_file @ frames.scan_from_camera)
    chosen = key_frames(frames.scan_from_camera, KEY_FRAMES)
    size = voxel or VOXEL
    while (mesh := _fuse(frames, chosen, size)) is None:
        if voxel:
            raise InputError(f"{source} is too large for voxels of {voxel:g} m. Raise scan.voxel.")
        size *= 1.5
    if not len(mesh.faces):
        raise InputError(
            f"Fusing the frames in {source} gave no surface within {RANGE:g} m of a camera. "
            "Check scan.depth_scale, and that the depth maps are not blank."
        )
    mesh = moved(mesh, grid_from_file.T)
    return mesh, f"Fused {len(chosen)} of {len(frames.names)} frames in voxels of {size:.3g} m."


def _fuse(frames: Frames, chosen: list[int], voxel: float) -> Mesh | None:
    """None if it takes too many blocks."""
    o3d = _open3d()
    tensor, single = o3d.core.Tensor, o3d.core.float32
    grid = o3d.t.geometry.VoxelBlockGrid(
        ("tsdf", "weight"), (single, single), (1, 1), voxel, BLOCK, block_count=MOST_BLOCKS // 16
    )
    # Open3D works in single precision, so the origin moves to a block among the cameras.
    eyes = frames.scan_from_camera[chosen, :3, 3]
    origin = np.round(np.median(eyes, axis=0) / (BLOCK * voxel)) * BLOCK * voxel
    for frame in chosen:
        depth, pose = frames.read_depth(frame), frames.scan_from_camera[frame].copy()
        pose[:3, 3] -= origin
        probed = depth[: 1 - STRIDE : STRIDE, : 1 - STRIDE : STRIDE]
        if not ((probed > 0) & (probed < RANGE)).any():
            continue
        fx, fy, cx, cy = frames.intrinsics[frame]
        camera = np.array([[fx, 0, cx + 0.5], [0, fy, cy + 0.5], [0, 0, 1]])  # It rounds down.
        image = o3d.t.geometry.Image(tensor(np.ascontiguousarray(depth)))
        view = image, tensor(camera), tensor(np.linalg.inv(pose)), 1.0, RANGE, TRUNCATION
        blocks = grid.compute_unique_block_coordinates(*view)
        if grid.hashmap().size() + len(blocks) > MOST_BLOCKS:
            return None
        grid.integrate(blocks, *view)
    if not grid.hashmap().size():
        return Mesh(np.empty((0, 3)), np.empty((0, 3), np.int32))
    mesh = grid.extract_triangle_mesh(weight_threshold=0.5 + (len(chosen) > FEW_FRAMES))
    return _ordered(mesh.vertex.positions.numpy() + origin, mesh.triangle.indices.numpy())


def _ordered(vertices: np.ndarray, faces: np.ndarray) -> Mesh:
    """Open3D's threads emit vertices and faces in any order, and some vertices have no face."""
    used, corners = np.unique(faces, return_inverse=True)
    vertices, number = np.unique(vertices[used], axis=0, return_inverse=True)
    faces = number.ravel()[corners].reshape(-1, 3)
    faces = faces[(faces != np.roll(faces, 1, axis=1)).all(axis=1)]
    return Mesh(vertices, faces[np.lexsort(faces.T[::-1])].astype(np.int32))


def _open3d() -> ModuleType:
    try:
        import open3d
    except (ImportError, OSError) as error:
        raise InputError(
            f"Fusing frames needs Open3D, which did not load ({error}). Install its system "
            "libraries (on Debian or Ubuntu: apt install libgl1 libegl1 libgomp1 libusb-1.0-0), "
            "or put a mesh into the scan's folder."
        ) from error
    open3d.utility.set_max_threads(1)  # It would take every core, whatever OMP_NUM_THREADS says.
    return open3d
