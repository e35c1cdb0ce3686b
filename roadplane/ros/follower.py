"""A subscription that suits whoever publishes on its topic, now or later."""

from collections import deque
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

from rclpy.node import SubscriptionEventCallbacks
from rclpy.qos import DurabilityPolicy, QoSPolicyKind, QoSProfile, ReliabilityPolicy
from rclpy.qos_overriding_options import QoSOverridingOptions

from roadplane.pointcloud2 import stamp_of


class Manner(NamedTuple):
    reliable: bool
    latched: bool = False

    def __str__(self) -> str:
        return ("reliable" if self.reliable else "best effort") + ", transient local" * self.latched

    def qos(self, depth: int) -> Any:
        reliability = ReliabilityPolicy.RELIABLE if self.reliable else ReliabilityPolicy.BEST_EFFORT
        durability = DurabilityPolicy.TRANSIENT_LOCAL if self.latched else DurabilityPolicy.VOLATILE
        return QoSProfile(depth=depth, reliability=reliability, durability=durability)


def overrides(node: Any, topic: str, side: str) -> Any:
    """Lets the `qos_overrides` that the user gave act. The other policies stay the node's to change."""
    given = node.get_parameters_by_prefix(f"qos_overrides.{node.resolve_topic_name(topic)}.{side}")
    return QoSOverridingOptions([policy for policy in QoSPolicyKind if policy.name.lower() in given])


class Follower:
    """Asks for as much as every publisher offers.

    While there is none it subscribes in both manners, since some publish only once a subscriber exists, and a
    subscription that is made after a publisher's first message has lost it.
    """

    def __init__(self, node: Any, kind: Any, depth: int, callback: Callable[..., None]) -> None:
        self._node, self._kind, self._depth, self._callback = node, kind, depth, callback
        self._subscriptions: dict[Manner, Any] = {}
        self._recent: deque[tuple[Manner, int]] = deque(maxlen=2 * depth + 8)
        self.topic, self.manner = "", Manner(reliable=True)

    def follow(self, topic: str) -> None:
        """`topic` is as the user gave it, since rclpy applies the remapping rules in each call."""
        publishers = self._node.get_publishers_info_by_topic(topic) if topic else []
        offers = [p.qos_profile for p in publishers if p.topic_type.endswith(f"/{self._kind.__name__}")]
        wanted = [Manner(reliable=True), Manner(reliable=False)] if topic else []
        standing = [*self._subscriptions] if topic == self.topic else []
        if offers:
            reliable = all(offer.reliability == ReliabilityPolicy.RELIABLE for offer in offers)
            latched = all(offer.durability == DurabilityPolicy.TRANSIENT_LOCAL for offer in offers)
            self.manner = Manner(reliable, reliable and latched)
            if (wanted := [self.manner]) != standing:
                name = self._node.resolve_topic_name(topic)
                self._node.get_logger().info(f"Subscribed to {name} ({self.manner})")
        for manner in self._subscriptions.keys() - ({*standing} & {*wanted}):
            self._take_waiting(manner)
            self._node.destroy_subscription(self._subscriptions.pop(manner))
        self.topic = topic
        for manner in wanted:
            if manner not in self._subscriptions:
                self._subscriptions[manner] = self._node.create_subscription(
                    self._kind,
                    topic,
                    partial(self._hand_on, manner),
                    manner.qos(self._depth),
                    # One of the two not suiting a new publisher is no cause for a warning.
                    event_callbacks=SubscriptionEventCallbacks(use_default_callbacks=False),
                    qos_overriding_options=overrides(self._node, topic, "subscription"),
                )

    def catch_up(self) -> None:
        """Hand on every message that waits.

        rclpy takes one from each topic in turn, so a busy node would fall behind on the faster one.
        """
        for manner in self._subscriptions:
            self._take_waiting(manner)

    def _take_waiting(self, manner: Manner) -> None:
        handle = self._subscriptions[manner].handle
        for _ in range(self._depth):
            with handle:
                taken = handle.take_message(self._kind, False)
            if taken is None:
                return
            self._hand_on(manner, taken[0])

    def _hand_on(self, manner: Manner, message: Any) -> None:
        """Once, where both subscriptions get it."""
        first = next(iter(getattr(message, "transforms", [message])), None)  # a TFMessage has no header
        if first is None:
            return
        twin = Manner(not manner.reliable), (stamp := stamp_of(first))
        if twin in self._recent and not manner.latched:
            self._recent.remove(twin)
        else:
            self._recent.append((manner, stamp))
            self._callback(message)
