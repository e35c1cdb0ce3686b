"""The published figures, and the model-labelled masks that they are reproduced on."""

import runpy
from pathlib import Path

import numpy as np
import pykitti
import pytest

import roadplane
from roadplane.datasets import paper_frames, semantickitti
from roadplane.evaluation import published, scores
from roadplane.evaluation.plan import Plan
from roadplane.evaluation.settings import EvalSettings

SCRIPTS = Path(__file__).parents[2] / "scripts"


def run(data, sequence, methods):
    return Plan.of(EvalSettings(sequence, str(data), methods=methods, jobs=1)).summarise()


@pytest.fixture(scope="module")
def paper(data):
    return run(data, "paper", "dpcp,psgm")


@pytest.mark.parametrize("frame", published.FRAMES)
def test_psgm_matches_the_paper_with_its_failures_and_the_default_has_none(paper, frame):
    measures = paper.listed[frame].measures
    assert measures["psgm"].scores["auc"] == pytest.approx(published.AUC["psgm"][frame], abs=0.035)
    assert measures["dpcp"].scores["auc"] >= 0.975
    assert paper.listed[frame].outliers == pytest.approx(published.OUTLIERS[frame], abs=0.045)


def test_psgm_on_the_authors_own_annotations(data):
    listed = run(data, "annotations", "psgm").listed
    aucs = {frame: one.measures["psgm"].scores["auc"] for frame, one in listed.items()}
    assert aucs == pytest.approx({"29_071_0221": 0.795, "29_071_0328": 0.932}, abs=0.02)


def test_the_peers_score_as_their_authors_run_them(data):
    names = ("f1", "strict_f1", "lost_road_users", "road_f1")
    methods = run(data, "semantickitti", "patchworkpp,linefit").methods
    measured = {method: [100 * totals.mean(name) for name in names] for method, totals in methods.items()}
    assert measured["patchworkpp"] == pytest.approx([97.6, 95.5, 4.4, 66.3], abs=0.2)
    assert measured["linefit"] == pytest.approx([97.2, 95.1, 5.8, 66.2], abs=0.2)


def test_the_peers_on_nuscenes(data):
    methods = run(data, "nuscenes", "patchworkpp,linefit,open3d").methods
    assert 100 * methods["patchworkpp"].mean("f1") == pytest.approx(93.9, abs=0.2)
    assert 100 * methods["linefit"].mean("f1") == pytest.approx(91.8, abs=0.2)
    # Open3D's answer depends on the number of cores, and on how its threads happen to run.
    assert 100 * methods["open3d"].mean("f1") == pytest.approx(87.1, abs=1)


def test_the_peers_on_streets_are_told_each_places_mounting(data):
    summary = run(data, "streets", "patchworkpp")
    assert 100 * summary.over_sequences("patchworkpp", "f1") == pytest.approx(93.2, abs=0.2)
    assert set(summary.sequences) - set(summary.averaged) == {"wads_seq36"}
    assert summary.sequences["wads_seq36"]["patchworkpp"].mean("road_f1") > 0


def test_the_script_makes_the_masks_that_ship(data):
    vote = runpy.run_path(str(SCRIPTS / "make_vote_labels.py"))["vote"]
    labelled = paper_frames.load(data, "city-5")["5/153"]
    # On several threads the cloth moves a handful of points.
    assert np.mean(vote(labelled.scan) == scores.GROUND_TASK.truth(labelled.classes)) > 0.999


def test_pykittis_scans_go_straight_into_detect(data):
    drive = pykitti.odometry(data / "semantickitti", "04")
    for scan, labelled in zip(drive.velo, semantickitti.load(data, "04"), strict=True):
        result = roadplane.detect(scan)
        assert scores.ground_f1(labelled.classes, result.ground) > 0.85
        assert result.sensor_height == pytest.approx(1.73, abs=0.1)
        np.testing.assert_array_equal(result.labels, roadplane.detect(labelled.scan).labels)
