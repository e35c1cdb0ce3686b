import numpy as np
import pytest

from roadplane import subspace
from roadplane.errors import DataError, SettingsError
from roadplane.subspace.random_model import draw, draw_union, outlier_count


@pytest.mark.parametrize("method", ["sequential", "k-subspaces"])
def test_three_hyperplanes_in_nine_dimensions_among_30_percent_outliers(method):
    unions = [draw_union(9, 3, 450, outlier_count(1350, 0.3), seed=seed) for seed in range(1000, 1020)]
    found = [subspace.cluster(union.points, 3, method).labels for union in unions]
    assert sum(union.accuracy(labels) >= 0.95 for union, labels in zip(unions, found, strict=True)) >= 18


def test_the_normals_are_exact_and_outliers_are_marked_whatever_the_rows_lengths():
    union = draw_union(5, 4, 200, 300, seed=1)
    scales = np.random.default_rng(0).uniform(-50, 50, (len(union.points), 1))
    found = subspace.cluster(np.vstack([union.points * scales, np.zeros(5)]), 4)
    assert np.abs(union.normals.T @ found.normals).max(axis=1) == pytest.approx(np.ones(4), abs=1e-10)
    assert np.mean((found.labels[:-1] == -1) == (union.labels == -1)) > 0.995


def test_with_noise_it_does_as_well_as_the_true_normals():
    union = draw_union(9, 3, 450, 579, noise=0.05, seed=2)
    best = union.accuracy(np.abs(union.points @ union.normals).argmin(axis=1))
    assert union.accuracy(subspace.cluster(union.points, 3).nearest) > best - 0.02


def test_a_floor_and_two_walls_of_unequal_size_are_found_once_lifted():
    rng = np.random.default_rng(0)
    points, truth = rng.uniform(-4, 4, (3000, 3)), np.repeat([0, 1, 2, -1], [2000, 500, 200, 300])
    for axis, place in enumerate((-1.5, 3.0, -2.5)):
        points[truth == axis, axis] = rng.normal(place, 0.005, np.sum(truth == axis))
    labels = subspace.cluster(np.column_stack([points, np.ones(3000)]), 3).labels
    assert [np.bincount(labels[truth == k] + 1).max() / np.sum(truth == k) > 0.95 for k in range(3)] == [
        True
    ] * 3
    assert len({np.median(labels[truth == k]) for k in range(-1, 3)}) == 4


def test_one_hyperplane_is_dpcp_and_a_seed_repeats():
    sample = draw(6, 5, 200, 200)
    first, again = (subspace.cluster(sample.points, 1, seed=3) for _ in range(2))
    assert abs(first.normals.T @ sample.normals).item() == pytest.approx(1)
    np.testing.assert_array_equal(first.distances, again.distances)


@pytest.mark.parametrize("method", ["sequential", "k-subspaces", "ransac"])
def test_asking_for_too_many_still_finds_those_there_are(method):
    union = draw_union(4, 2, 100, 0)
    found = subspace.cluster(union.points, 3, method)
    assert np.abs(union.normals.T @ found.normals).max(axis=1) == pytest.approx([1, 1], abs=1e-3)


def test_accuracy_ignores_outliers_and_numbering_but_not_a_merged_pair():
    union = draw_union(4, 3, 10, 30)
    assert union.accuracy(np.where(union.labels < 0, 0, (union.labels + 1) % 3)) == 1
    assert union.accuracy(union.labels.clip(max=1)) == pytest.approx(2 / 3)


@pytest.mark.parametrize(
    ("change", "error"),
    [
        ({"count": 0}, SettingsError),
        ({"count": 2.5}, SettingsError),
        ({"method": "kmeans"}, SettingsError),
        ({"threshold": -1}, SettingsError),
        ({"X": np.eye(4)}, DataError),
        ({"X": np.full((50, 4), np.nan)}, DataError),
        ({"X": draw(4, 3, 50, 0).points}, DataError),
    ],
)
def test_bad_requests_are_refused(change, error):
    with pytest.raises(error):
        subspace.cluster(**{"X": draw_union(4, 2, 30, 0).points, "count": 2} | change)
