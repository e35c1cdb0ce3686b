"""KITTI's folder layouts, calibration, timestamps and plane files.

    raw       DAY/DRIVE/velodyne_points/data/N.bin   DAY/calib_*.txt   DAY/DRIVE/image_02/data/N.png
    odometry  SEQUENCE/velodyne/N.bin                SEQUENCE/calib.txt   SEQUENCE/image_2/N.png
    object    SPLIT/velodyne/N.bin                   SPLIT/calib/N.txt    SPLIT/image_2/N.png

Each part is a download of its own, so anything but the scans may be missing.
"""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timezone
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from roadplane.errors import FileError
from roadplane.files import write_text
from roadplane.geometry import Plane

RAW_CALIBRATION = ("calib_velo_to_cam.txt", "calib_cam_to_cam.txt")
# OpenPCDet and mmdetection3d keep scans cropped to the camera's view in velodyne_reduced.
SCAN_FOLDERS = ("velodyne", "velodyne_reduced")
# KITTI prints seven digits; a matrix further than this from a rotation is something else.
ROTATION_TOLERANCE = 0.01
# KITTI-360 keeps the transform the other way round, as bare numbers, and the cameras' in a second file.
CALIBRATION_360 = ("calib_cam_to_velo.txt", "perspective.txt")
# The road that a plane file describes: metres ahead, and the tangent of half the camera's field of view.
NEAREST, FARTHEST, HALF_VIEW = 5.0, 50.0, 0.85
CELL = 1.0  # metres. Each counts once, so that the dense returns nearby do not outweigh the rest.
FEWEST_CELLS = 30
ROUGHNESS = 0.01  # metres, below which a cell's distance from the plane is noise


@dataclass(frozen=True, eq=False)
class Calibration:
    """From the scanner's frame to the cameras'."""

    to_camera: NDArray[np.float64]
    """4×4, to the rectified frame of camera 0: x right, y down, z forward."""
    to_image: NDArray[np.float64] | None
    """3×4, to the pixels of image 2, the left colour camera. None where the file has no P2."""

    def camera_plane(self, plane: Plane) -> Plane:
        """A plane in the scanner's frame, in metres, as the rectified camera frame sees it."""
        moved = np.linalg.solve(self.to_camera.T, plane.coefficients)
        moved /= np.linalg.norm(moved[:3])
        return Plane(moved[:3].astype(np.float64), float(moved[3]))

    def plane_ahead(self, overall: Plane, choices: Sequence[NDArray[Any]], metres: float = 1.0) -> Plane:
        """The camera frame's plane through the first of `choices`, such as road and ground, that is in view.

        Detectors paste objects there, and on a crest the `overall` plane is far from it. That one settles
        only what the points leave open. `metres` is the length of the scan's unit.
        """
        prior = self.camera_plane(Plane(overall.normal, overall.offset * metres))
        axes = prior.axes()
        for points in choices:
            seen = (points * metres) @ self.to_camera[:3, :3].T + self.to_camera[:3, 3]
            x, _, z = seen.T
            seen = seen[(z > NEAREST) & (z < FARTHEST) & (np.abs(x) < HALF_VIEW * z)]
            cells = np.floor(seen[:, [0, 2]] / CELL) @ (1, 1000)
            _, which, counts = np.unique(cells, return_inverse=True, return_counts=True)
            if len(counts) >= FEWEST_CELLS:
                break
        else:
            return prior
        centres = np.column_stack([np.bincount(which, values) / counts for values in seen.T])
        design, rise = np.column_stack([centres @ axes[:2].T, np.ones(len(counts))]), prior.distance(centres)
        change = np.zeros(3)
        for _ in range(30):  # least absolute distances, by reweighting
            weighted = design.T / np.maximum(np.abs(rise - design @ change), ROUGHNESS)
            change = np.linalg.solve(weighted @ design + np.diag([1, 1, 0]) / ROUGHNESS, weighted @ rise)
        normal = prior.normal - change[:2] @ axes[:2]
        length = float(np.linalg.norm(normal))
        return Plane(normal / length, float(prior.offset - change[2]) / length)


def drive_folder(scan_folder: Path) -> Path | None:
    """The drive, sequence or split whose scans are in `scan_folder`; None outside KITTI's layouts."""
    folder = Path(os.path.abspath(scan_folder))  # noqa: PTH100 (resolve() would leave a layout built of links)
    if folder.name in SCAN_FOLDERS:
        return folder.parent
    return folder.parent.parent if folder.parts[-2:] == ("velodyne_points", "data") else None


def find_calibration(scan: Path) -> Path | None:
    """The calibration file that a scan's layout holds for it."""
    drive = drive_folder(scan.parent)
    if drive is None:
        return None
    return first_file(
        drive / "calib" / f"{scan.stem}.txt",
        drive / "calib.txt",
        drive / RAW_CALIBRATION[0],
        drive.parent / RAW_CALIBRATION[0],
        drive.parent.parent / "calibration" / CALIBRATION_360[0],
    )


def find_image(scan: Path) -> Path | None:
    """The left colour camera's rectified image that goes with a scan."""
    drive = drive_folder(scan.parent)
    # An unsynced drive numbers its images apart from its scans, and does not rectify them.
    if drive is None or drive.name.endswith("_extract"):
        return None
    folders = ("image_2", "image_02/data")
    return first_file(*(drive / f / f"{scan.stem}{suffix}" for f in folders for suffix in (".png", ".jpg")))


def first_file(*paths: Path) -> Path | None:
    return next((path for path in paths if path.is_file()), None)


def calibration_files(path: Path) -> list[Path]:
    """The files that make up a calibration: a raw day's is in two, named by either or by their folder."""
    if path.name == CALIBRATION_360[0]:
        return [path, *filter(Path.is_file, [path.with_name(CALIBRATION_360[1])])]
    if path.is_dir():
        return [path / name for name in RAW_CALIBRATION]
    return [path.with_name(name) for name in RAW_CALIBRATION] if path.name in RAW_CALIBRATION else [path]


def read_calibration(path: Path) -> Calibration:
    """Read an object, odometry or tracking calibration file, or a raw day's pair."""
    entries: dict[str, list[str]] = {}
    for file in calibration_files(path):
        for line in read_lines(file):
            if words := line.replace(":", " ", 1).split():
                is_bare = file.name == CALIBRATION_360[0]
                entries |= {"camera to scanner": words} if is_bare else {words[0]: words[1:]}

    def matrix(shape: tuple[int, int], *keys: str) -> NDArray[np.float64] | None:
        key = next((key for key in keys if key in entries), None)
        if key is None:
            return None
        try:
            return np.asarray_chkfinite(entries[key], dtype=np.float64).reshape(shape)
        except ValueError:
            raise FileError(f"{path}: {key} must be {shape[0] * shape[1]} numbers") from None

    rigid = matrix((3, 4), "Tr_velo_to_cam", "Tr_velo_cam", "Tr")
    rotation, shift = matrix((3, 3), "R"), matrix((3, 1), "T")
    if rigid is None and rotation is not None and shift is not None:
        rigid = np.hstack([rotation, shift])
    if (back := matrix((3, 4), "camera to scanner")) is not None:
        rigid = back[:, :3].T @ np.column_stack([np.eye(3), -back[:, 3]])
    if rigid is None:
        raise FileError(f"{path}: no transform from the scanner to the camera (Tr_velo_to_cam or Tr)")
    # The odometry layout's Tr includes the rectification.
    rectify = matrix((3, 3), "R0_rect", "R_rect_00", "R_rect")
    to_camera = np.vstack([rigid if rectify is None else rectify @ rigid, (0, 0, 0, 1)])
    turn = to_camera[:3, :3]
    if np.abs(turn @ turn.T - np.eye(3)).max() > ROTATION_TOLERANCE:
        raise FileError(f"{path}: the transform from the scanner to the camera is not a rotation and a shift")
    projection = matrix((3, 4), "P2", "P_rect_02")
    return Calibration(to_camera, None if projection is None else projection @ to_camera)


def read_timestamps(scan_folder: Path) -> dict[int, float]:
    """Seconds by frame number: since 1970 in a raw drive (its clock taken as UTC), else from the start."""
    drive = drive_folder(scan_folder)
    file = drive and first_file(drive / "velodyne_points" / "timestamps.txt", drive / "times.txt")
    if file is None:
        return {}
    seconds = {}
    for frame, line in enumerate(read_lines(file)):
        try:
            if ":" in line:
                whole, _, fraction = line.strip().partition(".")  # Python 3.10 reads no nanoseconds
                since = datetime.fromisoformat(whole).replace(tzinfo=timezone.utc).timestamp()
                seconds[frame] = since + float(f"0.{fraction[:6]}")
            elif line.strip():  # a dropped frame leaves an empty line
                seconds[frame] = float(line)
        except ValueError:
            raise FileError(f"{file}: line {frame + 1} is not a time: {line[:40]!r}") from None
    return seconds


def write_plane(path: Path, plane: Plane) -> None:
    """Write a plane of the rectified camera frame, facing its -y: mmdetection3d does not flip it."""
    sign = -1 if plane.normal[1] > 0 else 1
    numbers = " ".join(f"{sign * value:.6e}" for value in plane.coefficients)
    write_text(path, f"# Matrix\nWIDTH 4\nHEIGHT 1\n{numbers}\n")


def read_lines(path: Path) -> list[str]:
    try:
        return path.read_text(encoding="utf-8-sig", errors="replace").splitlines()
    except OSError as error:
        raise FileError(f"{path}: {error.strerror}") from error
