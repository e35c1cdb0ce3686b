import json

import detector_trials as trials
import numpy as np
import pytest

from roadplane import Result
from roadplane.datasets.classes import CAR, CARRIAGEWAY
from roadplane.datasets.labelled import KITTI, PANDASET, LabelledScan
from roadplane.errors import NoGroundError
from roadplane.evaluation import evaluate, obstacles
from roadplane.scan import Scan


def road_z(points, slope):
    return slope * points[:, 0] - 1.8


def open_road(mounting=KITTI, slope=0.0):
    """A 64-beam scan of a plane, which is 1.8 m below the origin."""
    down, around = np.meshgrid(np.radians(np.linspace(3, 25, 64)), np.linspace(0, 2 * np.pi, 1500))
    rays = np.stack([np.cos(around), np.sin(around), -np.tan(down)], axis=-1).reshape(-1, 3)
    sensor = np.array([mounting.position])
    reach = (road_z(sensor, slope) - sensor[:, 2]) / (rays[:, 2] - slope * rays[:, 0])
    points = (sensor + reach[:, None] * rays)[reach > 0]
    return LabelledScan("plane", Scan(points), np.full(len(points), CARRIAGEWAY, np.uint16))


@pytest.mark.parametrize(("mounting", "slope"), [(KITTI, 0.0), (KITTI, 0.04), (PANDASET, -0.03)])
def test_points_move_along_their_rays_onto_a_thing_of_the_stated_size(mounting, slope):
    labelled = open_road(mounting, slope)
    changed = list(obstacles.place(labelled, mounting))
    assert [one.things[0].kind for one in changed] == list(obstacles.KINDS)
    for one in changed:
        moved = np.flatnonzero((one.scan.points != labelled.scan.points).any(axis=1))
        assert sorted(np.concatenate([thing.rows for thing in one.things])) == list(moved)
        before, after = (scan.points[moved] - mounting.position for scan in (labelled.scan, one.scan))
        assert np.abs(np.cross(before, after)).max() < 1e-6
        for thing in one.things:
            kind, points = obstacles.KINDS[thing.kind], one.scan.points[thing.rows]
            heights = (points[:, 2] - road_z(points, slope)) * np.sign(kind.height)
            assert -0.04 < heights.min() < heights.max() < abs(kind.height) + 0.04
            about = (points - mounting.position) @ mounting.axes.T
            assert (np.ptp(about[:, :2], axis=0) < np.array([kind.length, kind.width]) + 0.15).all()
            assert abs(np.hypot(*about[:, :2].T).mean() - thing.range) < 0.15 * thing.range + 1


def test_a_narrow_band_finds_everything_and_a_wide_one_nothing():
    labelled = open_road()
    changed = list(obstacles.place(labelled))
    narrow = trials.low_obstacles(lambda scan: np.abs(scan.points[:, 2] + 1.8) < 0.07, changed, [labelled])
    wide = trials.low_obstacles(lambda scan: np.abs(scan.points[:, 2] + 1.8) < 0.3, changed, [labelled])
    assert [narrow.found(kind) for kind in obstacles.KINDS] == [1] * 5
    assert [wide.found(kind) for kind in obstacles.KINDS] == [0] * 5
    assert narrow.road_lost == 0
    assert trials.low_obstacles(
        lambda scan: scan.points[:, 1] > 0, [], [labelled]
    ).road_lost == pytest.approx(0.5, abs=0.01)


def test_things_lie_on_open_road_only_and_repeat_with_their_seed():
    labelled = open_road()
    labelled.classes[labelled.scan.points[:, 1] > 0] = CAR
    first, again, other = (next(obstacles.place(labelled, seed=seed)) for seed in (0, 0, 1))
    assert all((labelled.classes[thing.rows] == CARRIAGEWAY).all() for thing in first.things)
    assert np.array_equal(first.scan.points, again.scan.points)
    assert not np.array_equal(first.scan.points, other.scan.points)


def test_a_refusal_finds_nothing_and_loses_the_road():
    def refuse(scan):
        raise NoGroundError("no ground")

    tally = trials.low_obstacles(refuse, obstacles.place(open_road()), [open_road()])
    assert (tally.found("person"), tally.road_lost) == (0, 1)


@pytest.mark.parametrize(
    ("shift", "placed"), [((0, 0, 0), True), ((0, 0, 1.8), False), ((5e5, 4e6, 90), False)]
)
def test_a_run_places_things_only_where_rays_can_be_cast_and_says_so(tmp_path, no_plots, shift, placed):
    labelled = open_road()
    np.save(tmp_path / "scan.npy", labelled.scan.points[::5] + shift)
    labelled.classes[::5].astype("<u4").tofile(tmp_path / "scan.label")

    def nothing(scan):
        return np.zeros(len(scan.points), bool)

    text = evaluate(tmp_path / "scan.npy", nothing, obstacles=1, pictures=0, output=tmp_path / "out").text()
    assert ("smallest object" in text, "No obstacles were placed" in text) == (placed, not placed)


def test_a_thing_that_is_taken_for_noise_is_not_found(tmp_path, no_plots, monkeypatch):
    labelled = open_road()
    np.save(tmp_path / "scan.npy", labelled.scan.points[::3])
    labelled.classes[::3].astype("<u4").tofile(tmp_path / "scan.label")

    def found():
        run = evaluate(tmp_path / "scan.npy", "dpcp", obstacles=1, pictures=0, output=tmp_path / "out")
        return sum(row["found"] for row in json.loads(run.json.read_text())["obstacles"])

    assert found() > 10
    monkeypatch.setattr(Result, "obstacles", property(lambda self: np.zeros(len(self.labels), bool)))
    assert found() == 0
