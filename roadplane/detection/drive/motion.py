"""Whether a pose is one, and whether it can follow the pose before."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from roadplane.errors import DataError
from roadplane.geometry import Vector, dot

# A rotation printed with three decimals is within this of one.
ROTATION_TOLERANCE = 0.005
# Nothing on Earth is this far from an origin, even in millimetres.
FARTHEST = 1e11
# Metres and radians, from one scan to the next.
LONGEST_STEP, WIDEST_TURN = 10.0, math.radians(45)
# A step may be the last one again for each of so many dropped scans, or shorter. It may stray from that by so
# many metres, and this share of the last step.
MOST_DROPPED, SWERVE, SWERVE_SHARE = 3, 0.5, 0.15


def as_pose(pose: Any) -> NDArray[np.float64]:
    """A copy as a 4×4 matrix. A 3×4 one is taken too."""
    try:
        matrix = np.array(pose, dtype=np.float64)
    except (TypeError, ValueError):
        raise DataError(f"a pose must be a 4×4 matrix of numbers; got a {type(pose).__name__}") from None
    if matrix.shape == (3, 4):
        matrix = np.vstack([matrix, (0, 0, 0, 1)])
    if matrix.shape != (4, 4):
        got = f"shape {matrix.shape}" if matrix.ndim else f"a {type(pose).__name__}"
        raise DataError(f"a pose must be a 4×4 matrix; got {got}")
    if fault := fault_of(matrix.tolist()):
        raise DataError(f"the pose {fault}")
    return matrix


def fault_of(rows: list[list[float]]) -> str | None:
    """What keeps a 4×4 matrix from being a rotation and a shift."""
    x, y, z, last = rows
    if not sum(map(abs, x + y + z + last)) < FARTHEST:
        return "holds a number that is not finite, or is too large"
    if math.dist(last, (0, 0, 0, 1)) > ROTATION_TOLERANCE:
        return "is not rigid: its last row is not 0, 0, 0, 1 (is it transposed?)"
    errors = (dot(x, x) - 1, dot(y, y) - 1, dot(z, z) - 1, dot(x, y), dot(y, z), dot(z, x))
    if max(map(abs, errors)) > ROTATION_TOLERANCE:
        return "is not rigid: it stretches or shears"
    if dot(x, [y[1] * z[2] - y[2] * z[1], y[2] * z[0] - y[0] * z[2], y[0] * z[1] - y[1] * z[0]]) < 0:
        return "is not rigid: it mirrors"
    return None


class Motion:
    """The last pose, and the step that led to it."""

    def __init__(self) -> None:
        self._turn: NDArray[np.float64] | None = None
        self._place = np.zeros(3)
        self._step: Vector | None = None

    def jumps_to(self, turn: NDArray[np.float64], place: NDArray[np.float64]) -> bool:
        """Move on to a rotation and a place in metres, and tell whether no vehicle could have."""
        jumped, step = True, None
        if self._turn is not None:
            step = ((place - self._place) @ self._turn).tolist()
            cos = (float(np.vdot(turn, self._turn)) - 1) / 2
            jumped = cos < math.cos(WIDEST_TURN) or not _can_follow(step, self._step)
        self._turn, self._place, self._step = turn, place, None if jumped else step
        return jumped


def _can_follow(step: Vector, last: Vector | None) -> bool:
    if math.hypot(*step) > LONGEST_STEP:
        return False
    if last is None:
        return True
    times = min(max(dot(step, last) / max(dot(last, last), 1e-9), 0), 1 + MOST_DROPPED)
    strayed = math.dist(step, [times * value for value in last])
    return strayed < SWERVE + SWERVE_SHARE * math.hypot(*last)
