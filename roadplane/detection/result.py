"""What `detect` returns."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike, NDArray

from roadplane.detection.labelling import Placed
from roadplane.detection.planning import objects, occupancy, own_body, trail
from roadplane.detection.planning.objects import Objects
from roadplane.detection.planning.occupancy import OccupancyGrid
from roadplane.detection.planning.sight import Sight
from roadplane.detection.planning.stacks import OVERHEAD
from roadplane.detection.planning.trail import Trail
from roadplane.detection.road import edges
from roadplane.detection.surface import ScanSurface
from roadplane.frozen import assemble


@dataclass(frozen=True, eq=False, kw_only=True)
class Result(Placed):
    """One scan's answer. What is not a field is worked out when it is first asked for."""

    confidence: float
    """The chance that `plane` is the ground and `up` is right, from 0 to 1."""
    trail: Trail = field(default=(), repr=False)
    """From a `Tracker`: some scans from the way here, and then this one."""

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

    @property
    def noise(self) -> NDArray[np.bool_]:
        """A scan's reflections, spray and snow, or a map's strays under and over it. Their label is 0."""
        return self.sight.noise

    @property
    def obstacles(self) -> NDArray[np.bool_]:
        """What is left to avoid: non-ground, less noise, the vehicle itself and what is 2.5 m or more up."""
        return self.sight.obstacles

    def own_body(self) -> NDArray[np.bool_]:
        """The non-ground points on the vehicle itself: in `Settings.vehicle`, or else those that look it."""
        return own_body.of(self)

    @cached_property
    def objects(self) -> Objects:
        """The obstacles in groups, each with a box that reaches the ground."""
        return objects.find(self.sight)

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
        grid = occupancy.make(self.sight, cell, reach, overhead, axes)
        if len(self.trail) > 1:
            trail.recall(self.trail, grid, overhead)
        return grid

    @cached_property
    def sight(self) -> Sight:
        # Of a copy, since a cycle would keep the arrays until the next collection.
        own = {name: getattr(self, name) for name in Placed.__dataclass_fields__}
        return Sight(assemble(Placed, **own))
