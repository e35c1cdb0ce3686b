import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from scipy.io import savemat

from roadplane import RoadplaneError, Scan, formats
from roadplane.datasets import annotations, nuscenes, paper_frames, semantickitti
from roadplane.datasets.labelled import data_folder
from roadplane.evaluation import own

POINTS = np.random.default_rng(0).uniform(-20, 20, (200, 3)).astype(np.float32)
CLASSES = np.resize(np.uint16([40, 48, 10, 0]), 200)
DRIVE = "2011_09_26/2011_09_26_drive_0048_sync"
FRAME = "velodyne_points/data/0000000021.bin"


def put(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    if path.suffix == ".npy":
        np.save(path, content)
    else:
        path.write_bytes(content if isinstance(content, bytes) else content.tobytes())
    return path


def put_scan(path):
    formats.write(path, Scan(POINTS, {"intensity": np.full(200, 0.5, np.float32)}))
    return path


def put_labels(path):
    return put(path, CLASSES.astype("<u4") + (7 << 16))  # the high half is the instance


def test_the_data_folder_is_the_flag_then_the_variable_then_data(monkeypatch):
    monkeypatch.setenv("ROADPLANE_DATA", "variable")
    assert (data_folder("flag"), data_folder("")) == (Path("flag"), Path("variable"))
    monkeypatch.delenv("ROADPLANE_DATA")
    assert data_folder() == Path("data")


@pytest.mark.parametrize(
    ("scans", "labels"),
    [
        *[(home, home) for home in ("", "dataset", "semantickitti", "SemanticKITTI/dataset")],
        ("data_odometry_velodyne/dataset", "data_odometry_labels/dataset"),
    ],
)
def test_semantickitti_is_found_as_it_unpacks_even_in_part(tmp_path, scans, labels):
    for name in ("00/velodyne/000001.bin", "08/velodyne/000002.bin", "11/velodyne/000000.bin"):
        put_scan(tmp_path / scans / "sequences" / name)
    for name in ("00/labels/000000.label", "00/labels/000001.label", "08/labels/000002.label"):
        put_labels(tmp_path / labels / "sequences" / name)
    found = semantickitti.load(tmp_path)
    assert [labelled.name for labelled in found] == ["00/000001", "08/000002"]
    assert found.unlabelled == ("11/000000",)
    (only,) = semantickitti.load(tmp_path, "08")
    np.testing.assert_array_equal(only.scan.points, POINTS)
    np.testing.assert_array_equal(only.classes, CLASSES)


def test_a_scan_is_read_only_when_it_is_reached(tmp_path):
    put_scan(tmp_path / "a.bin")
    put(tmp_path / "b.bin", b"cut")
    for name in "ab":
        put_labels(tmp_path / f"{name}.label")
    scans = iter(own.load(tmp_path))
    assert next(scans).name == "a.bin"
    with pytest.raises(RoadplaneError, match=r"b\.bin"):
        next(scans)


@pytest.fixture
def nuscenes_folder(tmp_path):
    """As the official archives unpack, with one of two keyframes downloaded."""
    home = tmp_path / "nuScenes"
    rings = np.arange(200, dtype=np.float32) % 32
    put(home / "samples/LIDAR_TOP/one.pcd.bin", np.column_stack([POINTS, rings, rings]))
    tables = {"lidarseg": [], "sample_data": [{"token": "c", "filename": "samples/CAM_FRONT/c.jpg"}]}
    for token, name in (("t1", "one"), ("t2", "two")):
        labels = f"lidarseg/v1.0-mini/{token}_lidarseg.bin"
        put(home / labels, np.arange(200, dtype=np.uint8) % 32)
        tables["lidarseg"].append({"token": token, "sample_data_token": token, "filename": labels})
        tables["sample_data"].append({"token": token, "filename": f"samples/LIDAR_TOP/{name}.pcd.bin"})
    for name, rows in tables.items():
        put(home / "v1.0-mini" / f"{name}.json", json.dumps(rows).encode())
    return home


def test_nuscenes_is_joined_through_its_tables_and_mapped(nuscenes_folder):
    (labelled,) = nuscenes.load(nuscenes_folder.parent)
    np.testing.assert_array_equal(labelled.scan.points, POINTS)
    mapped = labelled.classes[[0, 2, 8, 17, 23, 24, 25, 26, 27, 28, 30, 31]]
    assert mapped.tolist() == [1, 30, 30, 10, 18, 40, 49, 48, 72, 50, 70, 0]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("lidarseg/v1.0-mini/t1_lidarseg.bin", bytes(199), "199 labels"),
        ("lidarseg/v1.0-mini/t1_lidarseg.bin", b"(" * 200, "40 is no"),
        ("v1.0-mini/sample_data.json", b'[{"token": "t1", ', "not a nuScenes table"),
        ("v1.0-mini/lidarseg.json", b"[1]", "not a nuScenes table"),
    ],
)
def test_damaged_nuscenes_is_refused_by_name(nuscenes_folder, name, content, message):
    put(nuscenes_folder / name, content)
    with pytest.raises(RoadplaneError, match=f"{Path(name).name}.*{message}"):
        list(nuscenes.load(nuscenes_folder))


def test_annotations_put_the_inliers_first_and_refuse_other_files(tmp_path):
    lifted, path = np.vstack([POINTS.T, np.ones(200)]), tmp_path / "f_data.mat"
    savemat(path, {"inliers": lifted[:, :50], "outliers": lifted[:, 50:]})
    (labelled,) = annotations.load(tmp_path)
    np.testing.assert_array_equal(labelled.scan.points, POINTS)
    assert labelled.classes.tolist() == [49] * 50 + [99] * 150
    whole = path.read_bytes()
    savemat(path, {"inliers": lifted.T})
    for content in (path.read_bytes(), whole[:3000], b"", b"text" * 100):
        path.write_bytes(content)
        with pytest.raises(RoadplaneError, match=r"f_data\.mat"):
            list(annotations.load(tmp_path))


@pytest.mark.parametrize(
    ("scan", "labels", "given"),
    [
        ("a.ply", "a.label", ""),
        ("a.PCD", "labels/a.LABEL", ""),
        ("a.npy", "labels/a.label", "a.npy"),
        ("velodyne/a.bin", "labels/a.label", ""),
        ("scans/a.bin", "labels/a.label", "scans"),
    ],
)
def test_own_labels_are_found_in_the_usual_places(tmp_path, scan, labels, given):
    put_scan(tmp_path / scan)
    put_labels(tmp_path / labels)
    (labelled,) = own.load(tmp_path / given)
    np.testing.assert_array_equal(labelled.classes, CLASSES)


@pytest.mark.parametrize(
    ("values", "classes"),
    [
        (np.array([True, False]), [49, 99]),
        (np.array([1.0, 0.0, 255.0]), [49, 99, 0]),
        (np.uint8([0, 1, 2, 255]), [99, 40, 49, 0]),
    ],
)
def test_own_labels_may_be_a_mask_or_detects_labels(tmp_path, values, classes):
    put_scan(tmp_path / "a.bin")
    mask = put(tmp_path / "a.npy", np.resize(values, (200, 1)))
    for path, labels in ((tmp_path, tmp_path), (tmp_path / "a.bin", mask)):
        (labelled,) = own.load(path, labels)
        np.testing.assert_array_equal(labelled.classes, np.resize(classes, 200))


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.npy", np.ones(199, bool), "199 labels"),
        ("a.npy", np.ones((100, 2), bool), "one value a point"),
        ("a.npy", CLASSES, "one value a point"),
        ("a.npy", np.array([{}] * 200), "not a readable"),
        ("a.label", np.full(201, 40, "<u4"), "201 labels"),
        ("a.label", np.arange(200, dtype="<u4") % 2, "only 0 and 1"),
        ("a.label", np.arange(200, dtype="<u4") % 20, "no SemanticKITTI class"),
    ],
)
def test_labels_that_would_give_a_wrong_score_are_refused(tmp_path, name, content, message):
    put_scan(tmp_path / "a.bin")
    put(tmp_path / "labels" / name, content)
    with pytest.raises(RoadplaneError, match=f"{name}.*{message}"):
        list(own.load(tmp_path))


def test_two_label_files_for_one_scan_are_refused(tmp_path):
    put_scan(tmp_path / "a.bin")
    put_labels(tmp_path / "labels/a.label")
    put(tmp_path / "labels/a.npy", np.ones(200, bool))
    with pytest.raises(RoadplaneError, match="same scan"):
        own.load(tmp_path)


@pytest.mark.parametrize("inside", ["", "kitti_raw", "kitti_raw/2011_09_26", f"kitti_raw/{DRIVE}"])
def test_a_drive_is_found_from_any_folder_above_it_and_takes_own_labels(tmp_path, inside):
    put_scan(tmp_path / "kitti_raw" / DRIVE / FRAME.replace("21", "07"))
    put_labels(tmp_path / "mine/0000000007.label")
    (labelled,) = paper_frames.load(tmp_path / inside, "city-48", tmp_path / "mine")
    assert labelled.name == "48/7"


def test_the_vote_fits_only_its_own_scan(data, tmp_path):
    path = put(tmp_path / DRIVE / FRAME, b"")
    shutil.copyfile(data / "kitti_raw" / DRIVE / FRAME, path)
    cloud = np.fromfile(path, np.float32).reshape(-1, 4)
    put(path, np.nextafter(cloud, np.float32(0)))  # as after a trip through text
    (labelled,) = paper_frames.load_all(tmp_path)
    assert np.median(cloud[labelled.classes == 49, 2]) == pytest.approx(-1.73, abs=0.15)
    moved = cloud.copy()
    moved[1000, 2] += 0.002
    for other in (cloud[:-1], cloud[::-1], moved):
        put(path, other)
        with pytest.raises(RoadplaneError, match="not the scan"):
            list(paper_frames.load(tmp_path, "city-48"))


def test_own_scans_come_in_the_order_that_detect_takes_them(tmp_path):
    for number in (10, 2, 1):
        put_scan(tmp_path / f"scan{number}.bin")
        put_labels(tmp_path / f"scan{number}.label")
    assert list(own.load(tmp_path).readers) == ["scan1.bin", "scan2.bin", "scan10.bin"]
