"""From the files, folders and bags that a user names to the scans in them."""

import os
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from roadplane import formats
from roadplane.batch import ownership
from roadplane.batch.frames import Drive, Frame
from roadplane.batch.settings import RunSettings
from roadplane.datasets import kitti
from roadplane.errors import FileError
from roadplane.formats.escaping import printable

# What datasets keep beside scans, under suffixes that scans have too.
# The patterns are compiled on first use, so that a run on one file does not wait for them.
OTHER_FOLDERS = (
    r"(?i)oxts|calib(ration)?|planes|(data_)?poses|labels?(_\d+)?|boxes|voxels|lidarseg|panoptic|radar_.*"
    r"|(.*_)?gt_database.*|imagesets|sick_points"
)
OTHER_FILES = (
    r"(?i).*_(lidarseg|panoptic)\.bin|planes\.csv|(poses|oxts|calib_\w+_to_)[^.]*\.(txt|csv)"
    r"|(annotations|city_SE3_.*)\.feather|.*_ground_height_surface_.*"
)
HIDING = (".", "__MACOSX")
TEXT_SUFFIXES = (".txt", ".csv", ".tsv", ".asc")
POINT_ROW = rb"""(?im)^[ \t]*("?[-+]?((\d+([.,]\d+)?|[.,]\d+)(e[-+]?\d+)?|nan)"?([,;| \t]+|\r?$)){3}"""
SNIFF_BYTES = 4096  # passes any title and header

HIDDEN = "hidden"
BESIDE = "a dataset's labels, poses or other sensors"
RESULTS = "roadplane's own results, or in the output folder"


class PassedOver:
    """For each reason, how many files it applies to, and the first."""

    def __init__(self) -> None:
        self.counts: Counter[str] = Counter()
        self.first: dict[str, str] = {}

    def add(self, reason: str, path: str, count: int = 1) -> None:
        if count:
            self.counts[reason] += count
            self.first.setdefault(reason, path)

    def lines(self) -> list[str]:
        return [
            f"{count:,} ({printable(self.first[reason])}{', ...' * (count > 1)}): {reason}"
            for reason, count in self.counts.items()
        ]


def find_frames(inputs: Sequence[Path], settings: RunSettings) -> list[Frame]:
    """Every scan of the inputs that the settings select, in order. Raises if none can be loaded."""
    frames = [frame for drive in find_drives(inputs, settings, PassedOver()) for frame in drive.frames]
    if all(frame.problem for frame in frames):
        raise FileError(f"{frames[0]}: {frames[0].problem}")
    return frames


def find_drives(inputs: Sequence[Path], settings: RunSettings, passed: PassedOver) -> list[Drive]:
    """The selected scans, each once, grouped by folder or bag. A bad input becomes a frame that says why."""
    merged: dict[tuple[Path, str | None], Drive] = {}
    for path in inputs:
        for drive in drives_of(path, settings, passed):
            first = merged.setdefault((drive.path, drive.topic), drive)
            if first is not drive:
                first.frames.extend(drive.frames)
    drives = []
    for drive in merged.values():
        # A shell's * can name one folder's scans many times over, so look for repeats only once it is whole.
        frames = list({frame.member: frame for frame in drive.frames}.values())
        good = timed([frame for frame in frames if not frame.problem])
        frames = good[settings.selection()] + [frame for frame in frames if frame.problem]
        if frames:
            drives.append(replace(drive, frames=frames, whole=good))
    if not drives:
        most = max(len(drive.frames) for drive in merged.values())
        raise FileError(f"{inputs[0]}: frames {settings.frames} selects no scan of 0 to {most - 1}")
    return drives


def drives_of(path: Path, settings: RunSettings, passed: PassedOver) -> list[Drive]:
    try:
        if formats.is_bag(path):
            return list(bag_drives(path, settings))
        if not path.is_dir():
            return [Drive(real(path.parent), [Frame(str(path))])]
        search = Search(settings, with_results=False)
        drives = list(search.drives(path))
        # A folder of nothing but results was named for their sake.
        if not drives and RESULTS in search.passed.counts:
            search = Search(settings, with_results=True)
            drives = list(search.drives(path))
    except OSError as error:
        return [failed(path, f"cannot read {error.filename}: {error.strerror}")]
    if not drives:
        return [failed(path, "; ".join(["holds no scan", *search.passed.lines()]))]
    for reason, count in search.passed.counts.items():
        passed.add(reason, search.passed.first[reason], count)
    # Several drives keep, in the output, the folders in which their paths differ.
    shared = len(os.path.commonprefix([drive.home.parts for drive in drives]))  # noqa: RUF071
    return [replace(drive, depth=len(drive.home.parts) - shared) for drive in drives]


class Search:
    """One walk through a folder and those below it."""

    def __init__(self, settings: RunSettings, with_results: bool) -> None:
        self.settings, self.with_results = settings, with_results
        self.passed = PassedOver()
        self.output = real(Path(settings.output))
        self.given = {Path(name).name: Path(name) for name in (settings.poses, settings.calib) if name}
        self.entered: set[Path] = set()  # links can make a loop
        self.results: set[str] = set()

    def drives(self, root: Path) -> Iterator[Drive]:
        """In the order of their names."""

        def on_error(error: OSError) -> None:
            self.passed.add("cannot be read", error.filename)

        self.entered.add(real(root))
        for top, below, names in os.walk(root, onerror=on_error, followlinks=True):
            folder = Path(top)
            if formats.is_bag(folder):
                below.clear()
                yield from bag_drives(folder, self.settings)
            else:
                below[:] = self.folders_to_enter(folder, below)
                yield from self.drives_in(folder, names)

    def folders_to_enter(self, parent: Path, names: list[str]) -> list[str]:
        chosen = []
        for name in in_order(names):
            folder = parent / name
            if reason := self.why_not_entered(folder, names):
                self.passed.add(reason, str(folder), sum(len(files) for _, _, files in os.walk(folder)))
            elif real(folder) not in self.entered:
                self.entered.add(real(folder))
                chosen.append(name)
        return chosen

    def why_not_entered(self, folder: Path, siblings: list[str]) -> str | None:
        name, (whole, cropped) = folder.name, kitti.SCAN_FOLDERS
        if name.startswith(HIDING):
            return HIDDEN
        if name == "roadplane-out" or (real(folder) == self.output and not kitti.drive_folder(folder)):
            return RESULTS
        is_copy = name == cropped and whole in siblings
        return BESIDE if is_copy or re.fullmatch(OTHER_FOLDERS, name) or self.is_given(folder) else None

    def drives_in(self, folder: Path, names: list[str]) -> list[Drive]:
        """The folder's own scans, and then its bags."""
        if not self.with_results:
            self.note_results(folder, names)
        prefix = "" if folder == Path() else os.path.join(folder, "")  # noqa: PTH118
        frames: list[Frame] = []
        bags: list[Drive] = []
        for name in in_order(names):
            file = prefix + name  # pathlib is slow for a million files
            if file in self.results:
                self.passed.add(RESULTS, file)
            elif name in self.given and self.is_given(Path(file)):
                self.passed.add(BESIDE, file)
            elif reason := why_no_scan(file, name):
                self.passed.add(reason, file)
            elif name.lower().endswith(formats.BAG_SUFFIXES):
                bags += bag_drives(Path(file), self.settings)
            else:
                frames.append(Frame(file))
        return [Drive(real(folder), frames), *bags] if frames else bags

    def note_results(self, folder: Path, names: list[str]) -> None:
        for name in names:
            if name.endswith(".json") and (record := ownership.read(folder / name)):
                files = name, *(entry["file"] for entry in record["outputs"].values())
                self.results.update(str(folder / file) for file in files)

    def is_given(self, path: Path) -> bool:
        """Whether the settings name it as poses or calibration, by its path or as what each drive holds."""
        if (given := self.given.get(path.name)) is None:
            return False
        return real(path) == real(given) if given.exists() else path.parts[-len(given.parts) :] == given.parts


def in_order(names: list[str]) -> list[str]:
    return sorted(sorted(names), key=formats.natural_order)  # the first sort settles a.bin against A.bin


def why_no_scan(file: str, name: str) -> str | None:
    if name.startswith(HIDING):
        return HIDDEN
    if re.fullmatch(OTHER_FILES, name):
        return BESIDE
    if not (name := name.lower()).endswith(formats.SUFFIXES + formats.BAG_SUFFIXES):
        return formats.PACKETS if name.endswith(formats.PACKET_SUFFIXES) else "not of a point cloud format"
    # Notes and lists share the text suffixes. A numbered file is a scan, so that a damaged one is reported.
    if name.endswith(TEXT_SUFFIXES) and re.match(r"\D*$|calib|times", name) and Path(file).is_file():
        with suppress(OSError), Path(file).open("rb") as text:
            if not re.search(POINT_ROW, text.read(SNIFF_BYTES).replace(b"\0", b"")):
                return "text with no row of points"
    return None


def bag_drives(path: Path, settings: RunSettings) -> Iterator[Drive]:
    from roadplane.formats.bag import Bag

    for wanted in str(settings.topic).split(","):
        try:
            with Bag(path) as bag:
                topic = bag.choose_topic(wanted or None)
                times = bag.timestamps(topic)
            yield Drive(real(path), [Frame(str(path), t / 1e9, topic, n) for n, t in enumerate(times)], topic)
        except FileError as error:
            yield failed(path, str(error).removeprefix(f"{path}: "))


def failed(path: Path, problem: str) -> Drive:
    return Drive(real(path), [Frame(str(path), problem=problem)])


def timed(frames: list[Frame]) -> list[Frame]:
    """Give the scans of one folder the times that its KITTI layout has for their numbers."""
    seconds = kitti.read_timestamps(frames[0].path.parent) if frames and frames[0].index is None else {}
    if not seconds:
        return frames
    return [Frame(f.file, seconds.get(int(f.stem))) if f.stem.isdecimal() else f for f in frames]


def real(path: Path) -> Path:
    return Path(os.path.realpath(path))
