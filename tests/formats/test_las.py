import laspy
import numpy as np
import pyproj
import pytest
from laspy.vlrs.known import GeoKeyDirectoryVlr, GeoKeyEntryStruct, WktCoordinateSystemVlr
from laspy.vlrs.vlrlist import VLRList
from numpy.testing import assert_allclose, assert_array_equal

from roadplane import Scan, formats
from roadplane.errors import FileError
from roadplane.formats import las
from roadplane.formats.annotation import with_result

WKT = 'PROJCS["Amersfoort / RD New"]'


@pytest.mark.parametrize("suffix", [".las", ".laz"])
@pytest.mark.parametrize(
    ("version", "point_format"), [("1.2", 0), ("1.2", 3), ("1.4", 6), *(("1.4", n) for n in (7, 8, 9, 10))]
)
def test_only_the_classes_change(tmp_path, suffix, version, point_format):
    header = laspy.LasHeader(version=version, point_format=point_format)
    header.offsets, header.scales, header.file_source_id = [120000, 480000, 0], [0.01, 0.01, 0.001], 77
    header.vlrs.append(WktCoordinateSystemVlr(WKT))
    header.add_extra_dims(
        [
            laspy.ExtraBytesParams("echo width", "u2", scales=np.array([0.1]), offsets=np.array([5.0])),
            laspy.ExtraBytesParams("normal", "3f4"),
        ]
    )
    given = laspy.LasData(header, laspy.ScaleAwarePointRecord.zeros(6, header=header))
    if version == "1.4":
        given.evlrs = VLRList([laspy.VLR("survey", 1, "", b"after the points")])
    given.x, given.y, given.z = 120000.01 + np.arange(6), 480000 + np.arange(6.0), np.arange(6.0)
    given.classification, given.synthetic = [0, 1, 2, 2, 6, 9], [1, 0, 1, 0, 1, 0]
    given.intensity, given["echo width"], given["normal"] = np.arange(6), np.arange(6) + 5.3, np.eye(6, 3)
    given.write(tmp_path / f"a{suffix}")

    scan = formats.read(tmp_path / f"a{suffix}")
    assert_array_equal(scan.points, given.xyz, strict=True)
    formats.write(tmp_path / f"b{suffix}", las.classified(scan, np.array([0, 1, 1, 0, 0, 0], bool)))
    saved = laspy.read(tmp_path / f"b{suffix}")
    assert np.array(saved.classification).tolist() == [1, 2, 2, 1, 6, 9]
    assert saved["input_classification"].tolist() == [0, 1, 2, 2, 6, 9]
    for name in set(given.point_format.dimension_names) - {"classification"}:
        assert_array_equal(saved[name], given[name], err_msg=name)
    kept = saved.header
    assert (kept.version, kept.point_format.id, kept.file_source_id) == (version, point_format, 77)
    assert kept.are_points_compressed == (suffix == ".laz")
    assert kept.vlrs.get("WktCoordinateSystemVlr")[0].string == WKT
    assert [r.record_data for r in saved.evlrs or []] == [b"after the points"] * (version == "1.4")
    assert_array_equal(saved.xyz, given.xyz)

    formats.write_like(tmp_path / f"c{suffix}", scan.subset(slice(2, 4)))
    part = laspy.read(tmp_path / f"c{suffix}")
    assert part.points.array.tobytes() == given.points.array[2:4].tobytes()
    assert part.header.maxs[2] == 3


def test_a_scan_from_elsewhere_has_what_las_programs_show(tmp_path, scan):
    ground = scan.points[:, 2] < -1.6
    formats.write(tmp_path / "a.las", las.classified(scan, ground))
    saved = laspy.read(tmp_path / "a.las")
    assert_array_equal(saved.classification, np.where(ground, 2, 1))
    assert_allclose(saved.intensity, scan.fields["intensity"] * 65535, atol=1)
    assert_allclose(saved.xyz, scan.points, atol=6e-5)
    assert set(saved.return_number) == {1}


@pytest.mark.parametrize("origin", [(0, 0, 0), (456000, 5430000, 115)])
def test_invalid_points_keep_their_place_and_stay_invalid(tmp_path, scan, origin):
    points = scan.points + np.array(origin, float)
    points[:3] = [[np.nan, 1, 1], [np.inf, 1, 1], [0, 0, 0]]
    read = Scan(points)
    for _ in range(2):
        formats.write(tmp_path / "a.laz", read)
        read = formats.read(tmp_path / "a.laz")
        assert not np.nan_to_num(read.points[:3]).any()
        assert_allclose(read.points[3:], points[3:], rtol=0, atol=6e-5)
    assert np.array(laspy.read(tmp_path / "a.laz").withheld)[[0, 1, 3]].tolist() == [1, 1, 0]


def test_millimetres_get_a_coarser_grid(tmp_path):
    points = np.array([[-9e6, 1, 2], [9e6, 3, 4]])
    formats.write(tmp_path / "a.las", Scan(points))
    assert_allclose(formats.read(tmp_path / "a.las").points, points, atol=0.01)


def test_many_chunks_and_a_point_that_claims_gigabytes(tmp_path, refused):
    path, points = tmp_path / "a.laz", np.arange(3 * 260_000.0).reshape(-1, 3) / 100
    formats.write(path, Scan(points))
    assert_allclose(formats.read(path).points, points, rtol=0, atol=1e-9)
    content = bytearray(path.read_bytes())
    first_layer = int.from_bytes(content[96:100], "little") + 8 + 30 + 4
    content[first_layer - 45] = 0xF0  # the size of the last item that the compression describes
    path.write_bytes(content)
    refused(path, "damaged")
    formats.write(path, Scan(points[:9]))
    content = bytearray(path.read_bytes())
    content[first_layer + 3] = 0xF0
    path.write_bytes(content)
    refused(path, "compressed points end early")


@pytest.mark.parametrize("change", ["version 1.0", "Latin-1"])
def test_old_and_foreign_headers_are_written_back(tmp_path, change):
    given = laspy.create(point_format=1, file_version="1.1")
    given.x, given.y, given.z = np.eye(3)
    given.header.system_identifier = "Geometre"
    given.vlrs.append(laspy.VLR("survey", 1, "Geometre", b"kept"))
    given.write(tmp_path / "a.las")
    content = bytearray((tmp_path / "a.las").read_bytes())
    if change == "Latin-1":
        content = content.replace(b"Geometre", "Géomètre".encode("latin-1"))
    else:
        content[25] = 0
    (tmp_path / "a.las").write_bytes(content)
    formats.write(tmp_path / "b.las", formats.read(tmp_path / "a.las"))
    saved = laspy.read(tmp_path / "b.las")
    assert_array_equal(saved.xyz, np.eye(3))
    assert saved.vlrs[0].record_data == b"kept"


def survey(path, system=None, keys=None, **dimensions):
    given = laspy.create(point_format=1 if keys else 6, file_version="1.2" if keys else "1.4")
    if system:
        given.header.add_crs(pyproj.CRS(system))
    if keys:
        given.vlrs.append(directory := GeoKeyDirectoryVlr())
        directory.geo_keys = [GeoKeyEntryStruct(key, 0, 1, value) for key, value in keys.items()]
        directory.geo_keys_header.number_of_keys = len(keys)
    given.x = given.y = given.z = np.arange(8.0)
    for name, values in dimensions.items():
        given[name] = values
    given.write(path)
    return path


@pytest.mark.parametrize(
    ("stated", "unit", "z_scale"),
    [
        ({}, None, 1),
        ({"system": "EPSG:28992"}, "m", 1),
        ({"system": "EPSG:2264"}, "ft", 1),
        ({"system": "EPSG:2264+5703"}, "ft", 3937 / 1200),
        ({"system": "EPSG:26917+6360"}, "m", 1200 / 3937),
        ({"keys": {1024: 1, 3072: 2264}}, "ft", 1),
        ({"keys": {1024: 1, 2048: 4269, 3072: 32767, 3076: 9002}}, "ft", 1),
        ({"keys": {1024: 1, 3072: 26917, 4099: 9002}}, "m", 0.3048),
        ({"keys": {1024: 1, 3072: 2264, 4096: 5703}}, "ft", 3937 / 1200),
    ],
)
def test_units_come_from_the_coordinate_system_and_go_back_as_they_were(tmp_path, stated, unit, z_scale):
    scan = formats.read(survey(tmp_path / "a.las", **stated))
    assert scan.unit == unit
    assert_allclose(scan.points[7], [7, 7, 7 * z_scale])
    for name in ("b.laz", "b.ply", "b.npy", "b.csv"):
        formats.write(tmp_path / name, scan)
        again = formats.read(tmp_path / name)
        assert (again.unit, again.points.tolist()) == (unit, scan.points.tolist())
    assert_array_equal(laspy.read(tmp_path / "b.laz").Z, laspy.read(tmp_path / "a.las").Z)


@pytest.mark.parametrize("stated", [{"system": "EPSG:4326+5703"}, {"keys": {1024: 2, 2048: 4326}}])
def test_degrees_are_refused(tmp_path, refused, stated):
    refused(survey(tmp_path / "a.las", **stated), "degrees")


@pytest.mark.parametrize(("road", "first"), [(None, 2), (np.ones(8, bool), 11)])
def test_noise_is_withheld_and_other_classes_are_kept(tmp_path, road, first):
    classes, flags = [0, 1, 7, 9, 11, 17, 18, 0], [0] * 7 + [1]
    scan = formats.read(survey(tmp_path / "a.las", classification=classes, withheld=flags))
    assert np.flatnonzero(np.isnan(scan.usable_points()[:, 0])).tolist() == [2, 6, 7]
    formats.write(tmp_path / "b.las", las.classified(scan, np.ones(8, bool), road))
    saved = laspy.read(tmp_path / "b.las")
    assert list(saved.classification) == [first, first, *classes[2:]]
    assert_array_equal(saved.xyz, scan.points)


@pytest.mark.parametrize(("name", "kind"), [("rgb", "f4"), ("rgba", "u4")])
def test_pcls_packed_colour_becomes_las_colour(tmp_path, name, kind):
    packed = np.array([0xFF0000, 0x0180FF], "u4").view(kind)
    formats.write(tmp_path / "a.las", Scan(np.eye(2, 3), {name: packed}))
    saved = laspy.read(tmp_path / "a.las")
    assert (np.c_[saved.red, saved.green, saved.blue] / 257).tolist() == [[255, 0, 0], [1, 128, 255]]


def described(path):
    (record,) = laspy.read(path).vlrs.get("ExtraBytesVlr")
    return {each.format_name(): each for each in record.extra_bytes_structs}


@pytest.mark.parametrize("road", [None, np.ones(4, bool)])
def test_extra_bytes_are_described_as_the_specification_has_them(tmp_path, road):
    given = laspy.create(point_format=1, file_version="1.2")
    tenths = {"scales": np.array([0.1]), "offsets": np.array([0.0])}
    given.add_extra_dims(
        [
            laspy.ExtraBytesParams("width", "u2", "Of the echo", no_data=[65535]),
            laspy.ExtraBytesParams("height", "i2", "Feet", no_data=[-9990], **tenths),
            laspy.ExtraBytesParams("label", "u1", "Species", no_data=[1]),
        ]
    )
    given.x, given.y, given.z = np.eye(3, 4)
    given.width, given.height = [5, 65535, 9, 2], [1, 2, -999, 3]
    given.write(tmp_path / "a.las")
    scan = with_result(formats.read(tmp_path / "a.las"), np.ones(4, "u1"), np.arange(4, dtype="f4"), None)
    formats.write(tmp_path / "b.laz", las.classified(scan, np.ones(4, bool), road))
    found = described(tmp_path / "b.laz")
    no_data = {name: None if each.no_data is None else each.no_data[0] for name, each in found.items()}
    assert no_data == {"width": 65535, "input_height": -999, "input_label": 1, "height": None, "label": None}
    assert (found["input_height"].description, found["height"].description[:6]) == (b"Feet", b"Metres")
    for each in found.values():  # no least or greatest value is claimed, so their bytes are zero
        assert (each.options & 6, any(bytes(each)[64:112])) == (0, False)


@pytest.mark.parametrize(("old", "new"), [(0, 6), (1, 6), (2, 7), (3, 7), (4, 9), (5, 10)])
def test_the_class_for_road_brings_a_format_that_has_it(tmp_path, old, new):
    given = laspy.create(point_format=old, file_version="1.3")
    given.header.add_crs(pyproj.CRS(2264))
    given.x, given.y, given.z = np.arange(12.0).reshape(3, 4)
    for name in {"intensity", "gps_time", "red", "point_source_id", "return_number", "wavepacket_size"}:
        if name in given.point_format.dimension_names:
            given[name] = [1, 2, 3, 4]
    given.classification, given.scan_angle_rank = [2, 6, 12, 8], [-90, 0, 15, 3]
    given.write(tmp_path / "a.las")
    scan = formats.read(tmp_path / "a.las")
    formats.write(tmp_path / "b.las", las.classified(scan, np.ones(4, bool), np.arange(4) < 2))
    saved = laspy.read(tmp_path / "b.las")
    assert (saved.header.version, saved.point_format.id) == ("1.4", new)
    assert saved.header.global_encoding.wkt
    assert (saved.header.parse_crs().to_epsg(), saved.vlrs.get("GeoKeyDirectoryVlr")) == (2264, [])
    assert (list(saved.classification), list(saved.input_classification)) == ([11, 6, 2, 2], [2, 6, 12, 8])
    assert (list(saved.overlap), list(saved.key_point)) == ([0, 0, 1, 0], [0, 0, 0, 1])
    assert_allclose(saved.scan_angle * 0.006, given.scan_angle_rank, atol=0.003)
    for name in {*given.point_format.dimension_names} - {"classification", "scan_angle_rank", "key_point"}:
        assert_array_equal(saved[name], given[name], err_msg=name)


def test_no_name_promises_an_index_that_is_not_written(tmp_path, scan):
    assert formats.stem(tmp_path / "tile.COPC.laz") == formats.stem(tmp_path / "tile.copc.ply") == "tile"
    with pytest.raises(FileError, match="index"):
        formats.write(tmp_path / "tile.copc.laz", scan)
