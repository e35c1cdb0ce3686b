import numpy as np
import pytest
from numpy.testing import assert_array_equal

from roadplane import Scan, formats
from roadplane.errors import FileError, SettingsError
from roadplane.formats import label
from roadplane.scan import MAX_POINTS


def with_rings(sweep):
    return np.column_stack([sweep, np.arange(len(sweep)) // 250]).astype("f4")


def test_kitti_points_and_intensity_are_views_of_one_buffer(tmp_path, sweep):
    sweep.tofile(tmp_path / "a.bin")
    scan = formats.read(str(tmp_path / "a.bin"))
    assert_array_equal(scan.points, sweep[:, :3], strict=True)
    assert_array_equal(scan.fields["intensity"], sweep[:, 3], strict=True)
    assert np.may_share_memory(scan.points, scan.fields["intensity"])


@pytest.mark.parametrize("name", ["a.pcd.bin", "a.bin", "A.PCD.BIN"])
@pytest.mark.parametrize("count", [4000, 3999, 40, 4])
@pytest.mark.parametrize("change", ["none", "shuffled", "millimetres", "empty start"])
def test_nuscenes_is_never_read_as_four_floats(tmp_path, sweep, name, count, change):
    table = with_rings(sweep)
    if change == "shuffled":
        table = np.random.default_rng(0).permutation(table)
    elif change == "millimetres":
        table[:, :4] = np.rint(1000 * table[:, :4])
    elif change == "empty start":
        table[: count // 2] = 0
    table[:count].tofile(tmp_path / name)
    scan = formats.read(tmp_path / name)
    assert_array_equal(scan.points, table[:count, :3])
    assert_array_equal(scan.fields["ring"], table[:count, 4])


def test_nuscenes_cut_to_a_multiple_of_sixteen_bytes(tmp_path, sweep, refused):
    (tmp_path / "a.bin").write_bytes(with_rings(sweep).tobytes()[:-16])
    refused(tmp_path / "a.bin", "cut short")


@pytest.mark.parametrize("shuffled", [False, True])
@pytest.mark.parametrize(("name", "width"), [*(("a.bin", w) for w in (3, 5, 6, 7, 8)), ("a.pcd.bin", 4)])
def test_other_widths_are_refused_until_named(tmp_path, sweep, refused, name, width, shuffled):
    rng = np.random.default_rng(0)
    table = np.column_stack([sweep, rng.random((len(sweep), 4))]).astype("f4")[:, :width]
    table = rng.permutation(table) if shuffled else table
    table.tofile(tmp_path / name)
    refused(tmp_path / name, f"{width} floats a point")
    for columns in (width, str(width), list("xyzabcde"[:width])):
        assert_array_equal(formats.read(tmp_path / name, columns).points, table[:, :3])


@pytest.mark.parametrize("change", ["dual", "every other empty", "all nan", "zeros", "noise", "integers"])
def test_unusual_four_float_scans_are_still_read(tmp_path, sweep, change):
    table = {
        "dual": np.repeat(sweep, 2, axis=0),
        "every other empty": sweep * (np.arange(len(sweep)) % 2)[:, None],
        "all nan": sweep * np.nan,
        "zeros": sweep * 0,
        "noise": np.random.default_rng(0).normal(size=sweep.shape),
        "integers": np.random.default_rng(0).integers(0, 100, sweep.shape),
    }[change].astype("f4")
    table.tofile(tmp_path / "a.bin")
    assert_array_equal(formats.read(tmp_path / "a.bin").points, table[:, :3])


def test_typed_columns_are_read_and_written_back(tmp_path, sweep):
    records = np.zeros(len(sweep), [("t", "u8"), ("X", "f8"), ("Y", "f8"), ("Z", "f8"), ("i", "u1")])
    records["t"], records["i"] = 2**63 + 1, 7
    records["X"], records["Y"], records["Z"] = sweep[:, :3].T + np.array([[456000.001], [5430000], [0]])
    records.tofile(tmp_path / "a.bin")
    scan = formats.read(tmp_path / "a.bin", "t:uint64, X:f8, Y:f8, Z:float64, i:uint8")
    assert_array_equal(scan.points[:, 0], records["X"], strict=True)
    formats.write_like(tmp_path / "b.bin", scan.subset(slice(5, None)))
    assert (tmp_path / "b.bin").read_bytes() == records[5:].tobytes()


@pytest.mark.parametrize("columns", ["x,y", "a,b,c", 2, "x,y,z:object", "99999999"])
def test_impossible_columns(tmp_path, columns):
    with pytest.raises(SettingsError, match="columns"):
        formats.read(tmp_path / "a.bin", columns)


def test_other_content_is_refused(tmp_path, sweep, refused):
    rng = np.random.default_rng(0)
    for content, cause in [
        (rng.bytes(16000), "not a point cloud"),
        (np.full(16000, 24, "u1").tobytes(), "not a point cloud"),
        (np.full(4000, 40, "u4").tobytes(), "not a point cloud"),
        (sweep.astype("f8").tobytes(), "another layout"),
        (sweep.astype(">f4").tobytes(), "another layout"),
        (b"1.5 2.5 3.5 0.1\n" * 1000, "text"),
        (sweep[:, 1:3].tobytes(), "2 floats a point"),
        (b"\0\0", "cut short"),
    ]:
        (tmp_path / "a.bin").write_bytes(content)
        refused(tmp_path / "a.bin", cause)


def test_too_many_points(tmp_path, sweep, refused):
    with (tmp_path / "a.bin").open("wb") as file:
        file.write(sweep.tobytes())
        file.truncate(16 * (MAX_POINTS + 1))
    refused(tmp_path / "a.bin", "limit")


def test_writing_refuses_to_lose_fields_or_digits(tmp_path, scan):
    formats.write(tmp_path / "a.pcd.bin", scan)
    assert_array_equal(np.fromfile(tmp_path / "a.pcd.bin", "f4")[4::5], scan.fields["ring"])
    with pytest.raises(FileError, match="no room for ring"):
        formats.write(tmp_path / "a.bin", scan)
    with pytest.raises(FileError, match="round"):
        formats.write(tmp_path / "a.bin", Scan(scan.points + np.array([456000.0, 0, 0])))
    assert not (tmp_path / "a.bin").exists()


def test_labels_are_written_as_semantickitti_classes(tmp_path):
    label.write(tmp_path / "a.label", np.array([0, 1, 2, 255], np.uint8))
    assert np.fromfile(tmp_path / "a.label", "<u4").tolist() == [99, 40, 49, 0]


def test_labels_are_read_without_instances_and_only_whole(tmp_path):
    path = tmp_path / "a.label"
    np.array([40, 10 + (7 << 16)], "<u4").tofile(path)
    assert label.read(path, 2).tolist() == [40, 10]
    with pytest.raises(FileError, match="2 labels, but its scan has 3"):
        label.read(path, 3)
    path.write_bytes(b"12345")
    with pytest.raises(FileError, match="cut short"):
        label.read(path)


@pytest.mark.parametrize("extra", [0.0, 0.5, 255.0, 1e9])
@pytest.mark.parametrize("width", [6, 7, 8, 9, 10])
def test_smooth_rings_of_another_width_are_not_taken_for_kittis(tmp_path, sweep, refused, width, extra):
    np.column_stack([sweep, np.full((len(sweep), width - 4), extra, "f4")]).tofile(tmp_path / "a.bin")
    if width in (8, 10) and not extra:  # the same bytes as a scan whose every other return is empty
        assert len(formats.read(tmp_path / "a.bin").points) == 2 * len(sweep)
    else:
        refused(tmp_path / "a.bin", "--columns")


def kitti_rings():
    """64 rings from the top down, each anticlockwise from ahead, on flat ground inside a round wall."""
    turn, rise = np.meshgrid(np.linspace(0.001, 6.28, 2000), np.radians(np.linspace(2.2, -24.5, 64)))
    reach = np.minimum(1.7 / np.tan(np.maximum(-rise, 1e-3)), 30)
    return np.dstack([reach * np.cos(turn), reach * np.sin(turn), reach * np.tan(rise), turn / 7]).astype(
        "f4"
    )


@pytest.mark.parametrize("size", [64 * 4096, 1 << 20, 16 * 70_777])
def test_a_kitti_scan_cut_between_two_points(tmp_path, refused, size):
    (tmp_path / "a.bin").write_bytes(kitti_rings().tobytes()[:size])
    refused(tmp_path / "a.bin", "cut short")
    assert len(formats.read(tmp_path / "a.bin", "x,y,z,intensity").points) == size // 16


def test_the_same_cut_in_text(tmp_path, refused):
    np.savetxt(tmp_path / "a.txt", kitti_rings().reshape(-1, 4)[:16_777], "%.3f")
    refused(tmp_path / "a.txt", "cut short")


def test_text_that_ends_with_a_page_and_no_line_end(tmp_path, refused):
    (tmp_path / "a.txt").write_text(
        "".join(f"{k % 7} {k % 5} {k}\n" for k in range(10**12, 10**12 + 999))[:4096]
    )
    refused(tmp_path / "a.txt", "cut short")


@pytest.mark.parametrize("count", [1024, 20_001, 32_768])
def test_a_nuscenes_scan_cut_between_two_points(tmp_path, data, refused, count):
    (tmp_path / "a.pcd.bin").write_bytes((data / "nuscenes/00.pcd.bin").read_bytes()[: 20 * count])
    refused(tmp_path / "a.pcd.bin", "cut short")


def test_a_part_that_was_chosen_is_not_called_cut(tmp_path, data):
    whole = np.fromfile(next((data / "semantickitti").rglob("*.bin")), "f4").reshape(-1, 4)
    x, y, z, _ = whole.T
    for kept in (x > 0, z > -1.4, z > -1.75, z < -1.4, np.hypot(x, y) > 5, np.hypot(x, y) < 20):
        whole[kept].tofile(tmp_path / "a.bin")
        assert len(formats.read(tmp_path / "a.bin").points) == kept.sum()
