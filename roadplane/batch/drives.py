"""Drives whose scans are worked on in order: to track the road with poses, or to write one bag of them."""

from collections.abc import Iterator
from contextlib import ExitStack
from functools import partial
from importlib import import_module
from pathlib import Path
from typing import Any

from roadplane.batch import ownership
from roadplane.batch.task import Outcome, Plan, Task, attempt, finish, stamp, timed
from roadplane.datasets import kitti
from roadplane.detection import Result, Tracker, detect, odometry
from roadplane.errors import RoadplaneError
from roadplane.files import atomic_write
from roadplane.scan import Scan


def bag_task(tasks: list[Task]) -> Task:
    """The bag has a record as a scan does. Its first scan's name tells it from other drives' bags."""
    job, frame, name, *_ = tasks[0]
    if tasks[1:] or frame.topic:
        name = f"{(kitti.drive_folder(Path(job.source)) or Path(job.source)).stem}_{name}"
    context = ownership.digest_of([(t.context, stamp(Path(job.start, t.frame.file)), t.name) for t in tasks])
    return Task(job, frame, f"{name}.mcap", context, is_bag=True)


def follow(tasks: list[Task]) -> Iterator[Outcome]:
    """A scan that is up to date is detected again, without writing, if a later one or the bag needs it."""
    job, settings = tasks[0].job, tasks[0].job.settings
    tracker, writer = Tracker(settings), None
    locator = odometry.Odometry(settings) if settings.poses == "estimate" and tasks[1:] else None
    grid = {"overhead": settings.overhead} | ({"cell": settings.cell} if settings.cell else {})

    def label(scan: Scan, pose: Any) -> Result:
        result = detect(scan, settings) if pose is None else tracker.detect(scan, pose)
        if job.trajectory is not None:
            result = import_module("roadplane.survey").with_road(scan, result, job.trajectory)
        return result

    def find(index: int, scan: Scan) -> tuple[Result, float]:
        pose, time = tasks[index].pose, tasks[index].frame.timestamp

        def record(answer: Result | RoadplaneError) -> None:
            if writer:
                nanoseconds = None if time is None else round(time * 1e6) * 1000
                writer.add(bag.encode(scan, answer, nanoseconds, index, settings=settings, pose=pose, **grid))

        try:
            pose = locator.locate(scan) if locator else pose
            result, seconds = timed(label, scan, pose)
        except RoadplaneError as error:
            record(error)
            raise
        record(result)
        return result, seconds

    with ExitStack() as stack:
        plans = (Plan.of(task, job.start) for task in tasks if settings.poses and job.trajectory is None)
        needed = max((index for index, plan in enumerate(plans) if plan and not plan.is_done), default=0)
        if "mcap" in settings.save and (plan := Plan.of(bag_task(tasks), job.start)) and not plan.is_done:
            from roadplane.ros import bag

            stack.enter_context(ownership.recording(plan.path, plan.heading | {"outputs": plan.missing}))
            if not job.force:  # as it ends, since a long drive leaves time for files to arrive
                stack.callback(ownership.require_ours, plan.path, plan.files)
            file = stack.enter_context(atomic_write(plan.path.with_suffix("")))
            writer, needed = stack.enter_context(bag.Writer(file)), len(tasks)
        for index, task in enumerate(tasks):
            yield attempt(task, partial(finish, find=partial(find, index), regardless=index < needed))
