"""Contour lines of a terrain model, as GeoJSON."""

from functools import partial
from pathlib import Path

import numpy as np

from roadplane.config import RULES
from roadplane.detection import Result
from roadplane.detection.road.kerbs import Mapper
from roadplane.detection.terrain.tiles import Key, Table
from roadplane.formats import geojson
from roadplane.scan import Scan
from roadplane.survey import dtm
from roadplane.survey.sources import Ground

USUAL_INTERVAL = 0.5  # metres, rounded down in the file's unit
SMALLEST_LOOP = 8  # vertices. Fewer go round a cell or two of noise.


def save_contours(path: Path, scan: Scan, result: Result, interval: float = 0.0, cell: float = 0.0) -> None:
    """Write the contours of a result's ground. `interval` and `cell` are in metres; 0 chooses them."""
    write(path, Ground.of(scan, result), interval, cell)


def write(path: Path, ground: Ground, interval: float, cell: float, mapper: Mapper = map) -> None:
    """As `dtm.write`. Lines are cut, and meet again, at the borders of the model's blocks."""
    interval, z_metres = RULES["interval"].checked("interval", interval), ground.to_metres[2]
    grid, blocks, _ = dtm.lay_out(ground, cell)
    step = interval / z_metres or dtm.round_size(USUAL_INTERVAL / z_metres)
    traced = mapper(partial(_trace, ground, grid, step * z_metres), blocks)
    lines = (line / ground.to_metres for block in traced for line in block)
    features = ((line, {"elevation": round(float(line[0, 2]), 6)}) for line in lines)
    geojson.write_features(path, features, ground.system)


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
