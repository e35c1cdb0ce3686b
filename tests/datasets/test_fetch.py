"""`roadplane fetch`, only ever against a server that the test starts on loopback."""

import io
import threading
import zipfile
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from click.testing import CliRunner

from roadplane.cli import main
from roadplane.datasets import download, paper_frames

DRIVE = "2011_09_26/2011_09_26_drive_0048_sync"
DRIVE_URL = "/2011_09_26_drive_0048/2011_09_26_drive_0048_sync.zip"
CALIBRATION = {f"2011_09_26/calib_{name}.txt": b"R: 1" for name in ("velo_to_cam", "cam_to_cam")}
SCANS = {
    f"{DRIVE}/velodyne_points/data/0000000000.bin": b"first scan" * 160,
    f"{DRIVE}/velodyne_points/data/0000000001.bin": b"other scan" * 160,
    f"{DRIVE}/velodyne_points/timestamps.txt": b"2011-09-26 13:00:00.0\n2011-09-26 13:00:00.1\n",
}


def archive(files):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as opened:
        for name, content in files.items():
            opened.writestr(name, content)
    return buffer.getvalue()


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.asked.append(self.path)
        body = self.server.files.get(self.path)
        if body is None:
            self.send_error(403)
            return
        start = int(self.headers.get("Range", "bytes=0-")[6:-1]) * self.server.ranges
        body = body[start:]
        self.server.starts.append(start)
        self.send_response(206 if start else 200)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body[: len(body) // 2] if self.path == self.server.cut else body)

    def log_message(self, *_):
        pass


@pytest.fixture
def server(monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setattr(download, "PAUSES", (0, 0))
    monkeypatch.setattr(download, "CHUNK_BYTES", 100)
    with HTTPServer(("127.0.0.1", 0), Handler) as running:
        running.asked, running.cut, running.starts, running.ranges = [], None, [], False
        running.files = {"/2011_09_26_calib.zip": archive(CALIBRATION), DRIVE_URL: archive(SCANS)}
        threading.Thread(target=running.serve_forever, args=(0.01,), daemon=True).start()
        yield running
        running.shutdown()


def fetch(server, data):
    flags = ["--data", str(data), "--base-url", f"http://127.0.0.1:{server.server_port}"]
    return CliRunner().invoke(main, ["fetch", "city-48", *flags], catch_exceptions=False)


def files_in(folder, under):
    paths = (path for path in folder.rglob("*") if path.is_file())
    return {path.relative_to(folder / under).as_posix(): path.read_bytes() for path in paths}


def test_only_scans_and_calibration_are_unpacked_where_eval_looks(server, tmp_path):
    unwanted = [f"{DRIVE}/image_02/data/0.png", "../out.bin", f"{DRIVE}/velodyne_points/data/../../0.bin"]
    server.files[DRIVE_URL] = archive(SCANS | dict.fromkeys(unwanted, b"no"))
    result = fetch(server, tmp_path / "data")
    assert result.exit_code == 0
    assert "CC BY-NC-SA 3.0" in result.stderr
    assert "100%" in result.stderr
    assert files_in(tmp_path, "data/kitti_raw") == CALIBRATION | SCANS
    assert list(paper_frames.paper_scans(tmp_path / "data", "city-48")) == ["48/0"]


def test_a_second_run_downloads_only_what_is_missing_and_replaces_nothing(server, tmp_path):
    fetch(server, tmp_path)
    fetch(server, tmp_path)
    assert len(server.asked) == 2
    first, second, _ = SCANS
    (tmp_path / "kitti_raw" / first).unlink()
    (tmp_path / "kitti_raw" / second).write_bytes(b"edited")
    fetch(server, tmp_path)
    assert server.asked[2:] == [DRIVE_URL]
    assert files_in(tmp_path, "kitti_raw") == CALIBRATION | SCANS | {second: b"edited"}


@pytest.mark.parametrize(
    ("body", "cut", "message"),
    [
        (archive(SCANS), True, "download failed"),
        (None, False, "(403); download it by hand"),
        (b"<html>Log in</html>", False, "not KITTI's archive"),
        (archive(SCANS).replace(b"other scan", b"OTHER scan"), False, "CRC"),
        (archive({"readme.txt": b"moved"}), False, "none of the expected"),
        (archive(SCANS | {next(iter(SCANS)): bytes(5001)}), False, "larger"),
    ],
    ids=["cut", "missing", "a page", "corrupt", "empty", "oversized"],
)
def test_a_failed_download_leaves_nothing_and_the_next_finishes(
    server, tmp_path, monkeypatch, body, cut, message
):
    monkeypatch.setattr(download, "MAX_FILE_BYTES", 5000)
    server.files[DRIVE_URL], server.cut = body, cut and DRIVE_URL
    result = fetch(server, tmp_path)
    assert result.exit_code == 1
    assert message in result.stderr.splitlines()[-1]
    left = files_in(tmp_path, "kitti_raw")
    assert {name: left[name] for name in left if not (cut and name.endswith(".download"))} == CALIBRATION
    assert not (tmp_path / "kitti_raw" / DRIVE).exists()
    server.files[DRIVE_URL], server.cut = archive(SCANS), None
    assert fetch(server, tmp_path).exit_code == 0
    assert files_in(tmp_path, "kitti_raw") == CALIBRATION | SCANS


def test_ctrl_c_while_unpacking_leaves_nothing(server, tmp_path, monkeypatch):
    def interrupted(self, folder, members):
        self.extract(members[0], folder)
        raise KeyboardInterrupt

    monkeypatch.setattr(zipfile.ZipFile, "extractall", interrupted)
    assert fetch(server, tmp_path).exit_code == 1
    assert not list((tmp_path / "kitti_raw").iterdir())


def test_a_broken_download_is_tried_again_and_the_next_run_resumes_it(server, tmp_path):
    server.cut, server.ranges = DRIVE_URL, True
    assert fetch(server, tmp_path).exit_code == 1
    assert len(set(server.starts)) > 3
    server.cut = None
    assert fetch(server, tmp_path).exit_code == 0
    assert server.starts[-1] > 0.9 * len(server.files[DRIVE_URL])
    assert files_in(tmp_path, "kitti_raw") == CALIBRATION | SCANS
