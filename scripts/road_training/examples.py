"""Labelled scans as the network sees them, and batches of them with their symmetries."""

import zlib
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from road_training.mixture import mixed_scan
from roadplane import RoadplaneError, Scan, Settings
from roadplane.config import METRES_PER_UNIT
from roadplane.datasets import classes
from roadplane.datasets.labelled import LabelledScan
from roadplane.detection.frame import decision as frame
from roadplane.detection.frame import sample
from roadplane.detection.ground import grid
from roadplane.detection.ground import pipeline as ground
from roadplane.detection.road import inputs
from roadplane.detection.road.inputs import CHANNELS, MOST_INPUT, WINDOW

HALF_CELLS = 2 * WINDOW
# A scan teaches nothing unless it has this many points of road, and this share of them was found as ground.
LEAST_ROAD, LEAST_FOUND = 200, 0.7
# Datasets disagree on whether a parking bay is road, so it counts little, as other ground.
PARKING_WEIGHT = 0.1
# A half cell counts by its points to this power: scores count points, but far cells matter too.
COUNT_POWER = 0.6
# The chances that a batch hides a scan's intensity, or inverts it.
UNLIT, INVERTED = 0.25, 0.05
# The spread of the logarithm of the gain that a batch gives each kind of input.
JITTER = {"points": 0.35, "heights": 0.18, "roughness": 0.18, "brightness": 0.18}


class Example(NamedTuple):
    pixels: bytes
    """The network's inputs, compressed so that all the examples fit in memory."""
    places: NDArray[np.int16]
    """(2, k): the row and column of each half cell that holds labelled ground."""
    road: NDArray[np.float16]
    """The share of each one's points that are road."""
    weights: NDArray[np.float16]

    @property
    def image(self) -> NDArray[np.int8]:
        return np.frombuffer(zlib.decompress(self.pixels), np.int8).reshape(WINDOW, WINDOW, len(CHANNELS))


class Lesson(NamedTuple):
    """An example, as one batch has it."""

    image: NDArray[np.int8]
    places: NDArray[np.int16]
    road: NDArray[np.float16]
    weights: NDArray[np.float16]


def find_ground(scan: Scan, settings: Settings) -> ground.Ground | None:
    points = np.ascontiguousarray(scan.usable_points())
    try:
        drawn = sample.draw(points, METRES_PER_UNIT[settings.unit_of(scan)])
        decided = frame.decide(drawn, scan, settings)
    except RoadplaneError:
        return None
    if decided.scene == "map":
        return None
    return ground.find(points, drawn, decided.view, decided.plane, settings.clearance)


def half_cells(found: ground.Ground) -> NDArray[np.int64]:
    """(2, N): each point's row and column, which are outside the window for a far one."""
    steps = np.array([found.places >> 16, found.places & 0xFFFF], np.int64)
    return steps // (grid.PLACE_STEPS // 2) + WINDOW - found.surface.grid.shape.side


def example_of(labelled: LabelledScan, scales: Sequence[float], settings: Settings) -> Example | None:
    found, road = find_ground(labelled.scan, settings), np.isin(labelled.classes, classes.ROAD)
    if found is None or road.sum() < LEAST_ROAD or np.mean(found.labels[road] == 1) < LEAST_FOUND:
        return None
    taught = (found.labels == 1) & ~np.isin(labelled.classes, classes.UNKNOWN)
    rows, columns = half_cells(found)[:, taught].clip(0, HALF_CELLS - 1)
    numbers = rows * HALF_CELLS + columns
    counts = np.bincount(numbers, np.where(labelled.classes[taught] == classes.PARKING, PARKING_WEIGHT, 1))
    held = np.flatnonzero(counts)
    shares, weights = np.bincount(numbers, road[taught])[held] / counts[held], counts[held] ** COUNT_POWER
    # F1 is relative to the road's size, so a narrow road's cells count for more.
    weights *= len(held) / (weights.sum() / 2 + weights @ shares)
    image = inputs.measure(found, labelled.scan.fields.get("intensity"), scales).image
    places = np.array(np.divmod(held, HALF_CELLS), np.int16)
    return Example(
        zlib.compress(image.tobytes(), 1), places, shares.astype(np.float16), weights.astype(np.float16)
    )


def simulated(seed: int, scales: Sequence[float]) -> list[Example]:
    """One scan on two grids, since the second costs a tenth of a new scan."""
    made, rng = mixed_scan(seed), np.random.default_rng([seed, 13])
    settings = Settings(up=made.plane.normal.tolist(), scene="scan")
    views = (processed(one, rng) for one in (made, on_another_grid(made, rng)))
    return [example for view in views if (example := example_of(view, scales, settings))]


def on_another_grid(made: LabelledScan, rng: np.random.Generator) -> LabelledScan:
    """The grid points at the farthest echo, so a stray one beyond it turns the grid."""
    points, bearing = made.scan.points, rng.normal(size=3)
    stray = bearing * (1.05 * np.linalg.norm(points, axis=1).max(initial=1) / np.linalg.norm(bearing))
    fields = {"intensity": np.append(made.scan.fields["intensity"], np.float32(0))}
    scan = Scan(np.vstack([points, stray], dtype=points.dtype), fields)
    return LabelledScan(made.name, scan, np.append(made.classes, np.uint16(classes.OUTLIER)))


def processed(made: LabelledScan, rng: np.random.Generator) -> LabelledScan:
    """Now and then, what users do to a scan before they pass it on."""
    points, kept, chance = made.scan.points, np.arange(len(made.classes)), rng.random()
    if chance < 0.02:
        kept = np.flatnonzero(np.isin(made.classes, classes.GROUND if chance < 0.012 else classes.ROAD))
    elif chance < 0.05:
        kept = np.unique(points // rng.uniform(0.05, 0.25) @ (1e8, 1e4, 1), return_index=True)[1]
    elif chance < 0.08:
        kept = np.flatnonzero(np.linalg.norm(points, axis=1) > rng.uniform(2, 6))
    elif chance < 0.4:  # the shadows of aerials and roof racks
        bearings, ranges = np.arctan2(points[:, 1], points[:, 0]), np.hypot(points[:, 0], points[:, 1])
        for middle, half, reach in rng.uniform((-3, 0.03, 3), (3, 0.25, 7), (rng.integers(1, 6), 3)).tolist():
            ranges[(np.abs(bearings - middle) < half) & (ranges < reach)] = 0
        kept = np.flatnonzero(ranges)
    if rng.random() < 0.04:  # a second head, badly calibrated
        sunk = (rng.random(len(points)) < rng.uniform(0.05, 0.3)) * rng.uniform(0.03, 0.12)
        points = points - np.outer(sunk, (0, 0, 1))
    if rng.random() < 0.03:  # a model town, for a small robot
        points = points * rng.uniform(0.2, 0.6)
    # Far from the origin, the sensor's place has to be guessed.
    points = points[kept] + (1000.0 if rng.random() < 0.04 else 0.0)
    scan = Scan(points, {"intensity": made.scan.fields["intensity"][kept]})
    return LabelledScan(made.name, scan, made.classes[kept])


def varied(example: Example, rng: np.random.Generator) -> Lesson:
    """Mirrored, perhaps turned, and with other gains."""
    pixels, (rows, columns) = example.image.view(np.int64)[..., 0], example.places
    if rng.random() < 0.5:
        pixels, rows = pixels[::-1], HALF_CELLS - 1 - rows
    if rng.random() < 0.5:
        pixels, columns = pixels[:, ::-1], HALF_CELLS - 1 - columns
    if rng.random() < 0.5:
        pixels, rows, columns = pixels.T, columns, rows
    image = pixels.copy()[..., None].view(np.int8)

    gain = {name: rng.lognormal(0, spread) for name, spread in JITTER.items()}
    gain["brightness"] *= rng.choice((0, -1, 1), p=(UNLIT, INVERTED, 1 - UNLIT - INVERTED))
    gain["roughness"] *= gain["heights"]
    gain |= dict.fromkeys(("step", "rise", "height"), gain["heights"])
    shares = np.clip(np.arange(256, dtype=np.uint8).view(np.int8) / MOST_INPUT, -1, 1)
    scaled = np.outer([gain.get(name, 1) for name in CHANNELS], shares)
    table = np.rint(MOST_INPUT * scaled / (1 - np.abs(shares) + np.abs(scaled) + 1e-9)).astype(np.int8)
    cells = image.reshape(-1, len(CHANNELS))
    held = np.flatnonzero(cells[:, 0])
    cells[held] = table.take(cells[held].view(np.uint8) + 256 * np.arange(len(CHANNELS)))
    return Lesson(image, np.array([rows, columns]), example.road, example.weights)
