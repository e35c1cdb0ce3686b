import csv
import os
import re
from pathlib import Path

import numpy as np
import pytest
from rosbags import rosbag1, rosbag2
from rosbags.typesys import Stores, get_typestore

from roadplane import RoadplaneError, formats
from roadplane.batch.discovery import find_frames
from roadplane.batch.settings import RunSettings

ROWS = "1.0 2.0 3.0 4.0 5.0 6.0\n" * 5


def found(*inputs, **settings):
    frames = find_frames([Path(path) for path in inputs], RunSettings(**settings))
    return [str(frame).replace("\\", "/") for frame in frames]


@pytest.mark.parametrize(
    "other",
    [
        "calib.txt",
        "calib_velo_to_cam.txt",
        "times.txt",
        "timestamps_start.txt",
        "poses.txt",
        "poses/00.txt",
        "oxts/data/0000000000.txt",
        "planes/000000.txt",
        "calib/000000.txt",
        "label_2/000000.txt",
        "planes.csv",
        "00_lidarseg.bin",
        "lidarseg/v1.0/a.bin",
        "voxels/000000.bin",
        "RADAR_FRONT/1.pcd",
        "gt_database/0_Car_0.bin",
        "._1.bin",
        ".git/1.bin",
        "roadplane-out/ground/1.bin",
        "sick_points/data/1.bin",
        "annotations.feather",
        "1.label",
        "1.json",
    ],
)
def test_what_lies_beside_scans_is_not_a_scan(desk, other):
    desk.file("d/1.bin", "")
    desk.file(f"d/{other}", "P0: 1 2 3\n" if re.match("calib.txt|times", other) else ROWS)
    assert found("d") == ["d/1.bin"]


def test_text_is_a_scan_if_it_has_points_or_a_number(desk):
    notes = {"README.txt": "Recorded 1 2 3\n", "train.txt": "000001\n000002\n", "index.csv": "a,b,c\n1,x,2\n"}
    scans = {"07.txt": "damaged", "street.TXT": ROWS, "yard.csv": 'Title\r\nx;y;z\r\n"1,5";-2;3e-1\r\n'}
    for name, text in (notes | scans).items():
        desk.file(f"d/{name}", text)
    assert found("d") == [f"d/{name}" for name in scans]


@pytest.mark.parametrize(
    ("file", "settings"),
    [
        ("d/trajectory.txt", {"poses": "d/trajectory.txt"}),
        ("d/trajectory.txt", {"poses": "trajectory.txt"}),
        ("d/slam/d.txt", {"poses": "d/slam"}),
        ("d/camera2.txt", {"calib": "d/camera2.txt"}),
    ],
)
def test_the_poses_and_calibration_that_are_given_are_not_scans(desk, file, settings):
    desk.file("d/1.bin", "")
    desk.file(file, ROWS)
    assert found("d", **settings) == ["d/1.bin"]


def test_a_scan_that_shares_the_pose_files_name_is_a_scan(desk):
    desk.file("d/00.txt", ROWS)
    assert found("d", poses=str(desk.file("00.txt", ROWS))) == ["d/00.txt"]


def test_a_kitti_drive_gives_its_scans_once_with_their_times(desk):
    for name in ("velodyne/000000.bin", "velodyne/000002.bin", "velodyne_reduced/000000.bin"):
        desk.file(f"kitti/sequences/00/{name}", "")
    desk.file("kitti/sequences/00/times.txt", "0.0\n0.1\n0.2\n")
    for path in ("kitti", "kitti/sequences/00", "kitti/sequences/00/velodyne"):
        frames = find_frames([Path(path)], RunSettings())
        assert [(frame.stem, frame.timestamp) for frame in frames] == [("000000", 0.0), ("000002", 0.2)]


@pytest.mark.parametrize(
    "names",
    [
        ["scan2.bin", "Scan9.BIN", "scan10.bin"],
        ["9.95.pcd", "10.25.pcd", "10.3.pcd"],
        ["a.2.ply", "a.10.ply"],
    ],
)
def test_scans_come_in_the_order_of_their_numbers(desk, names):
    for name in names:
        desk.file(f"d/{name}", "")
    assert found("d") == [f"d/{name}" for name in names]


@pytest.mark.parametrize(
    ("frames", "step", "expected"),
    [("1:3", 1, "12"), ("3:", 1, "34"), (":2", 1, "01"), (":", 2, "024"), ("1::3", 1, "14"), ("2", 1, "2")],
)
def test_range_and_step_apply_to_each_drive(desk, frames, step, expected):
    for drive in "ab":
        for number in range(5):
            desk.file(f"d/{drive}/{number}.bin", "")
    assert found("d", frames=frames, step=step) == [f"d/{drive}/{n}.bin" for drive in "ab" for n in expected]


def test_repeats_and_loops_of_links_give_each_scan_once(desk):
    desk.file("d/sub/1.bin", "")
    Path("d/sub/loop").symlink_to("..")
    Path("d/sub/2.bin").symlink_to("1.bin")
    assert found("d", "d/sub/1.bin", "d/sub") == ["d/sub/1.bin", "d/sub/2.bin"]


def test_nothing_to_do_is_an_error(desk):
    desk.file("empty/notes.md", "")
    desk.file("d/1.bin", "")
    with pytest.raises(RoadplaneError, match="empty: holds no scan"):
        found("empty")
    with pytest.raises(RoadplaneError, match="selects no scan"):
        found("d", frames="5:")
    assert desk.detect("empty", code=1).stderr.count("\n") == 1
    assert desk.files() == []


def test_a_sensor_beside_a_velodyne_is_not_passed_over(desk):
    scans = [str(desk.file(f"d/{sensor}/1.pcd", "")) for sensor in ("ouster", "velodyne")]
    assert found("d") == found("d", output="d/velodyne") == scans


@pytest.mark.parametrize("output", ["d", "d/results"])
@pytest.mark.parametrize("drive", ["d", "d/below"])
def test_earlier_results_are_not_scans(desk, output, drive):
    desk.drive(drive, 2)
    desk.detect("d", "-o", output, "--save", "ply,npy,ground,nonground")
    desk.detect("d", "-o", output, "--save", "label", "--no-road")
    assert found("d") == [f"{drive}/000000.bin", f"{drive}/000001.bin"]


@pytest.mark.parametrize("output", ["d", "d/results"])
@pytest.mark.parametrize("drive", ["d", "d/below"])
def test_the_results_of_an_unfinished_scan_are_not_scans(desk, monkeypatch, output, drive):
    desk.drive(drive, 1)
    replace = os.replace
    monkeypatch.setattr(os, "replace", lambda old, new: replace(old, None if new.suffix == ".bin" else new))
    desk.detect("d", "-o", output, "--save", "ply,ground", code=1)
    assert "000000.ply" in desk.files(output)
    assert found("d", output=output) == [f"{drive}/000000.bin"]


def test_results_are_scans_to_one_who_names_their_folder(desk):
    desk.detect(desk.scan("a.bin"))
    assert found("roadplane-out") == ["roadplane-out/a.ply"]


def write_bag(path, kind, topics):
    store = get_typestore(Stores.ROS1_NOETIC if kind == "ros1" else Stores.ROS2_HUMBLE)
    types, name = store.types, "sensor_msgs/msg/PointCloud2"
    fields = [types["sensor_msgs/msg/PointField"](f, 4 * i, 7, 1) for i, f in enumerate(["x", "y", "z", "i"])]
    sequence = {"seq": 0} if kind == "ros1" else {}
    header = types["std_msgs/msg/Header"](
        stamp=types["builtin_interfaces/msg/Time"](5, 6), frame_id="top", **sequence
    )
    serialize = store.serialize_ros1 if kind == "ros1" else store.serialize_cdr
    if kind == "ros1":
        writer = rosbag1.Writer(path)
    else:
        writer = rosbag2.Writer(path, version=9, storage_plugin=rosbag2.StoragePlugin[kind])
    with writer:
        for topic, clouds in topics.items():
            connection = writer.add_connection(topic, name, typestore=store)
            for index, points in enumerate(clouds):
                data = points.view(np.uint8).ravel()
                cloud = types[name](header, 1, len(points), fields, False, 16, len(data), data, True)
                writer.write(connection, 1_700_000_000_000_000_000 + index * 10**8, serialize(cloud, name))


@pytest.mark.parametrize(
    ("path", "kind"), [("in/trip.bag", "ros1"), ("in/trip", "SQLITE3"), ("in/trip", "MCAP")]
)
def test_a_bag_is_a_drive_for_each_topic(desk, path, kind):
    Path("in").mkdir()
    low, high = desk.street(1.73), desk.street(2.2)
    write_bag(path, kind, {"/top": [low, high, low[:3], low], "/left/points": [high]})
    assert "--topic one of /left/points, /top" in desk.detect(path, code=1).stderr

    result = desk.detect("in", "--topic", "top", "--frames", "1:", "--save", "ground", "-j2", code=1)
    assert f"Error: {path}#2: " in result.stderr
    rows = list(csv.DictReader(Path("roadplane-out/planes.csv").read_text().splitlines()))
    assert [(row["frame"], row["timestamp"], row["status"]) for row in rows] == [
        ("trip/000001", "1700000000.100000", "ok"),
        ("trip/000002", "1700000000.200000", "failed"),
        ("trip/000003", "1700000000.300000", "ok"),
    ]
    assert [float(rows[i]["height"]) for i in (0, 2)] == pytest.approx([2.2, 1.73], abs=0.1)
    ground = formats.read("roadplane-out/trip/ground/000001.pcd")
    assert (len(ground.points) > 1000, ground.stamp, ground.frame_id) == (True, 5_000_000_006, "top")
    both = desk.records(path, "--topic", "top", "--topic", "left/points", "--frames", "0", "-o", "both")
    assert [(r["input"]["topic"], r["stamp"], r["frame_id"]) for r in both] == [
        (topic, 5_000_000_006, "top") for topic in ("/top", "/left/points")
    ]

    assert desk.rewritten(path, "--topic", "/top", "--frames", ":2", "--save", "json") == ["trip/000000.json"]
    assert desk.rewritten(path, "--topic", "/left/points", "--save", "json") == [
        "trip_left_points/000000.json"
    ]


def test_a_real_mcap_file(desk, data):
    path = data / "formats/ouster_pointcloudset.mcap"
    frames = find_frames([path], RunSettings())
    assert frames[0].timestamp < frames[-1].timestamp
    assert len(frames[-1].load().points) > 10_000


def test_every_file_is_taken_or_counted_with_a_reason(desk, monkeypatch):
    scans = [desk.scan(f"d/{name}") for name in ("a.pts", "b.asc", "times_square.txt")]
    for name in ("notes.md", "x.jpg", "README.txt", "labels/1.label", "labels/2.label", ".a.bin", "a.pcap"):
        desk.file(f"d/{name}", "text")
    Path("d/self").symlink_to("self")
    Path("d/lost+found").mkdir()
    scandir = os.scandir

    def guarded(path):  # root may read any folder
        if "lost+found" in str(path):
            raise PermissionError(13, "Permission denied", path)
        return scandir(path)

    monkeypatch.setattr(os, "scandir", guarded)
    monkeypatch.setattr(os, "listdir", lambda path: [entry.name for entry in guarded(path)])
    result = desk.detect("d", "--save", "json")
    assert [line.split(":")[0] for line in result.stdout.splitlines()[:3]] == list(map(str, scans))
    assert "Passed over 9 files" in result.stderr
    for part in ("3 (d/notes.md, ...): not of", "2 (d/labels, ...)", "(d/lost+found): cannot", "raw packets"):
        assert part in result.stderr
