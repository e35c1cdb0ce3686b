"""Between matrices and the poses of ROS: x, y, z, and then the x, y, z, w of a quaternion."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from roadplane.geometry import poses_of, turns_of


def matrix_of(pose: Sequence[float] | NDArray[Any]) -> NDArray[np.float64]:
    """(4, 4). The quaternion may have any length but zero."""
    return poses_of(np.asarray(pose[:3]), np.asarray(pose[3:]))


def pose_of(rotation: NDArray[Any], place: NDArray[Any]) -> list[float]:
    (xx, xy, xz), (yx, yy, yz), (zx, zy, zz) = rotation.tolist()
    # Each row is a multiple of the quaternion, and that with the largest diagonal is the most exact.
    rows = [
        [1 + xx - yy - zz, xy + yx, xz + zx, zy - yz],
        [xy + yx, 1 - xx + yy - zz, yz + zy, xz - zx],
        [xz + zx, yz + zy, 1 - xx - yy + zz, yx - xy],
        [zy - yz, xz - zx, yx - xy, 1 + xx + yy + zz],
    ]
    best = np.array(rows[max(range(4), key=lambda row: rows[row][row])])
    return [*place.tolist(), *(best / np.linalg.norm(best)).tolist()]


def from_angles(x: float, y: float, z: float, roll: float, pitch: float, yaw: float) -> NDArray[np.float64]:
    """(4, 4), from metres and radians as in a URDF's origin."""
    pose = np.eye(4)
    pose[:3, :3], pose[:3, 3] = turns_of(np.array([roll, pitch, yaw])), (x, y, z)
    return pose
