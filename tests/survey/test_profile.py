"""A road's profile, its kerbs and a terrain's contours, against roads whose shape is known."""

import csv
import json

import numpy as np
import pyproj
import pytest
from road_trials import LANE, TOLERANCES, Road

import roadplane
from roadplane import Scan, survey
from roadplane.datasets import centre_lines
from roadplane.datasets.street import Drive, Sensor, Side, Street
from roadplane.errors import FileError
from roadplane.survey import dtm, store


def with_road(scan, poses, **options):
    return survey.with_road(scan, roadplane.detect(scan, scene="map", **{"up": "z"} | options), poses)


@pytest.fixture(scope="module", params=[20, 21])
def mapped(request):
    """One with a crown, and one that falls to a side."""
    road = Road(request.param, length=70)
    scan, poses = road.mapped(200)
    result = with_road(scan, poses)
    return road, scan, poses, result, survey.profile_of(scan, result, poses).table


@pytest.mark.parametrize("name", [*TOLERANCES, "z"])
def test_nine_stations_in_ten_are_right(mapped, name):
    road, *_, table = mapped
    true = road.truth(table["station"])[name]
    told = np.isfinite(table[name])
    assert np.mean(np.abs(table[name] - true)[told] < TOLERANCES.get(name, 0.005)) >= 0.9
    assert told.sum() > 0.7 * np.isfinite(true).sum()


def test_stations_are_a_metre_apart_and_what_a_car_hides_is_empty(mapped):
    road, _, poses, _, table = mapped
    assert np.array_equal(table["station"], np.arange(70))
    assert np.column_stack([table["x"], table["y"]]) == pytest.approx(poses[:70, :2, 3], abs=0.01)
    assert road.cars
    for name, side in ("kerb_left", 1), ("kerb_right", -1):
        hidden = road.is_hidden(table["station"], side, margin=-0.7)
        assert np.isnan(table[name][hidden]).all() and np.isnan(table["width"][hidden]).all()


def test_edges_lie_on_the_kerb(mapped):
    road, _, _, result, _ = mapped
    along, _, beyond = road.off_kerb(np.concatenate(result.edges))
    assert len(along) > 250
    assert np.quantile(np.abs(beyond[(along > 0) & (along < 70)]), 0.9) < 0.03


def test_a_fine_terrain_model_keeps_the_kerbs_step(mapped):
    road, scan, _, result, _ = mapped
    assert np.quantile(road.step_errors(scan, result), 0.9) < 0.01


def test_a_map_in_feet_with_y_up_has_the_same_profile(mapped):
    road, scan, poses, _, table = mapped
    turned, moved = Scan((scan.points - road.origin)[:, [1, 2, 0]] / 0.3048, scan.fields), poses.copy()
    moved[:, :3, 3] = (poses[:, :3, 3] - road.origin)[:, [1, 2, 0]] / 0.3048
    found = survey.profile_of(turned, with_road(turned, moved, up="y", unit="ft"), moved).table
    assert found["y"] * 0.3048 + road.origin[2] == pytest.approx(table["z"], abs=0.005)
    for name in TOLERANCES:
        assert np.nanmedian(np.abs(found[name] - table[name])) < TOLERANCES[name] / 2


def test_a_pothole_shows_as_a_rut_and_is_no_kerb():
    road = Road(22, length=12)
    road.cars = []
    scan, poses = road.mapped(500)
    stations = np.arange(12.0)
    true, centre = road.truth(stations), road.place(np.array([6.1]), np.array([1.7]))[0]
    scan.points[np.hypot(*(scan.points - centre).T[:2]) < 0.3, 2] -= 0.06
    table = survey.profile_of(scan, with_road(scan, poses), poses).table
    assert 0.05 < table["rut"][6] < 0.07 + true["rut"][6]
    assert table["width"] == pytest.approx(true["width"], abs=0.1)


def test_a_scanners_rings_in_a_tunnel_with_traffic_give_its_design():
    street = Street(kind="tunnel", unevenness=0, hill=0, left=Side(kerb=0.15), right=Side(kerb=0.1))
    sensor = Sensor.named("32", columns=700, range_noise=0.004, elevation_error=0, range_error=0)
    scans = list(Drive(street, sensor, 1, frames=24, step=1.3))
    points = np.vstack([one.scan.points @ one.pose[:3, :3].T + one.pose[:3, 3] for one in scans])
    poses = np.array([one.pose for one in scans])
    table = survey.profile_of(points, with_road(points, poses), poses).table
    design = {
        "grade": 2,
        "slope_left": -2,
        "slope_right": -2,
        "width": 9,
        "kerb_left": 0.15,
        "kerb_right": 0.1,
    }
    for name, value in (design | {"rut": 0}).items():
        assert np.mean(np.abs(table[name] - value) < TOLERANCES[name]) > 0.8, name


def test_streamed_files_share_out_the_stations_and_agree_with_memory(mapped, town, tmp_path, monkeypatch):
    road, scan, poses, _, table = mapped
    monkeypatch.setattr(store, "RUN_POINTS", 70_000)
    monkeypatch.setattr(store, "PART_POINTS", 50_000)
    axis = np.ptp(scan.points[:, :2], axis=0).argmax()
    first = scan.points[:, axis] < np.median(scan.points[:, axis])
    fields = {"points": scan.points, "intensity": np.uint16(scan.fields["intensity"].clip(0) * 65535)}
    files = [town.write(tmp_path / f"{k}.las", rows, **fields) for k, rows in enumerate([first, ~first])]
    tables, lines = [], []
    for path in files:  # each alone, with the other for its margin
        for _, done in survey.classify([path], files, poses=poses):
            tables.append(done.profile(poses).table)
            done.save("edges", tmp_path / "a.geojson")
            lines += [line for line, _ in features(tmp_path / "a.geojson")]
    found = np.sort(np.concatenate(tables), order="station")
    assert min(map(len, tables)) > 15 and np.array_equal(found["station"], table["station"])
    for name, tolerance in TOLERANCES.items():
        assert np.isclose(found[name], table[name], 0, tolerance, equal_nan=True).mean() > 0.9, name
    along, _, beyond = road.off_kerb(np.concatenate(lines))
    assert np.quantile(np.abs(beyond[(along > 0) & (along < 70)]), 0.9) < 0.03


def features(path):
    found = json.loads(path.read_text())["features"]
    return [(np.array(one["geometry"]["coordinates"]), one["properties"]) for one in found]


def test_a_centre_line_in_degrees_with_no_heights_is_a_path(mapped, tmp_path):
    road, scan, _, _, table = mapped
    places = road.place(np.arange(0.0, 71), np.full(71, -LANE))
    degrees = np.transpose(pyproj.Transformer.from_crs(25832, 4326, always_xy=True).transform(*places.T[:2]))
    halves = [degrees[:20].tolist(), degrees[19:].tolist()]
    (tmp_path / "a.geojson").write_text(json.dumps({"type": "MultiLineString", "coordinates": halves}))
    poses = centre_lines.read(tmp_path / "a.geojson", pyproj.CRS(25832))
    survey.profile_of(scan, with_road(scan, poses), poses).save(tmp_path / "a.csv")
    rows = list(csv.DictReader((tmp_path / "a.csv").open()))
    for name in ("z", "width"):
        found = [float(row[name] or "nan") for row in rows]
        assert np.isclose(found, table[name], 0, 0.02, equal_nan=True).mean() > 0.9
    assert "nan" not in (tmp_path / "a.csv").read_text()


def test_a_centre_lines_long_straights_are_driven_and_the_gaps_between_its_lines_are_not(tmp_path):
    lines = [[[0, 0], [200, 0]], [[200, 20], [200, 120]]]
    items = [{"type": "Feature", "geometry": {"type": "LineString", "coordinates": line}} for line in lines]
    (tmp_path / "a.json").write_text(json.dumps({"type": "FeatureCollection", "features": items}))
    drives = survey.road.drives(centre_lines.read(tmp_path / "a.json"), np.eye(3))
    assert [drive[[0, -1], :2].tolist() for drive in drives] == lines


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.geojson", "[1, 2"),
        ("a.geojson", '{"type": "Point", "coordinates": [1, 2]}'),
        ("a.geojson", '{"type": "LineString", "coordinates": [[1], [2, null]]}'),
        ("a.geojson", '{"type": "LineString", "coordinates": [[0, 0], [1e15, 0]]}'),
    ],
)
def test_what_is_no_path_is_refused_by_name(tmp_path, name, text):
    (tmp_path / name).write_text(text)
    with pytest.raises(FileError, match=name):
        centre_lines.read(tmp_path / name)


@pytest.mark.parametrize(("system", "metres", "interval"), [(25832, 1, 0.5), (2263, 1200 / 3937, 1)])
@pytest.mark.parametrize("is_streamed", [False, True])
def test_contours_lie_at_their_heights_in_the_files_system(
    town, tmp_path, monkeypatch, program, system, metres, interval, is_streamed
):
    monkeypatch.setattr(dtm, "BLOCK", 64)
    path, target = town.write(tmp_path / "in.laz", system=system, metres=metres), tmp_path / "a.geojson"
    survey.save_contours(target, scan := roadplane.read(path), roadplane.detect(scan))
    for _, done in survey.classify([path] * is_streamed):
        done.save("contours", target)
    found = features(target)
    levels = np.unique([properties["elevation"] for _, properties in found])
    assert np.diff(levels) == pytest.approx(interval) and np.ptp(levels) * metres >= 1
    assert all((line[:, 2] == properties["elevation"]).all() for line, properties in found)
    vertices = np.concatenate([line for line, _ in found]) * metres
    assert np.quantile(np.abs(vertices[:, 2] - town.z_at(vertices[:, :2])), 0.75) < 0.05
    assert np.hypot(*(vertices[:, :2] - town.corner - 50).T).min() > 14  # the lake has none
    summary = program("ogrinfo", "-so", "-al", target)
    assert f'ID["EPSG",{system}]' in summary and "elevation: Real" in summary
