"""A point cloud and the values that came with its points."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from roadplane import pointcloud2
from roadplane.errors import DataError
from roadplane.frozen import assemble

# Keeps one call within a few gigabytes, and every point's index within 32 bits.
MAX_POINTS = 50_000_000

AXES = ("x", "y", "z")
# What files call reflectance, in order of preference. CloudCompare puts "scalar_" before a field's name.
INTENSITY_NAMES = (
    "intensity",
    "scalar_intensity",
    "intensities",
    "reflectance",
    "reflectivity",
    "remission",
    "i",
)
WANTED_SHAPE = "points must be an array of shape (N, 3) or wider, one row a point"
_FLOATS = (np.dtype(np.float32), np.dtype(np.float64))


@dataclass(frozen=True, eq=False)
class Source:
    """How a file stored a scan, which is what it takes to write another like it."""

    suffix: str
    names: Mapping[str, str] = field(default_factory=dict)
    """The file's own spelling of x, y, z and intensity."""
    layout: Any = None
    """Whatever else the format's module needs: a LAS header, a text file's separator."""
    z_scale: float = 1.0
    """A scan has one unit. Where the file's heights have another, this is what brought them into it."""


@dataclass(frozen=True, eq=False)
class Scan:
    """`points` is (N, 3), float32 or float64; each of `fields` has N rows.

    Reflectance, under whatever name the file gave it, is `fields["intensity"]`.
    """

    points: NDArray[Any]
    fields: dict[str, NDArray[Any]] = field(default_factory=dict)
    source: Source | None = field(default=None, repr=False)
    viewpoint: NDArray[np.float64] | None = None
    """The sensor's (4, 4) pose in the cloud's frame, where the file states one."""
    unit: str | None = None
    """Of the coordinates, where the file states one: "m", "cm", "mm" or "ft"."""
    withheld: NDArray[np.bool_] | None = field(default=None, repr=False)
    """The points that the file says are noise, or not to be used. They count as invalid."""
    stamp: int | None = None
    """A ROS message's header.stamp, in nanoseconds."""
    frame_id: str | None = None
    added: tuple[str, ...] = ()
    """The fields that roadplane added. A file that it writes names them in a note."""
    up: tuple[float, float, float] | None = None
    """A unit vector, where the file's coordinate system tells it."""

    def from_file(self, places: NDArray[Any]) -> NDArray[Any]:
        """(..., 3) coordinates as the file has them, in the scan's one unit."""
        return places * (1, 1, self.source.z_scale) if self.source and self.source.z_scale != 1 else places

    def to_file(self, places: NDArray[Any]) -> NDArray[Any]:
        """Undo `from_file`."""
        return places / (1, 1, self.source.z_scale) if self.source and self.source.z_scale != 1 else places

    def in_one_unit(self, z_scale: float) -> "Scan":
        """For a reader whose file gives heights in a unit of their own."""
        assert self.source is not None
        scan = replace(self, source=replace(self.source, z_scale=z_scale))
        return replace(scan, points=scan.from_file(self.points))

    def usable_points(self) -> NDArray[Any]:
        """`points`, or a copy with NaN for those withheld."""
        return self.points if self.withheld is None else np.where(self.withheld[:, None], np.nan, self.points)

    def subset(self, which: NDArray[Any] | slice) -> "Scan":
        """The points that a mask, indices or a slice pick, with their fields."""
        fields = {name: values[which] for name, values in self.fields.items()}
        withheld = None if self.withheld is None else self.withheld[which]
        return replace(self, points=self.points[which], fields=fields, withheld=withheld)


def as_scan(cloud: Any) -> Scan:
    """Take a Scan, an (N, 3+) array, a structured array, an Open3D cloud or a PointCloud2, copying little."""
    if type(cloud) is np.ndarray:
        return _from_array(cloud)
    if isinstance(cloud, Scan):
        return _checked(cloud)
    if type(cloud).__name__.endswith("PointCloud2"):
        return from_message(cloud)
    if not isinstance(cloud, np.ndarray) and type(cloud).__name__ == "PointCloud":
        if hasattr(cloud, "point"):
            return _from_open3d_tensor(cloud)
        if hasattr(cloud, "has_colors"):
            return _from_open3d_legacy(cloud)
    array = _as_array(cloud)
    if array.ndim == 0 and array.dtype.names is None:
        raise DataError(f"{WANTED_SHAPE}; got a {type(cloud).__name__}")
    return _from_array(array)


def _from_array(array: NDArray[Any]) -> Scan:
    if array.dtype.names is not None:
        return from_records(array)
    if len(shape := array.shape) != 2 or shape[1] < 3:
        raise DataError(f"{WANTED_SHAPE}; got shape {shape}")
    if shape[1] > 64 and shape[0] in (3, 4):  # more columns than any sensor gives
        raise DataError(f"points must be one row a point; got shape {array.shape}, so transpose it")
    fields = {"intensity": array[:, 3]} if shape[1] > 3 else {}
    return assemble(Scan, points=_as_points(array[:, :3]), fields=fields)


def from_message(cloud: Any) -> Scan:
    """A PointCloud2 of rclpy's or rosbags', as a scan of views."""
    records = pointcloud2.records(cloud)
    check_count(records.size)
    return replace(from_records(records), stamp=pointcloud2.stamp_of(cloud), frame_id=cloud.header.frame_id)


def from_records(records: NDArray[Any], suffix: str | None = None, layout: Any = None) -> Scan:
    """A structured array of any shape as a scan of views."""
    records = records.reshape(-1)
    return from_columns({name: records[name] for name in records.dtype.names or ()}, suffix, layout)


def from_columns(columns: Mapping[str, NDArray[Any]], suffix: str | None = None, layout: Any = None) -> Scan:
    """Find x, y, z and reflectance among named columns, in any letter case."""
    names = standard_names(list(columns))
    axes = [columns[names[axis]] for axis in AXES]
    if any(axis.ndim != 1 for axis in axes):
        raise DataError("x, y and z must each be one number a point")
    intensity = columns[names["intensity"]] if "intensity" in names else None
    if intensity is not None and (intensity.ndim != 1 or intensity.dtype.kind not in "fiu"):
        unusable = names.pop("intensity")  # kept, but under a name that the detector leaves alone
        if unusable == "intensity":
            names["input_intensity"] = unusable
    renamed = {theirs: ours for ours, theirs in names.items()}
    fields = {renamed.get(name, name): _native(values) for name, values in columns.items()}
    for axis in AXES:
        del fields[axis]
    return Scan(_as_points(_side_by_side(axes)), fields, Source(suffix, names, layout) if suffix else None)


def standard_names(names: Sequence[str]) -> dict[str, str]:
    """Which of `names` are x, y, z and, if any is, intensity. An exact spelling beats another case."""
    spelling = {name.lower(): name for name in reversed(names)} | {name: name for name in names}
    if not all(axis in spelling for axis in AXES):
        raise DataError(f"no x, y and z among the fields ({', '.join(map(repr, names[:12])) or 'none'})")
    found = {axis: spelling[axis] for axis in AXES}
    for name in INTENSITY_NAMES:
        if name in spelling:
            return found | {"intensity": spelling[name]}
    return found


def reuse_memory() -> None:
    """For a process of our own. Once glibc has freed a block this large, it keeps smaller ones for reuse.

    Otherwise each scan's arrays come in new pages, whose faults may take longer than the detector.
    """
    np.empty(31 << 20, np.uint8)


def check_count(count: int) -> None:
    if count > MAX_POINTS:
        raise DataError(f"{count:,} points are more than the limit of {MAX_POINTS:,}")


def _as_array(cloud: Any) -> NDArray[Any]:
    if hasattr(cloud, "to_records") and {*AXES} <= {str(name).lower() for name in cloud.columns}:
        return np.asarray(cloud.to_records(index=False))  # a data frame, whose columns go by name
    if isinstance(cloud, np.ndarray) and hasattr(cloud, "filled"):  # naming np.ma would import it
        return _unmasked(cloud)
    try:
        return np.asarray(cloud)
    except (ValueError, TypeError) as error:
        raise DataError(f"points must be an array of shape (N, 3) or wider: {error}") from error


def _unmasked(cloud: Any) -> NDArray[Any]:
    """A masked array with NaN for its masked values, so that a point with a masked coordinate is invalid."""
    if cloud.dtype.names is None:
        return np.asarray(np.ma.filled(_as_points(cloud), np.nan) if cloud.ndim == 2 else cloud)
    names = cloud.dtype.names
    axes = [standard_names(names)[axis] for axis in AXES]
    wide = cloud.astype([(n, _as_points(cloud[n]).dtype if n in axes else cloud.dtype[n]) for n in names])
    for name in axes:
        wide[name] = wide[name].filled(np.nan)
    return np.asarray(wide)


def _checked(scan: Scan) -> Scan:
    points = _as_array(scan.points)
    if points.ndim != 2 or points.shape[1] != 3:
        raise DataError(f"a Scan's points must have shape (N, 3); got shape {points.shape}")
    for name, values in scan.fields.items():
        if np.shape(values)[:1] != (len(points),):
            raise DataError(f"field {name!r} has shape {np.shape(values)}, for {len(points):,} points")
    points = _as_points(points)
    return scan if points is scan.points else replace(scan, points=points)


def _as_points(points: NDArray[Any]) -> NDArray[Any]:
    check_count(len(points))
    if points.dtype in _FLOATS:
        return points
    if points.dtype.kind not in "fiu":
        raise DataError(f"coordinates must be real numbers; got dtype {points.dtype}")
    return points.astype(np.float32 if np.can_cast(points.dtype, np.float32) else np.float64)


def _native(values: NDArray[Any]) -> NDArray[Any]:
    return values if values.dtype.isnative else values.astype(values.dtype.newbyteorder("="))


def _side_by_side(axes: list[NDArray[Any]]) -> NDArray[Any]:
    """Three columns as (N, 3): a view where they are neighbours in one buffer, and a copy otherwise."""
    x = axes[0]
    start = x.ctypes.data
    if x.base is not None and all(
        axis.base is x.base
        and (axis.dtype, axis.strides) == (x.dtype, x.strides)
        and axis.ctypes.data == start + index * x.itemsize
        for index, axis in enumerate(axes)
    ):
        return np.lib.stride_tricks.as_strided(x, (len(x), 3), (x.strides[0], x.itemsize))
    for axis in axes:
        if axis.dtype.kind not in "fiu":
            raise DataError(f"coordinates must be real numbers; got dtype {axis.dtype}")
    return np.stack(axes, axis=1)


def _from_open3d_legacy(cloud: Any) -> Scan:
    fields = {name: np.asarray(getattr(cloud, name)) for name in ("colors", "normals")}
    present = {name: values for name, values in fields.items() if len(values)}
    return _checked(Scan(np.asarray(cloud.points), present))


def _from_open3d_tensor(cloud: Any) -> Scan:
    arrays = {name: tensor.cpu().numpy() for name, tensor in cloud.point.items()}
    points = _checked(Scan(arrays.pop("positions", np.empty((0, 3))))).points
    fields = {name: values[:, 0] if values.shape[1:] == (1,) else values for name, values in arrays.items()}
    return _checked(from_columns(fields | dict(zip(AXES, points.T, strict=True))))
