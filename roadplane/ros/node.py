"""The rclpy node: topics, parameters and diagnostics around a `Labeller`."""

import time
from collections.abc import Callable
from contextlib import suppress
from importlib.util import find_spec
from typing import Any

import numpy as np
import rclpy
from diagnostic_msgs.msg import DiagnosticArray
from nav_msgs.msg import OccupancyGrid, Odometry
from rcl_interfaces.msg import ParameterDescriptor, SetParametersResult
from rclpy.clock import Clock, ClockType
from rclpy.exceptions import NameValidationException
from rclpy.executors import ExternalShutdownException
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy
from sensor_msgs.msg import PointCloud2
from visualization_msgs.msg import MarkerArray

from roadplane.config import build
from roadplane.errors import RoadplaneError, SettingsError
from roadplane.formats.escaping import one_line, printable
from roadplane.ros import cdr, messages
from roadplane.ros.labeller import Labeller, Report
from roadplane.ros.poses import Poses
from roadplane.ros.settings import NodeSettings

_CLASSES = {kind.__name__: kind for kind in (PointCloud2, OccupancyGrid, MarkerArray)}
_LATCHED, _VOLATILE = DurabilityPolicy.TRANSIENT_LOCAL, DurabilityPolicy.VOLATILE
# Seconds between looks at who publishes, and without a cloud before that is reported.
LOOK_EVERY, SILENCE = 0.1, 1.0


class Follower:
    """A subscription that asks for as much as every publisher of its topic offers."""

    def __init__(self, node: Any, kind: Any, depth: int, callback: Callable[..., None]) -> None:
        self._node, self._kind, self._depth, self._callback = node, kind, depth, callback
        self._subscription: Any = None
        self.topic, self.reliable, self.latched = "", False, False

    def follow(self, topic: str) -> None:
        publishers = self._node.get_publishers_info_by_topic(topic) if topic else []
        offers = [p.qos_profile for p in publishers if p.topic_type.endswith(f"/{self._kind.__name__}")]
        reliable = all(offer.reliability == ReliabilityPolicy.RELIABLE for offer in offers)
        latched = reliable and all(offer.durability == _LATCHED for offer in offers)
        changed = topic != self.topic or (offers and (reliable, latched) != (self.reliable, self.latched))
        if changed and self._subscription:
            self._node.destroy_subscription(self._subscription)
            self._subscription = None
        self.topic = topic
        if offers and not self._subscription:
            self.reliable, self.latched = reliable, latched
            qos = _qos(self._depth, reliable, latched)
            self._subscription = self._node.create_subscription(self._kind, topic, self._callback, qos)
            manner = ("reliable" if reliable else "best effort") + (", transient local" if latched else "")
            self._node.get_logger().info(f"Subscribed to {topic} ({manner})")

    def catch_up(self) -> None:
        """Hand on every message that waits.

        rclpy takes one from each topic in turn, so a busy node would fall behind on the faster one.
        """
        for _ in range(self._depth if self._subscription else 0):
            with self._subscription.handle:
                taken = self._subscription.handle.take_message(self._kind, False)
            if taken is None:
                return
            self._callback(taken[0])


class RoadplaneNode(Node):  # type: ignore[misc]
    def __init__(self, settings: NodeSettings) -> None:
        super().__init__("roadplane", automatically_declare_parameters_from_overrides=True)
        self.poses = Poses()
        self.labeller = Labeller(settings, self.poses)
        self._declare_parameters()

        self._outputs: dict[str, Any] = {}
        self._advertise(latched=False)
        self._diagnostics = self.create_publisher(DiagnosticArray, "/diagnostics", 10)
        self._heard = time.monotonic()
        # A queue of one: a cloud that waits is replaced by a newer one.
        self._clouds = Follower(self, PointCloud2, 1, self.on_cloud)
        self._odometry = Follower(self, Odometry, 50, self.poses.add_odometry)
        self._static: Any = None
        # Simulated time stands still until a bag plays, which is too late to subscribe.
        self.create_timer(LOOK_EVERY, self._look, clock=Clock(clock_type=ClockType.STEADY_TIME))

    def on_cloud(self, message: Any) -> None:
        started = time.monotonic()
        self._odometry.catch_up()
        wanted = [
            t for t, output in self._outputs.items() if self._latched or output.get_subscription_count()
        ]
        report = self.labeller.label(message, wanted, lambda topic, data: self._outputs[topic].publish(data))
        self._heard = time.monotonic()
        report.figures["time (ms)"] = f"{1e3 * (self._heard - started):.2f}"
        self._report(report)

    def _report(self, report: Report) -> None:
        header, level, text, figures = report
        self._diagnostics.publish(cdr.diagnostics(header, level, self.get_name(), text, figures))
        if level != messages.OK:
            self.get_logger().warning(printable(text), throttle_duration_sec=5.0)

    def _look(self) -> None:
        settings = self.labeller.settings
        self._odometry.follow(settings.odometry and self.resolve_topic_name(settings.odometry))
        if settings.odometry and self._static is None and find_spec("tf2_msgs"):
            from tf2_msgs.msg import TFMessage

            qos = _qos(100, reliable=True, latched=True)
            self._static = self.create_subscription(TFMessage, "/tf_static", self.poses.add_static, qos)
        self._clouds.follow(self.resolve_topic_name(settings.topic))
        if self._clouds.latched != self._latched:
            self._advertise(self._clouds.latched)
        if time.monotonic() - self._heard > SILENCE:
            self._heard = time.monotonic()
            header = cdr.Header(self.get_clock().now().nanoseconds, "")
            self._report(Report(header, messages.STALE, self._why_silent(), {}))

    def _why_silent(self) -> str:
        topic, ours = self._clouds.topic, {output.topic_name for output in self._outputs.values()}
        kind = messages.TOPICS["labelled"]
        clouds = [
            name for name, kinds in self.get_topic_names_and_types() if kind in kinds and name not in ours
        ]
        if topic in clouds and self.count_publishers(topic):
            hint = "" if self._clouds.reliable else "; best effort can lose large ones (see docs/ros.md)"
            return f"no clouds are arriving on {topic}{hint}"
        others = ", ".join(name for name in clouds if name != topic)
        return f"nothing publishes clouds on {topic}" + (f"; give --topic, one of {others}" if others else "")

    def _advertise(self, latched: bool) -> None:
        """Reliable, which suits any subscriber. A latched cloud gets latched answers."""
        self._latched = latched
        for topic, kind in messages.TOPICS.items():
            if topic in self._outputs:
                self.destroy_publisher(self._outputs[topic])
            qos = _qos(1 if latched else 2, reliable=True, latched=latched)
            self._outputs[topic] = self.create_publisher(_CLASSES[kind.split("/")[-1]], f"~/{topic}", qos)

    def _declare_parameters(self) -> None:
        defaults = vars(self.labeller.settings)
        given = self.get_parameters_by_prefix("")
        for name in given.keys() - defaults.keys() - {"use_sim_time", "start_type_description_service"}:
            self.get_logger().warning(f"Unknown parameter {name!r}; the settings are {', '.join(defaults)}")
        for name in defaults.keys() - given.keys():
            value = defaults[name]
            value = [float(number) for number in value] if isinstance(value, list | tuple) else value
            self.declare_parameter(name, value, ParameterDescriptor(dynamic_typing=True))
        self._apply(list(given.values()))
        self.add_on_set_parameters_callback(self._on_parameters)

    def _on_parameters(self, parameters: list[Any]) -> Any:
        try:
            self._apply(parameters)
        except RoadplaneError as error:
            return SetParametersResult(successful=False, reason=str(error))
        return SetParametersResult(successful=True)

    def _apply(self, parameters: list[Any]) -> None:
        values = vars(self.labeller.settings).copy()
        values |= {parameter.name: parameter.value for parameter in parameters if parameter.name in values}
        if values["up"] is True:  # YAML's reading of a bare y
            values["up"] = "y"
        settings = build(NodeSettings, values)
        ours = [self.resolve_topic_name(f"~/{topic}") for topic in messages.TOPICS]
        for name in (settings.topic, *filter(None, [settings.odometry])):
            try:
                resolved = self.resolve_topic_name(name)
            except (NameValidationException, RuntimeError, ValueError) as error:
                raise SettingsError(f"{name!r} is no valid name for a topic") from error
            if resolved in ours:
                raise SettingsError(f"{resolved} is this node's own output")
        if settings != self.labeller.settings:
            self.labeller = Labeller(settings, self.poses)


def _qos(depth: int, reliable: bool, latched: bool) -> Any:
    reliability = ReliabilityPolicy.RELIABLE if reliable else ReliabilityPolicy.BEST_EFFORT
    return QoSProfile(depth=depth, reliability=reliability, durability=_LATCHED if latched else _VOLATILE)


def run(settings: NodeSettings, ros_arguments: list[str], kind: type[RoadplaneNode] = RoadplaneNode) -> None:
    """Until the process is interrupted or told to end."""
    # Once glibc has freed a block this large, it keeps smaller ones for reuse. Otherwise each cloud's
    # messages come in new pages, whose faults take longer than the detector.
    np.empty(31 << 20, np.uint8)
    try:
        rclpy.init(args=["roadplane", *ros_arguments])
    except RuntimeError as error:
        raise SettingsError(f"ROS did not start: {one_line(error)}") from error
    node = None
    try:
        with suppress(KeyboardInterrupt, ExternalShutdownException):
            rclpy.spin(node := kind(settings))
    except Exception:
        if rclpy.ok():  # otherwise a signal shut ROS down under a call that was using it
            raise
    finally:
        if node:
            node.destroy_node()
        rclpy.try_shutdown()
