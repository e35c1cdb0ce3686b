"""The viewer in a real window, on an X server that the tests start, with real key presses."""

import os
import queue
import signal
import subprocess
import sys
import threading
import time
from contextlib import contextmanager
from functools import partial

import numpy as np
import pytest
from click.testing import CliRunner
from PIL import Image, ImageGrab

from roadplane import formats
from roadplane.batch import outputs
from roadplane.cli import main
from roadplane.display import legend, stage, window
from roadplane.display.colours import (
    BOX_COLOURS,
    EDGE_COLOUR,
    FREE_COLOUR,
    HEIGHT_SCALE,
    KIND_COLOURS,
    LABEL_COLOURS,
    ON_ROAD,
    SCORE_SCALE,
)

PATIENCE = 60  # s; only a failing test waits this long
VIEW = [sys.executable, "-m", "roadplane", "view"]
ROAD, PAVEMENT, LEVEL = LABEL_COLOURS[1], LABEL_COLOURS[2], HEIGHT_SCALE[0.0]
KINDS = {"road": ROAD, "other ground": PAVEMENT, "on the road": KIND_COLOURS[ON_ROAD]}
GRID = stage.GRID_COLOUR


@pytest.fixture(scope="module")
def screen(xvfb):
    with xvfb() as (_, name):
        yield name


@pytest.fixture
def cloud(street, truth, tmp_path):
    outputs.save("ply", tmp_path / "drive/0.ply", street.scan, truth)
    return tmp_path / "drive/0.ply"


def having(picture, colour):
    """Below the legend."""
    found = np.abs(np.asarray(picture.convert("RGB")).astype(int) - colour).max(axis=2) < 8
    found[: legend_of(picture)[0] + legend.HEIGHT] = False
    return found


def legend_of(picture):
    """Its first row on the screen, and its pixels."""
    pixels = np.asarray(picture.convert("RGB"))
    top, left = divmod(int((pixels == legend.PAPER).all(axis=2).argmax()), pixels.shape[1])
    return top, pixels[top : top + legend.HEIGHT, left : left + window.SIZE[0]]


def reads(picture, title, entries):
    """Whether the legend starts with this. Drawing may shift a pixel's value a little."""
    expected = np.asarray(legend.picture(title, entries, window.SIZE[0])).astype(int)
    found, inked = legend_of(picture)[1], (expected != legend.PAPER).any(axis=2)
    return found.shape == expected.shape and np.abs(found - expected)[inked].mean() < 12


def run(arguments, display, **environment):
    inherited = {name: value for name, value in os.environ.items() if name != "DISPLAY"}
    environment = inherited | environment | ({"DISPLAY": display} if display else {})
    return subprocess.run(arguments, env=environment, capture_output=True, text=True, timeout=PATIENCE)


class User:
    """Sits at a running viewer: presses keys, reads the terminal and looks at the screen."""

    def __init__(self, process, display):
        self.process, self.display, self.lines = process, display, queue.Queue()
        threading.Thread(
            target=lambda: [self.lines.put(line) for line in process.stderr], daemon=True
        ).start()

    def read(self):
        return self.lines.get(timeout=PATIENCE).strip()

    def xdotool(self, *arguments):
        assert run(["xdotool", *map(str, arguments)], self.display).returncode == 0

    def press(self, key):
        # With no window manager, keys go to the window under the pointer.
        self.xdotool("mousemove", 600, 400, "key", key)

    def sees(self, condition):
        deadline = time.monotonic() + PATIENCE
        while not condition(picture := ImageGrab.grab(xdisplay=self.display)):
            assert time.monotonic() < deadline
            time.sleep(0.05)
        return picture


@contextmanager
def viewing(display, *arguments):
    command, environment = [*VIEW, *map(str, arguments)], os.environ | {"DISPLAY": display}
    # A shell's background job would pass its deafness to Ctrl-C on to the viewer.
    listen = partial(signal.signal, signal.SIGINT, signal.default_int_handler)
    with subprocess.Popen(
        command, env=environment, stderr=subprocess.PIPE, text=True, preexec_fn=listen
    ) as process:
        try:
            yield User(process, display)
        finally:
            process.kill()


def test_keys_change_the_colours_the_plane_and_the_camera(screen, cloud):
    with viewing(screen, cloud) as user:
        assert user.read().startswith("Keys: L labels")
        first = user.sees(lambda p: min(having(p, c).sum() for c in (ROAD, PAVEMENT, GRID)) > 1000)
        user.sees(lambda p: reads(p, f"[1/1] {cloud}", KINDS))
        assert min(having(first, colour).sum() for colour in (KIND_COLOURS[ON_ROAD], EDGE_COLOUR)) > 200
        user.press("e")
        user.sees(lambda p: having(p, EDGE_COLOUR).sum() < having(first, EDGE_COLOUR).sum() - 200)
        user.press("e")
        user.press("h")
        user.sees(lambda p: reads(p, f"[1/1] {cloud}", {"Above the ground:": None}))
        user.sees(lambda p: having(p, LEVEL).sum() > 1000 and having(p, PAVEMENT).sum() == 0)
        user.press("l")
        # Open3D draws its shapes in the order of their addresses, which decides a few ties in depth.
        user.sees(lambda p: np.any(np.asarray(p) != np.asarray(first), axis=2).sum() < 100)
        user.press("g")
        user.sees(lambda p: having(p, GRID).sum() < 50 and having(p, ROAD).sum() > 1000)
        user.press("g")
        user.sees(lambda p: having(p, GRID).sum() > 1000)
        user.xdotool("click", "--repeat", 3, "--delay", 10, 5)
        user.sees(lambda p: np.sum(having(p, ROAD) != having(first, ROAD)) > 5000)
        user.xdotool("mousedown", 1, "mousemove", 700, 450, "mousemove", 800, 480, "mouseup", 1)
        user.sees(lambda p: reads(p, f"[1/1] {cloud}", KINDS))
        user.press("r")
        user.sees(lambda p: np.sum(having(p, ROAD) != having(first, ROAD)) < 200)
        user.press("q")
        assert user.process.wait(PATIENCE) == 0


def test_keys_hide_and_show_the_boxes_and_the_free_space(screen, street, tmp_path):
    formats.write(tmp_path / "scan.ply", street.scan)
    with viewing(screen, tmp_path / "scan.ply") as user:
        for key, colour, least in ("b", BOX_COLOURS[False], 500), ("f", FREE_COLOUR, 20_000):
            for is_shown in (True, False):
                user.sees(lambda p, c=colour, n=least, shown=is_shown: (having(p, c).sum() > n) == shown)
                user.press(key)
            user.sees(lambda p, c=colour, n=least: having(p, c).sum() > n)


def test_a_drive_steps_and_plays_past_a_bad_scan(screen, cloud):
    drive, scan = cloud.parent, formats.read(cloud)
    (drive / "1.ply").write_bytes(cloud.read_bytes()[:5000])
    formats.write(drive / "2.ply", scan.subset(scan.fields["label"] != 2))
    with viewing(screen, drive) as user:
        assert "Space play" in user.read()
        assert user.read() == f"[1/3] {cloud}"
        user.sees(lambda p: having(p, PAVEMENT).sum() > 1000)
        user.press("Right")
        assert user.read().startswith(f"[2/3] Error: {drive / '1.ply'}")
        user.sees(lambda p: having(p, ROAD).sum() == 0 and having(p, GRID).sum() > 1000)
        user.press("Right")
        assert user.read().startswith("[3/3]")
        user.sees(lambda p: having(p, ROAD).sum() > 1000 and having(p, PAVEMENT).sum() == 0)
        user.sees(lambda p: reads(p, f"[3/3] {drive / '2.ply'}", {}))
        for key, places in [("Left", "2"), ("Home", "1"), ("space", "23"), ("space", "123"), ("Home", "1")]:
            user.press(key)
            assert "".join(user.read()[1] for _ in places) == places
        user.press("End")
        assert user.read().startswith("[3/3]")
        user.press("Escape")
        assert user.process.wait(PATIENCE) == 1


def test_ctrl_c_closes_the_window(screen, cloud):
    with viewing(screen, cloud) as user:
        user.sees(lambda p: having(p, ROAD).sum() > 1000)
        user.process.send_signal(signal.SIGINT)
        assert user.process.wait(PATIENCE) == 1


def test_a_screenshot_is_alike_for_any_mounting_and_with_invalid_points(screen, street, truth, tmp_path):
    np.savez(tmp_path / "street.npz", points=street.scan.points, labels=truth.labels, height=truth.height)
    script = f"""
import numpy as np
from roadplane.detection import Labelling
from roadplane import Plane
from roadplane.display.viewer import Frame, show
points, labels, height = np.load(r"{tmp_path}/street.npz").values()
up = np.array([0.0, 0.0, 1.0])
show(Frame("", points, Labelling(Plane(up, 1.73), labels, height, 0, 0)), r"{tmp_path}/plain.png")

points = 1000 * (points * (1, -1, -1) + (456000, 5430000, 115))
points = np.vstack([points, (np.nan, 0, 0), (0, 0, 0), (np.inf, 1, 1), (1e12, 0, 0)])
labels, height = np.r_[labels, np.uint8([255, 255, 255, 0])], np.r_[height, [np.nan] * 3, 9]
show(Frame("", points, Labelling(Plane(-up, 116730), labels, height, 0, 0), "mm"), r"{tmp_path}/odd.png")
"""
    done = run([sys.executable, "-c", script], screen)
    assert (done.returncode, done.stdout, done.stderr) == (0, "", "")
    plain, odd = (having(Image.open(tmp_path / name), ROAD) for name in ("plain.png", "odd.png"))
    assert plain.shape[::-1] == window.SIZE and plain.sum() > 10_000
    assert np.sum(plain & odd) > 0.95 * np.sum(plain | odd)
    assert np.argwhere(plain).mean(axis=0) / plain.shape == pytest.approx((0.5, 0.5), abs=0.1)


@pytest.mark.parametrize(("by", "colour"), [("height", LEVEL), ("score", SCORE_SCALE[0.0])])
def test_a_screenshot_of_a_real_scan_shows_its_ground(screen, data, tmp_path, by, colour):
    scan, shot = data / "semantickitti/sequences/00/velodyne/000000.bin", tmp_path / "new/shot.PNG"
    done = run([*VIEW, scan, "--screenshot", shot, "--colour", by], screen)
    assert (done.returncode, done.stdout, done.stderr) == (0, "", f"Wrote {shot}\n")
    assert having(Image.open(shot), colour).sum() > 10_000


def assert_one_line(done, *phrases):
    assert (done.returncode, done.stdout, done.stderr.count("\n")) == (1, "", 1), done.stderr
    assert all(phrase in done.stderr for phrase in phrases), done.stderr


def test_with_no_display_it_says_what_to_do(cloud):
    assert_one_line(run([*VIEW, cloud], None), "no display", "xvfb-run", "--save png")


def test_with_a_frozen_and_then_a_dead_display_it_says_so(xvfb, cloud):
    hasty = "import roadplane.display.window as w, roadplane.cli as c; w.DISPLAY_PATIENCE = 0.3; c.main()"
    with xvfb() as (server, display):
        server.send_signal(signal.SIGSTOP)
        try:
            frozen = run([sys.executable, "-c", hasty, "view", cloud], display)
        finally:
            server.send_signal(signal.SIGCONT)
    assert_one_line(frozen, f"{display} does not answer")
    assert_one_line(run([*VIEW, cloud], display), f"{display} does not answer")


def test_with_no_opengl_it_says_what_to_install(xvfb, cloud):
    with xvfb("-extension", "GLX") as (_, display):
        assert_one_line(run([*VIEW, cloud], display), "OpenGL", "mesa")


@pytest.mark.parametrize(
    ("error", "advice"),
    [
        ("ModuleNotFoundError('none', name='open3d')", "pip install"),
        ("ImportError('libusb-1.0.so.0: cannot open\\nshared object file')", "apt install"),
        ("OSError('libGL.so.1: cannot open shared object file')", "apt install"),
    ],
)
def test_without_a_working_open3d_it_says_what_to_install(screen, cloud, tmp_path, error, advice):
    (tmp_path / "open3d.py").write_text(f"raise {error}")
    path = os.pathsep.join([str(tmp_path), os.environ.get("PYTHONPATH", "")])
    assert_one_line(run([*VIEW, cloud], screen, PYTHONPATH=path), advice)


@pytest.mark.parametrize("name", ["missing.bin", "empty.bin", "folder"])
def test_a_bad_input_is_named_even_with_no_display(name, tmp_path):
    (tmp_path / "empty.bin").touch()
    (tmp_path / "folder").mkdir()
    assert_one_line(run([*VIEW, tmp_path / name, "--screenshot", tmp_path / "a.png"], None), name)
    assert not (tmp_path / "a.png").exists()


def test_a_screenshot_never_replaces_a_scan(cloud):
    before = cloud.read_bytes()
    assert CliRunner().invoke(main, ["view", str(cloud), "--screenshot", str(cloud)]).exit_code == 2
    assert cloud.read_bytes() == before
