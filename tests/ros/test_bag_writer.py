"""Bags are read back by rosbags, and by the decoder of mcap, which shares no code with the messages."""

import pickle
from dataclasses import replace

import numpy as np
import pytest
from mcap.reader import make_reader
from mcap_ros2.decoder import DecoderFactory
from numpy.testing import assert_allclose, assert_array_equal
from rosbags.highlevel import AnyReader
from scipy.spatial.transform import Rotation

import roadplane
from roadplane.ros import bag
from roadplane.scan import as_scan

TOPICS = [f"/roadplane/{name}" for name in ("obstacles", "ground", "grid", "labelled", "boxes", "edges")]


def write(path, entries):
    with path.open("wb") as file, bag.Writer(file) as writer:
        for entry in entries:
            writer.add(pickle.loads(pickle.dumps(entry)))
    return path


def by_mcap(path):
    """From the schemas that the bag holds, as Foxglove reads it."""
    with path.open("rb") as file:
        reader = make_reader(file, validate_crcs=True, decoder_factories=[DecoderFactory()])
        return [(c.topic, m.log_time, decoded) for _, c, m, decoded in reader.iter_decoded_messages()]


def by_rosbags(path):
    with AnyReader([path]) as reader:
        return [(c.topic, time, reader.deserialize(data, c.msgtype)) for c, time, data in reader.messages()]


def written(tmp_path, scan, result=None, **options):
    path = write(tmp_path / "one.mcap", [bag.encode(scan, result or roadplane.detect(scan), **options)])
    return {topic.removeprefix("/roadplane/"): message for topic, _, message in by_rosbags(path)}


@pytest.mark.parametrize("read", [by_mcap, by_rosbags])
def test_a_drive_reads_back(tmp_path, street, bush, points_of, read):
    scan = replace(as_scan(street), stamp=5_000_000_007, frame_id="top")
    result = roadplane.detect(scan)
    entries = [
        bag.encode(scan, result, 6 * 10**9, reach=10),
        bag.encode(as_scan(bush), roadplane.NoGroundError("no ground: a bush"), 7 * 10**9, reach=10),
    ]
    found = read(write(tmp_path / "drive.mcap", entries))
    good, bad = ({topic: m for topic, time, m in found if time == second * 10**9} for second in (6, 7))

    assert len(found) == 15
    assert {*good} - {"/roadplane/objects"} == {*bad} == {*TOPICS, "/diagnostics"}
    boxes = [detection.bbox for detection in good["/roadplane/objects"].detections]
    assert_allclose([(box.center.position.x, box.size.z) for box in boxes], result.objects.boxes[:, [0, 5]])
    header = good["/roadplane/grid"].header
    assert (header.stamp.sec, header.stamp.nanosec, header.frame_id) == (5, 7, "top")
    labelled = points_of(good["/roadplane/labelled"])
    assert_array_equal(labelled["label"], result.labels)
    for name in street.dtype.names:
        assert_array_equal(labelled[name], street[name])
    assert len(good["/roadplane/grid"].data) == 100 * 100
    assert [len(marker.points) for marker in good["/roadplane/edges"].markers[1:]] == [
        *map(len, result.edges)
    ]
    (status,) = bad["/diagnostics"].status
    assert (status.level, status.message) == (2, "no ground: a bush")
    assert (bad["/roadplane/obstacles"].width, bad["/roadplane/ground"].width) == (len(bush) - 10, 0)


def test_the_bag_has_what_rosbag2_looks_for(tmp_path, street):
    scan = as_scan(street)
    result = roadplane.detect(scan)
    path = write(tmp_path / "drive.mcap", [bag.encode(scan, result, None, index) for index in range(3)])
    with path.open("rb") as file:
        reader = make_reader(file)
        summary = reader.get_summary()
        assert reader.get_header().profile == "ros2"
    assert summary.statistics.message_count == 24
    assert summary.statistics.message_end_time - summary.statistics.message_start_time == 200_000_000
    assert all(index.message_index_length for index in summary.chunk_indexes)
    assert {schema.encoding for schema in summary.schemas.values()} == {"ros2msg"}
    for channel in summary.channels.values():
        assert (channel.message_encoding, [*channel.metadata]) == ("cdr", ["offered_qos_profiles"])


def test_fields_that_ros_lacks_get_the_nearest_type(tmp_path, street, points_of):
    count = np.arange(len(street))
    fields = {
        "t": count,
        "seen": count % 2 == 0,
        "half": np.ones(len(count), "f2"),
        "name": count.astype(str),
    }
    fields |= {"normal": np.c_[count, count, count].astype(">f4"), "label": count.astype("u2")}
    labelled = points_of(written(tmp_path, replace(as_scan(street), fields=fields))["labelled"])
    assert labelled.dtype.names[3:9] == ("t", "seen", "half", "normal", "input_label", "label")
    for name in ("t", "seen", "half", "normal"):
        assert_array_equal(labelled[name], fields[name])
    assert_array_equal(labelled["input_label"], count)


def test_coordinates_are_metres_and_float32_unless_that_would_move_them(tmp_path, street, points_of):
    scan = as_scan(street[np.isfinite(street["x"]) & (street["x"] != 0)])
    in_feet = written(tmp_path, replace(scan, points=scan.points / np.float64(0.3048), unit="ft"))
    assert points_of(in_feet["labelled"])["x"].dtype == np.float32
    assert_allclose(points_of(in_feet["labelled"])["x"], scan.points[:, 0], atol=1e-4)
    far = scan.points + np.array([500_000.0, 5_400_000, 300])
    on_a_map = written(tmp_path, replace(scan, points=far))
    assert_array_equal(points_of(on_a_map["labelled"])["y"], far[:, 1])
    assert on_a_map["grid"].info.origin.position.z == pytest.approx(300 - 1.8, abs=0.5)


def test_withheld_points_are_no_obstacles(tmp_path, bush):
    scan = replace(as_scan(bush), withheld=np.arange(len(bush)) < 1000)
    assert written(tmp_path, scan, roadplane.NoGroundError("none"))["obstacles"].width == len(bush) - 1000


def test_a_pose_places_the_scan_in_the_world(tmp_path, street):
    turn, pose = Rotation.from_euler("zy", [2, 0.1]), np.eye(4)
    pose[:3, :3], pose[:3, 3] = turn.as_matrix(), (4, 5, 6)
    (link,) = written(tmp_path, as_scan(street), pose=pose)["/tf"].transforms
    place, rotation = link.transform.translation, link.transform.rotation
    assert (link.header.frame_id, link.child_frame_id, place.x, place.y, place.z) == (
        "world",
        "lidar",
        4,
        5,
        6,
    )
    assert_allclose([rotation.x, rotation.y, rotation.z, rotation.w], turn.as_quat())


def test_a_named_world_holds_the_grid_unturned(tmp_path, street):
    pose = np.eye(4)
    pose[:3, :3], pose[:3, 3] = Rotation.from_euler("z", 2).as_matrix(), (400, 500, 6)
    found = written(tmp_path, as_scan(street), pose=pose, grid_frame="odom")
    grid, (link,) = found["grid"], found["/tf"].transforms
    corner = grid.info.origin.position
    assert grid.header.frame_id == link.header.frame_id == "odom"
    assert_allclose(
        [corner.x, corner.y, corner.z, grid.info.origin.orientation.w], [350, 450, 4.27, 1], atol=0.25
    )
