import json
import re
from functools import cache
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner
from scipy.spatial.transform import Rotation

from roadplane.cli import main
from roadplane.datasets.street import Drive, Sensor, Street

TRUTH = {"height": 1.9, "roll": -3.0, "pitch": 6.0, "yaw": 115.0}
CLOSE = {"height": 0.015, "roll": 0.1, "pitch": 0.1, "yaw": 0.3}
FILE = Path("roadplane-out/d.mounting.json")


@cache
def driven():
    """In a lane of a cambered bend, so that the whole road's plane is not the wheels'."""
    sensor = Sensor.named("32", columns=360, forward=1.0, **TRUTH)
    street = Street(width=8, offset=-2, camber=0.04, winding=8)
    return list(Drive(street, sensor, 5, frames=34, step=3.0, interval=0.3, rocking=0.3))


def record(frames=slice(None), turn=None, poses_turn=None):
    """`turn` is of the sensor, and `poses_turn` of the frame that the poses follow."""
    turn, rows = np.eye(3) if turn is None else turn, []
    Path("d").mkdir(exist_ok=True)
    for index, one in enumerate(driven()[frames]):
        np.save(f"d/{index:06d}.npy", one.scan.points @ turn.T)
        axes = one.pose[:3, :3] @ (turn.T if poses_turn is None else poses_turn)
        rows.append(np.column_stack([axes, one.pose[:3, 3]]).ravel())
    np.savetxt("poses.txt", rows)


def calibrate(*arguments, code=0):
    result = CliRunner().invoke(main, ["calibrate", *map(str, arguments)], catch_exceptions=False)
    assert result.exit_code == code, result.output
    return result


def measured(*arguments):
    return json.loads(calibrate(*arguments, "--json").stdout)


def turn_of(found):
    return Rotation.from_euler("xyz", [found[name] for name in ("roll", "pitch", "yaw")], degrees=True)


@pytest.mark.parametrize("poses", ["the sensor's", "a little turned", "the vehicle's", "estimated"])
def test_the_mounting_is_measured_and_lies_in_its_interval(desk, poses):
    turns = {
        "a little turned": Rotation.from_euler("z", 2, degrees=True),
        "the vehicle's": turn_of(TRUTH).inv(),
    }
    record(poses_turn=turns[poses].as_matrix() if poses in turns else None)
    found = measured("d", *["--poses", "poses.txt"] * (poses != "estimated"))
    for name, true in TRUTH.items():
        assert abs(found[name] - true) < min(CLOSE[name], found["uncertainty"][name]), name
        assert found["uncertainty"][name] < 2 * CLOSE[name], name


def test_the_lines_for_ros_and_the_file_hold_the_same_mounting_for_a_sensor_upside_down(desk):
    turn = Rotation.from_euler("xy", [170, 35], degrees=True)
    record(turn=turn.as_matrix())
    printed, found = calibrate("d", "--poses", "poses.txt").stdout, json.loads(FILE.read_text())
    assert np.degrees((turn_of(found) * turn * turn_of(TRUTH).inv()).magnitude()) < 0.3
    publisher = re.search(r"--z (\S+) --roll (\S+) --pitch (\S+) --yaw (\S+) --frame-id base_link", printed)
    origin = re.search(r'<origin xyz="0 0 (\S+)" rpy="(\S+) (\S+) (\S+)"/>', printed)
    expected = [found["height"], *np.radians([found[name] for name in ("roll", "pitch", "yaw")])]
    assert publisher.groups() == origin.groups()
    assert [*map(float, origin.groups())] == pytest.approx(expected, abs=6e-4)


def test_yaw_is_null_until_the_vehicle_has_moved(desk):
    record(slice(2))
    result = calibrate("d", "--poses", "poses.txt", "--json")
    found = json.loads(result.stdout)
    assert (found["yaw"], found["uncertainty"]["yaw"]) == (None, None) and "3.0 m" in result.stderr
    assert all(
        abs(found[name] - TRUTH[name]) < found["uncertainty"][name] for name in ("height", "roll", "pitch")
    )
    desk.detect("d", "--poses", "poses.txt", "--mounting", FILE)


def test_only_its_own_unedited_file_is_replaced(desk):
    record(slice(3))
    arguments = "d", "--poses", "poses.txt"
    assert measured(*arguments) == measured(*arguments)
    FILE.write_text(edited := FILE.read_text().replace('"height"', '"x": 1.2, "height"'))
    assert "--force" in calibrate(*arguments, code=1).stderr and FILE.read_text() == edited
    assert "is an input" in calibrate(*arguments, "-o", "poses.txt", "--force", code=1).stderr


@pytest.mark.parametrize("cause", ["one scan", "holds no scan", "scans fail", "do not fit", "are maps"])
def test_a_bad_drive_gets_one_line(desk, cause):
    record(slice({"one scan": 1, "holds no scan": 0}.get(cause, 4)))
    for file in Path("d").iterdir():
        if cause == "scans fail":
            file.write_bytes(b"")
        elif cause == "are maps":
            np.save(file, np.random.default_rng(0).uniform(0, 1, (9000, 3)) * (200, 200, 0.05) + 5e5)
    if cause == "do not fit":
        np.savetxt("poses.txt", np.loadtxt("poses.txt") * np.tile([1, 1, 1, 0.3], 3))
    errors = calibrate("d", "--poses", "poses.txt", code=1).stderr
    assert cause in errors and errors.count("\n") == 1 and not FILE.exists()


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("height: 2", "cannot be read"),
        ("[1, 2]", "cannot be read"),
        (json.dumps({"height": 2}), "has no roll"),
        (json.dumps(TRUTH | {"height": 190}), "its height is 190"),
        (json.dumps(TRUTH | {"pitch": float("nan")}), "its pitch is NaN"),
        (json.dumps(TRUTH | {"roll": "3"}), 'its roll is "3"'),
    ],
)
def test_a_bad_mounting_file_gets_one_line(desk, content, cause):
    errors = desk.detect(desk.scan("a.bin"), "--mounting", desk.file("m.json", content), code=1).stderr
    assert errors.startswith(f"Error: m.json: {cause}") and errors.count("\n") == 1


def test_nuscenes_sensor_faces_right(desk, data):
    """The dataset's own calibration has 1.84 m."""
    found = measured(data / "objects/sequences/nuscenes_0002", "--poses", "poses.txt")
    assert abs(found["yaw"] + 90) < 1 and abs(found["height"] - 1.84) < 0.03
