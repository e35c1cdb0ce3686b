"""Why a cloud has no answer, and which option settles it."""

import numpy as np

from roadplane.config import Settings
from roadplane.detection.frame.cloud import Cloud
from roadplane.detection.frame.proposals import WIDEST
from roadplane.detection.frame.sample import line_or_spot
from roadplane.errors import DataError, NoGroundError
from roadplane.geometry import Vector, level_axes

# Metres. Points that spread less than this in a direction have only noise there.
THIN = 0.03
# Metres. A sweep that its unit shrinks to a smaller radius was given the wrong one.
NARROWEST = 0.5
# With this chance of another unit, every length would too often be wrong.
DOUBTFUL_UNIT = 0.25
# Neighbours in bearing differ in range by less than this share of what any two do, in a single sweep.
ONE_RANGE_A_BEARING = 0.2
# Metres, and the share of the points that stand so high over their neighbours in a plot in cm or mm.
TOWERING, TOWERING_SHARE = 100.0, 0.05


def require_unit(cloud: Cloud, other_unit: float, up: Vector | None = None) -> None:
    """`other_unit` is the chance that the cloud is not in metres. Give `up` if no unit is stated."""
    across, towers = 2 * cloud.radius, up is not None and cloud.radius > TOWERING and _towers(cloud, up)
    if other_unit > DOUBTFUL_UNIT or towers:
        likely = "mm or cm" if cloud.radius > WIDEST or towers else "ft"
        raise DataError(
            f"the scene, {across:,.0f} across, looks too large to be in metres: "
            f"give its unit (--unit {likely}), or if it is, --unit m or --scene map"
        )
    if cloud.radius < NARROWEST and cloud.sample.metres < 1 and cloud.thins:
        raise DataError(f"in that unit the points spread over only {across:.2f} m: check --unit")


def _towers(cloud: Cloud, up: Vector) -> bool:
    """Whether things stand taller than any wood or town, and steeper than any mountain."""
    x, y, z = np.array(level_axes(up)) @ cloud.sample.rows
    side = cloud.radius / 12
    squares = np.unique(x // side + 1j * (y // side), return_inverse=True)[1]
    floors = np.full(len(z), np.inf)
    np.minimum.at(floors, squares, z)
    return bool(np.mean(z - floors[squares] > max(TOWERING, 3 * side)) > TOWERING_SHARE)


def require_surfaces(cloud: Cloud) -> None:
    """Refuse a spot, a line, and the outline that a 2D scanner draws."""
    require_unit(cloud, 0)
    squares, axes = np.linalg.eigh(np.cov(cloud.sample.rows, bias=True))
    thickness, width, _ = np.sqrt(np.abs(squares))
    if width < THIN:
        raise line_or_spot()
    if thickness < THIN:
        x, y = axes[:, 1:].T @ (cloud.sample.rows.T - cloud.views[0].place).T
        ranges = np.log(np.hypot(x, y) + THIN)
        steps = np.diff(ranges[np.argsort(np.arctan2(y, x))])
        if np.median(np.abs(steps)) < ONE_RANGE_A_BEARING * np.median(np.abs(np.diff(ranges))):
            raise NoGroundError(
                "no ground: this is a flat scan, as from a 2D scanner, with one range for each bearing"
            )


def no_ground(cloud: Cloud, settings: Settings) -> NoGroundError | DataError:
    if settings.scene == "scan" and cloud.radius > WIDEST:
        return DataError(
            f"the points spread over {2 * cloud.radius:,.0f} m, far more than one scan: "
            "give their unit (--unit mm, cm or ft), or leave out --scene scan"
        )
    if settings.up_direction():
        return NoGroundError("no ground: no surface faces the up that was given; check --up, or give --scene")
    return NoGroundError(
        "no ground: no surface is likely to be the ground. It may be hidden, or removed already; "
        "if it is there, give --up, or --scene map for a map"
    )
