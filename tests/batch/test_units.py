"""Every output, for every mix of horizontal and vertical units: what is declared is what is stored."""

import json
from functools import cache
from pathlib import Path

import laspy
import numpy as np
import pyproj
import pytest
import rasterio
from laspy.vlrs.known import GeoKeyDirectoryVlr, GeoKeyEntryStruct, WktCoordinateSystemVlr

from roadplane import formats
from roadplane.datasets.street import Sensor, Street, simulate
from roadplane.survey import files

M, FT, US = 1.0, 0.3048, 1200 / 3937
PLACE = np.array([500_000.0, 200_000.0, 300.0])  # metres, of the ground under the first pose
LOCAL_FEET = 'VERT_CS["site",VERT_DATUM["site",2005],UNIT["foot",0.3048],AXIS["Up",UP]]'


def wkt(code, form="WKT1_GDAL"):
    return pyproj.CRS(code).to_wkt(form)


# What a header states, whether its WKT bit is set, and the metres in a unit across and upward.
STATED = {
    "metres": (wkt("EPSG:26917+5703"), None, True, M, M),
    "feet": (wkt("EPSG:2264+6360", "WKT2_2019"), None, True, US, US),
    "feet across": (wkt("EPSG:2264+5703"), None, True, US, M),
    "feet upward": (wkt("EPSG:26917+6360"), None, True, M, US),
    "no vertical": (wkt("EPSG:2222"), None, True, FT, FT),
    "ESRI": (wkt("EPSG:2264+6360", "WKT1_ESRI"), None, True, US, US),
    "a site's datum": (f'COMPD_CS["a",{wkt("EPSG:26917")},{LOCAL_FEET}]', None, True, M, FT),
    "keys": (None, {3072: 2264, 4096: 5703}, False, US, M),
    "vertical unit's key": (None, {3072: 2264, 4096: 5703, 4099: 9003}, False, US, US),
    "datum's key": (None, {3072: 26917, 4096: 5103, 4099: 9002}, False, M, FT),
    "units' keys alone": (None, {3072: 26917, 3076: 9003, 4099: 9001}, False, US, M),
    "stale keys": (wkt("EPSG:26917+5703"), {3072: 2264, 3076: 9003, 4099: 9003}, True, M, M),
    "stale WKT": (wkt("EPSG:26917+5703"), {3072: 2264, 4096: 6360}, False, US, US),
}


@cache
def level_street():
    sensor = Sensor(columns=500)
    points = simulate(Street(camber=0, slope=0, hill=0), sensor).scan.points.astype(float)
    return points[np.hypot(*points.T[:2]) < 25] + PLACE + (0, 0, sensor.height)


def write_survey(name):
    text, keys, bit, across, upward = STATED[name]
    las = laspy.create(point_format=6 if bit else 1, file_version="1.4")
    las.header.global_encoding.wkt = bit
    if text:
        las.vlrs.append(WktCoordinateSystemVlr(text))
    if keys:
        las.vlrs.append(directory := GeoKeyDirectoryVlr())
        directory.geo_keys = [GeoKeyEntryStruct(key, 0, 1, n) for key, n in ({1024: 1} | keys).items()]
        directory.geo_keys_header.number_of_keys = len(directory.geo_keys)
    metres = np.array([across, across, upward])
    las.header.offsets, las.header.scales = (PLACE / metres).round(), [0.001] * 3
    las.x, las.y, las.z = (level_street() / metres).T
    las.write("a.las")
    path = [[n, *(np.add(PLACE, (x, 0, 1.7))) / metres, 0, 0, 0, 1] for n, x in enumerate((-4, 0, 4))]
    np.savetxt("path.txt", path)
    return metres


def declared(system):
    """Metres in a unit of x, y and z, as a GIS would take them."""
    factors = [axis.unit_conversion_factor for axis in pyproj.CRS(system).axis_info]
    return np.array([*factors, factors[0]][:3])


@pytest.mark.parametrize("streamed", [False, True])
@pytest.mark.parametrize("name", STATED)
def test_every_output_lies_where_the_input_does(desk, monkeypatch, name, streamed):
    monkeypatch.setattr(files, "MOST_IN_MEMORY", 0 if streamed else 10**9)
    metres, out = write_survey(name), Path("roadplane-out")
    kinds = "dtm,edges,laz,ply,pcd,npy,ground"
    (record,) = desk.records(
        "a.las", "--scene", "map", "--poses", "path.txt", "--save", kinds, "--road-class"
    )
    assert record["road_share"] > 0.1

    with rasterio.open(out / "a.tif") as image:
        assert declared(image.crs.to_wkt()) == pytest.approx(metres, rel=1e-9)
        assert image.units[0] == {M: "metre", FT: "foot", US: "US survey foot"}[metres[2]]
        (z,) = next(image.sample([(np.add(PLACE[:2], (6, 0))) / metres[:2]]))
        assert z * metres[2] == pytest.approx(PLACE[2], abs=0.05)

    edges = json.loads((out / "a.geojson").read_text())
    assert declared(edges["crs"]["properties"]["name"]) == pytest.approx(metres, rel=1e-9)
    corners = np.vstack([line["geometry"]["coordinates"] for line in edges["features"]]) * metres - PLACE
    assert (abs(corners).max(axis=0) < [30, 30, 0.5]).all()

    saved = laspy.read(out / "a.laz")
    assert declared(saved.header.parse_crs()) == pytest.approx(metres, rel=1e-9)
    assert abs(saved.xyz * metres - level_street()).max() < 0.002
    assert saved.height.max() == pytest.approx(level_street()[:, 2].max() - PLACE[2], abs=0.4)
    assert np.median(laspy.read(out / "ground/a.las").z * metres[2]) == pytest.approx(PLACE[2], abs=0.3)
    for kind in ("ply", "pcd", "npy"):  # which have one unit
        scan = formats.read(out / f"a.{kind}")
        assert (scan.unit or "m") == record["unit"] == ("m" if metres[0] == M else "ft")
        assert abs(scan.points * metres[0] - level_street()).max() < 0.002


@pytest.mark.parametrize(
    "name", ["feet upward", "ESRI", "datum's key", "units' keys alone", "a site's datum"]
)
def test_gdal_and_pdal_read_the_same_units(desk, program, name):
    metres = write_survey(name)
    desk.detect("a.las", "--scene", "map", "--poses", "path.txt", "--save", "dtm,edges,laz", "--road-class")
    image = json.loads(program("gdalinfo", "-json", "roadplane-out/a.tif"))
    (layer,) = json.loads(program("ogrinfo", "-json", "-so", "-al", "roadplane-out/a.geojson"))["layers"]
    cloud = json.loads(program("pdal", "info", "--metadata", "--stats", "roadplane-out/a.laz"))
    for system in (
        image["coordinateSystem"]["wkt"],
        layer["geometryFields"][0]["coordinateSystem"]["wkt"],
        cloud["metadata"]["srs"]["compoundwkt"],
    ):
        assert declared(system) == pytest.approx(metres, rel=1e-9)
    greatest = {row["name"]: row["maximum"] for row in cloud["stats"]["statistic"]}
    assert (greatest["Classification"], greatest["label"]) == (11, 2)


def test_a_tables_heights_keep_their_own_unit(desk):
    metres = np.array([M, M, FT])
    np.savetxt("a.csv", level_street() / metres, "%.3f", ",", header="x (m),y (m),z (ft)", comments="")
    np.savetxt("path.txt", [[n, *(np.add(PLACE, (n, 0, 1.7))) / metres, 0, 0, 0, 1] for n in (-4, 0, 4)])
    desk.detect("a.csv", "--scene", "map", "--poses", "path.txt", "--save", "dtm,edges")
    with rasterio.open("roadplane-out/a.tif") as image:
        assert image.units == ("foot",)
        assert np.ma.median(image.read(1, masked=True)) * FT == pytest.approx(PLACE[2], abs=0.3)
    line = json.loads(Path("roadplane-out/a.geojson").read_text())["features"][0]["geometry"]["coordinates"]
    assert line[0][2] * FT == pytest.approx(PLACE[2], abs=0.5)


def rough_land(side=300):
    random = np.random.default_rng(0)
    xy = random.uniform(0, side, (20_000, 2))
    return np.column_stack(
        [xy, xy[:, 0] / 10 + (random.random(len(xy)) < 0.3) * random.uniform(1, 20, len(xy))]
    )


@pytest.mark.parametrize("scale", [100, 1000])
def test_a_survey_in_a_small_unit_is_told_of_the_flag(desk, scale):
    np.save("a.npy", (rough_land() + PLACE) * scale)
    assert "--unit" in desk.detect("a.npy", code=1).stderr


@pytest.mark.parametrize("name", ["a.xyz", "a.las", "a.ply"])
@pytest.mark.parametrize("degrees", [0.003, 0.5])
def test_degrees_that_nothing_marks_are_refused(desk, name, degrees):
    formats.write(name, formats.Scan(rough_land() * (degrees / 300, degrees / 300, 1) + (-94.6, 31.0, 40)))
    assert "degrees" in desk.detect(name, code=1).stderr


@pytest.mark.parametrize("method", ["ransac", "psgm", "pca"])
def test_a_single_plane_covers_a_wide_map(desk, method):
    xy = np.random.default_rng(0).uniform(0, 1500, (20_000, 2))
    np.save("a.npy", np.column_stack([xy, xy[:, 0] / 50]) + PLACE)
    desk.detect("a.npy", "--method", method, "--scene", "map", "--save", "grid,dtm", "--cell", 50)
    assert (np.load("roadplane-out/a.npz")["classes"] == 1).sum() > 850
    with rasterio.open("roadplane-out/a.tif") as image:
        assert next(image.sample([PLACE[:2] + 1425]))[0] == pytest.approx(PLACE[2] + 28.5, abs=0.05)
