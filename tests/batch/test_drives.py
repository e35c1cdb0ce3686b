import csv
import errno
import json
import os
import re
import signal
import socket
import subprocess
from itertools import accumulate, count
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest

from roadplane.batch import executors, task
from roadplane.batch.workers import ordered_map, ordered_streams
from roadplane.display import chart

OUT = Path("roadplane-out")
DETECT = ("-m", "roadplane", "detect")
SVG = "{http://www.w3.org/2000/svg}"


def rows():
    with (OUT / "planes.csv").open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def mounting():
    return json.loads((OUT / "planes.json").read_text())["mounting"]


def test_one_bad_scan_is_reported_and_the_rest_go_on(desk):
    for number, height in enumerate([1.73, 2.2, 1.73, 1.73]):
        desk.scan(f"d/velodyne/{number}.bin", height)
    desk.file("d/velodyne/2.bin", "")
    desk.file("d/times.txt", "0\n0.1\n0.2\n0.3\n")
    result = desk.detect("d", "missing.bin", code=1)

    assert re.findall(r"Error: (\S+):", result.stderr) == ["d/velodyne/2.bin", "missing.bin"]
    assert "3 done, 2 failed" in result.stdout
    table = rows()
    assert [row["status"] for row in table] == ["ok", "ok", "failed", "ok", "failed"]
    assert (table[2]["error"], table[2]["height"], table[3]["timestamp"]) == (
        "the file is empty",
        "",
        "0.300000",
    )
    record = json.loads((OUT / "1.json").read_text())
    assert [float(table[1][key]) for key in "abcd"] == record["plane"]
    for column, key in [
        ("height", "sensor_height"),
        ("pitch", "pitch"),
        ("roll", "roll"),
        ("support", "support"),
    ]:
        assert float(table[1][column]) == pytest.approx(record[key], abs=1e-4)
    assert f"d/velodyne/1.bin: height {record['sensor_height']:.3f} m" in result.stdout
    assert mounting()["height"] == pytest.approx(float(table[0]["height"]), abs=1e-4)
    assert f"{mounting()['height']:.3f} m" in result.stdout
    assert f"median {mounting()['height']:.3f}" in (OUT / "planes.svg").read_text(encoding="utf-8")


def test_scans_in_map_coordinates_take_no_part_in_the_mounting(desk):
    Path("maps").mkdir()
    for name in "ab":
        np.save(f"maps/{name}.npy", desk.street(2.2)[:, :3] + np.array([5e5, 5e6, 300]))
    assert "Mounting" not in desk.detect("maps").stdout
    assert mounting() is None
    assert [(row["height"], row["status"]) for row in rows()] == [("", "ok")] * 2
    assert "Pitch" in (OUT / "planes.svg").read_text(encoding="utf-8")

    desk.detect("maps", desk.scan("c.bin"))
    own = json.loads((OUT / "c.json").read_text())
    assert list(mounting().values()) == pytest.approx(
        [own[key] for key in ("sensor_height", "pitch", "roll")]
    )


def test_a_run_of_bad_scans_has_no_mounting_or_plot(desk):
    desk.drive("d", 2)
    desk.detect("d")
    for scan in Path("d").iterdir():
        scan.write_bytes(b"")
    desk.detect("d", code=1)
    assert (mounting(), (OUT / "planes.svg").exists()) == (None, False)


def test_the_median_roll_of_an_upside_down_sensor(desk, monkeypatch):
    rolls, figures = iter([179.0, -179.5, -178.0, 179.8]), task.figures
    monkeypatch.setattr(task, "figures", lambda *arguments: figures(*arguments) | {"roll": next(rolls)})
    desk.drive("d", 4)
    desk.detect("d")
    assert mounting()["roll"] == pytest.approx(-179.85)


def test_odd_names_stay_text(desk):
    for name in ("=1+1", '@a,"b"', "straße", os.fsdecode(b"caf\xe9")):
        desk.scan(f"d/{name}.bin")
    assert len(desk.records("d")) == 4
    assert [row["frame"] for row in rows()] == ["'=1+1", '\'@a,"b"', "caf\\xe9", "straße"]
    assert "caf\\xe9.bin" in desk.detect(os.fsdecode(b"d/caf\xe9.bin")).stdout


@pytest.mark.parametrize("length", [1, 2, 50, 100_000])
def test_the_plot_shows_a_single_spike_in_any_drive(length):
    values = np.full(length, 1.7)
    values[length // 2] = 2.0
    values[: length // 10] = np.nan
    text = chart.svg([chart.Series("Height", values, 1.7)])
    line = next(p for p in ElementTree.fromstring(text).iter(f"{SVG}path") if p.get("stroke") == chart.LINE)
    places = np.array(re.findall(r"[ML](\S+) (\S+?)V([\d.]+)", line.get("d")), float)
    x, _, y = places[places[:, 2].argmin()]
    assert x == pytest.approx((length // 2 + 0.5) / length * chart.WIDTH, abs=1)
    assert length == 1 or 0 < y < chart.PANEL_HEIGHT * 0.1
    assert ("no value" in text) == (length >= 10)
    assert len(text) < 50_000


def test_results_are_the_same_with_any_number_of_jobs(desk):
    for number in range(21):
        desk.scan(f"d/velodyne/{number}.bin", [1.73, 2.2][number % 2])
    desk.file("d/velodyne/7.bin", "")
    desk.calibration("d/calib.txt")
    kinds = "ply,pcd,npy,label,ground,nonground,kitti-plane"
    printed = [desk.records("d", "--save", kinds, "-j", jobs, "-o", jobs, code=1) for jobs in "13"]
    assert [record["scan"] for record in printed[0]] == [record["scan"] for record in printed[1]]
    assert desk.contents("1") == desk.contents("3")


def test_tasks_are_taken_only_as_workers_need_them():
    taken = count()
    answers = ordered_map(abs, taken, 10**9, jobs=2)
    assert [next(answers) for _ in range(40)] == list(range(40))
    answers.close()
    assert next(taken) < 300


@pytest.mark.parametrize("jobs", [1, 2])
def test_a_stream_is_answered_in_order_by_one_call(jobs):
    streams = [[1, 2, 3], [10], [5, 5]]
    assert list(ordered_streams(accumulate, streams, 3, jobs)) == [1, 3, 6, 10, 5, 10]


@pytest.mark.parametrize("always", [False, True])
def test_a_killed_worker_costs_at_most_the_scan_that_kills_it(desk, monkeypatch, always):
    finish = task.finish

    def die_on_one(work, plan):
        if work.name == "000009" and (always or not Path("died").exists()):
            Path("died").touch()
            desk.file(OUT / ".000009.label.0123abcd.partial", "half")
            os.kill(os.getpid(), signal.SIGKILL)
        return finish(work, plan)

    monkeypatch.setattr(task, "finish", die_on_one)  # forked workers inherit it
    desk.drive("d", 30)
    desk.detect("d", "-j2", "--save", "label", code=int(always))
    assert [row["frame"] for row in rows() if row["status"] != "ok"] == ["000009"] * always
    assert len(desk.files()) == 3 + 2 * (30 - always)


def test_a_fault_on_one_scan_does_not_end_the_run(desk, monkeypatch):
    faults, detect = iter([KeyError(7)]), task.detect

    def fail_once(*arguments):
        for fault in faults:
            raise fault
        return detect(*arguments)

    monkeypatch.setattr(task, "detect", fail_once)
    desk.drive("d", 2)
    desk.detect("d", code=1)
    assert [row["error"] for row in rows()] == ["unexpected KeyError: 7", ""]


@pytest.mark.parametrize("jobs", ["-j1", "-j2"])
def test_a_full_disk_stops_the_run_and_a_rerun_finishes_it(desk, monkeypatch, jobs):
    replace = os.replace

    def full_from_the_third(source, target):
        if target.name >= "000002.json":
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        return replace(source, target)

    desk.drive("d", 6)
    with monkeypatch.context() as patch:
        patch.setattr(os, "replace", full_from_the_third)
        result = desk.detect("d", jobs, "--save", "label", code=1)
    assert re.fullmatch(r"Error: \S+000002.json: cannot write: No space left on device\n", result.stderr)
    assert desk.files() == ["000000.json", "000000.label", "000001.json", "000001.label"]
    assert "4 done, 2 already up to date" in desk.detect("d", jobs, "--save", "label").stdout


@pytest.mark.parametrize(
    ("send", "number"), [(os.killpg, signal.SIGINT), (os.killpg, signal.SIGKILL), (os.kill, signal.SIGKILL)]
)
def test_an_interrupted_run_leaves_whole_files_and_a_rerun_finishes_it(desk, send, number):
    # The lines that nobody reads fill the pipe, which holds the run back until the signal arrives.
    desk.drive("d", 120)
    process = desk.start(
        *DETECT, "d", "-j2", "--json", "--save", "label", pipesize=4096,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.default_int_handler),
    )  # fmt: skip
    desk.wait_for((OUT / "000010.json").exists)
    send(process.pid, number)
    _, errors = process.communicate(timeout=30)  # returns only once no worker holds the pipes
    assert process.returncode != 0
    assert "Traceback" not in errors
    left = desk.contents()
    assert "planes.csv" not in left
    assert number != signal.SIGINT or not any("partial" in name for name in left)

    assert "already up to date" in desk.detect("d", "--save", "label").stdout
    whole = desk.contents()
    assert len(whole) == 3 + 2 * 120
    assert {whole[name] for name in whole if name.endswith("label")} == {whole["000119.label"]}
    assert all(content == whole[name] for name, content in left.items() if "partial" not in name)


def test_a_terminal_gets_a_progress_bar(desk):
    import pty
    import termios

    desk.drive("d", 3)
    screen, terminal = pty.openpty()
    termios.tcsetwinsize(terminal, (24, 80))
    assert desk.start(*DETECT, "d", stderr=terminal).wait(60) == 0
    assert b"0/3" in os.read(screen, 10_000)
    os.close(screen), os.close(terminal)


@pytest.fixture
def cluster(desk):
    """A scheduler and two workers on loopback, which start in another folder than the command does."""
    Path("elsewhere").mkdir()
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL, "cwd": "elsewhere"}
    loopback = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    loopback += ["--scheduler-file", "scheduler.json"]
    scheduler = desk.start("-m", "dask", "scheduler", "--port", "0", *loopback, **quiet)
    worker = ["-m", "dask", "worker", "--nthreads", "1", "--no-nanny", "--local-directory", ".", *loopback]
    workers = [desk.start(*worker, **quiet) for _ in range(2)]

    import distributed

    with distributed.Client(scheduler_file="elsewhere/scheduler.json", timeout=90) as client:
        client.wait_for_workers(2, timeout=90)
        return client.scheduler.address, scheduler, workers


def test_a_cluster_survives_a_lost_worker_and_reports_a_lost_scheduler(desk, cluster, monkeypatch):
    address, scheduler, workers = cluster
    desk.drive("d", 200)
    desk.file("d/000100.bin", "")
    desk.detect("d", "--save", "label", "-o", "local", code=1)

    def run_and_kill(victim, output):
        # Unread lines hold the run back until the kill.
        flags = ["--save", "label", "--json", "-o", output, "--scheduler", address]
        process = desk.start(*DETECT, "d", *flags, pipesize=4096)
        desk.wait_for(Path(output, "000003.json").exists)
        victim.kill()
        assert not Path(output, "000199.json").exists()
        errors = process.communicate(timeout=90)[1]
        assert process.returncode == 1
        return re.findall(r"^Error: (.*)", errors, re.MULTILINE)

    assert run_and_kill(workers[0], "out") == ["d/000100.bin: the file is empty"]
    assert desk.contents("out") == desk.contents("local")

    monkeypatch.setattr("roadplane.batch.executors.__version__", "99")
    assert "needs roadplane 99" in desk.detect("d", "--scheduler", address, code=1).stderr
    assert run_and_kill(scheduler, "cut") == [executors.LOST_CLUSTER]


def test_a_scheduler_that_does_not_answer_is_named(desk, monkeypatch):
    monkeypatch.setattr("roadplane.batch.executors.CONNECT_SECONDS", 0.2)
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{deaf.getsockname()[1]}"
        result = desk.detect(desk.scan("a.bin"), "--scheduler", address, code=1)
    assert result.stderr == f"Error: {address}: no Dask scheduler answers there\n"
