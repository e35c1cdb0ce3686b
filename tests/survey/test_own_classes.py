"""A survey's own classes on the way in, and noise on the way out: in memory and streamed."""

import laspy
import numpy as np
import pytest
import rasterio

import roadplane
from roadplane import NoGroundError, Settings, survey
from roadplane.batch import outputs
from roadplane.batch.settings import RunSettings
from roadplane.errors import SettingsError


@pytest.fixture(params=["in memory", "streamed"])
def saved(request, tmp_path):
    def save(path, kind, **options):
        settings, target = RunSettings(**options), tmp_path / f"out.{kind}"
        if request.param == "in memory":
            scan = roadplane.read(path)
            outputs.save(kind, target, scan, roadplane.detect(scan, settings), settings)
        for _, done in survey.classify([path] * (request.param == "streamed"), settings=settings):
            if isinstance(done, Exception):
                raise done
            done.save(kind, target, only_classes=settings.only_classes)
        return target

    return save


def z_in(model, places):
    with rasterio.open(model) as image:
        return np.concatenate([*image.sample(places[:, :2])])


def with_ramp(town):
    """It rises 1.5 m so gently that its shape alone makes it ground."""
    x, y = (town.points[:, :2] - town.corner).T
    rise = np.clip(2 - np.hypot(x - 250, y - 100) / 10, 0, 1.5) * town.ground
    return town.points + rise[:, None] * [0, 0, 1], rise


@pytest.mark.parametrize("number", [3, 6, 17])
def test_what_the_file_calls_a_thing_is_not_ground_nor_in_the_terrain_model(town, tmp_path, saved, number):
    points, rise = with_ramp(town)
    path = town.write(tmp_path / "in.laz", points=points, classification=np.uint8(number * (rise > 0)))
    labels, top = laspy.read(saved(path, "laz")).label, points[rise > 1.4]
    assert not labels[rise > 0].any()
    assert labels[town.ground & (rise == 0)].mean() > 0.99
    assert z_in(saved(path, "dtm"), top) == pytest.approx(town.z_at(top[:, :2]), abs=0.25)
    assert laspy.read(saved(path, "laz", classes="ignore")).label[rise > 0].mean() > 0.95


def test_a_real_bridge_is_left_out(data, saved):
    path = data / "cases/surveys/bridge_crop.laz"
    found = laspy.read(saved(path, "laz"))
    assert not found.label[found.input_classification == 17].any()
    assert found.label[found.input_classification == 2].mean() > 0.98
    deck = found.xyz[found.input_classification == 17]
    assert np.mean(z_in(saved(path, "dtm"), deck) < deck[:, 2] - 3) > 0.9


def test_so_it_is_without_its_class(data, saved):
    found = laspy.read(saved(data / "cases/surveys/bridge_crop.laz", "laz", classes="ignore"))
    assert found.label[found.input_classification == 17].mean() < 0.15
    assert found.label[found.input_classification == 2].mean() > 0.99


@pytest.mark.parametrize("width", [10, 50])
def test_the_terrain_model_follows_the_cutting_under_a_marked_deck(town, tmp_path, saved, width):
    x, y = np.random.default_rng(0).uniform(-60, 60, (2, 15_000))
    cutting = np.clip(np.abs(x) - 10, 0, 9) / 1.5
    deck = (np.abs(y) < width / 2) & (cutting < 6)
    points = np.column_stack([x, y, np.where(deck, 6, cutting)]) + np.append(town.corner, 100)
    model = saved(town.write(tmp_path / "in.laz", points=points, classification=np.uint8(17 * deck)), "dtm")
    errors = z_in(model, points[deck]) - 100 - cutting[deck]
    assert np.median(np.abs(errors)) < 0.2 and errors.min() > -2.5
    assert np.abs(errors[np.abs(x[deck]) < 8]).max() < 1.5


def test_trusted_classes_are_the_ground_and_make_the_terrain_model(town, tmp_path, saved):
    """The surveyor takes out the ramp, and puts in the hall's roof."""
    (points, rise), roof = with_ramp(town), np.abs(town.points[:, 2] - 114) < 0.1
    roof &= (np.abs(town.points[:, :2] - town.corner - (150, 100)) < (45, 80)).all(axis=1)
    chosen = (town.ground & (rise == 0)) | roof
    path = town.write(tmp_path / "in.laz", points=points, classification=np.uint8(1 + chosen))
    assert np.array_equal(laspy.read(saved(path, "laz", classes="trust")).label, chosen)
    model, top = saved(path, "dtm", classes="trust"), points[rise > 1.4]
    assert z_in(model, top) == pytest.approx(town.z_at(top[:, :2]), abs=0.25)
    assert np.median(z_in(model, points[roof])) == pytest.approx(114, abs=0.02)


def test_there_must_be_classes_to_trust(town, tmp_path, saved):
    with pytest.raises(NoGroundError, match="needs points of class 2"):
        saved(town.write(tmp_path / "in.laz"), "laz", classes="trust")
    with pytest.raises(SettingsError, match="only in a map"):
        Settings(classes="trust", scene="scan")


def test_a_field_of_that_name_outside_las_counts_only_if_it_is_trusted(town):
    scan = roadplane.Scan(town.points, {"classification": np.where(town.ground, 6, 2)})
    assert roadplane.detect(scan).ground[town.ground].mean() > 0.99
    assert np.array_equal(roadplane.detect(scan, classes="trust").ground, ~town.ground)


@pytest.mark.parametrize(("point_format", "high"), [(6, 18), (1, 7)])
def test_noise_gets_its_classes_and_nothing_else_changes(town, tmp_path, saved, point_format, high):
    points, rows = town.points.copy(), np.flatnonzero(town.ground)[::600]
    points[rows, 2] += np.resize([-3, 80], len(rows))
    fields = {"gps_time": np.arange(len(points)) / 7, "classification": np.uint8(5 * ~town.ground)}
    given = laspy.read(town.write(tmp_path / "in.laz", points=points, system=None, **fields))
    (given := laspy.convert(given, point_format_id=point_format)).write(tmp_path / "in.laz")
    found = laspy.read(path := saved(tmp_path / "in.laz", "laz", only_classes=True))
    classes = np.array(found.classification)
    assert np.mean(classes[rows] == np.resize([7, high], len(rows))) > 0.9
    assert np.mean(np.delete(classes, rows) == np.delete(np.where(town.ground, 2, 5), rows)) > 0.99
    given.classification = classes
    assert found.points.array.tobytes() == given.points.array.tobytes()
    assert path.stat().st_size < 1.05 * (tmp_path / "in.laz").stat().st_size
