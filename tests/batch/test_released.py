"""v0.1.0/out is what that release wrote from the simulated scan in v0.1.0/drive, with its path shortened."""

import json
import os
import shutil
import time
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from roadplane import formats
from roadplane.batch import viewing
from roadplane.batch.settings import RunSettings
from roadplane.formats import label

STORED = Path(__file__).parent / "v0.1.0"
KINDS = "ply,pcd,las,laz,npy,label,ground,nonground,kitti-plane"
AGAIN = ["drive", "-o", "out", "--calib", "calib.txt", "--save", KINDS]


@pytest.fixture
def folder(desk):
    shutil.copytree(STORED, ".", dirs_exist_ok=True)
    record = Path("out/0.json")
    record.write_text(record.read_text().replace("/home", str(Path.cwd())))
    for file in Path("out").rglob("*"):  # git keeps no times
        os.utime(file, (1e9, 1e9))


@pytest.mark.parametrize("kind", ["ply", "pcd", "las", "laz", "npy"])
def test_its_clouds_open_whole(kind):
    given, saved = formats.read(STORED / "drive/0.ply"), formats.read(STORED / f"out/0.{kind}")
    assert_allclose(saved.points, given.points, atol=6e-5)
    assert_array_equal(
        saved.fields["time stamp"], np.arange(len(given.points), dtype="u8") + 2**63, strict=True
    )
    assert_array_equal(saved.fields["intensity"], given.fields["intensity"], strict=True)
    assert_array_equal(np.array([99, 40, 49])[saved.fields["label"]], label.read(STORED / "out/0.label"))
    for name in ("height", "road_score"):
        assert_array_equal(saved.fields[name], np.load(STORED / "out/0.npy")[name], strict=True)
    assert_array_equal(
        formats.read(STORED / "out/ground/0.ply").points, given.points[saved.fields["label"] > 0]
    )


@pytest.mark.parametrize("path", ["out", "out/0.laz"])
def test_its_results_are_shown_as_saved(path):
    (source,) = viewing.find([STORED / path], RunSettings())
    result = viewing.load(source, RunSettings(), afresh=False).result
    assert_array_equal(result.labels, np.load(STORED / "out/0.npy")["label"])
    assert result.plane.coefficients == json.loads((STORED / "out/0.json").read_text())["plane"]


def test_its_folder_is_still_ours_even_one_kind_at_a_time(desk, folder):
    before = desk.files("out")
    desk.detect("drive", "-o", "out", "--save", "label")
    desk.detect(*AGAIN)
    assert desk.files("out") == before
    assert "label" in formats.read("out/0.ply").added


@pytest.mark.parametrize("name", ["0.label", "planes.csv"])
def test_a_file_changed_since_is_not(desk, folder, name):
    os.utime(f"out/{name}", (time.time() + 60,) * 2)
    assert f"{name}: has changed" in desk.detect(*AGAIN, code=1).stderr
