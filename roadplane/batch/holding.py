"""Holds each drive's mounting while its scans are detected alone, on any number of workers.

The outcomes come back in order. The rare scan that contradicts those before it is done again here.
"""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import partial

from roadplane.batch.ownership import Record
from roadplane.batch.task import Outcome, Plan, Task, attempt, finish, timed
from roadplane.detection import Result
from roadplane.detection.drive.hold import Evidence, Hold
from roadplane.scan import Scan


def held(outcomes: Iterable[tuple[Task, Outcome]]) -> Iterator[tuple[Task, Outcome]]:
    job = None
    for task, outcome in outcomes:
        if task.job is not job:
            job, hold = task.job, Hold(task.job.settings)
        record = outcome.record or {}
        if (record or outcome.is_refused) and hold.against(_alone(record)) != record.get("held"):
            outcome = attempt(task._replace(is_stale=True), partial(_again, hold, outcome))
            record = outcome.record or {}
        yield task, outcome
        if record:
            alone = _alone(record)
            hold.add(alone, _evidence(record) if "held" in record else alone)


def noted(held: list[float] | None, alone: Evidence | None) -> Record:
    """What an overruled scan's record holds, by which a later run knows whether it still would be."""
    return {"held": held, "alone": alone and list(alone)} if held else {}


class Unchanged(Exception):
    """So that a scan's files are not written twice."""


def _again(hold: Hold, first: Outcome, task: Task, plan: Plan) -> Outcome:
    def find(scan: Scan) -> tuple[Result, float, Record]:
        answer, seconds = timed(hold.detect, scan)
        if not (answer.held or "held" in (first.record or {})):
            raise Unchanged
        return answer.result, seconds, noted(answer.held, answer.alone)

    with suppress(Unchanged):
        return finish(task, plan, find)
    return first


def _alone(record: Record) -> Evidence | None:
    return record["alone"] and Evidence(*record["alone"]) if "held" in record else _evidence(record)


def _evidence(record: Record) -> Evidence | None:
    if record.get("scene") != "scan" or record["sensor"] is None:
        return None
    plane = [*record["plane"][:3], record["sensor_height"]]
    return Evidence(plane, record["confidence"], record["points"] - record["invalid_points"])
