"""What `detect` returns."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from roadplane._native import core
from roadplane.config import Settings
from roadplane.detection.planning import occupancy, own_body
from roadplane.detection.planning.occupancy import OccupancyGrid
from roadplane.detection.road import edges
from roadplane.detection.surface import ScanSurface, Surface, TurnedSurface
from roadplane.geometry import Plane, level_axes
from roadplane.labels import INVALID, NON_GROUND, OTHER_GROUND, ROAD

SCAN_REACH = 50.0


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
class Result(Labelling):
    """One scan's answer."""

    confidence: float
    """The chance that `plane` is the ground and `up` is right, from 0 to 1."""
    scene: str
    """"scan" or "map"."""
    up: NDArray[np.float64]
    """z or the direction that was given, or the plane's normal where the scan says otherwise."""
    surface: Surface
    settings: Settings = field(repr=False)
    metres: float = field(repr=False)
    """In one unit of the input."""
    places: NDArray[Any] = field(repr=False)
    """Each point's place on a scan's grid, or a copy of a map's points: the caller may reuse its buffer."""

    @cached_property
    def edges(self) -> list[NDArray[np.float64]]:
        """The road's boundaries with other ground: (k, 3) polylines in the input's frame, longest first.

        The road is on their left. They are open where the view is blocked, and none if ground was not split.
        """
        if self.road_score is None:
            return []
        if not isinstance(self.surface, ScanSurface):
            from roadplane.detection.road import kerbs

            lines = edges.of_points(self.places, self.labels, self.metres, self.up.tolist(), self.road_score)
            index = kerbs.Index(self.places, self)
            lines = kerbs.snapped([line @ index.axes.T for line in lines], index)
            return [line @ np.linalg.inv(index.axes).T for line in lines]
        return edges.of_scan(
            self.surface, self.places, self.labels, self.road_score, self.height, self.sensor_height
        )

    @cached_property
    def noise(self) -> NDArray[np.bool_]:
        """A map's stray points, under its ground or in the air. Their label is 0. A scan's are not sought."""
        from roadplane.detection.terrain import TerrainSurface, noise

        surface, points = self.surface, self.places
        if isinstance(surface, TurnedSurface):
            with np.errstate(invalid="ignore", over="ignore"):
                points = points @ surface.axes.T
            surface = surface.level
        if isinstance(surface, TerrainSurface):
            return noise.in_tiles(surface, points, self.labels, self.height)
        return np.zeros(len(self.labels), bool)

    def positions(self) -> NDArray[np.float64]:
        """The input's points again, a scan's to millimetres near its sensor. NaN if invalid or far off."""
        if not isinstance(self.surface, ScanSurface):
            return np.where(np.isnan(self.height)[:, None], np.nan, self.places.astype(np.float64))
        foot = np.array(self.surface.grid.foot)
        return np.asarray(foot + self._along(np.eye(3), foot * self.metres) / np.float64(self.metres))

    def own_body(self) -> NDArray[np.bool_]:
        """The non-ground points on the vehicle itself: in `Settings.vehicle`, or else those that look it."""
        body = np.zeros(len(self.labels), bool)
        if box := self.settings.vehicle_box():
            x, y, _ = self.positions().T * self.metres
            body = (self.labels == NON_GROUND) & (x >= box[0]) & (x <= box[1]) & (y >= box[2]) & (y <= box[3])
        elif self.sensor is not None and isinstance(self.surface, ScanSurface):
            grid = self.surface.grid
            near = grid.within(self.places, own_body.FARTHEST)
            near = near[self.labels[near] == NON_GROUND]  # so that few are unwarped
            body[near] = own_body.find(
                grid.metres_of(self.places[near]), self.labels[near], self.height[near], self.sensor_height
            )
        return body

    def grid(self, cell: float = 0.2, reach: float | None = None, overhead: float = 2.5) -> OccupancyGrid:
        """Square cells for a planner. One with no point, or only the vehicle's own, is unknown.

        `reach` is the metres that it covers each way from the sensor: by default 50, or all of a map.
        What is `overhead` metres or more over the ground is no obstacle.
        """
        occupancy.require_lengths(cell=cell, overhead=overhead, reach=1 if reach is None else reach)
        axes = np.array(level_axes([*self.up.tolist(), 0]))
        if isinstance(self.surface, ScanSurface) and self.scene == "scan":
            middle = np.array(self.surface.grid.foot) if self.sensor is None else self.sensor
            low = high = axes[:2] @ middle * self.metres
            margin = reach or SCAN_REACH
        else:
            covered = self.ground if self.ground.any() else self.labels != INVALID  # a plane may miss all
            level = self.positions()[covered] @ axes[:2].T * self.metres
            low, high, margin = level.min(axis=0), level.max(axis=0), cell
            if reach:
                low, high, margin = (low + high) / 2, (low + high) / 2, reach
        corner, shape = occupancy.span(low - margin, high + margin, cell)
        labels = np.where(self.own_body(), np.uint8(INVALID), self.labels)
        points = self._along(axes, corner @ axes)
        classes, elevation = occupancy.rasterise(points, self.height, labels, shape, cell, overhead)
        return OccupancyGrid(classes, elevation, corner @ axes, axes, float(cell))

    def _along(self, axes: NDArray[np.float64], origin: NDArray[np.float64]) -> NDArray[np.float32]:
        """The points as metres along `axes`, from an origin given in metres."""
        if not isinstance(self.surface, ScanSurface):
            return np.asarray((self.positions() * self.metres - origin) @ axes.T, dtype=np.float32)
        grid = self.surface.grid
        turn, shift = axes @ np.transpose(grid.axes), axes @ (np.array(grid.foot) * self.metres - origin)
        return core.unwarp_places(
            self.places, self.height, self.surface.elevations, grid.shape, turn.tolist(), shift.tolist()
        )
