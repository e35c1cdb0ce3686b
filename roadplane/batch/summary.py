"""One scan's result as figures, and as the text that the terminal shows."""

from typing import TYPE_CHECKING, Any

import numpy as np

from roadplane.detection import Result
from roadplane.formats.escaping import printable
from roadplane.labels import INVALID, NON_GROUND, OTHER_GROUND, ROAD

if TYPE_CHECKING:
    from roadplane.survey import Classified

LABELS = NON_GROUND, ROAD, OTHER_GROUND, INVALID
MOST_DRIVES = 8  # whose mountings are printed one by one


def figures(result: Result, unit: str, seconds: float) -> dict[str, Any]:
    """What a scan's JSON reports. `seconds` is the detector's time, without reading or writing."""
    counts = {label: int(np.count_nonzero(result.labels == label)) for label in LABELS[1:]}
    counts[NON_GROUND] = len(result.labels) - sum(counts.values())
    found = map_figures(result, counts, result.road_score is not None, unit, seconds)
    found |= {"scene": result.scene, "up": result.up.tolist()}
    if result.sensor is not None:
        found |= {"sensor": result.sensor.tolist(), "sensor_height": float(result.sensor_height)}
    return found


def map_figures(
    found: "Result | Classified", counts: dict[int, int], split: bool, unit: str, seconds: float
) -> dict[str, Any]:
    """The same for a map whose z is up, from the `counts` of its labels."""
    rest, road, other, invalid = (counts.get(label, 0) for label in LABELS)
    valid = rest + road + other
    return {
        "points": valid + invalid,
        "invalid_points": invalid,
        "plane": [float(number) for number in found.plane.coefficients],
        "unit": unit,
        "scene": "map",
        "up": [0.0, 0.0, 1.0],
        "sensor": None,
        "sensor_height": None,
        "pitch": found.plane.pitch,
        "roll": found.plane.roll,
        "support": float(found.support),
        "confidence": round(float(found.confidence), 6),
        "ground_share": (road + other) / valid,
        "road_share": road / valid if split else None,
        "other_ground_share": other / valid if split else None,
        "time_ms": round(seconds * 1000, 3),
    }


def describe(name: str, found: dict[str, Any]) -> str:
    """The lines printed for one scan, from its `figures`."""
    points = f"{found['points']:,} points"
    if found["invalid_points"]:
        points += f", {found['invalid_points']:,} of them invalid"
    ground = f"{found['ground_share']:.1%}"
    if found["road_share"] is not None:
        ground += f": road {found['road_share']:.1%}, other ground {found['other_ground_share']:.1%}"
    unit = "" if found["unit"] == "m" else f" ({found['unit']})"
    digits = 10 if found["sensor_height"] is None else 4  # a map's coordinates run to millions
    terms = [fixed(value, n) for value, n in zip(found["plane"], (digits, digits, digits, 3), strict=True)]
    rows = {
        "plane": "{} x + {} y + {} z + {} = 0".format(*terms).replace("+ -", "- ") + unit,
        **pose(found["sensor_height"], found["pitch"], found["roll"]),
        "support": f"{found['support']:.1%}",
        "confidence": percent(found["confidence"]),
        "ground": ground,
        "time": f"{found['time_ms']:.1f} ms, without reading or writing",
    }
    return listing(f"{name}: {points}", rows)


def describe_briefly(name: str, found: dict[str, Any]) -> str:
    """The line printed for one of a few scans."""
    height, pitch, roll = pose(found["sensor_height"], found["pitch"], found["roll"]).values()
    place = f"a {found['scene']}" if found["sensor_height"] is None else f"height {height}"
    shares = f"ground {found['ground_share']:.1%}, confidence {percent(found['confidence'])}"
    return f"{name}: {place}, pitch {pitch[:-4]}, roll {roll}, {shares}"


def percent(chance: float) -> str:
    """Rounded down, since nothing is certain."""
    return f"{min(int(1000 * chance), 999) / 10:.1f}%"


def pose(height: float | None, pitch: float, roll: float) -> dict[str, str]:
    above = "unknown: the origin is not the sensor" if height is None else f"{fixed(height, 3)} m"
    return {"sensor height": above, "pitch": f"{fixed(pitch, 2)} deg", "roll": f"{fixed(roll, 2)} deg"}


def listing(title: str, rows: dict[str, str]) -> str:
    return "\n".join([title, *(f"  {name:<15}{value}" for name, value in rows.items())])


def fixed(value: float, digits: int) -> str:
    return f"{round(value, digits) + 0.0:.{digits}f}"  # adding zero drops the sign of -0.0


def describe_run(overview: dict[str, Any], skipped: int, seconds: float) -> str:
    """The lines printed for a drive, from what planes.json holds."""
    scans, failed = overview["scans"], overview["failed"]
    counts = {"done": scans - failed - skipped, "already up to date": skipped, "failed": failed}
    states = ", ".join(f"{count:,} {state}" for state, count in counts.items() if count)
    title = f"{scans:,} scan{'s' * (scans != 1)} in {seconds:.1f} s: {states}"
    blocks, drives = [title], [drive for drive in overview["drives"] if drive["spread"]]
    if "tracked" in overview:
        count, first = overview["tracked"], overview["first_not_tracked"]
        blocks.append(f"{count:,} of {scans:,} scans tracked" + f"; first not {first}" * bool(first))
    if 1 < len(drives) <= MOST_DRIVES:
        for drive in drives:
            name = printable(f"{drive['path']} {drive['topic'] or ''}".rstrip())
            blocks.append(describe_mounting(f"Mounting of {name}", drive))
    elif overview["spread"]:
        blocks.append(describe_mounting("Mounting", overview))
    return "\n".join(blocks)


def describe_mounting(title: str, found: dict[str, Any]) -> str:
    middle, spread = pose(**found["mounting"]), pose(**found["spread"])
    rows = {name: f"{middle[name]}, spread {spread[name]}" for name in middle}
    return listing(f"{title}, as the median over the scans:", rows)
