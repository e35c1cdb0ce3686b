import base64
import json
import shutil
import sqlite3
import struct
import sys
import tracemalloc

import numpy as np
import pytest
from mcap.writer import IndexType
from mcap.writer import Writer as McapWriter
from numpy.testing import assert_array_equal
from rosbags import rosbag1, rosbag2
from rosbags.typesys import Stores, get_types_from_msg, get_typestore

from roadplane import formats
from roadplane.errors import FileError
from roadplane.formats import bag
from roadplane.scan import as_scan

CLOUD = "sensor_msgs/msg/PointCloud2"
ROS1, ROS2 = get_typestore(Stores.ROS1_NOETIC), get_typestore(Stores.ROS2_HUMBLE)
TIMES = [1_700_000_000_000_000_000 + step for step in (0, 1, 1, 5, 9)]  # two frames share a timestamp
MCAP_OPTIONS = {
    "mcap": {"chunk_size": 2000},
    "mcap unchunked": {"use_chunking": False},
    "mcap unindexed": {"index_types": IndexType.NONE, "repeat_channels": False, "repeat_schemas": False},
    "mcap chunk index only": {"index_types": IndexType.CHUNK},
}
KINDS = ["ros1", "ros1 lz4", "sqlite", "sqlite zstd", "ros2 mcap", *MCAP_OPTIONS]
KINDS += ["sqlite zstd file", "ros2 mcap zstd file"]


def points(frame):
    return np.arange(90, dtype="f4").reshape(30, 3) + frame


def message(store, frame, order="<", **changes):
    """An organised cloud with a gap in each point and after each row."""
    record = np.dtype([("xyz", order + "f4", 3), ("gap", "V4"), ("pair", order + "u2", 2)])
    rows = np.zeros(3, [("points", record, 10), ("gap", "V7")])
    rows["points"]["xyz"], rows["points"]["pair"] = points(frame).reshape(3, 10, 3), [frame, 300]
    types = store.types
    described = [("x", 0, 7, 1), ("y", 4, 7, 1), ("z", 8, 7, 1), ("pair", 16, 4, 2)]
    stamp = types["builtin_interfaces/msg/Time"](7, frame)
    parts = {
        "header": types["std_msgs/msg/Header"](*([0] if store is ROS1 else []), stamp, "lidar"),
        "height": 3,
        "width": 10,
        "fields": [types["sensor_msgs/msg/PointField"](*field) for field in described],
        "is_bigendian": order == ">",
        "point_step": 20,
        "row_step": 207,
        "data": rows.view("u1"),
        "is_dense": True,
    }
    serialize = store.serialize_ros1 if store is ROS1 else store.serialize_cdr
    return bytes(serialize(types[CLOUD](**parts | changes), CLOUD))


def record(folder, kind, topics=("/points",), times=TIMES, **changes):
    store = ROS1 if kind.startswith("ros1") else ROS2
    messages = [(time, message(store, frame, **changes)) for frame, time in enumerate(times)]
    if kind in MCAP_OPTIONS:
        path = folder / "drive.MCAP"
        with path.open("wb") as file:
            writer = McapWriter(file, **MCAP_OPTIONS[kind])
            writer.start()
            schema = writer.register_schema(CLOUD, "ros2msg", b"")
            writer.add_message(writer.register_channel("/other", "json", 0), 0, b"{}", 0)
            for channel in [writer.register_channel(topic, "cdr", schema) for topic in topics]:
                for time, data in messages:
                    writer.add_message(channel, time, data, time)
            writer.finish()
        return path
    if store is ROS1:
        path = folder / "drive.bag"
        writer = rosbag1.Writer(path)
        if "lz4" in kind:
            writer.set_compression(writer.CompressionFormat.LZ4)
    else:
        path = folder / "my drive #1"
        plugin = rosbag2.StoragePlugin.MCAP if "mcap" in kind else rosbag2.StoragePlugin.SQLITE3
        writer = rosbag2.Writer(folder / "drive", version=9, storage_plugin=plugin)
        if "zstd" in kind:
            mode = rosbag2.CompressionMode.FILE if "file" in kind else rosbag2.CompressionMode.MESSAGE
            writer.set_compression(mode, rosbag2.CompressionFormat.ZSTD)
    with writer:
        writer.write(writer.add_connection("/other", "std_msgs/msg/Empty", typestore=store), 5, bytes(5))
        for connection in [writer.add_connection(topic, CLOUD, typestore=store) for topic in topics]:
            for time, data in messages:
                writer.write(connection, time, data)
    return path if store is ROS1 else (folder / "drive").rename(path)


@pytest.mark.parametrize("kind", KINDS)
def test_frames_in_any_order(tmp_path, kind):
    path = record(tmp_path, kind)
    assert formats.is_bag(path)
    assert bag.Bag(path).choose_topic() == "/points"
    assert bag.Bag(path).timestamps("/points") == TIMES
    for position in (3, 0, 1, 2, 4, 1):
        scan = bag.read(path, "/points", position)
        assert_array_equal(scan.points, points(position), strict=True)
        assert scan.fields["pair"].tolist() == [[position, 300]] * 30
        assert (scan.stamp, scan.frame_id) == (7 * 10**9 + position, "lidar")
    assert formats.own_suffix(scan) == ".pcd"
    with pytest.raises(FileError, match="no frame 5"):
        bag.read(path, "/points", 5)


@pytest.mark.parametrize("kind", ["ros1", "sqlite", "mcap"])
def test_a_topic_is_needed_only_among_several(tmp_path, kind):
    path = record(tmp_path, kind, ["/left", "/right"], order=">")
    for topic in (None, "/other"):
        with pytest.raises(FileError, match="--topic one of /left, /right"):
            bag.Bag(path).choose_topic(topic)
    assert bag.Bag(path).choose_topic("right") == "/right"
    assert_array_equal(bag.read(path, "/right", 4).points, points(4), strict=True)


@pytest.mark.parametrize("kind", ["ros1", "sqlite", "mcap"])
def test_no_clouds(tmp_path, kind):
    with pytest.raises(FileError, match="no PointCloud2 messages; it holds /other"):
        bag.Bag(record(tmp_path, kind, times=[])).choose_topic()


def test_a_split_bag_is_one_drive_and_misses_no_file(tmp_path):
    path = record(tmp_path, "sqlite", times=[30, 40])
    (tmp_path / "earlier").mkdir()
    shutil.copy(record(tmp_path / "earlier", "sqlite", times=[10, 20]) / "drive.db3", path / "more.db3")
    metadata = path / "metadata.yaml"
    metadata.write_text("rosbag2_bagfile_information: {relative_file_paths: [drive.db3, old/more.db3]}")
    assert bag.Bag(path).timestamps("/points") == [10, 20, 30, 40]
    assert [bag.read(path, "/points", n).points[0, 0] for n in range(4)] == [0, 1, 0, 1]
    assert bag.Bag(path / "more.db3").timestamps("/points") == [10, 20]
    (path / "more.db3").unlink()
    with pytest.raises(FileError, match=r"more\.db3: cannot read"):
        bag.read(path, "/points", 0)


@pytest.mark.parametrize("kind", ["sqlite zstd file", "ros2 mcap zstd file"])
def test_a_file_compressed_as_a_whole_on_its_own_and_cut(tmp_path, kind):
    (file,) = record(tmp_path, kind).glob("*.zstd")
    assert formats.is_bag(file)
    assert_array_equal(bag.read(file, "/points", 2).points, points(2))
    assert len(list(file.parent.iterdir())) == 2  # nothing is unpacked beside it
    file.write_bytes(file.read_bytes()[:-30])
    with pytest.raises(FileError, match=r"cut short|empty"):
        bag.read(file, "/points", 2)


def write_mcap(path, *channels):
    with path.open("wb") as file:
        writer = McapWriter(file)
        writer.start()
        for topic, kind, encoding, data in channels:
            channel = writer.register_channel(topic, encoding, writer.register_schema(kind, "any", b""))
            writer.add_message(channel, 1, bytes(data), 1)
        writer.finish()
    return path


@pytest.mark.parametrize(("store", "encoding"), [(ROS1, "ros1"), (ROS2, "cdr")])
def test_the_old_point_cloud(tmp_path, store, encoding):
    kind, types = "sensor_msgs/msg/PointCloud", store.types
    stamp = types["builtin_interfaces/msg/Time"](7, 8)
    channels = {"intensities": np.arange(30, dtype="f4"), "about": np.ones(2, "f4")}
    cloud = types[kind](
        types["std_msgs/msg/Header"](*([0] if store is ROS1 else []), stamp, "lidar"),
        [types["geometry_msgs/msg/Point32"](*row) for row in points(0).tolist()],
        [types["sensor_msgs/msg/ChannelFloat32"](*channel) for channel in channels.items()],
    )
    name = kind.replace("/msg", "") if store is ROS1 else kind
    old = "/old", name, encoding, getattr(store, f"serialize_{encoding}")(cloud, kind)
    with bag.Bag(write_mcap(tmp_path / "a.mcap", old)) as alone:
        scan = alone.read(alone.choose_topic(), 0)
    assert_array_equal(scan.points, points(0), strict=True)
    assert (scan.fields["intensity"].tolist(), scan.stamp) == ([*range(30)], 7 * 10**9 + 8)
    both = bag.Bag(write_mcap(tmp_path / "b.mcap", old, ("/new", CLOUD, encoding, message(store, 0))))
    assert (both.choose_topic(), both.choose_topic("old")) == ("/new", "/old")


PACKED = np.array(
    [((1, 2, 3), 200, -5, 60_000, -7), ((4, 5, 6), 1, 5, 2, 7)],
    [("xyz", "<f4", 3), ("intensity", "u1"), ("tag", "i1"), ("ring", "<u2"), ("lag", "<i4")],
)
OFFSETS = {"x": 0, "y": 4, "z": 8, "intensity": 12, "tag": 13, "ring": 14, "lag": 16}
TYPE_NAMES = ["Float32"] * 3 + ["Uint8", "Int8", "Uint16", "Int32"]
QUARTER_TURN = {"x": 0.0, "y": 0.0, "z": 0.5**0.5, "w": 0.5**0.5}


def foxglove_file(path, encoding):
    """Protobuf is from Foxglove's own SDK, whose numbers for the types the other encodings use."""
    import foxglove
    from foxglove import messages

    kinds = [getattr(messages.PackedElementFieldNumericType, name) for name in TYPE_NAMES]
    fields = [{"name": n, "offset": at, "type": k} for (n, at), k in zip(OFFSETS.items(), kinds, strict=True)]
    place, common = {"x": 10.0, "y": 0.0, "z": 1.0}, {"frame_id": "lidar", "point_stride": PACKED.itemsize}
    if encoding == "protobuf":
        pose = messages.Pose(
            position=messages.Vector3(**place), orientation=messages.Quaternion(**QUARTER_TURN)
        )
        fields = [messages.PackedElementField(**field) for field in fields]
        cloud = messages.PointCloud(
            timestamp=messages.Timestamp(7, 8), pose=pose, fields=fields, data=PACKED.tobytes(), **common
        )
        with foxglove.open_mcap(path):
            foxglove.channels.PointCloudChannel("/points").log(cloud, log_time=1)
        return path
    fields = [field | {"type": int(field["type"])} for field in fields]
    if encoding == "json":
        cloud = {"timestamp": {"sec": 7, "nsec": 8}, "pose": {"position": place, "orientation": QUARTER_TURN}}
        cloud |= {"fields": fields, "data": base64.b64encode(PACKED.tobytes()).decode(), **common}
        return write_mcap(path, ("/points", "foxglove.PointCloud", "json", json.dumps(cloud).encode()))
    data = (
        struct.pack("<iII", 7, 8, 5) + b"lidar" + struct.pack("<7d", *place.values(), *QUARTER_TURN.values())
    )
    data += struct.pack("<II", PACKED.itemsize, len(fields))
    for name, offset, kind in (field.values() for field in fields):
        data += struct.pack("<I", len(name)) + name.encode() + struct.pack("<IB", offset, kind)
    data += struct.pack("<I", PACKED.nbytes) + PACKED.tobytes()
    return write_mcap(path, ("/points", "foxglove_msgs/PointCloud", "ros1", data))


@pytest.mark.parametrize("encoding", ["protobuf", "json", "ros1"])
def test_foxgloves_point_cloud(tmp_path, encoding):
    scan = bag.read(foxglove_file(tmp_path / "a.mcap", encoding), "/points", 0)
    assert scan.points.round(9).tolist() == [[8, 1, 4], [5, 4, 7]]
    for name in PACKED.dtype.names[1:]:
        assert_array_equal(scan.fields[name], PACKED[name], strict=True)
    assert (scan.stamp, scan.frame_id, scan.viewpoint[:3, 3].tolist()) == (7 * 10**9 + 8, "lidar", [10, 0, 1])


@pytest.mark.parametrize("kind", ["ros1", "sqlite", "mcap"])
def test_cut_bags_are_refused_even_after_a_good_read(tmp_path, kind):
    path = record(tmp_path, kind)
    file = path / "drive.db3" if path.is_dir() else path
    bag.read(path, "/points", 0)
    whole = file.read_bytes()
    for end in (0, 3, 100, len(whole) // 2, len(whole) - 9):
        file.write_bytes(whole[:end])
        with pytest.raises(FileError, match=file.name):
            bag.read(path, "/points", 0)


@pytest.mark.parametrize("kind", ["ros1", "sqlite", "mcap", "mcap unchunked"])
def test_damage_gives_a_scan_or_a_refusal(tmp_path, kind):
    path, rng = record(tmp_path, kind), np.random.default_rng(0)
    file = path / "drive.db3" if path.is_dir() else path
    whole, outcomes = np.fromfile(file, np.uint8), set()
    for _ in range(60):
        damaged = whole.copy()
        damaged[rng.choice(np.flatnonzero(whole), 3)] = rng.integers(256, size=3)
        damaged.tofile(file)
        try:
            with bag.Bag(path) as opened:
                outcomes.add(opened.read("/points", 4).points.shape[1])
        except FileError as error:
            outcomes.add(len(str(error).splitlines()))
    assert outcomes == {1, 3}


@pytest.mark.parametrize(
    ("changes", "cause"),
    [({"width": 2**31}, "cut short"), ({"point_step": 8}, "ends beyond"), ({"fields": []}, "no x, y and z")],
)
def test_a_message_that_lies(tmp_path, changes, cause):
    with pytest.raises(FileError, match=f"frame 2 of /points: .*{cause}"):
        bag.read(record(tmp_path, "mcap", **changes), "/points", 2)


@pytest.mark.parametrize("kind", ["ros1", "sqlite", "mcap"])
def test_frames_are_not_kept(tmp_path, kind):
    path = record(tmp_path, kind, times=range(100), height=1, data=np.zeros(100_000, "u1"))
    bag.read(path, "/points", 0)
    tracemalloc.start()
    try:
        assert sum(len(bag.read(path, "/points", n).points) for n in range(100)) == 1000
        assert tracemalloc.get_traced_memory()[1] < 5e6  # half of the bag
    finally:
        tracemalloc.stop()


def test_without_the_extra(tmp_path, monkeypatch):
    path = record(tmp_path, "ros1")
    monkeypatch.setitem(sys.modules, "rosbags.rosbag1", None)
    with pytest.raises(FileError, match=r"roadplane\[ros\]"):
        bag.Bag(path).choose_topic()


def test_frames_in_a_write_ahead_log_are_read(tmp_path):
    path = record(tmp_path, "sqlite", times=[1, 2])
    recorder = sqlite3.connect(path / "drive.db3", isolation_level=None)
    recorder.execute("PRAGMA journal_mode = WAL")
    recorder.execute("INSERT INTO messages (topic_id, timestamp, data) VALUES (2, 3, ?)", [message(ROS2, 9)])
    left = shutil.copytree(path, tmp_path / "interrupted", ignore=shutil.ignore_patterns("*-shm"))
    recorder.close()
    before = [file.read_bytes() for file in bag.files_of(left)]
    assert_array_equal(bag.read(left, "/points", 2).points, points(9))
    assert [file.read_bytes() for file in bag.files_of(left)] == before


def other_bag(path, kind, definitions, build):
    """One message of the last type defined, made from the store's types."""
    store = get_typestore(Stores.ROS1_NOETIC if kind == "ros1" else Stores.ROS2_HUMBLE)
    for name, text in definitions.items():
        store.register(get_types_from_msg(text, name))
    serialize = store.serialize_ros1 if kind == "ros1" else store.serialize_cdr
    with rosbag1.Writer(path) if kind == "ros1" else rosbag2.Writer(path, version=9) as writer:
        writer.write(
            writer.add_connection("/lidar", name, typestore=store), 1, serialize(build(store.types), name)
        )
    return path


@pytest.mark.parametrize("kind", ["ros1", "ros2"])
@pytest.mark.parametrize("frame_id", ["", "lid", "livox", "livox_frame"])
def test_livox_messages(tmp_path, kind, frame_id):
    point, cloud = "livox_ros_driver2/msg/CustomPoint", "livox_ros_driver2/msg/CustomMsg"
    definitions = {
        point: "uint32 offset_time\nfloat32 x\nfloat32 y\nfloat32 z\n"
        "uint8 reflectivity\nuint8 tag\nuint8 line",
        cloud: "std_msgs/Header header\nuint64 timebase\nuint32 point_num\nuint8 lidar_id\nuint8[3] rsvd\n"
        "CustomPoint[] points",
    }

    def build(types):
        stamp = types["builtin_interfaces/msg/Time"](7, 8)
        header = types["std_msgs/msg/Header"](*[0] * (kind == "ros1"), stamp, frame_id)
        rows = [types[point](n, *xyz, 200, 16, 3) for n, xyz in enumerate(points(0).tolist())]
        return types[cloud](header, 99, 30, 1, np.zeros(3, "u1"), rows)

    scan = bag.read(
        other_bag(tmp_path / f"a{'.bag' * (kind == 'ros1')}", kind, definitions, build), "lidar", 0
    )
    assert_array_equal(scan.points, points(0), strict=True)
    assert [values[29] for values in scan.fields.values()] == [29, 200, 16, 3]
    assert (scan.stamp, scan.frame_id, "intensity" in scan.fields) == (7_000_000_008, frame_id, True)


@pytest.mark.parametrize("name", ["velodyne_msgs/msg/VelodyneScan", "ouster_sensor_msgs/msg/PacketMsg"])
def test_raw_packets_are_named_with_advice(tmp_path, name):
    path = other_bag(tmp_path / "a", "ros2", {name: "uint8 data"}, lambda types: types[name](1))
    with pytest.raises(FileError, match=f"{name}.*raw packets.*decode"):
        bag.Bag(path).choose_topic()


def test_a_message_is_taken_as_a_scan():
    scan = as_scan(ROS2.deserialize_cdr(message(ROS2, 2), CLOUD))
    assert_array_equal(scan.points, points(2), strict=True)
    assert scan.frame_id == "lidar"
