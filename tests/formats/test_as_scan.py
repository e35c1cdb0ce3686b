import numpy as np
import open3d
import pandas
import pytest
from numpy.testing import assert_array_equal

from roadplane.errors import DataError
from roadplane.scan import MAX_POINTS, Scan, as_scan


@pytest.mark.parametrize("kind", ["f4", "f8"])
def test_float_arrays_are_not_copied(sweep, kind):
    table = sweep.astype(kind)[::-2]
    scan = as_scan(table)
    assert np.shares_memory(scan.points, table)
    assert_array_equal(scan.points, table[:, :3], strict=True)
    assert_array_equal(scan.fields["intensity"], table[:, 3])
    assert as_scan(scan) is scan


@pytest.mark.parametrize(
    ("given", "kind"), [(">f4", "f4"), (">f8", "f8"), ("f2", "f4"), ("i2", "f4"), ("i4", "f8"), ("u8", "f8")]
)
def test_other_numbers_become_native_floats(given, kind):
    table = np.arange(30).reshape(10, 3).astype(given)
    for cloud in (table, Scan(table)):
        assert_array_equal(as_scan(cloud).points, table.astype(kind), strict=True)


def test_nested_lists():
    assert as_scan([[1, 2, 3], [4, 5, 6.5]]).points.tolist() == [[1, 2, 3], [4, 5, 6.5]]


@pytest.mark.parametrize(
    "record",
    [
        [("x", "f4"), ("y", "f4"), ("z", "f4"), ("Reflectance", "u1")],
        [("Reflectance", "u1"), ("X", "f8"), ("Y", "f8"), ("Z", "f8")],
        [("z", ">f4"), ("Reflectance", ">u2"), ("Y", "f8"), ("x", "i4")],
    ],
)
def test_structured_arrays_of_an_organised_shape(record):
    grid = np.zeros((4, 5), record)
    order = ["x", "y", "z", "reflectance"]
    for name in grid.dtype.names:
        grid[name] = np.arange(20).reshape(4, 5) + 50 * order.index(name.lower())
    scan = as_scan(grid)
    assert_array_equal(scan.points, np.arange(20)[:, None] + [0, 50, 100])
    assert_array_equal(scan.fields["intensity"], np.arange(20) + 150)
    assert scan.points.dtype.isnative
    assert np.shares_memory(scan.points, grid) == (record[0][0] != "z")


def test_an_intensity_that_is_not_one_number_is_set_aside():
    scan = as_scan(np.zeros(5, [("x", "f4"), ("y", "f4"), ("z", "f4"), ("intensity", "U4")]))
    assert list(scan.fields) == ["input_intensity"]


def test_data_frames_go_by_column_name():
    scan = as_scan(pandas.DataFrame({"t": [9.0], "z": [3.0], "y": [2.0], "x": [1.0]}))
    assert scan.points.tolist() == [[1, 2, 3]]


def test_open3d_clouds(sweep):
    legacy = open3d.geometry.PointCloud(open3d.utility.Vector3dVector(sweep[:, :3].astype(float)))
    assert_array_equal(as_scan(legacy).points, sweep[:, :3])
    tensor = open3d.t.geometry.PointCloud(open3d.core.Tensor(sweep[:, :3].copy()))
    tensor.point.intensity = open3d.core.Tensor(sweep[:, 3:].copy())
    scan = as_scan(tensor)
    assert_array_equal(scan.points, sweep[:, :3], strict=True)
    assert_array_equal(scan.fields["intensity"], sweep[:, 3], strict=True)
    for empty in (open3d.geometry.PointCloud(), open3d.t.geometry.PointCloud()):
        assert as_scan(empty).points.shape == (0, 3)


@pytest.mark.parametrize(
    ("cloud", "cause"),
    [
        (np.zeros(12), r"shape \(12,\)"),
        (np.zeros((9, 2)), r"shape \(9, 2\)"),
        (np.zeros((4, 5, 3)), r"shape \(4, 5, 3\)"),
        (np.zeros((3, 1000)), "transpose"),
        (np.zeros((9, 3), complex), "real numbers"),
        (np.zeros((9, 3), bool), "real numbers"),
        ([["a", "b", "c"]], "real numbers"),
        ([[1, 2, 3], [1, 2]], "shape"),
        ("scan.bin", "a str"),
        (None, "NoneType"),
        (np.zeros(4, [("a", "f4"), ("b", "f4")]), "no x, y and z"),
        (np.zeros(4, [("x", "f4", 2), ("y", "f4"), ("z", "f4")]), "one number"),
        (Scan(np.zeros((9, 4))), r"\(N, 3\)"),
        (Scan(np.zeros((9, 3)), {"ring": np.zeros(8)}), "'ring'"),
        (np.broadcast_to(np.int8(0), (MAX_POINTS + 1, 3)), "limit"),
    ],
)
def test_refusals(cloud, cause):
    with pytest.raises(DataError, match=cause):
        as_scan(cloud)


@pytest.mark.parametrize("kind", ["f4", "i4", [("X", "i2"), ("y", "f4"), ("z", "f8"), ("ring", "u1")]])
def test_a_masked_coordinate_is_no_coordinate(kind):
    cloud = np.ma.array(np.ones(3 if isinstance(kind, list) else (3, 4), kind))
    cloud[1] = np.ma.masked
    assert np.isnan(as_scan(cloud).points).tolist() == [[False] * 3, [True] * 3, [False] * 3]
    assert (cloud.data == np.ones_like(cloud.data)).all()
