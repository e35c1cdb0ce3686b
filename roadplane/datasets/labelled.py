"""Scans with a known class for each point, and what their loaders share."""

import os
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from roadplane.datasets.classes import OTHER_GROUND, OTHER_OBJECT
from roadplane.errors import FileError
from roadplane.scan import Scan

Reader = Callable[[], tuple[Scan, NDArray[np.uint16]]]


class NotFoundError(FileError):
    """A folder does not hold the dataset. The message says what to get, and where to put it."""


@dataclass(frozen=True)
class Mounting:
    """How a dataset's sensor sits on its vehicle, in the scans' own frame, whose z is up."""

    height: float | None = None
    """Metres above the road. None takes it from each scan's labels."""
    position: tuple[float, float, float] = (0.0, 0.0, 0.0)
    ahead: tuple[float, float] = (1.0, 0.0)
    is_sensor: bool = True
    """False where the sensor's place is lost, as in map coordinates, and `position` is the scan's middle."""

    @property
    def axes(self) -> NDArray[np.float64]:
        """Ahead, left and up, as rows."""
        x, y = self.ahead
        return np.array([[x, y, 0], [-y, x, 0], [0, 0, 1]], np.float64)


# KITTI's and nuScenes' heights are those that their makers give.
KITTI = Mounting(1.73)
NUSCENES = Mounting(1.84, ahead=(0.0, 1.0))
# These are in the vehicle's frame. PandaSet's position is the apex of the beams' cones, to about 0.2 m.
PANDASET = Mounting(2.1, (0.0, 1.0, 1.8), (0.0, 1.0))
ARGOVERSE2 = Mounting(2.0, (1.35, 0.0, 1.64))


@dataclass(frozen=True, eq=False)
class LabelledScan:
    """`classes` are SemanticKITTI's numbers, whatever the source: 40 road, 48 pavement, 10 car and so on."""

    name: str
    scan: Scan
    classes: NDArray[np.uint16]


@dataclass(frozen=True)
class LabelledScans:
    """Named scans, each read only when it is reached, so that a dataset never sits in memory."""

    readers: Mapping[str, Reader]
    unlabelled: tuple[str, ...] = ()
    """The scans that were found too, and left out for want of labels."""

    def __len__(self) -> int:
        return len(self.readers)

    def __iter__(self) -> Iterator[LabelledScan]:
        return (self[name] for name in self.readers)

    def __getitem__(self, name: str) -> LabelledScan:
        return LabelledScan(name, *self.readers[name]())

    def files(self, name: str) -> tuple[Path, ...]:
        """Those that a scan and its labels are read from, which are its reader's arguments."""
        return tuple(given for given in getattr(self.readers[name], "args", ()) if isinstance(given, Path))

    def every(self, step: int) -> "LabelledScans":
        return LabelledScans(dict(islice(self.readers.items(), 0, None, step)), self.unlabelled)


def classes_of_mask(ground: NDArray[np.bool_]) -> NDArray[np.uint16]:
    """Classes for labels that say only whether a point is ground."""
    return np.where(ground, OTHER_GROUND, OTHER_OBJECT).astype(np.uint16)


def data_folder(given: str | Path | None = None) -> Path:
    """The folder of datasets: the one given, or else ROADPLANE_DATA, or else ./data."""
    return Path(given or os.environ.get("ROADPLANE_DATA") or "data").expanduser()


def dataset_folders(data: Path, *words: str) -> list[Path]:
    """Where a dataset may lie: `data` itself, and its folders whose name has one of `words` in any case."""
    return [data, *sorted(path for path in data.glob("[!.]*/") if any(w in path.name.lower() for w in words))]
