"""What every plot shares, so that it is fit for a paper."""

import csv
import io
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import matplotlib
from matplotlib.figure import Figure

from roadplane.display import pictures
from roadplane.files import atomic_write, write_text
from roadplane.formats.escaping import csv_cell

# Okabe and Ito's colours, which the colour-blind can tell apart, but for their faint yellow.
COLOURS = ("#000000", "#E69F00", "#0072B2", "#009E73", "#D55E00", "#56B4E9", "#CC79A7")
DASHES = ("-", "--", "-.", ":")
MARKERS = "os^vDPX*<>"


def style(index: int) -> dict[str, Any]:
    """A line that differs from its neighbours in print without colour too."""
    return {
        "color": COLOURS[index % len(COLOURS)],
        "linestyle": DASHES[index % len(DASHES)],
        "marker": MARKERS[index % len(MARKERS)],
        "markersize": 5,
        "fillstyle": "none",
    }


def save(folder: Path, name: str, figure: Figure, rows: Iterable[Mapping[str, Any]]) -> None:
    """As NAME.png and NAME.pdf, with its data as NAME.csv."""
    pictures.write(folder / f"{name}.png", figure)
    # Publishers refuse the Type 3 fonts that are matplotlib's default.
    with matplotlib.rc_context({"pdf.fonttype": 42}), atomic_write(folder / f"{name}.pdf") as file:
        figure.savefig(file, format="pdf", metadata={"CreationDate": None})
    text, table = io.StringIO(), list(rows)
    writer = csv.DictWriter(text, list(table[0]), lineterminator="\n")
    writer.writeheader()
    writer.writerows(map(as_cells, table))
    write_text(folder / f"{name}.csv", text.getvalue())


def as_cells(row: Mapping[str, Any]) -> dict[str, Any]:
    return {name: csv_cell(value) if isinstance(value, str) else value for name, value in row.items()}
