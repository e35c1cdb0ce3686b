"""Which way is up. It is z, unless the scan objects to what lies under z and offers better ground."""

import math
from dataclasses import dataclass
from typing import NamedTuple

from roadplane._native import core
from roadplane.detection.frame import evidence, levels
from roadplane.detection.frame.candidate import LIMITS, Candidate
from roadplane.detection.frame.sample import Sample
from roadplane.geometry import Vector, distance_to, dot


@dataclass(frozen=True)
class UprightOptions:
    """Lengths are metres."""

    upright: float = math.radians(20)
    """A level whose normal is this near to the expected up has the benefit of the doubt."""
    given: float = math.radians(40)
    """An `up` that the user gives need only be this near to the ground's normal."""
    horizon: float = 0.1
    """Ground is sought up to this far over the origin, which in a vehicle's frame is on the road."""
    sure_fit: float = 0.45
    lead: float = 0.1
    """With a worse `Level.fit`, or an objection, other directions are tried. They need this lead in merit."""
    lowest_room: float = 1.5
    triangles: int = 192
    scored_points: int = 512
    most: int = 5
    same_cosine: float = math.cos(math.radians(12))
    """The search for other directions: so many planes, of which those nearer in angle than this are one."""


OPTIONS = UprightOptions()


class Viewpoint(NamedTuple):
    place: Vector
    is_sensor: bool
    """Whether the sensor is there, or nearly over it. If not, it is only the middle of the points."""
    radius: float
    """Within which nine tenths of the points lie."""


def find(sample: Sample, view: Viewpoint, expected: Vector) -> Candidate | None:
    """The ground, or None if no direction has one."""
    found = _choose(sample, view, expected)
    if found and found.height < OPTIONS.horizon and found.faces(_opposite(expected), OPTIONS.upright):
        # In a vehicle's frame a road has two sides, and the land below it seems to stand on one of them.
        turned = _weighed(sample, view, found.level._replace(plane=[-value for value in found.plane]))
        if _is_road_over_land(sample, view, turned):
            return turned
    return found


def _choose(sample: Sample, view: Viewpoint, expected: Vector) -> Candidate | None:
    first = _under(sample, view, expected)
    upright = first if first and _will_do(first, expected, OPTIONS.upright) else None
    if upright and upright.is_sound and upright.level.fit > OPTIONS.sure_fit and not upright.may_be_underside:
        return _floor_of_room(sample, view, upright)

    ups = [*_directions(sample, view), _opposite(expected)]
    looks = [_stand(sample, view, up, OPTIONS.horizon, thorough=False) for up in ups]
    best = _best([one for one in (first, *looks) if one and one.convinces], expected)
    if upright and not upright.is_underside and not _is_beaten(upright, best):
        return upright
    if best is None:
        return None
    if best.is_narrow and first and first.is_foot_of_wall and first.faces(expected, OPTIONS.upright):
        return first
    if view.is_sensor and best.faces(_opposite(expected), OPTIONS.upright):
        floor = _floor_under(sample, view, best)
        if floor or _is_ceiling(sample, best):
            return floor
    closer = _stand(sample, view, best.plane, OPTIONS.horizon)
    return closer if closer and closer.is_sound else best


def find_given(sample: Sample, view: Viewpoint, up: Vector) -> Candidate | None:
    """The ground, where the user has said roughly which way is up."""
    found = [_under(sample, view, up)]
    if not (found[0] and found[0].is_sound and found[0].level.fit > OPTIONS.sure_fit):
        near = [other for other in _directions(sample, view) if dot(other, up) > math.cos(OPTIONS.given)]
        found += [_under(sample, view, other) for other in near]
    surfaces = [one for one in found if one and _will_do(one, up, OPTIONS.given)]
    return max(surfaces, key=lambda one: one.merit, default=None)


def _will_do(level: Candidate, up: Vector, within: float) -> bool:
    """Less is asked of a level that faces the way that was expected."""
    return (level.is_surface or level.is_hillside) and level.faces(up, within)


def _directions(sample: Sample, view: Viewpoint) -> list[Vector]:
    """Both sides of each large surface. A street's are flat to 0.2 m, and a room's to less."""
    normals = core.find_directions(sample.rows, min(0.2, max(0.04, view.radius / 80)), OPTIONS)
    return [side for normal in normals for side in (normal, _opposite(normal))]


def _opposite(direction: Vector) -> Vector:
    return [-value for value in direction[:3]]


def _best(rivals: list[Candidate], expected: Vector) -> Candidate | None:
    """A ceiling may hold more points than its floor, so between those two it is what stands that counts."""
    best = max(rivals, key=lambda one: one.merit, default=None)
    if best is None:
        return None
    sides = [best, *(one for one in rivals if one.faces(_opposite(best.plane), OPTIONS.upright))]
    return max(sides, key=lambda one: (one.gravity, one.faces(expected, math.pi / 3), one.merit))


def _stand(
    sample: Sample, view: Viewpoint, up: Vector, ceiling: float, thorough: bool = True
) -> Candidate | None:
    level, is_clear = levels.first_look(sample, view.place, up, ceiling)
    if thorough and not is_clear:
        level = levels.second_look(sample, view.place, up, ceiling) or level
    return level and _weighed(sample, view, level)


def _weighed(sample: Sample, view: Viewpoint, level: levels.Level) -> Candidate:
    height = distance_to(level.plane, view.place)
    found = evidence.weigh(sample, level.plane, view.place)
    return Candidate(level, found, height, sample.rows.shape[1], view.is_sensor)


def _under(sample: Sample, view: Viewpoint, up: Vector) -> Candidate | None:
    """The level under a viewpoint, looking past a ceiling that is about as high as it."""
    found = _stand(sample, view, up, OPTIONS.horizon)
    if found and found.level.is_raised and 0 < found.height < LIMITS.mounted and found.gravity < 0:
        # The vehicle's own roof, level with those of others.
        return _stand(sample, view, up, -found.height - LIMITS.mounted) or found
    if found and found.is_surface and found.is_underside:
        if _is_road_over_land(sample, view, found):
            return found._replace(level=found.level._replace(is_raised=True))
        floor = _stand(sample, view, up, -found.height - LIMITS.mounted)
        if floor and floor.is_sound and floor.height > found.height + OPTIONS.lowest_room:
            return floor
    return found


def _is_beaten(upright: Candidate, rival: Candidate | None) -> bool:
    if upright.is_wall and upright.height > levels.OPTIONS.highest_mount:
        return True
    if rival is None or (upright.level.is_raised and rival.faces(upright.plane, OPTIONS.upright)):
        return False
    return rival.merit > upright.merit + OPTIONS.lead


def _is_road_over_land(sample: Sample, view: Viewpoint, level: Candidate) -> bool:
    holds_origin = view.is_sensor and abs(level.height) < OPTIONS.horizon
    return holds_origin and not level.is_slice and levels.is_over_land(sample, view.place, level.plane)


def _is_ceiling(sample: Sample, level: Candidate) -> bool:
    """Lorries seem to hang from their road. But a sensor that saw as far down a room would see its floor."""
    if level.gravity >= 0 or not level.is_lowest:
        return False
    far_past_sensor = levels.heights_over(sample.rows, level.plane) > level.height + OPTIONS.lowest_room
    return level.height > levels.OPTIONS.highest_mount or bool(far_past_sensor.mean() < LIMITS.least_open)


def _floor_under(sample: Sample, view: Viewpoint, ceiling: Candidate) -> Candidate | None:
    """The lowest level opposite a ceiling. Desks and bonnets may leave little of it in view."""
    if ceiling.gravity > 0:
        return None
    up = _opposite(ceiling.plane)
    found = _stand(sample, view, up, OPTIONS.horizon)
    if found and not found.is_glimpsed:
        found = _stand(sample, view, up, -found.height - LIMITS.mounted)
    parallel = found and found.faces(up, levels.OPTIONS.parallel)
    roomy = found and found.height > 0 and found.height + ceiling.height > OPTIONS.lowest_room
    return found if found and found.is_glimpsed and parallel and roomy else None


def _floor_of_room(sample: Sample, view: Viewpoint, upright: Candidate) -> Candidate:
    """Floor and ceiling look alike to an inverted sensor, but for the things that stand on one of them."""
    doubtful = upright.gravity < (1 if upright.height > levels.OPTIONS.highest_mount else 0)
    if not (doubtful and view.is_sensor and upright.height > OPTIONS.horizon):
        return upright
    opposite = _stand(sample, view, _opposite(upright.plane), OPTIONS.horizon)
    return opposite if opposite and opposite.convinces and opposite.gravity > 0 else upright
