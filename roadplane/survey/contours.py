"""Contour lines of a terrain model, as GeoJSON."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from roadplane.detection import Result
from roadplane.detection.road.kerbs import Mapper
from roadplane.detection.terrain.tiles import Key, Table
from roadplane.formats import geojson, las, systems
from roadplane.scan import Scan
from roadplane.survey import dtm
from roadplane.survey.sources import Ground, ResultGround

USUAL_INTERVAL = 0.5  # metres, rounded down in the file's unit
SMALLEST_LOOP = 8  # vertices. Fewer go round a cell or two of noise.


def save_contours(path: Path, scan: Scan, result: Result, interval: float = 0.0, cell: float = 0.0) -> None:
    """Write the contours of a result's ground. `interval` and `cell` are in metres; 0 chooses them."""
    ground, to_metres = ResultGround(scan, result), scan.from_file(np.full(3, result.metres))
    write(path, ground, las.header_of(scan), to_metres, interval, cell, ground.spacing, map)


def write(
    path: Path,
    ground: Ground,
    header: Any,
    to_metres: Table,
    interval: float,
    cell: float,
    spacing: float,
    mapper: Mapper,
) -> None:
    """As `dtm.write`. Lines are cut, and meet again, at the borders of the model's blocks."""
    grid, blocks, _ = dtm.lay_out(ground, cell, spacing, to_metres[0])
    step = interval / to_metres[2] or dtm.round_size(USUAL_INTERVAL / to_metres[2])

    def features() -> Iterator[tuple[Table, dict[str, float]]]:
        for lines in mapper(partial(_trace, ground, grid, step * to_metres[2]), blocks):
            for line in lines:
                yield line / to_metres, {"elevation": round(float(line[0, 2] / to_metres[2]), 6)}

    geojson.write_features(path, features(), systems.of(header))


def _trace(ground: Ground, grid: dtm.Grid, interval: float, corner: Key) -> list[Table]:
    from contourpy import contour_generator

    z = dtm.block(ground, grid, corner, overlap=1)
    if min(z.shape) < 2 or np.isnan(z).all():
        return []
    x = (grid.left + corner[1] + 0.5 + np.arange(z.shape[1])) * grid.cell
    y = (grid.top - corner[0] - 0.5 - np.arange(z.shape[0])) * grid.cell
    generator = contour_generator(x, y, z, line_type="Separate")
    levels = np.arange(np.ceil(np.nanmin(z) / interval), np.nanmax(z) / interval) * interval
    lines = (
        np.insert(np.asarray(line), 2, level, axis=1) for level in levels for line in generator.lines(level)
    )
    return [line for line in lines if len(line) >= SMALLEST_LOOP or (line[0] != line[-1]).any()]
