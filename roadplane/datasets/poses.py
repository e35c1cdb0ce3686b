"""A drive's pose file, and which of its poses is each scan's.

KITTI       a 3×4 or 4×4 matrix a line, row by row
KITTI-360   the same after the frame's number
TUM         time, x, y, z, and a quaternion's x, y, z, w
A table     whose header names a position, and perhaps a time and a quaternion or three angles
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from roadplane.datasets import kitti, pose_lines
from roadplane.detection.drive.motion import ROTATION_TOLERANCE, fault_of
from roadplane.errors import FileError
from roadplane.geometry import poses_of, turns_of

Array = NDArray[np.float64]

# Seconds. A scan may be this far beyond the first pose or the last, as a sweep's start is from its end.
OVERHANG = 0.15
# No pose is made up in a gap of more seconds than this, unless the vehicle moved less than `STILL` in it.
LONGEST_GAP, STILL = 2.0, 1.0
# A time in a scan's name: seconds with a fraction, or a count since 1970.
TIME_IN_NAME = re.compile(r"\d+\.\d+|(?<!\d)[1-9]\d{9,18}(?!\d)")


@dataclass(frozen=True, eq=False)
class Poses:
    path: Path
    matrices: Array
    """(N, 4, 4), from a scan's frame to the world."""
    times: Array | None = None
    """Seconds, in TUM's form."""
    numbers: Array | None = None
    """The frames', where the file gives them."""
    has_turns: bool = True
    """Positions alone are a path through a map, and place no scan."""
    is_calibrated: bool = False
    """Whether a KITTI layout's calibration made them the scanner's."""

    def clock_of(self, stamps: Sequence[float | None], recorded: Sequence[float]) -> list[float]:
        """A bag's scans are at their stamps, unless the poses are plainly on the recorder's clock."""
        taken, arrived = np.array(stamps, np.float64), np.array(recorded)
        if len(np.unique(taken[taken > 0])) < len(taken) / 2:  # the driver set none
            return list(recorded)
        taken = np.where(taken > 0, taken, arrived + np.median((taken - arrived)[taken > 0]))
        on_recorders = self._covers(arrived).all() and not self._covers(taken).any()
        return list(recorded if on_recorders else taken)

    def _covers(self, seconds: Array) -> NDArray[np.bool_]:
        first, last = (np.nan, np.nan) if self.times is None else self.times[[0, -1]]
        return np.asarray((seconds >= first - OVERHANG) & (seconds <= last + OVERHANG))

    def of_scans(self, stems: Sequence[str], times: Sequence[float | None] | None = None) -> Array:
        """A pose for each scan of a whole drive, given their names in order and, if known, their times."""
        if not self.has_turns:
            raise FileError(
                f"{self.path}: a drive's poses need qx, qy, qz and qw, or roll, pitch and heading"
            )
        seconds = times_of(stems, times or [None])
        numbers = np.array([*map(float, stems)]) if all(map(str.isdecimal, stems)) else None
        if self.numbers is not None and numbers is not None:
            return self._between(self.numbers, numbers)
        if self.times is not None and seconds is not None:
            outside = ~self._covers(seconds)
            if not outside.any():
                self._require_no_gap(self.times, seconds, stems)
                return self._between(self.times, seconds)
            if len(self.matrices) != len(stems):
                first = int(outside.argmax())
                raise FileError(
                    f"{self.path}: its poses run from {self.times[0]:.2f} to {self.times[-1]:.2f} s, "
                    f"and scan {stems[first]} is at {seconds[first]:.2f} s"
                )
        if len(self.matrices) == len(stems):
            return self.matrices
        counts = f"{self.path}: {len(self.matrices):,} poses for {len(stems):,} scans"
        if len(self.matrices) < len(stems):
            raise FileError(f"{counts}; the file is short")
        if self.times is not None:
            raise FileError(f"{counts}, and the scans have no times to choose among them by")
        if numbers is None or numbers.max() >= len(self.matrices):
            raise FileError(f"{counts}, and the scans' names are not the numbers of its lines")
        return np.asarray(self.matrices[numbers.astype(np.intp)])

    def _require_no_gap(self, times: Array, wanted: Array, stems: Sequence[str]) -> None:
        before, after = _neighbours(times, wanted)
        far = np.minimum(np.abs(wanted - times[before]), np.abs(times[after] - wanted)) > OVERHANG
        moved = np.linalg.norm(self.matrices[after, :3, 3] - self.matrices[before, :3, 3], axis=1) > STILL
        in_gap = far & moved & (times[after] - times[before] > LONGEST_GAP)
        if in_gap.any():
            index = int(in_gap.argmax())
            start, end = times[before[index]], times[after[index]]
            raise FileError(f"{self.path}: no pose from {start:.2f} to {end:.2f} s, for scan {stems[index]}")

    def _between(self, known: Array, wanted: Array) -> Array:
        """KITTI-360 leaves out the frames in which the car stands, so beyond the ends a pose is held."""
        before, after = _neighbours(known, wanted)
        beyond = 0 if known is self.numbers else 1
        shares = (wanted - known[before]) / np.maximum(known[after] - known[before], 1e-9)
        first, second = self.matrices[before], self.matrices[after]
        return _made_rigid(first + shares.clip(-beyond, 1 + beyond)[:, None, None] * (second - first))


def read(path: Path, calibration: Path | None = None) -> Poses:
    """With a KITTI layout's `calibration`, a camera's poses become the scanner's."""
    lines, rows, headings = table = pose_lines.read(path)
    if headings:
        keys, turns = _times_in(table), _turns_in(table, path)
        matrices = unturned(np.asarray(table.columns(*"xyz")))
        if turns is None:
            return Poses(path, matrices, has_turns=False)
        matrices[:, :3, :3] = turns
    else:
        keys, matrices = rows[:, 0] if rows.shape[1] % 4 else None, _from_kitti(rows)
    for line, matrix in zip(lines, matrices, strict=True):
        if problem := fault_of(matrix.tolist()):
            raise FileError(f"{path}: the pose on line {line} {problem}")
    if keys is not None and (backwards := np.diff(keys) < 0).any():
        raise FileError(f"{path}: line {lines[backwards.argmax() + 1]} is earlier than the line before it")
    width = 0 if headings else rows.shape[1]
    own = _of_the_scanner(matrices, path, calibration, width) if calibration else None
    poses = Poses(path, _made_rigid(matrices if own is None else own), is_calibrated=own is not None)
    # kiss-icp writes the lines' numbers where it has no times; others put a time before a matrix.
    if keys is None or (headings and (keys == range(len(keys))).all()):
        return poses
    if not headings and (keys == keys.round()).all() and keys[-1] < 1e8:
        return replace(poses, numbers=keys)
    return replace(poses, times=_in_seconds(keys))


def unturned(places: Array) -> Array:
    matrices = np.tile(np.eye(4), (len(places), 1, 1))
    matrices[:, :3, 3] = places
    return matrices


def _from_kitti(table: Array) -> Array:
    rows, skipped = divmod(table.shape[1], 4)
    matrices = np.tile(np.eye(4), (len(table), 1, 1))
    matrices[:, :rows] = table[:, skipped:].reshape(len(table), rows, 4)
    return matrices


def _times_in(table: pose_lines.Table) -> Array | None:
    if (times := table.columns("time", "nanoseconds")) is not None and times[:, 1].max() < 1e9:
        return np.asarray(times @ (1, 1e-9))
    if (times := table.columns("time")) is None:
        return None
    unit = re.search(r"[\W_]([mun])s\b", table.headings["time"].lower())
    return times[:, 0] / (1000 ** (1 + "mun".index(unit[1])) if unit else 1)


def _turns_in(table: pose_lines.Table, path: Path) -> Array | None:
    if (quaternions := table.columns("qx", "qy", "qz", "qw")) is None:
        return _from_angles(table)
    lengths = np.linalg.norm(quaternions, axis=1)
    if (stretched := np.abs(lengths - 1) > 2 * ROTATION_TOLERANCE).any():
        index = int(stretched.argmax())
        fault = f"its quaternion's length is {lengths[index]:.3g}, not 1"
        raise FileError(f"{path}: the pose on line {table.lines[index]} is not rigid: {fault}")
    return poses_of(quaternions[:, :3], quaternions)[:, :3, :3]


def _from_angles(table: pose_lines.Table) -> Array | None:
    """Headers seldom give the unit, or say whether the angles are a compass's. So the path does."""
    name = "yaw" if "yaw" in table.headings else "heading"
    angles, places = table.columns("roll", "pitch", name), table.columns(*"xyz")
    if angles is None or places is None:
        return None
    heading = table.headings[name].lower()
    in_degrees = "deg" in heading or "°" in heading or np.abs(angles).max() > 7
    readings = (
        [np.radians(angles)] if in_degrees else [angles] if "rad" in heading else [angles, np.radians(angles)]
    )
    # A compass runs clockwise from north, and goes with a pitch that is positive nose up.
    compass = [reading * (1, -1, -1) + (0, 0, np.pi / 2) for reading in readings]
    steps = np.diff(places, axis=0)

    def steadiness(turns: Array) -> float:
        """Read rightly, a vehicle travels one way in its own frame: most likely along x."""
        travel = np.einsum("ni,nij->j", steps, turns[:-1])
        return float(np.linalg.norm(travel) + (1e-3 * travel[0] if name == "heading" else 0))

    turns = [turns_of(one) for one in (readings + compass if name == "yaw" else compass + readings)]
    steadiest = max(map(steadiness, turns))
    return next(one for one in turns if steadiness(one) >= steadiest * (1 - 1e-4))


def _of_the_scanner(matrices: Array, path: Path, calibration: Path, columns: int) -> Array | None:
    is_360 = calibration.name == kitti.CALIBRATION_360[0]
    if is_360 and columns == 13:
        raise FileError(f"{path}: these are the poses of KITTI-360's IMU; give cam0_to_world.txt beside it")
    to_camera = kitti.read_calibration(calibration).to_camera
    # A camera looks along its z, and so travels that way. An odometry run on the scans gives no such poses.
    steps = np.einsum("ni,nij->nj", np.diff(matrices[:, :3, 3], axis=0), matrices[:-1, :3, :3])
    *level, ahead = np.abs(steps).sum(axis=0)
    if abs(to_camera[2, 2]) < 0.5 and max(level) > max(2 * ahead, STILL / 2):
        return None
    # As SemanticKITTI does, the world is then the first scan's frame. KITTI-360's has z up already.
    return np.asarray((np.eye(4) if is_360 else np.linalg.inv(to_camera)) @ matrices @ to_camera)


def times_of(stems: Sequence[str], times: Sequence[float | None]) -> Array | None:
    if None not in times:
        return np.array(times, np.float64)
    found = [TIME_IN_NAME.findall(stem) for stem in stems]
    return _in_seconds(np.array([float(words[-1]) for words in found])) if all(found) else None


def _in_seconds(times: Array) -> Array:
    """Since 1970, a time's size tells milliseconds, microseconds and nanoseconds from seconds."""
    while times.max() > 1e11:
        times = times / 1000
    return times


def _neighbours(known: Array, wanted: Array) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    after = np.minimum(np.maximum(np.searchsorted(known, wanted), 1), len(known) - 1)
    return np.maximum(after - 1, 0), after


def _made_rigid(matrices: Array) -> Array:
    """The nearest rotations, in place: printing, a calibration and blending each leave them a little out."""
    left, _, right = np.linalg.svd(matrices[:, :3, :3])
    left[:, :, 2] *= np.sign(np.linalg.det(left @ right))[:, None]
    matrices[:, :3, :3], matrices[:, 3] = left @ right, (0, 0, 0, 1)
    return matrices
