"""E57 and PTX: several scans, each with its pose."""

import numpy as np
import pye57
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from pye57 import libe57

from roadplane import formats

POINTS = np.array([[1.0, 2, 3], [4, 5, 6], [0, 0, 0], [7, 8, 9]])
# After a quarter turn about z and a move to (100, 200, 30).
MOVED = np.array([[98, 201, 33], [95, 204, 36], [np.nan] * 3, [92, 207, 39]])


def write_e57(path, fields, order="wxyz"):
    with pye57.E57(str(path), "w") as file:
        image = file.image_file
        image.extensionsAdd("nor", "urn:normals")
        scan, pose, prototype = (libe57.StructureNode(image) for _ in range(3))
        parts = {"rotation": {"w": 0.5**0.5, "x": 0, "y": 0, "z": 0.5**0.5}}
        parts["translation"] = {"x": 100, "y": 200, "z": 30}
        for part, numbers in parts.items():
            pose.set(part, node := libe57.StructureNode(image))
            for name in filter(numbers.__contains__, order):
                node.set(name, libe57.FloatNode(image, float(numbers[name])))
        table = dict(zip(("cartesianX", "cartesianY", "cartesianZ"), POINTS.T.copy(), strict=True)) | fields
        buffers, kept = libe57.VectorSourceDestBuffer(), []
        for name, values in table.items():
            if values.dtype.kind == "f":
                precision = libe57.E57_SINGLE if values.itemsize == 4 else libe57.E57_DOUBLE
                prototype.set(name, libe57.FloatNode(image, 0.0, precision))
            else:
                low, high = int(values.min()), int(values.max())
                prototype.set(name, libe57.IntegerNode(image, low, low, high))
            kept.append(values if values.dtype.kind == "f" else values.astype(np.longlong))
            buffers.append(libe57.SourceDestBuffer(image, name, kept[-1], len(values), True, True))
        scan.set("pose", pose)
        scan.set(
            "points", points := libe57.CompressedVectorNode(image, prototype, libe57.VectorNode(image, True))
        )
        file.data3d.append(scan)
        writer = points.writer(buffers)
        writer.write(len(POINTS))
        writer.close()
    return path


@pytest.mark.parametrize("order", ["wxyz", "xyzw", "zyxw"])
def test_an_e57_pose_is_read_by_name(tmp_path, order):
    assert_allclose(formats.read(write_e57(tmp_path / "a.e57", {}, order)).points, MOVED)


def test_every_e57_field_is_kept_in_a_type_that_holds_it(tmp_path):
    fields = {
        "colorRed": np.array([0, 256, 65_535, 9], "u2"),
        "columnIndex": np.array([0, 1, 70_000, 3], "u4"),
        "timeStamp": 1.3e9 + np.arange(4) * 1e-6,
        "returnIndex": np.array([0, 1, 2, 0], "u1"),
        "isIntensityInvalid": np.array([0, 1, 0, 0], "u1"),
        "intensity": np.array([-2047, 0, 5, 2048], "i2"),
        "nor:normalX": np.array([0.5, 1, -1, 0], "f4"),
        "nor:ticks": np.array([-1, 2**62 + 1, 0, 5], "i8"),
    }
    scan = formats.read(write_e57(tmp_path / "a.e57", fields))
    fields["red"] = fields.pop("colorRed")
    assert scan.fields.keys() == fields.keys()
    for name, values in fields.items():
        assert_array_equal(scan.fields[name], values, strict=True)


def ptx(extra=" 0.25 10 20 30"):
    pose = "100 200 30\n0 1 0\n-1 0 0\n0 0 1\n0 1 0 0\n-1 0 0 0\n0 0 1 0\n100 200 30 1\n"
    return "2\n2\n" + pose + "".join("{} {} {}".format(*row) + extra + "\n" for row in POINTS)


@pytest.mark.parametrize("ending", ["\n", "\r\n"])
def test_ptx_scans_are_moved_by_their_transforms(tmp_path, ending):
    (tmp_path / "a.ptx").write_text(ptx(), newline=ending)
    scan = formats.read(tmp_path / "a.ptx")
    assert_allclose(scan.points, MOVED)
    assert (scan.viewpoint[:3, 3].tolist(), scan.fields["blue"][0]) == ([100, 200, 30], 30)
    (tmp_path / "a.ptx").write_text(ptx() + "\n" + ptx(" 0.5"), newline=ending)
    scan = formats.read(tmp_path / "a.ptx")
    assert_allclose(scan.points, np.vstack([MOVED, MOVED]))
    assert (scan.fields["intensity"][3:5].tolist(), scan.fields["scan"][3:5].tolist()) == (
        [0.25, 0.5],
        [0, 1],
    )
    assert scan.viewpoint is None


@pytest.mark.parametrize("first", ["", " 0.5", " 0.5 1 2 3"])
def test_a_field_that_only_some_scans_have_is_zero_in_the_others(tmp_path, first):
    (tmp_path / "a.ptx").write_text(ptx(first) + ptx(" 0.25 10 20 30 0 0.6 0.8"))
    fields = formats.read(tmp_path / "a.ptx").fields
    assert_allclose(fields["normal"], np.repeat([[0, 0, 0], [0, 0.6, 0.8]], 4, axis=0))
    assert fields["intensity"].tolist() == [0.5 * bool(first)] * 4 + [0.25] * 4


def test_a_ptx_file_cut_after_any_line_but_a_scans_last(tmp_path, refused):
    lines = (ptx() * 2).splitlines(keepends=True)
    for count in {*range(1, len(lines))} - {14}:
        (tmp_path / "a.ptx").write_text("".join(lines[:count]))
        refused(tmp_path / "a.ptx", "cut short")


def test_pdal_reads_the_same_ptx(tmp_path, program):
    (tmp_path / "a.ptx").write_text(ptx())
    program("pdal", "translate", tmp_path / "a.ptx", tmp_path / "a.las")
    assert_allclose(
        formats.read(tmp_path / "a.las").points, formats.read(tmp_path / "a.ptx").points[[0, 1, 3]]
    )
