import json
import os
import random
import shutil
from pathlib import Path

import pytest

from roadplane.batch import outputs, ownership, run, task
from roadplane.errors import FileError

OUT = Path("roadplane-out")
PLANES = ["0.json", "1.json", "planes/0.txt", "planes/1.txt"]


def sources(desk):
    """Each record in the output, and the scan that it belongs to."""
    names = [name for name in desk.files() if name.endswith(".json") and name != "planes.json"]
    return {name[:-5]: json.loads((OUT / name).read_text())["scan"] for name in names}


@pytest.mark.parametrize(
    ("scans", "names"),
    [
        (["a/x.bin", "b/y.bin"], ["x", "y"]),
        (["a/x.bin", "b/x.bin"], ["a/x", "b/x"]),
        (["a/X.bin", "b/x.bin"], ["a/X", "b/x"]),
        (["a/top/x.bin", "b/top/x.bin"], ["a/top/x", "b/top/x"]),
        (["00/velodyne/0.bin", "01/velodyne/0.bin"], ["00/0", "01/0"]),
        (["x.bin", "x.ply"], ["x.bin", "x.ply"]),
        (["ground/x.bin", "b/x.bin"], ["ground_/x", "b/x"]),
        (["planes.bin", "x.bin"], ["planes.bin", "x"]),
    ],
)
def test_scans_of_one_run_get_the_plainest_names_that_differ(desk, scans, names):
    desk.detect(*map(desk.scan, scans), "--save", "json")
    assert sources(desk) == dict(zip(names, scans, strict=True))
    assert desk.rewritten(*reversed(scans), "--save", "json") == []


def test_a_dataset_keeps_the_folders_that_tell_its_drives_apart(desk):
    for scan in ("kitti/sequences/00/velodyne/0.bin", "kitti/sequences/01/velodyne/1.bin"):
        desk.scan(scan)
    desk.detect("kitti")
    assert list(sources(desk)) == ["00/0", "01/1"]


@pytest.mark.parametrize("seed", range(6))
def test_no_series_of_runs_gives_one_scans_name_to_another(desk, seed):
    rng = random.Random(seed)
    folders = ["a", "b/a", "A", "a/velodyne", "a/velodyne_reduced", "ground", "planes"]
    scans = [f"in/{folder}/{name}" for folder in folders for name in ("x.bin", "X.bin", "x.npy", "x.npy.bin")]
    scans, known = [str(desk.scan(scan)) for scan in rng.sample(scans, 10)], {}
    for _ in range(6):
        chosen = rng.sample(scans, rng.randint(1, 5))
        desk.detect(*chosen, "--save", "label")
        now = sources(desk)
        assert now.items() >= known.items()
        assert set(chosen) <= set(now.values())
        assert len({(Path(name).parent, Path(name).name.casefold()) for name in now}) == len(now)
        assert desk.rewritten(*chosen, "--save", "label") == []
        known = now


def test_a_later_drive_with_the_same_names_gets_a_folder(desk):
    desk.drive("00/velodyne", 1)
    desk.drive("01/velodyne", 2)
    desk.detect("00", "--save", "json")
    assert desk.rewritten("01", "--save", "json") == ["01/000000.json", "01/000001.json"]
    assert desk.rewritten("01", Path("00").resolve(), "--save", "json") == []


@pytest.mark.parametrize(
    "route", ["own folder", "linked folder", "input is a link", "output is a link", "hard link"]
)
@pytest.mark.parametrize("named", ["in/a.ply", "in"])
def test_an_input_is_never_replaced(desk, route, named):
    scan, output = desk.scan("in/a.ply"), "in" if route == "own folder" else "out"
    before = scan.read_bytes()
    if route == "linked folder":
        Path("out").symlink_to("in")
    elif route != "own folder":
        Path("out").mkdir()
        if route == "input is a link":
            scan.symlink_to(scan.rename("out/a.ply").resolve())
        else:
            (os.link if route == "hard link" else os.symlink)(scan.resolve(), "out/a.ply")
    assert "would replace this input" in desk.detect(named, "-o", output, "--force", code=1).stderr
    assert scan.read_bytes() == before
    assert desk.files(output) == ["a.ply"]


EVERY_KIND = ["--save", "ply,npy,las,label,ground,kitti-plane", "--calib", "calib.txt"]
WRITTEN = ["000001.json", "000001.ply", "000001.label", "ground/000001.bin", "planes/000001.txt"]
WRITTEN += ["planes.csv", "planes.json", "planes.svg"]


@pytest.mark.parametrize("name", WRITTEN)
@pytest.mark.parametrize("is_edited", [False, True])
def test_a_users_file_stops_the_run_before_it_writes_unless_it_is_forced(desk, name, is_edited):
    desk.drive("d", 2)
    desk.calibration("calib.txt")
    if is_edited:
        desk.detect("d", *EVERY_KIND)
        status, content = (OUT / name).stat(), (OUT / name).read_bytes()
        desk.file(
            OUT / name,
            content.replace(b"\0", b"\1", 1)
            .replace(b"pitch", b"pItch", 1)
            .replace(b"i", b"I", name[-4:] != "json"),
        )
        os.utime(OUT / name, ns=(status.st_atime_ns, status.st_mtime_ns))
    else:
        desk.file(OUT / name, '{"boxes": []}')
    before = desk.contents()
    why = "has changed since" if is_edited else "roadplane has no record"
    assert desk.detect("d", *EVERY_KIND, "--no-road", code=1).stderr.startswith(f"Error: {OUT / name}: {why}")
    assert desk.contents() == before
    desk.detect("d", *EVERY_KIND, "--no-road", "--force")
    assert desk.contents()[name] != before[name]
    assert desk.rewritten("d", *EVERY_KIND, "--no-road") == []


def test_a_copied_folder_is_still_ours_and_force_redoes_it(desk):
    desk.detect(desk.scan("a.bin"), "-o", "first")
    shutil.copytree("first", OUT, copy_function=shutil.copy)
    assert (
        desk.rewritten("a.bin", "--no-road")
        == desk.rewritten("a.bin", "--no-road", "--force")
        == desk.files()
    )


def test_force_spares_the_cameras_image(desk):
    desk.scan("t/velodyne/0.bin"), desk.calibration("t/calib.txt"), desk.file("t/image_2/0.png", "photo")
    assert "this input" in desk.detect("t", "--save", "png", "-o", "t/image_2", "--force", code=1).stderr
    assert Path("t/image_2/0.png").read_text() == "photo"


def test_one_run_at_a_time_works_in_a_folder(desk):
    with ownership.locked(OUT):
        assert "another run is working there" in desk.detect(desk.scan("a.bin"), code=1).stderr
        assert desk.files() == []
    desk.detect("a.bin")


@pytest.mark.parametrize("stop", range(4))
def test_a_run_stopped_between_any_two_renames_leaves_only_files_known_as_ours(desk, monkeypatch, stop):
    arguments = desk.scan("a.bin"), "--save", "npy,label,ground"
    desk.detect(*arguments)
    before, replace, allowed = desk.contents(), os.replace, iter([True] * stop + [False])
    with monkeypatch.context() as patch:
        patch.setattr(os, "replace", lambda old, new: replace(old, new if next(allowed) else None))
        desk.detect(*arguments, "--no-road", code=1)
    desk.detect(*arguments)
    assert desk.contents() == before


def replace_keeping_size_and_date(path):
    status = path.stat()
    path.write_bytes(path.read_bytes()[16:] + path.read_bytes()[:16])
    os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))


def all_of(*stems):
    return sorted(name.format(stem) for stem in stems for name in ("{}.json", "{}.label", "planes/{}.txt"))


@pytest.mark.parametrize(
    ("change", "flags", "expected"),
    [
        (None, [], []),
        (None, ["-j2"], []),
        (None, ["--save", "npy"], ["0.json", "0.npy", "1.json", "1.npy"]),
        (None, ["--no-road"], all_of(0, 1)),
        (None, ["--columns", "x,y,z,other"], all_of(0, 1)),
        (None, ["--calib", "other.txt"], PLANES),
        (lambda desk: desk.scan("d/velodyne/1.bin", 2.2), [], all_of(1)),
        (lambda desk: replace_keeping_size_and_date(Path("d/velodyne/1.bin")), [], all_of(1)),
        (lambda desk: desk.scan("d/velodyne/2.bin"), [], all_of(2)),
        (lambda desk: desk.calibration("d/calib/1.txt"), [], ["1.json", "planes/1.txt"]),
        (lambda desk: desk.calibration("d/calib.txt", "-0.5"), [], PLANES),
        (lambda desk: (OUT / "0.label").unlink(), [], ["0.json", "0.label"]),
    ],
)
def test_a_rerun_redoes_what_changed_and_no_more(desk, change, flags, expected):
    for number in "01":
        desk.scan(f"d/velodyne/{number}.bin")
    desk.calibration("d/calib.txt")
    desk.calibration("other.txt", "-0.5")
    arguments = ["d", "--save", "label,kitti-plane"]
    desk.detect(*arguments)
    if change:
        change(desk)
    assert desk.rewritten(*arguments, *flags) == expected
    desk.detect(*arguments, *flags, "-o", "fresh")
    assert desk.contents() == desk.contents("fresh")


@pytest.mark.parametrize("change", [(task, "__version__", "99"), (run, "code_digest", lambda: "other")])
def test_another_version_or_other_code_redoes_everything(desk, monkeypatch, change):
    desk.detect(desk.scan("a.bin"))
    monkeypatch.setattr(*change)
    assert desk.rewritten("a.bin") == ["a.json", "a.ply"]


def test_a_skipped_scan_prints_the_same_line(desk):
    desk.drive("d", 2)
    first = desk.records("d")
    assert [record["scan"] for record in first] == ["d/000000.bin", "d/000001.bin"]
    assert desk.records("d") == first
    assert "2 already up to date" in desk.detect("d").stdout


def test_a_file_from_other_settings_is_not_taken_as_current(desk):
    desk.detect(desk.scan("a.bin"), "--save", "label,npy")
    desk.detect("a.bin", "--save", "npy", "--no-road")
    assert desk.rewritten("a.bin", "--save", "label,npy", "--no-road") == ["a.json", "a.label"]


def test_a_scan_that_fails_between_two_files_replaces_neither(desk, monkeypatch):
    desk.detect(desk.scan("a.bin"), "--save", "label,ground")
    before, save = desk.contents(), outputs.save

    def save_label_only(kind, *arguments, **options):
        if kind != "label":
            raise FileError("stopped")
        save(kind, *arguments, **options)

    with monkeypatch.context() as patch:
        patch.setattr(outputs, "save", save_label_only)
        desk.detect("a.bin", "--save", "label,ground", "--no-road", code=1)
    assert desk.contents() == before


def test_partial_files_are_removed(desk):
    desk.drive("d", 2)
    ours = [".000000.ply", ".000001.json", "ground/.000000.bin", ".planes.csv"]
    for name in ours:
        desk.file(OUT / f"{name}.0123abcd.partial", "half")
    desk.detect("d")
    assert [name for name in desk.files() if "partial" in name] == []


def outdated(result):
    lines = [line.partition(": ")[2] for line in result.stderr.splitlines() if line.startswith("Out of date")]
    return sorted(name.removeprefix("roadplane-out/") for line in lines for name in line.split(", "))


def test_files_from_other_settings_are_named_until_they_are_made_again_or_deleted(desk):
    desk.detect(desk.scan("a.bin"), "--save", "ply,label,ground,mcap")
    assert outdated(desk.detect("a.bin", "--save", "label")) == []
    for _ in range(2):
        result = desk.detect("a.bin", "--save", "label", "--clearance", 0.2)
        assert outdated(result) == ["a.mcap", "a.mcap.json", "a.ply", "ground/a.bin"]
    Path("roadplane-out/ground/a.bin").unlink()
    assert outdated(desk.detect("a.bin", "--save", "ply,mcap", "--clearance", 0.2)) == []


def test_the_old_files_of_a_scan_that_now_fails_are_named_and_kept(desk):
    desk.drive("drive", 2)
    desk.detect("drive")
    assert outdated(desk.detect("drive", "--save", "kitti-plane", code=1)) == []  # which needs calibration
    desk.file("drive/000001.bin", b"cut")
    assert outdated(desk.detect("drive", code=1)) == ["000001.json", "000001.ply"]
    assert "000001.ply" in desk.files()
