"""`roadplane ros` as a process of its own, over real DDS. scripts/check-ros runs these.

They wait for what they expect and time nothing, so a slow machine only makes them slower.
"""

import os
import signal
import subprocess
import sys
import time
from array import array
from collections import defaultdict
from contextlib import contextmanager
from itertools import count
from pathlib import Path
from types import SimpleNamespace
from xml.etree import ElementTree

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import roadplane
from roadplane.datasets.street import Drive, Sensor, Street, simulate
from roadplane.ros import bag, rotations, start
from roadplane.ros.settings import NodeSettings
from roadplane.scan import as_scan

if not os.environ.get("ROADPLANE_ON_LOOPBACK"):
    pytest.skip("needs rclpy and a private network: run scripts/check-ros", allow_module_level=True)

import rclpy
from diagnostic_msgs.msg import DiagnosticArray
from geometry_msgs.msg import PoseArray, TransformStamped
from nav_msgs.msg import OccupancyGrid, Odometry
from rcl_interfaces.srv import GetParameters, SetParameters
from rclpy.duration import Duration
from rclpy.parameter import Parameter
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy, qos_profile_sensor_data
from rclpy.serialization import deserialize_message
from sensor_msgs.msg import PointCloud2, PointField
from visualization_msgs.msg import MarkerArray

from roadplane.ros.node import RoadplaneNode

PATIENCE = 120
KINDS = dict.fromkeys(["obstacles", "ground", "labelled"], PointCloud2)
KINDS |= {"grid": OccupancyGrid, "boxes": MarkerArray, "edges": MarkerArray}
RELIABLE = QoSProfile(depth=100)
LATCHED = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
OK, WARN, ERROR, STALE = (bytes([level]) for level in range(4))
NODE = [sys.executable, "-m", "roadplane", "ros"]
NAMES = (f"node{number}" for number in count())


@pytest.fixture(scope="module", autouse=True)
def ros():
    # As the manual asks of a driver, but for this process alone: the node must see to its own.
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("FASTRTPS_DEFAULT_PROFILES_FILE", str(start.PROFILE))
        rclpy.init()
        first = rclpy.create_node("first")
    yield
    first.destroy_node()
    rclpy.shutdown()


class Vehicle:
    """The rest of the system: a driver, and a subscriber to each of the node's topics."""

    def __init__(self, name, process, layout_of):
        self.name, self.process, self.layout_of = name, process, layout_of
        self.node = rclpy.create_node(f"around_{name}")
        self.got, self.reports, self.seconds = defaultdict(dict), [], count(1)
        self.node.create_subscription(DiagnosticArray, "/diagnostics", self._on_report, RELIABLE)

    def listen(self, qos=RELIABLE, topics=KINDS):
        def keep(topic):
            def callback(message):
                header = message.markers[0].header if KINDS[topic] is MarkerArray else message.header
                self.got[header.stamp.sec][topic] = message

            return callback

        for topic in topics:
            self.node.create_subscription(KINDS[topic], f"/{self.name}/{topic}", keep(topic), qos)
        self.wanted = {*topics, "status"}

    def _on_report(self, message):
        (status,) = message.status
        if status.name == self.name:
            self.reports.append(status)
            self.got[message.header.stamp.sec]["status"] = status

    def drive(self, qos=RELIABLE, topic="points"):
        self.driver = self.node.create_publisher(PointCloud2, f"/{self.name}_in/{topic}", qos)

    def cloud(self, records):
        layout = self.layout_of(records)
        layout["fields"] = [PointField(**field) for field in layout["fields"]]
        cloud = PointCloud2(data=array("B", records.tobytes()), **layout)
        cloud.header.frame_id, cloud.header.stamp.sec = "velodyne", next(self.seconds)
        return cloud

    def within(self, seconds, condition):
        deadline = time.monotonic() + seconds
        while not (met := condition()) and time.monotonic() < deadline:
            assert self.process.poll() is None, "the node has ended"
            rclpy.spin_once(self.node, timeout_sec=0.02)
        return met

    def wait(self, condition):
        assert self.within(PATIENCE, condition), [status.message for status in self.reports[-3:]]

    def ask(self, cloud):
        self.driver.publish(cloud)
        answers = self.got[cloud.header.stamp.sec]
        self.wait(lambda: answers.keys() >= self.wanted)
        return answers

    def insist(self, records):
        """Until discovery is complete on both sides, a cloud may go unanswered."""
        self.wait(self.driver.get_subscription_count)
        tries = []

        def answered():
            return [self.got[n] for n in tries if self.got[n].keys() >= self.wanted]

        for _ in range(2 * PATIENCE):
            cloud = self.cloud(records)
            tries.append(cloud.header.stamp.sec)
            self.driver.publish(cloud)
            if self.within(0.5, answered):
                return answered()[0]
        pytest.fail(f"no answer: {[status.message for status in self.reports[-3:]]}")

    def call(self, kind, service, **request):
        client = self.node.create_client(kind, f"/{self.name}/{service}")
        self.wait(client.service_is_ready)
        for _ in range(PATIENCE):  # a reply is lost if the server has not yet discovered the client
            if self.within(1, (future := client.call_async(kind.Request(**request))).done):
                return future.result()
        pytest.fail("no reply")

    def set(self, name, value):
        parameter = Parameter(name, value=value).to_parameter_msg()
        return self.call(SetParameters, "set_parameters", parameters=[parameter]).results[0]

    def subscription(self):
        found = self.node.get_subscriptions_info_by_topic(self.driver.topic_name)
        return [info.qos_profile.reliability for info in found]


@pytest.fixture(scope="module")
def launch(layout_of):
    @contextmanager
    def running(*flags, parameters=(), rules=(), end=signal.SIGINT, program=NODE, **environment):
        name = next(NAMES)
        command = [*program, "--topic", f"/{name}_in/points", *flags]
        command += ["--ros-args", "-r", f"__node:={name}", *(a for p in parameters for a in ("-p", p))]
        command += [word for rule in rules for word in ("-r", rule)]
        command = [word.replace("NODE", name) for word in command]
        with subprocess.Popen(command, env=os.environ | environment) as process:
            try:
                vehicle = Vehicle(name, process, layout_of)
                yield vehicle
                vehicle.node.destroy_node()
                process.send_signal(end)
                assert process.wait(PATIENCE) == 0
            finally:
                process.kill()

    return running


@pytest.fixture(scope="module")
def vehicle(launch, street):
    with launch() as vehicle:
        vehicle.listen()
        vehicle.drive()
        vehicle.insist(street)
        yield vehicle


def test_the_node_the_bag_and_detect_agree(vehicle, street, points_of):
    cloud = vehicle.cloud(street.reshape(32, -1))
    answers, result = vehicle.ask(cloud), roadplane.detect(cloud)
    assert np.shares_memory(as_scan(cloud).fields["ring"], np.frombuffer(cloud.data, np.uint8))
    assert_array_equal(result.labels, roadplane.detect(street).labels)
    stored = bag.encode(as_scan(cloud), result).messages
    stored = {topic: deserialize_message(stored[f"/roadplane/{topic}"], KINDS[topic]) for topic in KINDS}

    assert answers["status"].level == OK
    assert vehicle.subscription() == [ReliabilityPolicy.RELIABLE]
    for source in answers, stored:
        assert_array_equal(points_of(source["labelled"])["label"], result.labels)
        assert_array_equal(points_of(source["ground"])["ring"], street["ring"][result.ground])
        assert_array_equal(points_of(source["obstacles"])["x"], street["x"][result.obstacles])
        assert all(source[topic].header == cloud.header for topic in KINDS if KINDS[topic] is not MarkerArray)
    assert answers["obstacles"].fields == cloud.fields
    assert all(answers[topic] == stored[topic] for topic in ("grid", "boxes", "edges"))
    assert sum(len(marker.points) for marker in answers["boxes"].markers) == 24 * len(result.objects.boxes)
    assert [len(marker.points) for marker in answers["edges"].markers[1:]] == [*map(len, result.edges)]


def test_bad_clouds_become_obstacles_and_do_not_stop_it(vehicle, street, bush):
    cut = vehicle.cloud(street[1:5])
    cut.width = 1000
    for cloud, cause, obstacles in (vehicle.cloud(bush), "no ground", len(bush) - 10), (cut, "cut short", 4):
        answers = vehicle.ask(cloud)
        assert (answers["status"].level, cause in answers["status"].message) == (ERROR, True)
        assert (answers["obstacles"].width, answers["ground"].width) == (obstacles, 0)
        assert set(answers["grid"].data) == {-1, 100}
    vehicle.driver.publish(PointCloud2())
    vehicle.wait(lambda: "status" in vehicle.got[0])
    assert vehicle.got[0]["status"].level == ERROR
    assert vehicle.ask(vehicle.cloud(street))["status"].level == OK


def test_parameters_change_while_it_runs(vehicle, street, points_of):
    for name, value in ("clearance", 5), ("up", "sideways"), ("topic", "a b"), ("topic", "~/ground"):
        refusal = vehicle.set(name, value)
        assert not refusal.successful
        assert name in refusal.reason or "own output" in refusal.reason
    assert "road model" in vehicle.set("model", "/no/such/model.npz").reason
    assert vehicle.set("road", False).successful
    labels = points_of(vehicle.ask(vehicle.cloud(street))["labelled"])["label"]
    assert vehicle.set("road", True).successful
    assert_array_equal(labels, roadplane.detect(street, road=False).labels)
    assert (labels != roadplane.detect(street).labels).any()


def test_behind_it_drops_old_clouds_and_answers_the_newest(launch, street):
    with launch("--reach", "400", end=signal.SIGTERM) as vehicle:  # a grid that takes long
        vehicle.listen(topics=["grid"])
        vehicle.drive()
        vehicle.insist(street[::4])
        burst = [vehicle.cloud(street[::4]) for _ in range(30)]
        vehicle.process.send_signal(signal.SIGSTOP)
        for cloud in burst:
            vehicle.driver.publish(cloud)
        vehicle.process.send_signal(signal.SIGCONT)
        answers = [vehicle.got[cloud.header.stamp.sec] for cloud in burst]
        vehicle.wait(lambda: "status" in answers[-1])
        assert sum("status" in answer for answer in answers) < len(burst)


def test_it_follows_each_kind_of_publisher(launch, street, as_records):
    parameters = ["use_sim_time:=true", "reach:=20", "road:=false"]
    with launch("--reach", "30", "--cell", "0.5", parameters=parameters) as vehicle:
        vehicle.drive(topic="elsewhere")
        vehicle.wait(lambda: any(s.level == STALE and "_in/elsewhere" in s.message for s in vehicle.reports))
        values = vehicle.call(GetParameters, "get_parameters", names=["cell", "method"]).values
        assert (values[0].double_value, values[1].string_value) == (0.5, "dpcp")

        vehicle.drive(LATCHED)
        vehicle.driver.publish(only := vehicle.cloud(street))
        answers = vehicle.got[only.header.stamp.sec]
        vehicle.wait(lambda: vehicle.driver.get_subscription_count() and "status" in answers)
        vehicle.listen(LATCHED, ["grid"])
        vehicle.wait(lambda: "grid" in answers)
        assert (answers["grid"].info.width, set(answers["grid"].data)) == (80, {-1, 0, 25, 100})

        # As a driver sends and Nav2 listens, with a cloud far larger than Fast DDS's own shared memory.
        vehicle.drive(qos_profile_sensor_data)
        vehicle.wait(lambda: vehicle.subscription() == [ReliabilityPolicy.BEST_EFFORT])
        vehicle.listen(qos_profile_sensor_data, ["labelled", "obstacles"])
        large = as_records(simulate(Street(), Sensor.named("64"), 2).scan)
        assert vehicle.insist(large)["labelled"].width == len(large) > 100_000


@pytest.fixture
def stand_ins(tmp_path):
    """A PYTHONPATH with the packages that the wheels lack. They test the subscription and the publisher."""
    modules = {
        "tf2_msgs": "from geometry_msgs.msg import TransformStamped as TFMessage\n"
        "TFMessage.transforms = property(lambda self: [self])\n",
        "vision_msgs": "from geometry_msgs.msg import PoseArray as Detection3DArray\n",
    }
    for name, text in modules.items():
        (tmp_path / name).mkdir()
        (tmp_path / name / "msg.py").write_text(text)
    return os.pathsep.join([str(tmp_path), *filter(None, [os.environ.get("PYTHONPATH")])])


def test_tf_places_the_grid_and_vision_msgs_brings_the_objects(launch, street, stand_ins):
    with launch("--grid-frame", "base_link", PYTHONPATH=stand_ins) as vehicle:
        vehicle.listen(topics=["grid"])
        vehicle.drive()
        vehicle.wanted = {"status"}
        vehicle.wait(lambda: "no grid" in vehicle.insist(street)["status"].message)
        link = TransformStamped(child_frame_id="velodyne")
        link.header.frame_id, link.transform.translation.x, link.transform.translation.z = (
            "base_link",
            2.0,
            1.73,
        )
        link.transform.rotation.z, link.transform.rotation.w = 0.6, 0.8
        vehicle.node.create_publisher(TransformStamped, "/tf_static", LATCHED).publish(link)
        vehicle.wanted = {"status", "grid"}
        grid = vehicle.insist(street)["grid"]
        corner, turn = grid.info.origin.position, grid.info.origin.orientation
        assert (grid.header.frame_id, turn.w) == ("base_link", pytest.approx(1))
        assert (corner.x, corner.y, corner.z) == pytest.approx((-48, -50, 0), abs=0.25)

        sent, topic = [], f"/{vehicle.name}/objects"
        vehicle.node.create_subscription(PoseArray, topic, sent.append, RELIABLE, raw=True)
        vehicle.wait(lambda: vehicle.insist(street) and sent)
        assert sent[0].count(b"_road\0") == len(roadplane.detect(street).objects.boxes)


def test_the_launch_file_starts_the_node_that_colcon_built(launch, street):
    """No wheel has ROS's launch, so this makes its substitutions, and the command that it would."""
    if not (workspace := os.environ.get("ROADPLANE_WORKSPACE")):
        pytest.skip("run scripts/check-ros colcon")
    shown = subprocess.check_output(
        ["bash", "-c", f". {workspace}/setup.bash; echo $AMENT_PREFIX_PATH"], text=True
    )
    prefix = Path(shown.strip().split(":")[0])
    assert (prefix / "share/ament_index/resource_index/packages/roadplane").is_file()
    text = (prefix / "share/roadplane/launch/roadplane.launch.xml").read_text()
    text = text.replace("$(find-pkg-share roadplane)", f"{prefix}/share/roadplane")
    for argument in ElementTree.fromstring(text).iter("arg"):
        text = text.replace(f"$(var {argument.get('name')})", argument.get("default"))
    assert "$(" not in text
    node = ElementTree.fromstring(text).find("node")
    file, parameter = node.iter("param")
    program = [str(prefix / "lib" / node.get("pkg") / node.get("exec")), *node.get("args").split()]
    flags = (
        "--ros-args",
        "--params-file",
        file.get("from"),
        "-p",
        "{name}:={value}".format(**parameter.attrib),
    )
    with launch("--reach=9", *flags, program=program) as vehicle:
        vehicle.listen()
        vehicle.drive()
        answers = vehicle.insist(street)
        assert (answers["status"].level, answers["grid"].info.width) == (OK, 500)  # the file's reach


@pytest.mark.parametrize("placed_by", ["mounting", "tf_static", "tf"])
def test_with_odometry_it_gives_the_trackers_labels(launch, as_records, points_of, stand_ins, placed_by):
    mounting = (1.0, 0.0, 1.5, 0.0, 0.0, np.pi)
    flags = ["--mounting", ",".join(map(str, mounting))] if placed_by != "tf_static" else []
    topic = "/tf" if placed_by == "tf" else f"/{placed_by}/odom"
    with launch("--odometry", topic, *flags, PYTHONPATH=stand_ins) as vehicle:
        scans = dict(enumerate(Drive(Street(), Sensor.named("32", columns=400), 3, frames=4), start=1000))

        def answers_to(second):
            cloud = vehicle.cloud(as_records(scans[second].scan))
            cloud.header.stamp.sec = second
            vehicle.got.pop(second, None)
            return vehicle.ask(cloud)

        vehicle.listen(topics=["labelled"])
        vehicle.drive()
        status = vehicle.insist(as_records(scans[1000].scan))["status"]
        assert (
            status.level == WARN
            and ("/tf does not" if placed_by == "tf" else "no odometry") in status.message
        )

        kept = QoSProfile(depth=10, durability=DurabilityPolicy.TRANSIENT_LOCAL)
        odometry = vehicle.node.create_publisher(
            TransformStamped if placed_by == "tf" else Odometry, topic, kept
        )
        for second, scan in scans.items():
            base = scan.pose @ np.linalg.inv(rotations.from_angles(*mounting))
            message = Odometry(child_frame_id="base_link")
            message.header.stamp.sec, message.header.frame_id = second, "odom"
            place, turn = message.pose.pose.position, message.pose.pose.orientation
            if placed_by == "tf":
                message = TransformStamped(header=message.header, child_frame_id="base_link")
                place, turn = message.transform.translation, message.transform.rotation
            place.x, place.y, place.z, turn.x, turn.y, turn.z, turn.w = rotations.pose_of(
                base[:3, :3], base[:3, 3]
            )
            odometry.publish(message)
        if placed_by == "tf_static":
            vehicle.wait(lambda: "give mounting" in answers_to(1003)["status"].message)
            link = TransformStamped(child_frame_id="velodyne")
            link.header.frame_id = "base_link"
            link.transform.translation.x, link.transform.translation.z = 1.0, 1.5
            link.transform.rotation.z, link.transform.rotation.w = 1.0, 0.0
            vehicle.node.create_publisher(TransformStamped, "/tf_static", LATCHED).publish(link)
        vehicle.wait(lambda: answers_to(1003)["status"].level == OK)
        # The last pose may come first, live, and the latched ones after it.
        vehicle.wait(lambda: not any("nearest" in answers_to(n)["status"].message for n in scans))
        # A cloud with no pose makes the tracker start afresh.
        assert vehicle.ask(vehicle.cloud(as_records(scans[1000].scan)))["status"].level == WARN

        tracker = roadplane.Tracker()
        for second, scan in scans.items():
            records = as_records(scan.scan)
            got, expected = points_of(answers_to(second)["labelled"]), tracker.detect(records, scan.pose)
            assert np.mean(got["label"] != expected.labels) < 1e-3
        alone = roadplane.detect(records).road_score
        assert (
            np.abs(got["road_score"] - expected.road_score).sum()
            < np.abs(alone - expected.road_score).sum() / 10
        )


@pytest.mark.parametrize("qos", [RELIABLE, qos_profile_sensor_data], ids=["reliable", "best effort"])
def test_a_driver_that_waits_for_a_subscriber_has_its_first_cloud_answered_once(launch, street, qos):
    with launch() as vehicle:
        topic = f"/{vehicle.name}_in/points"
        vehicle.listen(topics=[])
        vehicle.wait(lambda: vehicle.reports and vehicle.node.count_subscribers(topic))
        vehicle.drive(qos)
        vehicle.wait(vehicle.driver.get_subscription_count)
        if qos is RELIABLE:  # best effort promises nothing for a cloud that overtakes discovery
            vehicle.ask(vehicle.cloud(street))
            vehicle.wait(lambda: vehicle.subscription() == [qos.reliability])
            vehicle.ask(vehicle.cloud(street))
            assert sum(status.level == OK for status in vehicle.reports) == 2
        else:
            assert vehicle.insist(street)["status"].level == OK


def test_a_transient_local_subscriber_gets_grids_and_never_a_stale_one(launch, street):
    with launch() as vehicle:
        stamps, topic = [], f"/{vehicle.name}/grid"

        def subscribe():
            return vehicle.node.create_subscription(
                OccupancyGrid, topic, lambda grid: stamps.append(grid.header.stamp.sec), LATCHED
            )

        def writers():
            return [bytes(info.endpoint_gid) for info in vehicle.node.get_publishers_info_by_topic(topic)]

        vehicle.listen(topics=[])
        vehicle.drive()
        first = subscribe()
        vehicle.wait(lambda: vehicle.insist(street) and stamps)
        before = writers()
        vehicle.node.destroy_subscription(first)
        vehicle.wait(lambda: before[0] not in writers())
        stamps.clear()
        now = next(vehicle.seconds)
        subscribe()
        vehicle.wait(lambda: vehicle.insist(street) and stamps)
        assert min(stamps) > now


def test_overrides_remapping_and_the_types_of_parameters(launch, street):
    parameters = ["reach:=30", "up:=y", "qos_overrides./NODE/ground.publisher.reliability:=best_effort"]
    parameters += ["qos_overrides./NODE_in/second.subscription.reliability:=best_effort"]
    rules = ["/NODE_in/points:=/NODE_in/second", "/NODE_in/second:=/NODE_in/third"]
    with launch(parameters=parameters, rules=rules) as vehicle:
        for name, value in ("reach", 40.0), ("up", [0.0, 0.0, 1.0]), ("up", "z"):
            assert (answer := vehicle.set(name, value)).successful, answer.reason
        vehicle.listen(topics=["grid"])
        vehicle.drive(topic="second")
        assert vehicle.insist(street)["grid"].info.width == 400
        assert set(vehicle.subscription()) == {ReliabilityPolicy.BEST_EFFORT}
        (ground,) = vehicle.node.get_publishers_info_by_topic(f"/{vehicle.name}/ground")
        assert ground.qos_profile.reliability == ReliabilityPolicy.BEST_EFFORT


def test_odometry_that_came_while_it_was_busy_is_used(street, layout_of):
    busy = RoadplaneNode(NodeSettings(odometry="/busy/odom"))  # here, so that the test decides when it works
    vehicle = Vehicle("roadplane", SimpleNamespace(poll=lambda: None), layout_of)
    odometry = vehicle.node.create_publisher(Odometry, "/busy/odom", RELIABLE)
    vehicle.wait(lambda: rclpy.spin_once(busy, timeout_sec=0.02) or odometry.get_subscription_count() == 1)
    for second in range(1, 31):
        message = Odometry(child_frame_id="velodyne")
        message.header.stamp.sec, message.header.frame_id = second, "odom"
        message.pose.pose.orientation.w = 1.0
        odometry.publish(message)
    assert odometry.wait_for_all_acked(Duration(seconds=PATIENCE))
    cloud = vehicle.cloud(street)
    cloud.header.stamp.sec = 30
    vehicle.wait(lambda: vehicle.got[30] or busy.on_cloud(cloud))
    assert vehicle.got[30]["status"].message == "ground found and tracked"
    busy.destroy_node()
    vehicle.node.destroy_node()


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["-p", "clearance:=7.0"], "clearance must"),
        (["-p", "oops"], "ROS did not start"),
        (["-p", "qos_overrides./roadplane/grid.publisher.durability:=long"], "qos_overrides"),
    ],
)
def test_a_bad_parameter_ends_it_with_the_cause(arguments, cause):
    command = [*NODE, "--ros-args", *arguments]
    ended = subprocess.run(command, capture_output=True, text=True, timeout=PATIENCE)
    assert ended.returncode == 2
    assert cause in ended.stderr
    assert "Traceback" not in ended.stderr


INTERRUPTED = """
from roadplane.ros import node, settings
class Interrupted(node.RoadplaneNode):
    def _look(self):
        if self.executor:
            self.add_waitable = interrupt
            self._advertise("ground")
def interrupt(_):
    raise KeyboardInterrupt
node.run(settings.NodeSettings(), [], Interrupted)
"""


def test_an_interrupt_while_a_topic_is_half_made_ends_it_cleanly():
    ended = subprocess.run([sys.executable, "-c", INTERRUPTED], capture_output=True, timeout=PATIENCE)
    assert ended.returncode == 0, ended.stderr
