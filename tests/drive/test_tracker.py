import pickle
from dataclasses import replace

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

import roadplane
from roadplane.datasets import poses
from roadplane.datasets.classes import ROAD
from roadplane.datasets.street import Drive, Hump, Sensor, Side, Street, Thing
from roadplane.detection.odometry import Odometry
from roadplane.detection.planning.occupancy import OBSTACLE
from roadplane.errors import DataError
from roadplane.evaluation import drive_scores

SENSOR = Sensor.named("64", columns=700)
EMPTY = {"cars": 0, "people": 0, "poles": 0, "bushes": 0, "trees": 0}
BARE = Street(width=10, offset=0, left=Side(parked=0), right=Side(parked=0), **EMPTY)


@pytest.fixture(scope="module")
def drive():
    return list(Drive(Street(bend=150), SENSOR, seed=3, frames=8))


@pytest.fixture(scope="module")
def results(drive):
    return [roadplane.detect(one.scan) for one in drive]


def shifted(pose, x=0.0, y=0.0, z=0.0, yaw=0.0, roll=0.0):
    change = np.eye(4)
    change[:3, :3], change[:3, 3] = Rotation.from_euler("zx", (yaw, roll), True).as_matrix(), (x, y, z)
    return pose @ change


def scored(result, road):
    """With a given road, so that the memory is tested apart from the road's network."""
    road = road & result.ground
    labels = np.where(result.ground, 2 - road, result.labels).astype(np.uint8)
    return replace(result, labels=labels, road_score=np.float32(0.1) * result.ground + np.float32(0.8) * road)


def tracked(results, poses):
    tracker = roadplane.Tracker()
    return tracker, [tracker.fuse(result, pose) for result, pose in zip(results, poses, strict=True)]


def test_one_wrong_scan_is_outvoted(drive, results):
    true = [np.isin(one.classes, ROAD) for one in drive]
    given = [scored(result, road) for result, road in zip(results, true, strict=True)]
    given[6] = scored(results[6], ~true[6])
    tracker, fused = tracked(given, [one.pose for one in drive])
    near = results[6].ground & (np.hypot(*drive[6].scan.points[:, :2].T) < 15)
    assert tracker.scans == len(drive)
    assert (given[6].road != true[6])[near].all()
    assert (fused[6].road != true[6])[near].mean() < 0.1
    assert np.array_equal(fused[6].road, fused[6].road_score > 0.5)


def test_a_lasting_change_is_taken_up(drive, results):
    given = [scored(results[0], np.full(len(results[0].labels), scan < 40)) for scan in range(66)]
    _, fused = tracked(given, [drive[0].pose] * len(given))
    assert fused[39].road.sum() > 1000 and not fused[-1].road.any()


def test_nothing_that_moved_stays_and_nothing_new_is_hidden():
    """A box lies on the road in the fourth scan alone."""
    clear = Drive(BARE, SENSOR, frames=5)
    boxed = Drive(replace(BARE, things=(Thing("box", 10, 0, 0.6, 0.6, 0.25),)), SENSOR, frames=5)[3]
    tracker, fused = roadplane.Tracker(), []
    for one in (clear[0], clear[1], clear[2], boxed, last := clear[4]):
        alone = roadplane.detect(one.scan)
        fused.append(tracker.detect(one.scan, one.pose))
        assert np.array_equal(fused[-1].ground, alone.ground)
        assert np.array_equal(fused[-1].height, alone.height, equal_nan=True)
        assert (fused[-1].grid().classes[alone.grid().classes == OBSTACLE] == OBSTACLE).all()
    assert tracker.scans == 5
    assert (~fused[3].ground[boxed.things == 0]).mean() > 0.7
    where_it_was = np.hypot(*(last.scan.points[:, :2] - (6, 0)).T) < 0.5
    assert where_it_was.any() and fused[4].road[where_it_was].all()
    assert np.abs(fused[4].surface.height_of(last.scan.points[where_it_was])).max() < 0.05


def test_ground_that_is_now_hidden_keeps_its_height():

    drive = Drive(replace(BARE, humps=(Hump(9, 0.1, 4),)), SENSOR, frames=10)
    tracker = roadplane.Tracker()
    for one in drive:
        result = tracker.detect(one.scan, one.pose)
    under = np.column_stack([np.linspace(-2, 2, 21), np.zeros(21), np.full(21, -SENSOR.height)])
    world = under @ one.pose[:3, :3].T + one.pose[:3, 3]
    world[:, 2] = drive.ground_z(world[:, :2])
    true = (world - one.pose[:3, 3]) @ one.pose[:3, :3]
    alone = np.abs(roadplane.detect(one.scan).surface.height_of(true)).mean()
    assert np.abs(result.surface.height_of(true)).mean() < min(0.025, alone / 2)


JUMPS = [{"x": 30}, {"y": 2}, {"x": -4}, {"z": 0.4}, {"yaw": 90}, {"roll": 5}]


@pytest.mark.parametrize("jump", JUMPS, ids=str)
def test_a_jump_resets_it(drive, results, jump):
    tracker, _ = tracked(results[:5], [one.pose for one in drive[:5]])
    after = tracker.fuse(results[5], shifted(drive[5].pose, **jump))
    assert tracker.scans == 1
    assert np.array_equal(after.labels, results[5].labels)


def test_dropped_scans_and_a_halt_are_no_jump(drive, results):
    order = [0, 1, 4, 5, 5, 5]
    assert tracked([results[i] for i in order], [drive[i].pose for i in order])[0].scans == len(order)


def test_its_size_is_fixed_however_far_it_goes(drive, results):
    tracker, sizes = roadplane.Tracker(), set()
    level = Drive(BARE, SENSOR, frames=1)[0]
    result = roadplane.detect(level.scan.subset(level.scan.points[:, 2] < -1.5))  # the same from anywhere
    for metres in range(0, 600, 3):
        tracker.fuse(result, shifted(np.eye(4), x=metres))
        if metres > 60:  # once its trail is full
            sizes.add(round(len(pickle.dumps(tracker)), -4))
    assert tracker.scans == 200 and len(sizes) == 1 and max(sizes) < 8e6


@pytest.mark.parametrize(("unit", "scale"), [("m", 1), ("mm", 1000)])
def test_the_worlds_frame_and_unit_do_not_matter(drive, results, unit, scale):
    world = shifted(np.eye(4), 5e5, 5e6, 300, yaw=70, roll=90)
    tracker, expected = roadplane.Tracker(unit=unit), tracked(results, [one.pose for one in drive])[1]
    for one in drive:
        pose = world @ one.pose
        pose[:3, 3] *= scale
        result = tracker.detect(replace(one.scan, points=one.scan.points * scale), pose[:3])
    assert tracker.scans == len(drive)
    assert (result.labels == expected[-1].labels).mean() > 0.998


@pytest.mark.parametrize(
    "pose", ["pose", np.eye(3), np.eye(4) * 2, np.diag([1, 1, -1, 1]), np.full((4, 4), np.nan)], ids=str
)
def test_a_bad_pose_or_scan_changes_nothing(drive, results, pose):
    tracker, _ = tracked(results[:2], [one.pose for one in drive[:2]])
    before = pickle.dumps(tracker)
    with pytest.raises(DataError, match="pose"):
        tracker.detect(drive[2].scan, pose)
    with pytest.raises(roadplane.RoadplaneError):
        tracker.detect(np.zeros((2, 3)), drive[2].pose)
    assert pickle.dumps(tracker) == before


TURNS = {"10°": (0, 0, 10), "45°": (0, 0, 45), "-90°": (0, 0, -90), "backwards": (0, 0, 180)}
TURNS |= {"a camera's": (-90, 0, -90), "pitched": (0, 20, 0), "inverted": (180, 0, 30)}


@pytest.mark.parametrize("frame", TURNS)
def test_the_poses_of_a_turned_frame_become_the_sensors(drive, results, frame):
    turn = np.eye(4)
    turn[:3, :3] = Rotation.from_euler("xyz", TURNS[frame], True).as_matrix()
    tracker, found = roadplane.Tracker(), []
    for one, result in zip(drive, results, strict=True):
        tracker.fuse(result, one.pose @ turn)
        found.append(tracker.pose)
    step, true = np.linalg.solve(found[4], found[7]), np.linalg.solve(drive[4].pose, drive[7].pose)
    assert tracker.scans >= 5 and np.allclose(step, true, atol=0.08)


@pytest.mark.parametrize("scale", [0, 0.001, 0.3048, 1 / 0.3048, 100])
def test_poses_in_another_unit_are_not_fused(drive, results, scale):
    tracker = roadplane.Tracker()
    for index, (one, result) in enumerate(zip(drive, results, strict=True)):
        pose = one.pose.copy()
        pose[:3, 3] *= scale
        assert np.array_equal(tracker.fuse(result, pose).labels, result.labels)
        assert not index or ("jump" if scale > 10 else "one unit") in tracker.fault


def test_poses_from_another_time_are_not_fused(results):
    """They are those of a sharp bend."""
    tracker, pose = roadplane.Tracker(), np.eye(4)
    for index, result in enumerate(results):
        pose = shifted(pose, x=1, yaw=-5)
        assert np.array_equal(tracker.fuse(result, pose).labels, result.labels)
        assert not index or "one clock" in tracker.fault


@pytest.fixture(scope="module")
def swept():
    drive = Drive(Street(bend=60), Sensor.named("32", columns=480), 2, 4, 2.0, duration=0.1, rocking=1.0)
    return drive, list(drive)


CLOCKS = {
    "time": lambda seconds: seconds,
    "t": lambda seconds: (seconds * 1e9).astype(np.uint32),
    "timestamp": lambda seconds: seconds.astype(np.float64) + 1.7e9,
    "TIMESTAMP (ns)": lambda seconds: (seconds * 1e9).astype(np.int64) + 990 * 10**9,
    "offset_time": lambda seconds: seconds * 1000,
}


@pytest.mark.parametrize("name", CLOCKS)
def test_a_sweep_is_corrected_for_its_motion(swept, name):
    drive, (first, one, later, _) = swept
    scan = replace(one.scan, fields={name: CLOCKS[name](one.scan.fields["time"])})
    before, tracker = scan.points.copy(), roadplane.Tracker()
    tracker.detect(first.scan, first.pose)
    result = tracker.detect(scan, one.pose, following=(later.pose, 0.1))

    def error(found):
        """Of the road's points against the true ground, by the scan's one pose."""
        world = found.positions()[np.isin(one.classes, ROAD)] @ one.pose[:3, :3].T + one.pose[:3, 3]
        return np.nanmean(np.abs(world[:, 2] - drive.ground_z(np.nan_to_num(world[:, :2]))))

    assert error(result) < min(0.012, error(roadplane.detect(scan)) / 3)
    assert np.array_equal(scan.points, before) and len(result.labels) == len(before)


def test_a_sweep_that_its_driver_corrected_is_not_corrected_again(swept):
    _, (_, one, later, _) = swept
    shares, step = one.scan.fields["time"] / 0.1, np.linalg.solve(one.pose, later.pose)
    turns = Rotation.from_rotvec(np.outer(shares, Rotation.from_matrix(step[:3, :3]).as_rotvec()))
    scan = replace(one.scan, points=turns.apply(one.scan.points) + np.outer(shares, step[:3, 3]))
    tracker = roadplane.Tracker()
    tracker.detect(scan, one.pose)
    result = tracker.detect(scan, one.pose, following=(later.pose, 0.1))
    assert tracker.scans == 2 and np.array_equal(result.height, roadplane.detect(scan).height)


def test_without_the_road_only_the_surface_is_remembered(drive):
    tracker = roadplane.Tracker(road=False)
    for one in drive[:3]:
        result = tracker.detect(one.scan, one.pose)
    assert tracker.scans == 3 and result.road_score is None
    assert np.array_equal(result.labels, roadplane.detect(one.scan, road=False).labels)


def test_estimated_poses_follow_the_true_ones(drive):
    pytest.importorskip("kiss_icp")
    odometry = Odometry(roadplane.Settings(unit="cm"))
    found = [odometry.locate(one.scan.points * 100) for one in drive]
    assert np.array_equal(odometry.locate(np.full((500, 3), np.nan)), found[-1])
    # The first steps, from a standing start, may be missed.
    step, true = np.linalg.inv(found[3]) @ found[-1], np.linalg.inv(drive[3].pose) @ drive[-1].pose
    assert np.allclose(step[:3, 3] / 100, true[:3, 3], atol=0.2)
    assert np.allclose(step[:3, :3], true[:3, :3], atol=0.01)


def test_a_real_drive_is_steadier_than_scan_by_scan(data):

    folder = data / "streets/sequences/kitti_00run"
    files = sorted(folder.glob("velodyne/*.bin"))
    matrices = poses.read(folder / "poses.txt").of_scans([file.stem for file in files])
    scans = [roadplane.read(file) for file in files]
    alone = [roadplane.detect(scan) for scan in scans]
    tracker, fused = tracked(alone, matrices)
    classes = [np.fromfile(folder / f"labels/{file.stem}.label", np.uint32) & 0xFFFF for file in files]

    def flicker(results):
        sweeps = [
            drive_scores.Sweep(scans[i].points, matrices[i], classes[i], results[i].road) for i in (8, 9)
        ]
        return drive_scores.flicker(*sweeps)

    assert tracker.scans == len(files)
    assert flicker(fused) < min(0.03, flicker(alone) * 0.7)
