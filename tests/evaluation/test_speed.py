import json
import os

import pytest

from roadplane import NoGroundError
from roadplane.evaluation import evaluate, speed


def test_a_race_is_pinned_and_each_call_follows_one_of_the_references():
    calls, allowed = [], os.sched_getaffinity(0) if speed.CAN_PIN else None

    def call(name):
        return lambda: calls.append((name, allowed and len(os.sched_getaffinity(0))))

    timings = speed.race([{name: call(name + scan) for name in "abc"} for scan in "xy"], rounds=6)
    assert "".join(name for name, _ in calls) == "axbxaxcxaybyaycy" * 7
    assert [timing.calls for timing in timings] == [24, 12, 12]
    assert {cores for _, cores in calls} == {allowed and 1}
    assert allowed is None or os.sched_getaffinity(0) == allowed


def test_speed_is_the_ratio_of_medians_and_refusals_and_late_rounds_are_not_timed(monkeypatch):
    clock = [0.0]
    monkeypatch.setattr(speed, "perf_counter", lambda: clock[0])

    def taking(seconds):
        return lambda: clock.__setitem__(0, clock[0] + seconds)

    def refuse():
        raise NoGroundError("no ground")

    timings = speed.race([{"patchworkpp": taking(4), "mine": taking(0.5), "shy": refuse}])
    assert speed.table(timings).rows == [
        ["Patchwork++", "6", "4000.00", "4000.00", "1.0×"],
        ["mine", "3", "500.00", "500.00", "8.0×"],
    ]


def test_a_run_times_every_method_that_it_can_call(dataset, options, no_plots):
    def low(scan):
        return scan.points[:, 2] < -1.5

    run = evaluate("04", ["dpcp", "psgm", "linefit", low], speed=True, **options)
    timings = json.loads(run.json.read_text())["speed"]
    assert [t["method"] for t in timings] == [
        "patchworkpp",
        speed.GROUND_ONLY,
        "dpcp",
        "psgm",
        "linefit",
        "low",
    ]
    for timing in timings:
        assert timing["speed"] * timing["median_seconds"] == pytest.approx(timings[0]["median_seconds"])
    assert "roadplane, road=False" in run.text()
