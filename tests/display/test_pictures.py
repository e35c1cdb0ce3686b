import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image
from scipy.spatial import KDTree
from scipy.spatial.transform import Rotation

import roadplane
from roadplane import Plane, RoadplaneError
from roadplane.datasets import classes
from roadplane.datasets.street import Sensor, Street, Thing, simulate
from roadplane.display import drawing, levelling, pictures
from roadplane.display.colours import KIND_COLOURS, ON_ROAD

pytestmark = pytest.mark.filterwarnings("error")

# A camera at the sensor that looks along x, with a focal length of 300 pixels.
PROJECTION = np.array([[400, -300, 0, 0], [100, 0, -300, 0], [1, 0, 0, 0]], float)


def moved(points, result, turn, shift, scale=1.0):
    normal = turn @ result.plane.normal
    plane = Plane(normal, scale * (result.plane.offset - normal @ shift))
    return scale * (points @ turn.T + shift), replace(result, plane=plane)


def where_drawn(figure, panel, label, tmp_path):
    """In the panel's own coordinates, the pixels of the written file that have the label's colour."""
    pictures.write(tmp_path / "drawn.png", figure)
    pixels = np.asarray(Image.open(tmp_path / "drawn.png").convert("RGB"))[::-1]
    places = np.argwhere((pixels == KIND_COLOURS[label]).all(axis=2))[:, ::-1] + 0.5
    axes = figure.axes[panel]
    inside = ((places > axes.bbox.min) & (places < axes.bbox.max)).all(axis=1)
    assert inside.sum() > 300
    return axes.transData.inverted().transform(places[inside])


@pytest.fixture
def photo(tmp_path):
    Image.new("L", (800, 300), 30).save(tmp_path / "photo.png")
    return tmp_path / "photo.png"


@pytest.mark.parametrize("seed", range(10))
def test_levelling_undoes_any_mounting_origin_and_unit(street, truth, seed):
    points = street.scan.points.astype(float)
    shift = np.array([456000, 5430000, 115.0]) * (seed % 2)
    unit, scale = [("m", 1), ("mm", 1000), ("ft", 1 / 0.3048)][seed % 3]
    given, result = moved(points, truth, Rotation.random(random_state=seed).as_matrix(), shift, scale)
    levelled = drawing.prepare(given, result, unit).points
    assert np.abs(levelled[:, 2] - truth.height).max() < 1e-4
    assert np.abs(levelled).max() < 120
    gaps, true_gaps = (np.linalg.norm(p - p[0], axis=1) for p in (levelled, points))
    assert np.abs(gaps - true_gaps).max() < 1e-4
    assert np.linalg.det(np.linalg.lstsq(points - points[0], levelled - levelled[0])[0]) > 0.99  # no mirror


def test_a_huge_scan_is_thinned_evenly():
    kept = np.arange(640_000)[levelling.spread(640_000, most=10_000)]
    assert len(kept) == pytest.approx(10_000, rel=0.05)
    assert np.bincount(kept % 64).min() > 100


@pytest.mark.parametrize(("roll", "shift"), [(0, 0), (180, 0), (44, 5e6)])
def test_the_road_is_drawn_where_it_is(street, truth, roll, shift, tmp_path):
    turn = Rotation.from_euler("x", roll, degrees=True).as_matrix()
    figure = pictures.draw(*moved(street.scan.points, truth, turn, np.full(3, shift)))
    above, side = (where_drawn(figure, panel, 1, tmp_path) for panel in (0, 1))
    assert np.ptp(above[:, 1]) == pytest.approx(9, abs=0.3)
    assert np.ptp(above[:, 0]) > 30
    assert np.median(np.abs(side[:, 1])) < 0.1 and np.abs(side[:, 1]).max() < 0.3
    assert np.median(where_drawn(figure, 1, 2, tmp_path)[:, 1]) > 0.1


@pytest.mark.parametrize(("unit", "scale"), [("m", 1), ("mm", 1000)])
def test_the_road_over_the_image_is_where_the_camera_sees_it(street, truth, photo, tmp_path, unit, scale):
    points, result = moved(street.scan.points, truth, np.eye(3), np.zeros(3), scale)
    figure = pictures.draw(points, result, image=photo, projection=PROJECTION, unit=unit)
    column, row = where_drawn(figure, 0, 1, tmp_path).T
    assert row.min() > 100  # points behind the camera would land above the horizon
    left = 1.73 * (400 - column) / (row - 100)
    x, y, _ = street.scan.points[truth.road].T
    near = y[(x > 0) & (x < 1.73 * 300 / 50) & (np.abs(y) < x * 400 / 300)]
    assert np.quantile(left[row > 150], [0, 1]) == pytest.approx((near.min(), near.max()), abs=0.2)


@pytest.mark.parametrize("seed", range(3))
def test_what_stands_on_the_road_has_its_own_colour_and_what_is_beside_it_has_not(truth, seed):
    things = Thing("pallet", 7, 0, 1.2, 0.8, 0.15), Thing("cone", -6, 1, 0.3, 0.3, 0.5)
    scanned = simulate(Street(slope=0, hill=0, camber=0, things=things), Sensor(columns=700), seed)
    points, found = scanned.scan.points, scanned.classes
    labels = np.select([np.isin(found, classes.ROAD), np.isin(found, classes.GROUND)], [1, 2], 0)
    result = replace(truth, labels=labels.astype(np.uint8), height=scanned.plane.distance(points))
    on_road = drawing.prepare(points, result).kinds == ON_ROAD
    assert on_road[scanned.things >= 0].all()
    assert on_road[np.isin(found, classes.VEHICLES) & (np.abs(points[:, 0]) < 20)].mean() > 0.7
    assert on_road[~np.isin(found, classes.ROAD_USERS) & (scanned.things < 0)].mean() < 0.005


def test_the_vehicles_own_returns_are_not_on_the_road(data):
    scan = roadplane.read(next(data.glob("nuscenes/**/*.pcd.bin")))
    result = roadplane.detect(scan)
    saved = roadplane.detection.Labelling(
        result.plane, result.labels, result.height, 0, 0, sensor=result.sensor
    )
    for drawn in (drawing.prepare(scan.points, result), drawing.prepare(scan.points, saved)):
        near = np.hypot(*drawn.points[:, :2].T) < 2
        assert near.sum() > 1000 and not np.any(drawn.kinds[near] == ON_ROAD)


@pytest.mark.parametrize(("angles", "unit", "scale"), [((0, 0), "m", 1), ((180, 30), "mm", 1000)])
def test_boxes_hold_their_things_and_the_free_space_lies_on_a_hill(angles, unit, scale):
    scanned = simulate(Street(slope=0.05, things=(Thing("box", 8, 0, 1, 1, 1),)), Sensor(columns=700), 1)
    points = Rotation.from_euler("xy", angles, degrees=True).apply(scanned.scan.points) * scale
    result = roadplane.detect(points, unit=unit)
    drawn, grid = drawing.prepare(points, result), result.grid()
    box = drawn.points[scanned.things == 0]
    boxes = drawn.boxes[True].reshape(-1, 24, 3)
    own = boxes[np.linalg.norm(boxes.mean(axis=1) - box.mean(axis=0), axis=1).argmin()]
    assert np.abs(own[:, :2].min(axis=0) - box[:, :2].min(axis=0)).max() < 0.2
    assert np.abs(own.max(axis=0) - box.max(axis=0)).max() < 0.2

    sides = np.diff(drawn.free[:, :3, :2], axis=1)
    assert np.linalg.norm(sides, axis=2).prod(axis=1).sum() == pytest.approx(grid.free.sum() * 0.04, rel=0.02)
    ground, middles = drawn.points[drawn.ground], drawn.free.mean(axis=1)
    gaps, nearest = KDTree(ground[:, :2]).query(middles[:, :2])
    assert np.mean(gaps < 1) > 0.7
    assert np.quantile(np.abs(ground[nearest, 2] - middles[:, 2])[gaps < 0.3], 0.9) < 0.1
    assert KDTree(box[:, :2]).query(middles[:, :2])[0].min() > 0.05


def test_the_edges_are_drawn_along_the_kerbs(street, truth):
    above = pictures.draw(street.scan.points, replace(truth, sensor=np.zeros(3))).axes[0]
    lines = [line for line in above.lines if line.get_ls() == "-"]
    x, y = np.concatenate([line.get_xydata() for line in lines]).T
    kerbs = np.quantile(street.scan.points[truth.road, 1], [0, 1])
    assert len(x) > 50 and np.median(np.abs(y[:, None] - kerbs).min(axis=1)) < 0.2


@pytest.mark.parametrize(
    ("angles", "names"), [((0, 0), ("x", "y")), ((180, 0), ("x", "−y")), ((0, 40), ("x, levelled", "y"))]
)
def test_the_axes_are_named_and_start_at_the_sensor_wherever_it_is(street, truth, angles, names):
    sensor = np.array([300.0, -40.0, 7.0])
    turn = Rotation.from_euler("xy", angles, degrees=True).as_matrix()
    points, result = moved(street.scan.points, truth, turn, sensor)
    figure = pictures.draw(points, replace(result, sensor=sensor))
    above, side = figure.axes
    assert (above.get_xlabel(), above.get_ylabel()) == tuple(f"{name} (m from the sensor)" for name in names)
    marks = [
        line.get_xydata()[0] for axes in (above, side) for line in axes.lines if line.get_marker() == "X"
    ]
    assert np.allclose(marks, [(0, 0), (0, 1.73)])
    assert np.allclose(
        drawing.prepare(points, replace(result, sensor=sensor)).points[:, 0], street.scan.points[:, 0]
    )


def test_a_map_has_no_sensor_even_at_the_origin_and_its_axes_say_where_they_start(street):
    points = street.scan.points + np.float32([40, 0, 0])
    above = pictures.draw(points, roadplane.detect(points, scene="map")).axes[0]
    assert not any(line.get_marker() == "X" for line in above.lines)
    assert float(above.get_xlabel().removeprefix("x (m from x = ")[:-1]) == pytest.approx(40, abs=8)


def test_a_roof_does_not_hide_the_road(street, truth, tmp_path):
    points = street.scan.points
    roofed = np.vstack([points, points[truth.road] + np.float32([0, 0, 5])])
    result = replace(
        truth,
        labels=np.r_[truth.labels, np.zeros(truth.road.sum(), np.uint8)],
        height=np.r_[truth.height, truth.height[truth.road] + 5],
    )
    assert len(where_drawn(pictures.draw(roofed, result), 0, 1, tmp_path)) > 10_000


def test_invalid_and_stray_points_leave_the_view_alone(street, truth, photo, tmp_path):
    bad = np.float32([[np.nan, 0, 0], [np.inf, -np.inf, 1], [0, 0, 0], [3e38, 3e38, 0], [9e3, 0, 0]])
    result = replace(
        truth,
        labels=np.r_[truth.labels, np.uint8([255, 255, 255, 0, 0])],
        height=np.r_[truth.height, [np.nan] * 3, 0, 0],
    )
    figure = pictures.draw(np.vstack([street.scan.points, bad]), result, "", photo, PROJECTION)
    assert np.ptp(where_drawn(figure, 1, 1, tmp_path)[:, 1]) == pytest.approx(9, abs=0.3)
    assert np.ptp(figure.axes[1].get_xlim()) < 100


def test_the_legend_names_the_classes_that_the_method_gives(street, truth):
    def legend(result, empty=0):
        points = np.vstack([street.scan.points, np.zeros((empty, 3))])
        return [text.get_text() for text in pictures.draw(points, result).legends[0].get_texts()]

    road, other, on, rest, edge, boxes = legend(truth)
    assert (road, other) == (
        f"road {truth.road.mean():.1%}",
        f"other ground {np.mean(truth.labels == 2):.1%}",
    )
    assert (
        on.startswith("on the road")
        and rest.startswith("non-ground")
        and (edge, boxes) == ("road's edge", "objects")
    )
    assert sum(float(text.split()[-1][:-1]) for text in (road, other, on, rest)) == pytest.approx(
        100, abs=0.2
    )
    assert legend(replace(truth, labels=np.r_[truth.labels, np.full(9999, 255, np.uint8)]), 9999) == legend(
        truth
    )
    unsplit = replace(truth, labels=truth.ground.astype(np.uint8))
    assert legend(unsplit) == [
        f"ground {truth.ground.mean():.1%}",
        f"non-ground {1 - truth.ground.mean():.1%}",
    ]


@pytest.mark.parametrize("title", [r"$\nonsense{$ 50% a_b", "caf\udce9", "道路.bin", "a\nb\tc", "deep/" * 60])
def test_any_file_name_is_a_title(street, truth, title, tmp_path):
    figure = pictures.draw(
        street.scan.points[::50], replace(truth, labels=truth.labels[::50], height=truth.height[::50]), title
    )
    pictures.write(tmp_path / "a.png", figure)
    text, legend = figure.texts[0].get_window_extent(), figure.legends[0].get_window_extent()
    assert text.x1 < figure.bbox.x1 and legend.y1 < text.y0 and text.y1 < figure.bbox.y1


@pytest.mark.parametrize("content", [None, b"", b"not an image", "cut"])
def test_a_bad_image_is_named_and_nothing_is_written(street, truth, photo, tmp_path, content):
    whole = photo.read_bytes()
    photo.unlink()
    if content is not None:
        photo.write_bytes(whole[: len(whole) // 2] if content == "cut" else content)
    with pytest.raises(RoadplaneError, match=r"photo\.png: cannot read the image"):
        pictures.save(tmp_path / "out/a.png", street.scan.points, truth, "", photo, PROJECTION)
    assert not (tmp_path / "out").exists()


def test_pictures_load_neither_pyplot_nor_open3d():
    code = "import sys, roadplane.display.pictures; print({'matplotlib.pyplot', 'open3d'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"
