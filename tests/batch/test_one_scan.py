import csv
import dataclasses
import errno
import io
import json
import re
from pathlib import Path

import laspy
import numpy as np
import pytest
import tomli
from PIL import Image
from pypcd4 import PointCloud

import roadplane
from roadplane import formats
from roadplane.batch.settings import RunSettings
from roadplane.cli.detect import command
from roadplane.datasets import kitti

ROOT = Path(__file__).parents[2]
OUT = Path("roadplane-out")


def test_the_summary_and_the_json_give_the_mounting(desk):
    pitch, roll = np.radians([5, -3])
    about_y = [[np.cos(pitch), 0, np.sin(pitch)], [0, 1, 0], [-np.sin(pitch), 0, np.cos(pitch)]]
    about_x = [[1, 0, 0], [0, np.cos(roll), -np.sin(roll)], [0, np.sin(roll), np.cos(roll)]]
    (level,) = desk.records(desk.scan("level.bin"))
    points = desk.street(1.73).copy()
    points[:, :3] = points[:, :3] @ (np.array(about_y) @ about_x)
    points[:7, :3] = np.nan
    points.tofile("scan.bin")

    printed = desk.detect("scan.bin").stdout
    stored = json.loads((OUT / "scan.json").read_text())
    assert (stored["format_version"], stored["version"]) == (1, roadplane.__version__)
    assert (stored["points"], stored["invalid_points"], stored["settings"]["method"]) == (
        len(points),
        7,
        "dpcp",
    )
    assert stored["sensor_height"] == pytest.approx(1.73, abs=0.1)
    assert (stored["pitch"] - level["pitch"], stored["roll"] - level["roll"]) == pytest.approx((5, -3), abs=1)
    labels = roadplane.detect(points).labels[7:]
    assert stored["road_share"] == np.mean(labels == 1)
    assert stored["other_ground_share"] == np.mean(labels == 2)
    for line in (
        f"height  {stored['sensor_height']:.3f} m",
        f"road {stored['road_share']:.1%}",
        "7 of them",
        " ms",
    ):
        assert line in printed
    equation = re.search(r"plane +(.*) x (.*) y (.*) z (.*) = 0", printed).groups()
    assert [float(term.replace(" ", "")) for term in equation] == pytest.approx(stored["plane"], abs=1e-3)
    assert desk.files() == ["level.json", "level.ply", "scan.json", "scan.ply"]


def test_every_kind_holds_the_detectors_answer(desk):
    points = desk.street(1.73).copy()
    points[5, :3] = 0
    points.tofile("a.bin")
    result = roadplane.detect(points)
    desk.calibration("calib.txt")
    desk.detect(
        "a.bin",
        "--save",
        "ply,PCD,las, laz",
        "--save",
        "npy,label,ground,nonground,kitti-plane",
        "--calib",
        "calib.txt",
    )

    ply = formats.read(OUT / "a.ply")
    clouds = [ply.fields, PointCloud.from_path(OUT / "a.pcd").pc_data, np.load(OUT / "a.npy")]
    for cloud in clouds:
        np.testing.assert_array_equal(cloud["intensity"], points[:, 3])
        np.testing.assert_array_equal(cloud["label"], result.labels)
        np.testing.assert_array_equal(cloud["height"], result.height)
        np.testing.assert_array_equal(cloud["road_score"], result.road_score)
    np.testing.assert_array_equal(ply.points, points[:, :3])
    shades = {*zip(*(ply.fields[name] for name in ("label", "red", "green", "blue")), strict=True)}
    assert len(shades) == len({shade[1:] for shade in shades}) == len(np.unique(result.labels))
    for name in ("a.las", "a.laz"):
        np.testing.assert_array_equal(np.array(laspy.read(OUT / name).classification) == 2, result.ground)
    classes = [{0: 99, 1: 40, 2: 49, 255: 0}[label] for label in result.labels]
    np.testing.assert_array_equal(np.fromfile(OUT / "a.label", "<u4"), classes)
    assert (OUT / "ground/a.bin").read_bytes() == points[result.ground].tobytes()
    assert (OUT / "nonground/a.bin").read_bytes() == points[result.labels == 0].tobytes()
    assert np.loadtxt(OUT / "planes/a.txt", skiprows=3) == pytest.approx([0, -1, 0, 1.65], abs=0.15)


def test_no_road_leaves_the_ground_whole(desk):
    printed = desk.detect(desk.scan("a.bin"), "--no-road").stdout
    fields = formats.read(OUT / "a.ply").fields
    assert set(fields["label"]) == {0, 1}
    assert "road_score" not in fields
    assert "road" not in printed


def test_unit_and_columns_reach_the_reader_the_detector_and_the_plane_file(desk):
    points = desk.street(1.73)
    np.column_stack([points[:, 3], points[:, :3] * 1000]).astype("<f8").tofile("a.bin")
    desk.calibration("calib.txt")
    flags = ["--unit", "mm", "--up", "z", "--save", "kitti-plane", "--calib", "calib.txt"]
    (record,) = desk.records("a.bin", "--columns", "intensity:f8,x:f8,y:f8,z:f8", *flags)
    assert (record["sensor_height"], record["plane"][3] / 1000) == pytest.approx((1.73, 1.73), abs=0.1)
    assert np.loadtxt(OUT / "planes/a.txt", skiprows=3)[3] == pytest.approx(1.65, abs=0.15)


def test_a_picture_gains_the_camera_when_its_image_and_calibration_arrive(desk):
    scan = desk.scan("drive/velodyne/0.bin")
    Path("drive/image_2").mkdir()
    Image.new("RGB", (120, 36), (0, 255, 0)).save("drive/image_2/0.png")

    def green():
        desk.detect(scan, "--save", "png")
        return np.all(np.array(Image.open(OUT / "0.png").convert("RGB")) == (0, 255, 0), axis=2).mean()

    desk.file("drive/calib.txt", "P2: 70 0 60 0 0 70 18 0 0 0 1 0")
    assert green() == 0
    desk.calibration("drive/calib.txt")
    assert green() > 0.05


def test_plane_files_are_nearer_to_the_road_ahead_than_avods(desk, data):
    desk.detect(data / "kitti_object", "--save", "kitti-plane")
    errors = []
    for reference in (data / "kitti_object/training/planes").iterdir():
        path = data / f"kitti_object/training/velodyne/{reference.stem}.bin"
        scan, move = formats.read(path), kitti.read_calibration(kitti.find_calibration(path)).to_camera
        road = np.insert(scan.points[roadplane.detect(scan).road], 3, 1, axis=1) @ move.T
        ahead = road[(road[:, 2] > 15) & (road[:, 2] < 45) & (abs(road[:, 0]) < 0.8 * road[:, 2])]
        planes = [np.loadtxt(file, skiprows=3) for file in (OUT / "planes" / reference.name, reference)]
        errors += [np.median(abs(ahead @ np.transpose(planes)), axis=0)] if len(ahead) else []
    assert len(errors) >= 3
    ours, theirs = np.median(errors, axis=0)
    assert ours <= theirs


@pytest.mark.parametrize(
    ("content", "flags", "cause"),
    [
        (None, [], "No such file"),
        (lambda scan: b"", [], "empty"),
        (lambda scan: scan[:-3], [], "cut short"),
        (lambda scan: scan[:32], [], "points"),
        (lambda scan: scan, ["--save", "ply,kitti-plane"], "--calib"),
    ],
)
def test_bad_input_gets_one_line_and_no_output(desk, content, flags, cause):
    if content:
        desk.file("bad.bin", content(desk.street(1.73).tobytes()))
    result = desk.detect("bad.bin", *flags, code=1)
    assert re.fullmatch(rf"Error: bad\.bin: [^\n/]*{cause}[^\n]*\n", result.stderr)
    assert (result.stdout, OUT.exists()) == ("", False)


def test_an_output_folder_that_is_a_file_is_named(desk):
    desk.file("out", "mine")
    assert "out: is a file" in desk.detect(desk.scan("a.bin"), "-o", "out", code=1).stderr
    assert Path("out").read_text() == "mine"


def test_the_documented_defaults_are_the_defaults_and_each_is_a_flag():
    documented = tomli.loads((ROOT / "configs/detect.toml").read_text())
    assert RunSettings(**documented) == RunSettings()
    assert set(documented) == {field.name for field in dataclasses.fields(RunSettings)}
    assert {option.name for option in command.params} - {"inputs", "file", "as_json", "view", "force"} == set(
        documented
    )


def test_flags_override_the_file(desk):
    desk.file(
        "a.toml",
        'road = false\nup = [0, 0, 1]\nthreshold = 1\nunit = "M"\nsave = "Label"\noutput = "o"\ncolumns = 4',
    )
    (record,) = desk.records(desk.scan("a.bin"), "--config", "a.toml", "--threshold", "0.3")
    assert [record["settings"][key] for key in ("road", "up", "threshold")] == [False, [0, 0, 1], 0.3]
    assert desk.files("o") == ["a.json", "a.label"]
    assert "Up to date" in desk.detect("a.bin", "--config", "a.toml", "--threshold", "0.3").stderr


@pytest.mark.parametrize(
    "line",
    [
        "colour = 1",
        "save = 3",
        "save = ['obj']",
        "jobs = -1",
        "jobs = true",
        "step = 0",
        "frames = 5",
        "frames = '3-5'",
        "frames = '::0'",
        "columns = 'a,b'",
        "columns = [1]",
        "output = ''",
        "topic = 1",
        "scheduler = '127.0.0.1'",
        "save = ply",
    ],
)
def test_a_bad_setting_is_wrong_usage_and_names_its_file(desk, line):
    desk.file("a.toml", line)
    assert re.fullmatch(r"Error: a\.toml: .*\n", desk.detect("a.bin", "--config", "a.toml", code=2).stderr)


@pytest.mark.parametrize("words", ["drive/000000.bin", "drive -j 1 --save label,objects,grid,edges"])
def test_scans_load_no_heavy_library(desk, words):
    desk.drive("drive", 2)
    process = desk.start("-X", "importtime", "-m", "roadplane", "detect", *words.split())
    imported = set(re.findall(r"\| +(\w+)", process.communicate()[1]))
    assert process.returncode == 0
    assert "numpy" in imported
    assert not imported & {
        "scipy",
        "sklearn",
        "matplotlib",
        "PIL",
        "laspy",
        "open3d",
        "tqdm",
        "multiprocessing",
    }


def test_view_shows_each_scan_and_is_checked_before_any_work(desk, monkeypatch):
    from roadplane.display import viewer

    desk.drive("drive", 2)
    monkeypatch.setattr(
        viewer, "require", lambda: (_ for _ in ()).throw(roadplane.RoadplaneError("no display"))
    )
    assert "no display" in desk.detect("drive", "--view", code=1).stderr
    assert not OUT.exists()

    shown = []
    monkeypatch.setattr(viewer, "require", lambda: None)
    monkeypatch.setattr(viewer, "show", lambda frames: shown.extend(load() for load in frames))
    desk.detect("drive", "--view")
    assert [Path(frame.name).name for frame in shown] == ["000000.bin", "000001.bin"]
    np.testing.assert_array_equal(shown[1].result.labels, formats.read(OUT / "000001.ply").fields["label"])


@pytest.mark.parametrize(("shift", "unit", "scale"), [((5e5, 5e6, 300), "m", 1), ((900, 0, 0), "mm", 1000)])
def test_a_scan_in_map_coordinates_has_no_sensor_height_and_a_usable_plane(desk, shift, unit, scale):
    points = (desk.street(1.73)[:, :3].astype(float) + shift) * scale
    np.save("map.npy", np.vstack([np.zeros((500, 3)), points]))
    printed = desk.detect("map.npy", "--unit", unit).stdout
    stored = json.loads((OUT / "map.json").read_text())
    assert stored["sensor_height"] is None
    assert "sensor height  unknown" in printed
    shown = re.search(r"plane(\S+)x(\S+)y(\S+)z(\S+)=", printed.replace(" ", "")).groups()
    error = np.array(shown, float) - stored["plane"]
    assert np.abs(points @ error[:3] + error[3]).max() < 0.002 * scale


@pytest.mark.parametrize("name", ["a\nb.bin", "\x1b[2J.bin"])
def test_a_files_name_cannot_break_a_line_or_steer_the_terminal(desk, name):
    errors = desk.detect(desk.file(name, ""), code=1).stderr
    assert errors == f"Error: {ascii(name)[1:-1]}: the file is empty\n"


def test_ground_that_was_not_split_is_not_called_road(desk):
    desk.detect(desk.scan("a.bin"), "--no-road", "--road-class", "--save", "label,las")
    assert set(np.fromfile(OUT / "a.label", "<u4")) == {49, 99}
    assert set(laspy.read(OUT / "a.las").classification) == {1, 2}


def test_road_is_class_11_when_asked(desk):
    desk.detect(desk.scan("a.bin"), "--save", "label,las")
    assert desk.rewritten("a.bin", "--save", "label,las", "--road-class") == ["a.json", "a.las"]
    saved = laspy.read(OUT / "a.las")
    np.testing.assert_array_equal(saved.classification, np.array([1, 11, 2])[saved["label"]])


@pytest.mark.parametrize("kind", ["ply", "pcd", "npy", "laz"])
def test_only_a_marked_result_is_replaced(desk, kind):
    points = desk.street(1.73)[:, :3]
    own = {
        "label": (points[:, 0] > 0).astype("u1"),
        "height": points[:, 2],
        "red": np.ones(len(points), "u1"),
    }
    formats.write(f"a.{kind}", roadplane.Scan(points, own))
    desk.detect(f"a.{kind}", "--save", kind, "-o", "first")
    desk.detect(f"first/a.{kind}", "--save", kind, "--no-road")
    fields = formats.read(OUT / f"a.{kind}").fields
    assert {name for name in fields if re.search("label|score", name)} == {"label", "input_label"}
    for name, values in own.items():
        np.testing.assert_array_equal(fields.get(f"input_{name}", fields[name]), values)


def test_a_files_unit_and_noise_reach_the_detector(desk):
    points = desk.street(1.73)[:, :3] / 0.3048
    classes = np.where(np.arange(len(points)) % 9, 1, 7).astype("u1")
    formats.write("a.las", roadplane.Scan(points, {"classification": classes}, unit="ft"))
    (record,) = desk.records("a.las")
    assert (record["unit"], record["sensor_height"]) == ("ft", pytest.approx(1.73, abs=0.1))
    saved = formats.read(OUT / "a.ply")
    np.testing.assert_array_equal(saved.fields["label"] == 255, classes == 7)
    assert (saved.unit, np.isfinite(saved.points).all()) == ("ft", True)


@pytest.mark.parametrize(
    ("name", "points", "plane"),
    [
        *(
            (name, 4022, (0, 0, 1, 1.78))
            for name in ("time_first.txt", "ouster.csv", "cloudcompare_spaces.txt")
        ),
        *(
            (name, 4022, (0, 0, 1, 1.78))
            for name in ("pandas_default.csv", "feet.csv", "own_label_and_height.ply")
        ),
        ("carla_three_by_n.npy", 43262, (-0.056, 0.091, 0.994, 3.02)),
        ("channels_first.npy", 65536, (0, 0, 1, 1.78)),
        ("argoverse2.feather", None, (0.011, 0.004, 1, 0.34)),
        ("livox_custom_msg.bag", None, (0, 0, 1, 1.0)),
    ],
)
def test_files_as_users_have_them(desk, data, name, points, plane):
    (record,) = desk.records(data / "cases/files" / name)
    assert points in (None, record["points"])
    assert np.dot(record["plane"][:3], plane[:3]) / np.linalg.norm(plane[:3]) > np.cos(np.radians(3))
    assert record["plane"][3] * (0.3048 if "feet" in name else 1) == pytest.approx(plane[3], abs=0.15)


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs a device that is always full")
def test_a_full_stdout_gets_one_line(desk):
    with Path("/dev/full").open("w") as full:
        process = desk.start("-m", "roadplane", "detect", desk.scan("a.bin"), "--json", stdout=full)
        assert process.communicate()[1] == "Error: cannot write the output: No space left on device\n"
    assert process.returncode == 1


@pytest.mark.parametrize("kind", ["ply", "pcd", "npy", "las", "laz", "label", "ground", "png"])
def test_a_write_that_fails_midway_keeps_its_cause(desk, monkeypatch, kind):
    class Full(io.FileIO):
        def write(self, data):
            if self.tell() + memoryview(data).nbytes > 3000:
                raise OSError(errno.ENOSPC, "No space left on device")
            return super().write(data)

    desk.drive("d", 2)
    monkeypatch.setattr(roadplane.files, "open", lambda path, mode: Full(path, "x+"), raising=False)
    assert re.fullmatch(r"Error: .*No space left.*\n", desk.detect("d", "--save", kind, code=1).stderr)
    assert desk.files() == []


def test_the_grid_is_the_librarys_and_follows_its_settings(desk):
    flags = ["--save", "grid,label", "--clearance", "0.2", "--vehicle", "-2,2,-1,1", "--scene", "scan"]
    (record,) = desk.records(desk.scan("a.bin"), *flags)
    assert (record["scene"], record["up"], record["sensor"]) == ("scan", [0, 0, 1], [0, 0, 0])
    assert desk.rewritten("a.bin", *flags, "--cell", "0.5", "--overhead", "1") == ["a.json", "a.npz"]
    result = roadplane.detect(desk.street(1.73), clearance=0.2, vehicle=(-2, 2, -1, 1))
    with np.load(OUT / "a.npz") as saved:
        np.testing.assert_equal(dict(saved), vars(result.grid(0.5, overhead=1)))


@pytest.mark.parametrize(
    ("flag", "idle", "used"),
    [
        ("--threshold=0.2", "--save=json", "--method=psgm"),
        ("--clearance=0.1", "--method=psgm", "--save=json"),
        ("--cell=0.5", "--save=json", "--save=grid"),
        ("--overhead=2", "--save=json", "--save=grid"),
        ("--road-class", "--save=json", "--save=las"),
    ],
)
def test_a_flag_that_does_nothing_says_so(desk, flag, idle, used):
    assert f"{flag.split('=')[0]} does nothing" in desk.detect(desk.scan("a.bin"), flag, idle).stderr
    assert "does nothing" not in desk.detect("a.bin", flag, used).stderr


@pytest.mark.parametrize("name", ["a.csv", "a.las", "a.npy"])
def test_pcl_loads_the_coordinates_of_a_float64_input(desk, program, name):
    table = desk.street(1.73).astype(np.float64)
    roadplane.formats.write(name, roadplane.Scan(table[:, :3], {"intensity": table[:, 3]}))
    assert "PCL" not in desk.detect(name, "--save", "pcd").stderr
    # This one goes through PointXYZ, as users' programs do.
    program("pcl_demean_cloud", "roadplane-out/a.pcd", "by_pcl.pcd")
    assert abs(roadplane.read("by_pcl.pcd").points - table[:, :3] + table[:, :3].mean(axis=0)).max() < 0.005
    assert roadplane.read("roadplane-out/a.pcd").fields["intensity"].dtype == np.float32


def test_a_pcd_far_from_the_origin_keeps_its_millimetres_and_says_what_pcl_will_do(desk):
    np.save("a.npy", points := desk.street(1.73)[:, :3] + np.array([456_000.0, 5_430_000, 100]))
    assert "PCL's PointXYZ loads them as zeros" in desk.detect("a.npy", "--save", "pcd").stderr
    assert (roadplane.read("roadplane-out/a.pcd").points == points).all()


def test_the_confidence_is_printed_recorded_and_in_the_table(desk):
    expected = roadplane.detect(desk.street(1.73)).confidence
    desk.drive("d", 1)
    (record,) = desk.records("d")
    with Path("roadplane-out/planes.csv").open(encoding="utf-8") as table:
        (row,) = csv.DictReader(table)
    assert record["confidence"] == float(row["confidence"]) == pytest.approx(expected, abs=1e-6)
    printed = re.search(r"confidence +([\d.]+)%", desk.detect(desk.scan("a.bin")).stdout)
    assert float(printed[1]) == pytest.approx(100 * expected, abs=0.11)
