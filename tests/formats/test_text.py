import numpy as np
import pytest
from numpy.testing import assert_array_equal

from roadplane import Scan, formats
from roadplane.formats import text

TABLE = np.array([[456001.25, -2.5, 0.125, 0.5], [456004.5, 5.0, -6.75, 0.25], [456007.0, 8.5, 9.0, 0.0]] * 4)


def rows(separator, decimal=".", form="{}", before="", after=""):
    cells = [[form.format(value).replace(".", decimal) for value in row] for row in TABLE]
    return "".join(before + separator.join(row) + after + "\n" for row in cells)


def read(tmp_path, content, **options):
    (tmp_path / "a.csv").write_bytes(content.encode())
    return formats.read(tmp_path / "a.csv", **options)


AS_SAVED = {
    **{f"separator {s!r}": rows(s) for s in (" ", ",", ", ", ";", "\t", "\t\t", "|", "   ", " \t")},
    **{f"decimal comma {s!r}": rows(s, ",") for s in (" ", ";", "\t")},
    "quoted": '"x","y","z","i"\n' + rows(",", form='"{}"'),
    "quoted decimal comma": rows(",", ",", '"{}"'),
    "thousands commas": rows(",", form='"{:,}"'),
    "thousands points": rows(";", ",", "{:_}").replace("_", "."),
    "thousands spaces": rows(";", ",", "{:_}").replace("_", " "),
    "exponents": rows(" ", form="{:+.12E}"),
    "true minus": rows(",").replace("-", "−"),
    "byte-order mark and CRLF": "\ufeffX,Y,Z,Intensity\r\n" + rows(",").replace("\n", "\r\n"),
    "CR": rows(" ").replace("\n", "\r"),
    "no last line end": rows(" ").rstrip(),
    "empty rows": "\n,,,\nx,y,z,reflectance\n,,,\n" + rows(",", after="\n,,,\n"),
    "title": "sep=;\nSurvey 12 of 2024;;;\n\nx;y;z;intensity\n" + rows(";"),
    "a comment with a word a column": "# Created by MyTool v2\n" + rows(" "),
    "title alone": "Main Street\n" + rows(" "),
    "trailing separator": "x,y,z,intensity,\n" + rows(",", after=","),
    "empty first column": ",x,y,z,intensity\n" + rows(",", before=","),
    "comments": "# made by a b\n# x y z intensity\n" + rows(" ") + "# end\n",
    "CloudCompare": "//X Y Z Intensity\n12\n" + rows(" "),
    "units": "x (m) y (m) z [m] intensity\n" + rows(" "),
    "row of units": "x,y,z,intensity\nm,m,m,-\n" + rows(","),
    "ParaView": '"Points:0","Points:1","Points:2","intensity"\n' + rows(","),
    "survey": "Point,Easting,Northing,Elevation,Intensity\n" + rows(",", before="P1,"),
    "a year as its title": "2024\n" + rows(" "),
    "pandas": "0,1,2,3\n" + rows(","),
    "pandas with its index": ",0,1,2,3\n" + rows(",", before="7,"),
    "Ouster": "# TIMESTAMP (ns), X1 (m), Y1 (m), Z1 (m), REFLECTIVITY (%)\n" + rows(",", before="9,"),
    "a name with a space first": "//Gps Time X Y Z Intensity\n" + rows(" ", before="9 "),
    "a name with a space last": "//X Y Z Intensity My own field\n" + rows(" ", after=" 9"),
    "PTS of two scans": "6\n" + rows(" ").replace("0.0\n", "0.0\n6\n", 1),
    "repeated header": "x y z i\n" + rows(" ").replace("\n", "\nx y z i\n", 1),
}


@pytest.mark.parametrize("form", AS_SAVED)
def test_files_as_people_save_them(tmp_path, form):
    scan = read(tmp_path, AS_SAVED[form])
    assert_array_equal(np.column_stack([scan.points, scan.fields["intensity"]]), TABLE, strict=True)
    formats.write_like(tmp_path / "b.csv", scan.subset(slice(2, None)))
    assert_array_equal(formats.read(tmp_path / "b.csv").points, TABLE[2:, :3])


def test_columns_go_by_name_and_come_back_as_they_were(tmp_path):
    content = "t;Z;kind;Y;X\n1600000000123456789;3,5;parked car;2,5;1,5\n1600000000123456790;6,5;é;5,5;4,5\n"
    scan = read(tmp_path, content)
    assert scan.points.tolist() == [[1.5, 2.5, 3.5], [4.5, 5.5, 6.5]]
    assert scan.fields["t"].tolist() == [1600000000123456789, 1600000000123456790]
    formats.write_like(tmp_path / "b.csv", scan)
    assert (tmp_path / "b.csv").read_bytes().decode() == content


@pytest.mark.parametrize("cell", ["", "NaN", "n/a", "#N/A", "#DIV/0!", "#VALUE!"])
@pytest.mark.parametrize("width", [3, 4])
@pytest.mark.parametrize("header", ["", "x,y,z,i"])
def test_a_missing_value_keeps_its_row(tmp_path, cell, width, header):
    lines = [header, f"{cell},2,3,4", "5,6,7,8", "5,6,7,9"]
    scan = read(tmp_path, "\n".join(",".join(line.split(",")[:width]) for line in lines))
    assert_array_equal(scan.points, [[np.nan, 2, 3], [5, 6, 7], [5, 6, 7]])


def test_a_fourth_column_of_words_is_no_intensity(tmp_path):
    scan = read(tmp_path, "1 2 3 car\n4 5 6 road\n")
    assert "intensity" not in scan.fields
    formats.write_like(tmp_path / "b.csv", scan)
    assert (tmp_path / "b.csv").read_text() == "1.0 2.0 3.0 car\n4.0 5.0 6.0 road\n"


def test_types_are_joined_across_blocks(tmp_path, monkeypatch):
    monkeypatch.setattr(text, "_BLOCK_LINES", 2)
    scan = read(tmp_path, f"x y z a b\n1 2 3 1 1\n1 2 3 2 2\n# gap\n# gap\n1 2 3 2.5 {2**64 - 1}\n")
    assert (scan.fields["a"].tolist(), scan.fields["b"].tolist()) == ([1, 2, 2.5], [1, 2, 2**64 - 1])


def test_users_text_is_no_formula(tmp_path):
    words = ["=1+1", "'@x", "plain"]
    formats.write(tmp_path / "a.csv", Scan(-TABLE[:3, :3], {"=A1": np.array(words)}))
    cells = [line.split(",")[3] for line in (tmp_path / "a.csv").read_text().splitlines()]
    assert cells == ["'=A1", "'=1+1", "''@x", "plain"]
    assert formats.read(tmp_path / "a.csv").fields["=A1"].tolist() == words


@pytest.mark.parametrize(
    "content",
    [
        "".join(f"{n},1,2,3\n" for n in range(9)),
        *(heading + "\n" + "9,1,2,3\n" * 9 for heading in ("a,b,c,d", "# a,b,c,d", "V1,V2,V3,V4")),
        *(
            heading + "\n" + "9 1 2 3\n" * 9
            for heading in ("//My Clock X Y Z", "# x y z", "Gps Week Time Lat Lon Alt")
        ),
    ],
)
def test_unknown_columns_must_be_named(tmp_path, refused, content):
    assert read(tmp_path, content, columns="n,x,y,z").points.tolist() == [[1, 2, 3]] * 9
    refused(tmp_path / "a.csv", "--columns")
    refused(tmp_path / "a.csv", "has 4 columns", columns=5)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (rows(" ") + "1.5 2.5", "line 13 is cut short"),
        ("1.5 2.5\n" + rows(" "), "line 1 is cut short"),
        (rows(" ") * 40 + "1 2 3 4 5\n", "line 481"),
        (rows(",") + "1,about 2,3,4\n", "line 13 has 'about 2'"),
        (rows(";", ",") + "1.234;2;3;4\n", "line 13 has '1.234'"),
        ("16,927\t16\t1,781\n" * 9, "decimals or thousands"),
        ("Dear reader,\nthere are no points here.\n", "not a point cloud"),
        ("P0: 7.2 0 6.0 0\nP1: 7.2 0 6.0 0\n", "'P0:'"),
        ("x (deg),y (deg),z (m)\n1,2,3\n", "units"),
        ("ncols 3\nnrows 2\ncellsize 1\n1 2 3\n4 5 6\n", "ESRI grid"),
        ("x,y,z\n", "not a point cloud"),
        ("1 2\n3 4\n", "not a point cloud"),
    ],
)
def test_faults_are_named(tmp_path, refused, content, cause):
    (tmp_path / "a.txt").write_text(content)
    refused(tmp_path / "a.txt", cause)


def test_utf16_and_too_many_lines(tmp_path, refused, monkeypatch):
    (tmp_path / "a.txt").write_text(rows("\t"), encoding="utf-16")
    refused(tmp_path / "a.txt", "UTF-16")
    monkeypatch.setattr(text, "MAX_POINTS", 100)
    (tmp_path / "a.txt").write_text(rows(" ") * 40)
    refused(tmp_path / "a.txt", "limit")


@pytest.mark.parametrize(
    ("heading", "unit", "z"),
    [
        ("x,y,z", None, 3),
        ("X (ft),Y (ft),Z (ft)", "ft", 3),
        ("Easting [US survey feet],Northing,Elevation", "ft", 3),
        ("x_mm,y_mm,z_mm", "mm", 3),
        ("x,y,z\n[cm],[cm],[cm]", "cm", 3),
        ("x (m),y (m),z (ft)", "m", 0.9144),
        ("x (east),y (north),z (up)", None, 3),
    ],
)
def test_a_headings_unit_is_used(tmp_path, heading, unit, z):
    scan = read(tmp_path, f"{heading}\n1,2,3\n")
    formats.write_like(tmp_path / "b.csv", scan)
    for found in (scan, formats.read(tmp_path / "b.csv")):
        assert (found.unit, found.points[0].tolist()) == (unit, pytest.approx([1, 2, z]))


def test_a_grid_is_not_taken_for_numbered_rows(tmp_path):
    grid = [[x, y, 2.5, 9] for y in range(2) for x in range(400)]
    assert read(tmp_path, "".join("{} {} {} {}\n".format(*row) for row in grid)).points[:, 0].max() == 399


def test_pts_has_colours_and_keeps_its_count(tmp_path):
    (tmp_path / "a.pts").write_text("2\n1.5 2 3 -900 10 20 30\n4.5 5 6 800 40 50 60\n")
    scan = formats.read(tmp_path / "a.pts")
    assert (scan.fields["intensity"].tolist(), scan.fields["blue"].tolist()) == ([-900, 800], [30, 60])
    formats.write_like(tmp_path / "b.pts", scan.subset(slice(1)))
    assert (tmp_path / "b.pts").read_text() == "1\n1.5 2.0 3.0 -900 10 20 30\n"


FIRST_COLUMNS = {
    "point numbers": 1001 + np.arange(4000),
    "numbers with gaps": np.cumsum(np.arange(4000) % 7 + 1),
    "shuffled numbers": np.random.default_rng(0).permutation(4000),
    "rings": np.repeat(np.arange(16), 250),
    "rings in firing order": np.arange(4000) % 16,
    "seconds": 1.6e9 + np.linspace(0, 0.1, 4000),
    "nanoseconds": 16 * 10**17 + np.arange(4000) * 25_000,
}


@pytest.mark.parametrize("name", ["a.csv", "a.npy"])
@pytest.mark.parametrize("first", FIRST_COLUMNS)
def test_a_first_column_that_is_no_coordinate_is_not_read_as_x(tmp_path, sweep, refused, name, first):
    table = np.column_stack([FIRST_COLUMNS[first], sweep[:, :3]])
    np.save(tmp_path / "a.npy", table)
    np.savetxt(tmp_path / "a.csv", table, "%.6f", ",")
    refused(tmp_path / name, "--columns")
    assert abs(formats.read(tmp_path / name, "n,x,y,z").points - sweep[:, :3]).max() < 1e-5


def test_named_points_are_refused_with_the_flag(tmp_path, refused):
    (tmp_path / "a.csv").write_text(rows(",", before="P1,"))
    refused(tmp_path / "a.csv", "--columns")


@pytest.mark.parametrize("form", ["sorted by x", "millimetres", "x up"])
def test_real_coordinates_are_not_taken_for_numbers(tmp_path, sweep, form):
    table = {
        "sorted by x": sweep[sweep[:, 0].argsort()],
        "millimetres": (sweep[sweep[:, 0].argsort()] * 1000).round(),
        "x up": sweep[:, [2, 0, 1, 3]],
    }[form]
    np.savetxt(tmp_path / "a.xyz", table, "%.4f")
    assert abs(formats.read(tmp_path / "a.xyz").points - table[:, :3]).max() < 1e-3


HEADS = {
    "a.xyz": "",
    "a.pcd": "FIELDS x y z\nSIZE 4 4 4\nTYPE F F F\nPOINTS 40\nDATA ascii\n",
    "a.ply": "ply\nformat ascii 1.0\nelement vertex 40\n"
    + "".join(f"property float {axis}\n" for axis in "xyz")
    + "end_header\n",
}


@pytest.mark.parametrize("name", HEADS)
@pytest.mark.parametrize(("form", "cuts"), [("{:.3f}", (1, 2, 3, 4)), ("{:.5e}", (1, 4, 7)), ("{}", (8, 12))])
def test_a_cut_in_the_last_number_is_noticed(tmp_path, refused, name, form, cuts):
    table = np.random.default_rng(0).uniform(11, 99, (40, 3)).tolist()
    content = HEADS[name] + "\n".join(" ".join(map(form.format, row)) for row in table)
    (tmp_path / name).write_text(content)
    assert formats.read(tmp_path / name).points[-1, 2] == pytest.approx(table[-1][2], abs=1e-3)
    for cut in cuts:
        (tmp_path / name).write_text(content[:-cut])
        refused(tmp_path / name, "cut short")
