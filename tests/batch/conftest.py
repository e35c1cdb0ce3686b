import json
import os
import re
import subprocess
import sys
import time
from contextlib import ExitStack
from functools import cache
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner

import roadplane
import roadplane.formats
from roadplane.cli import main
from roadplane.datasets.street import Sensor, simulate

CALIBRATION = """P2: 70 0 60 0 0 70 18 0 0 0 1 0
R0_rect: 1 0 0 0 1 0 0 0 1
Tr_velo_to_cam: 0 -1 0 0 0 0 -1 -0.08 1 0 0 -0.27
"""


@cache
def street(height):
    scan = simulate(sensor=Sensor(beams=32, columns=300, height=height)).scan
    return np.column_stack([scan.points, scan.fields["intensity"]]).astype(np.float32)


class Desk:
    """A user's working folder, and the command run in it."""

    street = staticmethod(street)

    def scan(self, path, height=1.73):
        path = self.file(path, b"")
        if path.suffix == ".bin":
            street(height).tofile(path)
        else:
            points = street(height)
            roadplane.formats.write(path, roadplane.Scan(points[:, :3], {"intensity": points[:, 3]}))
        return path

    def drive(self, folder, count, height=1.73):
        first = self.scan(f"{folder}/000000.bin", height)
        for number in range(1, count):
            first.with_name(f"{number:06d}.bin").write_bytes(first.read_bytes())

    def file(self, path, content):
        path = Path(path)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    def calibration(self, path, drop="-0.08"):
        return self.file(path, CALIBRATION.replace("-0.08", drop))

    def detect(self, *arguments, code=0):
        result = CliRunner().invoke(main, ["detect", "-j1", *map(str, arguments)], catch_exceptions=False)
        assert result.exit_code == code, result.output
        return result

    def records(self, *arguments, code=0):
        lines = self.detect(*arguments, "--json", code=code).stdout.splitlines()
        return [json.loads(line) for line in lines]

    def files(self, folder="roadplane-out"):
        return sorted(
            path.relative_to(folder).as_posix() for path in Path(folder).rglob("*") if path.is_file()
        )

    def contents(self, folder="roadplane-out"):
        """Every file's bytes, without the one line that holds a time."""
        files = {name: (Path(folder) / name).read_bytes() for name in self.files(folder)}
        return {name: re.sub(rb'"time_ms": .*', b"", content) for name, content in files.items()}

    def rewritten(self, *arguments):
        """The scans' files that a run writes."""

        with ExitStack() as stack:  # while a file is open, no other can get its inode
            old = [
                os.fstat(stack.enter_context(Path("roadplane-out", n).open()).fileno()) for n in self.files()
            ]
            self.detect(*arguments)
            inodes = {name: Path("roadplane-out", name).stat().st_ino for name in self.files()}
        kept = {status.st_ino for status in old}
        return [
            name for name, inode in inodes.items() if inode not in kept and not name.startswith("planes.")
        ]

    def start(self, *arguments, **options):
        """Start Python as a process group of its own, which the fixture ends."""
        root = str(Path(roadplane.__file__).parents[1])
        environment = os.environ | {"PYTHONPATH": root}
        options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True} | options
        command = [sys.executable, *map(str, arguments)]
        self.started.append(subprocess.Popen(command, env=environment, start_new_session=True, **options))
        return self.started[-1]

    def wait_for(self, condition):
        deadline = time.monotonic() + 90
        while not condition():
            assert time.monotonic() < deadline
            time.sleep(0.005)


@pytest.fixture
def desk(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    desk = Desk()
    desk.started = []
    yield desk
    for process in desk.started:
        process.kill()
        process.communicate(timeout=30)
