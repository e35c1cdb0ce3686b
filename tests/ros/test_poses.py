from types import SimpleNamespace as Message

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.spatial.transform import Rotation

from roadplane.errors import DataError
from roadplane.ros import rotations
from roadplane.ros.cdr import Header
from roadplane.ros.poses import MOST_KEPT, Poses

EPOCH = 1_700_000_000 * 10**9


def matrix(place, turn):
    return np.block([[turn.as_matrix(), np.c_[list(place)]], [0, 0, 0, 1]])


def parts(pose, sign=1):
    turn = sign * Rotation.from_matrix(pose[:3, :3]).as_quat()
    return Message(**dict(zip("xyz", pose[:3, 3], strict=True))), Message(
        **dict(zip("xyzw", turn, strict=True))
    )


def header(seconds, frame):
    sec, nanosec = divmod(EPOCH + round(seconds * 1e9), 10**9)
    return Message(stamp=Message(sec=sec, nanosec=nanosec), frame_id=frame)


def odometry(seconds, pose, sign=1):
    position, orientation = parts(pose, sign)
    inner = Message(pose=Message(position=position, orientation=orientation))
    return Message(header=header(seconds, "odom"), child_frame_id="base_link", pose=inner)


def link(parent, child, pose):
    translation, rotation = parts(pose)
    inner = Message(translation=translation, rotation=rotation)
    return Message(transforms=[Message(header=header(0, parent), child_frame_id=child, transform=inner)])


def on_bend(seconds):
    """At 10 m/s, round a radius of 50 m."""
    angle = 3 + seconds / 5
    return matrix((50 * np.sin(angle), -50 * np.cos(angle), 0), Rotation.from_euler("z", angle))


def driven(rate=50, until=2):
    poses = Poses()
    for step in range(until * rate + 1):
        poses.add_odometry(odometry(step / rate, on_bend(step / rate), sign=(-1) ** step))
    return poses


def at(seconds, frame="base_link"):
    return Header(EPOCH + round(seconds * 1e9), frame)


def test_rotations_agree_with_scipy():
    halves = [Rotation.from_rotvec(np.pi * axis) for axis in np.eye(3)]
    for turn in [*Rotation.random(50, 1), *halves, Rotation.identity()]:
        pose = rotations.pose_of(turn.as_matrix(), np.array([1.0, 2, 3]))
        assert abs(np.dot(pose[3:], turn.as_quat())) == pytest.approx(1)
        assert_allclose(rotations.matrix_of(pose), matrix((1, 2, 3), turn), atol=1e-12)
    urdf = matrix((1, 2, 3), Rotation.from_euler("xyz", [0.3, -1.1, 2.5]))
    assert_allclose(rotations.from_angles(1, 2, 3, 0.3, -1.1, 2.5), urdf, atol=1e-12)


@pytest.mark.parametrize("rate", [10, 50])
@pytest.mark.parametrize("seconds", [-0.02, 0, 0.71, 1.005, 2, 2.003, 2.1])
def test_the_pose_is_that_of_the_clouds_stamp(rate, seconds):
    assert_allclose(driven(rate).of(at(seconds)), on_bend(seconds), atol=0.025)


def test_noise_is_not_magnified_past_the_last_message():
    poses, noise = Poses(), np.random.default_rng(0).normal(0, 0.01, (401, 3))
    for step, place in enumerate(noise):
        poses.add_odometry(odometry(step / 200, matrix(place, Rotation.identity())))
    assert np.abs(poses.of(at(2.2))[:3, 3]).max() < 0.1


@pytest.mark.parametrize("seconds", [-0.3, 2.3, 1e6])
def test_odometry_from_another_time_gives_no_pose(seconds):
    with pytest.raises(DataError, match="from the cloud's stamp"):
        driven().of(at(seconds))


def test_one_message_serves_only_its_own_stamp():
    poses = Poses()
    with pytest.raises(DataError, match="no odometry"):
        poses.of(at(0))
    poses.add_odometry(odometry(0, on_bend(0)))
    assert_allclose(poses.of(at(0)), on_bend(0), atol=1e-9)
    with pytest.raises(DataError):
        poses.of(at(0.1))


def test_the_sensor_is_placed_by_static_transforms_or_the_mounting():
    base, rack, sensor = (matrix(turn.as_rotvec(), turn) for turn in Rotation.random(3, 2))
    poses = driven()
    with pytest.raises(DataError, match="give mounting"):
        poses.of(at(1, "lidar"))
    assert_allclose(poses.of(at(1, "lidar"), sensor), on_bend(1) @ sensor, atol=1e-9)
    for parent, child, pose in (
        ("rack", "/lidar", sensor),
        ("body", "base_link", base),
        ("body", "rack", rack),
    ):
        poses.add_static(link(parent, child, pose))
    assert_allclose(poses.of(at(1, "lidar")), on_bend(1) @ np.linalg.inv(base) @ rack @ sensor, atol=1e-9)
    assert_allclose(poses.of(at(1, "odom")), np.eye(4))


def moving(seconds, parent, child, pose):
    message = link(parent, child, pose)
    message.transforms[0].header = header(seconds, parent)
    return message


@pytest.mark.parametrize("by_tf", [False, True])
def test_tf_moves_the_vehicle_and_a_joint_and_a_localisers_jumps_are_left_out(by_tf):
    def joint(seconds):
        return matrix((1, 0, 2), Rotation.from_euler("y", seconds / 4))

    poses, sensor = driven(), matrix((0, 0, 0.1), Rotation.from_euler("z", 1))
    poses.add_static(link("mast", "lidar", sensor))
    poses.add_transforms(moving(0, "map", "odom", on_bend(7)))
    for seconds in np.arange(0, 2, 0.05):
        poses.add_transforms(moving(seconds, "odom", "base_link", on_bend(seconds)))
        poses.add_transforms(moving(seconds, "base_link", "mast", joint(seconds)))
    assert_allclose(
        poses.of(at(1.02, "lidar"), None, by_tf), on_bend(1.02) @ joint(1.02) @ sensor, atol=0.002
    )
    assert_allclose(poses.of(at(1, "other"), sensor, by_tf), on_bend(1) @ sensor, atol=1e-6)


def test_a_loop_of_frames_ends():
    poses = driven()
    poses.add_static(link("a", "lidar", np.eye(4)))
    poses.add_static(link("lidar", "a", np.eye(4)))
    with pytest.raises(DataError, match="give mounting"):
        poses.of(at(1, "lidar"))


def test_what_is_no_pose_is_passed_over():
    poses, unset, lost = driven(), odometry(2.01, np.eye(4)), odometry(2.02, on_bend(2))
    unset.pose.pose.orientation.w, lost.pose.pose.position.x = 0.0, np.nan
    poses.add_odometry(unset)
    poses.add_odometry(lost)
    assert_allclose(poses.of(at(2.02)), on_bend(2.02), atol=0.01)


def test_a_bag_that_starts_again_forgets_and_a_long_drive_keeps_only_its_end():
    poses = driven()
    poses.add_odometry(odometry(0, np.eye(4)))
    assert_allclose(poses.of(at(0)), np.eye(4))
    with pytest.raises(DataError):
        poses.of(at(1))
    with pytest.raises(DataError):
        driven(100, MOST_KEPT // 100 + 1).of(at(0))


def test_a_cloud_is_placed_in_any_frame_that_the_odometry_the_tree_or_the_mounting_reaches():
    poses, top = driven(), matrix((1, 0, 2), Rotation.from_euler("y", 0.4))
    assert_allclose(poses.into("odom", at(1, "top"), top), on_bend(1) @ top, atol=1e-6)
    assert_allclose(poses.into("base_link", at(1, "top"), top), top, atol=1e-9)
    with pytest.raises(DataError, match="'base_link'"):
        poses.into("base_link", at(1, "top"), None)
    poses.add_static(link("base_link", "top", top))
    poses.add_static(link("base_link", "rear", rear := matrix((-1, 0, 0), Rotation.from_euler("z", 3))))
    assert_allclose(poses.into("/rear", at(1, "top"), None), np.linalg.inv(rear) @ top, atol=1e-9)
    assert_allclose(poses.into("odom", at(1, "top"), None), on_bend(1) @ top, atol=1e-6)
    assert_allclose(poses.into("top", at(1, "top"), None), np.eye(4))
    with pytest.raises(DataError, match="'map'"):
        poses.into("map", at(1, "top"), None)
