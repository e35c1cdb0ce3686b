"""The detector, for the scans of one drive in their order."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from roadplane.config import Settings
from roadplane.detection.drive.memory import Memory
from roadplane.detection.drive.motion import Motion, as_pose
from roadplane.detection.pipeline import detect, merged
from roadplane.detection.result import Result
from roadplane.detection.surface import ScanSurface


class Tracker:
    """`detect` with a memory, of a fixed size, of the ground within about 30 m.

    The memory decides only which ground is road, and the surface where a scan has no point. What is ground,
    and every height, comes from the present scan alone: so nothing that has moved stays, and nothing new is
    hidden. It takes the settings of `detect`. Use one for each sensor, from one thread at a time.
    """

    def __init__(self, settings: Settings | None = None, **options: Any) -> None:
        self.settings = merged(settings, options)
        self.reset()

    def reset(self) -> None:
        """Forget everything, as a jump in the pose does."""
        self.scans = 0
        """How many have been fused since the last reset, the latest included."""
        self._motion = Motion()
        self._memory: Memory | None = None

    def detect(self, scan: Any, pose: ArrayLike) -> Result:
        """`pose` is 4×4, from the scan's frame to the world, in the scan's unit.

        A pose that is not rigid, or a scan that is refused, raises a `RoadplaneError` and changes nothing.
        """
        matrix = as_pose(pose)
        return self._fuse(detect(scan, self.settings), matrix)

    def fuse(self, result: Result, pose: ArrayLike) -> Result:
        """As `detect`, for a scan that `roadplane.detect` has already seen, perhaps on another thread."""
        return self._fuse(result, as_pose(pose))

    def _fuse(self, result: Result, pose: NDArray[np.float64]) -> Result:
        surface = result.surface
        if not isinstance(surface, ScanSurface) or result.settings.method != "dpcp":
            self.reset()
            return result
        turn, shift = pose[:3, :3], pose[:3, 3]
        # The grid's axes and its middle, in the world and in metres.
        axes, middle = surface.grid.axes @ turn.T, (turn @ surface.grid.foot + shift) * result.metres
        # Of the points' own origin, which is the vehicle's unless they are in the world's frame already.
        jumped = self._motion.jumps_to(turn, shift * result.metres)
        if self._memory and not jumped and (fused := _add(result, surface, self._memory, axes, middle)):
            self.scans += 1
            return fused
        self._memory, self.scans = Memory(axes, middle), 1
        _add(result, surface, self._memory, axes, middle)
        return result


def _add(
    result: Result,
    surface: ScanSurface,
    memory: Memory,
    axes: NDArray[np.float64],
    middle: NDArray[np.float64],
) -> Result | None:
    """None if the scan does not fit the memory."""
    placing = memory.follow(axes, middle)
    if placing is None:
        return None
    fused = memory.fuse_ground(surface, placing, result.places)
    if fused is None:
        return None
    if result.road_score is None:
        return replace(result, surface=fused)
    labels, scores = memory.fuse_road(surface, placing, result.places, result.labels, result.road_score)
    return replace(result, surface=fused, labels=labels, road_score=scores)
