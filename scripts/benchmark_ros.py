"""Send KITTI clouds at 20 Hz through the node, over DDS on loopback, and print its losses, delay and memory.

It takes most of a minute, and brings its own ROS through scripts/ros-python.
"""

import argparse
import json
import os
import signal
import subprocess
import sys
import time
from array import array
from collections import defaultdict
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from roadplane.evaluation.table import Table
from roadplane.ros import messages, rotations, start
from roadplane.ros.settings import NodeSettings

WARM_UP, RATE, CLOUDS = 5, 20, 200
TOPICS = [topic for topic in messages.TOPICS if topic != "objects"]  # the wheels have no vision_msgs
CONTROL_STEPS = 20_000
DRIVE = "streets/sequences/kitti_00run"
METHOD = f"""## The ROS node

A driver sends SemanticKITTI's scans (2 MB each) at {RATE} Hz to the node, a process of its own, and hears
all its topics (objects as `boxes`), over Fast DDS on one machine with ROS 2 Kilted. A cloud is lost if any
answer is. The delay runs from when DDS received a cloud to the end of its last publication. The control is
a fixed Python loop that the node runs after each cloud: runs on a shared machine compare only where their
controls agree.
"""
HEADER = ["Run", "Clouds", "Lost", "Median delay (ms)", "99th percentile (ms)", "Median processor time (ms)"]
HEADER += ["Control (ms)", "MB, first fifth", "MB, last fifth"]


class Run(NamedTuple):
    scans: str
    """A folder of .bin files."""
    poses: str = ""
    topics: list[str] = TOPICS
    road: bool = True
    best_effort: bool = False
    clouds: int = 21


def serve(run: Run) -> None:
    """The node, which at its end prints each cloud's number, three times and resident memory."""
    start.make_room_for_clouds()
    from roadplane.ros import node

    rows, received = [], {}

    class Timed(node.RoadplaneNode):
        def create_subscription(self, kind: Any, topic: str, callback: Any, *rest: Any, **more: Any) -> Any:
            def noted(message: Any, info: dict[str, int]) -> None:
                received[kind] = info["received_timestamp"]
                callback(message)

            return super().create_subscription(kind, topic, noted, *rest, **more)

        def on_cloud(self, message: Any) -> None:
            began = time.thread_time()
            super().on_cloud(message)
            arrival = received.get(type(message), 0)  # the first of the warm-up may come by no callback
            delay, work = (time.time_ns() - arrival) / 1e6, time.thread_time() - began
            sum(range(CONTROL_STEPS))
            control = time.thread_time() - began - work
            memory = int(Path("/proc/self/statm").read_text().split()[1]) * os.sysconf("SC_PAGESIZE")
            rows.append((message.header.stamp.sec, delay, 1e3 * work, 1e3 * control, memory / 1e6))

    settings = NodeSettings(odometry="odometry" if run.poses else "", road=run.road)
    node.run(settings, ["--ros-args", "--log-level", "error"], Timed)
    print(json.dumps(rows))


def measure(run: Run) -> tuple[int, Any]:
    """How many clouds were lost, and the columns that `serve` prints."""
    command = [sys.executable, __file__, "--serve", json.dumps(run)]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as server:
        try:
            answered = send(run)
        finally:
            server.send_signal(signal.SIGINT)
        rows = np.array(json.loads(server.communicate()[0].splitlines()[-1]))
    return run.clouds - answered, rows[rows[:, 0] >= 0].T


def row(name: str, run: Run) -> list[str]:
    lost, (_, delay, work, control, memory) = measure(run)
    early, *_, late = (fifth.max() for fifth in np.array_split(memory, 5))
    times = [f"{value:.1f}" for value in (*np.percentile(delay, [50, 99]), np.median(work))]
    return [
        name,
        f"{run.clouds:,}",
        str(lost),
        *times,
        f"{np.median(control):.2f}",
        f"{early:.0f}",
        f"{late:.0f}",
    ]


def send(run: Run) -> int:
    """How many clouds had an answer on every topic."""
    start.make_room_for_clouds()
    import rclpy
    from nav_msgs.msg import OccupancyGrid, Odometry
    from rclpy.executors import SingleThreadedExecutor
    from rclpy.qos import QoSProfile, qos_profile_sensor_data
    from sensor_msgs.msg import PointCloud2, PointField
    from visualization_msgs.msg import MarkerArray

    fields = [
        PointField(name=name, offset=4 * place, datatype=PointField.FLOAT32, count=1)
        for place, name in enumerate(["x", "y", "z", "intensity"])
    ]
    clouds = []
    for path in sorted(Path(run.scans).rglob("*.bin")):
        data = array("B", path.read_bytes())
        clouds.append(PointCloud2(height=1, width=len(data) // 16, fields=fields, point_step=16, data=data))
        clouds[-1].row_step, clouds[-1].header.frame_id = len(data), "velodyne"
    poses = np.loadtxt(run.poses).reshape(-1, 3, 4) if run.poses else []
    order = [*range(len(clouds)), *range(len(clouds) - 2, 0, -1)]  # there and back, so that no pose jumps

    rclpy.init()
    node, executor = rclpy.create_node("benchmark"), SingleThreadedExecutor()
    executor.add_node(node)
    qos = qos_profile_sensor_data if run.best_effort else QoSProfile(depth=5)
    driver, odometer = (
        node.create_publisher(PointCloud2, "points", qos),
        node.create_publisher(Odometry, "odometry", 5),
    )
    answers: dict[int, set[str]] = defaultdict(set)

    def note(topic: str, data: bytes) -> None:
        at = 8 if topic in ("boxes", "edges") else 4  # past CDR's own header, and the count of markers
        answers[int.from_bytes(data[at : at + 4], "little", signed=True)].add(topic)

    kinds = dict.fromkeys(["obstacles", "ground", "labelled"], PointCloud2)
    kinds |= {"grid": OccupancyGrid, "boxes": MarkerArray, "edges": MarkerArray}
    for topic in run.topics:
        node.create_subscription(kinds[topic], f"roadplane/{topic}", partial(note, topic), qos, raw=True)

    def spin_until(moment: float) -> None:
        while (left := moment - time.monotonic()) > 0:
            executor.spin_once(timeout_sec=left)

    def publish(number: int) -> None:
        which = order[number % len(order)]
        clouds[which].header.stamp.sec = number
        if run.poses:
            message = Odometry(child_frame_id="velodyne")
            message.header.stamp.sec, message.header.frame_id = number, "odom"
            place, turn = message.pose.pose.position, message.pose.pose.orientation
            numbers = rotations.pose_of(poses[which][:, :3], poses[which][:, 3])
            place.x, place.y, place.z, turn.x, turn.y, turn.z, turn.w = numbers
            odometer.publish(message)
            spin_until(time.monotonic() + 0.002)
        driver.publish(clouds[which])

    for number in range(-600, 0):
        if sum(len(topics) == len(run.topics) for topics in answers.values()) >= WARM_UP:
            break
        publish(number)
        spin_until(time.monotonic() + 0.1)
    began = time.monotonic()
    for number in range(run.clouds):
        publish(number)
        spin_until(began + (number + 1) / RATE)
    spin_until(time.monotonic() + 0.3)
    node.destroy_node()
    rclpy.shutdown()
    return sum(len(answers[number]) == len(run.topics) for number in range(run.clouds))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--data", type=Path, default=os.environ.get("ROADPLANE_DATA", "data"))
    parser.add_argument("--clouds", type=int, default=CLOUDS, help="of each run")
    parser.add_argument("--delays", metavar="JSON", help="a list of Runs: print only their median seconds")
    parser.add_argument("--serve", help=argparse.SUPPRESS)
    given = parser.parse_args()
    if not os.environ.get("ROADPLANE_ON_LOOPBACK"):
        python = Path(__file__).with_name("ros-python")
        os.execv(python, [python, *sys.argv])
    if given.serve:
        serve(Run(*json.loads(given.serve)))
    elif given.delays:
        print([float(np.median(measure(Run(**run))[1][1])) / 1000 for run in json.loads(given.delays)])
    else:
        plain, drive = Run(str(given.data / "semantickitti"), clouds=given.clouds), given.data / DRIVE
        if not (Path(plain.scans).is_dir() and drive.is_dir()):
            parser.error(f"no semantickitti or {DRIVE} in {given.data}: see data/README.md")
        runs = {
            "reliable": plain,
            "best-effort": plain._replace(best_effort=True),
            "tracked, on a KITTI drive": plain._replace(scans=str(drive), poses=str(drive / "poses.txt")),
        }
        rows = [row(name, run) for name, run in runs.items()]
        print(METHOD, Table("From a cloud's arrival to its last answer", HEADER, rows).markdown(), sep="\n")


if __name__ == "__main__":
    main()
