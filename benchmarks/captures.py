"""One capture, written in each supported layout as that layout's own tools write it."""

import io
import json
import struct
import zipfile
import zlib
from typing import NamedTuple

import numpy as np
from PIL import Image
from scipy.spatial.transform import Rotation

from hocsearch.geometry.transforms import look_at

SHAPE = (192, 256)
ZOOM = 2  # Photos are this many times as wide as depth maps.
PHOTO_SIZE = (SHAPE[1] * ZOOM, SHAPE[0] * ZOOM)
FROM_CORNER = np.array([0, 0, 0.5, 0.5])  # COLMAP and nerfstudio measure from there.
OPENGL = np.diag([1.0, -1, -1, 1])
Y_FROM_Z = np.array([[1.0, 0, 0, 0], [0, 0, 1, 0], [0, -1, 0, 0], [0, 0, 0, 1]])


class Film(NamedTuple):
    poses: np.ndarray  # (F, 4, 4) camera to world, OpenCV axes
    depths: np.ndarray  # (F, 192, 256) uint16 millimetres
    photos: np.ndarray  # (F, 384, 512, 3) uint8
    intrinsics: tuple  # fx, fy, cx, cy of the depth maps

    def matrix(self, zoom=1, size=3):
        fx, fy, cx, cy = self.intrinsics
        matrix = np.eye(size)
        matrix[:2, :3] = (
            [fx * zoom, 0, (cx + 0.5) * zoom - 0.5],
            [0, fy * zoom, (cy + 0.5) * zoom - 0.5],
        )
        return matrix

    @property
    def photo_intrinsics(self):
        return self.matrix(ZOOM)[[0, 1, 0, 1], [0, 1, 2, 2]].tolist()

    @property
    def confidences(self):
        return 2 * (self.depths > 0).astype("u1")

    @property
    def filled(self):
        """Depth as a phone gives it: without holes, but wrong where there is no confidence."""
        return np.where(self.depths > 0, self.depths, 700).astype("<u2")


def encoded(pixels, kind):
    Image.fromarray(pixels).save(buffer := io.BytesIO(), kind, compress_level=1)
    return buffer.getvalue()


def text(rows, separator=" "):
    return "".join(separator.join(map(str, row)) + "\n" for row in rows)


def put(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    if isinstance(content, dict):
        content = json.dumps(content)
    elif isinstance(content, np.ndarray):
        kind = {".png": "PNG", ".jpg": "JPEG", ".pgm": "PPM"}.get(path.suffix)
        content = encoded(content, kind) if kind else text(content)
    path.write_bytes(content.encode() if isinstance(content, str) else content)


def put_each(folder, pattern, contents, names=None):
    for n, content in enumerate(contents):
        put(folder / pattern.format(n if names is None else names[n]), content)


def put_video(path, photos):
    import av

    with av.open(path, "w") as file:
        stream = file.add_stream("mpeg4", 30, options={"bf": "2", "g": "5", "b": "8M"})
        stream.width, stream.height = PHOTO_SIZE
        for photo in photos:
            file.mux(stream.encode(av.VideoFrame.from_ndarray(photo, format="rgb24")))
        file.mux(stream.encode())


def xyzw(pose):
    return Rotation.from_matrix(pose[:3, :3]).as_quat().tolist()


def deflated(data):
    return zlib.compress(data, 1, wbits=-15)


def plain(folder, film):
    put_each(folder, "depth/{}.png", film.depths)
    put_each(folder, "pose/{}.txt", film.poses)
    put_each(folder, "color/{}.jpg", film.photos)
    put(folder / "intrinsics.txt", film.matrix())


def sens(folder, film):
    data = [struct.pack("<IQ", 4, 6), b"sensor"]
    matrices = film.matrix(ZOOM, 4), np.eye(4), film.matrix(1, 4), np.eye(4)
    data.append(np.array(matrices, "<f4").tobytes())
    sizes = *PHOTO_SIZE, *film.depths.shape[:0:-1]
    data.append(struct.pack("<iiIIIIfQ", 2, 1, *sizes, 1000, len(film.poses)))
    for pose, depth, photo in zip(*film[:3], strict=True):
        color, packed = encoded(photo, "JPEG"), zlib.compress(depth.tobytes(), 1)
        data += struct.pack("<16f4Q", *pose.ravel(), 0, 0, len(color), len(packed)), color, packed
    put(folder / "s.sens", b"".join(data) + bytes(8))


def scannet_export(folder, film):
    plain(folder, film)
    (folder / "intrinsics.txt").unlink()
    put(folder / "intrinsic/intrinsic_depth.txt", film.matrix(1, 4))
    put(folder / "intrinsic/intrinsic_color.txt", film.matrix(ZOOM, 4))


def scannet_cpp_export(folder, film):
    put_each(folder, "frame-{:06}.depth.pgm", film.depths)
    put_each(folder, "frame-{:06}.pose.txt", film.poses)
    put_each(folder, "frame-{:06}.color.jpg", film.photos)
    lines = [
        ["m_depthShift =", 1000],
        ["m_calibrationColorIntrinsic =", *film.matrix(ZOOM, 4).ravel()],
        ["m_calibrationDepthIntrinsic =", *film.matrix(1, 4).ravel()],
    ]
    put(folder / "_info.txt", text(lines))


def seven_scenes(folder, film):
    depths = np.where(film.depths > 0, film.depths, 65535).astype("u2")
    put_each(folder, "seq-01/frame-{:06}.depth.png", depths)
    put_each(folder, "seq-01/frame-{:06}.pose.txt", film.poses)
    put_each(folder, "seq-01/frame-{:06}.color.png", film.photos)
    put(folder / "camera-intrinsics.txt", film.matrix())


def scannetpp(folder, film):
    """With COLMAP's poses, depth in records of both kinds, and a video."""
    import lz4.block

    records = [
        deflated((depth / 1000).astype("<f4").tobytes())
        if n % 2
        else lz4.block.compress(depth.tobytes(), store_size=False)
        for n, depth in enumerate(film.depths)
    ]
    put(folder / "iphone/depth.bin", b"".join(struct.pack("<I", len(r)) + r for r in records))
    camera = [1, "OPENCV", *PHOTO_SIZE, *film.photo_intrinsics + FROM_CORNER, 0, 0, 0, 0]
    put(folder / "iphone/colmap/cameras.txt", text([["# Camera list"], camera]))
    lines = [["# Image list"]]
    for n, pose in enumerate(np.linalg.inv(film.poses)):
        lines.append([n + 1, *np.roll(xyzw(pose), 1), *pose[:3, 3], 1, f"frame_{n:06}.jpg"])
        lines.append([1.5, 2.5, -1] * (n % 5))
    put(folder / "iphone/colmap/images.txt", text(lines))
    put_video(folder / "iphone/rgb.mkv", film.photos)


def scannetpp_stream(folder, film):
    put(folder / "iphone/depth.bin", deflated((film.depths / 1000).astype("<f4").tobytes()))
    camera = {"intrinsic": film.matrix(ZOOM).tolist(), "pose": np.eye(4).tolist()}
    poses = {
        f"frame_{n:06}": camera | {"aligned_pose": p.tolist()} for n, p in enumerate(film.poses)
    }
    put(folder / "iphone/pose_intrinsic_imu.json", poses)
    put_each(folder, "iphone/rgb/frame_{:06}.jpg", film.photos)


def arkitscenes(folder, film):
    folder, times = folder / "41_frames", 305.2 + 0.1 * np.arange(len(film.poses))
    put_each(folder, "lowres_depth/41_{:.3f}.png", film.depths, times)
    put_each(folder, "lowres_wide/41_{:.3f}.png", film.photos[:, ::ZOOM, ::ZOOM], times)
    cameras = [text([[*SHAPE[::-1], *film.intrinsics]])] * len(times)
    put_each(folder, "lowres_wide_intrinsics/41_{:.3f}.pincam", cameras, times + 0.001)
    rows = [
        [time + 0.0004, *Rotation.from_matrix(pose[:3, :3]).as_rotvec(), *pose[:3, 3]]
        for time, pose in zip(times, np.linalg.inv(film.poses), strict=True)
    ]
    put(folder / "lowres_wide.traj", text(rows))


def scanner_app(folder, film):
    camera = {"intrinsics": film.matrix(ZOOM).ravel().tolist(), "gps": {"latitude": 48.858}}
    poses = [camera | {"cameraPoseARFrame": p.ravel().tolist()} for p in film.poses @ OPENGL]
    put_each(folder, "frame_{:05}.json", poses)
    put_each(folder, "depth_{:05}.png", film.filled)
    put_each(folder, "conf_{:05}.png", film.confidences)
    put_each(folder, "frame_{:05}.jpg", film.photos)


def stray(folder, film):
    put_each(folder, "depth/{:06}.png", film.filled)
    put_each(folder, "confidence/{:06}.png", film.confidences)
    put(folder / "camera_matrix.csv", text(film.matrix(ZOOM), ", "))
    rows = [[n / 30, f"{n:06}", *pose[:3, 3], *xyzw(pose)] for n, pose in enumerate(film.poses)]
    put(folder / "odometry.csv", "timestamp, frame, x, y, z, qx, qy, qz, qw\n" + text(rows, ", "))
    put_video(folder / "rgb.mp4", film.photos)


def stray_refocused(folder, film):
    """Newer versions give each frame's intrinsics. The matrix is only the last one's."""
    stray(folder, film)
    put(folder / "camera_matrix.csv", text(film.matrix(ZOOM * 1.02), ", "))
    heading, *rows = (folder / "odometry.csv").read_text().splitlines()
    own = ", ".join(map(str, film.photo_intrinsics))
    lines = [f"{heading}, fx, fy, cx, cy, distortion_center_x", *(f"{r}, {own}, " for r in rows)]
    put(folder / "odometry.csv", "\n".join(lines))


def record3d_unpacked(folder, film):
    import lzfse

    metres = (film.filled / 1000).astype("<f4")
    put_each(folder, "rgbd/{}.depth", [lzfse.compress(depth.tobytes()) for depth in metres])
    put_each(folder, "rgbd/{}.conf", [lzfse.compress(c.tobytes()) for c in film.confidences])
    put_each(folder, "rgbd/{}.jpg", film.photos)
    sizes = dict(zip(("w", "h", "dh", "dw"), (*PHOTO_SIZE, *SHAPE), strict=True))
    poses = [[*xyzw(pose), *pose[:3, 3]] for pose in film.poses @ OPENGL]
    put(folder / "metadata", sizes | {"K": film.matrix(ZOOM).T.ravel().tolist(), "poses": poses})


def record3d(folder, film):
    record3d_unpacked(folder, film)
    files = sorted(path for path in folder.rglob("*") if path.is_file())
    with zipfile.ZipFile(folder / "take.r3d", "w") as archive:
        for path in files:
            archive.write(path, path.relative_to(folder))
            path.unlink()


def polycam(folder, film):
    folder, times = folder / "keyframes", 999_990_000 + 5000 * np.arange(len(film.poses))
    keys = "fx", "fy", "cx", "cy", "width", "height"
    camera = dict(zip(keys, (*film.photo_intrinsics, *PHOTO_SIZE), strict=True))
    for name, poses in (("corrected_cameras", film.poses), ("cameras", film.poses[::-1])):
        rows = [{f"t_{i}{j}": pose[i, j] for i, j in np.ndindex(3, 4)} for pose in poses @ OPENGL]
        put_each(folder, name + "/{}.json", [camera | row for row in rows], times)
    put_each(folder, "depth/{}.png", film.filled, times)
    put_each(folder, "confidence/{}.png", film.confidences * 127, times)
    put_each(folder, "corrected_images/{}.jpg", film.photos, times)


def tum(folder, film):
    times = 1305031102.175304 + 0.1 * np.arange(len(film.poses))
    for name, images, lag in (("depth", film.depths * 5, 0), ("rgb", film.photos, 0.012)):
        put_each(folder, name + "/{:.6f}.png", images, times + lag)
        rows = [[f"{time:.6f}", f"{name}/{time:.6f}.png"] for time in times + lag]
        put(folder / f"{name}.txt", "# timestamp filename\n" + text(rows))
    rows = [
        [time + lag, *pose[:3, 3] + 9 * (lag > 0), *xyzw(pose)]
        for time, pose in zip(times, film.poses, strict=True)
        for lag in (-0.003, 0.015)
    ]
    put(folder / "groundtruth.txt", "# timestamp tx ty tz qx qy qz qw\n" + text(rows))
    put(folder / "intrinsics.txt", text([film.intrinsics]))


def open3d_cameras(folder, film):
    import open3d

    put_each(folder, "depth/{:05}.png", film.depths)
    put_each(folder, "image/{:05}.jpg", film.photos)
    intrinsic = open3d.camera.PinholeCameraIntrinsic(*SHAPE[::-1], *film.intrinsics)
    cameras = [open3d.camera.PinholeCameraParameters() for _ in film.poses]
    for camera, pose in zip(cameras, film.poses, strict=True):
        camera.intrinsic, camera.extrinsic = intrinsic, np.linalg.inv(pose)
    trajectory = open3d.camera.PinholeCameraTrajectory()
    trajectory.parameters = cameras
    return open3d.io, intrinsic, trajectory


def open3d_log(folder, film):
    writer, intrinsic, trajectory = open3d_cameras(folder, film)
    writer.write_pinhole_camera_intrinsic(str(folder / "camera_intrinsic.json"), intrinsic)
    writer.write_pinhole_camera_trajectory(str(folder / "trajectory.log"), trajectory)


def open3d_json(folder, film):
    writer, _, trajectory = open3d_cameras(folder, film)
    writer.write_pinhole_camera_trajectory(str(folder / "trajectory.json"), trajectory)


def nerfstudio(folder, film):
    put_each(folder, "depths/{}.png", film.depths)
    put_each(folder, "images/{}.jpg", film.photos)
    keys = "fl_x", "fl_y", "cx", "cy", "w", "h"
    camera = dict(zip(keys, (*film.photo_intrinsics + FROM_CORNER, *PHOTO_SIZE), strict=True))
    frames = [
        {"file_path": f"images/{n}.jpg", "depth_file_path": f"depths/{n}.png"}
        | {"transform_matrix": pose.tolist()}
        for n, pose in enumerate(film.poses @ OPENGL)
    ]
    put(folder / "transforms.json", camera | {"camera_model": "OPENCV", "frames": frames})


Y_UP = (scanner_app, stray, stray_refocused, record3d, record3d_unpacked, polycam)
WRITERS = (
    *(plain, sens, scannet_export, scannet_cpp_export, seven_scenes, scannetpp, scannetpp_stream),
    *(arkitscenes, tum, open3d_log, open3d_json, nerfstudio, *Y_UP),
)


def write(writer, folder, film):
    """Write a film whose world has Z up. Returns the (4, 4) turn into the layout's world."""
    file_from_world = Y_FROM_Z if writer in Y_UP else np.eye(4)
    writer(folder, film._replace(poses=file_from_world @ film.poses))
    return file_from_world


ROOM = np.array([[-2.013, -1.607, 0.003], [2.211, 1.709, 2.5]])  # open at the top
BLOCKS = np.array(  # a table's top and its foot, a cabinet and a stool
    [
        [[-0.61, -0.41, 0.7], [0.51, 0.43, 0.755]],
        [[-0.21, -0.11, 0], [0.11, 0.13, 0.7]],
        [[1.71, -0.91, 0], [2.211, 0.31, 0.93]],
        [[-1.31, 0.71, 0], [-0.91, 1.11, 0.45]],
    ]
)


def walk(count):
    """(count, 4, 4) cameras once round the room, looking across it."""
    angle = np.linspace(0, 2 * np.pi, count, endpoint=False)
    eyes = np.column_stack([1.5 * np.cos(angle), 1.2 * np.sin(angle), 1.5 + np.sin(3 * angle) / 9])
    return look_at(eyes, np.column_stack([np.sin(2 * angle), np.cos(5 * angle), 2 + 0 * angle]) / 3)


def block_film(poses, intrinsics=(190.0, 192.0, 129.3, 94.1)):
    """The room of blocks by exact ray casting. A surface's colour tells its place."""
    fx, fy, cx, cy = intrinsics
    y, x = np.indices(SHAPE)
    rays = np.stack([(x - cx) / fx, (y - cy) / fy, np.ones(SHAPE)]).reshape(3, -1)
    depths, photos = [], []
    for pose in poses:
        eye, way = pose[:3, 3:], pose[:3, :3] @ rays + 1e-12
        depth = ((ROOM[..., None] - eye) / way).max(axis=0).min(axis=0)
        for block in BLOCKS:
            crossings = (block[..., None] - eye) / way
            enter, leave = crossings.min(axis=0).max(axis=0), crossings.max(axis=0).min(axis=0)
            depth = np.where((enter > 0) & (enter < np.minimum(leave, depth)), enter, depth)
        points = (eye + depth * way).T.reshape(*SHAPE, 3)
        depths.append(np.rint(depth * 1000).reshape(SHAPE) * (points[..., 2] < 2) * (x < 245))
        photos.append(color_at(points).astype("u1").repeat(ZOOM, 0).repeat(ZOOM, 1))
    return Film(poses, np.array(depths, "<u2"), np.array(photos), intrinsics)


def color_at(points):
    return 20 + 210 * (points - ROOM[0]) / (ROOM[1] - ROOM[0])
