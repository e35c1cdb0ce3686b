"""The node's work on one cloud, without ROS. rosbags builds what goes in and reads what comes out."""

import pickle
import subprocess
import sys
from dataclasses import replace
from itertools import product
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.lib.recfunctions import structured_to_unstructured
from numpy.testing import assert_allclose, assert_array_equal
from rosbags.typesys import Stores, get_types_from_msg, get_typestore
from scipy.spatial import KDTree
from scipy.spatial.transform import Rotation

import roadplane
from roadplane.datasets.street import Sensor, simulate
from roadplane.errors import SettingsError
from roadplane.ros import bag, messages
from roadplane.ros.labeller import Labeller
from roadplane.ros.poses import Poses
from roadplane.ros.settings import NodeSettings

STORE = get_typestore(Stores.ROS2_JAZZY)
for name, fields in bag._VISION_MSGS.items():
    STORE.register(get_types_from_msg(fields, f"vision_msgs/msg/{name}"))
STAMP = 1_700_000_000, 123_456_789


def make(kind, *values, **named):
    return STORE.types[kind.replace("/", "/msg/")](*values, **named)


@pytest.fixture(scope="module")
def message(layout_of):
    def build(records, frame="velodyne", **changes):
        layout = layout_of(records)
        layout["fields"] = [make("sensor_msgs/PointField", **field) for field in layout["fields"]]
        header = make("std_msgs/Header", make("builtin_interfaces/Time", *STAMP), frame)
        data = np.frombuffer(records.tobytes(), np.uint8)
        return replace(make("sensor_msgs/PointCloud2", header=header, data=data, **layout), **changes)

    return build


def label(cloud, topics=messages.TOPICS, poses=None, **options):
    sent = {}

    def publish(topic, data):
        sent[topic] = STORE.deserialize_cdr(data, messages.TOPICS[topic])
        assert bytes(STORE.serialize_cdr(sent[topic], messages.TOPICS[topic])) == data

    report = Labeller(NodeSettings(**options), poses or Poses()).label(cloud, topics, publish)
    return sent, report


def xyz(records):
    return structured_to_unstructured(records[["x", "y", "z"]]).astype(np.float64)


def valid(records):
    return np.isfinite(xyz(records)).all(axis=1) & xyz(records).any(axis=1)


def assert_same(actual, expected):
    for name in expected.dtype.names:
        assert_array_equal(actual[name], expected[name])


def in_grid(grid, points):
    """As a subscriber would place them: in cells, and metres over the grid."""
    place, turn = grid.info.origin.position, grid.info.origin.orientation
    local = (
        Rotation.from_quat([turn.x, turn.y, turn.z, turn.w]).inv().apply(points - (place.x, place.y, place.z))
    )
    return local / (grid.info.resolution, grid.info.resolution, 1)


def costs_at(grid, points):
    columns, rows, _ = np.floor(in_grid(grid, points)).astype(int).T
    return grid.data.reshape(grid.info.height, grid.info.width)[rows, columns]


def moved(records, matrix):
    records = records.copy()
    records["x"], records["y"], records["z"] = matrix @ xyz(records).T
    return records


LAYOUTS = {
    "velodyne": None,
    "big-endian": [("x", ">f4"), ("y", ">f4"), ("z", ">f4"), ("intensity", ">f4"), ("ring", ">u2")],
    "doubles": [("ring", "u1"), ("z", "<f8"), ("y", "<f8"), ("x", "<f8"), ("intensity", "<f4")],
    "bare": [("x", "<f4"), ("y", "<f4"), ("z", "<f4")],
    "vector": [("x", "<f4"), ("y", "<f4"), ("z", "<f4"), ("normal", "<f4", (3,)), ("intensity", "<f4")],
}


@pytest.mark.parametrize("rows", [1, 32])
@pytest.mark.parametrize("layout", LAYOUTS)
def test_clouds_keep_the_inputs_header_and_fields(street, message, points_of, layout, rows):
    records = np.ones(len(street), LAYOUTS[layout] or street.dtype)
    for name in {*records.dtype.names} & {*street.dtype.names}:
        records[name] = street[name]
    cloud = message(records.reshape(rows, -1))
    sent, report = label(cloud)
    expected = roadplane.detect(records)

    assert report.level == messages.OK
    assert int(report.figures["road"]) == expected.road.sum() > 1000
    labelled = points_of(sent["labelled"])
    assert (sent["labelled"].height, sent["labelled"].width) == (cloud.height, cloud.width)
    assert_same(labelled, records)
    assert_array_equal(labelled["label"], expected.labels)
    assert_array_equal(labelled["height"], expected.height)
    assert_array_equal(labelled["road_score"], expected.road_score)
    for topic, which in ("ground", expected.ground), ("obstacles", expected.obstacles):
        assert (sent[topic].fields, sent[topic].point_step) == (cloud.fields, cloud.point_step)
        assert_same(points_of(sent[topic]), records[which])
    assert all(sent[topic].header == cloud.header for topic in sent if topic not in ("boxes", "edges"))


@pytest.mark.parametrize("overhead", [1.0, 4.0])
def test_obstacles_reach_as_high_as_the_vehicle(street, message, points_of, overhead):
    sent, result = label(message(street), ["obstacles"], overhead=overhead)[0], roadplane.detect(street)
    wanted = (result.labels == 0) & (result.height < overhead) & ~result.noise
    assert_same(points_of(sent["obstacles"]), street[wanted])
    assert wanted.sum() != result.obstacles.sum()


def test_padded_rows(street, message, points_of):
    rows = np.frombuffer(street.tobytes(), np.uint8).reshape(32, -1)
    padded = np.pad(rows, [(0, 0), (0, 10)], constant_values=7)
    sent, _ = label(message(street.reshape(32, -1), data=padded.ravel(), row_step=padded.shape[1]))
    assert_same(points_of(sent["labelled"]), street)
    assert_same(points_of(sent["ground"]), street[roadplane.detect(street).ground])


@pytest.mark.parametrize("frame", ["", "a", "ab", "abc", "abcd", "abcdefg", "größe/雷达"])
def test_any_frames_name_leaves_the_numbers_aligned(street, message, frame):
    sent, _ = label(message(street, frame))
    assert sent["grid"].header.frame_id == sent["edges"].markers[-1].header.frame_id == frame
    assert sent["grid"].info.origin.orientation.w == 1
    assert {one.header.frame_id for one in sent["objects"].detections} == {frame}


def test_the_inputs_own_label_is_kept(street, message, points_of):
    first = label(message(street))[0]["labelled"]
    second = points_of(label(first, road=False)[0]["labelled"])
    assert_array_equal(second["input_label"], points_of(first)["label"])
    assert_array_equal(second["label"], roadplane.detect(street, road=False).labels)


@pytest.mark.parametrize(
    ("angles", "unit"), [((0, 0, 0), "m"), ((0, 35, 0), "m"), ((180, 0, 70), "m"), ((-90, 0, -90), "mm")]
)
def test_the_grid_lies_on_the_ground_under_the_points(street, message, points_of, angles, unit):
    turn = Rotation.from_euler("xyz", angles, degrees=True).as_matrix()
    sent, _ = label(message(moved(street, turn * (1000 if unit == "mm" else 1))), unit=unit)
    grid, cloud = sent["grid"], points_of(sent["labelled"])
    near = cloud[valid(cloud) & (np.linalg.norm(xyz(cloud), axis=1) < 25)]
    road, other = (xyz(near[near["label"] == kind]) for kind in (1, 2))
    standing = xyz(near[(near["label"] == 0) & (near["height"] > 0.3) & (near["height"] < 2)])

    assert set(grid.data.tolist()) == {-1, 0, 25, 50, 100}
    assert (costs_at(grid, standing) == 100).mean() > 0.99
    assert (costs_at(grid, road) == 0).mean() > 0.9
    assert (costs_at(grid, other) == 50).mean() > 0.6
    assert abs(np.median(in_grid(grid, road)[:, 2])) < 0.15


def test_the_grid_is_free_where_the_results_is(street, message):
    sent, grid = label(message(street))[0]["grid"], roadplane.detect(street).grid()
    costs = sent.data.reshape(grid.free.shape)
    assert_array_equal((costs >= 0) & (costs < 100), grid.free)
    assert_array_equal(costs == 100, grid.classes == 0)
    assert_array_equal(costs == 25, grid.free & (grid.classes == 255))


def tree(*links):
    """Of static transforms, each a parent, a child, a place and a rotation."""
    poses = Poses()
    for parent, child, place, turn in links:
        header = make("std_msgs/Header", make("builtin_interfaces/Time", 0, 0), parent)
        parts = make("geometry_msgs/Vector3", *place), make("geometry_msgs/Quaternion", *turn.as_quat())
        link = make("geometry_msgs/TransformStamped", header, child, make("geometry_msgs/Transform", *parts))
        poses.add_static(make("tf2_msgs/TFMessage", [link]))
    return poses


@pytest.mark.parametrize("unit", ["m", "mm"])
@pytest.mark.parametrize("angles", [(0, 0, 0), (0, 35, 0), (180, 0, 70), (30, -40, 200), (-90, 0, -90)])
def test_in_a_named_frame_the_grid_is_right_for_a_reader_that_ignores_rotation(street, message, angles, unit):
    turn, heading = Rotation.from_euler("xyz", angles, degrees=True), Rotation.from_euler("zy", [2.0, 0.05])
    poses = tree(
        ("base_link", "velodyne", (1, 0, 1.73), turn.inv()), ("odom", "base_link", (70, -30, 4), heading)
    )
    cloud = message(moved(street, turn.as_matrix() * (1000 if unit == "mm" else 1)))
    sent, report = label(cloud, ["grid"], poses, grid_frame="odom", unit=unit)
    result, info = roadplane.detect(cloud, unit=unit), sent["grid"].info
    near = valid(street) & (np.linalg.norm(xyz(street), axis=1) < 25)
    places = heading.apply(xyz(street)[near] + (1, 0, 1.73)) + np.array([70, -30, 4])
    corner = info.origin.position
    columns, rows = ((places[:, :2] - (corner.x, corner.y)) // info.resolution).astype(int).T  # as Nav2 does
    costs = sent["grid"].data.reshape(info.height, info.width)[rows, columns]
    standing = result.obstacles & (result.height > 0.3) & (result.height < 2)
    assert (report.level, sent["grid"].header.frame_id) == (messages.OK, "odom")
    assert (info.origin.orientation.w, corner.z) == (pytest.approx(1), pytest.approx(4, abs=0.2))
    assert (costs[standing[near]] == 100).mean() > 0.99
    assert (costs[result.road[near]] == 0).mean() > 0.9


def test_in_a_frame_that_leans_the_grid_stays_level(street, message):
    turn = Rotation.from_euler("xyz", (-90, 0, -90), degrees=True)
    grid = label(message(street), ["grid"], tree(("eye", "velodyne", (0, 1, 0), turn)), grid_frame="eye")[0][
        "grid"
    ]
    road = xyz(street[roadplane.detect(street).road])
    road = turn.apply(road[np.linalg.norm(road, axis=1) < 25]) + np.array([0, 1, 0])
    assert (costs_at(grid, road) == 0).mean() > 0.9
    assert np.median(np.abs(in_grid(grid, road)[:, 2])) < 0.15


def test_without_ground_the_grid_is_still_in_the_named_frame(bush, message):
    turn = Rotation.from_euler("xz", (180, 40), degrees=True)
    grid = label(message(bush), ["grid"], tree(("odom", "velodyne", (9, 0, 2), turn)), grid_frame="odom")[0][
        "grid"
    ]
    assert (grid.header.frame_id, grid.info.origin.orientation.w) == ("odom", pytest.approx(1))
    assert (costs_at(grid, turn.apply(xyz(bush[10:])) + np.array([9, 0, 2])) == 100).all()


def test_a_frame_that_nothing_places_gets_a_warning_and_no_grid(street, message):
    sent, report = label(message(street), ["grid", "obstacles"], grid_frame="odom")
    assert (list(sent), report.level) == (["obstacles"], messages.WARN)
    assert "no grid" in report.text and "'odom'" in report.text


@pytest.mark.parametrize(("angles", "unit"), [((0, 0, 0), "m"), ((180, 0, 70), "m"), ((-90, 0, -90), "mm")])
def test_each_detection_and_marker_holds_its_objects_points(street, message, angles, unit):
    turn, scale = Rotation.from_euler("xyz", angles, degrees=True).as_matrix(), 1000 if unit == "mm" else 1
    records = moved(street, turn * scale)
    sent, objects = label(message(records), unit=unit)[0], roadplane.detect(records, unit=unit).objects
    corners = {"on_road": [], "off_road": []}
    assert len(sent["objects"].detections) == len(objects.boxes) > 5
    for number, detection in enumerate(sent["objects"].detections):
        (result,), box = detection.results, detection.bbox
        assert (result.hypothesis.class_id == "on_road", result.pose.pose) == (
            objects.on_road[number],
            box.center,
        )
        place, size = (np.array([part.x, part.y, part.z]) for part in (box.center.position, box.size))
        spin = Rotation.from_quat([getattr(box.center.orientation, part) for part in "xyzw"])
        within = spin.inv().apply(xyz(records[objects.ids == number]) / scale - place)
        assert (np.abs(within) < size / 2 + 0.25).all()
        assert spin.apply([0, 0, 1]) @ turn[:, 2] > 0.99
        signs = np.array(list(product((-0.5, 0.5), repeat=3)))
        corners[result.hypothesis.class_id] += [*(spin.apply(signs * size) + place)]
    clearing, *markers = sent["boxes"].markers
    assert clearing.action == clearing.DELETEALL and {marker.ns for marker in markers} == {*corners}
    for marker in markers:
        ends = np.array([(point.x, point.y, point.z) for point in marker.points])
        assert (marker.type, len(ends)) == (marker.LINE_LIST, 3 * len(corners[marker.ns]))
        assert KDTree(ends).query(corners[marker.ns])[0].max() < 1e-6
        rise = np.abs((ends[::2] - ends[1::2]) @ objects.axes[2])
        assert np.sum(rise < 1e-6) >= 2 / 3 * len(rise)


def test_with_nothing_standing_the_objects_are_an_empty_list(message):
    records = np.zeros(6000, [("x", "f4"), ("y", "f4"), ("z", "f4")])
    records["x"], records["y"] = np.random.default_rng(0).uniform(-15, 15, (2, 6000))
    records["z"] = -1.7
    sent, _ = label(message(records), up="z")
    assert (sent["objects"].detections, len(sent["boxes"].markers)) == ([], 1)


def test_edges_replace_the_earlier_ones(street, message):
    first, *lines = label(message(street))[0]["edges"].markers
    edges = roadplane.detect(street).edges
    assert first.action == first.DELETEALL
    assert len({line.id for line in lines}) == len(edges) > 0
    for line, edge in zip(lines, edges, strict=True):
        assert (line.type, line.action, line.pose.orientation.w) == (line.LINE_STRIP, line.ADD, 1)
        assert_allclose([(p.x, p.y, p.z) for p in line.points], edge)


def test_only_the_topics_asked_for_are_built(street, message, monkeypatch):
    for name in ("objects", "grid"):
        monkeypatch.setattr(roadplane.Result, name, property(lambda _: 1 / 0))
    assert label(message(street), ["labelled", "ground"])[1].level == messages.OK
    assert list(label(message(street), ["edges", "obstacles"])[0]) == ["obstacles", "edges"]


IN_SNOW = """
import pickle, sys
from roadplane.ros import labeller, messages, poses, settings
node = labeller.Labeller(settings.NodeSettings(), poses.Poses())
cloud = type("PointCloud2", (), pickle.load(sys.stdin.buffer))()
loaded = {*sys.modules}
assert node.label(cloud, messages.TOPICS, lambda *_: None).level == messages.OK
print(*(name for name in sys.modules.keys() - loaded if not name.startswith(("roadplane", "encodings"))))
"""


def test_no_cloud_waits_for_a_library(as_records, layout_of):
    scan = simulate(sensor=Sensor(columns=700, snow=0.05)).scan
    assert roadplane.detect(scan).noise.sum() > 500
    layout = layout_of(records := as_records(scan))
    layout["fields"] = [SimpleNamespace(**field) for field in layout["fields"]]
    layout["header"] = SimpleNamespace(stamp=SimpleNamespace(sec=1, nanosec=0), frame_id="lidar")
    given = pickle.dumps(layout | {"data": records.tobytes()})
    assert subprocess.check_output([sys.executable, "-c", IN_SNOW], input=given).split() == []


def assert_blocked(sent, report, records, points_of):
    assert report.level == messages.ERROR
    assert_array_equal(xyz(points_of(sent["obstacles"])), xyz(records[valid(records)]))
    assert sent["ground"].width == 0
    assert_array_equal(points_of(sent["labelled"])["label"], np.where(valid(records), 0, 255))
    assert set(sent["grid"].data.tolist()) == {-1, 100}
    near = xyz(records[valid(records)])
    assert (costs_at(sent["grid"], near[np.abs(near).max(axis=1) < 49]) == 100).mean() > 0.999
    assert [marker.action for topic in ("boxes", "edges") for marker in sent[topic].markers] == [3, 3]
    assert "objects" not in sent


@pytest.mark.parametrize("road", [True, False])
def test_without_ground_every_valid_point_is_an_obstacle(street, bush, message, points_of, road):
    sent, report = label(message(bush), road=road)
    assert "no ground" in report.text
    assert_blocked(sent, report, bush, points_of)
    assert sent["labelled"].fields == label(message(street), road=road)[0]["labelled"].fields


def test_too_few_points_are_obstacles(street, message, points_of):
    assert_blocked(*label(message(street[:9])), street[:9], points_of)


@pytest.mark.parametrize("rows", [1, 32])
def test_a_cloud_cut_short_gives_its_whole_points(street, message, points_of, rows):
    cloud = message(street.reshape(rows, -1))
    sent, report = label(replace(cloud, data=cloud.data[: 5000 * street.itemsize + 7]))
    assert "cut short" in report.text
    assert_blocked(sent, report, street[:5000], points_of)


@pytest.mark.parametrize("change", [{"datatype": 77}, {"offset": 21}, {"count": 2**32 - 1}])
def test_one_bad_field_costs_no_point(street, message, points_of, change):
    cloud = message(street)
    sent, report = label(replace(cloud, fields=[*cloud.fields[:-1], replace(cloud.fields[-1], **change)]))
    assert "'ring'" in report.text
    assert_blocked(sent, report, street, points_of)


@pytest.mark.parametrize("where", ["detect", "grid"])
def test_a_fault_in_roadplane_still_gives_obstacles(street, message, points_of, monkeypatch, where):
    monkeypatch.setattr(
        roadplane.Tracker if where == "detect" else roadplane.Result, where, lambda *_, **__: 1 / 0
    )
    sent, report = label(message(street))
    assert "ZeroDivisionError" in report.text
    assert_blocked(sent, report, street, points_of)


@pytest.mark.parametrize("case", ["empty", "no returns", "no fields", "no step", "no data"])
def test_no_valid_point_is_not_reported_as_a_clear_way(street, message, case):
    cloud = {
        "empty": message(street[:0]),
        "no returns": message(np.zeros_like(street)),
        "no fields": message(street, fields=[]),
        "no step": message(street, point_step=0),
        "no data": message(street, data=np.empty(0, np.uint8)),
    }[case]
    sent, report = label(cloud)
    assert report.level == messages.ERROR
    assert "unexpected" not in report.text
    assert list(sent) == ["grid", "boxes", "edges"]
    assert (sent["grid"].data == -1).all()


SIZES = st.sampled_from([0, 1, 2, 3, 4, 8, 12, 21, 22, 23, 100, 2200, 2**31 - 1, 2**31, 2**32 - 1])


@settings(max_examples=150, deadline=None, derandomize=True)
@given(
    st.dictionaries(st.sampled_from(["height", "width", "point_step", "row_step"]), SIZES),
    st.integers(0, 4),
    st.fixed_dictionaries(
        {},
        optional={
            "name": st.sampled_from(["", "x", "X", "_", "label", "intensity"]),
            "offset": SIZES,
            "datatype": st.integers(0, 12),
            "count": SIZES,
        },
    ),
    st.booleans(),
)
@pytest.mark.filterwarnings("error")
def test_no_header_stops_the_node_or_frees_space(bush, message, sizes, which, change, big):
    cloud = message(bush[:400].reshape(4, -1), is_bigendian=big, **sizes)
    cloud.fields[which] = replace(cloud.fields[which], **change)
    sent, report = label(cloud, reach=5)
    assert "unexpected" not in report.text
    if report.level == messages.ERROR:
        assert set(sent["grid"].data.tolist()) <= {-1, 100}
        assert "ground" not in sent or sent["ground"].width == 0


@pytest.mark.parametrize(
    "bad",
    [
        {"cell": 0},
        {"cell": 0.001},
        {"reach": "far"},
        {"overhead": float("nan")},
        {"mounting": "1,2,3"},
        {"mounting": [0, 0, 0, 0, 0, float("inf")]},
        {"topic": 3},
        {"clearance": 9},
    ],
    ids=str,
)
def test_a_bad_setting_is_named(bad):
    with pytest.raises(SettingsError, match=next(iter(bad))):
        NodeSettings(**bad)


@pytest.mark.parametrize(("pitch", "level"), [(0, messages.OK), (1, messages.WARN)])
def test_a_sensor_that_is_knocked_from_its_mounting_warns(street, message, tmp_path, pitch, level):
    (tmp_path / "m.json").write_text(f'{{"height": 1.73, "roll": 0, "pitch": {pitch}, "yaw": 0}}')
    node = Labeller(NodeSettings(mounting=str(tmp_path / "m.json")), Poses())
    report = [node.label(message(street), [], print) for _ in range(10)][-1]
    assert (report.level, "tilted by 1." in report.text or "tilted by 0.9" in report.text) == (
        level,
        bool(pitch),
    )


def test_a_bad_model_is_refused_before_any_cloud(tmp_path):
    (tmp_path / "model.npz").write_text("no model")
    with pytest.raises(roadplane.RoadplaneError, match="not a road model"):
        Labeller(NodeSettings(model=tmp_path / "model.npz"), Poses())
