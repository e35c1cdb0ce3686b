import json
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner
from scipy.spatial.transform import Rotation

from roadplane.cli import main

OUT = Path("roadplane-out")
# The wall is then under the sensor, where a scan alone expects the ground.
TURN = Rotation.from_euler("y", 90, degrees=True)


@pytest.fixture
def drive(desk, walled):
    Path("d").mkdir()
    for number in range(12):
        points = walled if number in (4, 5, 9) else desk.street(1.73)[:, :3]
        np.save(f"d/{number:02d}.npy", TURN.apply(points))


def record(number, folder=OUT):
    return json.loads(Path(folder, f"{number:02d}.json").read_text())


@pytest.mark.parametrize("flags", ["-j1", "-j3", "--save mcap"])
def test_a_blocked_view_keeps_the_drives_frame_however_the_work_is_shared(desk, drive, flags):
    desk.detect("d", "--save", "label", "-o", "first")
    desk.detect("d", "--save", "label", *flags.split())
    for number in range(12):
        assert np.allclose(record(number)["plane"], [*TURN.apply((0, 0, 1)), 1.73], atol=0.1)
        assert ("held" in record(number)) == (number in (4, 5, 9))
    assert (
        desk.contents().items()
        >= {k: v for k, v in desk.contents("first").items() if k != "planes.json"}.items()
    )


def test_a_resumed_drive_gives_the_same_files_and_changed_scans_release_the_hold(desk, drive):
    desk.detect("d", "--save", "label")
    whole = desk.contents()
    assert desk.rewritten("d", "--save", "label") == []
    (OUT / "05.label").unlink()
    (OUT / "09.json").unlink(), (OUT / "09.label").unlink()
    desk.detect("d", "--save", "label")
    assert desk.contents() == whole

    for number in (*range(4), 6, 7, 8):
        np.save(f"d/{number:02d}.npy", desk.street(2.6)[:, :3])
    codes = [
        CliRunner().invoke(main, ["detect", "d", "--save", "label", "-o", to]).exit_code
        for to in (str(OUT), "new")
    ]
    assert codes[0] == codes[1] and (OUT / "planes.csv").read_text() == Path("new/planes.csv").read_text()
    assert (OUT / "planes.csv").read_bytes() != whole["planes.csv"]
