"""A road's centre line in GeoJSON, as a path through a map."""

import json
from pathlib import Path
from typing import Any

import numpy as np

from roadplane.datasets.pose_lines import lines_of
from roadplane.datasets.poses import Array, unturned
from roadplane.errors import FileError

# A centre line's straights are cut this short, in its own unit, or they would pass for gaps between drives.
LONGEST_STEP, MOST_PLACES = 10.0, 5_000_000


def read(path: Path, system: Any = None) -> Array:
    """(K, 4, 4) poses. z is NaN where it is not given, and a row of NaN parts two lines.

    A centre line that is in another coordinate system is brought into the pyproj `system`.
    """
    text = "\n".join(lines_of(path))
    try:
        document = json.loads(text)
        lines = [np.array([[*vertex, 0][:3] for vertex in line], float) for line in _lines_in(document)]
        lines = [line for line in lines if len(line) > 1]
        if not (lines and all(np.isfinite(line).all() and line.shape[1] == 3 for line in lines)):
            raise ValueError("no line")
        stated = (document.get("crs") or {}).get("properties", {}).get("name")
    except (ValueError, TypeError, LookupError, AttributeError, RecursionError) as error:
        raise FileError(f"{path}: is not GeoJSON with a LineString") from error
    parts: list[Array] = []
    for line in lines:
        line[:, 2] = line[:, 2] if line[:, 2].any() else np.nan  # programs give a flat line zeros
        if system and (stated or np.abs(line[:, :2]).max() <= 180):
            line = _transformed(line, stated or "OGC:CRS84", system, path)
        run = np.append(0, np.ceil(np.hypot(*np.diff(line[:, :2], axis=0).T) / LONGEST_STEP).cumsum())
        if not run[-1] + sum(map(len, parts)) < MOST_PLACES:
            raise FileError(f"{path}: its lines are too long to be a road's")
        if parts and np.hypot(*(parts[-1][-1] - line[0])[:2]) > 0.01:
            parts.append(np.full((1, 3), np.nan))
        parts.append(np.column_stack([np.interp(np.arange(run[-1] + 1), run, values) for values in line.T]))
    return unturned(np.concatenate(parts))


def _lines_in(item: Any) -> list[Any]:
    kind = item["type"] if item else None
    if kind in ("LineString", "MultiLineString"):
        return [item["coordinates"]] if kind == "LineString" else list(item["coordinates"])
    inner = [item["geometry"]] if kind == "Feature" else kind and item.get("features", item.get("geometries"))
    return [line for part in inner or () for line in _lines_in(part)]


def _transformed(line: Array, stated: str, system: Any, path: Path) -> Array:
    """Heights in another system are of another datum too, and are dropped."""
    import pyproj

    try:
        source, target = pyproj.CRS(stated).to_2d(), system.to_2d()
        if source.equals(target):
            return line
        transformer = pyproj.Transformer.from_crs(source, target, always_xy=True)
        x, y = transformer.transform(line[:, 0], line[:, 1], errcheck=True)
    except pyproj.exceptions.ProjError as error:
        raise FileError(f"{path}: cannot be brought into the map's coordinate system") from error
    return np.column_stack([x, y, np.full(len(line), np.nan)])
