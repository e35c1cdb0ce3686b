"""What `detect` returns."""

import math
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from roadplane._native import core
from roadplane.config import Settings
from roadplane.detection.planning import objects, occupancy, own_body, rays, stacks
from roadplane.detection.planning.objects import Objects
from roadplane.detection.planning.occupancy import OccupancyGrid
from roadplane.detection.road import edges
from roadplane.detection.surface import ScanSurface, Surface, TurnedSurface
from roadplane.geometry import Plane, level_axes
from roadplane.labels import INVALID, NON_GROUND, OTHER_GROUND, ROAD

# Metres: how far a scan's grid reaches, and the height from which a point is no obstacle.
SCAN_REACH, OVERHEAD = 50.0, 2.5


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

        The road is on their left. They are open where the kerb is lost, and none if ground was not split.
        """
        if self.road_score is None:
            return []
        if not isinstance(self.surface, ScanSurface):
            from roadplane.detection.road import kerbs

            lines = edges.of_points(self.places, self.labels, self.metres, self.up.tolist(), self.road_score)
            index = kerbs.Index(self.places, self)
            lines = kerbs.snapped([line @ index.axes.T for line in lines], index)
            return [line @ np.linalg.inv(index.axes).T for line in lines]
        return edges.of_scan(self.surface, self.places, self.labels, self.road_score, self.height)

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

    @cached_property
    def obstacles(self) -> NDArray[np.bool_]:
        """What is left to avoid: non-ground, less noise, the vehicle itself and what is 2.5 m or more up."""
        return np.asarray((self.labels == NON_GROUND) & (self.height < OVERHEAD) & ~self._ignored)

    @cached_property
    def objects(self) -> Objects:
        """The obstacles in groups, each with a box that reaches the ground."""
        rows, points, stacked = self._stacked
        groups = objects.group(stacked)
        ids = np.full(len(self.labels), -1, np.int32)
        ids[rows] = groups.take(stacked.of_point)
        boxes = objects.boxes_of(stacked, groups, points, self.scene == "scan")
        boxes[:, :6] /= self.metres
        boxes[:, :3] = boxes[:, :3] @ self._axes + self._middle
        on_road = np.bincount(groups, self._road_lead(stacked), len(boxes)) > 0
        return Objects(ids, boxes, on_road, self._axes)

    def grid(
        self,
        cell: float = 0.2,
        reach: float | None = None,
        overhead: float = OVERHEAD,
        axes: ArrayLike | None = None,
    ) -> OccupancyGrid:
        """Square cells for a planner, with what was seen in each and whether it is free.

        `reach` is the metres that it covers each way from the sensor: by default 50, or all of a map.
        What is `overhead` metres or more over the ground is no obstacle.
        `axes` is a rotation whose rows are the directions of the columns, the rows and up.
        """
        occupancy.require_lengths(cell=cell, overhead=overhead, reach=1 if reach is None else reach)
        axes = self._axes if axes is None else occupancy.as_axes(axes, self.up)
        if isinstance(self.surface, ScanSurface) and self.scene == "scan":
            low = high = axes[:2] @ self._middle * self.metres
            margin = reach or SCAN_REACH
        else:
            covered = self.ground if self.ground.any() else self.labels != INVALID  # a plane may miss all
            level = self.positions()[covered] @ axes[:2].T * self.metres
            low, high, margin = level.min(axis=0), level.max(axis=0), cell
            if reach:
                low, high, margin = (low + high) / 2, (low + high) / 2, reach
        corner, shape = occupancy.span(low - margin, high + margin, cell)
        labels = self.labels | self._ignored.view(np.uint8) * np.uint8(INVALID)
        points = self._along(axes, corner @ axes)
        classes, elevation = occupancy.rasterise(points, self.height, labels, shape, cell, overhead)
        grid = OccupancyGrid(
            classes, elevation, corner @ axes, axes, float(cell), occupancy.is_ground(classes)
        )
        if isinstance(self.surface, ScanSurface):
            occupancy.add_rays(grid, self.surface, self._shown)
        return grid

    @cached_property
    def _axes(self) -> NDArray[np.float64]:
        return np.array(level_axes([*self.up.tolist(), 0]))

    @cached_property
    def _middle(self) -> NDArray[np.float64]:
        """In the input's frame and unit."""
        if isinstance(self.surface, ScanSurface):
            return np.array(self.surface.grid.foot) if self.sensor is None else self.sensor
        return np.asarray(self.places[np.argmax(self.labels != INVALID)], np.float64)

    @cached_property
    def _ignored(self) -> NDArray[np.bool_]:
        return self.noise | self.own_body()

    @cached_property
    def _stacked(self) -> tuple[NDArray[np.intp], NDArray[np.float32], stacks.Stacks]:
        """The obstacles that have a place: their rows, level metres from the middle, and stacks."""
        rows = np.flatnonzero(self.obstacles)
        points = self._along(self._axes, self._middle * self.metres, rows)
        if np.isnan(points[:, 0]).any():
            rows, points = rows[placed := ~np.isnan(points[:, 0])], points[placed]
        if isinstance(self.surface, ScanSurface):
            return rows, points, stacks.of_scan(self.places.take(rows), points, self.height.take(rows))
        return rows, points, stacks.of_map(points, self.height.take(rows))

    @cached_property
    def _shown(self) -> NDArray[np.uint8]:
        assert isinstance(self.surface, ScanSurface)
        blocked = self.surface.grid.cells_of(self._stacked[2].places)
        return rays.trace(self.surface, blocked, max(rays.DROP, 1.5 * self.settings.clearance))

    def _road_lead(self, stacked: stacks.Stacks) -> NDArray[Any]:
        """For each stack, above 0 if the ground about it is road."""
        if self.road_score is None:
            return np.ones(len(stacked.feet))
        if isinstance(self.surface, ScanSurface):
            side = self.surface.grid.shape.side
            seen, scores, _ = core.drive_cells(self.places, self.labels, self.road_score, self.height, side)
            field: Any = 0.45
            for block in (4, 1):
                field = core.smooth_field(scores, seen, field, block, math.inf, 0.02)
            return np.asarray(field.take(self.surface.grid.cells_of(stacked.places)) - 0.5)
        from scipy.spatial import KDTree

        rows = np.flatnonzero(self.ground)
        ground = KDTree(self._along(self._axes, self._middle * self.metres, rows), balanced_tree=False)
        return np.asarray(np.append(self.road[rows], False)[ground.query(stacked.feet)[1]] - 0.5)

    def _along(
        self, axes: NDArray[np.float64], origin: NDArray[np.float64], rows: Any = slice(None)
    ) -> NDArray[np.float32]:
        """The points as metres along `axes`, from an origin given in metres."""
        if not isinstance(self.surface, ScanSurface):
            return np.asarray((self.positions()[rows] * self.metres - origin) @ axes.T, dtype=np.float32)
        grid = self.surface.grid
        turn, shift = axes @ np.transpose(grid.axes), axes @ (np.array(grid.foot) * self.metres - origin)
        places, heights = self.places[rows], self.height[rows]
        return core.unwarp_places(
            places, heights, self.surface.elevations, grid.shape, turn.tolist(), shift.tolist()
        )
