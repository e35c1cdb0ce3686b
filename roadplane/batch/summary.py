"""One scan's result as figures, and as the text that the terminal shows."""

from typing import Any

import numpy as np

from roadplane.detection import Result
from roadplane.labels import INVALID, OTHER_GROUND, ROAD

FIGURES = {
    "points",
    "invalid_points",
    "plane",
    "unit",
    "sensor_height",
    "pitch",
    "roll",
    "support",
    "time_ms",
}
FIGURES |= {"ground_share", "road_share", "other_ground_share"}


def figures(result: Result, unit: str, seconds: float) -> dict[str, Any]:
    """What a scan's JSON reports. `seconds` is the detector's time, without reading or writing."""
    road, other, invalid = (int(np.count_nonzero(result.labels == k)) for k in (ROAD, OTHER_GROUND, INVALID))
    valid = len(result.labels) - invalid
    split = result.road_score is not None
    return {
        "points": len(result.labels),
        "invalid_points": invalid,
        "plane": [float(value) for value in result.plane.coefficients],
        "unit": unit,
        "sensor_height": None if result.sensor is None else float(result.sensor_height),
        "pitch": result.plane.pitch,
        "roll": result.plane.roll,
        "support": float(result.support),
        "ground_share": (road + other) / valid,
        "road_share": road / valid if split else None,
        "other_ground_share": other / valid if split else None,
        "time_ms": round(seconds * 1000, 3),
    }


def describe(name: str, found: dict[str, Any]) -> str:
    """The lines printed for one scan, from its `figures`."""
    a, b, c, d = found["plane"]
    points = f"{found['points']:,} points"
    if found["invalid_points"]:
        points += f", {found['invalid_points']:,} of them invalid"
    ground = f"{found['ground_share']:.1%}"
    if found["road_share"] is not None:
        ground += f": road {found['road_share']:.1%}, other ground {found['other_ground_share']:.1%}"
    unit = "" if found["unit"] == "m" else f" ({found['unit']})"
    digits = 10 if found["sensor_height"] is None else 4  # a map's coordinates run to millions
    rows = {
        "plane": f"{a:z.{digits}f} x {term(b, digits)} y {term(c, digits)} z {term(d, 3)} = 0{unit}",
        **pose(found["sensor_height"], found["pitch"], found["roll"]),
        "support": f"{found['support']:.1%}",
        "ground": ground,
        "time": f"{found['time_ms']:.1f} ms, without reading or writing",
    }
    return listing(f"{name}: {points}", rows)


def describe_briefly(name: str, found: dict[str, Any]) -> str:
    """The line printed for one of a few scans."""
    height = (
        "map coordinates" if found["sensor_height"] is None else f"height {found['sensor_height']:z.3f} m"
    )
    return (
        f"{name}: {height}, pitch {found['pitch']:z.2f}, "
        f"roll {found['roll']:z.2f} deg, ground {found['ground_share']:.1%}"
    )


def pose(height: float | None, pitch: float, roll: float) -> dict[str, str]:
    return {
        "sensor height": "unknown: the scan is in map coordinates" if height is None else f"{height:z.3f} m",
        "pitch": f"{pitch:z.2f} deg",
        "roll": f"{roll:z.2f} deg",
    }


def listing(title: str, rows: dict[str, str]) -> str:
    return "\n".join([title, *(f"  {name:<15}{value}" for name, value in rows.items())])


def term(value: float, digits: int) -> str:
    return f"{'-' if round(value, digits) < 0 else '+'} {abs(value):.{digits}f}"


def describe_run(overview: dict[str, Any], skipped: int, seconds: float) -> str:
    """The lines printed for a drive, from what planes.json holds."""
    scans, failed = overview["scans"], overview["failed"]
    counts = {"done": scans - failed - skipped, "already up to date": skipped, "failed": failed}
    states = ", ".join(f"{count:,} {state}" for state, count in counts.items() if count)
    title = f"{scans:,} scan{'s' * (scans != 1)} in {seconds:.1f} s: {states}"
    if not (mounting := overview["mounting"]):
        return title
    return listing(f"{title}\nMounting, as the median over the scans:", pose(**mounting))
