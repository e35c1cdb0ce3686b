import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from numpy.testing import assert_allclose, assert_array_equal

from roadplane import Scan, formats
from roadplane.scan import INTENSITY_NAMES

QUICK = settings(max_examples=40, deadline=None, derandomize=True, database=None)
KINDS = ["f2", "f4", "f8", "i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "?", "S3", "U2", "M8[ns]"]
AWKWARD = [
    "_",
    "a",
    "a_0",
    "a b",
    "a_b",
    "X",
    "red",
    "classification",
    "bit_fields",
    "é\n",
    "n" * 40,
    "pt_src_id",
]
names = st.sampled_from(AWKWARD) | st.text(min_size=1, max_size=5).filter(
    lambda name: name not in ("x", "y", "z") and name.lower() not in INTENSITY_NAMES
)


@st.composite
def scans(draw, coordinates=None):
    count = draw(st.integers(0, 6))
    kind = "f8" if coordinates is not None else draw(st.sampled_from(["f4", "f8"]))
    shapes = st.sampled_from([(), (), (1,), (3,), (2, 2)]).map(lambda shape: (count, *shape))
    fields = st.dictionaries(names, arrays(st.sampled_from(KINDS).map(np.dtype), shapes), max_size=4)
    return Scan(draw(arrays(kind, (count, 3), elements=coordinates)), draw(fields))


def assert_same_fields(read, written):
    for name, values in written.fields.items():
        assert_array_equal(read.fields[name], values, strict=True, err_msg=name)


@pytest.mark.parametrize("suffix", [".ply", ".pcd", ".npy"])
@QUICK
@given(scan=scans())
def test_any_scan_comes_back_exactly(tmp_path_factory, suffix, scan):
    path = tmp_path_factory.getbasetemp() / f"any{suffix}"
    formats.write(path, scan)
    read = formats.read(path)
    assert_array_equal(read.points, scan.points, strict=True)
    assert list(read.fields) == list(scan.fields)
    assert_same_fields(read, scan)


@pytest.mark.parametrize("suffix", [".las", ".laz"])
@QUICK
@given(scan=scans(st.floats(-1e5, 1e5)))
def test_any_fields_come_back_from_las_twice(tmp_path_factory, suffix, scan):
    path = tmp_path_factory.getbasetemp() / f"any{suffix}"
    read = scan
    for _ in range(2):
        formats.write(path, read)
        read = formats.read(path)
        assert_allclose(read.points, scan.points, rtol=0, atol=5.1e-5)
        assert_same_fields(read, scan)


@pytest.mark.parametrize("suffix", [".csv", ".txt"])
@QUICK
@given(points=arrays("f8", (7, 3)), stamps=arrays(st.sampled_from(["i8", "u8", "f8"]).map(np.dtype), 7))
def test_any_numbers_come_back_from_text(tmp_path_factory, suffix, points, stamps):
    path = tmp_path_factory.getbasetemp() / f"any{suffix}"
    formats.write(path, Scan(points, {"time stamp": stamps}))
    read = formats.read(path)
    assert_array_equal(read.points, points, strict=True)
    assert repr(read.fields["time stamp"].tolist()) == repr(stamps.tolist())


@pytest.mark.parametrize(
    "suffix", [s.upper() for s in formats.SUFFIXES if "bin" not in s and s not in formats.READ_ONLY]
)
def test_map_coordinates_subsets_and_upper_case(tmp_path, scan, suffix):
    placed = Scan(scan.points + np.array([456000, 5430000, 115.0]), scan.fields)
    formats.write(tmp_path / f"a{suffix}", placed)
    read = formats.read(tmp_path / f"a{suffix}")
    assert formats.own_suffix(read) == suffix.lower()
    low = scan.points[:, 2] < -1
    formats.write_like(tmp_path / f"low{suffix}", read.subset(low))
    part = formats.read(tmp_path / f"low{suffix}")
    assert_allclose(part.points, placed.points[low], rtol=0, atol=5.1e-5 if "LA" in suffix else 0)
    assert_array_equal(part.fields["ring"], scan.fields["ring"][low])
    assert_array_equal(part.fields["intensity"].astype("f4"), scan.fields["intensity"][low])
    formats.write_like(tmp_path / f"none{suffix}", read.subset(slice(0)))
    assert (tmp_path / f"none{suffix}").exists()


def test_scans_longer_than_a_block(tmp_path):
    points = np.arange(3 * 70_000, dtype="f4").reshape(-1, 3)
    for suffix in (".ply", ".pcd", ".csv"):
        formats.write(tmp_path / f"a{suffix}", Scan(points))
        assert_array_equal(formats.read(tmp_path / f"a{suffix}").points, points)


@pytest.mark.parametrize("order", ["C", "F"])
def test_a_plain_npy_stays_plain(tmp_path, sweep, order):
    table = np.asarray(np.column_stack([sweep, sweep[:, 0]]).reshape(16, 250, 5), order=order)
    np.save(tmp_path / "a.npy", table)
    scan = formats.read(tmp_path / "a.npy")
    assert_array_equal(scan.points, sweep[:, :3], strict=True)
    assert list(scan.fields) == ["intensity", "column5"]
    formats.write_like(tmp_path / "b.npy", scan.subset(slice(9)))
    assert_array_equal(np.load(tmp_path / "b.npy"), table.reshape(-1, 5)[:9], strict=True)
    assert_array_equal(formats.read(tmp_path / "a.npy", "t,x,y,z,i").points, sweep[:, 1:])


@pytest.mark.parametrize("suffix", [".ply", ".pcd", ".npy", ".las"])
def test_a_second_result_replaces_the_first_and_spares_the_inputs_fields(tmp_path, scan, suffix):
    def result(value):
        fields = {"label": np.full(4000, value, "u1"), "height": np.full(4000, value, "f4")}
        colours = dict.fromkeys(("red", "green", "blue") * (suffix == ".ply"), fields["label"])
        return fields | colours

    own = {"label": np.full(4000, 40, "u4"), "red": np.full(4000, 9, "u1")}
    formats.write(
        tmp_path / f"a{suffix}", formats.annotated(Scan(scan.points, own), result(1), is_result=True)
    )
    first = formats.read(tmp_path / f"a{suffix}")
    formats.write(tmp_path / f"b{suffix}", formats.annotated(first, result(2), is_result=True))
    second = formats.read(tmp_path / f"b{suffix}")
    assert sorted(second.fields) == sorted(first.fields)
    assert (second.fields["label"][0], second.fields["input_label"][0]) == (2, 40)
    assert second.fields["input_red" if suffix == ".ply" else "red"][0] == 9


def test_another_tools_labels_and_heights_are_kept(scan):
    theirs = {"label": np.full(4000, 2, "u1"), "height": np.full(4000, 7, "f4")}
    ours = {"label": np.ones(4000, "u1"), "height": np.zeros(4000, "f4")}
    fields = formats.annotated(Scan(scan.points, theirs), ours).fields
    assert (fields["input_label"][0], fields["input_height"][0], fields["label"][0]) == (2, 7, 1)


@pytest.mark.parametrize("shape", [(4000,), (16, 250)])
@pytest.mark.parametrize("channels", ["xyz", "xyzi", "rxyzi"])
@pytest.mark.parametrize("batch", [(), (1,)])
def test_channels_may_come_first(tmp_path, sweep, shape, channels, batch):
    values = dict(zip("xyzi", sweep.T, strict=True), r=np.linalg.norm(sweep[:, :3], axis=1))
    np.save(tmp_path / "a.npy", np.reshape([values[name] for name in channels], (*batch, -1, *shape)))
    scan = formats.read(tmp_path / "a.npy")
    assert_array_equal(scan.points, sweep[:, :3], strict=True)
    assert "i" not in channels or (scan.fields["intensity"] == sweep[:, 3]).all()


@pytest.mark.parametrize("suffix", [".feather", ".parquet"])
def test_tables_from_pandas(tmp_path, sweep, refused, suffix):
    import pandas

    path, half = tmp_path / f"a{suffix}", sweep.astype("f2")
    table = pandas.DataFrame(half, columns=[*"XYZ", "reflectance"]).assign(kind="car", pair=[[1, 2]] * 4000)
    getattr(table, f"to_{suffix[1:]}")(path)
    scan = formats.read(path)
    assert_array_equal(np.c_[scan.points, scan.fields["intensity"]], half)
    formats.write_like(path, scan.subset(slice(3)))
    saved = getattr(pandas, f"read_{suffix[1:]}")(path)
    assert (list(saved), saved["kind"][2], list(saved["pair"][2])) == (list(table), "car", [1, 2])
    path.write_bytes(path.read_bytes()[:-20])
    refused(path, "cut short")


@pytest.mark.parametrize("stations", [1, 2])
def test_e57_scans_are_moved_by_their_poses(tmp_path, sweep, refused, stations):
    import pye57

    path, (x, y, z, intensity) = tmp_path / "a.e57", sweep.T.astype(float)
    table = {"cartesianX": x, "cartesianY": y, "cartesianZ": z, "intensity": intensity}
    table["cartesianInvalidState"] = (np.arange(4000) == 5).astype("i1")
    with pye57.E57(str(path), "w") as file:
        for _ in range(stations):  # a quarter turn about z
            file.write_scan_raw(table, rotation=np.sqrt([0.5, 0, 0, 0.5]), translation=np.array([5e5, 0, 9]))
    scan, expected = formats.read(path), np.c_[5e5 - y, x, z + 9]
    expected[5] = np.nan
    assert_allclose(scan.points, np.tile(expected, (stations, 1)), atol=1e-4, rtol=0)
    assert_allclose(scan.fields["intensity"][:4000], intensity)
    assert scan.viewpoint is None if stations > 1 else scan.viewpoint[:3, 3].tolist() == [5e5, 0, 9]
    path.write_bytes(path.read_bytes()[:5000])
    refused(path, "cut short")
