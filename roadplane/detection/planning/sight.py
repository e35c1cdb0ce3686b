"""What one cloud shows a planner, each part worked out once and only when it is needed."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from roadplane._native import core
from roadplane.detection.labelling import Placed
from roadplane.detection.planning import noise, own_body, rays, sheets
from roadplane.detection.planning.stacks import OVERHEAD, Stacks, stack
from roadplane.detection.surface import ScanSurface, TurnedSurface
from roadplane.labels import NON_GROUND

Flags = NDArray[np.bool_]

# Ground that is hidden takes the road score of what is seen about it, over blocks of so many cells. With
# nothing seen there, it is not road.
BLOCKS, INERTIA, UNSEEN_SCORE = (8, 2), 0.02, 0.3


class Sorted(NamedTuple):
    noise: Flags
    ignored: Flags
    """Noise, and the vehicle itself."""
    obstacles: Flags
    stacks: Stacks | None


@dataclass(frozen=True, eq=False)
class Sight:
    placed: Placed

    @property
    def noise(self) -> Flags:
        return self._sorted.noise

    @property
    def ignored(self) -> Flags:
        return self._sorted.ignored

    @property
    def obstacles(self) -> Flags:
        return self._sorted.obstacles

    @cached_property
    def stacks(self) -> Stacks:
        """Of the obstacles."""
        return self._sorted.stacks or stack(self.placed, np.flatnonzero(self.obstacles))

    @property
    def surface(self) -> ScanSurface:
        """This and what follows are a scan's alone."""
        assert isinstance(self.placed.surface, ScanSurface)
        return self.placed.surface

    @cached_property
    def shown(self) -> NDArray[np.uint8]:
        """What the rays show of each cell. A sensor that has no place is in the middle, if that is blind."""
        seen, half = self.surface.seen, self.surface.grid.shape.side // 2
        if self.placed.sensor is None and seen[half - 2 : half + 2, half - 2 : half + 2].any():
            return np.zeros_like(seen, np.uint8)
        return rays.trace(self.surface, self.stacks.cells, self.placed.settings.clearance)

    @cached_property
    def road(self) -> NDArray[np.float32]:
        """A score for each cell."""
        placed, side = self.placed, self.surface.grid.shape.side
        if placed.road_score is None:
            return np.ones((side, side), np.float32)
        seen, scores, _ = core.ground_means(
            placed.places, placed.labels, placed.road_score, placed.height, side
        )
        seen.put(self.stacks.cells, 0)  # the network doubts the ground at a thing's foot
        field: Any = UNSEEN_SCORE
        for block in BLOCKS:
            field = core.smooth_field(scores, seen, field, block, math.inf, INERTIA)
        return np.asarray(field)

    @cached_property
    def _sorted(self) -> Sorted:
        placed, body = self.placed, own_body.of(self.placed)
        others = (placed.labels == NON_GROUND) & ~body
        obstacles, stacks = others & (placed.height < OVERHEAD), None
        if isinstance(placed.surface, ScanSurface) and placed.scene == "scan":
            obstacles[sunken := noise.reflections(placed, others)] = False
            stacks, strays = stack(placed, np.flatnonzero(obstacles)), np.zeros(len(body), bool)
            afloat = np.append(noise.in_the_air(placed, others, stacks), sheets.second_ground(placed, stacks))
            strays[sunken] = strays[afloat] = True
            stacks = None if len(afloat) else stacks
        else:
            strays = _in_a_map(placed)
        return Sorted(strays, strays | body, obstacles & ~strays, stacks)


def _in_a_map(placed: Placed) -> Flags:
    from roadplane.detection.terrain import TerrainSurface, noise

    surface, points = placed.surface, placed.places
    if isinstance(surface, TurnedSurface):
        with np.errstate(invalid="ignore", over="ignore"):
            points = points @ surface.axes.T
        surface = surface.level
    if isinstance(surface, TerrainSurface):
        return noise.in_tiles(surface, points, placed.labels, placed.height)
    return np.zeros(len(placed.labels), bool)
