"""Running and scoring the methods, on simulated scans."""

import gc
import math
import sys
import tracemalloc
from dataclasses import replace

import numpy as np
import pytest
from sklearn import metrics

import roadplane
from roadplane import NoGroundError, RoadplaneError, Scan
from roadplane.datasets.labelled import LabelledScan, Mounting
from roadplane.datasets.street import Sensor, simulate
from roadplane.errors import SettingsError
from roadplane.evaluation import evaluate, methods, names, peers, report, run_folder, scoring
from roadplane.evaluation.measuring import Answer, Truth
from roadplane.evaluation.plan import Plan
from roadplane.evaluation.sequences import Frame, Selection
from roadplane.evaluation.settings import EvalSettings
from roadplane.evaluation.summary import Summary


@pytest.fixture(scope="module")
def street():
    return simulate(sensor=Sensor(beams=32, columns=400, reach=25.0))


def score_frame(labelled, mounting=None, **options):
    settings = EvalSettings(**options)
    frame = Frame("one", "street", "", lambda: (labelled.scan, labelled.classes), (), mounting or Mounting())
    return scoring.score_frame(frame, scoring.Entrants(settings.own_methods()), settings)


def scored(labelled, **options):
    return {name: measure.scores for name, measure in score_frame(labelled, **options)[0].measures.items()}


def summarise(frames):
    summary = Summary()
    for frame in frames:
        summary.add(frame)
    return summary


def test_names_are_taken_in_any_spelling_and_once():
    words = ["DPCP-PSGM", "psgm", "10×RANSAC", "1xransac", "2.50x-ransac", "Patchwork++", "peers"]
    assert names.parse(words) == ("psgm", "10xransac", "ransac", "2.5xransac", *peers.GROUND_PEERS)


@pytest.mark.parametrize("words", [[], ["0xransac"], ["-1xransac"], ["xransac"], ["lasso"]])
def test_an_unknown_method_is_refused(words):
    with pytest.raises(SettingsError, match="method"):
        names.parse(words)


def test_baselines_get_their_multiple_of_psgms_passes(street):
    rows = scored(street, methods="3xransac,0.5xransac,ransac,l21,reaper,psgm", seeds=2)
    passes = rows["psgm"]["passes"]
    assert rows["ransac"]["passes"] == passes
    assert rows["3xransac"]["passes"] == 3 * passes
    assert rows["0.5xransac"]["passes"] == math.ceil(passes / 2)
    assert max(rows["l21"]["passes"], rows["reaper"]["passes"]) <= passes


def test_the_papers_budget_is_a_multiple_of_psgms_time(street):
    contest = methods.Contest(street.scan, Mounting(), EvalSettings(budget="seconds"))
    assert contest.budget(10).seconds == 10 * contest.psgm[1].seconds
    assert contest.fit("ransac", contest.budget(2))[1].stop == "seconds"


def test_ransac_is_averaged_over_seeds_and_repeats_exactly(street):
    first, again = (scored(street, methods="0.1xransac", seeds=4)["0.1xransac"] for _ in range(2))
    runs = methods.Contest(street.scan, Mounting(), EvalSettings(seeds=4)).answers("0.1xransac")
    f1s = [metrics.f1_score(*masks(street.classes, run.ground)) for run in runs]
    assert (first["f1"], first["f1_sd"]) == pytest.approx((np.mean(f1s), np.std(f1s, ddof=1)))
    assert first["f1_sd"] > 0
    np.testing.assert_equal(first | {"seconds": 0}, again | {"seconds": 0})


def masks(classes, ground):
    kept = classes != 70
    return np.isin(classes, [40, 48, 60, 72])[kept], ground[kept]


def test_evals_psgm_is_detects(street):
    answer = methods.Contest(street.scan, Mounting(), EvalSettings()).answer("psgm")
    result = roadplane.detect(street.scan, method="psgm")
    assert np.mean(answer.ground == result.ground) > 0.999


def test_the_road_score_and_three_classes_are_scored_against_the_labels(street):
    rng = np.random.default_rng(0)
    road = np.isin(street.classes, [40, 60])
    score = (0.3 * road + 0.7 * rng.random(len(road))).astype(np.float32)
    labels = np.where(np.isin(street.classes, [40, 48, 60, 72]), 2 - (score > 0.5), 0).astype(np.uint8)
    frame, _ = score_frame(street, methods="dpcp")
    frame.measures["dpcp"] = Truth(street.scan.points, street.classes).measure(
        Answer(labels, road_score=score)
    )
    values = frame.measures["dpcp"].scores
    assert values["road_auc"] == pytest.approx(metrics.roc_auc_score(road, score))
    assert values["road_f1"] == pytest.approx(metrics.f1_score(road, labels == 1))
    kinds = np.where(road, 1, 2 * (labels > 0))
    expected = 100 * metrics.confusion_matrix(kinds, labels, labels=[1, 2, 0], normalize="true")
    table = report.three_classes(summarise([frame]))
    np.testing.assert_allclose(
        [[float(cell) for cell in row[1:]] for row in table.rows], expected, atol=0.051
    )


def test_the_breakdowns_count_each_class_and_range(street):
    frame, detail = score_frame(street, methods="psgm")
    ground, summary = detail.answers["psgm"].ground, summarise([frame, frame])
    classes, ranges = report.by_class(summary), report.by_range(summary, "ground")
    assert (
        classes.rows[0][classes.header.index("pavement")]
        == f"{100 * ground[street.classes == 48].mean():.1f}"
    )
    band = abs(np.linalg.norm(street.scan.points, axis=1) - 15) < 5
    expected = metrics.f1_score(*masks(street.classes[band], ground[band]))
    assert ranges.rows[0][ranges.header.index("10-20 m")] == f"{100 * expected:.1f}"


def test_a_refusal_scores_0_and_stays_in_the_mean(street, monkeypatch):
    good, _ = score_frame(street, methods="dpcp")

    def refuse(*_):
        raise NoGroundError("no ground here")

    monkeypatch.setattr(methods, "detect", refuse)
    summary = summarise([good, score_frame(street, methods="dpcp")[0]])
    for name in (
        "auc",
        "height_auc",
        "f1",
        "precision",
        "iou",
        "best_f1",
        "strict_f1",
        "road_f1",
        "road_auc",
    ):
        assert summary.methods["dpcp"].mean(name) == pytest.approx(good.measures["dpcp"].scores[name] / 2)
    assert "refused 1 of 2" in report.ground(summary).note


@pytest.mark.parametrize("points", [np.zeros((500, 3)), np.ones((2, 3)), np.full((500, 3), np.nan)])
def test_every_method_refuses_a_scan_without_usable_points(points):
    labelled = LabelledScan("bad", Scan(points), np.resize(np.uint16([40, 50]), len(points)))
    frame, _ = score_frame(labelled, methods="dpcp,psgm,l21,ransac,peers")
    assert all(row["refusal"] and row["f1"] == 0 for row in frame.rows())


def test_invalid_and_stray_points_disturb_no_peer_and_they_print_nothing(street, capfd):
    junk = np.float32([[np.nan] * 3, [np.inf, 0, 0], [0, 0, 0], [1e6, -1e6, 0]])
    dirty = LabelledScan(
        "dirty", Scan(np.vstack([junk, street.scan.points])), np.r_[np.zeros(4, np.uint16), street.classes]
    )
    assert all(row["f1"] > 0.8 for row in scored(dirty, methods="peers").values())
    assert capfd.readouterr().out == ""


@pytest.mark.parametrize(("unit", "scale", "shift"), [("mm", 1000, 0), ("m", 1, [5e5, 4e6, 300])])
def test_other_units_and_map_coordinates_score_alike(street, unit, scale, shift):
    moved = replace(street, scan=Scan(street.scan.points.astype(float) * scale + shift, street.scan.fields))
    before, after = scored(street, methods="dpcp")["dpcp"], scored(moved, methods="dpcp", unit=unit)["dpcp"]
    for name in ("f1", "auc", "plane_gap"):
        assert after[name] == pytest.approx(before[name], abs=0.02)


def test_a_vehicles_frame_scores_as_the_sensors_own(street):
    moved = replace(street, scan=Scan(street.scan.points + np.array([0, 1, 2.0]), street.scan.fields))
    before = scored(street, methods="patchworkpp,psgm")
    after = scored(moved, mounting=Mounting(position=(0, 1, 2.0)), methods="patchworkpp,psgm")
    assert after["patchworkpp"]["f1"] == pytest.approx(before["patchworkpp"]["f1"], abs=0.002)
    assert after["psgm"]["height_error"] == pytest.approx(before["psgm"]["height_error"], abs=0.002)


@pytest.mark.parametrize("place", [(0, 0, 0), (40, -25, 3), (5e5, 4e6, 300)])
@pytest.mark.parametrize("stated", [False, True])
def test_ranges_count_from_where_detect_finds_the_sensor(street, place, stated):
    pose = np.eye(4)
    pose[:3, 3] = place
    scan = Scan(street.scan.points + np.array(place, float), viewpoint=pose if stated else None)
    frame = Frame("one", "street", "", lambda: (scan, street.classes))
    mounting = scoring.prepare(frame, {}, EvalSettings())[2].mounting
    assert mounting.is_sensor == (roadplane.detect(scan).sensor is not None) == (stated or not any(place))
    assert math.dist(mounting.position, place) < (1e-6 if mounting.is_sensor else 3)


def test_a_missing_peer_names_the_extra(monkeypatch, tmp_path):
    monkeypatch.setitem(sys.modules, "linefit", None)
    with pytest.raises(RoadplaneError, match=r"roadplane\[peers\]"):
        evaluate("street", "linefit", output=tmp_path)


def test_nothing_of_a_frame_is_kept_once_it_is_scored(tmp_path):
    small, held = simulate(sensor=Sensor(beams=8, columns=200, reach=20.0)), []

    def read():
        if len(held) in (10, 29):
            gc.collect()
        held.append(tracemalloc.get_traced_memory()[0])
        return Scan(small.scan.points.copy()), small.classes.copy()

    many = Selection("many", [Frame(str(number), "many", "simulated", read) for number in range(30)])
    plan = Plan(EvalSettings(jobs=1), many, ("psgm",), {}, {})
    tracemalloc.start()
    try:
        run_folder.write_rows(tmp_path, {"labels": ""}, plan.scored(), plan.new_summary())
    finally:
        tracemalloc.stop()
    assert held[29] - held[10] < 19 * 2900  # one frame's two curves alone are 2,912 bytes
