"""The rclpy node: topics, parameters and diagnostics around a `Labeller`."""

import gc
import time
from contextlib import suppress
from importlib import import_module
from importlib.util import find_spec
from typing import Any

import rclpy
from diagnostic_msgs.msg import DiagnosticArray
from nav_msgs.msg import Odometry
from rcl_interfaces.msg import ParameterDescriptor, SetParametersResult
from rclpy.clock import Clock, ClockType
from rclpy.exceptions import NameValidationException
from rclpy.executors import ExternalShutdownException
from rclpy.node import Node
from sensor_msgs.msg import PointCloud2

from roadplane.config import build
from roadplane.errors import RoadplaneError, SettingsError
from roadplane.formats.escaping import one_line, printable
from roadplane.ros import cdr, messages
from roadplane.ros.follower import Follower, Manner, overrides
from roadplane.ros.labeller import Labeller, Report
from roadplane.ros.poses import Poses, is_tf
from roadplane.ros.settings import NodeSettings
from roadplane.scan import reuse_memory

_KEPT = Manner(reliable=True, latched=True)  # which suits any subscriber
# Seconds between looks at who publishes, and without a cloud before that is reported.
LOOK_EVERY, SILENCE = 0.1, 1.0


class RoadplaneNode(Node):  # type: ignore[misc]
    def __init__(self, settings: NodeSettings) -> None:
        super().__init__("roadplane", automatically_declare_parameters_from_overrides=True)
        self.poses = Poses()
        self.labeller = Labeller(settings, self.poses)
        self._declare_parameters()

        self._outputs: dict[str, Any] = {}
        self._holding: set[str] = set()  # the outputs that have a message for a late subscriber
        self._diagnostics = self.create_publisher(DiagnosticArray, "/diagnostics", 10)
        self._heard = time.monotonic()
        # A queue of one: a cloud that waits is replaced by a newer one.
        self._clouds = Follower(self, PointCloud2, 1, self.on_cloud)
        self._odometry = Follower(self, Odometry, 50, self.poses.add_odometry)
        self._moving: Follower | None = None  # of /tf
        try:
            for topic in messages.TOPICS:
                if topic != "objects" or find_spec("vision_msgs"):
                    self._advertise(topic)
                else:
                    self.get_logger().info("Without vision_msgs, objects are published only as boxes")
            self._look()
        except (RuntimeError, TypeError, AttributeError) as error:  # as rclpy meets a policy's bad value
            raise SettingsError(f"cannot apply qos_overrides: {one_line(error)}") from error
        # Simulated time stands still until a bag plays, which is too late to subscribe.
        self.create_timer(LOOK_EVERY, self._look, clock=Clock(clock_type=ClockType.STEADY_TIME))

    def on_cloud(self, message: Any) -> None:
        started, has_reader = time.monotonic(), self._diagnostics.get_subscription_count() > 0
        for follower in filter(None, (self._odometry, self._moving)):
            follower.catch_up()
        report = self.labeller.label(message, self._wanted(), self._publish, figures=has_reader)
        self._heard = time.monotonic()
        report.figures["time (ms)"] = f"{1e3 * (self._heard - started):.2f}"
        self._report(report, has_reader)

    def _wanted(self) -> list[str]:
        """A latched cloud may be the only one, so its answers are all built."""
        outputs, is_latched = self._outputs, self._clouds.manner.latched
        return [topic for topic in outputs if is_latched or outputs[topic].get_subscription_count()]

    def _publish(self, topic: str, data: bytes) -> None:
        self._outputs[topic].publish(data)
        self._holding.add(topic)

    def _report(self, report: Report, has_reader: bool = True) -> None:
        header, level, text, figures = report
        if has_reader:
            self._diagnostics.publish(cdr.diagnostics(header, level, self.get_name(), text, figures))
        if level != messages.OK:
            self.get_logger().warning(printable(text), throttle_duration_sec=5.0)

    def _look(self) -> None:
        settings = self.labeller.settings
        by_tf, needs_tf = is_tf(settings.odometry), settings.odometry or settings.grid_frame
        self._odometry.follow("" if by_tf else settings.odometry)
        if needs_tf and self._moving is None and find_spec("tf2_msgs"):
            from tf2_msgs.msg import TFMessage

            self.create_subscription(TFMessage, "/tf_static", self.poses.add_static, _KEPT.qos(100))
            self._moving = Follower(self, TFMessage, 200, self.poses.add_transforms)
        if self._moving:
            self._moving.follow(settings.odometry if by_tf else "/tf" if needs_tf else "")
        self._clouds.follow(settings.topic)
        for topic in self._holding.difference(self._wanted()):
            self._advertise(topic)  # no longer built, so what it holds would be stale for the next subscriber
        if time.monotonic() - self._heard > SILENCE:
            self._heard = time.monotonic()
            header = cdr.Header(self.get_clock().now().nanoseconds, "")
            self._report(Report(header, messages.STALE, self._why_silent(), {}))

    def _why_silent(self) -> str:
        topic = self.resolve_topic_name(self._clouds.topic)
        ours = {output.topic_name for output in self._outputs.values()}
        kind = messages.TOPICS["labelled"]
        clouds = [name for name, kinds in self.get_topic_names_and_types() if kind in kinds]
        if topic in clouds and self.count_publishers(topic):
            hint = "; best effort can lose large ones (see docs/ros.md)" * (not self._clouds.manner.reliable)
            return f"no clouds are arriving on {topic}{hint}"
        others = ", ".join(name for name in clouds if name not in (topic, *ours))
        return f"nothing publishes clouds on {topic}" + (f"; give --topic, one of {others}" if others else "")

    def _advertise(self, topic: str) -> None:
        if topic in self._outputs:
            self.destroy_publisher(self._outputs[topic])
        self._holding.discard(topic)
        package, _, title = messages.TOPICS[topic].split("/")
        kind, name = getattr(import_module(f"{package}.msg"), title), f"~/{topic}"
        options = overrides(self, name, "publisher")
        self._outputs[topic] = self.create_publisher(kind, name, _KEPT.qos(2), qos_overriding_options=options)

    def _declare_parameters(self) -> None:
        defaults = vars(self.labeller.settings)
        given = self.get_parameters_by_prefix("")
        known = {*defaults, "use_sim_time", "start_type_description_service"}
        for name in given:
            if name not in known and not name.startswith("qos_overrides."):
                advice = f"the settings are {', '.join(defaults)}"
                self.get_logger().warning(f"Unknown parameter {name!r}; {advice}")
        for name, value in defaults.items():
            any_type = ParameterDescriptor(dynamic_typing=True)  # or each would keep that of its first value
            if name in given:
                self.set_descriptor(name, any_type)
            else:
                is_list = isinstance(value, list | tuple)
                self.declare_parameter(name, [*map(float, value)] if is_list else value, any_type)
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


def run(settings: NodeSettings, ros_arguments: list[str], kind: type[RoadplaneNode] = RoadplaneNode) -> None:
    """Until the process is interrupted or told to end."""
    reuse_memory()
    try:
        rclpy.init(args=["roadplane", *ros_arguments])
    except RuntimeError as error:
        raise SettingsError(f"ROS did not start: {one_line(error)}") from error
    node = None
    try:
        with suppress(KeyboardInterrupt, ExternalShutdownException):
            node = kind(settings)
            gc.freeze()  # or a collection now and then walks all that was imported, while a cloud waits
            rclpy.spin(node)
    except Exception:
        if rclpy.ok():  # otherwise a signal shut ROS down under a call that was using it
            raise
    finally:
        if node:
            with suppress(ValueError):  # an interrupt left a topic half made
                node.destroy_node()
        rclpy.try_shutdown()
