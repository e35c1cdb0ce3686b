"""Terrain models, read back with GDAL."""

import numpy as np
import pytest

import roadplane
from roadplane import survey
from roadplane.datasets.street import Sensor, Street, simulate
from roadplane.errors import SettingsError

rasterio = pytest.importorskip("rasterio")


def in_memory(source, target, cell=0.0):
    scan = roadplane.read(source)
    survey.save_dtm(target, scan, roadplane.detect(scan), cell)


def streamed(source, target, cell=0.0):
    for _, done in survey.classify([source]):
        done.save("dtm", target, cell=cell)


def centres(image):
    rows, columns = np.indices(image.shape).reshape(2, -1)
    return np.column_stack(image.xy(rows, columns))


@pytest.mark.parametrize("write", [in_memory, streamed])
@pytest.mark.parametrize(
    ("system", "metres", "cell", "size"), [(25832, 1, 0, 1), (25832, 1, 0.4, 0.4), (2263, 1200 / 3937, 0, 2)]
)
def test_the_model_is_the_ground_in_its_place(town, tmp_path, write, system, metres, cell, size):
    write(town.write(tmp_path / "a.las", system=system, metres=metres), tmp_path / "a.tif", cell)
    with rasterio.open(tmp_path / "a.tif") as image:
        assert (image.crs.to_epsg(), image.res) == (system, pytest.approx((size, size)))
        values, xy = image.read(1, masked=True).ravel() * metres, centres(image) * metres
    from_lake = np.hypot(*(xy - town.corner - 50).T)
    assert values.mask[from_lake < 14].all()
    assert not values.mask[from_lake > 20].any()  # under the hall too
    errors = abs(values - town.z_at(xy))
    assert np.quantile(errors[abs(xy[:, 0] - town.corner[0] - 150) > 46].compressed(), 0.99) < 0.1
    assert errors.max() < 2


def test_the_models_of_neighbours_fit(town, tmp_path):
    west = town.points[:, 0] < town.corner[0] + 80
    for path, done in survey.classify(
        [town.write(tmp_path / "a.las", west), town.write(tmp_path / "b.las", ~west)]
    ):
        done.save("dtm", path.with_suffix(".tif"))
    with rasterio.open(tmp_path / "a.tif") as a, rasterio.open(tmp_path / "b.tif") as b:
        assert a.bounds.right == b.bounds.left
        assert abs(a.read(1)[:, -1] - b.read(1)[:, 0]).max() < 0.15


@pytest.mark.parametrize("write", [in_memory, streamed])
def test_a_far_stray_does_not_widen_it(town, tmp_path, write):
    points = np.vstack([town.points, town.points[0] + [9e5, 9e5, 0]])
    write(town.write(tmp_path / "a.las", points=points, system=None), tmp_path / "a.tif")
    with rasterio.open(tmp_path / "a.tif") as image:
        assert max(image.shape) < 310
        assert image.crs is None


def test_a_scan_has_one_too(tmp_path):
    scan = simulate(Street(camber=0, slope=0, hill=0), Sensor(columns=400)).scan
    survey.save_dtm(tmp_path / "a.tif", scan, roadplane.detect(scan))
    with rasterio.open(tmp_path / "a.tif") as image:
        assert next(image.sample([(8, 0)]))[0] == pytest.approx(-Sensor().height, abs=0.1)


@pytest.mark.parametrize("interval", [-1, 1e-9, float("inf"), float("nan"), "1"])
def test_an_impossible_interval_is_refused(town, tmp_path, interval):
    scan = roadplane.read(town.write(tmp_path / "a.las", slice(3000)))
    with pytest.raises(SettingsError, match="interval must"):
        survey.save_contours(tmp_path / "a.geojson", scan, roadplane.detect(scan), interval)


@pytest.mark.parametrize("cell", [-1, 1e-4, 1e6, float("nan")])
def test_an_impossible_cell_is_refused(town, tmp_path, cell):
    with pytest.raises(SettingsError, match="cell must"):
        in_memory(town.write(tmp_path / "a.las", slice(3000)), tmp_path / "a.tif", cell)


def test_a_system_in_geotiff_keys_is_kept(data, tmp_path):
    in_memory(data / "surveys/4_6_crop.las", tmp_path / "a.tif")
    with rasterio.open(tmp_path / "a.tif") as image:
        assert image.crs.is_projected
        assert image.crs.linear_units_factor[1] == pytest.approx(1200 / 3937)


@pytest.mark.parametrize("cell", [0.2, 20])
def test_streamed_blocks_of_any_cell_make_the_same_model(town, tmp_path, cell):
    source = town.write(tmp_path / "a.las")
    in_memory(source, tmp_path / "a.tif", cell)
    streamed(source, tmp_path / "b.tif", cell)
    with rasterio.open(tmp_path / "a.tif") as a, rasterio.open(tmp_path / "b.tif") as b:
        found = np.array([*b.sample(places := centres(a)[:: 997 if cell < 1 else 1])])
        assert np.isclose(found, [*a.sample(places)], atol=0.01).mean() > 0.99
