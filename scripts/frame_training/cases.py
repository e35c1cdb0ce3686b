"""A simulated place as a user might bring it: spoiled, cropped, cut, moved, turned, or in another unit."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scan_changes import turn_by_name
from scipy.spatial.transform import Rotation

from frame_training.places import Place
from roadplane.datasets.street.chance import Draw
from roadplane.datasets.street.maps import one_in_each_voxel
from roadplane.geometry import level_axes

Array = NDArray[Any]
Random = np.random.Generator

SCAN_TURNS = {"upright": 48, "leaning": 6, "pitched": 9, "inverted": 11, "side": 6, "camera": 6, "random": 14}
MAP_TURNS = {"upright": 64, "pitched": 9, "inverted": 9, "y up": 7, "camera": 2, "random": 9}
CAMERA_TURNS = {"upright": 20, "level": 20, "camera": 35, "y up": 15, "random": 10}
CROPS = {"none": 62, "wedge": 14, "box": 7, "near": 3, "ground": 3, "cut": 5, "voxels": 8}
LOSSES = {"none": 90, "ground": 5, "above": 3, "cut": 1.5, "band": 2, "thing": 1.5, "slice": 0.7, "noise": 2}
ORIGINS = {"sensor": 72, "vehicle": 16, "raised": 1, "beside": 4, "far": 7}
# Where nothing has a size that tells feet from metres.
SIZELESS = ("depth camera", "tripod", "room", "corridor", "off road", "park")


class Case(NamedTuple):
    points: Array
    ground: Array
    up: Array
    """The normal of the plane under a scan's sensor, or a map's true up."""
    foot: Array | None
    """Where that sensor stands; None for a map."""
    at_origin: bool
    """Whether the origin is at the sensor, or on its vehicle."""
    either: bool
    """Whether it will do as a scan and as a map."""
    other_unit: bool = False


def case_of(place: Place, seed: int) -> Case:
    draw, rng = Draw(seed, stream=18), np.random.default_rng([seed, 19])
    return (_map if place.plane is None else _scan)(place, draw, rng)


def _scan(place: Place, draw: Draw, rng: Random) -> Case:
    assert place.plane is not None
    axes, height = np.array(level_axes(place.plane)), place.plane[3]
    points, ground = _spoiled(place.points @ axes.T, place.ground, height, draw, rng)
    crop, loss = draw.among(CROPS), draw.among(LOSSES)
    if place.kind in ("tripod", "town") and draw.happens(0.25):
        crop = "voxels"
    if place.kind == "depth camera" and draw.happens(0.5):
        loss = "none"
    kept = _cropped(crop, points, ground, draw, rng)
    points, ground = _without_ground(loss, points[kept], ground[kept], height, draw, rng)
    if draw.happens(0.12):
        kept = rng.permutation(len(points))[: int(draw.spread(150, 4000))]
        points, ground = points[kept], ground[kept]

    origin = "sensor" if place.kind == "depth camera" and draw.happens(0.6) else draw.among(ORIGINS)
    shift = {
        "sensor": np.zeros(3),
        "vehicle": np.array([*rng.uniform(-1.6, 1.6, 2), height - draw.between(0, 0.55, chance=0.5)]),
        "raised": np.array([0, 0, -draw.between(0, 3)]),
        "beside": rng.normal(0, [1, 1, 0.1]) * draw.spread(10, 150),
        "far": _far_origin(draw, rng),
    }[origin]
    name = draw.among(CAMERA_TURNS if place.kind == "depth camera" else SCAN_TURNS)
    # A sensor gives points along its own axes. Software levels them by the vehicle, or by gravity.
    own = axes.T if origin == "sensor" and name != "level" else np.eye(3)
    if origin in ("far", "beside") or draw.happens(0.1):
        own = place.pose[:3, :3] @ axes.T
    turn = turn_by_name("upright" if name == "level" else name, rng) @ own
    if origin == "far" and name != "upright" and draw.happens(0.5):
        shift = shift @ turn

    scale = draw.between(0.85, 1.15) if draw.happens(0.95) else draw.spread(0.22, 0.8)
    is_sized = place.kind not in SIZELESS and crop in ("none", "wedge", "voxels")
    unit = draw.among({"m": 90, "ft": 8 * is_sized, "cm": 1, "mm": 1}) if loss == "none" else "m"
    if unit != "m" and origin != "far":
        scale = {"ft": 1 / 0.3048, "cm": 100, "mm": 1000}[unit]
    at_origin = bool(np.hypot(*shift[:2]) < 4 and -4 < shift[2] < height + 0.3)
    either = not at_origin and (crop in ("box", "near", "voxels") or place.kind in ("depth camera", "tripod"))
    foot = scale * turn @ (shift - (0, 0, height))
    return Case(scale * (points + shift) @ turn.T, ground, turn[:, 2], foot, at_origin, either, scale > 3)


def _spoiled(points: Array, ground: Array, height: float, draw: Draw, rng: Random) -> tuple[Array, Array]:
    """What real scans have and the simulator lacks. Rows keep their order."""
    points, ground = points.copy(), ground.copy()

    def some(most: float, among: Any = True) -> Array:
        chosen = (rng.random(len(points)) < most * draw.spread(0.03, 1)) & among
        ground[chosen] = False
        return np.asarray(chosen)

    if draw.happens(0.25):  # mirrored in a wet road or a polished floor
        mirrored = some(0.12, ~ground & (points[:, 2] < 4))
        points[mirrored, 2] = -2 * height - points[mirrored, 2]
    if draw.happens(0.4):  # by way of a window or a car's side
        beyond = some(0.03)
        points[beyond] *= rng.uniform(1.1, 2.5, (beyond.sum(), 1))
    if draw.happens(0.2):  # the sensor's own mast and cover, and spray
        near = some(0.45, points[:, 2] < draw.between(0, 9, chance=0.3))
        reach = draw.spread(0.05, 1.2) * rng.lognormal(0, draw.between(0.05, 0.6), (near.sum(), 1))
        points[near] *= np.minimum(1, reach / np.linalg.norm(points[near], axis=1, keepdims=True))
    if draw.happens(0.3):  # leaves, balconies and windows, where the simulator has plain boxes
        points[~ground] *= 1 + rng.exponential(draw.spread(0.002, 0.03), ((~ground).sum(), 1))
    return points, ground


def _cropped(crop: str, points: Array, ground: Array, draw: Draw, rng: Random) -> Array:
    some = points[rng.integers(len(points))]
    bearing = np.arctan2(some[1], some[0])
    x, y = (points @ Rotation.from_euler("z", bearing).as_matrix()).T[:2]
    if crop == "wedge":
        return np.asarray(np.abs(np.arctan2(y, x)) < np.radians(draw.spread(22, 90)))
    if crop == "box":
        length = draw.spread(4, 50)
        return np.asarray(
            (x > -length * draw.count(1)) & (x < length) & (np.abs(y) < length * draw.between(0.2, 1))
        )
    if crop == "near":
        return np.asarray(np.hypot(x, y) < draw.spread(5, 25))
    if crop == "cut":
        return np.asarray((np.arange(len(x)) < len(x) * draw.between(0.1, 0.8))[:: draw.sign()])
    if crop == "voxels":
        return np.isin(np.arange(len(x)), one_in_each_voxel(points, draw.spread(0.08, 1)))
    return ground if crop == "ground" else np.ones(len(x), bool)


def _without_ground(
    loss: str, points: Array, ground: Array, height: float, draw: Draw, rng: Random
) -> tuple[Array, Array]:
    """A cut may leave some."""
    if loss == "none" or not len(points):
        return points, ground
    if loss == "noise":
        return (noise := _noise(draw, rng)), np.zeros(len(noise), bool)
    if loss == "slice":  # a 2D scanner's
        flat = points[~ground & (np.abs(points[:, 2]) < 0.02 * np.hypot(*points.T[:2]))] * (1, 1, 0)
        return flat, np.zeros(len(flat), bool)
    kept = ~ground & (points[:, 2] > draw.between(-0.1, 0.4) - height)
    if loss == "above":
        kept = points[:, 2] > draw.between(-0.4 * height, 0.3, chance=0.5)
    elif loss == "cut":
        kept = np.arange(len(points)) > len(points) * draw.between(0.7, 0.95)
    elif loss == "band":  # the first rings of a file that is stored from the top down
        elevations = np.degrees(np.arctan2(points[:, 2], np.hypot(*points.T[:2]))) - draw.between(-1.5, 1)
        kept = (elevations > 0) & (elevations < draw.spread(1.5, 8))
    elif loss == "thing" and kept.any():
        kept &= np.linalg.norm(points - rng.choice(points[kept]), axis=1) < draw.spread(1.5, 10)
    return points[kept], ground[kept]


def _noise(draw: Draw, rng: Random) -> Array:
    count, size = int(draw.spread(300, 6000)), draw.spread(1, 250)
    points = rng.normal(0, 0.5, (count, 3)) if draw.happens(0.4) else rng.uniform(-1, 1, (count, 3))
    if draw.happens(0.3):  # clumps and strands, as of pylons and wires
        parts = rng.choice(12, count, p=rng.dirichlet(np.full(12, 0.5)))
        strands = rng.normal(0, [1, 1, 0.2]) * (rng.random((12, 1)) < 0.6)
        ends, widths = rng.normal(0, draw.spread(0.05, 1), (12, 3)), rng.lognormal(-4, 1, (12, 1))
        ends[0] = 0
        return np.asarray(
            size * (ends[parts] + strands[parts] * rng.random((count, 1)) + widths[parts] * points)
        )
    if draw.happens(0.15):
        return np.asarray(size * points / np.linalg.norm(points, axis=1, keepdims=True))
    shape = [1, draw.spread(0.3, 1), max(draw.spread(0.04, 1), 1 / size)]
    return np.asarray(size * points * (shape if draw.happens(0.85) else [1, 0.002, 0.002]))


def _far_origin(draw: Draw, rng: Random) -> Array:
    """As in a national grid or a site's, whose heights are over the sea."""
    across = (
        rng.uniform(0.1, 1, 2) * draw.spread(300, 6e6) * (1 if draw.happens(0.7) else rng.choice([-1, 1], 2))
    )
    return np.array([*across, draw.spread(1, 2500) if draw.happens(0.85) else -draw.spread(1, 100)])


def _on_route(points: Array, ground: Array, draw: Draw) -> Array:
    """A drive that loops may start anywhere in its map."""
    under = points[ground] if ground.any() else points
    middle = under[np.linalg.norm(under - np.median(under, axis=0), axis=1).argsort()[len(under) // 20]]
    return np.asarray(middle + np.array([0, 0, draw.between(0, 2.2)]))


def _map(place: Place, draw: Draw, rng: Random) -> Case:
    points, ground = place.points.astype(np.float64), place.ground.copy()
    is_survey = place.kind in ("airborne", "terrain", "drawn")
    if draw.happens(0.25):
        some, half = (
            rng.choice(points[~ground] if 0 < ground.mean() < 1 else points),
            np.ptp(points[:, :2], axis=0).max() * rng.uniform(0.1, 0.4, 2),
        )
        kept = (np.abs(points - some)[:, :2] < half).all(axis=1)
        points, ground = points[kept], ground[kept]
    if place.kind not in ("terrain", "drawn") and draw.happens(0.05 if is_survey else 0.14):
        kept = ~ground & (points[:, 2] > np.quantile(points[:, 2], draw.between(0, 0.9, chance=0.4)))
        points, ground = points[kept], ground[kept]
    elif draw.happens(0.15):  # under a denser canopy
        kept = ~ground | (rng.random(len(ground)) < draw.spread(0.1, 1))
        points, ground = points[kept], ground[kept]
    if is_survey and draw.happens(0.25):  # undergrowth
        grown = ground & (rng.random(len(ground)) < draw.between(0.2, 0.95))
        points[grown, 2] += rng.exponential(
            draw.spread(0.001, 0.04) * min(60, np.ptp(points[:, 0]) if len(points) else 0), grown.sum()
        )
    for low, high, most in (-5, -0.5, 0.02), (1, 80, 0.06):
        if draw.happens(0.15):
            strays = rng.random(len(points)) < most * draw.spread(0.05, 1)
            points[strays, 2] += rng.uniform(low, high, strays.sum())
            ground &= ~strays
    if not is_survey and draw.happens(0.5):  # as sweeps that do not quite line up
        points += rng.normal(0, draw.spread(0.005, 0.08), points.shape)
    if not len(points):
        return Case(points, ground, np.zeros(3), None, False, False)
    if draw.happens(0.08):
        kept = rng.permutation(len(points))[: int(draw.spread(150, 4000))]
        points, ground = points[kept], ground[kept]
    if is_survey and draw.happens(0.15):  # in feet that it does not state, or of a whole district
        points *= (
            1 / 0.3048 if draw.happens(0.5) else np.array([1, 1, draw.spread(0.2, 1)]) * draw.spread(1, 15)
        )

    elif place.kind == "terrain" and draw.happens(0.3):  # as small as a flight of steps
        points *= draw.spread(1.5, 8) / np.ptp(points, axis=0).max()

    origin = draw.among(
        {"start": 5 * (place.kind == "slam"), "middle": 1.5, "corner": 1.5, "far": 6 if is_survey else 2}
    )
    low, middle = points.min(axis=0), np.median(points, axis=0)
    lift = np.array([0, 0, draw.spread(0.3, 500) * draw.happens(0.5)])
    shift = {
        "start": -place.pose[:3, 3] if draw.happens(0.6) else -_on_route(points, ground, draw),
        "middle": lift - (*middle[:2], low[2] if draw.happens(0.5) else middle[2]),
        "corner": lift - low,
        "far": _far_origin(draw, rng) - middle,
    }[origin]
    name = draw.among(MAP_TURNS)
    if place.kind == "drawn":
        name = "upright" if draw.happens(0.85 if ground.all() else 0.3) else name
        if draw.happens(0.35):
            origin, shift = "start", -_on_route(points, ground, draw) - (0, 0, 0.2)
        elif draw.happens(0.1):  # as an Earth-centred one is, once it is turned by the up that it states
            name, shift = "upright", np.array([*rng.normal(0, 1e4, 2), 6.37e6])
    turn = turn_by_name(name, rng)
    if origin == "start" and place.kind == "slam":  # in the first sweep's axes, which lean a little
        turn = turn @ Rotation.from_rotvec(rng.normal(0, 0.025, 3)).as_matrix()
    points = (points + shift) @ turn.T if draw.happens(0.6) else (points - middle) @ turn.T + middle + shift
    # A short drive's map, or a few stations', will do as a scan from a place among them.
    at_origin = origin == "start" or (origin == "middle" and place.kind == "terrestrial")
    is_small = np.quantile(np.linalg.norm(points, axis=1), 0.9) < 55
    return Case(points, ground, turn[:, 2], None, at_origin, bool(at_origin and is_small))
