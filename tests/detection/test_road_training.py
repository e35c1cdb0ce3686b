"""The road network's training script. The parts that need torch run where it is installed."""

import importlib
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import roadplane
from roadplane.datasets.classes import CARRIAGEWAY, PAVEMENT
from roadplane.datasets.street import Sensor, simulate
from roadplane.detection.road import model

SCRIPTS = Path(__file__).parents[2] / "scripts"


@pytest.fixture
def part(monkeypatch):
    monkeypatch.syspath_prepend(SCRIPTS)
    return lambda name: importlib.import_module(f"road_training.{name}")


@pytest.fixture(scope="module")
def street():
    return simulate(sensor=Sensor(beams=32, columns=500))


@pytest.fixture
def example(part, street):
    return part("examples").example_of(street, model.load().scales, roadplane.Settings())


@pytest.mark.parametrize("seed", range(8))
def test_labels_turn_with_their_image(part, example, seed):
    varied = part("examples").varied(example, np.random.default_rng(seed))
    halves = model.load().network.run(varied.image).reshape(72, 72, 4, 4).swapaxes(1, 2).reshape(288, 288)
    assert np.mean((halves[tuple(varied.places)] >= 64) == (varied.road > 0.5)) > 0.9


def test_the_integers_and_torch_give_the_same_odds(part, example):
    pytest.importorskip("torch")
    network, shipped = part("network"), model.load()
    learner = network.from_integers(shipped.layers)
    odds = learner(network.as_tensor([example.image]))[0].detach().numpy().clip(-8, 8)
    for layers in shipped.layers, network.to_integers(learner, [example.image]):
        answers = roadplane._native.core.RoadNetwork(layers).run(example.image)
        assert np.abs((answers - 63.5) / 8 - odds).mean() < 0.2


def test_fitting_follows_the_users_own_labels(street, tmp_path):
    pytest.importorskip("torch")
    cloud, pavement = np.c_[street.scan.points, street.scan.fields["intensity"]], street.classes == PAVEMENT
    for folder, name, values in (
        ("velodyne", "0.bin", cloud),
        ("labels", "0.label", np.uint32(np.where(pavement, CARRIAGEWAY, street.classes))),
    ):
        (tmp_path / folder).mkdir()
        values.tofile(tmp_path / folder / name)
    options = [
        "--scans",
        tmp_path,
        "-o",
        tmp_path / "mine.npz",
        "--simulated",
        "20",
        "--steps",
        "60",
        "-j",
        "1",
    ]
    subprocess.run([sys.executable, SCRIPTS / "train_road_model.py", *options], check=True)
    assert roadplane.detect(cloud).road[pavement].mean() < 0.1
    assert roadplane.detect(cloud, model=tmp_path / "mine.npz").road[pavement].mean() > 0.7
