"""Maps and surveys through the command."""

import json
from pathlib import Path

import laspy
import numpy as np
import pytest
import rasterio

from roadplane import Scan, formats
from roadplane.datasets.street import Drive, Sensor, random_route

OUT = Path("roadplane-out")


def tile(path, east, seed=0):
    """A 60 m square of a slope, with a roof 8 m up in its middle."""
    x, y = np.random.default_rng(seed).uniform(0, 60, (2, 8000))
    roof = (abs(x - 30) < 8) & (abs(y - 30) < 8)
    Path(path).parent.mkdir(exist_ok=True)
    formats.write(path, Scan(np.c_[x + east + 5e5, y + 5e6, 0.05 * (x + east) + 8 * roof]))
    return roof


@pytest.mark.parametrize("count", [1, 3])
def test_tiles_get_classes_a_terrain_model_and_a_record(desk, count):
    roofs = [tile(f"s/{n}.las", 60 * n, n) for n in range(count)]
    records = desk.records("s", "--save", "laz,ply,dtm", "--cell", "2", "-j2")
    for n, (roof, record) in enumerate(zip(roofs, records, strict=True)):
        assert np.mean((np.array(laspy.read(OUT / f"{n}.laz").classification) == 2) != roof) > 0.99
        assert np.mean((formats.read(OUT / f"{n}.ply").fields["label"] == 1) != roof) > 0.99
        assert (record["scene"], record["points"], record["road_share"]) == ("map", 8000, None)
        with rasterio.open(OUT / f"{n}.tif") as model:
            ((z,),) = model.sample([(5e5 + 60 * n + 11, 5e6 + 11)])
            assert (model.res, z) == ((2, 2), pytest.approx(0.05 * (60 * n + 11), abs=0.1))
    assert len(desk.files()) == 3 + 4 * count


def test_a_changed_tile_redoes_its_neighbours_and_a_cut_one_is_named(desk):
    for n, east in enumerate([0, 60, 5000, 5060]):
        tile(f"s/{n}.las", east)
    desk.detect("s", "--save", "label")
    assert desk.rewritten("s", "--save", "label") == []
    tile("s/0.las", 0, seed=1)
    assert desk.rewritten("s", "--save", "label") == ["0.json", "0.label", "1.json", "1.label"]
    assert "no grid" in desk.detect("s", "--save", "grid", code=1).stderr
    desk.file("s/3.las", Path("s/3.las").read_bytes()[:9000])
    assert "Error: s/3.las: cut short" in desk.detect("s", "--save", "label", code=1).stderr


def test_a_file_too_large_for_ply_is_saved_as_laz_by_default(desk, monkeypatch):
    monkeypatch.setattr("roadplane.survey.files.MOST_IN_MEMORY", 5000)
    monkeypatch.setattr("roadplane.cli.detect.MAX_POINTS", 5000)
    tile("s/a.las", 0)
    assert "a.laz" in desk.detect("s/a.las").stderr
    assert desk.files() == ["a.json", "a.laz"]


def test_a_maps_road_needs_the_vehicles_path(desk):
    drive = Drive(random_route(1), Sensor(beams=32, columns=400), 1, frames=12, step=4.0)
    frames = [drive[index] for index in range(12)]
    np.save("map.npy", np.vstack([f.scan.points @ f.pose[:3, :3].T + f.pose[:3, 3] for f in frames]) + 3000.0)
    np.savetxt("path.txt", [(f.pose[:3] + np.array([0, 0, 0, 3000])).ravel() for f in frames])
    assert "not split" in desk.detect("map.npy", "--scene", "map").stderr
    assert "not split" not in desk.detect("map.npy", "--scene", "map", "--no-road").stderr
    assert "--poses" in desk.detect("map.npy", "--scene", "map", "--save", "edges", code=1).stderr
    desk.detect("map.npy", "--scene", "map", "--poses", "path.txt", "--save", "npy,edges")
    truth = np.concatenate([f.classes for f in frames]) == 40
    assert np.mean((np.load(OUT / "map.npy")["label"] == 1) == truth) > 0.85
    assert json.loads((OUT / "map.geojson").read_text())["features"]

    desk.file("other/map.npy", Path("map.npy").read_bytes())  # maps in several folders share one path
    records = desk.records("map.npy", "other", "--scene", "map", "--poses", "path.txt", "--save", "json")
    assert [record["road_share"] > 0.1 for record in records] == [True, True]


def test_a_cell_too_fine_for_a_terrain_model_is_refused_before_any_work(desk):
    tile("s/a.las", 0)
    assert "cell must be" in desk.detect("s", "--save", "dtm", "--cell", "0.01", code=2).stderr
    assert not OUT.exists()


def test_a_drones_path_gives_no_road_and_the_run_says_why(desk):
    tile("s/a.las", 0)
    np.savetxt("path.txt", [np.c_[np.eye(3), (5e5 + x, 5e6 + 10, 80)].ravel() for x in range(0, 60, 5)])
    assert "poses do not run along it" in desk.detect("s/a.las", "--poses", "path.txt").stderr


def test_pdal_opens_what_a_cloud_optimised_file_gives(desk, program):
    program("pdal", "translate", desk.scan("a.las"), "tile.copc.laz")
    desk.detect("tile.copc.laz", "--save", "laz,ground")
    assert desk.files() == ["ground/tile.laz", "tile.json", "tile.laz"]
    summary = json.loads(program("pdal", "info", "--summary", "roadplane-out/tile.laz"))["summary"]
    assert summary["num_points"] == len(desk.street(1.73))


@pytest.mark.parametrize("count", [1, 2])
def test_a_map_with_a_centre_line_gets_a_profile_and_contours(desk, count):
    for n in range(count):
        tile(f"s/{n}.las", 60 * n, n)
    line = {"type": "LineString", "coordinates": [[5e5 + 0.5, 5e6 + 10], [5e5 + 200, 5e6 + 10]]}
    Path("line.geojson").write_text(json.dumps(line))
    flags = "s", "--poses", "line.geojson", "--save", "profile,contours", "--interval", "1", "-j2"
    desk.detect(*flags)
    for n in range(count):
        table = np.genfromtxt(OUT / f"{n}.profile.csv", delimiter=",", names=True)
        assert np.array_equal(table["station"], 60 * n + np.arange(60))
        assert np.nanmedian(table["grade"]) == pytest.approx(5, abs=0.01)
        assert np.isnan(table["kerb_left"]).all() and np.isnan(table["headroom"]).all()
        assert (OUT / f"{n}.profile.png").read_bytes().startswith(b"\x89PNG")
        for feature in json.loads((OUT / f"{n}.contours.geojson").read_text())["features"]:
            x, _, z = np.transpose(feature["geometry"]["coordinates"])
            assert z[0] == round(z[0]) and np.median(0.05 * (x - 5e5)) == pytest.approx(z[0], abs=0.01)
    assert desk.rewritten(*flags) == []
    assert "--poses FILE" in desk.detect("s", "--save", "profile", code=2).stderr


@pytest.mark.parametrize("signs", [(1, 1, 1), (1, -1, -1)])
def test_touching_tiles_are_classified_whichever_way_is_up(desk, signs):
    roofs = [tile(f"s/{n}.las", 60 * n, n) for n in range(2)]
    for n in range(2):
        formats.write(f"s/{n}.las", Scan(formats.read(f"s/{n}.las").points * signs))
    for n, (roof, record) in enumerate(zip(roofs, desk.records("s", "--save", "ply"), strict=True)):
        assert record["up"] == [0, 0, signs[2]]
        assert 0.7 < record["confidence"] <= 1
        assert np.mean((formats.read(OUT / f"{n}.ply").fields["label"] == 1) != roof) > 0.99
