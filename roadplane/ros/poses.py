"""Where a cloud's frame was when it was taken, from Odometry messages and static transforms."""

from bisect import bisect_left
from collections import deque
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


class Poses:
    def __init__(self) -> None:
        self._history: deque[tuple[int, list[float]]] = deque(maxlen=MOST_KEPT)
        self._frames = "", ""
        self._parents: dict[str, tuple[str, NDArray[np.float64]]] = {}

    def add_odometry(self, message: Any) -> None:
        stamp, frames = stamp_of(message), (_name(message.header.frame_id), _name(message.child_frame_id))
        if pose := _numbers(message.pose.pose.position, message.pose.pose.orientation):
            if frames != self._frames or (self._history and stamp < self._history[-1][0]):
                self._history.clear()  # as when a bag starts again
            if self._history and stamp == self._history[-1][0]:
                self._history.pop()
            self._frames = frames
            self._history.append((stamp, pose))

    def add_static(self, message: Any) -> None:
        """A TFMessage of /tf_static."""
        for link in message.transforms:
            if pose := _numbers(link.transform.translation, link.transform.rotation):
                parent = _name(link.header.frame_id)
                self._parents[_name(link.child_frame_id)] = parent, rotations.matrix_of(pose)

    def of(self, header: Header, mounting: NDArray[np.float64] | None = None) -> NDArray[np.float64]:
        """From the header's frame to the odometry's world. Raises a DataError that says why it is unknown."""
        if not self._history:
            raise DataError("no odometry has come")
        world, vehicle = self._frames
        frame = _name(header.frame_id)
        if frame == world:
            return np.eye(4)
        if mounting is None:
            (root, to_root), (vehicles_root, vehicle_to_root) = self._rooted(frame), self._rooted(vehicle)
            if root != vehicles_root:
                raise DataError(
                    f"the odometry follows {vehicle!r}, and /tf_static does not place {frame!r} on it: "
                    "give mounting"
                )
            mounting = np.linalg.solve(vehicle_to_root, to_root).astype(np.float64)
        return self._at(header.stamp) @ mounting

    def _rooted(self, frame: str) -> tuple[str, NDArray[np.float64]]:
        matrix = np.eye(4)
        for _ in self._parents:  # no more steps than links, even round a loop
            if frame in self._parents:
                frame, step = self._parents[frame]
                matrix = step @ matrix
        return frame, matrix

    def _at(self, stamp: int) -> NDArray[np.float64]:
        history = self._history
        later = min(max(bisect_left(history, stamp, key=lambda entry: entry[0]), 1), len(history) - 1)
        (start, first), (end, second) = history[later - 1], history[later]
        gap = min(abs(stamp - start), abs(stamp - end))
        if gap > (FARTHEST if start != end else 0):
            raise DataError(f"the nearest odometry is {gap / 1e9:.3g} s from the cloud's stamp")
        if stamp > end:
            # Noise between two close messages would be magnified, so look back as far as ahead.
            start, first = history[max(bisect_left(history, 2 * end - stamp + 1, key=lambda e: e[0]) - 1, 0)]
        before, after = np.array(first), np.array(second)
        after[3:] *= 1 if before[3:] @ after[3:] >= 0 else -1  # q and -q are one rotation
        return rotations.matrix_of(before + (after - before) * ((stamp - start) / ((end - start) or 1)))


def _name(frame: str) -> str:
    return frame.lstrip("/")  # as ROS 1 wrote them


def _numbers(place: Any, turn: Any) -> list[float] | None:
    """None for what is no pose, such as the zeros or NaNs that a filter sends before it has settled."""
    pose = [place.x, place.y, place.z, turn.x, turn.y, turn.z, turn.w]
    return pose if abs(sum(part * part for part in pose[3:]) - 1) < 0.02 and np.isfinite(pose).all() else None
