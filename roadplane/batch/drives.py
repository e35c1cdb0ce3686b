"""Drives whose scans are worked on in order: to track the road with poses, or to write one bag of them."""

from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from functools import partial
from typing import TYPE_CHECKING

from roadplane.batch import holding, ownership
from roadplane.batch.motion import Place, Pose
from roadplane.batch.ownership import Record
from roadplane.batch.task import Job, Outcome, Plan, Task, attempt, finish, timed
from roadplane.detection import Result, Tracker
from roadplane.detection.odometry import Odometry
from roadplane.errors import RoadplaneError
from roadplane.files import atomic_write
from roadplane.scan import Scan

if TYPE_CHECKING:
    from roadplane.ros.bag import Entry, Writer


def bag_task(tasks: list[Task]) -> Task:
    """The bag has a record as a scan does. Its first scan's name tells it from other drives' bags."""
    job, frame, name = tasks[0].job, tasks[0].frame, tasks[0].name
    if len(tasks) > 1 or frame.topic:
        name = f"{job.drive_name}_{name}"
    contents = [(task.context, task.frame.under(job.start).stamp(), task.name) for task in tasks]
    return Task(job, frame, f"{name}.mcap", ownership.digest_of(contents), is_bag=True)


def follow(tasks: list[Task]) -> Iterator[Outcome]:
    """A scan that is up to date is detected again, without writing, if a later one or the bag needs it."""
    job = tasks[0].job
    plan = Plan.unfinished(bag_task(tasks), job.start) if "mcap" in job.settings.save else None
    with writing_bag(plan, job.force) if plan else nullcontext() as writer:
        follower = Follower(job, bool(writer), may_estimate=len(tasks) > 1)
        needed = len(tasks) if writer else last_unfinished(tasks)
        for index, task in enumerate(tasks):
            find = partial(follower.find, index, task)
            outcome = attempt(task, partial(finish, find=find, regardless=index < needed))
            if writer and follower.entries:  # not within the attempt: a failure here is the whole bag's
                writer.add(follower.entries.pop())
            yield outcome


def last_unfinished(tasks: list[Task]) -> int:
    """The position of the last scan that has work left and depends on those before it, or 0."""
    job = tasks[0].job
    if job.trajectory is None:
        for index in reversed(range(len(tasks))):
            if Plan.unfinished(tasks[index], job.start):
                return index
    return 0


@contextmanager
def writing_bag(plan: Plan, force: bool) -> Iterator["Writer"]:
    from roadplane.ros.bag import Writer

    with ownership.recording(plan.path, plan.heading | {"outputs": plan.missing}):
        with atomic_write(plan.path.with_suffix("")) as file, Writer(file) as writer:
            yield writer
        if not force:  # again, since a long drive leaves time for files to arrive
            ownership.require_ours(plan.path, plan.files)


class Follower:
    """What is remembered from one scan of a drive to the next."""

    def __init__(self, job: Job, has_bag: bool, may_estimate: bool) -> None:
        self.settings, self.trajectory, self.has_bag = job.settings, job.trajectory, has_bag
        self.entries: list[Entry] = []
        self.tracker = Tracker(job.settings)
        self.odometry = Odometry(job.settings) if may_estimate and job.settings.poses == "estimate" else None

    def find(self, index: int, task: Task, scan: Scan) -> tuple[Result, float, Record]:
        place = task.place
        try:
            if self.odometry:
                place = Place(self.odometry.locate(scan))
            result, seconds = timed(self.label, scan, place)
        except RoadplaneError as error:
            self.add_to_bag(index, task, scan, error, place.pose)
            raise
        pose = place.pose
        if self.tracker.pose is not None:  # which is the sensor's, even if that one is its vehicle's
            pose = self.tracker.pose.copy()
            pose[:3, 3] /= result.metres
        self.add_to_bag(index, task, scan, result, pose)
        held = holding.noted(*self.tracker.held) if self.tracker.held else {}
        if not self.settings.poses or self.trajectory is not None:
            return result, seconds, held
        lack = "the poses do not reach it" if place.pose is None else "it is a map, or has a single plane"
        cause = self.tracker.fault if self.tracker.scans else lack
        return result, seconds, held | {"tracked": cause is None, "not_tracked_because": cause}

    def label(self, scan: Scan, place: Place) -> Result:
        result = self.tracker.detect(scan, place.pose, following=place.following)
        if self.trajectory is None:
            return result
        from roadplane.survey import with_road

        return with_road(scan, result, self.trajectory)

    def add_to_bag(
        self, index: int, task: Task, scan: Scan, answer: Result | RoadplaneError, pose: Pose | None
    ) -> None:
        if not self.has_bag:
            return
        from roadplane.ros.bag import encode

        settings, seconds = self.settings, task.frame.timestamp
        time = None if seconds is None else round(seconds * 1e6) * 1000
        grid = settings.grid() | {"grid_frame": settings.grid_frame}
        self.entries = [encode(scan, answer, time, index, settings=settings, pose=pose, **grid)]
