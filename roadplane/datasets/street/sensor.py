"""The simulated LiDAR."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from roadplane.config import build, require_choice
from roadplane.errors import SettingsError

# The beam patterns of common sensors. The default, "64", is near the one that recorded KITTI.
MODELS: dict[str, dict[str, float]] = {
    "16": {"beams": 16, "lowest": -15.0, "highest": 15.0, "columns": 1800},
    "32": {"beams": 32, "lowest": -30.7, "highest": 10.7, "columns": 1084, "height": 1.84},
    "64": {},
    "128": {"beams": 128, "lowest": -22.5, "highest": 22.5, "columns": 1024, "height": 1.9},
    "forward": {"beams": 96, "lowest": -14.0, "highest": 11.0, "columns": 600, "field_of_view": 100.0},
    "dome": {"beams": 40, "lowest": -7.0, "highest": 52.0, "columns": 500, "height": 0.5, "reach": 40.0},
}


@dataclass(frozen=True)
class Body:
    """The car that carries the sensor, whose roof and bonnet are in view."""

    gap: float = 0.12
    """From the roof up to the sensor."""
    roof: float = 2.2
    """The roof's length."""
    bonnet: float = 1.3
    """The bonnet's length, ahead of the roof and lower."""
    width: float = 1.7
    ahead: float = 0.0
    """How far the sensor is ahead of the roof's middle."""


@dataclass(frozen=True)
class Sensor:
    """Evenly spaced beams swept about z, with x forward. Lengths are metres and angles degrees."""

    beams: int = 64
    columns: int = 2000
    """Firings in one sweep. Fewer make a smaller scan, sooner."""
    lowest: float = -24.0
    highest: float = 2.5
    field_of_view: float = 360.0
    height: float = 1.73
    pitch: float = 0.0
    """A few degrees of lean against the road under the vehicle. For more, rotate the scan."""
    roll: float = 0.0
    reach: float = 80.0
    range_noise: float = 0.012
    """This and the three below are standard deviations."""
    elevation_error: float = 0.015
    """Each beam points this far from where the sensor believes it does."""
    gain_error: float = 0.15
    """Each beam reads intensity too high or too low by this share."""
    intensity_noise: float = 0.03
    weakest_echo: float = 0.12
    """Many beams read an intensity below this as zero, as KITTI's do on dark asphalt."""
    body: Body | None = None

    def __post_init__(self) -> None:
        if min(self.beams, self.columns) < 1 or not (self.height > 0 and self.reach > 1):
            raise SettingsError("a sensor needs beams, columns, a height above 0 and a reach above 1 metre")

    @classmethod
    def named(cls, model: str | int, **changes: Any) -> "Sensor":
        """One of `MODELS`, with any field changed: `Sensor.named("16", height=0.4)`."""
        require_choice("sensor", str(model), tuple(MODELS))
        return build(cls, MODELS[str(model)] | changes)

    def elevations(self) -> NDArray[np.float64]:
        """Radians, one for each beam, from the lowest."""
        return np.radians(np.linspace(self.lowest, self.highest, self.beams))

    def azimuths(self) -> NDArray[np.float64]:
        """Radians, one for each column."""
        return np.radians(self.field_of_view * ((np.arange(self.columns) + 0.5) / self.columns - 0.5))
