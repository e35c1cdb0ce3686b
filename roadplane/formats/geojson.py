"""Polylines as GeoJSON, in the coordinates that they have."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from roadplane.files import write_text

DECIMALS = 3


def write(path: Path, lines: Sequence[NDArray[np.float64]], crs: Any = None) -> None:
    """One LineString for each (k, 3) line. `crs` is the pyproj coordinate system that they are in."""
    collection: dict[str, Any] = {"type": "FeatureCollection"}
    if crs is not None:
        # The member of GeoJSON 2008, without which GDAL and QGIS take the numbers for degrees.
        authority = crs.to_authority()
        name = "urn:ogc:def:crs:{}::{}".format(*authority) if authority else crs.to_wkt()
        collection["crs"] = {"type": "name", "properties": {"name": name}}
    collection["features"] = [
        {
            "type": "Feature",
            "properties": {"edge": number},
            "geometry": {"type": "LineString", "coordinates": line.round(DECIMALS).tolist()},
        }
        for number, line in enumerate(lines)
    ]
    write_text(Path(path), json.dumps(collection, separators=(",", ":"), allow_nan=False) + "\n")
