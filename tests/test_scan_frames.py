import struct
import zlib
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from PIL import Image

from hocsearch.errors import InputError
from hocsearch.geometry.transforms import look_at, upright_from
from hocsearch.scan.frames import open_frames
from hocsearch.scan.layout import locate
from hocsearch.scan.types import Scan

CAMERA = np.array([[50, 0, 15.5, 0], [0, 51, 11.5, 0], [0, 0, 1, 0], [0, 0, 0, 1]], "<f4")
DEPTHS = np.random.default_rng(0).integers(0, 5000, (12, 24, 32)).astype("<u2")
POSES = look_at(np.random.default_rng(1).random((12, 3)) + 1, np.zeros(3)).astype("<f4")
Z_UP, Y_UP = (Scan("s", None, None, None, {}, upright_from(up).T) for up in "zy")


def write_sens(folder, poses, depths, camera=CAMERA):
    identity = np.eye(4, dtype="<f4").tobytes()
    data = struct.pack("<IQ", 4, 6) + b"sensor" + identity * 2 + camera.tobytes() + identity
    data += struct.pack("<iiIIIIfQ", 2, 1, 64, 48, 32, 24, 1000, len(poses))
    for pose, depth in zip(poses, depths, strict=True):
        packed = b"" if depth is None else zlib.compress(depth.tobytes())
        data += pose.tobytes() + struct.pack("<4Q", 0, 0, 4, len(packed)) + b"jpeg" + packed
    (folder / "s.sens").write_bytes(data + struct.pack("<Q", 0))


def write_python_export(folder, poses, depths, camera=CAMERA):
    for name in ("depth", "pose", "intrinsic"):
        (folder / name).mkdir()
    np.savetxt(folder / "intrinsic/intrinsic_depth.txt", camera)
    for i, (pose, depth) in enumerate(zip(poses, depths, strict=True)):
        np.savetxt(folder / f"pose/{i}.txt", pose)
        if depth is not None:
            Image.fromarray(depth).save(folder / f"depth/{i}.png")


def write_cpp_export(folder, poses, depths, camera=CAMERA):
    numbers = " ".join(map(str, camera.ravel()))
    info = f"m_depthShift = 1000\nm_calibrationDepthIntrinsic = {numbers} \n"
    (folder / "_info.txt").write_text(info)
    for i, (pose, depth) in enumerate(zip(poses, depths, strict=True)):
        np.savetxt(folder / f"frame-{i:06}.pose.txt", pose)
        if depth is not None:
            image = b"P5\n# 16-bit depth\n32 24\n65535\n" + depth.astype(">u2").tobytes()
            (folder / f"frame-{i:06}.depth.pgm").write_bytes(image)


every_layout = pytest.mark.parametrize("write", [write_sens, write_python_export, write_cpp_export])


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "s_vh_clean_2.ply").touch()
    return tmp_path


def test_a_mesh_alone_has_no_frames(folder):
    assert open_frames(folder, Z_UP) is None


@every_layout
def test_bad_frames_are_counted_and_the_rest_read_in_order(folder, write):
    poses = POSES.copy()
    poses[[0, 7]] = -np.inf
    write(folder, poses, [None if i == 3 else depth for i, depth in enumerate(DEPTHS)])
    kept = [1, 2, 4, 5, 6, 8, 9, 10, 11]
    frames = open_frames(folder, Z_UP)
    assert (list(map(int, frames.names)), frames.skipped, frames.shape) == (kept, 3, (24, 32))
    np.testing.assert_allclose(frames.scan_from_camera, POSES[kept])
    np.testing.assert_allclose(frames.intrinsics, [[50, 51, 15.5, 11.5]] * 9)
    with ThreadPoolExecutor(4) as pool:
        depths = np.array(list(pool.map(frames.read_depth, range(9))))
    assert depths.dtype == np.float32
    np.testing.assert_allclose(depths, DEPTHS[kept] / 1000, rtol=1e-6)
    np.testing.assert_allclose(open_frames(folder, Y_UP).scan_from_camera[:, 2], POSES[kept, 1])
    files = locate(folder)
    written = {path for path in folder.rglob("*") if path.is_file()}
    assert set(files.surface_files) == written


@every_layout
def test_no_usable_frame_is_an_error(folder, write):
    write(folder, np.full_like(POSES, -np.inf), DEPTHS)
    with pytest.raises(InputError, match="None of the 12 frames"):
        open_frames(folder, Z_UP)


@pytest.mark.parametrize(
    ("share", "message"), [(0, "header"), (0.02, "header"), (0.5, "frame 1 "), (0.99, "frame 2 ")]
)
def test_a_cut_stream_names_where_it_ends(folder, share, message):
    write_sens(folder, POSES[:3], DEPTHS[:3])
    whole = (folder / "s.sens").read_bytes()
    (folder / "s.sens").write_bytes(whole[: int(share * len(whole))])
    with pytest.raises(InputError, match=message):
        open_frames(folder, Z_UP)


def test_damaged_depth_matters_only_when_it_is_read(folder):
    write_sens(folder, POSES[:3], DEPTHS[:3])
    whole = (folder / "s.sens").read_bytes()
    (folder / "s.sens").write_bytes(whole[:-100] + bytes(100))
    frames = open_frames(folder, Z_UP)
    with pytest.raises(InputError, match=r"frame 2 .* damaged"):
        frames.read_depth(2)


def test_an_incomplete_export_is_refused(folder):
    write_python_export(folder, POSES, DEPTHS.astype(np.uint8))
    with pytest.raises(InputError, match="16-bit"):
        open_frames(folder, Z_UP)
    (folder / "intrinsic/intrinsic_depth.txt").unlink()
    with pytest.raises(InputError, match="no intrinsic/intrinsic_depth"):
        locate(folder)
