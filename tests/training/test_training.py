"""Fitting the road network. The parts that need torch run where it is installed."""

import re

import numpy as np
import pytest
from click.testing import CliRunner
from numpy.lib.stride_tricks import sliding_window_view

import roadplane
from roadplane._native import core
from roadplane.batch.settings import RunSettings
from roadplane.cli import main
from roadplane.datasets.classes import CARRIAGEWAY, PAVEMENT, ROAD
from roadplane.datasets.street import Drive, Sensor, Street
from roadplane.detection.road import model
from roadplane.training import examples, mixture, network, run, teaching

SETTINGS = roadplane.Settings()


@pytest.fixture(scope="module")
def drive():
    return list(Drive(Street(cars=0), Sensor(beams=32, columns=500), frames=8, step=1.5))


@pytest.fixture(scope="module")
def example(drive):
    return examples.example_of(drive[0].scan, drive[0].classes, model.load().scales, SETTINGS, 0)


def in_floats(layers, image):
    """The network as docs/road.md tells it: its log odds, and each layer's activations."""
    image, kept, seen = image / network.STEPS, [], []
    for weights, biases in layers:
        size = weights.shape[1]
        kept += [image] * (size == 2)
        padded = np.pad(image, [((size - 1) // 2,)] * 2 + [(0,)])
        windows = sliding_window_view(padded, (size, size), (0, 1))[:: 2 - size % 2, :: 2 - size % 2]
        sums = np.tensordot(windows, weights, ((3, 4, 2), (1, 2, 3))) + biases
        image = sums.clip(0)
        if size == 1 and kept:
            image = kept.pop() + image.repeat(2, 0).repeat(2, 1)
        seen.append(image[None])
    return sums, seen[:-1]


def tied(layers):
    arrays = [array for layer in layers for array in layer]
    arrays = [
        a.take(ties.min(0)).reshape(a.shape) for a, ties in zip(arrays, network.ties(layers), strict=True)
    ]
    return list(zip(arrays[::2], arrays[1::2], strict=True))


def halves(layers, image):
    answers = core.RoadNetwork(layers).run(np.ascontiguousarray(image))
    return answers.reshape(72, 72, 4, 4).swapaxes(1, 2).reshape(288, 288)


def written(folder, drive, road=None):
    (folder / "velodyne").mkdir()
    np.savetxt(folder / "poses.txt", [one.pose[:3].ravel() for one in drive])
    for number, one in enumerate(drive):
        np.c_[one.scan.points, one.scan.fields["intensity"]].tofile(folder / f"velodyne/{number:06}.bin")
        if road:
            labels = np.where(np.isin(one.classes, road), CARRIAGEWAY, one.classes)
            np.uint32(labels).tofile(folder / f"velodyne/{number:06}.label")
    return folder


def train(folder, *flags):
    return CliRunner().invoke(main, ["train", str(folder), "-o", str(folder / "mine.npz"), "-j", "1", *flags])


@pytest.mark.parametrize("seed", [None, 0, 1])
def test_the_integers_give_the_odds_of_the_float_network(example, seed):
    layers = network.from_integers(model.load().layers) if seed is None else tied(network.fresh(seed))
    odds, seen = in_floats(layers, example.image())
    converted = network.to_integers(layers, seen)
    for integers in [converted] + [model.load().layers] * (seed is None):
        errors = (core.RoadNetwork(integers).run(example.image()) - 63.5) / 8 - odds.clip(-7.94, 7.94)
        assert np.abs(errors).mean() < 0.12 and abs(errors.mean()) < 0.06
        answers = halves(integers, example.image())
        assert answers.std() > 4
        for axis in 0, 1:
            assert np.array_equal(halves(integers, np.flip(example.image(), axis)), np.flip(answers, axis))


def test_torch_runs_the_same_network(example):
    pytest.importorskip("torch")
    from roadplane.training.fitting import Learner

    layers = network.from_integers(model.load().layers)
    odds = Learner(layers, threads=1).odds([example.image()])[0].detach().numpy()
    assert odds == pytest.approx(in_floats(layers, example.image())[0], abs=1e-3)


@pytest.mark.parametrize("seed", range(4))
def test_labels_turn_with_each_view(example, seed):
    simulated = mixture.simulated(2 * 10**6 + seed, model.load().scales)
    for one in example, simulated:
        for image, places in examples.varied(one, examples.VIEWS, np.random.default_rng(seed)):
            assert np.mean((halves(model.load().layers, image)[tuple(places)] >= 64) == one.road) > 0.85


def test_a_drive_teaches_what_was_tracked_and_what_was_driven_over(drive, tmp_path):
    scales, (*layers, last), _ = model.load()
    visits = [
        teaching.Visit(
            lambda one=one: one.scan, one.pose, examples.example_of(one.scan, None, scales, SETTINGS, 0)
        )
        for one in drive
    ]
    for one, taught in zip(drive, teaching.teach(visits, SETTINGS), strict=True):
        assert np.mean((taught.road > 0.5) == np.isin(one.classes[taught.points], ROAD)) > 0.96

    model.save(tmp_path / "blind.npz", scales, [*layers, last._replace(biases=last.biases - 1e4)])
    taught = teaching.teach(visits, roadplane.Settings(model=str(tmp_path / "blind.npz")))[0]
    x, y, _ = drive[0].scan.points[taught.points].T
    assert np.all(taught.road[(x > 0) & (x < 10) & (abs(y) < 0.5)] == 1) and taught.road.sum() > 20
    assert not taught.road[(x < -1) | (x > 11.5) | (abs(y) > 0.9)].any()


@pytest.mark.parametrize(
    ("fault", "message"),
    [("none", "no labels and no poses"), ("still", "a moving sensor"), ("feet", "do not fit their poses")],
)
def test_poses_that_can_teach_nothing_are_refused(drive, tmp_path, fault, message):
    poses = np.loadtxt(written(tmp_path, drive) / "poses.txt")
    poses[:, 3::4] *= 3.28 * (fault == "feet")
    (tmp_path / "poses.txt").unlink()
    if fault != "none":
        np.savetxt(tmp_path / "poses.txt", poses)
    with pytest.raises(roadplane.RoadplaneError, match=message):
        run.train(tmp_path, "", RunSettings(), 1)


def test_fitting_follows_the_users_own_labels(drive, tmp_path):
    pytest.importorskip("torch")
    result = train(written(tmp_path, drive, road=[PAVEMENT]), "--steps", "100")
    assert result.exit_code == 0 and "Learned from 6 scans" in result.output
    scan, pavement = drive[-1].scan, drive[-1].classes == PAVEMENT
    assert roadplane.detect(scan).road[pavement].mean() < 0.1
    assert roadplane.detect(scan, model=tmp_path / "mine.npz").road[pavement].mean() > 0.7
    assert "exists" in train(tmp_path).output


def test_a_drive_that_is_already_consistent_teaches_nothing(drive, tmp_path):
    with pytest.raises(roadplane.RoadplaneError, match="nothing to teach"):
        run.train(written(tmp_path, drive), "", RunSettings(), 1)


@pytest.mark.parametrize(
    ("rate", "gain", "fault"),
    [(1.0, None, "is worse"), (1e-4, 0.002, "hardly better"), (1.0, 0.05, "driven path")],
)
def test_a_model_that_is_not_clearly_better_is_not_written(drive, tmp_path, monkeypatch, rate, gain, fault):
    pytest.importorskip("torch")
    monkeypatch.setattr(run, "RATE", rate)
    monkeypatch.setattr(run, "CONSISTENT", 1.0)
    if gain:
        monkeypatch.setattr(run, "_f1", lambda layers, _: 0.9 + gain * (layers is not model.load().layers))
    result = train(written(tmp_path, drive), "--steps", "4")
    assert result.exit_code == 1 and re.search(f"{fault} .* nothing was written", result.output)
    assert {path.name for path in tmp_path.iterdir()} == {"poses.txt", "velodyne"}
