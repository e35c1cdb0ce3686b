"""Labels from a drive itself: what its other scans make of the same ground, and where the vehicle drove."""

from collections.abc import Callable, Sequence
from itertools import groupby
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.spatial import KDTree
from tqdm import tqdm

from roadplane.config import Settings
from roadplane.detection import Tracker, detect
from roadplane.detection.surface import ScanSurface
from roadplane.errors import DataError
from roadplane.scan import Scan
from roadplane.training.examples import Example

# Metres each way from the path of the point under the sensor, which is filled in so finely between scans.
HALF_TRACK, BETWEEN = 0.7, 8
# Training leans towards road, so this tracked score is an even chance. Its distance from that is multiplied,
# so that doubts do not feed themselves.
EVEN, SHARPNESS = 0.65, 2.0


class Visit(NamedTuple):
    read: Callable[[], Scan]
    pose: NDArray[np.float64]
    example: Example


class Seen(NamedTuple):
    """An example's points, as a tracker has them. Places are metres in the world."""

    scores: NDArray[np.float32]
    places: NDArray[np.float64]
    foot: NDArray[np.float64]
    start: int
    """The scan at which the tracker last started afresh."""


def teach(visits: Sequence[Visit], settings: Settings) -> list[Example]:
    """The examples, with their chances of road."""
    onwards, backwards = _track(visits, settings), _track(visits[::-1], settings)[::-1]
    driven = [mask for _, run in groupby(onwards, lambda one: one.start) for mask in _driven(list(run))]
    chances = (
        0.5 + SHARPNESS * ((a.scores + b.scores) / 2 - EVEN) for a, b in zip(onwards, backwards, strict=True)
    )
    return [
        visit.example._replace(road=np.clip(chance, mask, 1).astype(np.float16), driven=mask)
        for visit, chance, mask in zip(visits, chances, driven, strict=True)
    ]


def _track(visits: Sequence[Visit], settings: Settings) -> list[Seen]:
    tracker, found, faults = Tracker(settings), [], []
    for number, (read, pose, example) in enumerate(tqdm(visits, "Tracking", leave=False, disable=None)):
        scan = read()
        result = tracker.fuse(detect(scan, settings), pose)
        assert tracker.pose is not None and result.road_score is not None
        assert isinstance(result.surface, ScanSurface)
        places = np.vstack([result.surface.grid.foot, scan.points[example.points]]) * result.metres
        places = places @ tracker.pose[:3, :3].T + tracker.pose[:3, 3]
        found.append(Seen(result.road_score[example.points], places[1:], places[0], number - tracker.scans))
        faults += [tracker.fault] if tracker.fault else []
    if 4 * len(faults) > len(visits) + 4:
        raise DataError(f"{len(faults):,} of {len(visits):,} scans do not fit their poses ({faults[-1]})")
    return found


def _driven(run: list[Seen]) -> list[NDArray[np.bool_]]:
    feet = np.array([one.foot for one in run])
    path = KDTree(np.vstack([feet, *np.linspace(feet[:-1], feet[1:], BETWEEN)]))
    return [path.query(one.places, distance_upper_bound=HALF_TRACK)[0] < HALF_TRACK for one in run]
