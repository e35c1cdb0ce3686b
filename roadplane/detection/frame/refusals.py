"""Why a cloud has no ground. None of this runs for an ordinary scan."""

import numpy as np

from roadplane.detection.frame.sample import Sample, line_or_spot
from roadplane.detection.frame.upright import Viewpoint
from roadplane.errors import DataError, NoGroundError
from roadplane.geometry import Vector

# Metres. Points that spread less than this in a direction have only noise there.
THIN = 0.03
# Metres. A scene that its unit shrinks to a smaller radius was given the wrong one.
NARROWEST = 0.5
# Neighbours in bearing differ in range by less than this share of what any two do, in a single sweep.
ONE_RANGE_A_BEARING = 0.2


def require_unit(sample: Sample, view: Viewpoint, too_wide: bool) -> None:
    if too_wide:
        raise DataError(
            f"the points spread over {2 * view.radius:,.0f} m about a sensor, far more than one scan: "
            "give their unit (--unit mm, cm or ft), or --scene map"
        )
    if sample.metres < 1 and view.radius < NARROWEST:
        raise DataError(f"in that unit the points spread over only {2 * view.radius:.2f} m: check --unit")


def too_wide(view: Viewpoint) -> DataError:
    return DataError(
        f"the points spread over {2 * view.radius:,.0f} m, far more than one scan: "
        "give their unit (--unit mm, cm or ft), or leave out --scene scan"
    )


def require_surfaces(sample: Sample, view: Viewpoint) -> None:
    """Refuse a spot, a line, and the outline that a 2D scanner draws."""
    squares, axes = np.linalg.eigh(np.cov(sample.rows, bias=True))
    thickness, width, _ = np.sqrt(np.abs(squares))
    if width < THIN:
        raise line_or_spot()
    if thickness < THIN:
        x, y = axes[:, 1:].T @ (sample.rows.T - view.place).T
        ranges = np.log(np.hypot(x, y) + THIN)
        steps = np.diff(ranges[np.argsort(np.arctan2(y, x))])
        if np.median(np.abs(steps)) < ONE_RANGE_A_BEARING * np.median(np.abs(np.diff(ranges))):
            raise NoGroundError(
                "no ground: this is a flat scan, as from a 2D scanner, with one range for each bearing"
            )


def no_ground(up: Vector | None) -> NoGroundError:
    if up:
        return NoGroundError("no ground: no surface faces the up that was given; check --up")
    return NoGroundError(
        "no ground: no open, level surface is in view. It may be hidden, or removed already; "
        "if it is there, give --up, or --scene map for a map"
    )
