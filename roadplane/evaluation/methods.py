"""Running any method on one scan: the detector, a plane under the paper's budget, a peer or a user's own."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from time import perf_counter
from typing import Any

import numpy as np
from numpy.typing import NDArray

from roadplane import subspace
from roadplane.batch.task import timed
from roadplane.datasets.labelled import Mounting
from roadplane.detection import Result, detect
from roadplane.detection.single_plane import lift, plane_of
from roadplane.errors import DataError, NoGroundError
from roadplane.evaluation import peers, predictions, sensor_frame, surveys
from roadplane.evaluation.measuring import Answer
from roadplane.evaluation.names import ransac_multiple
from roadplane.evaluation.settings import EvalSettings
from roadplane.geometry import Plane
from roadplane.scan import Scan

# The paper gives these as long as PSGM took.
SAME_BUDGET_AS_PSGM = ("reaper", "l21")


Function = Callable[[Scan], Any]
"""A user's method. It returns a `Result`, a `Plane`, or an array that `predictions.parts_of` takes."""


@dataclass(frozen=True, eq=False)
class Contest:
    """One scan, in metres and in its own frame, that each method gets in turn."""

    scan: Scan
    mounting: Mounting
    settings: EvalSettings
    functions: Mapping[str, Function] = field(default_factory=dict)
    survey: bool = False

    def answers(self, method: str) -> list[Answer]:
        """One answer or, from RANSAC, one a seed."""
        seeds = self.settings.seeds if ransac_multiple(method) else 1
        return [self.answer(method, seed) for seed in range(seeds)]

    def answer(self, method: str, seed: int = 0) -> Answer:
        try:
            if method in self.functions:
                return self.ask_function(method)
            if method == "smrf" or (method == "csf" and self.survey):
                return self.ask_survey_filter(method)
            if method in peers.PEERS:
                return self.ask_peer(peers.PEERS[method])
            if method == "psgm":
                return self.psgm[0]
            if method in SAME_BUDGET_AS_PSGM:
                return self.fit(method, self.budget(1))[0]
            if multiple := ransac_multiple(method):
                return self.fit("ransac", self.budget(multiple), seed)[0]
            return self.ask_detector(method)
        except (NoGroundError, DataError) as error:
            return Answer(np.zeros(len(self.scan.points), np.uint8), refusal=str(error) or "no ground")

    def ask_detector(self, method: str) -> Answer:
        settings = replace(self.settings.detector(), method=method, unit="m", classes="ignore")
        answer = self.of_result(*timed(detect, self.scan, settings))
        return answer if method == "dpcp" else replace(answer, height=None, result=None)

    def ask_function(self, method: str) -> Answer:
        given, seconds = timed(self.functions[method], own_copy := self.own_copy())
        if isinstance(given, Result):
            predictions.require_length(given.labels, len(own_copy.points), "what it returned")
            return self.of_result(given, seconds)
        values = np.asarray(given.coefficients if isinstance(given, Plane) else given).squeeze()
        parts = predictions.parts_of(values, len(own_copy.points), "what it returned")
        return replace(self.of_parts(parts), seconds=seconds)

    def of_parts(self, parts: predictions.Parts, metres: float = 1.0) -> Answer:
        """`metres` is the unit of its plane. Without labels, a plane is thresholded as PSGM's is."""
        labels, plane = parts.get("labels", np.empty(0, np.uint8)), parts.get("plane")
        if plane:
            plane = self.from_sensor(Plane(plane.normal, plane.offset * metres))
            if not len(labels):
                labels = (np.abs(plane.distance(self.about_sensor)) < self.settings.threshold).view(np.uint8)
        return Answer(labels, plane=plane, residual=parts.get("residuals"), objects=parts.get("objects"))

    def from_sensor(self, plane: Plane) -> Plane:
        return Plane(plane.normal, plane.offset + float(plane.normal @ self.mounting.position))

    def own_copy(self) -> Scan:
        return self.scan.subset(np.arange(len(self.scan.points)))

    def of_result(self, result: Result, seconds: float) -> Answer:
        plane = self.from_sensor(result.plane)
        return Answer(result.labels, seconds, plane, result.height, result.road_score, result=result)

    def ask_peer(self, peer: peers.Peer) -> Answer:
        rows, cloud = peers.valid_cloud(Scan(self.about_sensor, self.scan.fields))
        segment = peer.segmenter(self.mounting.height)
        with peers.muted_stdout():
            if peer.learns:
                # On this scan and not the one before, so that no frame's score depends on another's.
                segment(cloud)
            found, seconds = timed(segment, cloud)
        ids = None
        if found.objects is not None:
            ids = np.full(len(self.scan.points), -1)
            ids[rows] = found.objects
        ground = peers.ground_mask(self.scan, rows, found.ground)
        return Answer(ground.view(np.uint8), seconds, found.plane, objects=ids)

    def ask_survey_filter(self, method: str) -> Answer:
        points, labels = self.about_sensor[self.valid], np.zeros(len(self.valid), np.uint8)
        peers.require_enough(len(points))
        fields, is_last = self.scan.fields, np.ones(len(points), bool)
        if "return_number" in fields and "number_of_returns" in fields:
            is_last = (fields["return_number"] >= fields["number_of_returns"])[self.valid]
        labels[self.valid], seconds = surveys.find_ground(method, points, is_last)
        return Answer(labels, seconds)

    def budget(self, multiple: float) -> subspace.Budget:
        fit = self.psgm[1]
        if self.settings.budget == "seconds":
            return subspace.Budget(seconds=multiple * fit.seconds)
        return subspace.Budget(passes=multiple * fit.passes)

    @cached_property
    def psgm(self) -> tuple[Answer, subspace.Fit]:
        return self.fit("psgm", None)

    @cached_property
    def about_sensor(self) -> NDArray[np.float64]:
        return sensor_frame.about(self.scan.points, self.mounting.position)

    @cached_property
    def valid(self) -> NDArray[np.bool_]:
        return np.asarray(np.isfinite(self.about_sensor[:, 0]))

    @cached_property
    def valid_points(self) -> NDArray[Any]:
        return self.about_sensor[self.valid].astype(self.scan.points.dtype)

    def fit(self, method: str, budget: subspace.Budget | None, seed: int = 0) -> tuple[Answer, subspace.Fit]:
        """As `detect` runs a single-plane method, but within a budget and from any seed."""
        points = self.valid_points
        began = perf_counter()
        fit = subspace.fit(lift(points), 1, method, budget=budget, seed=seed)
        plane = plane_of(fit.normals)
        near = np.abs(plane.distance(points)) < self.settings.threshold
        seconds = perf_counter() - began
        labels = np.zeros(len(self.valid), np.uint8)
        labels[self.valid] = near
        return Answer(labels, seconds, plane, passes=fit.passes), fit
