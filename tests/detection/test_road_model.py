"""The road model's file."""

import pickle

import numpy as np
import pytest

import roadplane
from roadplane.datasets.street import Sensor, simulate
from roadplane.detection.road import model
from roadplane.errors import FileError


@pytest.fixture(scope="module")
def street():
    return simulate(sensor=Sensor(beams=32, columns=300)).scan


def save_leaning(path, lean):
    scales, (*layers, last), _ = model.load()
    model.save(path, scales, [*layers, last._replace(biases=last.biases + np.float32(lean))])


def test_a_file_is_used_and_read_again_once_it_changes(street, tmp_path):
    path, shipped = tmp_path / "mine.npz", roadplane.detect(street)
    save_leaning(path, 0)
    assert np.array_equal(roadplane.detect(street, model=path).road_score, shipped.road_score)
    save_leaning(path, 1e4)
    assert np.array_equal(roadplane.detect(street, model=path).road, shipped.ground)
    assert np.array_equal(roadplane.detect(street).labels, shipped.labels)


def assert_refused(path):
    with pytest.raises(FileError, match="road model") as refusal:
        model.load(path)
    assert str(refusal.value).startswith(str(path)) and "\n" not in str(refusal.value)


def test_what_is_no_model_is_refused(tmp_path):
    np.save(tmp_path / "array.npy", np.zeros(3))
    np.savez(tmp_path / "other.npz", points=np.zeros(3))
    (tmp_path / "empty").touch()
    (tmp_path / "text").write_text("weights")
    for name in ("array.npy", "other.npz", "empty", "text", "missing", "."):
        assert_refused(tmp_path / name)


@pytest.mark.parametrize("seed", range(20))
def test_a_cut_or_corrupted_file_is_refused_or_unharmed(tmp_path, seed):
    random, whole = np.random.default_rng(seed), bytearray(model.SHIPPED.read_bytes())
    at = int(random.integers(len(whole)) if seed % 2 else len(whole) - random.integers(1, 3000))
    (tmp_path / "cut").write_bytes(whole[:at])
    assert_refused(tmp_path / "cut")
    whole[at] ^= 0x10
    (tmp_path / "flipped").write_bytes(whole)
    try:
        layers = model.load(tmp_path / "flipped").layers
    except FileError:
        assert_refused(tmp_path / "flipped")
    else:  # the byte was a date or the like
        np.testing.assert_equal(layers, model.load().layers)


@pytest.mark.parametrize(
    "change",
    [
        {"format": "roadplane-road-v2"},
        {"scales": np.ones(7)},
        {"scales": np.full(8, np.nan)},
        {"gains0": np.full(16, np.inf, np.float32)},
        {"biases0": np.zeros(15, np.float32)},
        {"weights0": np.zeros((16, 4, 4, 8))},
        {"weights1": np.zeros((16, 3, 3, 32), np.int8)},
    ],
)
def test_arrays_that_do_not_fit_are_refused(tmp_path, change):
    with np.load(model.SHIPPED) as stored:
        np.savez(tmp_path / "changed.npz", **dict(stored) | change)
    assert_refused(tmp_path / "changed.npz")


def test_loading_runs_no_code(tmp_path):
    class Touch:
        def __reduce__(self):
            return (tmp_path / "ran").touch, ()

    (tmp_path / "pickle").write_bytes(pickle.dumps(Touch()))
    np.savez(tmp_path / "objects.npz", format=np.array([Touch()]))
    assert_refused(tmp_path / "pickle")
    assert_refused(tmp_path / "objects.npz")
    assert not (tmp_path / "ran").exists()
