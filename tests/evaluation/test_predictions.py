"""Scoring other people's methods, from their files or as functions."""

import json
import shutil

import numpy as np
import pytest
from click.testing import CliRunner
from sklearn import metrics

import roadplane
from roadplane import NoGroundError, RoadplaneError, formats, subspace
from roadplane.batch import viewing
from roadplane.batch.settings import RunSettings
from roadplane.cli import main
from roadplane.datasets import nuscenes
from roadplane.evaluation import evaluate, predictions

pytestmark = pytest.mark.usefixtures("no_plots")
GROUND = [40, 44, 48, 49, 60, 72]
PERFECT = ("precision", "recall", "f1", "iou", "strict_f1", "road_precision", "road_f1", "road_iou")


def submit(folder, frames, layout="sequences/{}/predictions/{}.label"):
    for name, values in frames.items():
        path = folder / layout.format(*name.split("/"))
        path.parent.mkdir(parents=True, exist_ok=True)
        np.save(path, values) if path.suffix == ".npy" else values.astype("<u4").tofile(path)
    return folder


def our_labels(classes):
    return np.where(np.isin(classes, [40, 60]), 1, 2 * np.isin(classes, GROUND))


@pytest.mark.parametrize(
    ("layout", "scheme"),
    [
        ("sequences/{}/predictions/{}.label", lambda classes: classes.astype("<u4") | 7 << 16),
        ("dataset/sequences/{}/labels/{}.LABEL", lambda classes: classes),
        ("{}/{}.label", our_labels),
        ("{}/{}.npy", lambda classes: our_labels(classes).astype(float)[:, None]),
        ("{}/{}.npy", lambda classes: classes),
    ],
)
def test_true_labels_score_100_in_every_layout_and_scheme(tmp_path, dataset, options, layout, scheme):
    folder = submit(tmp_path / "Mine", {name: scheme(classes) for name, classes in dataset.items()}, layout)
    means = evaluate("semantickitti", "none", predictions=folder, **options).means["Mine"]
    assert [means[name] for name in PERFECT] == [1] * len(PERFECT)
    assert (means["lost_road_users"], means["road_lost"], means["frames"]) == (0, 0, 4)


def test_sequences_are_averaged_over_frames_and_then_alike(tmp_path, dataset, options):
    rng = np.random.default_rng(0)
    masks = {
        name: np.isin(classes, GROUND) ^ (rng.random(len(classes)) < flipped)
        for (name, classes), flipped in zip(dataset.items(), (0.01, 0.05, 0.1, 0.4), strict=True)
    }
    run = evaluate(["00", "4", "00"], "none", predictions=submit(tmp_path / "mine", masks), **options)
    ious = [metrics.jaccard_score(np.isin(c, GROUND)[c != 70], masks[n][c != 70]) for n, c in dataset.items()]
    document, by_sequence = json.loads(run.json.read_text()), [np.mean(ious[:3]), ious[3]]
    assert [row["iou"] for row in document["rows"]] == pytest.approx(ious)
    assert [row["iou"] for row in document["sequences"]] == pytest.approx(by_sequence)
    assert document["means"][0]["iou"] == pytest.approx(np.mean(ious))
    assert document["means_over_sequences"][0]["iou"] == pytest.approx(np.mean(by_sequence))
    (table,) = (table for table in run.tables if table.title.startswith("By sequence"))
    assert table.rows[-1][table.header.index("IoU")] == f"{100 * np.mean(by_sequence):.1f}"


def test_what_detect_saves_scores_as_the_detector_does(tmp_path, dataset, options):
    flags = ["--save", "label", "--jobs", "1", "-o", str(tmp_path / "dpcp")]
    assert CliRunner().invoke(main, ["detect", str(tmp_path / "data"), *flags]).exit_code == 0
    means = evaluate("semantickitti", predictions=tmp_path / "dpcp", **options).means
    assert list(means) == ["dpcp", "dpcp (predictions)"]
    assert [means["dpcp"][name] for name in PERFECT] == [means["dpcp (predictions)"][n] for n in PERFECT]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (None, "no file"),
        (lambda classes: classes[:-1].astype("<u4").tobytes(), "but the scan has"),
        (lambda classes: b"abc", "cut short"),
        (lambda classes: np.full(len(classes), 9, "<u4").tobytes(), "9 is no SemanticKITTI class"),
    ],
)
def test_one_bad_file_is_reported_and_costs_only_its_own_score(tmp_path, dataset, options, content, cause):
    folder = submit(tmp_path / "mine", dataset)
    bad = folder / "sequences/00/predictions/000000.label"
    bad.write_bytes(content(dataset["00/000000"])) if content else bad.unlink()
    run = evaluate("semantickitti", predictions=folder, **options)
    (failure,) = run.failures
    assert (failure.frame, failure.method, cause in failure.error) == ("00/000000", "mine", True)
    assert (run.means["dpcp"]["frames"], run.means["mine"]["frames"], run.means["mine"]["f1"]) == (4, 3, 1)
    assert "mine has scores for 3 of 4 frames" in run.text()
    assert r"\textbf{100.0}" not in run.tables[1].latex("")


@pytest.mark.parametrize("layout", ["sequences/00/predictions/{1}.label", "00/{1}.label", "{1}.label"])
def test_a_file_is_never_taken_for_another_sequences(tmp_path, dataset, options, layout):
    folder = submit(tmp_path / "mine", {"00/000000": dataset["00/000000"]}, layout)
    assert evaluate("00", "none", predictions=folder, **options).means["mine"]["f1"] == 1
    with pytest.raises(RoadplaneError, match="no predictions for these frames"):
        evaluate("04" if "00" in layout else "00,04", "none", predictions=folder, **options)


def test_predictions_among_the_true_labels_are_the_ones_scored(tmp_path, dataset, options):
    submit(tmp_path / "data", {name: np.ones(len(classes)) for name, classes in dataset.items()})
    (tmp_path / "data/sequences/00/predictions/000001.label").unlink()
    run = evaluate("semantickitti", "none", predictions=tmp_path / "data", **options)
    assert run.means["data"]["precision"] < 0.9
    assert [failure.frame for failure in run.failures] == ["00/000001"]


def test_own_folders_with_like_names_are_matched_by_folder(tmp_path, dataset, options):
    for old, new in (("00", "monday"), ("04", "friday")):
        shutil.copytree(tmp_path / "data/sequences" / old, tmp_path / "drives" / new)
        shutil.copytree(tmp_path / "drives" / new / "labels", tmp_path / "mine" / new)
    for sequence in (tmp_path / "drives", [tmp_path / "drives/monday", tmp_path / "drives/friday"]):
        run = evaluate(sequence, "none", predictions=tmp_path / "mine", **options)
        assert (run.means["mine"]["f1"], run.means["mine"]["frames"]) == (1, 4)
        assert {row["sequence"] for row in json.loads(run.json.read_text())["rows"]} == {"monday", "friday"}


def test_nuscenes_predictions_may_have_its_own_classes_or_its_challenges(tmp_path):
    path = tmp_path / f"token{nuscenes.LABEL_SUFFIX}"
    for numbers in ([24, 25, 26, 27, 17, 30], [11, 12, 13, 14, 4, 16]):
        np.uint8(numbers).tofile(path)
        assert predictions.read((str(path),), 6)["labels"].tolist() == [1, 2, 2, 2, 0, 0]


def test_a_function_is_a_method_and_cannot_spoil_the_scan_for_the_next(dataset, options):
    def vandal(scan):
        low = scan.points[:, 2] < -1.5
        scan.points[:] = 0
        return low

    def refuses(scan):
        raise NoGroundError

    methods = [
        vandal,
        refuses,
        {"Again": roadplane.detect, "Scores": lambda scan: -np.ones(len(scan.points))},
        "dpcp",
    ]
    run = evaluate("semantickitti", methods, **options)
    assert 0.8 < run.means["vandal"]["f1"] < 1
    assert (run.means["refuses"]["f1"], run.means["refuses"]["refusals"]) == (0, 4)
    assert all(run.means["Again"][name] == run.means["dpcp"][name] for name in ("f1", "auc", "road_auc"))
    assert "Scores has no scores (00/000000: what it returned: must hold whole numbers" in run.heading


def test_obstacles_are_scored_for_every_method_that_can_be_run(tmp_path, dataset, options):
    methods = {
        "blind": lambda scan: np.ones(len(scan.points)),
        "timid": lambda scan: np.zeros(len(scan.points)),
    }
    run = evaluate("00", methods, obstacles=2, predictions=submit(tmp_path / "mine", dataset), **options)
    (table,) = (table for table in run.tables if table.title == "Low obstacles found, %")
    person = table.header.index("Lying person")
    assert [[row[0], row[person], row[-1]] for row in table.rows] == [
        ["blind", "0.0", "0.00"],
        ["timid", "100.0", "100.00"],
    ]
    counts = [row for row in json.loads(run.json.read_text())["obstacles"] if row["method"] == "timid"]
    assert sum(row["found"] for row in counts) == sum(row["things"] for row in counts) > 10


def as_the_paper_does(scan):
    """PSGM's plane and residuals, as a researcher would get them outside `eval`."""
    rows = np.column_stack([scan.points, np.ones(len(scan.points), np.float32)])
    rows /= np.linalg.norm(rows, axis=1, keepdims=True)
    normal = subspace.fit(rows).normals.ravel()
    return normal, rows @ normal


def scans_of(dataset, options):
    paths = {
        name: options["data"] / "sequences/{}/velodyne/{}.bin".format(*name.split("/")) for name in dataset
    }
    return {name: roadplane.read(path) for name, path in paths.items()}


def rows_of(run, method):
    return [row for row in json.loads(run.json.read_text())["rows"] if row["method"] == method]


def test_residuals_give_psgms_own_auc_and_no_scores_of_labels(tmp_path, dataset, options, monkeypatch):
    monkeypatch.undo()  # with the curves
    residuals = {name: as_the_paper_does(scan)[1] for name, scan in scans_of(dataset, options).items()}
    folder = submit(tmp_path / "mine", residuals, "{}/{}.npy")
    methods = ["psgm", {"function": lambda scan: as_the_paper_does(scan)[1]}]
    run = evaluate("semantickitti", methods, predictions=folder, obstacles=1, **options | {"pictures": 1})
    known = {name: classes != 70 for name, classes in dataset.items()}
    aucs = [
        metrics.roc_auc_score(np.isin(dataset[n], GROUND)[k], -abs(residuals[n][k])) for n, k in known.items()
    ]
    for method in ("mine", "function", "psgm"):
        assert [row["auc"] for row in rows_of(run, method)] == pytest.approx(aucs, abs=0.001)
    assert {row["f1"] for row in rows_of(run, "mine")} == {None}
    assert "mine" in (run.folder / "roc.csv").read_text()
    assert "mine" in [row[0] for row in run.tables[0].rows]

    submit(folder, dataset, "{}/{}.label")
    means = evaluate("semantickitti", "none", predictions=folder, **options).means["mine"]
    assert (means["f1"], means["auc"]) == (1, pytest.approx(np.mean(aucs), abs=0.001))


PLANE_FILES = {
    "npy": lambda path, plane: np.save(path, plane[:, None]),
    "txt": lambda path, plane: np.savetxt(path, -7 * plane, header="a b c d"),
    "TXT": lambda path, plane: path.write_text("\ufeff" + ", ".join(map(str, plane.tolist())) + "\r\n"),
    "json": lambda path, plane: path.write_text(json.dumps({"plane": plane.tolist()})),
}


@pytest.mark.parametrize("suffix", PLANE_FILES)
def test_a_plane_gets_every_score_that_psgms_does(tmp_path, dataset, options, suffix):
    for name, scan in scans_of(dataset, options).items():
        (path := tmp_path / "mine" / f"{name}.{suffix}").parent.mkdir(parents=True, exist_ok=True)
        PLANE_FILES[suffix](path, as_the_paper_does(scan)[0])
    means = evaluate("semantickitti", "psgm", predictions=tmp_path / "mine", **options).means
    for score in ("auc", "f1", "best_f1", "plane_gap", "angle_error", "height_error"):
        assert means["mine"][score] == pytest.approx(means["psgm"][score], abs=0.001)


def test_a_plane_is_in_the_scans_own_frame_and_unit(tmp_path, small_scans, options):
    scan, place = small_scans[0].scan, np.array([4e5, 5e6, 100])
    for folder, points, unit in (("near", scan.points, None), ("far", (scan.points + place) / 0.3048, "ft")):
        formats.write(tmp_path / folder / "a.ply", roadplane.Scan(points, unit=unit))
        small_scans[0].classes.astype("<u4").tofile(tmp_path / folder / "a.label")
        (tmp_path / f"{folder}-plane").mkdir()
        np.savetxt(tmp_path / f"{folder}-plane/a.txt", [0, 0, 1, (1.73 - 100) / 0.3048 if unit else 1.73])
    near, far = (
        evaluate(tmp_path / name, "none", predictions=tmp_path / f"{name}-plane", **options).means[
            f"{name}-plane"
        ]
        for name in ("near", "far")
    )
    assert far["f1"] == pytest.approx(near["f1"], abs=0.001)
    assert near["f1"] > 0.7


@pytest.mark.parametrize(
    ("content", "cause"),
    [("# Matrix\nWIDTH 4\nHEIGHT 1\n0 -1 0 1.65\n", "in the scan's frame"), ("0 0 0 1", "is no plane")],
)
def test_a_bad_plane_is_named(tmp_path, dataset, options, content, cause):
    (tmp_path / "mine/04").mkdir(parents=True)
    (tmp_path / "mine/04/000000.txt").write_text(content)
    assert cause in evaluate("04", predictions=tmp_path / "mine", **options).failures[0].error


def test_a_chance_of_ground_is_not_passed_off_as_a_residual(tmp_path, dataset, options):
    chances = {name: 0.1 + 0.8 * np.isin(classes, GROUND) for name, classes in dataset.items()}
    run = evaluate("04", "none", predictions=submit(tmp_path / "mine", chances, "{}/{}.npy"), **options)
    assert "mine ranks the points worse than chance" in run.heading


def detect(*arguments):
    assert CliRunner().invoke(main, ["detect", "-j1", *map(str, arguments)]).exit_code == 0


def test_our_labels_are_never_the_truth(tmp_path, dataset, options):
    home = options["data"] / "sequences/04"
    true_f1 = evaluate(home, "dpcp", **options).means["dpcp"]["f1"]
    detect(home / "velodyne", "--save", "label", "-o", home / "velodyne")
    assert evaluate(home, "dpcp", **options).means["dpcp"]["f1"] == true_f1 < 1

    shutil.copy(home / "velodyne/000000.label", home / "labels")  # away from its record
    with pytest.raises(RoadplaneError, match="own result"):
        evaluate("04", "dpcp", **options)
    detect(home / "velodyne", "--save", "label", "--no-road", "--force", "-o", home / "labels")
    with pytest.raises(RoadplaneError, match="own result"):
        evaluate("04", "psgm", **options)
    dataset["04/000000"].astype("<u4").tofile(home / "labels/000000.label")  # corrected
    assert evaluate("04", "dpcp", **options).means["dpcp"]["f1"] == true_f1


@pytest.mark.parametrize("flags", [[], ["--road-class"]])
def test_nor_are_our_classes(tmp_path, dataset, options, flags):
    detect(options["data"] / "sequences/04/velodyne", "--save", "laz", "-o", tmp_path / "ours", *flags)
    shutil.copy(tmp_path / "ours/000000.laz", tmp_path / "moved.laz")
    for path in (tmp_path / "ours", tmp_path / "moved.laz"):
        with pytest.raises(RoadplaneError, match="own result"):
            evaluate(path, "dpcp", **options)


@pytest.mark.parametrize("is_marked", [True, False])
def test_view_shows_each_methods_stored_labels(tmp_path, dataset, options, is_marked):
    run = evaluate("04", ["pca", {"high": lambda scan: scan.points[:, 2] > 0}], **options | {"pictures": 1})
    scan = scans_of(dataset, options)["04/000000"]
    by_pca = roadplane.detect(scan, method="pca")
    for method, ground in (("pca", by_pca.ground), ("high", scan.points[:, 2] > 0)):
        (path,) = run.folder.glob(f"frames/*/{method}.ply")
        if is_marked:
            path = path.rename(tmp_path / path.name)
        else:  # as 0.2.0 wrote them
            fields = {name: values for name, values in formats.read(path).fields.items() if name != "height"}
            formats.write(path, roadplane.Scan(scan.points, fields))
        (source,) = viewing.find([path], RunSettings())
        shown = viewing.load(source, RunSettings(), afresh=False).result
        assert (shown.ground == ground).all()
        if is_marked and method == "pca":
            assert abs(shown.plane.normal @ by_pca.plane.normal) == pytest.approx(1, abs=1e-6)
