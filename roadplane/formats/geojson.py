"""Polylines as GeoJSON, in the coordinates that they have."""

import json
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from roadplane.files import atomic_write

DECIMALS = 3


def write(path: Path, lines: Sequence[NDArray[np.float64]], crs: Any = None) -> None:
    """One LineString for each (k, 3) edge. `crs` is the pyproj coordinate system that they are in."""
    write_features(path, ((line, {"edge": number}) for number, line in enumerate(lines)), crs)


def write_features(path: Path, features: Iterable[tuple[NDArray[np.float64], Any]], crs: Any = None) -> None:
    """Lines with their properties, one at a time."""
    collection: dict[str, Any] = {"type": "FeatureCollection"}
    if crs is not None:
        # The member of GeoJSON 2008, without which GDAL and QGIS take the numbers for degrees.
        authority = crs.to_authority()
        name = "urn:ogc:def:crs:{}::{}".format(*authority) if authority else crs.to_wkt()
        collection["crs"] = {"type": "name", "properties": {"name": name}}
    encode = json.JSONEncoder(separators=(",", ":"), allow_nan=False).encode
    with atomic_write(Path(path)) as file:
        file.write(encode(collection).encode()[:-1] + b',"features":[')
        for number, (line, properties) in enumerate(features):
            geometry = {"type": "LineString", "coordinates": line.round(DECIMALS).tolist()}
            feature = {"type": "Feature", "properties": properties, "geometry": geometry}
            file.write(b"," * bool(number) + encode(feature).encode())
        file.write(b"]}\n")
