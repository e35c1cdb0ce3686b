"""Where a cloud's frame was when it was taken, from odometry and the tree of transforms."""

from bisect import bisect_left
from typing import Any

import numpy as np
from numpy.typing import NDArray

from roadplane.errors import DataError
from roadplane.pointcloud2 import stamp_of
from roadplane.ros import rotations
from roadplane.ros.cdr import Header

# Nanoseconds. A pose is carried this far from the nearest message, so that odometry which is worked out
# from the clouds themselves, and so comes after them, still serves at 5 Hz.
FARTHEST = 250_000_000
# Ten seconds at 200 Hz.
MOST_KEPT = 2000
LONGEST_GAP = 2_000_000_000
BASE = "base_link"  # REP 105's name for the vehicle


class Link:
    """A frame's poses in its parent, over time."""

    def __init__(self, parent: str, child: str, kept: int | None, is_static: bool = False) -> None:
        self.parent, self.child, self.is_static = parent, child, is_static
        self._kept = kept
        self._history: list[tuple[int, list[float]]] = []

    def add(self, stamp: int, pose: list[float]) -> None:
        history = self._history
        if self.is_static or (self._kept and history and stamp < history[-1][0]):
            history.clear()  # as when a bag starts again
        place = bisect_left(history, stamp, key=lambda entry: entry[0])
        history[place : place + (place < len(history) and history[place][0] == stamp)] = [(stamp, pose)]
        if self._kept:
            del history[: -self._kept]

    def at(self, stamp: int) -> NDArray[np.float64]:
        history = self._history
        if self.is_static:
            return rotations.matrix_of(history[0][1])
        later = min(max(bisect_left(history, stamp, key=lambda entry: entry[0]), 1), len(history) - 1)
        (start, first), (end, second) = history[later - 1], history[later]
        gap = min(abs(stamp - start), abs(stamp - end))
        # A recording has both sides of a gap, as between a slow localiser's poses.
        is_bridged = not self._kept and start < stamp < end < start + LONGEST_GAP
        if gap > (FARTHEST if start != end else 0) and not is_bridged:
            raise DataError(f"the nearest odometry is {gap / 1e9:.3g} s from the cloud's stamp")
        if stamp > end:
            # Noise between two close messages would be magnified, so look back as far as ahead.
            start, first = history[max(bisect_left(history, 2 * end - stamp + 1, key=lambda e: e[0]) - 1, 0)]
        before, after = np.array(first), np.array(second)
        after[3:] *= 1 if before[3:] @ after[3:] >= 0 else -1  # q and -q are one rotation
        return rotations.matrix_of(before + (after - before) * ((stamp - start) / ((end - start) or 1)))


class Poses:
    """It keeps so many poses of each link, or with None all of a recording's."""

    def __init__(self, kept: int | None = MOST_KEPT) -> None:
        self._kept = kept
        self._odometry: dict[str, Link] = {}
        self._links: dict[str, Link] = {}

    def add_odometry(self, message: Any) -> None:
        """An Odometry or a TransformStamped; or a PoseStamped, which names no frame that it follows."""
        self._add(self._odometry, "", message, False)

    def add_transforms(self, message: Any, is_static: bool = False) -> None:
        """A TFMessage."""
        for link in message.transforms:
            self._add(self._links, _name(link.child_frame_id), link, is_static)

    def add_static(self, message: Any) -> None:
        self.add_transforms(message, is_static=True)

    def _add(self, links: dict[str, Link], key: str, message: Any, is_static: bool) -> None:
        if hasattr(message, "transform"):
            pose = _numbers(message.transform.translation, message.transform.rotation)
        else:
            inner = getattr(message.pose, "pose", message.pose)
            pose = _numbers(inner.position, inner.orientation)
        if pose:
            kind = _name(message.header.frame_id), _name(getattr(message, "child_frame_id", "")), is_static
            if (link := links.get(key)) is None or (link.parent, link.child, link.is_static) != kind:
                link = links[key] = Link(*kind[:2], self._kept, is_static)
            link.add(stamp_of(message), pose)

    def of(
        self, header: Header, mounting: NDArray[np.float64] | None = None, by_tf: bool = False
    ) -> NDArray[np.float64]:
        """From the header's frame to the odometry's world, or /tf's. A DataError says why it is unknown."""
        frame = _name(header.frame_id)
        if by_tf:
            return self._by_tf(frame, header.stamp, mounting)
        if not (odometry := self._odometry.get("")):
            raise DataError("no odometry has come")
        if frame == odometry.parent:
            return np.eye(4)
        if mounting is None:
            mounting = self._between(frame, odometry.child or frame, header.stamp)
        if mounting is None:
            raise Unplaced(
                f"the odometry follows {odometry.child!r}, and /tf_static does not place {frame!r} "
                "on it: give mounting"
            )
        return odometry.at(header.stamp) @ mounting

    def into(self, target: str, header: Header, mounting: NDArray[np.float64] | None) -> NDArray[np.float64]:
        """From the header's frame to any that /tf, the odometry or the mounting joins it to."""
        frame, target, odometry = _name(header.frame_id), _name(target), self._odometry.get("")
        if odometry and odometry.parent == target:
            return self.of(header, mounting)
        for start, placing in ((frame, np.eye(4)), ((odometry and odometry.child) or BASE, mounting)):
            if placing is not None and (onward := self._between(start, target, header.stamp)) is not None:
                return onward @ placing
        raise Unplaced(f"neither /tf nor the odometry places {frame!r} in {target!r}")

    def _between(self, frame: str, target: str, stamp: int) -> NDArray[np.float64] | None:
        own, other = self._chain(frame), self._chain(target)
        if _root(own, frame) != _root(other, target):
            return None
        while own and other and own[-1] is other[-1]:
            del own[-1], other[-1]
        return np.asarray(np.linalg.inv(_along(other, stamp)) @ _along(own, stamp))

    def _by_tf(self, frame: str, stamp: int, mounting: NDArray[np.float64] | None) -> NDArray[np.float64]:
        moving_in = {link.parent for link in self._links.values() if not link.is_static}
        for start, placing in ((frame, np.eye(4)), (BASE, mounting)):
            chain = self._chain(start)
            # Above odom are a localiser's corrections, which jump.
            chain = chain[: next((k + 1 for k, link in enumerate(chain) if link.parent == "odom"), None)]
            is_world = not chain and start in moving_in
            if placing is not None and (is_world or not all(link.is_static for link in chain)):
                return _along(chain, stamp) @ placing
        raise Unplaced(f"/tf does not move {frame!r} or a frame that it is fixed to: give mounting")

    def _chain(self, frame: str) -> list[Link]:
        chain: list[Link] = []
        while (link := self._links.get(frame)) and link not in chain:  # even round a loop
            chain.append(link)
            frame = link.parent
        return chain


class Unplaced(DataError):
    """Nothing says where the sensor is on its vehicle."""


def is_tf(topic: str) -> bool:
    return topic.split("/")[-1] == "tf"


def _root(chain: list[Link], frame: str) -> str:
    return chain[-1].parent if chain else frame


def _along(chain: list[Link], stamp: int) -> NDArray[np.float64]:
    matrix = np.eye(4)
    for link in chain:
        matrix = link.at(stamp) @ matrix
    return matrix


def _name(frame: str) -> str:
    return frame.lstrip("/")  # as ROS 1 wrote them


def _numbers(place: Any, turn: Any) -> list[float] | None:
    """None for what is no pose, such as the zeros or NaNs that a filter sends before it has settled."""
    pose = [place.x, place.y, place.z, turn.x, turn.y, turn.z, turn.w]
    return pose if abs(sum(part * part for part in pose[3:]) - 1) < 0.02 and np.isfinite(pose).all() else None
