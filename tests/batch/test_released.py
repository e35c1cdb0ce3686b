"""Each `out` is what that release wrote from the simulated scan in v0.1.0/drive."""

import json
import os
import shutil
import time
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from roadplane import formats
from roadplane.batch import ownership, viewing
from roadplane.batch.settings import RunSettings
from roadplane.formats import label

FIRST, SECOND = (Path(__file__).parent / name for name in ("v0.1.0", "v0.2.0"))
KINDS = "ply,pcd,las,laz,npy,label,ground,nonground,kitti-plane"
AGAIN = ["drive", "-o", "out", "--calib", "calib.txt", "--save", KINDS]


@pytest.fixture(params=[FIRST, SECOND], ids=lambda path: path.name)
def stored(request):
    return request.param


@pytest.fixture
def folder(desk, stored):
    """As if the release had run here."""
    shutil.copytree(FIRST, ".", dirs_exist_ok=True, ignore=shutil.ignore_patterns("out"))
    shutil.copytree(stored, ".", dirs_exist_ok=True)
    path = Path("out/0.json")
    record = json.loads(path.read_text())
    assert stored == FIRST or record["digest"] == ownership.seal(record)
    record["input"]["path"] = str(Path("drive/0.ply").resolve())
    path.write_text(json.dumps(record | ({} if stored == FIRST else {"digest": ownership.seal(record)})))
    for file in Path("out").rglob("*"):  # git keeps no times
        os.utime(file, (1e9, 1e9))


@pytest.mark.parametrize("kind", ["ply", "pcd", "las", "laz", "npy"])
def test_its_clouds_open_whole(stored, kind):
    given, saved = formats.read(FIRST / "drive/0.ply"), formats.read(stored / f"out/0.{kind}")
    assert_allclose(saved.points, given.points, atol=6e-5)
    assert_array_equal(
        saved.fields["time stamp"], np.arange(len(given.points), dtype="u8") + 2**63, strict=True
    )
    assert_array_equal(saved.fields["intensity"], given.fields["intensity"], strict=True)
    assert_array_equal(np.array([99, 40, 49])[saved.fields["label"]], label.read(stored / "out/0.label"))
    for name in ("height", "road_score"):
        assert_array_equal(saved.fields[name], np.load(stored / "out/0.npy")[name], strict=True)
    assert_array_equal(
        formats.read(stored / "out/ground/0.ply").points, given.points[saved.fields["label"] > 0]
    )


@pytest.mark.parametrize("path", ["out", "out/0.laz"])
def test_its_results_are_shown_as_saved(stored, path):
    (source,) = viewing.find([stored / path], RunSettings())
    result = viewing.load(source, RunSettings(), afresh=False).result
    assert_array_equal(result.labels, np.load(stored / "out/0.npy")["label"])
    assert result.plane.coefficients == json.loads((stored / "out/0.json").read_text())["plane"]


def test_its_folder_is_still_ours_even_one_kind_at_a_time(desk, folder):
    before = desk.files("out")
    desk.detect("drive", "-o", "out", "--save", "label")
    desk.detect(*AGAIN)
    assert desk.files("out") == before
    assert "label" in formats.read("out/0.ply").added


@pytest.mark.parametrize("name", ["0.label", "planes.csv"])
def test_a_file_changed_since_is_not(desk, folder, name):
    Path("out", name).write_bytes(Path("out", name).read_bytes()[::-1])
    os.utime(f"out/{name}", (time.time() + 60,) * 2)
    assert f"{name}: has changed" in desk.detect(*AGAIN, code=1).stderr


@pytest.mark.parametrize("stored", [SECOND])
def test_its_drive_is_resumed_and_its_grid_keeps_its_arrays(desk, folder):
    Path("drive/1.ply").write_bytes(Path("drive/0.ply").read_bytes())
    Path("poses.txt").write_text(2 * Path("poses.txt").read_text())
    desk.detect(*AGAIN[:-1], f"{KINDS},grid,edges", "--poses", "poses.txt", "--cell", 1)
    assert set(desk.files("out")) > {*desk.files(SECOND / "out"), "1.npz"}
    with np.load(SECOND / "out/0.npz") as old, np.load("out/0.npz") as new:
        assert set(new) == {*old, "free"}
        for name in old:
            assert (new[name].dtype, new[name].shape) == (old[name].dtype, old[name].shape)
        assert_allclose(new["origin"], old["origin"])
        seen = old["classes"] != 255
        assert np.mean((new["classes"][seen] == 0) == (old["classes"][seen] == 0)) > 0.9
