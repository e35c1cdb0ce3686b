"""Each scan's pose, from what `--poses` names: a file, or a topic of the drive's own bag."""

from contextlib import suppress
from itertools import pairwise
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from roadplane.batch.frames import Drive, Frame
from roadplane.batch.settings import RunSettings
from roadplane.config import METRES_PER_UNIT
from roadplane.datasets import kitti
from roadplane.detection.drive import mounting
from roadplane.errors import DataError, FileError, RoadplaneError

if TYPE_CHECKING:
    from roadplane.formats.bag import Bag

Pose = NDArray[np.float64]


class Place(NamedTuple):
    """A scan's pose, and the next scan's with the seconds until it, as `Tracker.detect` takes them."""

    pose: Pose | None = None
    following: tuple[Pose, float | None] | None = None


class Motion(NamedTuple):
    """What `--poses` gives one drive: each scan's place, or else a vehicle's whole path through a map."""

    places: dict[Frame, Place]
    trajectory: NDArray[np.float64] | None = None


def of_drive(drive: Drive, settings: RunSettings, is_alone: bool, is_tile: bool = False) -> Motion:
    """`is_alone` if the run has no other drive."""
    if not (settings.has_poses and drive.whole):
        return Motion({})
    from roadplane.datasets import centre_lines, poses
    from roadplane.formats.bag import Bag

    given, frames = Path(settings.poses), drive.whole
    is_map = len(frames) == 1 or settings.scene == "map" or is_tile
    metres = METRES_PER_UNIT.get(settings.unit, 1.0)
    placing = mounting.read(Path(settings.mounting)).matrix() if settings.mounting else None
    stems, times = [frame.stem for frame in frames], [frame.timestamp for frame in frames]
    if drive.topic and settings.poses.startswith("/") and not given.exists():
        with Bag(frames[0].path) as bag:
            matrices, seconds = _from_topic(bag, drive.topic, settings.poses, placing)
        for matrix in matrices:
            if matrix is not None:
                matrix[:3, 3] /= metres
    else:
        file = _pose_file(given, drive, is_alone or (is_map and given.exists()))
        if is_map and file.suffix.lower() in (".geojson", ".json"):
            return Motion({}, centre_lines.read(file, system_of(frames[0])))
        if is_map:
            return Motion({}, poses.read(file).matrices)
        read = poses.read(file, kitti.find_calibration(frames[0].path))
        if drive.topic:
            with Bag(frames[0].path) as bag:
                stamps = [stamp and stamp / 1e9 for stamp, _ in bag.headers(drive.topic)]
            times = [*read.clock_of(stamps, [time or 0.0 for time in times])]
        given_poses, seconds = read.of_scans(stems, times), poses.times_of(stems, times)
        if placing is not None and not read.is_calibrated:
            placing[:3, 3] /= metres
            given_poses = given_poses @ placing
        matrices = list(given_poses)
    gaps = [None] * len(frames) if seconds is None else np.diff(seconds).tolist()
    places = [
        Place(pose, None if later is None else (later, gap))
        for (pose, later), gap in zip(pairwise([*matrices, None]), [*gaps, None], strict=False)
    ]
    return Motion(dict(zip(frames, places, strict=True)))


def system_of(frame: Frame) -> Any:
    """The coordinate system that a LAS file states, or None."""
    from roadplane.formats import las, systems

    with suppress(RoadplaneError), las.reader(frame.path) as source:  # it is refused in its own turn
        return systems.of(source.header)
    return None


def _pose_file(given: Path, drive: Drive, may_take_given: bool) -> Path:
    """`given`, the file of that name in the drive, or the drive's own in that folder."""
    if given.is_dir():
        return given / f"{drive.name}.txt"
    own = None if given.is_absolute() else kitti.first_file(drive.home / given)
    if may_take_given:
        return given if given.exists() else own or given
    if own is None:
        advice = "give a name that each drive has, or a folder"
        raise FileError(f"{given}: {drive.home} needs its own poses; {advice}")
    return own


def _from_topic(
    bag: "Bag", clouds: str, given: str, placing: Pose | None
) -> tuple[list[Pose | None], NDArray[np.float64] | None]:
    """A scan that the topic does not reach, as at a bag's start, has no pose."""
    from roadplane.ros.cdr import Header
    from roadplane.ros.poses import Poses, Unplaced

    topics = {"/" + name.lstrip("/"): name for name in bag.pose_topics()}
    if given not in topics:
        held = f"give one of {', '.join(topics)}" if topics else "it has no Odometry, PoseStamped or /tf"
        raise FileError(f"{given}: is no file, and no topic of poses in {bag.path}; {held}")
    tree, by_tf = Poses(kept=None), False
    for name in topics:
        if name == given or name.endswith(("/tf", "/tf_static")):
            for message in bag.messages(topics[name]):
                if hasattr(message, "transforms"):
                    tree.add_transforms(message, name.endswith("_static"))
                    by_tf |= name == given
                else:
                    tree.add_odometry(message)

    def pose_of(header: Header) -> Pose:
        with suppress(Unplaced):
            return tree.of(header, placing, by_tf)
        return tree.of(header, np.eye(4), by_tf)  # and the tracker finds how the sensor is turned

    headers, causes = bag.headers(clouds), []
    for times in ([stamp or 0 for stamp, _ in headers], bag.timestamps(clouds)):
        matrices: list[Pose | None] = [None] * len(times)
        for index, (time, (_, frame)) in enumerate(zip(times, headers, strict=True)):
            try:
                matrices[index] = pose_of(Header(time, frame))
            except DataError as error:
                causes.append(error)
        placed = {time for time, matrix in zip(times, matrices, strict=True) if matrix is not None}
        if len(placed) >= min(len(times), 2):  # a driver may give every cloud the same stamp
            return matrices, np.array(times) / 1e9
    raise FileError(f"{bag.path}: {given} places no scan: {causes[0] if causes else 'they have one time'}")
