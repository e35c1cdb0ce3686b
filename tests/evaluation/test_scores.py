import math

import numpy as np
import pytest
from sklearn import metrics

from roadplane import Plane
from roadplane.datasets.classes import GROUND, GROUPS, ROAD_USERS
from roadplane.evaluation import curves, scores
from roadplane.evaluation.measuring import Answer, Truth

EVERY_CLASS = np.array([0, 1, *(number for group in GROUPS.values() for number in group)], np.uint16)


def test_the_groups_hold_each_of_semantickittis_34_classes_once():
    assert len(set(EVERY_CLASS)) == len(EVERY_CLASS) == 34
    assert set(GROUND) == {40, 44, 48, 49, 60, 72}
    assert set(ROAD_USERS) == {n for n in EVERY_CLASS if 10 <= n <= 32 or n >= 252}


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize(
    ("score", "positive", "ignored"),
    [
        (scores.ground_f1, [40, 44, 48, 49, 60, 72], [0, 1, 70]),
        (scores.strict_f1, [40, 44, 48, 49, 60, 72], [0, 1]),
        (scores.road_f1, [40, 60], [0, 1, 44]),
    ],
)
def test_each_f1_is_scikit_learns_over_the_points_that_count(score, positive, ignored, seed):
    rng = np.random.default_rng(seed)
    classes, found = rng.choice(EVERY_CLASS, 2000), rng.random(2000) < rng.random()
    kept = ~np.isin(classes, ignored)
    expected = metrics.f1_score(np.isin(classes, positive)[kept], found[kept])
    assert score(classes, found) == pytest.approx(expected)


def test_finding_nothing_scores_0_and_nothing_to_find_has_no_score():
    assert scores.ground_f1(np.array([40, 50]), np.zeros(2, bool)) == 0
    assert math.isnan(scores.road_f1(np.array([48, 50]), np.ones(2, bool)))
    assert math.isnan(scores.lost_road_users(np.array([48, 50]), np.ones(2, bool)))


def test_lost_road_users_counts_moving_ones_and_nothing_else():
    classes, ground = np.array([10, 30, 252, 254, 50, 40]), np.array([0, 0, 1, 0, 1, 1], bool)
    assert scores.lost_road_users(classes, ground) == 0.25


@pytest.mark.parametrize("side", [1, -1])
def test_planes_are_compared_with_the_nearby_road_only(side):
    x, y = np.mgrid[-10:11, -10:11].reshape(2, -1)
    road = np.column_stack([x, y, np.full(len(x), -1.7)])
    points = np.vstack([road, [[40, 0, 5], [3, 3, -1.0], [np.nan] * 3, [0, 0, 0]]])
    classes = np.array([40] * len(road) + [40, 48, 40, 40])
    lower = Plane(side * np.array([0.0, 0.0, 1.0]), side * 1.75)
    assert scores.plane_gap(classes, points, lower) == pytest.approx(0.05)
    turn = math.radians(2)
    tilted = Plane(side * np.array([math.sin(turn), 0, math.cos(turn)]), side * 1.6)
    assert scores.LabelledPlane.of(classes, points).errors(tilted) == pytest.approx((2, 0.1))


@pytest.mark.parametrize("seed", range(5))
def test_a_ranking_agrees_with_scikit_learns_own_auc_and_precision_recall_curve(seed):
    rng = np.random.default_rng(seed)
    truth = rng.random(3000) < 0.3
    score = (truth + rng.normal(size=3000)).round(seed)  # few decimals make ties, and both zeros
    score = score.astype(np.float32) if seed % 2 else score
    ranking = curves.rank(truth, score)
    precision, recall, _ = metrics.precision_recall_curve(truth, score)
    assert ranking.auc == pytest.approx(metrics.roc_auc_score(truth, score))
    assert ranking.best_f1 == pytest.approx(np.max(2 * precision * recall / (precision + recall + 1e-12)))
    assert metrics.auc(curves.FALSE_RATES, ranking.roc) == pytest.approx(ranking.auc, abs=0.002)
    expected = [precision[recall >= least - 1e-9][-1] for least in curves.RECALLS[1:]]
    np.testing.assert_allclose(ranking.precision[1:], expected)


def test_an_invalid_point_ranks_last_and_one_class_has_no_ranking():
    assert curves.rank(np.array([True, False, False]), np.array([-5.0, -9.0, np.nan])).auc == 1
    assert curves.rank(np.ones(3, bool), np.arange(3.0)) is None


def test_the_residual_is_that_of_the_lifted_and_normalised_point():
    plane = Plane(np.array([0.0, 0.0, 1.0]), 2.0)
    truth = Truth(np.array([[2.0, 2.0, 4.0]]), np.uint16([40]))
    assert truth.residual(plane) == pytest.approx([6 / 5 / math.sqrt(5)])


@pytest.mark.parametrize("seed", range(4))
def test_every_score_of_a_frame_is_scikit_learns(seed):
    rng = np.random.default_rng(seed)
    classes = rng.choice(np.append(EVERY_CLASS, np.uint16(77)), 5000)
    points = rng.normal(0, 20, (5000, 3))
    labels = rng.choice(np.uint8([0, 1, 2, 255]), 5000, p=rng.dirichlet([2] * 4))
    height, road_score = rng.normal(size=5000).astype(np.float32), rng.random(5000, np.float32).round(2)
    plane = Plane(np.array([0.6, 0.0, 0.8]), 1.5)
    found = Truth(points, classes).measure(Answer(labels, None, plane, height, road_score)).scores

    ground, road = np.isin(classes, [40, 44, 48, 49, 60, 72]), np.isin(classes, [40, 60])
    for_ground, for_road = ~np.isin(classes, [0, 1, 70]), ~np.isin(classes, [0, 1, 44])
    called = np.isin(labels, [1, 2])
    lifted = np.column_stack([points, np.ones(5000)])
    residual = np.abs(lifted @ plane.coefficients) / np.linalg.norm(lifted, axis=1)
    expected = {
        "strict_f1": metrics.f1_score(ground[classes > 1], called[classes > 1]),
        "lost_road_users": metrics.recall_score(np.isin(classes, ROAD_USERS), called),
        "kappa": metrics.cohen_kappa_score(ground[for_ground], called[for_ground]),
        "total_error": metrics.zero_one_loss(ground[for_ground], called[for_ground]),
        "type_1": 1 - metrics.recall_score(ground[for_ground], called[for_ground]),
        "type_2": 1 - metrics.recall_score(~ground[for_ground], ~called[for_ground]),
        "road_lost": 1 - metrics.recall_score(road, called),
        "auc": metrics.roc_auc_score(ground[for_ground], -residual[for_ground]),
        "height_auc": metrics.roc_auc_score(ground[for_ground], -np.abs(height)[for_ground]),
        "road_auc": metrics.roc_auc_score(road[for_road], road_score[for_road]),
    }
    for name in ("precision", "recall", "f1", "iou"):
        score = getattr(metrics, f"{name.replace('iou', 'jaccard')}_score")
        expected[name] = score(ground[for_ground], called[for_ground])
        expected[f"road_{name}"] = score(road[for_road], (labels == 1)[for_road])
    assert {name: found[name] for name in expected} == pytest.approx(expected, abs=1e-12)


def test_the_plane_gap_is_the_rms_over_the_road_points():
    rng = np.random.default_rng(0)
    points = rng.uniform(-8, 11, (500, 3)) * [1, 1, 0.002] - [0, 0, 1.7]
    classes, plane = np.full(500, 40), Plane(np.array([0.03, 0.0, math.sqrt(1 - 0.03**2)]), 1.6)
    true = scores.facing(scores.LabelledPlane.of(classes, points).plane, plane)
    gaps = plane.distance(points) - true.distance(points)
    assert scores.plane_gap(classes, points, plane) == pytest.approx(math.sqrt(np.mean(gaps**2)))
