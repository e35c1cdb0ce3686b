"""A disk that fails part of the way through a file, and memory that runs out."""

import shutil
from contextlib import contextmanager
from pathlib import Path

import pytest
from click.testing import CliRunner

from roadplane.batch import outputs
from roadplane.batch.settings import SAVE_KINDS
from roadplane.cli import main
from roadplane.survey import STREAMED, files, tasks

resource = pytest.importorskip("resource")


@contextmanager
def files_end_at(size):
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)


def limits_within(size):
    return sorted({0, size // 7, size // 2, max(size - 300, 0), size - 1})


@pytest.mark.parametrize(
    ("name", "kind"),
    [("a.bin", kind) for kind in SAVE_KINDS if "profile" not in kind]  # which needs a map
    + [(f"a.{suffix}", "ground") for suffix in ("csv", "npy", "laz", "feather", "parquet")],
)
def test_no_cut_file_is_published(desk, name, kind):
    arguments = desk.scan(name), "--save", kind, "--calib", desk.calibration("calib.txt")
    desk.detect(*arguments)
    sizes = {file: Path("roadplane-out", file).stat().st_size for file in desk.files()}
    file = next((file for file in sizes if not file.endswith(".json")), "a.json")
    for limit in limits_within(sizes[file] - 3 * (kind == "json")):  # its time varies in length
        shutil.rmtree("roadplane-out", ignore_errors=True)
        with files_end_at(limit):
            failure = desk.detect(*arguments, code=1).stderr
        assert "cannot write: File too large" in failure
        assert "None" not in failure
        assert file not in desk.files()
        assert not [name for name in desk.files() if name.endswith(".partial")]
    desk.detect(*arguments)
    assert Path("roadplane-out", file).stat().st_size == pytest.approx(sizes[file], abs=3)


@pytest.mark.parametrize(
    "command",
    [
        ["eval", "street", "--methods", "pca", "--step", "5", "--pictures", "1", "-j1"],
        ["synthetic", "noisy-convergence"],
        ["demo"],
    ],
    ids=lambda command: command[0],
)
def test_nor_by_the_other_commands(desk, command):
    assert CliRunner().invoke(main, [*command, "-o", "whole"]).exit_code == 0
    sizes = {file: Path("whole", file).stat().st_size for file in desk.files("whole")}
    for limit in (100, 5000, max(sizes.values()) - 1000):
        with files_end_at(limit):
            done = CliRunner().invoke(main, [*command, "-o", f"cut{limit}"], catch_exceptions=False)
        assert (done.exit_code, "cannot write" in done.stderr) == (1, True)
        for file in desk.files(f"cut{limit}"):
            assert ".unfinished" in file or sizes[file] <= limit


def test_a_bag_that_fails_between_scans_is_named(desk):
    desk.drive("drive", 8)
    with files_end_at(100_000):
        failure = desk.detect("drive", "--save", "mcap", code=1).stderr
    assert failure.splitlines()[-1].endswith("drive_000000.mcap: cannot write: File too large")
    assert not [name for name in desk.files() if "mcap" in name]


@pytest.mark.parametrize("kind", [kind for kind in STREAMED if kind != "edges"])
def test_nor_is_a_streamed_one(desk, monkeypatch, kind):
    from roadplane.survey import Classified

    monkeypatch.setattr(files, "MOST_IN_MEMORY", 0)
    desk.detect(desk.scan("a.las"), "--save", kind)
    (file,) = (file for file in desk.files() if file != "a.json")
    save = Classified.save
    for limit in limits_within(Path("roadplane-out", file).stat().st_size):

        def limited(*arguments, limit=limit):  # or the scratch files would fail first
            with files_end_at(limit):
                save(*arguments)

        monkeypatch.setattr(Classified, "save", limited)
        assert "File too large" in desk.detect("a.las", "--save", kind, "-o", "cut", code=1).stderr
        assert desk.files("cut") == []


@pytest.mark.parametrize(
    ("owner", "step"),
    [
        (tasks.Workshop, "summarise"),
        (tasks.Workshop, "find_ground"),
        (tasks.Workshop, "label"),
        (outputs, "save"),
    ],
)
def test_a_survey_that_runs_out_of_memory_costs_no_other_scan(desk, monkeypatch, owner, step):
    monkeypatch.setattr(files, "MOST_IN_MEMORY", 0)
    usual = getattr(owner, step)

    def starved(*arguments):
        if owner is outputs and arguments[1].stem == "b":
            return usual(*arguments)
        raise MemoryError("std::bad_alloc")

    monkeypatch.setattr(owner, step, starved)
    failure = desk.detect(desk.scan("a.las"), desk.scan("b.bin"), "--save", "npy", code=1).stderr
    assert "a.las: there is not enough memory" in failure
    assert [name for name in desk.files() if name.endswith(".npy")] == ["b.npy"]
