"""The simulated LiDAR."""

from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from roadplane.config import build, require_choice
from roadplane.datasets.street.chance import Array
from roadplane.errors import SettingsError

# The beam patterns of common sensors. The default, "64", is near the one that recorded KITTI.
MODELS: dict[str, dict[str, Any]] = {
    "16": {"beams": 16, "lowest": -15.0, "highest": 15.0, "columns": 1800},
    "32": {"beams": 32, "lowest": -30.7, "highest": 10.7, "columns": 1084, "height": 1.84},
    "64": {},
    "128": {"beams": 128, "lowest": -22.5, "highest": 22.5, "columns": 1024, "height": 1.9},
    "forward": {"beams": 96, "lowest": -14.0, "highest": 11.0, "columns": 600, "field_of_view": 100.0},
    "dome": {"beams": 40, "lowest": -7.0, "highest": 52.0, "columns": 500, "height": 0.5, "reach": 40.0},
    "40": {"beams": 40, "lowest": -25.0, "highest": 15.0, "columns": 1800, "height": 1.9, "crowding": 0.75},
    "narrow": {
        "pattern": "rosette",
        "beams": 6,
        "columns": 4000,
        "lowest": -38.0,
        "highest": 38.0,
        "field_of_view": 70.0,
        "height": 0.7,
        "pitch": 12.0,
    },
    "depth": {
        "pattern": "pinhole",
        "beams": 120,
        "columns": 160,
        "lowest": -29.0,
        "highest": 29.0,
        "field_of_view": 87.0,
        "height": 1.0,
        "pitch": 25.0,
        "reach": 10.0,
    },
}
PATTERNS = ("rings", "rosette", "pinhole")
# A rosette's two prisms turn at these rates, in radians a firing.
PRISMS = (0.0763, -0.0487)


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
    """Beams swept about z, with x forward. Lengths are metres and angles degrees."""

    beams: int = 64
    columns: int = 2000
    """Firings in one sweep. Fewer make a smaller scan, sooner."""
    lowest: float = -24.0
    highest: float = 2.5
    field_of_view: float = 360.0
    height: float = 1.73
    pitch: float = 0.0
    """The lean against the road under the vehicle; positive when x dips."""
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
    pattern: Literal["rings", "rosette", "pinhole"] = "rings"
    """A rosette fills an ellipse ahead, as a Livox does, and differs in each sweep. A pinhole is a camera."""
    crowding: float = 0.0
    """From 0 for even beams to 1 for beams that crowd at the horizon."""
    range_error: float = 0.0
    """The standard deviation of each beam's own error in range."""
    wander: float = 0.0
    """How far each of these errors strays around the sweep, as a share of its size."""
    sway: float = 0.0
    """The standard deviation of the vehicle's pitching and rolling within a sweep, which leaves a seam."""
    fade: float = 70.0
    """The range over which the ground's intensity falls by a factor of e; negative where it grows."""
    vignette: float = 0.0
    """Intensity falls by this power of e from straight ahead to the edge of the field of view."""
    full_scale: float = 1.0
    """The intensity of the brightest echo."""
    road_reach: float = float("inf")
    """The range at which half of the road's echoes are lost, as on wet or new asphalt."""
    snow: float = 0.0
    """The share of the rays that echo in the air nearby."""
    reflections: float = 0.0
    """The share of the rays to the road that come back faint and late, as if from under it."""
    yaw: float = 0.0
    """This and the two below place the sensor on its vehicle."""
    forward: float = 0.0
    left: float = 0.0
    levelled: bool = False
    """Whether it stays upright on a slope, as on a tripod or an aircraft."""

    def __post_init__(self) -> None:
        if min(self.beams, self.columns) < 1 or not (self.height > 0 and self.reach > 1):
            raise SettingsError("a sensor needs beams, columns, a height above 0 and a reach above 1 metre")
        require_choice("pattern", self.pattern, PATTERNS)

    @classmethod
    def named(cls, model: str | int, **changes: Any) -> "Sensor":
        """One of `MODELS`, with any field changed: `Sensor.named("16", height=0.4)`."""
        require_choice("sensor", str(model), tuple(MODELS))
        return build(cls, MODELS[str(model)] | changes)

    def elevations(self) -> Array:
        """Radians, one for each beam, from the lowest."""
        even = np.linspace(self.lowest, self.highest, self.beams)
        if not self.crowding:
            return np.radians(even)
        share = np.linspace(np.cbrt(self.lowest), np.cbrt(self.highest), self.beams)
        return np.asarray(np.radians(even + self.crowding * (share**3 - even)))

    def azimuths(self) -> Array:
        """Radians, one for each column."""
        return np.radians(self.field_of_view * ((np.arange(self.columns) + 0.5) / self.columns - 0.5))

    def angles(self, rng: np.random.Generator) -> tuple[Array, Array]:
        """The elevations and azimuths of one sweep, which broadcast to (beams, columns)."""
        if self.pattern == "rings":
            return self.elevations()[:, None], self.azimuths()[None]
        if self.pattern == "pinhole":
            left = np.tan(np.radians(self.field_of_view / 2)) * np.linspace(-1, 1, self.columns)[None]
            bottom, top = np.tan(np.radians([self.lowest, self.highest]))
            up = np.linspace(bottom, top, self.beams)[:, None]
            return np.arctan2(up, np.hypot(1, left)), np.arctan(left)
        firing = np.arange(self.beams * self.columns).reshape(self.beams, -1) + rng.uniform(0, 1e4)
        spot = sum(np.exp(1j * rate * firing) for rate in PRISMS) / np.complex128(2)
        middle, half = (self.highest + self.lowest) / 2, (self.highest - self.lowest) / 2
        return np.radians(middle + half * spot.imag), np.radians(self.field_of_view / 2 * spot.real)


@dataclass(frozen=True)
class Rig:
    """Sensors whose points are merged in their vehicle's frame, which has x forward and z up."""

    sensors: tuple[Sensor, ...]
    height: float = 0.0
    """Of the frame's origin over the road."""
    misalignment: float = 0.0
    """The standard deviation, in degrees, of the error in each sensor's calibration after the first."""
