"""The node's work on one cloud, apart from ROS."""

from collections.abc import Callable, Collection
from contextlib import suppress
from importlib import import_module
from typing import Any, NamedTuple

import numpy as np

from roadplane.config import METRES_PER_UNIT
from roadplane.detection import Result, Tracker
from roadplane.detection.drive.knocks import Watch
from roadplane.detection.road import model
from roadplane.errors import DataError, RoadplaneError
from roadplane.formats.escaping import one_line
from roadplane.pointcloud2 import stamp_of
from roadplane.ros import clouds, messages
from roadplane.ros.cdr import Header
from roadplane.ros.clouds import Cloud
from roadplane.ros.poses import Poses, is_tf
from roadplane.ros.settings import NodeSettings
from roadplane.scan import Scan, as_scan

# What the detector loads for edges, for snow and for poses that do not fit. No cloud should wait for them.
ON_FIRST_USE = ("contourpy", "scipy.sparse", "scipy.spatial")
Publish = Callable[[str, bytes], None]


class Report(NamedTuple):
    header: Header
    level: int
    text: str
    figures: dict[str, str]

    def warning(self, text: str | None) -> "Report":
        level = max(self.level, messages.WARN)
        return self._replace(level=level, text=f"{self.text}; {text}") if text else self


class Labeller:
    def __init__(self, settings: NodeSettings, poses: Poses) -> None:
        model.load(settings.model)  # a bad file is refused now, and not with each cloud
        self.settings, self.poses = settings, poses
        self._detector, self._mounting = settings.detector(), settings.mounting_matrix()
        self._metres = METRES_PER_UNIT.get(settings.unit, 1.0)
        self._tracker = Tracker(self._detector)
        self._watch = Watch(calibrated) if (calibrated := settings.calibrated()) else None
        for name in ON_FIRST_USE:
            import_module(name)

    def label(self, message: Any, topics: Collection[str], publish: Publish, figures: bool = True) -> Report:
        """Publish a PointCloud2's messages on `topics`, each as soon as it is built."""
        header = Header(stamp_of(message), message.header.frame_id)
        settings, frame, lack = self.settings, None, None
        if (name := settings.grid_frame) and "grid" in topics:
            try:
                frame = messages.Frame(name, self.poses.into(name, header, self._mounting))
            except DataError as error:
                topics, lack = {*topics} - {"grid"}, f"no grid: {error}"
        grid = messages.GridOptions(settings.cell, settings.reach, settings.overhead, frame)

        def send(outputs: messages.Messages, level: int, text: str) -> Report:
            for topic in messages.TOPICS:
                if topic in topics and (data := outputs.build(topic)):
                    publish(topic, data)
            return Report(header, level, text, outputs.figures() if figures else {}).warning(lack)

        try:
            scan, cloud = self._read(message)
            result, level, text = self._detect(scan, header)
            report = send(messages.Found(header, cloud, result, grid), level, text)
            watch, tracker = self._watch, self._tracker
            return report.warning(watch.warning(result, tracker.pose, not tracker.fault) if watch else None)
        except RoadplaneError as error:
            cause = str(error)
        except Exception as error:  # even a fault in roadplane must leave the planner its obstacles
            cause = f"unexpected {type(error).__name__}: {one_line(error)}"
        with np.errstate(all="ignore"):  # misread bytes make any number
            scan, cloud = self._read_what_is_sound(message)
            blocked = messages.Blocked(header, cloud, scan.points * self._metres, self._detector, grid)
            return send(blocked, messages.ERROR, cause)

    def _read(self, message: Any) -> tuple[Scan, Cloud]:
        scan = as_scan(message)
        return scan, Cloud.of_message(message) if self._metres == 1 else Cloud.of_scan(scan, self._metres)

    def _read_what_is_sound(self, message: Any) -> tuple[Scan, Cloud]:
        with suppress(DataError):
            return self._read(message)
        try:
            scan = clouds.salvaged(message)
        except DataError:
            scan = Scan(np.empty((0, 3), np.float32))
        return scan, Cloud.of_scan(scan, self._metres)

    def _detect(self, scan: Scan, header: Header) -> tuple[Result, int, str]:
        odometry, pose, cause = self.settings.odometry, None, None
        if odometry:
            try:
                pose = self.poses.of(header, self._mounting, is_tf(odometry))
                pose[:3, 3] /= self._metres
            except DataError as error:
                cause = str(error)
        result = self._tracker.detect(scan, pose)
        if cause := cause or self._tracker.fault:
            return result, messages.WARN, f"ground found, but not tracked: {cause}"
        return result, messages.OK, "ground found" + " and tracked" * bool(odometry)
