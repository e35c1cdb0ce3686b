"""A road's profile as a picture: each figure along the stations, over a few cross-sections."""

from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from numpy.typing import NDArray

from roadplane.files import atomic_write

# Each panel's title, the factor of its columns, and those.
PANELS: tuple[tuple[Any, ...], ...] = (
    ("Grade, %", 1, "grade"),
    ("Cross slope, %", 1, "slope_left", "slope_right"),
    ("Width, m", 1, "width"),
    ("Kerb, cm", 100, "kerb_left", "kerb_right"),
    ("Rut, mm", 1000, "rut"),
    ("Headroom, m", 1, "headroom"),
)
# Metres that a cross-section shows to each side.
SHOWN = 9


def save(path: Path, table: NDArray[Any], outlines: dict[int, NDArray[np.float64]]) -> None:
    figure = Figure((12, 11), layout="constrained")
    along, across = figure.subfigures(2, 1, squeeze=False, height_ratios=(4, 1))[:, 0]
    # A line stops where the path leaves the map.
    leaps = np.flatnonzero(np.diff(table["station"]) > 1) + 1
    stations = np.insert(table["station"], leaps, np.nan)
    for axes, (title, factor, *names) in zip(along.subplots(len(PANELS), sharex=True), PANELS, strict=True):
        for name in names:
            values = factor * np.insert(table[name], leaps, np.nan)
            axes.plot(stations, values, ".-", markersize=2, linewidth=1, label=name.rpartition("_")[2])
        for station in outlines:
            axes.axvline(station, color="0.6", linestyle=":")
        axes.set_ylabel(title)
        axes.ticklabel_format(useOffset=False)
        axes.grid(color="0.9")
        if len(names) > 1:
            axes.legend(loc="upper right", ncols=2)
    axes.set_xlabel("Station, m")
    panels = across.subplots(1, len(outlines), sharey=True, squeeze=False)[0] if outlines else []
    for axes, (station, line) in zip(panels, outlines.items(), strict=True):
        offsets, heights = line[np.abs(line[:, 0]) < SHOWN].T
        axes.plot(-offsets, 100 * heights, ".", markersize=2)
        axes.set(title=f"Station {station}", xlabel="Right of the path, m", ylabel="cm")
        axes.label_outer()
        axes.grid(color="0.9")
    with atomic_write(path) as file:
        figure.savefig(file, format="png", dpi=100)
