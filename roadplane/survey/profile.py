"""The road's profile: a cross-section at every metre of a path through a map."""

from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from roadplane.detection import Result
from roadplane.detection.road import kerbs, sections
from roadplane.detection.terrain.tiles import Table, between, box_of
from roadplane.files import write_text
from roadplane.labels import INVALID
from roadplane.scan import as_scan
from roadplane.survey import road

COLUMNS = ("station", "x", "y", *sections.Section._fields)
RECORD = np.dtype([(name, np.float64) for name in COLUMNS])
PERCENT = ("grade", "slope_left", "slope_right")
# Stations that are worked on together, and cross-sections that are kept for the picture.
STRETCH, SHOWN = 32, 4
# Stations before and after one, between which its heading is taken.
CHORD = 2


class Profile(NamedTuple):
    table: NDArray[Any]
    """A record of `COLUMNS` for each station, with NaN where the points do not tell."""
    outlines: dict[int, Table]
    """A few stations' ground: metres to the left of the path, and over the road there."""

    def save(self, path: Path) -> None:
        """As CSV or, if the name ends in .png, as a picture."""
        if Path(path).suffix.lower() == ".png":
            from roadplane.display import profile

            return profile.save(Path(path), *self)
        decimals = [0 if name == "station" else 2 if name in PERCENT else 3 for name in COLUMNS]
        rows = (
            ("" if np.isnan(v) else f"{round(v, k) + 0.0:.{k}f}" for v, k in zip(row, decimals, strict=True))
            for row in self.table.tolist()
        )
        return write_text(Path(path), "".join(",".join(cells) + "\n" for cells in (COLUMNS, *rows)))


def profile_of(scan: Any, result: Result, poses: NDArray[Any]) -> Profile:
    """Along (K, 4, 4) poses in the coordinates of the map's file. `result` is what `with_road` gives."""
    scan = as_scan(scan)
    index = kerbs.Index(scan.points, result)
    box = box_of(scan.points[result.labels != INVALID] @ index.axes.T)
    return measure(index, poses, index.axes * scan.from_file(np.ones(3)), box)


def measure(
    source: kerbs.Source, poses: NDArray[Any], to_level: Table, box: Table, mapper: kerbs.Mapper = map
) -> Profile:
    """At the stations within a box. `to_level` turns the file's coordinates into metres with z up."""
    stations = np.concatenate([np.empty((0, 5)), *map(_stations, road.drives(poses, to_level))])
    numbers = np.flatnonzero(between(stations, *box))
    if not len(numbers):
        return Profile(np.empty(0, RECORD), {})
    leaps = np.flatnonzero(np.hypot(*np.diff(stations[numbers, :2], axis=0).T) > 2) + 1
    runs = np.split(np.column_stack([stations[numbers], numbers]), leaps)
    tasks = [run[first : first + STRETCH] for run in runs for first in range(0, len(run), STRETCH)]
    answers = list(mapper(partial(_measure, source), tasks))
    figures = np.concatenate([found for found, _ in answers])
    # A station with no ground has no z, and its x and y are the path's.
    level = np.column_stack([stations[numbers, :2], np.nan_to_num(figures[:, 0])])
    places = level @ np.linalg.inv(to_level).T
    table = np.ascontiguousarray(np.column_stack([numbers, places, figures[:, 1:]])).view(RECORD)[:, 0]
    table["z"][np.isnan(figures[:, 0])] = np.nan
    for name in PERCENT:
        table[name] *= 100
    drawn = [(number, line) for _, (number, line) in answers if len(line)]
    shown = [drawn[k] for k in np.linspace(0, len(drawn) - 1, min(SHOWN, len(drawn))).astype(np.intp)]
    return Profile(table, dict(shown))


def _stations(path: Table) -> Table:
    """Each one's x, y, z and heading. They are a metre apart on the level, as a road's are."""
    run = np.append(0, np.hypot(*np.diff(path[:, :2], axis=0).T).cumsum())
    if run[-1] < 1:
        return np.empty((0, 5))
    wanted = np.arange(np.floor(run[-1] + 1e-6) + 1) + np.array([[0], [-CHORD], [CHORD]])
    here, behind, ahead = np.stack([np.interp(wanted, run, values) for values in path.T], axis=-1)
    return np.column_stack([here, kerbs.unit((ahead - behind)[:, :2])])


def _measure(source: kerbs.Source, stations: Table) -> tuple[Table, tuple[int, Table]]:
    """The figures of each station, and the number and the outline of the one that has most.

    The rows are as `_stations` gives them, with each one's number last.
    """
    places, left = stations[:, :2], sections.REACH * stations[:, [4, 3]] * (-1, 1)
    cloud = kerbs.about(source, np.vstack([places - left, places + left]), sections.GRADE_REACH)
    found = [sections.measure(cloud, station[:3], station[3:5]) for station in stations]
    figures = np.array([section for section, _ in found])
    best = int(np.isfinite(figures).sum(axis=1).argmax())
    return figures, (int(stations[best, 5]), found[best][1] - (0, figures[best, 0]))
