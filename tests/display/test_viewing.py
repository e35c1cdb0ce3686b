"""Which scans and labels `roadplane view` picks. No window is needed for that."""

import shutil
from dataclasses import replace

import numpy as np
import pytest
from click.testing import CliRunner

import roadplane
from roadplane import formats
from roadplane.batch import viewing
from roadplane.batch.settings import RunSettings
from roadplane.cli import main

NARROW = {"method": "ransac", "threshold": 0.04}


@pytest.fixture
def scans(street, tmp_path, monkeypatch):
    """A drive of three scans, each of its own length."""
    monkeypatch.chdir(tmp_path)
    (tmp_path / "drive").mkdir()
    values = np.c_[street.scan.points, street.scan.fields["intensity"]]
    scans = [values[number::3][: 9000 - number] for number in range(3)]
    for name, scan in zip(("scan1", "scan2", "scan10"), scans, strict=True):
        scan.tofile(f"drive/{name}.bin")
    return scans


def save(*arguments, narrow=True):
    flags = [f"--{name}={value}" for name, value in NARROW.items()] if narrow else []
    run = CliRunner().invoke(main, ["detect", "-o", "out", "--jobs", "1", *flags, *arguments])
    assert run.exit_code == 0, run.output


def shown(path, afresh=False, **flags):
    settings = RunSettings(**flags)
    return [viewing.load(source, settings, afresh) for source in viewing.find([path], settings)]


def assert_shows(frames, scans, **settings):
    assert len(frames) == len(scans)
    for frame, scan in zip(frames, scans, strict=True):
        expected = roadplane.detect(scan, **settings)
        assert np.allclose(frame.points, scan[:, :3], atol=0.001)
        assert np.array_equal(frame.result.labels, expected.labels)
        assert frame.result.plane.coefficients == pytest.approx(expected.plane.coefficients)


def test_raw_scans_are_detected_in_order(scans, tmp_path):
    assert_shows(shown(tmp_path / "drive"), scans)
    assert_shows(shown(tmp_path / "drive", frames="1:"), scans[1:])


@pytest.mark.parametrize("kinds", ["ply", "pcd", "npy", "laz", "ply,pcd,ground,nonground,label"])
def test_a_run_shows_each_scan_once_as_it_was_saved(scans, tmp_path, kinds):
    save("drive", "--save", kinds)
    shutil.rmtree("drive")
    assert_shows(shown(tmp_path / "out"), scans, **NARROW)


def test_a_saved_scan_has_its_objects_again_unless_its_ground_was_edited(scans, tmp_path):
    save("drive/scan1.bin", narrow=False)
    (frame,) = shown(tmp_path / "out")
    assert np.array_equal(frame.result.objects.boxes, roadplane.detect(scans[0]).objects.boxes)
    cloud = formats.read("out/scan1.ply")
    edited = np.where(cloud.points[:, 0] > 5, np.uint8(0), cloud.fields["label"])
    formats.write(tmp_path / "out/scan1.ply", replace(cloud, fields=cloud.fields | {"label": edited}))
    (frame,) = shown(tmp_path / "out")
    assert np.array_equal(frame.result.labels, edited) and not hasattr(frame.result, "objects")


def test_a_run_that_saved_no_cloud_is_redone_with_its_own_settings(scans, tmp_path):
    save("drive", "--save", "label")
    assert_shows(shown(tmp_path / "out", step=2), scans[::2], **NARROW)


def test_a_cloud_left_from_other_settings_is_passed_over(scans, tmp_path):
    save("drive")
    save("drive", "--save", "label", narrow=False)
    assert_shows(shown(tmp_path / "out"), scans)


def test_a_run_of_several_drives_shows_them_all(scans, tmp_path):
    shutil.copytree("drive", "second")
    save("drive", "second")
    assert_shows(shown(tmp_path / "out"), scans * 2, **NARROW)


def test_one_output_keeps_its_labels_unless_settings_are_given(scans, tmp_path):
    save("drive/scan1.bin")
    cloud = tmp_path / "out/scan1.ply"
    assert_shows(shown(cloud), scans[:1], **NARROW)
    assert_shows(shown(cloud, afresh=True, method="psgm"), scans[:1], method="psgm")
    (tmp_path / "out/scan1.json").unlink()
    assert np.array_equal(shown(cloud)[0].result.labels, roadplane.detect(scans[0], **NARROW).labels)


@pytest.mark.parametrize(("old", "new"), [('"plane"', '"x"'), ('"settings"', '"x"'), ("{", "")])
def test_a_damaged_record_does_not_hide_its_cloud(scans, tmp_path, old, new):
    save("drive/scan1.bin")
    file = tmp_path / "out/scan1.json"
    file.write_text(file.read_text().replace(old, new))
    (frame,) = shown(tmp_path / "out/scan1.ply")
    assert np.array_equal(frame.result.labels, roadplane.detect(scans[0], **NARROW).labels)


def test_another_tools_labels_are_not_taken_for_a_result(scans, tmp_path):
    fields = {
        "label": np.full(len(scans[0]), 40, np.uint8),
        "height": scans[0][:, 2],
        "intensity": scans[0][:, 3],
    }
    formats.write("theirs.ply", roadplane.Scan(scans[0][:, :3], fields))
    assert_shows(shown(tmp_path / "theirs.ply"), scans[:1])


@pytest.mark.parametrize("kind", ["ply", "laz"])
def test_a_saved_cloud_keeps_its_scores_and_its_sensor_with_or_without_its_record(scans, tmp_path, kind):
    save("drive/scan1.bin", "--save", kind, narrow=False)
    for _ in range(2):
        (frame,) = shown(tmp_path / f"out/scan1.{kind}")
        assert np.allclose(frame.result.road_score, roadplane.detect(scans[0]).road_score)
        assert np.array_equal(frame.result.sensor, (0, 0, 0))
        (tmp_path / "out/scan1.json").unlink(missing_ok=True)


def test_a_result_keeps_its_unit(scans, tmp_path):
    (scans[0] * np.float32([1000, 1000, 1000, 1])).tofile("millimetres.bin")
    save("millimetres.bin", "--unit", "mm")
    assert [frame.unit for frame in shown(tmp_path / "out/millimetres.ply")] == ["mm"]


def test_a_scan_with_no_ground_is_named(scans, tmp_path):
    scans[0][:2].tofile("two.bin")
    with pytest.raises(roadplane.RoadplaneError, match=r"two\.bin: "):
        shown(tmp_path / "two.bin")


def test_a_range_past_a_runs_end_is_refused(scans, tmp_path):
    save("drive")
    with pytest.raises(roadplane.RoadplaneError, match="frames 7:"):
        shown(tmp_path / "out", frames="7:")
