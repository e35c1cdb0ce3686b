import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import roadplane
from roadplane.datasets.street import Drive, Sensor, Street

OUT = "roadplane-out"


def table(path):
    return np.genfromtxt(path, delimiter=",", names=True, ndmin=1)


@pytest.mark.parametrize(("unit", "scale"), [("m", 1), ("mm", 1000)])
def test_the_boxes_and_every_clouds_objects_are_the_results(desk, unit, scale):
    np.save("a.npy", points := desk.street(1.73)[:, :3] * np.float32(scale))
    desk.detect("a.npy", "--unit", unit, "--save", "objects,ply,pcd,npy,las,laz,label")
    objects, rows = roadplane.detect(points, unit=unit).objects, table(f"{OUT}/a.objects.csv")
    for kind in ("ply", "pcd", "npy", "las", "laz"):
        saved = roadplane.read(f"{OUT}/a.{kind}")
        assert_array_equal(saved.fields["object"], objects.ids)
        assert "object" in saved.added
    assert_array_equal(np.fromfile(f"{OUT}/a.label", "<u4") >> 16, objects.ids + 1)
    assert_array_equal(rows["object"], np.arange(len(objects.boxes)))
    assert_allclose(
        rows[["x", "y", "z", "length", "width", "height", "heading"]].tolist(), objects.boxes, atol=1e-3
    )
    assert_array_equal(rows["on_road"], objects.on_road)
    assert [*rows["points"]] == [np.sum(objects.ids == number) for number in rows["object"]] != []


def test_clouds_are_written_again_when_they_gain_or_lose_their_objects(desk):
    desk.scan("a.bin")
    desk.detect("a.bin", "--save", "ply,grid")
    assert desk.rewritten("a.bin", "--save", "ply,grid,objects") == ["a.json", "a.objects.csv", "a.ply"]
    assert desk.rewritten("a.bin", "--save", "ply,objects") == []
    desk.detect(f"{OUT}/a.ply", "-o", "again")
    assert "object" not in roadplane.read("again/a.ply").fields


def test_a_scan_with_nothing_standing_has_only_the_header(desk):
    np.save("a.npy", np.c_[np.random.default_rng(0).uniform(-15, 15, (6000, 2)), np.full(6000, -1.7)])
    desk.detect("a.npy", "--up", "z", "--save", "objects,label,png")
    assert desk.contents()["a.objects.csv"] == b"object,x,y,z,length,width,height,heading,on_road,points\n"


def test_a_tracked_drives_grid_is_the_trackers_and_has_what_0_2_0s_had(desk):
    tracker, poses = roadplane.Tracker(), []
    for number, one in enumerate(Drive(Street(), Sensor.named("32", columns=500), 3, frames=6)):
        cloud = np.c_[one.scan.points, one.scan.fields["intensity"]].astype("<f4")
        desk.file(f"d/{number}.bin", cloud.tobytes())
        poses.append(one.pose[:3].ravel())
        grid = tracker.detect(cloud, one.pose).grid()
    np.savetxt("poses.txt", poses)
    desk.detect("d", "--poses", "poses.txt", "--save", "grid")
    with np.load(f"{OUT}/5.npz") as saved:
        assert {*saved} == {"classes", "elevation", "origin", "axes", "cell", "free"}
        for name in saved:
            # The file's poses differ in their last digits, which can tip a cell. The blind circle has 700.
            assert np.isclose(saved[name], getattr(grid, name), atol=1e-4, equal_nan=True).mean() > 0.9999


@pytest.mark.parametrize("poses", [(), ("--poses", "poses.txt")])
def test_labels_alone_cost_no_planning(desk, monkeypatch, poses):
    desk.drive("d", 3)
    np.savetxt("poses.txt", [np.eye(4)[:3].ravel()] * 3)
    for name in ("noise", "obstacles", "objects", "edges", "grid"):
        monkeypatch.setattr(roadplane.Result, name, property(lambda _: 1 / 0))
    assert len(desk.records("d", *poses, "--save", "label,ply,pcd,npy,ground,nonground")) == 3


def test_a_scans_noise_gets_the_classes_of_las(desk, monkeypatch):
    cloud = desk.street(1.73).copy()
    cloud[:2, :3] = (6, 0, -2.9), (6, 1, -0.5)
    monkeypatch.setattr(roadplane.Result, "noise", np.arange(len(cloud)) < 2)
    desk.detect(desk.file("a.bin", cloud.tobytes()), "--save", "las")
    classes = roadplane.read(f"{OUT}/a.las").fields["classification"]
    assert ([*classes[:2]], {*classes[2:]}) == ([7, 18], {1, 2})
