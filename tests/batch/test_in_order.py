"""Poses and bags, for which a drive's scans are worked on in order."""

import json
from functools import cache
from pathlib import Path

import numpy as np
import pytest
from mcap.reader import make_reader
from numpy.testing import assert_array_equal
from rosbags import rosbag1, rosbag2
from rosbags.typesys import Stores, get_types_from_msg, get_typestore
from scipy.spatial.transform import Rotation

import roadplane
from roadplane import formats
from roadplane.datasets.street import Drive, Sensor, random_route
from roadplane.formats import bag

OUT = Path("roadplane-out")
COUNT = 5


@cache
def driven():
    drive = Drive(random_route(1), Sensor(beams=32, columns=300), 1, frames=COUNT)
    return [(drive[index].scan, drive[index].pose) for index in range(COUNT)]


def record(folder, to_camera=None):
    """With `to_camera`, the poses are the camera's, as in KITTI's odometry."""
    Path(folder, "velodyne").mkdir(parents=True)
    for index, (scan, _) in enumerate(driven()):
        np.c_[scan.points, scan.fields["intensity"]].astype("f4").tofile(f"{folder}/velodyne/{index:06d}.bin")
    poses = np.array([pose for _, pose in driven()])
    if to_camera is not None:
        Path(folder, "calib.txt").write_text("Tr: " + " ".join(map(str, to_camera[:3].ravel())))
        poses = to_camera @ poses @ np.linalg.inv(to_camera)
    np.savetxt(f"{folder}/poses.txt", poses[:, :3].reshape(-1, 12))


def assert_tracked(drive, output, indices=range(COUNT)):
    tracker = roadplane.Tracker()
    for index in indices:
        scan = formats.read(f"{drive}/velodyne/{index:06d}.bin")
        expected, saved = tracker.detect(scan, driven()[index][1]), np.load(f"{output}/{index:06d}.npy")
        assert np.abs(saved["road_score"] - expected.road_score).mean() < 1e-4
    assert np.abs(saved["road_score"] - roadplane.detect(scan).road_score).mean() > 1e-3


def test_a_drive_is_tracked_by_its_cameras_poses_whichever_scans_are_taken(desk):
    record("d", np.array([[0, -1, 0, 0], [0, 0, -1, -0.08], [1, 0, 0, -0.27], [0, 0, 0, 1]]))
    desk.detect("d", "--poses", "d/poses.txt", "--save", "npy")
    assert_tracked("d", OUT)
    desk.detect("d", "--poses", "d/poses.txt", "--save", "npy", "--frames", "1::2")
    assert_tracked("d", OUT, [1, 3])


@pytest.mark.parametrize("given", ["poses.txt", "poses"])
def test_drives_run_side_by_side_each_with_its_own_poses(desk, given):
    for name in ("00", "01"):
        record(f"set/{name}")
        desk.file(f"poses/{name}.txt", Path(f"set/{name}/poses.txt").read_text())
    desk.detect("set", "--poses", given, "--save", "npy", "-j2")
    for name in ("00", "01"):
        assert_tracked(f"set/{name}", OUT / name)
    assert "its own poses" in desk.detect("set", "--poses", "poses/00.txt", code=1).stderr


@pytest.mark.parametrize("scans", [1, 2])
def test_the_drive_that_lacks_its_poses_is_named(desk, scans):
    record("set/00")
    desk.drive("set/01", scans)
    assert "01 needs its own poses" in desk.detect("set", "--poses", "poses.txt", code=1).stderr


@pytest.mark.parametrize("poses", ["d/poses.txt", "estimate"])
def test_a_resumed_drive_gives_the_same_files_and_a_changed_scan_redoes_the_later_ones(desk, poses):
    record("d")
    arguments = "d", "--poses", poses, "--save", "npy"
    desk.detect(*arguments)
    whole = desk.contents()
    assert desk.rewritten(*arguments) == []
    (OUT / "000003.npy").unlink()
    assert desk.rewritten(*arguments) == ["000003.json", "000003.npy"]
    assert desk.contents() == whole
    desk.file("d/velodyne/000003.bin", Path("d/velodyne/000003.bin").read_bytes()[16:])
    assert desk.rewritten(*arguments) == ["000003.json", "000003.npy", "000004.json", "000004.npy"]


@pytest.mark.parametrize(
    "content", ["1 0 0 0 0 1 0 0 0 0 1 0\n" * 2, "2 0 0 0 0 1 0 0 0 0 1 0\n" * COUNT, "no poses"]
)
def test_a_bad_pose_file_is_named_before_any_work(desk, content):
    record("d")
    errors = desk.detect("d", "--poses", desk.file("bad.txt", content), code=1).stderr
    assert (errors.count("\n"), "bad.txt" in errors, OUT.exists()) == (1, True, False)


MOUNTING = {"height": 1.73, "roll": 0, "pitch": 0, "yaw": 90}
ON_VEHICLE = np.array([[0, -1, 0, 0], [1, 0, 0, 0], [0, 0, 1, 1.73], [0, 0, 0, 1]])


def record_bag(path, lag=0.11):
    """Scans that were recorded late, with their vehicle's poses on three topics and in a file."""
    is_ros1 = path.endswith(".bag")
    store = get_typestore(Stores.ROS1_NOETIC if is_ros1 else Stores.ROS2_HUMBLE)
    store.register(
        get_types_from_msg("geometry_msgs/TransformStamped[] transforms", "tf2_msgs/msg/TFMessage")
    )

    def make(kind, *values):
        return store.types[kind.replace("/", "/msg/")](*values)

    def header(index, frame):
        stamp = make("builtin_interfaces/Time", 1000, index * 10**8)
        return make("std_msgs/Header", *[0] * is_ros1, stamp, frame)

    def placed(kind, place, pose):
        turn = make("geometry_msgs/Quaternion", *Rotation.from_matrix(pose[:3, :3]).as_quat())
        return make(f"geometry_msgs/{kind}", make(f"geometry_msgs/{place}", *pose[:3, 3]), turn)

    def tf(index, parent, child, pose):
        link = header(index, parent), child, placed("Transform", "Vector3", pose)
        return make("tf2_msgs/TFMessage", [make("geometry_msgs/TransformStamped", *link)])

    fields = [
        make("sensor_msgs/PointField", name, 4 * k, 7, 1) for k, name in enumerate([*"xyz", "intensity"])
    ]
    twist = make("geometry_msgs/Twist", *[make("geometry_msgs/Vector3", 0, 0, 0)] * 2)
    twist = make("geometry_msgs/TwistWithCovariance", twist, np.zeros(36))
    messages, rows = [("/tf_static", 0, tf(0, "base_link", "lidar", ON_VEHICLE.astype(float)))], []
    for index, (scan, pose) in enumerate(driven()):
        data = np.c_[scan.points, scan.fields["intensity"]].astype("f4").view("u1").ravel()
        cloud = header(index, "lidar"), 1, len(scan.points), fields, False, 16, len(data), data, True
        vehicle = pose @ np.linalg.inv(ON_VEHICLE)
        at = placed("Pose", "Point", vehicle)
        sure = make("geometry_msgs/PoseWithCovariance", at, np.zeros(36))
        messages += [
            ("/points", index + 10 * lag, make("sensor_msgs/PointCloud2", *cloud)),
            ("/odom", index, make("nav_msgs/Odometry", header(index, "odom"), "base_link", sure, twist)),
            ("/pose", index, make("geometry_msgs/PoseStamped", header(index, "odom"), at)),
            ("/tf", index, tf(index, "odom", "base_link", vehicle)),
        ]
        rows.append([1000 + index / 10, *vehicle[:3, 3], *Rotation.from_matrix(vehicle[:3, :3]).as_quat()])
    np.savetxt("vehicle.txt", [*rows, [1000.7, *rows[-1][1:]]])  # and there it stops
    with rosbag1.Writer(path) if is_ros1 else rosbag2.Writer(path, version=8) as writer:
        kinds = {topic: message.__msgtype__ for topic, _, message in messages}
        lines = {topic: writer.add_connection(topic, kind, typestore=store) for topic, kind in kinds.items()}
        for topic, tenths, message in sorted(messages, key=lambda one: one[1]):
            data = (store.serialize_ros1 if is_ros1 else store.serialize_cdr)(message, kinds[topic])
            writer.write(lines[topic], round((1000 + tenths / 10) * 1e9), data)


@pytest.mark.parametrize("path", ["trip", "trip.bag"])
@pytest.mark.parametrize(
    "poses", ["/odom", "/tf", "/pose --mounting m.json", "vehicle.txt --mounting m.json"]
)
def test_a_bags_scans_take_their_vehicles_poses_at_their_stamps(desk, path, poses):
    record("d")
    record_bag(path)
    desk.file("m.json", json.dumps(MOUNTING))
    assert "5 of 5 scans tracked\n" in desk.detect(path, "--save", "npy", "--poses", *poses.split()).stdout
    assert_tracked("d", next(OUT.rglob("000000.npy")).parent)


def test_a_topic_that_the_bag_lacks_gets_those_that_it_has(desk):
    record_bag("trip")
    assert "give one of /odom, /pose, /tf" in desk.detect("trip", "--poses", "/odometry", code=1).stderr


def test_poses_in_feet_give_the_labels_of_none_and_the_run_says_why(desk):
    record("d")
    np.savetxt("feet.txt", np.loadtxt("d/poses.txt") / np.tile([1, 1, 1, 0.3048], 3))
    printed = desk.detect("d", "--poses", "feet.txt", "--save", "npy").stdout
    assert "1 of 5 scans tracked; first not d/velodyne/000001.bin: the poses move by 3.2" in printed
    assert_array_equal(np.load(OUT / "000004.npy")["label"], roadplane.detect(driven()[4][0]).labels)


def test_edges_are_the_librarys(desk):
    desk.detect(desk.scan("a.bin"), "--save", "edges")
    features = json.loads((OUT / "a.geojson").read_text())["features"]
    assert features
    for feature, line in zip(features, roadplane.detect(desk.street(1.73)).edges, strict=True):
        assert np.abs(feature["geometry"]["coordinates"] - line).max() < 1e-3
    assert "edges need the road" in desk.detect("a.bin", "--save", "edges", "--no-road", code=2).stderr


def test_a_drives_bag_has_every_scan_and_is_owned_like_any_output(desk):
    record("d")
    desk.file("d/velodyne/000002.bin", Path("d/velodyne/000002.bin").read_bytes()[:160])
    arguments, path = ("d", "--save", "mcap,npy", "--poses", "d/poses.txt"), OUT / "d_000000.mcap"
    desk.detect(*arguments, code=1)
    with path.open("rb") as file:
        assert len(list(make_reader(file).iter_messages(["/tf"]))) == COUNT
    topic = next(t for t in bag.Bag(path).topics() if "label" in bag.read(path, t, 0).fields)
    assert_array_equal(bag.read(path, topic, 4).fields["label"], np.load(OUT / "000004.npy")["label"])

    arguments += "--frames", "3:"
    desk.detect(*arguments)
    assert desk.rewritten(*arguments) == []
    assert desk.rewritten(*arguments, "--cell", "0.5") == ["d_000003.mcap", "d_000003.mcap.json"]
    desk.file(OUT / "d_000003.mcap", "mine")
    assert "d_000003.mcap: has changed" in desk.detect(*arguments, code=1).stderr


def test_one_scans_bag_has_its_name(desk):
    assert "a.mcap" in desk.detect(desk.scan("a.bin"), "--save", "mcap").stderr
    assert desk.files() == ["a.json", "a.mcap", "a.mcap.json"]
