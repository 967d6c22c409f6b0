"""Captures in every layout, with the faults that users' captures have."""

import json
import shutil
import struct
import sys
import zipfile
from concurrent.futures import ThreadPoolExecutor

import captures
import harness
import numpy as np
import pytest
import trimesh
from captures import BLOCKS, OPENGL, ROOM, WRITERS, put, put_each
from scipy.spatial import cKDTree

from hocsearch.errors import InputError
from hocsearch.geometry.transforms import affine, transform, yaw_rotation
from hocsearch.scan.check import check_frames, describe
from hocsearch.scan.frames import Footage, open_frames
from hocsearch.scan.keyframes import key_frames
from hocsearch.scan.layout import locate
from hocsearch.scan.read import read_scan
from hocsearch.scan.storage import load_scan, write_scan
from hocsearch.scan.types import Corrections

USUAL = harness.settings("scan.voxel=0.05").scan
every_layout = pytest.mark.parametrize("writer", WRITERS, ids=lambda writer: writer.__name__)


def read(path, **settings):
    return read_scan(path, USUAL.model_copy(update=settings))


def check(path, **settings):
    return check_frames(Footage(locate(path).capture), None, USUAL.model_copy(update=settings))


def off_surface(points):
    """Each point's distance from the nearest face of the room or of a block."""
    boxes = np.array([ROOM, *BLOCKS])
    beyond = np.maximum(boxes[:, 0] - points[:, None], points[:, None] - boxes[:, 1])
    signed = np.linalg.norm(beyond.clip(0), axis=2) + beyond.max(axis=2).clip(max=0)
    return np.abs(signed).min(axis=1)


@pytest.fixture(scope="module")
def film():
    return captures.block_film(captures.walk(10))


@pytest.fixture(scope="module")
def written(film, tmp_path_factory):
    folders = {writer: tmp_path_factory.mktemp(writer.__name__) for writer in WRITERS}
    return {w: (folder, captures.write(w, folder, film)) for w, folder in folders.items()}


@pytest.fixture
def copy_of(written, tmp_path):
    return lambda writer: shutil.copytree(written[writer][0], tmp_path / "scan")


@pytest.fixture
def folder(copy_of):
    """Ten depth maps, their poses and the intrinsics, and nothing else."""
    shutil.rmtree((folder := copy_of(captures.plain)) / "color")
    return folder


@pytest.fixture(scope="module")
def fused(written):
    return read(written[captures.plain][0])


def test_fusion_recovers_the_room_and_its_colours(fused):
    assert np.array_equal(fused.file_from_scan, np.eye(4))
    assert np.median(off_surface(fused.mesh.vertices)) < 0.002
    assert np.quantile(off_surface(fused.mesh.vertices), 0.9) < 0.015
    assert np.median(np.abs(fused.colors - captures.color_at(fused.mesh.vertices))) < 2


def test_fusion_is_the_same_every_time_and_far_from_the_origin(written, fused, folder, film):
    np.testing.assert_equal(vars(read(written[captures.plain][0])), vars(fused))
    shift = np.array([400_000, 5_000_000, 0])
    put_each(folder, "pose/{}.txt", affine(np.eye(3), shift) @ film.poses)
    assert np.median(off_surface(read(folder).mesh.vertices - shift)) < 0.002


@every_layout
def test_every_layout_gives_the_same_frames_and_surface(writer, written, film, fused):
    folder, file_from_world = written[writer]
    scan = read(folder)
    frames = open_frames(folder, scan)
    assert np.array_equal(scan.file_from_scan, file_from_world)
    assert scan.corrections[:4] == Corrections()[:4] and len(scan.notes) == 1
    np.testing.assert_allclose(frames.scan_from_camera, film.poses, atol=1e-6)
    np.testing.assert_allclose(frames.intrinsics, [film.intrinsics] * 10, atol=1e-4)
    with ThreadPoolExecutor(2) as pool:
        depths = np.array(list(pool.map(frames.read_depth, range(10))))
    assert depths.dtype == np.float32 and np.abs(depths - film.depths / 1000).max() < 1e-6
    for frame in (7, 3):
        pixels, intrinsics = frames.photos[frame]()
        step = film.photos.shape[1] // len(pixels)
        assert np.abs(pixels - film.photos[frame, ::step, ::step].astype("i2")).mean() < 3
        expected = film.photo_intrinsics if step == 1 else film.intrinsics
        np.testing.assert_allclose(intrinsics, expected, atol=1e-4)
    assert np.quantile(cKDTree(fused.mesh.vertices).query(scan.mesh.vertices)[0], 0.98) < 0.001
    unused = set(folder.glob("keyframes/cameras/*"))
    assert (
        set(locate(folder).surface_files)
        == set(filter(lambda p: p.is_file(), folder.rglob("*"))) - unused
    )
    assert "48.858" not in str(describe(scan, frames))


@pytest.mark.parametrize(
    ("damage", "cure"),
    [
        (np.linalg.inv, "scan.poses=world_to_camera"),
        (lambda poses: poses @ OPENGL, "scan.camera_axes=opengl"),
        (lambda poses: np.linalg.inv(poses @ OPENGL), "world_to_camera and scan.camera_axes"),
        (lambda poses: affine(poses[:, :3, :3], poses[:, :3, 3] * 1000), "scan.units=mm"),
        (lambda poses: affine(poses[:, :3, :3], poses[:, :3, 3] * 100), "scan.units=cm"),
        (lambda poses: poses.mT, ""),
    ],
)
def test_poses_in_another_convention_are_put_right(folder, film, damage, cure):
    put_each(folder, "pose/{}.txt", damage(film.poses))
    _, frames, notes = check(folder)
    np.testing.assert_allclose(frames.scan_from_camera, film.poses, atol=1e-9)
    assert cure in " ".join(notes)


def test_corrections_are_stored_and_results_stay_in_the_users_frame(folder, film, tmp_path):
    tilt = affine(trimesh.transformations.rotation_matrix(2.5, [1, 0.4, 0.2])[:3, :3])
    poses = tilt @ film.poses
    poses[:, :3, 3] *= 1000
    put_each(folder, "pose/{}.txt", np.linalg.inv(poses))
    write_scan(tmp_path / "scan.h5", read(folder))
    scan = load_scan(tmp_path / "scan.h5")
    cameras = open_frames(folder, scan).scan_from_camera
    np.testing.assert_allclose(cameras[:, 2], film.poses[:, 2], atol=0.01)
    np.testing.assert_allclose((scan.file_from_scan @ cameras)[..., 3], poses[..., 3], atol=1e-6)


def test_a_declared_convention_is_used_and_checked(folder, film):
    with pytest.raises(InputError, match=r"do not agree.*scan\.camera_axes"):
        check(folder, camera_axes="opengl")
    put_each(folder, "pose/{}.txt", film.poses @ OPENGL)
    assert check(folder, camera_axes="opengl")[::2] == (Corrections(flipped=True), [])


@pytest.mark.parametrize(("kind", "factor"), [("f4", 0.001), ("f4", 1), ("u2", 5), ("u2", 4)])
def test_depth_in_another_unit_is_put_right(folder, film, kind, factor):
    shutil.rmtree(folder / "depth")
    (folder / "depth").mkdir()
    for n, depth in enumerate(film.depths):
        np.save(folder / f"depth/{n}.npy", (depth * factor).astype(kind))
    np.testing.assert_allclose(check(folder).frames.read_depth(4), film.depths[4] / 1000, 1e-6)


def test_scales_that_cannot_be_guessed_name_their_setting(folder, film):
    put_each(folder, "pose/{}.txt", affine(film.poses[:, :3, :3], film.poses[:, :3, 3] / 0.37))
    with pytest.raises(InputError, match=r"scan\.units=0\.3[67]"):
        check(folder)
    np.testing.assert_allclose(check(folder, units=0.37).frames.scan_from_camera, film.poses)
    put_each(folder, "pose/{}.txt", film.poses)
    put_each(folder, "depth/{}.png", film.depths // 25)
    with pytest.raises(InputError, match=r"m from the camera\. Set scan\.depth_scale"):
        check(folder)
    assert check(folder, depth_scale=40).corrections.depth_factor == 25


def test_blank_depth_an_empty_fusion_and_a_picture_of_depth_are_errors(folder, film):
    put_each(folder, "pose/{}.txt", affine(film.poses[:, :3, :3], film.poses[:, :3, 3] * 10))
    with pytest.raises(InputError, match="gave no surface"):
        read(folder, depth_scale=100, units="m")
    put_each(folder, "depth/{}.png", film.depths * 0)
    with pytest.raises(InputError, match="are blank"):
        check(folder)
    put_each(folder, "depth/{}.png", (film.depths // 20).astype("u1"))
    with pytest.raises(InputError, match=r"0\.png is not a 16-bit"):
        check(folder)


def test_intrinsics_for_another_size_are_rescaled_or_refused(folder, film):
    put(folder / "intrinsics.txt", film.matrix(7.5))
    _, frames, notes = check(folder)
    np.testing.assert_allclose(frames.intrinsics[0], film.intrinsics)
    assert "1920x1440" in notes[0]
    put(folder / "intrinsics.txt", film.matrix(9))
    with pytest.raises(InputError, match=r"does not fit its 256x192.*scan\.intrinsics_size"):
        check(folder)
    frames = check(folder, intrinsics_size=(2304, 1728)).frames
    np.testing.assert_allclose(frames.intrinsics[0], film.intrinsics)


@pytest.mark.parametrize("zoom", [7.5, 9])
def test_scannets_25k_frames_with_photos_smaller_than_their_intrinsics_say(tmp_path, film, zoom):
    captures.plain(tmp_path, film := film._replace(intrinsics=(190, 192, 127.5, 95.5)))
    (tmp_path / "intrinsics.txt").rename(tmp_path / "intrinsics_depth.txt")
    put(tmp_path / "intrinsics_color.txt", film.matrix(zoom, 4))
    photo = Footage(locate(tmp_path).capture).frames(Corrections()).photos[0]()
    np.testing.assert_allclose(photo.intrinsics, film.photo_intrinsics)


def test_a_mesh_is_checked_against_its_frames(folder, film, fused):
    mesh = trimesh.Trimesh(*fused.mesh, process=False)
    mesh.copy().apply_scale(1000).export(folder / "room.ply")
    put_each(folder, "pose/{}.txt", film.poses @ OPENGL)
    scan = read(folder)
    assert (scan.unit, scan.corrections) == (0.001, Corrections(flipped=True))
    mesh.apply_transform(affine(yaw_rotation(0.5), np.array([0.3, 0, 0.4])))
    mesh.export(folder / "room.ply")
    with pytest.raises(InputError, match=r"the mesh was moved.*scan\.source"):
        read(folder)
    assert open_frames(folder, read(folder, source="mesh")) is None
    assert np.median(off_surface(read(folder, source="frames").mesh.vertices)) < 0.002


def test_polycam_results_are_in_the_frame_of_its_mesh(copy_of, fused):
    folder, turn = copy_of(captures.polycam), captures.Y_FROM_Z
    move = turn @ affine(yaw_rotation(0.7), np.array([1, 2, 0.5])) @ turn.T
    vertices = transform(move @ turn, fused.mesh.vertices)
    trimesh.Trimesh(vertices, fused.mesh.faces, process=False).export(folder / "raw.glb")
    put(folder / "mesh_info.json", {"alignmentTransform": move.T.ravel().tolist()})
    scan = read(folder)
    np.testing.assert_allclose(
        transform(scan.file_from_scan, scan.mesh.vertices), vertices, atol=1e-6
    )
    assert scan.name == "scan" and scan.corrections == Corrections()


def test_bad_frames_are_skipped_and_counted_until_none_is_left(folder, film):
    put_each(folder, "pose/{}.txt", np.full((2, 4, 4), -np.inf), names=[0, 7])
    (folder / "depth/3.png").unlink()
    (folder / "depth/5.png").write_bytes((folder / "depth/5.png").read_bytes()[:900])
    _, frames, notes = check(folder)
    assert (frames.names, frames.skipped) == (list("124689"), 4)
    assert "Skipped 4 of 10" in notes[0] and "0, 3, 5, 7" in notes[0]
    np.testing.assert_allclose(frames.scan_from_camera, film.poses[[1, 2, 4, 6, 8, 9]])
    put_each(folder, "pose/{}.txt", np.full((10, 4, 4), np.inf))
    with pytest.raises(InputError, match="None of the 10 frames"):
        check(folder)
    (folder / "intrinsics.txt").unlink()
    with pytest.raises(InputError, match=r"no intrinsics\.txt"):
        locate(folder)


def test_a_stream_of_three_frames_is_read_and_a_cut_one_names_its_frame(tmp_path, film):
    captures.sens(tmp_path, captures.Film(*(part[:3] for part in film[:3]), film.intrinsics))
    path = tmp_path / "s.sens"
    assert np.median(off_surface(read(path).mesh.vertices)) < 0.003
    whole = path.read_bytes()
    for share, message in [(0, "empty"), (0.001, "header"), (0.5, "frame 1 "), (0.99, "frame 2 ")]:
        path.write_bytes(whole[: int(share * len(whole))])
        with pytest.raises(InputError, match=rf"s\.sens.*{message}"):
            read(path)
    path.write_bytes(whole[:-900] + bytes(900))
    assert f"1 frames that proved damaged. Cannot read frame 2 of {path}" in read(path).notes[-1]


def test_oversized_images_and_archives_are_refused_unread(folder, film, tmp_path):
    png = bytearray((folder / "depth/0.png").read_bytes())
    png[16:24] = struct.pack(">II", 9000, 9000)
    png[29:33] = struct.pack(">I", zipfile.crc32(png[12:29]))
    put_each(folder, "depth/{}.png", [bytes(png)] * 10)
    with pytest.raises(InputError, match=r"0\.png has 81,000,000 pixels, but the limit"):
        check(folder)
    with zipfile.ZipFile(tmp_path / "a.r3d", "w") as archive:
        archive.writestr("metadata", "{}")
        archive.getinfo("metadata").file_size = 10**9
    with pytest.raises(InputError, match="metadata has 1,000,000,000 unpacked bytes"):
        check(tmp_path / "a.r3d")


def test_nerfstudio_without_depth_is_refused(copy_of):
    path = copy_of(captures.nerfstudio) / "transforms.json"
    path.write_text(json.dumps(json.loads(path.read_text().replace("depth_file", "mask"))))
    with pytest.raises(InputError, match="names no depth maps"):
        read(path.parent)


def test_missing_system_libraries_are_explained(folder, monkeypatch):
    monkeypatch.setitem(sys.modules, "open3d", None)
    with pytest.raises(InputError, match="apt install libgl1"):
        read(folder)


def test_key_frames_are_few_and_leave_no_view_out():
    lap = captures.walk(200)
    poses = np.vstack([lap[:1].repeat(9800, axis=0), lap])
    chosen = key_frames(poses, 50)
    assert len(chosen) == 50 and len(key_frames(poses, 600)) == 200
    assert cKDTree(poses[chosen, :3, 3]).query(lap[:, :3, 3])[0].max() < 0.25


def mutated(data, rng):
    """Cut, or with a stretch overwritten by noise or by a token that parsers trip over."""
    place = int(rng.integers(min(len(data), rng.choice([40, 500, len(data)]))))
    tokens = [b"nan", b"1e999", b"-1", b"0", b"null", b"\n", b"\xff" * 8, b"9" * 25, rng.bytes(4)]
    token = tokens[rng.integers(len(tokens))]
    return data[:place] if rng.random() < 0.2 else data[:place] + token + data[place + len(token) :]


@every_layout
def test_damaged_files_give_a_result_or_a_message(writer, copy_of, rounds=12):
    folder, rng = copy_of(writer), np.random.default_rng(0)
    kinds = {
        (file.parent, file.suffix, file.stem[:3].strip("0123456789")): file
        for file in locate(folder).frame_files[::-1]
    }
    files = [file for file in kinds.values() if file.suffix not in (".jpg", ".png")]
    noticed = 0
    for n in range(rounds):
        whole = (file := files[n % len(files)]).read_bytes()
        file.write_bytes(mutated(whole, rng))
        try:
            frames = (footage := Footage(locate(folder).capture)).frames(Corrections())
            assert np.isfinite(frames.read_depth(0)).all() and np.isfinite(frames.intrinsics).all()
            assert not frames.photos or frames.photos[min(frames.photos)]().pixels.ndim == 3
            noticed += frames.skipped + len(footage.damaged)
        except InputError as error:
            noticed += 1
            assert str(folder) in str(error)
        file.write_bytes(whole)
    assert noticed


def test_the_real_kitchen_is_stood_upright(real_data, tmp_path):
    source = real_data / "7scenes-redkitchen"
    for file in source.glob("frame-*[26]0.*"):
        (tmp_path / file.name).symlink_to(file)
    scan = read(tmp_path, voxel=0.03)
    down = np.loadtxt(source / "gravity-direction.txt")
    assert -down @ scan.file_from_scan[:3, 2] > np.cos(np.radians(3))
    assert scan.corrections == Corrections()


def test_the_real_patio_agrees_with_its_own_mesh(real_data):
    own = read(real_data / "iphone-chair")
    scan = read(real_data / "iphone-chair", source="frames")
    assert np.array_equal(scan.file_from_scan, captures.Y_FROM_Z)
    assert own.corrections == scan.corrections == (False, False, 1, 1, 1920, 1440)
    apart = (
        own.mesh.vertices
        - scan.mesh.vertices[cKDTree(scan.mesh.vertices).query(own.mesh.vertices)[1]]
    )
    assert np.median(np.abs(apart[:, 2])) < 0.015
