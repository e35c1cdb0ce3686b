"""Trials of the detector that the benchmarks and the tests share."""

import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from roadplane import NoGroundError, Plane, Result, Scan, detect
from roadplane.datasets.classes import GROUND, ROAD
from roadplane.datasets.labelled import LabelledScan
from roadplane.datasets.street import Sensor, SimulatedScan, Street, random_scene, simulate
from roadplane.evaluation import obstacles
from roadplane.evaluation.scores import Mask

Verdict = Literal["right", "refused", "wrong"]

# A plane is right within so many degrees, and metres under the sensor.
DEGREES, METRES = 3.0, 0.15
KINDS = ("street", "car park", "corridor", "room", "lorries", "embankment", "ditches", "walkway", "own body")
SENSORS = ("16", "32", "64", "128", "forward", "dome")
HEIGHTS = (0.35, 2.1)
LEAST_GROUND = 0.03
# Fewer firings than a real sensor's are quicker to simulate, and still more than the detector draws.
COLUMNS = 400
# Metres: a car's shadow, and how far out such patches are hidden.
PATCH, HIDDEN_RANGES = (4.4, 2.0), (6, 12, 19, 26, 33, 39)
UPSIDE_DOWN = np.array([1, -1, -1], np.float32)


def percent(shares: Any, digits: int = 1) -> str:
    """Of their mean."""
    return f"{100 * np.mean(shares):.{digits}f}"


def upright_scene(kind: str, seed: int) -> SimulatedScan | None:
    """Any sensor at any height. None if it sees too little of the ground that it stands over."""
    random = np.random.default_rng([KINDS.index(kind), seed])
    street, drawn = random_scene(kind, seed, SENSORS[seed % len(SENSORS)])
    # A sensor over a car's roof is as high as that needs.
    height = drawn.height if drawn.body else random.uniform(*HEIGHTS)
    truth = simulate(street, replace(drawn, height=height, columns=COLUMNS), seed)
    on_level = np.isin(truth.classes, ROAD) & (np.abs(truth.plane.distance(truth.scan.points)) < 0.1)
    return truth if on_level.mean() >= LEAST_GROUND else None


def inverted_car_park(seed: int) -> tuple[NDArray[Any], Plane]:
    street, _ = random_scene("car park", seed)
    height = np.random.default_rng(seed).uniform(1.2, min(2.1, street.ceiling - 0.15))
    truth = simulate(street, Sensor.named(SENSORS[seed % 4], height=height, columns=COLUMNS), seed)
    return truth.scan.points * UPSIDE_DOWN, Plane(truth.plane.normal * UPSIDE_DOWN, truth.plane.offset)


def hill_ahead(grade: float, sensor: str, seed: int) -> SimulatedScan:
    """A street with traffic, whose grade changes 2 to 12 m ahead."""
    street = Street(hill=grade, hill_start=2 + 2 * (seed % 6), cars=5)
    return simulate(street, Sensor.named(sensor, columns=600), seed)


def hill_kept(truth: SimulatedScan) -> float:
    """The share of the ground from 12 to 50 m ahead that is found. A refusal finds none."""
    ahead = truth.scan.points[:, 0]
    on_hill = np.isin(truth.classes, GROUND) & (ahead > 12) & (ahead < 50)
    try:
        return float(detect(truth.scan, road=False).ground[on_hill].mean())
    except NoGroundError:
        return 0.0


def is_right(found: Plane, true: Plane) -> bool:
    """The side counts too."""
    return bool(
        found.normal @ true.normal > np.cos(np.radians(DEGREES)) and abs(found.offset - true.offset) < METRES
    )


def verdict(scan: Any, true: Plane, **options: Any) -> Verdict:
    try:
        return "right" if is_right(detect(scan, **options).plane, true) else "wrong"
    except NoGroundError:
        return "refused"


def crops(labelled: LabelledScan) -> Iterator[tuple[str, NDArray[Any]]]:
    """Parts of a scan whose z is up, in its sensor's, its vehicle's and a map's coordinates."""
    points, road = labelled.scan.points, np.isin(labelled.classes, ROAD)
    x, y, z = points.T
    parts = {
        "ahead": (x > 0) & (x < 12) & (np.abs(y) < 4),
        "ground": np.isin(labelled.classes, GROUND),
        "road": road,
    }
    shifts = {"sensor": (0, 0, 0), "vehicle": (1, 0, -np.median(z[road])), "map": (456e3, 543e4, 115)}
    for part, kept in parts.items():
        for frame, shift in shifts.items():
            yield f"{part}, {frame}", points[kept] + np.array(shift, np.float64)


def instability(cloud: NDArray[Any], before: Result, rows: NDArray[np.intp]) -> tuple[float, float]:
    """1 - IoU of the ground and of the road, when only these rows are given, in this order."""
    after = detect(cloud[rows])
    pairs = (before.ground[rows], after.ground), (before.road[rows], after.road)
    ground, road = (np.count_nonzero(old ^ new) / max(1, np.count_nonzero(old | new)) for old, new in pairs)
    return ground, road


def hidden_ground(labelled: LabelledScan, random: np.random.Generator) -> NDArray[np.float64]:
    """The errors of `z_at` at the road's points in patches whose points were all deleted. NaN is infinite."""
    points, road = labelled.scan.points, np.isin(labelled.classes, ROAD)
    hidden = np.zeros(len(points), bool)
    for ahead in (*HIDDEN_RANGES, *np.negative(HIDDEN_RANGES)):
        if len(near := points[road & (np.abs(points[:, 0] - ahead) < 1) & (np.abs(points[:, 1]) < 8)]):
            hidden |= (np.abs(points[:, :2] - random.choice(near)[:2]) < np.divide(PATCH, 2)).all(axis=1)
    lost = points[hidden & road]
    errors = np.abs(detect(points[~hidden], road=False).surface.z_at(lost[:, :2]) - lost[:, 2])
    return np.nan_to_num(errors, nan=np.inf)


def with_true_road(result: Result, classes: NDArray[np.uint16]) -> Result:
    """The detector's ground, split as the labels split it."""
    road = result.ground & np.isin(classes, ROAD)
    labels = np.where(result.ground, 2 - road, result.labels).astype(np.uint8)
    return replace(result, labels=labels, road_score=road.astype(np.float32))


def low_obstacles(
    ground_of: Callable[[Scan], Mask],
    changed: Iterable[obstacles.ChangedScan],
    unchanged: Iterable[LabelledScan] = (),
) -> obstacles.Tally:
    """Score any function from a scan to its ground mask. A refusal finds nothing, and loses all the road."""

    def ask(scan: Scan) -> Mask | None:
        try:
            return ground_of(scan)
        except NoGroundError:
            return None

    things = np.zeros((len(obstacles.KINDS), len(obstacles.RANGES), 2), np.int64)
    for one in changed:
        things += obstacles.sightings(one, ask(one.scan))
    lost = []
    for labelled in unchanged:
        if (road := np.isin(labelled.classes, ROAD)).any():
            ground = ask(labelled.scan)
            lost.append(1.0 if ground is None else 1 - ground[road].mean())
    return obstacles.Tally(things, float(np.mean(lost)) if lost else math.nan)
