import numpy as np
import pytest
from scipy.spatial.transform import Rotation, Slerp

from roadplane.datasets import poses
from roadplane.errors import FileError

TO_CAMERA = np.array([[0, -1, 0, 0.01], [0, 0, -1, -0.05], [1, 0, 0, -0.3], [0, 0, 0, 1]])
COUNT = 20
TIMES = 1.6e9 + np.arange(COUNT) / 10
STEMS = [f"{number:06d}" for number in range(COUNT)]


@pytest.fixture(scope="module")
def truth():
    """A car in a bend, from the origin."""
    step = np.eye(4)
    step[:3, :3], step[:3, 3] = Rotation.from_rotvec([0.002, -0.004, 0.05]).as_matrix(), (1, 0.02, 0)
    return np.array([np.linalg.matrix_power(step, number) for number in range(COUNT)])


def kitti_rows(matrices):
    return matrices[:, :3].reshape(-1, 12)


def tum_rows(matrices, times=TIMES):
    return np.column_stack([times, matrices[:, :3, 3], Rotation.from_matrix(matrices[:, :3, :3]).as_quat()])


def text_of(rows):
    return "".join(" ".join(f"{value:.6f}" for value in row) + "\n" for row in rows)


@pytest.fixture
def read(tmp_path):
    def read(content, calibration=None):
        path = tmp_path / "path.txt"
        path.write_bytes((content if isinstance(content, str) else text_of(content)).encode())
        return poses.read(path, calibration)

    return read


FORMS = {
    "kitti": kitti_rows,
    "4x4": lambda matrices: matrices.reshape(-1, 16),
    "numbered": lambda matrices: np.column_stack([range(COUNT), matrices.reshape(-1, 16)]),
    "timed": lambda matrices: np.column_stack([TIMES, kitti_rows(matrices)]),
    "tum": tum_rows,
    "tum by frame": lambda matrices: tum_rows(matrices, range(COUNT)),
}
SAVED = {
    "clean": lambda text: text,
    "windows": lambda text: "\ufeff" + text.replace("\n", "\r\n"),
    "commas": lambda text: text.replace(" ", ","),
    "commas and spaces": lambda text: text.replace(" ", ", "),
    "tabs": lambda text: text.replace(" ", "\t"),
    "decimal commas": lambda text: text.replace(".", ","),
    "semicolons": lambda text: text.replace(" ", ";").replace(".", ",") + ";;;\n",
    "quoted": lambda text: '"' + text.strip().replace(" ", '","').replace("\n", '"\n"') + '"',
    "headed": lambda text: "Drive 7\n\n# 20 poses\n" + text.replace("\n", " \n\n"),
}


@pytest.mark.parametrize("saved", SAVED)
@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_poses_however_it_is_saved(truth, read, form, saved):
    found = read(SAVED[saved](text_of(FORMS[form](truth)))).of_scans(STEMS)
    assert np.allclose(found, truth, atol=1e-5)


@pytest.mark.parametrize(
    "header", ["# timestamp tx ty tz qw qx qy qz", "Time,X (m),Y (m),Z (m),q_w,q_x,q_y,q_z"]
)
def test_a_header_may_put_the_quaternions_w_first(truth, read, header):
    rows = tum_rows(truth)[:, [0, 1, 2, 3, 7, 4, 5, 6]]
    assert np.allclose(read(f"{header}\n{text_of(rows)}").matrices, truth, atol=1e-5)


def named_tables(truth):
    place, turn = truth[:, :3, 3], Rotation.from_matrix(truth[:, :3, :3])
    quaternion, angles, spare = turn.as_quat(), turn.as_euler("xyz"), np.full((COUNT, 3), 0.5)
    compass = np.degrees(angles) * (1, -1, -1) + (0, 0, 90)
    parts = [f"position/{axis}" for axis in "xyz"] + [f"orientation/{axis}" for axis in "xyzw"]
    ros = " ".join(f"field/pose/pose/{part}" for part in parts)
    return {
        "#timestamp[ns] p_RS_R_x p_RS_R_y p_RS_R_z q_RS_w q_RS_x q_RS_y q_RS_z v_RS_R_x v_RS_R_y v_RS_R_z":
            [TIMES * 1e9, place, quaternion[:, [3, 0, 1, 2]], spare],
        f"%time field/header/stamp {ros} field/twist/twist/linear/x":
            [TIMES + 9, TIMES * 1e9, place, quaternion, TIMES],
        "vx vy vz sec nanosec X Y Z QX QY QZ QW": [spare, TIMES // 1, TIMES % 1 * 1e9, place, quaternion],
        "time x y z roll pitch yaw": [TIMES, place, angles],
        "time x y z roll pitch yaw speed": [TIMES, place, np.degrees(angles), TIMES],
        "GpsTime Easting Northing Height Roll Pitch Heading": [TIMES, place, compass],
        "heading pitch roll z y x t": [np.radians(compass)[:, ::-1], place[:, ::-1], TIMES],
        "time x y z roll pitch heading": [TIMES, place, angles],
    }  # fmt: skip


@pytest.mark.parametrize("saved", SAVED)
def test_a_table_is_read_by_its_columns_names(truth, read, saved):
    for header, columns in named_tables(truth).items():
        found = read(SAVED[saved](f"{header}\n{text_of(np.column_stack(columns))}"))
        assert np.allclose(found.matrices, truth, atol=1e-5), header
        assert np.abs(found.times - TIMES).max() < 1e-5, header


def test_columns_of_words_and_empty_ones_are_passed_over(truth, read):
    rows = "".join(f"RTK fix,,{line.replace(' ', ',')}\n" for line in text_of(tum_rows(truth)).splitlines())
    assert np.allclose(read("status,note,time,x,y,z,qx,qy,qz,qw\n" + rows).matrices, truth, atol=1e-5)


def test_a_matrix_keeps_its_form_under_a_header(truth, read):
    header = "r11 r12 r13 tx r21 r22 r23 ty r31 r32 r33 tz\n"
    assert np.allclose(read(header + text_of(kitti_rows(truth))).matrices, truth, atol=1e-5)


@pytest.mark.parametrize("header", ["", "X Y Z\n"])
def test_positions_alone_are_a_path_and_place_no_scan(truth, read, header):
    path = read(header + text_of(truth[:, :3, 3]))
    assert np.allclose(path.matrices[:, :3, 3], truth[:, :3, 3], atol=1e-5)
    with pytest.raises(FileError, match="need qx"):
        path.of_scans(STEMS)


@pytest.mark.parametrize(
    ("stamps", "recorded"),
    [(TIMES, TIMES + 0.11), (TIMES, TIMES + 1e6), (TIMES - 1.5e9, TIMES), (TIMES * 0, TIMES)],
    ids=["a lag", "a replay", "the sensor's own clock", "no stamps"],
)
def test_a_bags_scans_are_matched_on_the_clock_of_the_poses(truth, read, stamps, recorded):
    assert read(tum_rows(truth)).clock_of(list(stamps), list(recorded)) == list(TIMES)


@pytest.mark.parametrize("of_camera", [True, False])
def test_a_calibration_is_applied_to_a_cameras_poses_and_not_to_the_scanners(
    truth, read, tmp_path, of_camera
):
    calibration = tmp_path / "calib.txt"
    calibration.write_text("Tr: " + text_of([TO_CAMERA[:3].ravel()]))
    written = TO_CAMERA @ truth @ np.linalg.inv(TO_CAMERA) if of_camera else truth
    assert np.allclose(read(kitti_rows(written), calibration).matrices, truth, atol=1e-5)


def test_some_scans_of_a_sequence_take_the_lines_of_their_numbers(truth, read):
    assert np.allclose(read(kitti_rows(truth)).of_scans(STEMS[5:15:3]), truth[5:15:3], atol=1e-5)


@pytest.mark.parametrize("name", [None, "{:.6f}", "cloud_{ns}"])
def test_poses_are_interpolated_to_the_scans_times(truth, read, name):
    times = TIMES[2:9] + 0.03
    stems = [name.format(time, ns=round(time * 1e9)) for time in times] if name else STEMS[:7]
    found = read(tum_rows(truth)).of_scans(stems, [None] * 7 if name else list(times))
    turns = Slerp(TIMES, Rotation.from_matrix(truth[:, :3, :3]))(times)
    assert np.allclose(found[:, :3, :3], turns.as_matrix(), atol=1e-4)
    assert np.allclose(found[:, 0, 3], np.interp(times, TIMES, truth[:, 0, 3]), atol=1e-4)


def changed(rows, line, columns, factor):
    rows = rows.copy()
    rows[line - 1, columns] *= factor
    return rows


BAD = {
    "19 poses for 20 scans; the file is short": lambda truth: kitti_rows(truth)[:-1],
    "line 20 has 11 numbers; line 1 has 12": lambda truth: text_of(kitti_rows(truth)).rsplit(" ", 1)[0],
    "line 1 has 6 numbers; KITTI's form": lambda truth: kitti_rows(truth)[:, :6],
    "line 1 has 'l.000000' where": lambda truth: "l" + text_of(kitti_rows(truth))[1:],
    "line 1 has '#REF!' where": lambda truth: "#REF!" + text_of(kitti_rows(truth))[8:],
    "line 1 has 'nan' where": lambda truth: changed(kitti_rows(truth), 1, slice(None), np.nan),
    "line 4 has 'nan' where": lambda truth: changed(kitti_rows(truth), 4, slice(None), np.nan),
    "line 7 is not rigid: it stretches": lambda truth: changed(kitti_rows(truth), 7, slice(None), 1.02),
    "line 7 is not rigid: it mirrors": lambda truth: changed(kitti_rows(truth), 7, slice(4), -1),
    "line 2 is not rigid: its last row": lambda truth: truth.transpose(0, 2, 1).reshape(-1, 16),
    "line 3 is not rigid: its quaternion": lambda truth: changed(tum_rows(truth), 3, slice(4, 8), 0),
    "line 2 is earlier": lambda truth: tum_rows(truth)[::-1],
    "and scan 000011 is at": lambda truth: tum_rows(truth)[:10],
    "no pose from": lambda truth: tum_rows(truth, TIMES + 5 * (np.arange(COUNT) > 8)),
    "no line of numbers": lambda truth: "",
}


@pytest.mark.parametrize("cause", BAD)
def test_a_bad_file_gets_one_line_that_names_it(truth, read, cause):
    with pytest.raises(FileError) as raised:
        read(BAD[cause](truth)).of_scans(STEMS, list(TIMES))
    assert "path.txt: " in str(raised.value) and cause in str(raised.value) and "\n" not in str(raised.value)


def test_spare_poses_are_not_dealt_out_by_guess(truth, read):
    with pytest.raises(FileError, match="names are not the numbers"):
        read(kitti_rows(truth)).of_scans(["a", "b"])
    with pytest.raises(FileError, match="no times"):
        read(tum_rows(truth)).of_scans(STEMS[:2])
