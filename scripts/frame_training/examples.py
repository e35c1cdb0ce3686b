"""A case's proposals, as the detector makes them, and which of them are right."""

import math
from typing import NamedTuple

import numpy as np

from frame_training.cases import Array, Case, case_of
from frame_training.drawn import drawn_place
from frame_training.places import mixed_place, thinned_place
from roadplane import RoadplaneError
from roadplane.detection.frame import cloud, features, proposals, sample
from roadplane.detection.frame.decision import Z
from roadplane.detection.frame.proposals import Proposal

FIRST_DRAWN, FIRST_THINNED = 1_000_000, 2_000_000
# Of each place that has so many points.
CASES, FEWEST_POINTS = 6, 50
# With a smaller share of ground than the first, a cloud has none. A scan with less than the second may
# be refused.
NO_GROUND, LITTLE_GROUND = 0.004, 0.025
# A plane is exact within so many degrees and metres. A rougher one is right where none is much better.
DEGREES, METRES, WIDEST_DEGREES = 3.0, 0.15, 15.0


class Example(NamedTuple):
    features: Array
    """A row a proposal, as wide as a map's."""
    is_map: Array
    searched: Array
    """The round that made each."""
    right: Array
    may_refuse: bool
    other_unit: bool
    is_upright: bool
    """Whether a user could say that z is up."""


def simulated(seed: int) -> list[Example]:
    place = (mixed_place, drawn_place, thinned_place)[seed // FIRST_DRAWN](seed)
    seeds = range(16 * seed, 16 * seed + CASES) if len(place.points) >= FEWEST_POINTS else ()
    return [example for own in seeds if (example := example_of(case_of(place, own)))]


def example_of(case: Case) -> Example | None:
    try:
        drawn = sample.draw(np.ascontiguousarray(case.points), 1.0)
    except RoadplaneError:
        return None
    rounds = list(proposals.rounds(cloud.measure(drawn, None), Z))
    found = [one for more in rounds for one in more]
    table = np.zeros((len(found), len(features.OF_MAP)), np.float32)
    for row, one in zip(table, found, strict=True):
        row[: len(one.features)] = one.features
    share = case.ground.mean()
    has_answer = share > NO_GROUND
    return Example(
        table,
        np.array([one.scene == "map" for one in found]),
        np.repeat(np.arange(len(rounds)), list(map(len, rounds))),
        _right(case, drawn, found) if has_answer else np.zeros(len(found), bool),
        bool(share < (NO_GROUND if case.foot is None else LITTLE_GROUND)),
        case.other_unit,
        bool(case.up[2] > math.cos(math.radians(30))),
    )


def _right(case: Case, drawn: sample.Sample, found: list[Proposal]) -> Array:
    step = 1 + len(case.points) // 2000
    points, ground = case.points[::step] - drawn.centre, case.ground[::step]
    is_map, is_sensor = np.array([(one.scene == "map", one.view.is_sensor) for one in found]).T
    planes, ups = np.array([one.plane for one in found]), np.array([one.up[:3] for one in found])
    degrees = np.degrees(np.arccos(np.clip(ups @ case.up, -1, 1)))
    foot = np.zeros(3) if case.foot is None else case.foot - drawn.centre

    on = np.abs(planes[:, :3] @ points.T + planes[:, 3:]) < 0.08 + 0.005 * np.linalg.norm(
        points - foot, axis=1
    )
    is_on_ground = (on[:, ground].sum(axis=1) > 0.5 * on.sum(axis=1)) & (degrees < WIDEST_DEGREES)
    errors = degrees / DEGREES
    if case.foot is not None:
        errors = np.maximum(errors, np.abs(planes[:, :3] @ foot + planes[:, 3]) / METRES)
    fits = ~is_map & (is_on_ground | (errors < 1) & (case.foot is not None))
    from_sensor = fits & is_sensor & case.at_origin
    scans = _best(errors, from_sensor if from_sensor.any() else fits & ~is_sensor, 1.3)

    maps = _best(degrees / 7, is_map & (degrees < 12), 1)
    if not maps.any() and ground.sum() > 3:  # a turned hillside will do if it is laid flat
        normal = np.linalg.eigh(np.cov(points[ground].T))[1][:, 0]
        maps = is_map & (ups @ normal * np.sign(normal @ case.up) > math.cos(math.radians(12)))
    usual, other = (maps, scans) if case.foot is None else (scans, maps)
    return np.asarray(usual | other & case.either)


def _best(errors: Array, among: Array, enough: float) -> Array:
    return np.asarray(among & (errors < max(enough, 1.5 * errors[among].min(initial=math.inf))))
