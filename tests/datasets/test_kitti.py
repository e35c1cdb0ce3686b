import shutil
from datetime import UTC

import numpy as np
import pykitti
import pytest

from roadplane import Plane
from roadplane.datasets import kitti
from roadplane.errors import FileError

DAY, DRIVE = "2011_09_26", "2011_09_26_drive_0005_sync"
TIMES = ["2011-09-26 13:04:32.283337808", "2011-09-26 13:04:32.386740106"]
CALIBRATION = """P2: 700 0 600 0 0 700 180 0 0 0 1 0
R0_rect: 1 0 0 0 1 0 0 0 1
Tr_velo_to_cam: 0 -1 0 0 0 0 -1 -0.08 1 0 0 -0.27
"""


def calibration_from(tmp_path, text):
    (tmp_path / "c.txt").write_bytes(text.encode())
    return kitti.read_calibration(tmp_path / "c.txt")


def test_raw_calibration_and_times_agree_with_pykitti(data, tmp_path):
    shutil.copytree(data / "kitti_raw" / DAY, tmp_path / DAY, ignore=shutil.ignore_patterns("*_sync"))
    scans = tmp_path / DAY / DRIVE / "velodyne_points" / "data"
    for folder in (scans.parent, tmp_path / DAY / DRIVE / "oxts"):
        (folder / "data").mkdir(parents=True)
        (folder / "timestamps.txt").write_text("\n".join(TIMES) + "\n")
    oracle = pykitti.raw(tmp_path, DAY, "0005")

    found = kitti.find_calibration(scans / "0000000001.bin")
    for name in (found, found.parent, found.with_name("calib_cam_to_cam.txt")):
        ours = kitti.read_calibration(name)
        np.testing.assert_allclose(ours.to_camera, oracle.calib.T_cam0_velo)
        np.testing.assert_allclose(ours.to_image, oracle.calib.P_rect_20 @ oracle.calib.T_cam0_velo)
    expected = [time.replace(tzinfo=UTC).timestamp() for time in oracle.timestamps]
    assert kitti.read_timestamps(scans) == dict(enumerate(expected))


def test_odometry_calibration_projection_and_times_agree_with_pykitti(data, tmp_path):
    sequence = tmp_path / "sequences" / "00"
    (sequence / "velodyne").mkdir(parents=True)
    for name in ("calib.txt", "velodyne/000000.bin"):
        (sequence / name).symlink_to(data / "semantickitti/sequences/00" / name)
    (sequence / "times.txt").write_text("0.000000e+00\n1.037359e-01\n")
    oracle = pykitti.odometry(tmp_path, "00")

    ours = kitti.read_calibration(kitti.find_calibration(sequence / "velodyne/000000.bin"))
    np.testing.assert_allclose(ours.to_camera, oracle.calib.T_cam0_velo)
    assert kitti.read_timestamps(sequence / "velodyne")[1] == pytest.approx(0.1037359)

    points = oracle.get_velo(0)[:, :3]
    rays = (
        points @ oracle.calib.T_cam2_velo[:3, :3].T + oracle.calib.T_cam2_velo[:3, 3]
    ) @ oracle.calib.K_cam2.T
    ahead = (points[:, 0] > 8) & (np.abs(points[:, 1]) < 5)
    # pykitti drops P2's small shifts along y and z, which are worth under a pixel.
    found = points[ahead] @ ours.to_image[:, :3].T + ours.to_image[:, 3]
    np.testing.assert_allclose(found[:, :2] / found[:, 2:], rays[ahead, :2] / rays[ahead, 2:], atol=1)


def test_object_layout_has_a_calibration_for_each_scan_and_some_images(data):
    split = data / "kitti_object/training"
    assert kitti.find_calibration(split / "velodyne/000076.bin") == split / "calib/000076.txt"
    assert kitti.find_image(split / "velodyne/000001.bin") == split / "image_2/000001.png"
    assert kitti.find_image(split / "velodyne/000076.bin") is None


@pytest.mark.parametrize("folder", ["velodyne", "velodyne_points/data", "anything"])
def test_a_download_of_scans_alone_has_nothing_else(tmp_path, folder):
    scan = tmp_path / "drive" / folder / "0.bin"
    scan.parent.mkdir(parents=True)
    assert (kitti.find_calibration(scan), kitti.find_image(scan)) == (None, None)
    assert kitti.read_timestamps(scan.parent) == {}


def test_the_layout_is_found_from_inside_it(tmp_path, monkeypatch):
    (tmp_path / "velodyne").mkdir()
    (tmp_path / "calib.txt").touch()
    monkeypatch.chdir(tmp_path / "velodyne")
    assert kitti.find_calibration(type(tmp_path)("0.bin")) == tmp_path / "calib.txt"


def test_a_dropped_frame_does_not_shift_later_times(tmp_path):
    (tmp_path / "times.txt").write_text("0.0\n\n0.2\n")
    assert kitti.read_timestamps(tmp_path / "velodyne") == {0: 0.0, 2: 0.2}


@pytest.mark.parametrize("seed", range(5))
def test_points_keep_their_distance_from_a_plane_in_the_camera_frame(seed):
    rng = np.random.default_rng(seed)
    move = np.eye(4)
    move[:3, :3], move[:3, 3] = np.linalg.qr(rng.normal(size=(3, 3)))[0], rng.normal(size=3)
    normal, points = rng.normal(size=3), rng.normal(size=(20, 3))
    plane = Plane(normal / np.linalg.norm(normal), 1.7)
    moved = kitti.Calibration(move, None).camera_plane(plane)
    np.testing.assert_allclose(moved.distance(points @ move[:3, :3].T + move[:3, 3]), plane.distance(points))


@pytest.mark.parametrize("sign", [1, -1])
def test_a_plane_file_has_four_lines_and_faces_up(tmp_path, sign):
    plane = Plane(np.array([0.0, 0.0, sign]), sign * 1.73)
    kitti.write_plane(tmp_path / "p.txt", calibration_from(tmp_path, CALIBRATION).camera_plane(plane))
    *header, numbers = (tmp_path / "p.txt").read_text().splitlines()
    assert header == ["# Matrix", "WIDTH 4", "HEIGHT 1"]
    assert [float(number) for number in numbers.split()] == pytest.approx([0, -1, 0, 1.65])


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + CALIBRATION.replace("\n", "\r\n\r\n"),
        "Our rig\n" + CALIBRATION.replace(" ", "\t"),
        CALIBRATION.replace("R0_rect:", "R_rect").replace("Tr_velo_to_cam:", "Tr_velo_cam"),
    ],
)
def test_calibration_as_people_save_it(tmp_path, text):
    clean, saved = calibration_from(tmp_path, CALIBRATION), calibration_from(tmp_path, text)
    np.testing.assert_array_equal(saved.to_camera, clean.to_camera)
    np.testing.assert_array_equal(saved.to_image, clean.to_image)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "no transform"),
        (CALIBRATION[:-8], "Tr_velo_to_cam must be 12 numbers"),
        (CALIBRATION.replace("-0.08", "-0,08"), "12 numbers"),
        (CALIBRATION.replace("-0.08", "nan"), "12 numbers"),
        (CALIBRATION.replace("-1", "0"), "not a rotation"),
    ],
)
def test_bad_calibration_is_refused_by_name(tmp_path, text, cause):
    with pytest.raises(FileError, match=rf"c\.txt: .*{cause}"):
        calibration_from(tmp_path, text)


def test_kitti_360s_calibration_is_found_and_inverted(tmp_path):
    to_scanner = np.array([[0, 0, 1, 0.8], [-1, 0, 0, 0.3], [0, -1, 0, -0.2], [0, 0, 0, 1]])
    (tmp_path / "calibration").mkdir()
    np.savetxt(tmp_path / "calibration/calib_cam_to_velo.txt", to_scanner[:3].reshape(1, 12))
    (tmp_path / "calibration/perspective.txt").write_text("R_rect_00: 0 -1 0 1 0 0 0 0 1\n")
    found = kitti.find_calibration(tmp_path / "data_3d_raw/drive/velodyne_points/data/0.bin")
    turned = (kitti.read_calibration(found).to_camera @ to_scanner)[:3]
    assert turned == pytest.approx(np.array([[0, -1, 0, 0], [1, 0, 0, 0], [0, 0, 1, 0]]))


@pytest.mark.parametrize("metres", [1, 0.001])
def test_a_plane_file_follows_the_road_ahead_over_a_crest(metres):
    calibration = kitti.Calibration(
        np.array([[0, -1, 0, 0], [0, 0, -1, 0], [1, 0, 0, 0], [0, 0, 0, 1.0]]), None
    )
    x, y = np.random.default_rng(0).uniform((-50, -4), (50, 4), (5000, 2)).T
    road = np.c_[x, y, -1.7 - 0.03 * np.maximum(x - 4, 0) + (np.arange(5000) % 200 == 0)] / metres
    level = Plane(np.array([0, 0, 1.0]), 1.7 / metres)
    plane = calibration.plane_ahead(level, [road[:0], road], metres)
    assert plane.distance(np.array([[0, 2.03, 15], [3, 2.93, 45]])) == pytest.approx(0, abs=0.02)
    assert calibration.plane_ahead(level, [road[x < 0]], metres).coefficients == pytest.approx(
        [0, -1, 0, 1.7]
    )
