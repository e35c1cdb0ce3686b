import numpy as np
import pytest

from roadplane.datasets.street import Sensor, Street, simulate

# As Velodyne's driver lays a point out: with a gap, and 22 bytes in all.
VELODYNE = np.dtype(
    {
        "names": ["x", "y", "z", "intensity", "ring"],
        "formats": ["<f4", "<f4", "<f4", "<f4", "<u2"],
        "offsets": [0, 4, 8, 16, 20],
        "itemsize": 22,
    }
)
CODES = ["i1", "u1", "i2", "u2", "i4", "u4", "f4", "f8"]


def records_of_scan(scan):
    records = np.zeros(len(scan.points), VELODYNE)
    records["x"], records["y"], records["z"] = scan.points.T
    records["intensity"], records["ring"] = scan.fields["intensity"], scan.fields["ring"]
    return records


@pytest.fixture(scope="session")
def as_records():
    return records_of_scan


@pytest.fixture(scope="session")
def street():
    """A small sweep's records, of which a few are no returns."""
    records = records_of_scan(simulate(Street(), Sensor.named("32", columns=500), 1).scan)
    records = records[: len(records) // 32 * 32]
    records["x"][::97] = np.nan
    records[5::101] = 0
    return records


@pytest.fixture(scope="session")
def bush():
    """Records with no ground: a ball of noise beside the sensor."""
    records = np.zeros(3000, VELODYNE)
    records["x"], records["y"], records["z"] = np.random.default_rng(0).normal((8, 3, 0), 2, (3000, 3)).T
    records["y"][:10] = np.inf
    return records


@pytest.fixture(scope="session")
def layout_of():
    """From records to the values of a PointCloud2, but for its header and data."""

    def layout(records):
        height, width = np.atleast_2d(records).shape
        fields = [
            {
                "name": name,
                "offset": offset,
                "datatype": CODES.index(kind.base.str[1:]) + 1,
                "count": int(np.prod(kind.shape)),
            }
            for name, (kind, offset) in records.dtype.fields.items()
        ]
        step, big = records.itemsize, records.dtype["x"].byteorder == ">"
        sizes = {"height": height, "width": width, "point_step": step, "row_step": width * step}
        return sizes | {"fields": fields, "is_bigendian": big, "is_dense": False}

    return layout


@pytest.fixture(scope="session")
def points_of():
    """A PointCloud2's records, read without roadplane."""

    def points(cloud):
        order = ">" if cloud.is_bigendian else "<"
        kinds = [(order + CODES[f.datatype - 1], (f.count,) if f.count > 1 else ()) for f in cloud.fields]
        names, offsets = [f.name for f in cloud.fields], [f.offset for f in cloud.fields]
        layout = {"names": names, "formats": kinds, "offsets": offsets, "itemsize": cloud.point_step}
        assert cloud.row_step == cloud.width * cloud.point_step
        assert len(cloud.data) == cloud.height * cloud.row_step
        return np.frombuffer(bytes(cloud.data), np.dtype(layout))

    return points
