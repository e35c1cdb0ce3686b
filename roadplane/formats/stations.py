"""A terrestrial survey's scans, each in its scanner's frame, as one cloud."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from roadplane.errors import DataError
from roadplane.formats.packing import Table
from roadplane.scan import Scan


class Station(NamedTuple):
    points: NDArray[Any]
    """NaN or zeros for a ray with no return."""
    fields: Table
    pose: NDArray[np.float64]


def merged(stations: list[Station]) -> Scan:
    """Several stations gain the field `scan`. The pose of a lone one is the viewpoint."""
    if not stations:
        raise DataError("not a point cloud: it holds no scan")
    clouds, tables = [], []
    for index, (points, fields, pose) in enumerate(stations):
        if not np.isfinite(pose).all():
            raise DataError(f"damaged: the pose of scan {index + 1} is not finite")
        with np.errstate(invalid="ignore", over="ignore"):
            moved = points @ pose[:3, :3].T + pose[:3, 3]
        clouds.append(np.where(points.any(axis=1, keepdims=True), moved, np.nan))
        tables.append(fields | ({"scan": np.full(len(points), index, "u2")} if stations[1:] else {}))
    fields = {}
    for name, some in {name: values for table in tables for name, values in table.items()}.items():
        blanks = (np.zeros((len(cloud), *some.shape[1:]), some.dtype) for cloud in clouds)
        fields[name] = np.concatenate(
            [table.get(name, blank) for table, blank in zip(tables, blanks, strict=True)]
        )
    is_moved = len(stations) == 1 and (pose != np.eye(4)).any()
    return Scan(np.concatenate(clouds), fields, viewpoint=pose if is_moved else None)
