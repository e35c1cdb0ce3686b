"""A level that may be the ground, and the objections that a scan can raise to it."""

import math
from dataclasses import dataclass
from typing import NamedTuple

from roadplane.detection.frame.evidence import Evidence
from roadplane.detection.frame.levels import Level
from roadplane.geometry import Vector, dot


@dataclass(frozen=True)
class Limits:
    """Lengths are metres, and shares are of the sample."""

    bare: float = 0.85
    """With this share on a plane or beside it, the scan holds little else."""
    thinnest: float = 0.05
    """Open points less wide than this are a line."""
    least_depth: float = 0.3
    least_contrast: float = 0.7
    """Ground has this share of deep cells, and this contrast. The feet of walls and cars have less."""
    hill_open: float = 0.07
    """Few beams on a hill give half that depth. It will do if things stand there, and this share is open."""
    sharp_contrast: float = 1.3
    sharp_fit: float = 0.55
    least_open: float = 0.015
    """A glimpse of floor is not deep, but it is sharp, and little lies under it."""
    most_buried: float = 0.04
    most_sunk: float = 0.08
    most_aloft: float = 0.15
    narrowest: float = 0.55
    """A wall is a strip: its width is less than this share of the sensor's distance from it."""
    widest_roof: float = 0.8
    """Points spread evenly over a roof 2.5 m wide have less width than this."""
    mounted: float = 0.3
    """An origin less than this under a plane may be a vehicle's, which is on the road."""
    flush: float = 0.1
    """An origin this near to a plane may be on either side of it."""
    certainty: float = 3.0
    """Standard deviations by which things that stand must outnumber those that hang, or the reverse."""


LIMITS = Limits()


class Candidate(NamedTuple):
    level: Level
    evidence: Evidence
    height: float
    """Of the viewpoint over it."""
    points: int
    seen_by_sensor: bool

    @property
    def plane(self) -> Vector:
        return self.level.plane

    def faces(self, up: Vector, within: float) -> bool:
        return dot(self.plane, up) > math.cos(within)

    @property
    def is_bare(self) -> bool:
        found = self.evidence
        return found.on + found.beside > LIMITS.bare * self.points and found.on > found.beside

    @property
    def contrast(self) -> float:
        """Points on it for each beside it. A few more count as beside, so a lucky few are no contrast."""
        return self.evidence.on / (self.evidence.beside + 2 * math.sqrt(self.evidence.beside + 1))

    @property
    def is_deep(self) -> bool:
        found = self.evidence
        return found.deep_cells > LIMITS.least_depth * found.cells and self.contrast > LIMITS.least_contrast

    @property
    def is_hillside(self) -> bool:
        found = self.evidence
        half_deep = 2 * found.deep_cells > LIMITS.least_depth * found.cells
        bears_things = self.gravity > 0 and found.open > LIMITS.hill_open * self.points
        return half_deep and bears_things and self.contrast > LIMITS.least_contrast

    @property
    def is_surface(self) -> bool:
        """Some plane fits any cloud best. This says that there is a surface there."""
        if self.evidence.width < LIMITS.thinnest:
            return False
        sharp = self.contrast > LIMITS.sharp_contrast and self.level.fit > LIMITS.sharp_fit
        return self.is_deep or self.is_bare or self.level.is_raised or (sharp and self.is_glimpsed)

    @property
    def is_glimpsed(self) -> bool:
        return self.evidence.open > LIMITS.least_open * self.points and self.is_lowest

    @property
    def is_lowest(self) -> bool:
        return self.evidence.sunk < self.evidence.open / 4

    @property
    def is_foot_of_wall(self) -> bool:
        """Whether it can be the strip of floor that is left in view when a wall fills the rest."""
        found = self.evidence
        sharp = self.level.fit > LIMITS.sharp_fit and found.width > LIMITS.thinnest
        return sharp and self.is_lowest and found.on > 2 * LIMITS.least_open * self.points

    @property
    def is_underside(self) -> bool:
        """Whether the sensor, or most of what else there is, lies behind it."""
        if self.seen_by_sensor and not -LIMITS.mounted < self.height < LIMITS.flush:
            return self.height < -LIMITS.mounted
        return self.is_lid and not self.level.is_raised

    @property
    def may_be_underside(self) -> bool:
        """A road's camber can put it just under the origin of a frame that is on the road, with z down."""
        return self.height < LIMITS.mounted and self.is_lid and not self.level.is_raised

    @property
    def is_lid(self) -> bool:
        found = self.evidence
        above = self.points - found.on - found.beside - found.sunk
        return found.sunk > max(LIMITS.most_sunk * self.points, 2 * above)

    @property
    def is_slice(self) -> bool:
        """Whether the scene goes on through it, as the road does past the side of a lorry."""
        return self.evidence.buried > LIMITS.most_buried * self.points

    @property
    def is_narrow(self) -> bool:
        return self.evidence.width < LIMITS.narrowest * self.height

    @property
    def is_own_roof(self) -> bool:
        """A roof just under the sensor looks like a vehicle frame's road, but for its width."""
        return self.seen_by_sensor and self.height < LIMITS.flush and self.evidence.width < LIMITS.widest_roof

    @property
    def is_wall(self) -> bool:
        return self.is_narrow and self.evidence.aloft > LIMITS.most_aloft * self.points

    @property
    def is_sound(self) -> bool:
        return self.is_surface and not (self.is_underside or self.is_slice or self.is_wall)

    @property
    def gravity(self) -> int:
        """1 if things clearly stand on it, -1 if they clearly hang from it, and else 0."""
        standing, hanging = self.evidence.standing, self.evidence.hanging
        doubt = LIMITS.certainty * math.sqrt(standing + hanging + 1)
        return (standing - hanging > doubt) - (hanging - standing > doubt)

    @property
    def convinces(self) -> bool:
        """Whether it can be the ground though it does not face the way that was expected."""
        found = self.evidence
        in_view = (self.height > -LIMITS.flush or not self.seen_by_sensor) and not self.is_lid
        broad = self.is_bare or (
            not (self.is_narrow or self.is_own_roof) and found.deep_cells > found.cells / 8
        )
        modest = found.aloft < 2 * LIMITS.most_aloft * self.points
        return (
            self.is_sound
            and in_view
            and broad
            and modest
            and found.open > 2 * LIMITS.least_open * self.points
        )

    @property
    def merit(self) -> float:
        """The share of the scan that it explains, as open ground or what stands there, less the rest."""
        found = self.evidence
        explained = self.level.fit * (found.open / 2 + 2 * (found.standing - found.hanging))
        unexplained = found.sunk / 2 + found.aloft + 2 * found.buried
        return (explained - unexplained) / self.points - self.is_narrow / 4
