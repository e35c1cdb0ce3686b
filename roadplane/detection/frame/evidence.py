"""What a sample says for and against a plane's being the ground."""

from dataclasses import dataclass
from typing import NamedTuple

from roadplane._native import core
from roadplane.detection.frame.sample import Sample
from roadplane.geometry import Vector


@dataclass(frozen=True)
class EvidenceOptions:
    """Lengths are metres."""

    thickness: float = 0.05
    thickness_slope: float = 0.01
    """A point is on the plane within `thickness` plus this share of its range."""
    knee_height: float = 0.6
    """The ground is open where nothing up to this height stands on it."""
    depth: float = 0.3
    steepest_fall: float = 0.3
    """Land falls away from the ground by no more than `depth` plus this share of its range."""
    sky: float = 8.0
    """A scene reaches far from a wall, but little of it is this far up."""
    body_radius: float = 2.0
    lowest_thing: float = 0.5
    highest_thing: float = 2.0
    """Cars, people and furniture are between these heights, and beyond the vehicle's own body."""
    usual_eye: float = 1.7
    """A sensor's height where the origin is on the ground, and so cannot be the sensor."""


OPTIONS = EvidenceOptions()


class Evidence(NamedTuple):
    """Counts of the sample's points, unless they are of log-polar cells."""

    on: int
    open: int
    """On the plane, in a cell that holds nothing just over it or under it."""
    open_cells: int
    cells: int
    """With a point on the plane."""
    deep_cells: int
    """Open, with another open one behind it."""
    beside: int
    """In the layers of the same thickness over it and under it, together."""
    buried: int
    """Deeper under the plane than land can fall."""
    sunk: int
    """Clearly under the plane."""
    aloft: int
    standing: int
    """Of things that the sensor sees over, and not under."""
    hanging: int
    """The reverse."""
    width: float
    """Metres: the open points' standard deviation, in the direction where it is least."""


def weigh(sample: Sample, plane: Vector, viewpoint: Vector) -> Evidence:
    return Evidence(*core.weigh_plane(sample.rows, plane, viewpoint, OPTIONS))
