"""A run's own files: planes.csv, the median mounting in planes.json, and their plot in planes.svg."""

import csv
import io
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from roadplane.batch import ownership
from roadplane.batch.settings import RunSettings
from roadplane.batch.summary import fixed
from roadplane.batch.task import Outcome, Task
from roadplane.display import chart
from roadplane.files import write_text
from roadplane.formats.escaping import csv_cell
from roadplane.version import __version__

COLUMNS = ("frame", "timestamp", *"abcd", "height", "pitch", "roll", "support", "status", "scan", "error")
COLUMNS += ("confidence",)
# Keys of a scan's record, and their titles in the plot.
MEASURES = {"sensor_height": "Height (m)", "pitch": "Pitch (°)", "roll": "Roll (°)"}
MEASURES["support"] = "Support (share of surfaces on the plane)"


class Table:
    """Keeps each scan's row, and four numbers of it by drive."""

    def __init__(self) -> None:
        self.text = io.StringIO()
        self.rows = csv.writer(self.text, lineterminator="\n")
        self.rows.writerow(COLUMNS)
        self.drives: dict[tuple[str, str | None], list[list[float | None]]] = {}
        self.failed = self.tracked = 0
        self.untracked: str | None = None  # the first such scan, and why

    def add(self, task: Task, outcome: Outcome) -> None:
        frame, record = f"{task.job.folder}/{task.name}".lstrip("/"), outcome.record or {}
        time = "" if task.frame.timestamp is None else f"{task.frame.timestamp:.6f}"
        measures = [record.get(key) for key in MEASURES]
        self.drives.setdefault((task.job.source, task.frame.topic), []).append(measures)
        self.failed += not record
        self.tracked += record.get("tracked", False)
        if cause := record.get("not_tracked_because"):
            self.untracked = self.untracked or f"{task.frame}: {cause}"
        # The plane keeps every digit: in map coordinates the normal's ninth is worth millimetres.
        cells = [*record.get("plane", [""] * 4), *("" if n is None else fixed(n, 4) for n in measures)]
        cells += "ok" if record else "failed", csv_cell(str(task.frame)), csv_cell(outcome.error or "")
        self.rows.writerow([csv_cell(frame), time, *cells, record.get("confidence", "")])

    def write(self, settings: RunSettings) -> dict[str, Any]:
        """Write the three files, and return what planes.json holds."""
        output = Path(settings.output)
        drives = {key: np.array(rows, float) for key, rows in self.drives.items()}
        rows = unwrapped(np.vstack(list(drives.values())))
        chosen = {key: getattr(settings, key) for key in ("topic", "frames", "step", "save")}
        overview: dict[str, Any] = {"format": "roadplane-run", "format_version": 1}
        overview["version"] = __version__
        overview |= {"settings": settings.recorded() | chosen, "scans": len(rows), "failed": self.failed}
        if self.tracked or self.untracked:
            overview |= {"tracked": self.tracked, "first_not_tracked": self.untracked}
        overview |= mounting(rows)
        overview["drives"] = [{"path": k[0], "topic": k[1]} | mounting(own) for k, own in drives.items()]
        series = [
            chart.Series(title, values, float(np.median(known)))
            for title, values in zip(MEASURES.values(), rows.T, strict=True)
            if len(known := values[~np.isnan(values)])
        ]
        if not series:
            (output / "planes.svg").unlink(missing_ok=True)
        with ownership.recording(output / "planes.json", overview):
            write_text(output / "planes.csv", self.text.getvalue())
            if series:
                write_text(output / "planes.svg", chart.svg(series))
        return overview


def mounting(rows: NDArray[np.float64]) -> dict[str, Any]:
    """The median pose and its spread, over the scans that are in their sensor's frame."""
    columns = unwrapped(rows[~np.isnan(rows).any(axis=1)]).T[:3]
    if not columns.size:
        return {"mounting": None, "spread": None}
    middle = np.median(columns, axis=1)
    spread = 1.4826 * np.median(abs(columns.T - middle), axis=0)  # a normal distribution's standard deviation
    middle[2] = (middle[2] + 180) % 360 - 180
    named = [dict(zip(("height", "pitch", "roll"), row.tolist(), strict=True)) for row in (middle, spread)]
    return {"mounting": named[0], "spread": named[1] if columns.shape[1] > 1 else None}


def unwrapped(rows: NDArray[np.float64]) -> NDArray[np.float64]:
    """An upside-down sensor's roll flips between 179° and -179°, so count it from the mean direction."""
    centre = np.angle(np.nansum(np.exp(1j * np.radians(rows[:, 2]))), deg=True)
    return np.column_stack([rows[:, :2], centre + (rows[:, 2] - centre + 180) % 360 - 180, rows[:, 3]])
