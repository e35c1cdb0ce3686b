"""Saving one scan's result in each `--save` kind."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from zipfile import ZIP_DEFLATED, ZipFile

import numpy as np

from roadplane import formats
from roadplane.batch.frames import Frame
from roadplane.batch.settings import RunSettings
from roadplane.config import METRES_PER_UNIT
from roadplane.datasets import kitti
from roadplane.detection import Labelling, Objects, OccupancyGrid, Result
from roadplane.display.colours import label_colours
from roadplane.errors import FileError
from roadplane.files import atomic_write, write_text
from roadplane.formats.annotation import with_result
from roadplane.labels import NON_GROUND
from roadplane.scan import Scan

# A folder of these clouds or planes is itself the input of other tools.
FOLDERS = {"ground": "ground", "nonground": "nonground", "kitti-plane": "planes"}
SUFFIXES = {"grid": "npz", "edges": "geojson", "dtm": "tif", "contours": "contours.geojson"}
SUFFIXES |= {"objects": "objects.csv", "profile": "profile.csv", "profile-png": "profile.png"}
# The settings that an output depends on, besides the detector's.
OPTIONS = {
    "las": ["road_class", "only_classes"],
    "laz": ["road_class", "only_classes"],
    "dtm": ["cell"],
    "contours": ["cell", "interval"],
    "grid": ["cell", "overhead"],
    "mcap": ["cell", "overhead", "grid_frame"],
}
WITH_OBJECTS = ("ply", "pcd", "npy", "las", "laz", "label")
TOO_FAR_FOR_PCL = (
    "The PCD's coordinates are float64, since float32 would lose millimetres so far from the origin. "
    "PCL's PointXYZ loads them as zeros: read them as a PCLPointCloud2, or move the cloud near the origin."
)


def file_name(kind: str, name: str, frame: Frame) -> str:
    """Where, below the folder of a scan's JSON, one kind of its output goes."""
    if kind == "mcap":  # a bag's record is named after the whole file
        name = name.removesuffix(".mcap")
    if kind not in FOLDERS:
        return f"{name}.{SUFFIXES.get(kind, kind)}"
    suffix = formats.suffix(frame.path)
    if kind == "kitti-plane":
        suffix = ".txt"
    elif suffix in formats.READ_ONLY or frame.index is not None:
        suffix = ".pcd"
    return f"{FOLDERS[kind]}/{name}{suffix}"


def camera_files(kind: str, frame: Frame, given: str) -> list[Path]:
    """The calibration, and then the image, that an output is made from besides the scan."""
    if kind not in ("kitti-plane", "png"):
        return []
    calibration = Path(given) if given else kitti.find_calibration(frame.path)
    if kind == "png":
        return [calibration, image] if calibration and (image := kitti.find_image(frame.path)) else []
    if calibration is None:
        raise FileError("a plane file needs the camera's calibration, and none was found; give --calib")
    return [calibration]


def has_objects(kind: str, settings: RunSettings) -> bool:
    """Whether this kind of output gives each point's object."""
    return "objects" in settings.save and kind in WITH_OBJECTS


def write_objects(path: Path, scan: Scan, objects: Objects) -> None:
    boxes = objects.boxes
    points = np.bincount(objects.ids + 1, minlength=len(boxes) + 1)[1:]
    places, sizes = scan.to_file(boxes[:, :3]), scan.to_file(boxes[:, 3:6])
    table = np.column_stack([np.arange(len(boxes)), places, sizes, boxes[:, 6], objects.on_road, points])
    rows = ("%d" + ",%.3f" * 6 + ",%.4f,%d,%d\n") * len(table) % tuple(table.ravel().tolist())
    write_text(path, f"object,x,y,z,length,width,height,heading,on_road,points\n{rows}")


def write_grid(path: Path, grid: OccupancyGrid) -> None:
    """As `np.savez_compressed`, whose tighter packing takes three times as long as making the grid."""
    with atomic_write(path) as file, ZipFile(file, "w", ZIP_DEFLATED, compresslevel=1) as archive:
        for name, values in vars(grid).items():
            with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                np.save(member, values)


def save(
    kind: str,
    path: Path,
    scan: Scan,
    result: Labelling,
    settings: RunSettings | None = None,
    title: str = "",
    camera: Sequence[Path] = (),
) -> str | None:
    """Write one file, atomically, and say what its user should know. `scan.unit` is the detector's."""
    note = None
    if kind == "pcd" or (kind in ("ground", "nonground") and not scan.source):
        from roadplane.formats.pcd import for_pcl

        scan, note = (narrow, None) if (narrow := for_pcl(scan)) else (scan, TOO_FAR_FOR_PCL)
    settings = settings or RunSettings()
    unit, split = scan.unit or "m", result.road_score is not None
    ids = result.objects.ids if isinstance(result, Result) and has_objects(kind, settings) else None
    match kind:
        case "ply" | "pcd" | "npy":
            colours = label_colours(result.labels) if kind == "ply" else None
            scan = with_result(scan, result.labels, result.height, result.road_score, colours, ids)
            formats.write(path, scan)
        case "las" | "laz":
            from roadplane.formats import las

            road = result.road if settings.road_class and split else None
            noise = (result.noise, result.height) if isinstance(result, Result) else None
            if not settings.only_classes:
                scan = with_result(scan, result.labels, result.height, result.road_score, objects=ids)
            formats.write(path, las.classified(scan, result.ground, road, noise, not settings.only_classes))
        case "label":
            from roadplane.formats import label

            label.write(path, result.labels, split=split, objects=ids)
        case "ground" | "nonground":
            wanted = result.ground if kind == "ground" else result.labels == NON_GROUND
            formats.write_like(path, scan.subset(wanted))
        case "kitti-plane":
            calibration = kitti.read_calibration(camera[0])
            seen = scan.points[result.road], scan.points[result.ground]
            kitti.write_plane(path, calibration.plane_ahead(result.plane, seen, METRES_PER_UNIT[unit]))
        case "grid" if isinstance(result, Result):
            write_grid(path, result.grid(**settings.grid()))
        case "objects" if isinstance(result, Result):
            write_objects(path, scan, result.objects)
        case "edges" if isinstance(result, Result):
            from roadplane.formats import geojson

            if not split:
                raise FileError("a map's road, and so its edges, are found only with --poses")
            system = None
            if formats.own_suffix(scan) in (".las", ".laz"):  # their libraries take 0.2 s to import
                from roadplane.formats import las, systems

                system = systems.of(las.header_of(scan))
            geojson.write(path, [*map(scan.to_file, result.edges)], system)
        case "dtm" if isinstance(result, Result):
            from roadplane.survey import save_dtm

            save_dtm(path, scan, result, settings.cell)
        case "contours" if isinstance(result, Result):
            from roadplane.survey import save_contours

            save_contours(path, scan, result, settings.interval, settings.cell)
        case "png":
            from roadplane.display import pictures

            image = projection = None
            with suppress(FileError, IndexError):  # odometry's image downloads have a calib.txt with no Tr
                projection, image = kitti.read_calibration(camera[0]).to_image, camera[1]
            pictures.save(path, scan.points, result, title, image, projection, unit)
    return note
