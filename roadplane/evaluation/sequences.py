"""From the names or paths that `--sequence` takes to their labelled frames."""

import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from roadplane.datasets import annotations, nuscenes, paper_frames, semantickitti, street, streets
from roadplane.datasets.labelled import (
    KITTI,
    NUSCENES,
    LabelledScans,
    Mounting,
    NotFoundError,
    Reader,
    data_folder,
)
from roadplane.errors import SettingsError
from roadplane.evaluation import own
from roadplane.evaluation.settings import EvalSettings
from roadplane.scan import Scan

NAMES = (*paper_frames.DRIVES, "paper", "semantickitti", "nuscenes", "streets", "annotations", "street")
SEMANTICKITTI = re.compile(r"semantickitti|(?:semantickitti[-/])?(\d\d?)")
SIMULATED_STREETS = 5
VOTE = "model-labelled, by a majority of Patchwork++, linefit and the cloth simulation filter"


@dataclass(frozen=True, slots=True)
class Frame:
    """All that a worker needs to read one labelled scan."""

    name: str
    sequence: str
    labels: str
    """Who or what made them, for every table and picture."""
    read: Reader
    files: tuple[Path, ...] = ()
    mounting: Mounting = field(default_factory=Mounting)
    road_only: bool = False
    survey: bool = False


@dataclass(frozen=True)
class Source:
    """What one name or path stands for."""

    name: str
    scans: LabelledScans
    labels: str
    mounting: Mounting = field(default_factory=Mounting)
    survey: bool = False

    def frames(self, step: int = 1) -> Iterator[Frame]:
        """A scan named like 04/000009 is of sequence 04. A survey's tile is a sequence of its own."""
        for name, read in self.scans.every(step).readers.items():
            place = name if self.survey else name.rpartition("/")[0]
            sequence, mounting = place or self.name, streets.MOUNTINGS.get(place, self.mounting)
            files, road_only = self.scans.files(name), sequence in streets.ROAD_ONLY
            yield Frame(name, sequence, self.labels, read, files, mounting, road_only, self.survey)


@dataclass(frozen=True)
class Selection:
    """The frames of one run."""

    name: str
    frames: list[Frame]
    unlabelled: tuple[str, ...] = ()

    @property
    def survey(self) -> bool:
        return self.frames[0].survey

    @property
    def labels(self) -> str:
        return "; ".join(dict.fromkeys(frame.labels for frame in self.frames))

    @property
    def heading(self) -> str:
        frames, left_out = len(self.frames), ""
        if self.unlabelled:
            some = ", ".join(self.unlabelled[:3]) + ", ..." * (len(self.unlabelled) > 3)
            left_out = f" Scans left out for want of labels: {len(self.unlabelled)} ({some})."
        return f"{self.name}: {frames} frame{'s' * (frames > 1)}. {credit(self.labels)}{left_out}"


def credit(labels: str) -> str:
    return f"Labels: {labels.removesuffix('.')}."


def select(settings: EvalSettings) -> Selection:
    sources = [find(given, settings) for given in settings.sequences]
    if len({source.survey for source in sources}) > 1:
        raise SettingsError("surveys and scans have different methods and tables; score them in two runs")
    # A scan that two names cover is scored once.
    found = {
        (frame.name, frame.files): (index, frame)
        for index, source in enumerate(sources)
        for frame in source.frames(settings.step)
    }
    frames = [frame for _, frame in found.values()]
    if len({frame.name for frame in frames}) < len(frames):
        titles = distinct([source.name for source in sources])
        frames = [within(titles[index], sources[index], frame) for index, frame in found.values()]
    unlabelled = dict.fromkeys(name for source in sources for name in source.scans.unlabelled)
    names = list(dict.fromkeys(source.name for source in sources))
    name = "+".join(names) if len(names) <= 3 else f"{names[0]}+{len(names) - 1}-more"
    return Selection(name, frames, tuple(unlabelled))


def distinct(names: list[str]) -> list[str]:
    counts = Counter(names)
    return [f"{name}-{index}" if counts[name] > 1 else name for index, name in enumerate(names, start=1)]


def within(title: str, source: Source, frame: Frame) -> Frame:
    sequence = title if frame.sequence == source.name else f"{title}/{frame.sequence}"
    return replace(frame, name=f"{title}/{frame.name}", sequence=sequence)


def find(given: str, settings: EvalSettings) -> Source:
    # Paths are absolute, since a cluster's workers start in another folder.
    name, data = given.lower(), data_folder(settings.data).absolute()
    labels = Path(settings.labels).expanduser().absolute() if settings.labels else None
    if name not in NAMES and not SEMANTICKITTI.fullmatch(name):
        return at_path(given, labels, settings)
    if labels and name in paper_frames.DRIVES:
        return Source(name, paper_frames.load(data, name, labels), f"from {settings.labels}", KITTI)
    if labels:
        raise SettingsError(f"labels goes with city-5, city-48 or a folder of your scans, not with {name}")
    return named(name, data)


def named(name: str, data: Path) -> Source:
    if name in paper_frames.DRIVES:
        return Source(name, paper_frames.load(data, name), VOTE, KITTI)
    if name == "paper":
        return Source(name, paper_frames.load_all(data), VOTE, KITTI)
    if name == "nuscenes":
        return Source(name, nuscenes.load(data), "nuScenes-lidarseg, by Fong et al.", NUSCENES)
    if name == "streets":
        return Source(name, streets.load(data), streets.CREDIT)
    if name == "annotations":
        return Source(name, annotations.load(data), "annotated by Ding et al.", KITTI)
    if name == "street":
        readers = {f"street-{seed}": partial(simulated, seed) for seed in range(SIMULATED_STREETS)}
        mounting = Mounting(street.Sensor().height)
        return Source(name, LabelledScans(readers), "simulated, as are the scans", mounting)
    digits = re.sub(r"\D", "", name)
    number = digits.zfill(2) if digits else None
    name = f"semantickitti-{number}" if number else name
    return Source(name, semantickitti.load(data, number), "SemanticKITTI, by Behley et al.", KITTI)


def at_path(given: str, labels: Path | None, settings: EvalSettings) -> Source:
    """A dataset that has been unpacked there, or else the user's own scans."""
    path = Path(given).expanduser().absolute()
    if not path.exists():
        raise SettingsError(
            f"sequence must be one of {', '.join(NAMES)}, a SemanticKITTI sequence such as 08, "
            f"or a file or folder that exists, not {given!r}"
        )
    name = path.resolve().name
    if labels is None:
        for dataset, mounting in ((semantickitti, Mounting()), (nuscenes, NUSCENES), (annotations, KITTI)):
            with suppress(NotFoundError):
                return Source(name, dataset.load(path), f"from {given}", mounting)
    try:
        scans = own.load(path, labels, settings.columns or None)
    except NotFoundError:
        if labels or not (tiles := own.load_surveys(path)):
            raise
        return Source(name, tiles, "each file's own classes", survey=True)
    return Source(name, scans, f"from {settings.labels or given}", streets.MOUNTINGS.get(name, Mounting()))


def simulated(seed: int) -> tuple[Scan, NDArray[np.uint16]]:
    labelled = street.simulate(street.random_street(seed) if seed else street.Street(), seed=seed)
    return labelled.scan, labelled.classes
