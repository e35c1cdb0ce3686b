"""LAS files that are streamed in tiles. Their work is shared out, and their outputs are written here."""

from collections.abc import Callable, Iterator
from contextlib import closing
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np

from roadplane import survey
from roadplane.batch import outputs, summary
from roadplane.batch.task import Outcome, Plan, Task, attempt, conclude
from roadplane.batch.workers import ordered_map


def classify(tasks: list[Task], others: list[Path]) -> Iterator[tuple[Task, Outcome]]:
    """The outcomes of one drive's streamed files, to which `others` give margins."""
    job, settings = tasks[0].job, tasks[0].job.settings
    todo = {task.name: task for task in tasks if Plan.unfinished(task)}

    def mapper(function: Callable[[Any], Any], items: list[Any]) -> Iterator[Any]:
        return ordered_map(function, items, len(items), settings.jobs, settings.scheduler, chunk=1)

    paths, scratch = [task.frame.path for task in todo.values()], Path(settings.output)
    results = survey.classify(paths, others, settings, scratch, mapper, job.trajectory, progress=True)
    with closing(results):
        for task in tasks:
            work = partial(save_result, next(results)[1]) if task.name in todo else None
            yield task, attempt(task, work)


def save_result(done: survey.Classified | Exception, task: Task, plan: Plan) -> Outcome:
    if isinstance(done, Exception):
        raise done
    settings, whole = task.job.settings, cache(done.whole)

    def write(kind: str, path: Path) -> str | None:
        if kind not in survey.STREAMED:
            return outputs.save(kind, path, *whole(), settings, str(task.frame), plan.cameras[kind])
        done.save(kind, path, settings.road_class, settings.cell, settings.only_classes, settings.interval)
        return None

    figures = summary.map_figures(done, done.counts, done.is_split, done.unit, done.seconds)
    profile = partial(done.profile, np.asarray(task.job.trajectory))
    return conclude(task, plan, figures | {"stamp": None, "frame_id": None}, write, profile)
