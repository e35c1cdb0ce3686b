"""A scan as the network sees it on several grids, and the same points' places on each."""

import zlib
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from roadplane.config import METRES_PER_UNIT, Settings
from roadplane.datasets import classes
from roadplane.datasets.street.chance import Draw, Noise
from roadplane.detection.frame import decision, sample
from roadplane.detection.ground import grid
from roadplane.detection.ground import pipeline as ground
from roadplane.detection.road import inputs
from roadplane.detection.road.inputs import CHANNELS, MOST_INPUT, WINDOW
from roadplane.errors import DataError, NoGroundError
from roadplane.scan import Scan

HALF_CELLS = 2 * WINDOW
# Of each scan: its grids, and the ground points that are taught.
VIEWS, POINTS = 3, 4096
# A scan teaches nothing unless it has this many points of road, and this share of them was found as ground.
LEAST_ROAD, LEAST_FOUND = 200, 0.7
# Datasets disagree on whether a parking bay is road, so it counts little, as other ground.
PARKING_WEIGHT = 0.25
# A half cell counts by its points to this power: scores count points, but far cells matter too.
COUNT_POWER = 0.6
# The chances that a batch hides a scan's intensity, or inverts it.
UNLIT, INVERTED = 0.25, 0.05
# The spread of the logarithm of the gain that a batch gives each kind of input.
JITTER = {"points": 0.35, "heights": 0.18, "roughness": 0.18, "brightness": 0.18}


class Example(NamedTuple):
    pixels: list[bytes]
    """The network's inputs on each grid, with `detect`'s first. They are compressed, to fit in memory."""
    places: NDArray[np.int16]
    """(VIEWS, 2, POINTS): the row and column of each point's half cell."""
    points: NDArray[np.int32]
    """Their indices in the scan."""
    road: NDArray[np.float16]
    """The chance that each is road."""
    driven: NDArray[np.bool_] | None = None

    def image(self, view: int = 0) -> NDArray[np.int8]:
        return np.frombuffer(zlib.decompress(self.pixels[view]), np.int8).reshape(WINDOW, WINDOW, -1)


def example_of(
    scan: Scan, known: NDArray[np.uint16] | None, scales: Sequence[float], settings: Settings, seed: int
) -> Example | None:
    """`known` are the points' classes. Without them, `road` is left to be filled in."""
    rng, points = np.random.default_rng([seed, 14]), np.ascontiguousarray(scan.usable_points())
    try:
        drawn = sample.draw(points, METRES_PER_UNIT[settings.unit_of(scan)], scan.fields.get("intensity"))
        frame = decision.decide(drawn, scan, settings)
    except (DataError, NoGroundError):
        return None
    if frame.scene == "map":
        return None
    views = [ground.find(points, drawn, frame.view, frame.plane, settings.clearance)]
    weights, road = (views[0].labels == 1).astype(float), np.zeros(len(points), bool)
    if known is not None:
        road = np.isin(known, classes.ROAD)
        if road.sum() < LEAST_ROAD or weights[road].mean() < LEAST_FOUND:
            return None
        weights *= np.where(known == classes.PARKING, PARKING_WEIGHT, ~np.isin(known, classes.UNKNOWN))
    if not len(taught := np.flatnonzero(weights)):
        return None
    rows, columns = _half_cells(views[0], taught)
    cells = rows.astype(np.intp) * HALF_CELLS + columns
    chances = weights[taught] * np.bincount(cells)[cells] ** (COUNT_POWER - 1)
    taught = np.sort(rng.choice(taught, POINTS, p=chances / chances.sum()))

    for _ in range(1, VIEWS):
        x, y, z = rng.normal(size=3)
        turned = drawn._replace(spread=(x * x, y * y, z * z, x * y, x * z, y * z))
        view = frame.view._replace(place=(frame.view.place + rng.uniform(-0.2, 0.2, 3)).tolist())
        shaken = _shaken(points, views[0].surface.grid, rng)
        views.append(ground.find(shaken, turned, view, frame.plane, settings.clearance))
    images = (inputs.measure(view, drawn.intensity, scales).image for view in views)
    return Example(
        [zlib.compress(image.tobytes(), 1) for image in images],
        np.array([_half_cells(view, taught) for view in views]),
        taught.astype(np.int32),
        road[taught].astype(np.float16),
    )


def _half_cells(found: ground.Ground, indices: NDArray[np.intp]) -> NDArray[np.int16]:
    """(2, k): the row and column that answer for each of these points."""
    places = found.places[indices]
    halves = np.array([places >> 16, places & 0xFFFF], np.int32) // (grid.PLACE_STEPS // 2)
    return np.clip(halves + WINDOW - found.surface.grid.shape.side, 0, HALF_CELLS - 1).astype(np.int16)


def _shaken(points: NDArray[Any], laid: grid.Grid, rng: np.random.Generator) -> NDArray[Any]:
    """Lifted by what is no road's edge: swells, the rings of badly calibrated beams, and noise."""
    draw, unit = Draw(int(rng.integers(2**31)), stream=15), laid.zoom * laid.metres
    axes = np.array(laid.axes, np.float32)
    with np.errstate(all="ignore"):
        x, y = unit * axes[:2] @ (points - laid.foot).astype(np.float32).T
        width, rings = draw.spread(3, 15), 25 * np.log(x * x + y * y + 1)
        lift = Noise(draw, width)(x, y) * (width * draw.between(0, 0.005))
        lift += Noise(draw, draw.spread(2, 25))(rings, x / 4) * draw.between(0, 0.008, chance=0.6)
        lift += rng.standard_normal(len(x), np.float32) * draw.between(0, 0.008, chance=0.4)
    return np.asarray(points + np.outer(lift * points.any(axis=1), axes[2] / unit))


def varied(
    example: Example, views: int, rng: np.random.Generator
) -> list[tuple[NDArray[np.int8], NDArray[np.int16]]]:
    """The images and places of some of its views: mirrored, perhaps turned, and with other gains."""
    light, found = rng.choice((0, -1, 1), p=(UNLIT, INVERTED, 1 - UNLIT - INVERTED)), []
    shares = np.clip(np.arange(256, dtype=np.uint8).view(np.int8) / MOST_INPUT, -1, 1)
    for view in rng.permutation(VIEWS)[:views]:
        pixels, (rows, columns) = example.image(view).view(np.int64)[..., 0], example.places[view]
        if rng.random() < 0.5:
            pixels, rows = pixels[::-1], HALF_CELLS - 1 - rows
        if rng.random() < 0.5:
            pixels, columns = pixels[:, ::-1], HALF_CELLS - 1 - columns
        if rng.random() < (0.5 if view else 0.15):
            pixels, rows, columns = pixels.T, columns, rows
        image = pixels.copy()[..., None].view(np.int8)

        gain = {name: rng.lognormal(0, spread) for name, spread in JITTER.items()}
        gain["brightness"] *= light
        gain["roughness"] *= gain["heights"]
        gain |= dict.fromkeys(("step", "rise", "height"), gain["heights"])
        scaled = np.outer([gain.get(name, 1) for name in CHANNELS], shares)
        table = np.rint(MOST_INPUT * scaled / (1 - np.abs(shares) + np.abs(scaled) + 1e-9)).astype(np.int8)
        cells = image.reshape(-1, len(CHANNELS))
        held = np.flatnonzero(cells[:, 0])
        cells[held] = table.take(cells[held].view(np.uint8) + 256 * np.arange(len(CHANNELS)))
        found.append((image, np.array([rows, columns])))
    return found


def answers_at(places: NDArray[np.int16], side: int = WINDOW) -> NDArray[np.int32]:
    """Where these half cells are among the answers for an image of so many cells a side."""
    rows, columns = places.astype(np.int32)
    return np.asarray(((rows >> 2) * (side // 2) + (columns >> 2)) * 16 + (rows & 3) * 4 + (columns & 3))
