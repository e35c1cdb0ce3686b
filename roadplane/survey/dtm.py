"""A digital terrain model: the ground's z on a grid, as a GeoTIFF."""

import io
import math
from collections.abc import Iterable
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from roadplane._native import core
from roadplane.detection import Result
from roadplane.detection.road.kerbs import HEIGHT, LABEL, Mapper
from roadplane.detection.terrain.surface import VERTEX_COLUMNS
from roadplane.detection.terrain.tiles import Key, Table
from roadplane.errors import DataError, FileError, RoadplaneError
from roadplane.files import atomic_write
from roadplane.formats import systems
from roadplane.formats.escaping import one_line
from roadplane.labels import NON_GROUND
from roadplane.rules import between, or_zero
from roadplane.scan import Scan
from roadplane.survey import road
from roadplane.survey.sources import Ground

NO_DATA = -9999.0
BLOCK, STORED = 1024, 512  # cells along the side of what is worked out at once, and of what is stored
MOST_BLOCKS = 1_000_000  # in the file's index, even if nearly all are empty
CELL = or_zero(between(0.05, 100, "metres"))
# A cell has no data this far from any point: in metres, or in the ground's own gaps if that is more.
VOID, VOID_GAPS = 2.0, 3.0
# Metres. The surface has a vertex each half metre, so a model this fine takes the points themselves.
FINE_CELL, FULL_CELL = 0.25, 3


class Grid(NamedTuple):
    """Its cells' edges are at multiples of their size, so that the models of neighbouring files fit."""

    left: int
    top: int
    width: int
    height: int
    cell: float
    void: float


def require(cell: float) -> None:
    """Raise unless a model with cells of this many metres can be written."""
    if not find_spec("rasterio"):
        raise RoadplaneError("a terrain model needs the gis extra: pip install 'roadplane[gis]'")
    CELL.checked("a terrain model's cell", cell)


def save_dtm(path: Path, scan: Scan, result: Result, cell: float = 0.0) -> None:
    """Write a result's ground. `cell` is in metres; 0 takes it from the points' density."""
    write(path, Ground.of(scan, result), cell)


def round_size(size: float) -> float:
    """The greatest of 1, 2 and 5 times a power of ten that is not much more than `size`."""
    power = 10.0 ** math.floor(math.log10(1.1 * size))
    return max(step * power for step in (1, 2, 5) if step * power <= 1.1 * size)


def write(path: Path, ground: Ground, cell: float, mapper: Mapper = map) -> None:
    """The file's units are the input's, that of z included."""
    require(cell)
    import rasterio

    grid, blocks, size = lay_out(ground, cell)
    system, z_metres = ground.system, float(ground.to_metres[2])
    profile = {"width": grid.width, "height": grid.height, "count": 1, "dtype": "float32", "nodata": NO_DATA}
    profile |= {"tiled": True, "blockxsize": STORED, "blockysize": STORED, "sparse_ok": True}
    profile |= {"compress": "deflate", "predictor": 3, "zlevel": 1, "bigtiff": "if_safer"}
    profile["transform"] = rasterio.Affine(size, 0, grid.left * size, 0, -size, grid.top * size)
    profile["crs"] = system and system.to_wkt()
    # The system tells the two feet apart.
    stated = system.axis_info[-1].unit_conversion_factor if system else z_metres
    unit = systems.length_unit(stated if math.isclose(stated, z_metres, rel_tol=1e-4) else z_metres)
    with atomic_write(path) as file, rasterio.Env(GDAL_PAM_ENABLED=False):
        draft = _Draft(file.name)
        try:
            with rasterio.open(file.name, "w", "GTiff", opener=draft.open, **profile) as image:
                image.units = [unit.name if unit else f"{z_metres:g} m"]
                found = mapper(partial(block, ground, grid), blocks)
                for (row, column), values in zip(blocks, found, strict=True):
                    window = rasterio.windows.Window(column, row, *values.shape[::-1])
                    image.write(np.where(np.isnan(values), NO_DATA, values / z_metres), 1, window=window)
        except rasterio.errors.RasterioError as error:
            raise draft.failure or FileError(f"{path}: cannot write: {one_line(error)}") from error
        if draft.failure:
            raise draft.failure


class _Draft(io.FileIO):
    """The file that GDAL writes to. It keeps a write's failure, which GDAL would print and go on from."""

    def __init__(self, name: str) -> None:
        super().__init__(name, "r+")
        self.failure: OSError | None = None

    def open(self, name: str, mode: str = "r") -> "_Draft":
        if name != self.name or "w" not in mode:
            raise FileNotFoundError(name)
        return self

    def write(self, data: Any) -> int:
        rest = memoryview(data)
        try:
            while rest and not self.failure:
                rest = rest[super().write(rest) :]
        except OSError as error:
            self.failure = error
        return len(data)


def lay_out(ground: Ground, cell: float) -> tuple[Grid, list[Key], float]:
    """The grid, the first row and column of each block that may have data, and the cell in file units."""
    cell = CELL.checked("a terrain model's cell", cell)
    if not ground.extents:
        raise DataError("it has no ground to make a terrain model of")
    metres, extents = float(ground.to_metres[0]), np.array(ground.extents)
    size = cell / metres or round_size(ground.spacing / metres)
    cell, void = size * metres, max(VOID, VOID_GAPS * ground.spacing)
    lows = np.floor(extents[:, 0] / cell).astype(np.int64)
    highs = np.maximum(np.ceil(extents[:, 1] / cell).astype(np.int64), lows + 1)
    (left, bottom), (right, top) = lows.min(axis=0).tolist(), highs.max(axis=0).tolist()
    if ((right - left) // BLOCK + 1) * ((top - bottom) // BLOCK + 1) > MOST_BLOCKS:
        raise DataError(
            f"its ground spans too many cells of {cell:g} m for one terrain model; give a larger --cell"
        )
    blocks = {
        (row * BLOCK, column * BLOCK)
        for (x0, y0), (x1, y1) in zip(lows.tolist(), highs.tolist(), strict=True)
        for row in range((top - y1) // BLOCK, (top - y0 - 1) // BLOCK + 1)
        for column in range((x0 - left) // BLOCK, (x1 - left - 1) // BLOCK + 1)
    }
    return Grid(left, top, right - left, top - bottom, cell, void), sorted(blocks), size


def block(ground: Ground, grid: Grid, corner: Key, overlap: int = 0) -> NDArray[np.float32]:
    from scipy.ndimage import distance_transform_edt

    rows, columns = np.minimum(BLOCK + overlap, np.subtract((grid.height, grid.width), corner)).tolist()
    left, top, spare = grid.left + corner[1], grid.top - corner[0], math.ceil(grid.void / grid.cell)
    low = np.array([left - spare, top - rows - spare]) * grid.cell
    high = np.array([left + columns + spare, top + spare]) * grid.cell
    empty = np.ones((rows + 2 * spare, columns + 2 * spare), bool)
    for places in map(ground.cells, ground.tiling.keys_among(ground.tiles, low, high)):
        if places is not None:
            across, up = (np.floor(places[:, k] / grid.cell).astype(np.int64) for k in range(2))
            row, column = top + spare - 1 - up, across - left + spare
            inside = (row >= 0) & (row < len(empty)) & (column >= 0) & (column < empty.shape[1])
            empty[row[inside], column[inside]] = False
    values = np.full((rows, columns), np.nan, np.float32)
    if not empty.all():
        gaps = distance_transform_edt(empty)[spare:-spare, spare:-spare] * grid.cell
        row, column = np.nonzero(gaps <= grid.void)
        places = np.column_stack([left + column + 0.5, top - row - 0.5]) * grid.cell
        z = ground.z_at(places)
        if grid.cell <= FINE_CELL:
            finer = _through_points(ground.points(low, high), places, grid.cell)
            z = np.where(np.isnan(finer), z, finer)
        values[row, column] = z
    return values


def _through_points(clouds: Iterable[Table], places: Table, cell: float) -> Table:
    """The z of triangles between the means of the ground's points in each cell. NaN away from those."""
    sums = [np.empty((0, 4))]
    for cloud in clouds:
        ground = cloud[(cloud[:, LABEL] != NON_GROUND) & (cloud[:, HEIGHT] < road.RAISED)]
        sums.append(_by_cell(np.column_stack([ground[:, :3], np.ones(len(ground))]), cell))
    means = _by_cell(np.concatenate(sums), cell)
    # A full cell's mean is that of its middle, and beside a kerb owes nothing to the cell on that.
    full = means[:, 3] >= FULL_CELL
    means[full, :2] = (np.floor(means[full, :2] / cell) + 0.5) * cell
    vertices = np.column_stack([means[:, :3], np.zeros((len(means), VERTEX_COLUMNS - 3))])
    return core.terrain_elevations(places, vertices, FINE_CELL)


def _by_cell(rows: Table, cell: float) -> Table:
    """The means of rows of x, y, z and a weight, with the weights' sums."""
    x, y = np.floor(rows[:, :2] / cell).astype(np.int64).T
    which = np.unique((x << 32) + y, return_inverse=True)[1]
    weights = np.bincount(which, rows[:, 3])
    means = [np.bincount(which, rows[:, k] * rows[:, 3]) / weights for k in range(3)]
    return np.column_stack([*means, weights])
