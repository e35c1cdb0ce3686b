"""The node's settings, each of which is also a ROS parameter."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, fields
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from roadplane.config import Settings, numbers_in
from roadplane.detection.drive import mounting
from roadplane.detection.drive.mounting import Mounting
from roadplane.errors import SettingsError
from roadplane.ros import rotations
from roadplane.rules import NAME, TEXT, number, require

# A grid of this many cells takes a tenth of a second to make and send.
MOST_CELLS = 16_000_000


@dataclass(frozen=True)
class NodeSettings(Settings):
    """docs/ros.md explains each."""

    topic: str = "points"
    odometry: str = ""
    mounting: str | Sequence[float] = "auto"
    cell: float = 0.2
    reach: float = 50.0
    overhead: float = 2.5
    grid_frame: str = ""

    def __post_init__(self) -> None:
        super().__post_init__()
        require(
            self, topic=NAME, grid_frame=TEXT, cell=number(0, 100, "metres")
        )  # which other commands may leave unset
        if (side := 2 * self.reach / self.cell) > math.sqrt(MOST_CELLS):
            raise SettingsError(
                f"a grid {side:,.0f} cells wide is too large: give a larger cell or less reach"
            )
        self.mounting_matrix()

    def detector(self) -> Settings:
        return Settings(**{field.name: getattr(self, field.name) for field in fields(Settings)})

    def calibrated(self) -> Mounting | None:
        """What the file holds, if `mounting` names one."""
        given = self.mounting
        if (
            not isinstance(given, str)
            or given.lower() == "auto"
            or ("," in given and not Path(given).exists())
        ):
            return None
        return mounting.read(Path(given))

    def mounting_matrix(self) -> NDArray[np.float64] | None:
        """From the cloud's frame to the one that the odometry follows, or None where ROS is to tell."""
        given = self.mounting
        if isinstance(given, str) and given.lower() == "auto":
            return None
        if calibrated := self.calibrated():
            return calibrated.matrix()
        numbers = numbers_in(given)
        if len(numbers) != 6 or not all(map(math.isfinite, numbers)):
            raise SettingsError(
                f"mounting must be auto, a file, or metres and radians as x,y,z,roll,pitch,yaw, not {given!r}"
            )
        return rotations.from_angles(*numbers)
