"""A PointCloud2's points as opaque records, so that whatever fields came in go out unchanged."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from types import SimpleNamespace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from roadplane import pointcloud2
from roadplane.errors import DataError
from roadplane.formats.records import fits_float32
from roadplane.names import free_name
from roadplane.scan import AXES, Scan, from_records

# PointField's later datatypes, from its 64-bit integers on, are too new for Humble, Jazzy and the viewers.
_DATATYPES = {code: number for number, code in pointcloud2.TYPES.items() if number <= 8}
_NEAREST = {"b1": "u1", "f2": "f4"}


class Field(NamedTuple):
    name: str
    offset: int
    datatype: int
    count_: int = 1


@dataclass(frozen=True, eq=False)
class Cloud:
    fields: tuple[Field, ...]
    points: NDArray[np.void]
    """(height, width) records of `point_step` bytes."""
    is_bigendian: bool = False
    is_dense: bool = False

    @classmethod
    def of_message(cls, message: Any) -> "Cloud":
        records = pointcloud2.records(message)
        fields = tuple(Field(f.name, f.offset, f.datatype, f.count) for f in message.fields)
        return cls(fields, records.view(f"V{records.itemsize}"), bool(message.is_bigendian))

    @classmethod
    def of_scan(cls, scan: Scan, metres: float = 1.0) -> "Cloud":
        """With coordinates in metres, and every field that is a number."""
        points = scan.points if metres == 1 else scan.points.astype(np.float64) * metres
        if fits_float32(points):  # the only type that RViz and Nav2 take
            points = points.astype(np.float32, copy=False)
        spelling = scan.source.names if scan.source else {}
        columns = dict(zip(AXES, points.T, strict=True))  # however the file spelt them: ROS knows no X
        for name, values in scan.fields.items():
            if values.dtype.kind in "fiub" and name not in scan.added:
                columns[spelling.get(name, name)] = values
        layout = np.dtype([(name, _code(v), v.shape[1:]) for name, v in columns.items()], align=True)
        records = np.zeros(len(points), layout.newbyteorder("<"))
        fields = []
        for name, values in columns.items():
            records[name] = values
            count = int(np.prod(values.shape[1:]))
            fields.append(Field(name, layout.fields[name][1], _DATATYPES[_code(values)], count))  # type: ignore[index]
        return cls(tuple(fields), records.view(f"V{layout.itemsize}")[None])

    def subset(self, valid: NDArray[np.bool_]) -> "Cloud":
        """The points that a mask picks, none of which is invalid."""
        return replace(self, points=self.points.reshape(-1)[valid][None], is_dense=True)

    def extended(self, columns: Mapping[str, tuple[str, NDArray[Any]]]) -> "Cloud":
        """With more fields, each a 4-byte type and its values. One of the input's gives way as `input_*`."""
        taken = {*columns, *(field.name for field in self.fields)}
        fields = [
            field._replace(name=free_name(f"input_{field.name}", taken)) if field.name in columns else field
            for field in self.fields
        ]
        step, order = self.points.itemsize, ">" if self.is_bigendian else "<"
        start = step + -step % 4
        # Padding is zeroed, so that nothing else in this process's memory is ever sent.
        make = np.empty if start == step else np.zeros
        points = make(self.points.shape, f"V{start + 4 * len(columns)}")

        def column(kind: Any, offset: int) -> NDArray[Any]:
            layout = {"names": ["v"], "formats": [kind], "offsets": [offset], "itemsize": points.itemsize}
            return points.view(np.dtype(layout))["v"]  # type: ignore[call-overload]

        column(self.points.dtype, 0)[...] = self.points
        for number, (name, (code, values)) in enumerate(columns.items()):
            fields.append(Field(name, start + 4 * number, _DATATYPES[code]))
            column(order + code, start + 4 * number)[...] = values.reshape(points.shape)
        return replace(self, fields=tuple(fields), points=points)


def salvaged(message: Any) -> Scan:
    """The whole points of a malformed PointCloud2, with those of its fields that make sense."""
    data, step = bytes(message.data), message.point_step
    row = message.width * step
    if message.height > 1 and 0 < row < message.row_step <= len(data):
        data = b"".join(data[start : start + row] for start in range(0, len(data), message.row_step))
    mended = SimpleNamespace(point_step=step, is_bigendian=message.is_bigendian, data=data)
    sound = []
    for field in message.fields:
        with suppress(DataError):
            pointcloud2.record_type(SimpleNamespace(**vars(mended), fields=[field]))
            sound.append(field)
    shape = {"height": 1, "width": len(data) // step if step else 0, "row_step": 0}
    return from_records(pointcloud2.records(SimpleNamespace(**vars(mended), **shape, fields=sound)))


def _code(values: NDArray[Any]) -> str:
    code = values.dtype.str[1:]
    return code if code in _DATATYPES else _NEAREST.get(code, "f8")
