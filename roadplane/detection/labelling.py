"""A cloud's labels, and where its points are: what a result's further answers are worked out from."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from roadplane._native import core
from roadplane.config import Settings
from roadplane.detection.surface import ScanSurface, Surface
from roadplane.geometry import Plane, dot, level_axes
from roadplane.labels import INVALID, OTHER_GROUND, ROAD


@dataclass(frozen=True, eq=False)
class Labelling:
    """The part of a result that output files store. Arrays are in the input's order."""

    plane: Plane
    """In the input's own frame and unit."""
    labels: NDArray[np.uint8]
    """0 non-ground, 1 road, 2 other ground, 255 invalid point."""
    height: NDArray[np.float32]
    """Metres above the local ground; NaN for an invalid point."""
    sensor_height: float
    """Metres from the plane up to the sensor or, where its place is not known, to the origin."""
    support: float
    """The share of the scanned surfaces that lies on the plane, from 0 to 1."""
    road_score: NDArray[np.float32] | None = None
    """From 0 to 1, road above 0.5, and 0 off the ground. None where ground was not split."""
    sensor: NDArray[np.float64] | None = field(default=None, kw_only=True)
    """The sensor's place: the origin, or the viewpoint that the file states. None where it is at neither."""

    @property
    def ground(self) -> NDArray[np.bool_]:
        return np.asarray((self.labels == ROAD) | (self.labels == OTHER_GROUND))

    @property
    def road(self) -> NDArray[np.bool_]:
        return np.equal(self.labels, ROAD)


@dataclass(frozen=True, eq=False, kw_only=True)
class Placed(Labelling):
    """It holds nothing of the input's own, since the caller may use that buffer again."""

    scene: str
    """"scan" or "map"."""
    up: NDArray[np.float64]
    """z or the direction that was given, or the plane's normal where the scan says otherwise."""
    surface: Surface
    settings: Settings = field(repr=False)
    metres: float = field(repr=False)
    """In one unit of the input."""
    places: NDArray[Any] = field(repr=False)
    """Each point's place on a scan's grid, or a map's points."""
    intensity: NDArray[np.float32] | None = field(default=None, repr=False)
    """A scan's."""

    def positions(self) -> NDArray[np.float64]:
        """The input's points again, a scan's to millimetres near its sensor. NaN if invalid or far off."""
        if not isinstance(self.surface, ScanSurface):
            return np.where(np.isnan(self.height)[:, None], np.nan, self.places.astype(np.float64))
        foot = np.array(self.surface.grid.foot)
        return np.asarray(foot + self.along(np.eye(3), foot * self.metres) / np.float64(self.metres))

    @cached_property
    def axes(self) -> NDArray[np.float64]:
        """Two level directions, and up."""
        return np.array(level_axes(self.up.tolist()))

    @cached_property
    def middle(self) -> NDArray[np.float64]:
        """In metres: the sensor, or else a place among the points."""
        if isinstance(self.surface, ScanSurface):
            return np.multiply(self.surface.grid.foot if self.sensor is None else self.sensor, self.metres)
        return np.asarray(self.places[self.labels != INVALID].min(axis=0), np.float64) * self.metres

    def along(
        self, axes: NDArray[np.float64], origin: NDArray[np.float64], rows: NDArray[np.intp] | None = None
    ) -> NDArray[np.float32]:
        """The points as metres along `axes`, from an origin given in metres. Each column is contiguous."""
        places, heights = self.places, self.height
        if rows is not None:
            places, heights = places.take(rows, axis=0), heights.take(rows)
        if not isinstance(self.surface, ScanSurface):
            valid = np.where(np.isnan(heights)[:, None], np.nan, places.astype(np.float64))
            return np.asarray(axes @ (valid * self.metres - origin).T, dtype=np.float32).T
        grid, own = self.surface.grid, axes.tolist()
        offset = [self.metres * at - start for at, start in zip(grid.foot, origin.tolist(), strict=True)]
        turn, shift = [[dot(u, v) for v in grid.axes] for u in own], [dot(u, offset) for u in own]
        return core.unwarp_places(places, heights, self.surface.elevations, grid.shape, turn, shift).T
