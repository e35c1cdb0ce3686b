import struct

import numpy as np
import open3d
import pypcd4
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from roadplane import Scan, formats

PCD = (
    "VERSION .7\nFIELDS x y z {}\nSIZE 4 4 4 {}\nTYPE F F F {}\nCOUNT 1 1 1 {}\nWIDTH 1\nHEIGHT 2\nDATA {}\n"
)
VERTICES = "element vertex 2\nproperty float x\nproperty float y\nproperty double z\n"


def read(tmp_path, name, content):
    (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return formats.read(tmp_path / name)


@pytest.mark.parametrize("encoding", ["ascii", "binary", "binary_compressed"])
def test_pcd_from_pypcd4(tmp_path, sweep, refused, encoding):
    path = tmp_path / "a.pcd"
    pypcd4.PointCloud.from_xyzi_points(sweep.round(1)).save(path, pypcd4.Encoding(encoding))
    scan = formats.read(path)
    assert_allclose(np.column_stack([scan.points, scan.fields["intensity"]]), sweep.round(1), atol=1e-6)
    whole = path.read_bytes()
    path.write_bytes(whole[: whole.rindex(b"\n", 0, -1) + 1] if encoding == "ascii" else whole[:-16])
    refused(path, "cut short")


@pytest.mark.parametrize("suffix", [".ply", ".pcd"])
def test_open3d_reads_ours_even_with_awkward_fields(tmp_path, scan, suffix):
    awkward = {"time stamp": np.full(4000, 2**63 + 1, "u8"), "normal": scan.points}
    formats.write(tmp_path / f"a{suffix}", Scan(scan.points, scan.fields | awkward))
    assert_array_equal(open3d.io.read_point_cloud(str(tmp_path / f"a{suffix}")).points, scan.points)


def test_pypcd4_reads_ours(tmp_path, scan):
    formats.write(tmp_path / "a.pcd", scan)
    theirs = pypcd4.PointCloud.from_path(tmp_path / "a.pcd").pc_data
    assert_array_equal(theirs["z"], scan.points[:, 2], strict=True)
    assert_array_equal(theirs["ring"], scan.fields["ring"], strict=True)


@pytest.mark.parametrize("write_ascii", [True, False])
def test_a_mesh_from_open3d_gives_its_vertices(tmp_path, write_ascii):
    mesh = open3d.geometry.TriangleMesh.create_sphere()
    open3d.io.write_triangle_mesh(str(tmp_path / "a.ply"), mesh, write_ascii=write_ascii)
    assert_allclose(formats.read(tmp_path / "a.ply").points, mesh.vertices, atol=1e-6)


@pytest.mark.parametrize("encoding", ["ascii", "binary_little_endian", "binary_big_endian"])
def test_ply_with_lists_and_an_element_before_the_points(tmp_path, encoding):
    header = f"ply\r\nformat {encoding} 1.0\r\nelement camera 1\nproperty short k\n{VERTICES}"
    header += "property list uchar int32 pair\nproperty uint8 scalar_Intensity\nend_header\n"
    values = (5, 1, 2, 3, 2, 7, 8, 9, 4, 5, 6, 2, -7, -8, 10)
    body = struct.pack((">" if "big" in encoding else "<") + "h" + "ffdBiiB" * 2, *values)
    if encoding == "ascii":
        body = b"5\n1 2 3 2 7 8 9\n\n4 5 6 2 -7 -8 10.0"
    scan = read(tmp_path, "a.ply", header.encode() + body)
    assert_array_equal(scan.points, np.array([[1.0, 2, 3], [4, 5, 6]]), strict=True)
    assert_array_equal(scan.fields["pair"], np.array([[7, 8], [-7, -8]], "i4"), strict=True)
    assert scan.fields["intensity"].tolist() == [9, 10]
    formats.write_like(tmp_path / "b.ply", scan)
    assert b"property uchar scalar_Intensity\n" in (tmp_path / "b.ply").read_bytes()


@pytest.mark.parametrize(
    ("encoding", "body"),
    [
        ("ascii", b"1 2 3 7 8 18446744073709551615\nnan nan nan 9 10 1\n"),
        ("ascii", b"1 2 3 0 0 0 7 8 18446744073709551615\r\n\r\nnan nan nan 0 0 0 9 10 1"),
        (
            "binary",
            struct.pack("<" + "fff3xhhQ" * 2, 1, 2, 3, 7, 8, 2**64 - 1, *[np.nan] * 3, 9, 10, 1) + bytes(99),
        ),
    ],
)
def test_pcd_with_padding_counts_and_wide_integers(tmp_path, encoding, body):
    scan = read(
        tmp_path, "a.pcd", PCD.format("_ pair t", "1 2 8", "U I U", "3 2 1", encoding).encode() + body
    )
    assert_array_equal(scan.points, [[1, 2, 3], [np.nan] * 3])
    assert {name: v.tolist() for name, v in scan.fields.items()} == {
        "pair": [[7, 8], [9, 10]],
        "t": [2**64 - 1, 1],
    }
    formats.write(tmp_path / "b.pcd", scan)
    assert b"WIDTH 1\nHEIGHT 2\n" in (tmp_path / "b.pcd").read_bytes()


def test_repeated_names_hide_nothing(tmp_path):
    scan = read(tmp_path, "a.pcd", PCD.format("t t", "4 4", "F F", "1 1", "ascii") + "1 2 3 4 5\n" * 2)
    assert {name: values[0] for name, values in scan.fields.items()} == {"t": 4, "t_2": 5}


def test_a_note_whose_columns_are_gone_is_ignored(tmp_path):
    note = 'comment roadplane-field-v1 ["n", "<f4", [3], "n", 3, "same"]\ncomment roadplane-field-v1 {\n'
    text = f"ply\nformat ascii 1.0\n{note}{VERTICES}property float n_0\nend_header\n" + "1 2 3 4\n" * 2
    assert list(read(tmp_path, "a.ply", text).fields) == ["n_0"]


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("a.pcd", PCD.format("i", "1", "U", "1", "ascii") + "1 2 3 4\n1 2 three 4\n", "point 2"),
        ("a.pcd", PCD.format("i", "1", "U", "1", "ascii") + "1.5 2.5 3.5 4\n1 2 3\n", "point 2"),
        ("a.pcd", PCD.format("i", "1", "U", "1", "ascii") + "1 2 3 4\n1 2 3 300\n", "300"),
        ("a.pcd", PCD.format("i", "1", "U", "9999999999", "binary"), "values a point"),
        ("a.pcd", PCD.format("i", "3", "F", "1", "binary"), "unknown TYPE"),
        ("a.pcd", PCD.format("i", "", "F", "1", "binary"), "differ in length"),
        ("a.pcd", PCD.format("i", "4", "F", "1", "ascii").replace("\n", "\r"), "carriage return"),
        ("a.ply", "ply\nformat ascii 1.0\nelement face 0\nend_header\n", "no vertex"),
        ("a.ply", "ply\nformat ascii 1.0\nelement vertex -1\nend_header\n", "not a count"),
        (
            "a.ply",
            "ply\nformat ascii 1.0\nelement vertex 1\nproperty float a\nend_header\n1\n",
            "no x, y and z",
        ),
    ],
)
def test_faults_are_named(tmp_path, refused, name, text, cause):
    (tmp_path / name).write_bytes(text.encode())
    refused(tmp_path / name, cause)


def test_a_viewpoint_is_the_sensors_pose(tmp_path):
    text = PCD.format("i", 4, "F", 1, "ascii") + "1 2 3 4\n" * 2
    assert read(tmp_path, "a.pcd", text.replace("DATA", "VIEWPOINT 0 0 0 1 0 0 0\nDATA")).viewpoint is None
    scan = read(tmp_path, "a.pcd", text.replace("DATA", "VIEWPOINT 5 6 7 0.7 0.1 -0.5 0.5\nDATA"))
    assert_allclose(
        scan.viewpoint[:3, :3],
        open3d.geometry.get_rotation_matrix_from_quaternion([0.7, 0.1, -0.5, 0.5]),
        atol=1e-12,
    )
    formats.write_like(tmp_path / "b.pcd", scan.subset(slice(1)))
    assert formats.read(tmp_path / "b.pcd").viewpoint[:, 3].tolist() == [5, 6, 7, 1]


def test_a_result_suits_pcl_and_cloudcompare(tmp_path, scan):
    ours = dict.fromkeys(("label", "red", "green", "blue"), np.ones(4000, "u1"))
    theirs = Scan(scan.points, dict.fromkeys(("predicted", "red"), np.zeros(4000, "u1")))
    for suffix in (".pcd", ".ply"):
        formats.write(tmp_path / f"a{suffix}", formats.annotated(theirs, ours, is_result=True))
    assert pypcd4.PointCloud.from_path(tmp_path / "a.pcd").pc_data["label"].dtype == np.uint32
    names = [
        line.split()[-1]
        for line in (tmp_path / "a.ply").read_bytes().split(b"\n")
        if line.startswith(b"property")
    ]
    assert next(name for name in names if b"red" in name) == b"red"
