"""The detector, for the scans of one drive in their order."""

import math
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from roadplane.config import Settings
from roadplane.detection.drive import sweep
from roadplane.detection.drive.alignment import Alignment
from roadplane.detection.drive.hold import Evidence, Hold
from roadplane.detection.drive.memory import Memory
from roadplane.detection.drive.motion import Motion, as_pose
from roadplane.detection.pipeline import merged
from roadplane.detection.planning import trail
from roadplane.detection.result import Result
from roadplane.detection.surface import ScanSurface
from roadplane.errors import NoGroundError
from roadplane.frozen import assemble
from roadplane.scan import Scan, as_scan


class Tracker:
    """`detect` that holds the sensor's mounting and, given poses, a memory of the ground within about 30 m.

    The memory decides which ground is road, and the surface and the grid where a scan has no point. What is
    ground, and every height, comes from the present scan alone, so nothing new is hidden.
    It takes the settings of `detect`. Use one for each sensor, from one thread at a time.
    """

    def __init__(self, settings: Settings | None = None, **options: Any) -> None:
        self.settings = merged(settings, options)
        self.reset()

    def reset(self) -> None:
        """Forget everything."""
        self.scans = 0
        """How many have been fused since it last started afresh, the latest included."""
        self.fault: str | None = None
        """Why the latest scan's pose was not used."""
        self.pose: NDArray[np.float64] | None = None
        """The latest scan's, in metres, and turned to be the sensor's own."""
        self.held: tuple[list[float], Evidence | None] | None = None
        """If the mounting overruled the latest scan: its plane, and what the scan said alone."""
        self._hold = Hold(self.settings)
        self._motion, self._alignment = Motion(), Alignment()
        self._memory: Memory | None = None
        self._trail: trail.Trail = ()
        self._instant: float | None = None

    def detect(
        self,
        scan: Any,
        pose: ArrayLike | None = None,
        *,
        following: tuple[ArrayLike, float | None] | None = None,
    ) -> Result:
        """`pose` is 4×4, from the scan's frame to the world, in the scan's unit.

        Points with times are corrected for the motion since the scan before, or for that towards the
        `following` scan: its pose, and the seconds until it if they are known.
        A pose that is not rigid, or a scan that is refused, raises a `RoadplaneError` and changes nothing.
        """
        matrix = None if pose is None else as_pose(pose)
        later = following and (as_pose(following[0]), following[1])
        scan = as_scan(scan)
        result, alone, held = self._hold.detect(scan)
        self.held = (held, alone) if held else None
        self._hold.add(alone, Evidence.of(result) if held else alone)
        before = self.pose
        if not self._locate(result, matrix):
            return result
        times, instant = sweep.times_of(scan), self._instant
        self._instant = times and times.instant
        if times and before is not None and self._memory:
            if later and (times.is_ahead or later[1] is not None):
                other, seconds = (
                    self._alignment.of_sensor(_in_metres(later[0], result)),
                    later[1] or times.span,
                )
            else:
                other, seconds = (
                    before,
                    -(times.instant - instant if instant and times.instant else times.span),
                )
            result = self._corrected(scan, result, times, other, seconds)
        return self._fuse(result)

    def fuse(self, result: Result, pose: ArrayLike) -> Result:
        """As `detect`, for a scan that `roadplane.detect` has already seen, perhaps on another thread."""
        matrix, evidence = as_pose(pose), Evidence.of(result)
        self.held = None
        self._hold.add(evidence, evidence)
        return self._fuse(result) if self._locate(result, matrix) else result

    def _locate(self, result: Result, pose: NDArray[np.float64] | None) -> bool:
        """Take the pose, and forget the ground unless it fits. False if there is nothing to fuse."""
        surface, before = result.surface, self.pose
        if pose is None or not isinstance(surface, ScanSurface) or result.settings.method != "dpcp":
            self.scans, self.fault, self.pose, self._memory = 0, None, None, None
            self._motion = Motion()
            return False
        # Of the points' own origin, which is the vehicle's unless they are in the world's frame already.
        pose = _in_metres(pose, result)
        jumped = self._motion.jumps_to(pose[:3, :3], pose[:3, 3])
        if jumped or before is None:
            self._alignment.restart()
        self.fault = self._alignment.fault(result, surface, pose)
        self.pose = self._alignment.of_sensor(pose)
        if jumped and before is not None:
            self.fault = f"the poses jump, by {math.dist(before[:3, 3], self.pose[:3, 3]):.3g} m in one scan"
        if self.fault:
            self._memory = None
        return True

    def _corrected(
        self, scan: Scan, result: Result, times: sweep.Times, other: NDArray[np.float64], seconds: float
    ) -> Result:
        """As if the whole sweep were taken from its pose. The `other` is so many seconds later."""
        assert self.pose is not None
        step = np.linalg.solve(self.pose, other)
        if (points := sweep.corrected(scan.usable_points(), times, step, seconds, result.metres)) is not None:
            with suppress(NoGroundError):
                again = self._hold.detect(replace(scan, points=points)).result
                if isinstance(again.surface, ScanSurface):
                    return again
        return result

    def _fuse(self, result: Result) -> Result:
        surface, pose = result.surface, self.pose
        assert pose is not None and isinstance(surface, ScanSurface)
        # The grid's axes and its middle, in the world and in metres.
        turn = pose[:3, :3]
        axes, middle = surface.grid.axes @ turn.T, turn @ surface.grid.foot * result.metres + pose[:3, 3]
        if self._memory and (fused := _add(result, surface, self._memory, axes, middle)):
            self.scans += 1
            return self._with_trail(fused)
        if self._memory:
            self.fault = "the poses do not lay the ground where it was seen before"
        self._memory, self.scans, self._trail = Memory(axes, middle), 1, ()
        _add(result, surface, self._memory, axes, middle)
        return self._with_trail(result)

    def _with_trail(self, result: Result) -> Result:
        assert self.pose is not None
        self._trail = trail.extended(self._trail, result.sight, self.pose)
        return assemble(Result, **vars(result) | {"trail": self._trail})


def _in_metres(pose: NDArray[np.float64], result: Result) -> NDArray[np.float64]:
    pose[:3, 3] *= result.metres
    return pose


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
