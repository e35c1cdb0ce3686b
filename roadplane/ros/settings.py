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

# Along a side. Such a grid takes a tenth of a second to make and send.
MOST_CELLS = 4000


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
        # Other commands may leave the cell unset.
        require(self, topic=NAME, grid_frame=TEXT, cell=number(0, 100, "metres"))
        if (side := 2 * self.reach / self.cell) > MOST_CELLS:
            advice = "give a larger cell or less reach"
            raise SettingsError(f"a grid {side:,.0f} cells wide is too large: {advice}")
        self.mounting_matrix()

    def detector(self) -> Settings:
        return Settings(**{field.name: getattr(self, field.name) for field in fields(Settings)})

    def calibrated(self) -> Mounting | None:
        """What the file holds, if `mounting` names one."""
        given = self.mounting
        is_text = isinstance(given, str) and given.lower() != "auto"
        is_file = is_text and ("," not in given or Path(str(given)).exists())
        return mounting.read(Path(str(given))) if is_file else None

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
