"""A street with everything in it, scanned once or all along a drive."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from roadplane.datasets.labelled import LabelledScan
from roadplane.datasets.street import land, models
from roadplane.datasets.street.chance import Array
from roadplane.datasets.street.layout import Street
from roadplane.datasets.street.objects import Object, assemble, stand
from roadplane.datasets.street.paint import Paint
from roadplane.datasets.street.scanner import Sweep, sweep
from roadplane.datasets.street.scenery import Scenery
from roadplane.datasets.street.sensor import Rig, Sensor
from roadplane.datasets.street.solids import Solids, joined
from roadplane.datasets.street.terrain import Terrain
from roadplane.errors import SettingsError
from roadplane.geometry import Plane
from roadplane.scan import Scan

HALF_TRACK = 0.8  # m from the vehicle's middle to its wheels
SHIFT_A_DEGREE = 0.05  # m by which a calibration misplaces a sensor, for each degree that it misturns it
PARTS = 24  # of a sweep that takes time, each from one pose
PITCHING, ROLLING = 1.1, 0.7  # Hz, of a body on its springs

DEFAULT_STREET, DEFAULT_SENSOR = Street(), Sensor()


@dataclass(frozen=True, eq=False)
class SimulatedScan(LabelledScan):
    plane: Plane
    """The ground that the vehicle stands on, in the scan's frame."""
    pose: Array
    """(4, 4), from the scan's frame to the world."""
    things: Array
    """For each point, its place among `Street.things`, or -1."""
    moving: Array
    """For each point, whether it is on something that moves through a drive."""


def simulate(
    street: Street = DEFAULT_STREET, sensor: Sensor | Rig = DEFAULT_SENSOR, seed: int = 0
) -> SimulatedScan:
    """One sweep, in the sensor's frame, ring by ring. The seed places the scenery and draws the noise.

    The same street and seed give the same scene to every sensor.
    """
    return Drive(street, sensor, seed, frames=1)[0]


class Drive:
    """Sweeps along one street, `step` metres and `interval` seconds apart. Each is made when asked for.

    A sweep lasts `duration` seconds from its pose on. The body pitches and rolls by up to `rocking` degrees.
    """

    def __init__(
        self,
        street: Street = DEFAULT_STREET,
        sensor: Sensor | Rig = DEFAULT_SENSOR,
        seed: int = 0,
        frames: int = 10,
        step: float = 1.0,
        interval: float = 0.1,
        duration: float = 0.0,
        rocking: float = 0.0,
    ) -> None:
        if frames < 1 or step < 0 or not interval > 0:
            raise SettingsError("a drive needs a frame, a step of at least 0 and an interval above 0")
        self.street, self.sensor, self.seed = street, sensor, seed
        self.frames, self.step, self.interval = frames, step, interval
        self.rocking = rocking
        self._times = np.arange(PARTS if duration else 1) * (duration / PARTS)
        self._terrain = Terrain(street, seed)
        self._paint = Paint(self._terrain, seed)
        self._scenery = Scenery(self._terrain, seed, step * (frames - 1), step / interval)
        self._still = stand([one for one in self._scenery.objects if not one.speed], self._terrain)
        if street.land:
            self._still = joined([self._still, land.strew(street.land, self._terrain, seed)])

    def __len__(self) -> int:
        return self.frames

    def __iter__(self) -> Iterator[SimulatedScan]:
        return (self[frame] for frame in range(self.frames))

    def __getitem__(self, frame: int) -> SimulatedScan:
        frame, rig = range(self.frames)[frame], self.sensor
        moments = frame + self._times / self.interval
        vehicle = [self._vehicle(moment * self.step) @ self._rocked(moment) for moment in moments]
        lean = self._rocked(frame)
        if isinstance(rig, Sensor) and rig.levelled:
            vehicle = [_pose(pose[:3, 3], self.street.heading) for pose in vehicle]
            lean = np.linalg.solve(self._vehicle(frame * self.step), vehicle[0])
        solids = joined([self._still, self._traffic(frame * self.interval)])
        if isinstance(rig, Sensor):
            mount, found = _mount(rig), self._sweep(rig, 0, frame, vehicle, solids)
        else:
            mount = _pose((0, 0, rig.height))
            found = Sweep(*map(np.concatenate, zip(*self._merge(rig, frame, vehicle, solids), strict=True)))
        fields = {"intensity": found.intensity, "ring": found.ring}
        if len(self._times) > 1:
            fields["time"] = self._times[found.part].astype(np.float32)
        standing = lean @ mount
        return SimulatedScan(
            f"street-{self.seed}" + (f"-{frame:06d}" if self.frames > 1 else ""),
            Scan(np.ascontiguousarray(found.points, dtype=np.float32), fields),
            found.classes,
            Plane(standing[2, :3], float(standing[2, 3])),
            vehicle[0] @ mount,
            found.things,
            found.moving,
        )

    def ground_z(self, xy: Array) -> Array:
        """The true ground's height at (N, 2) places in the world."""
        return self._terrain.height(xy[:, 0], xy[:, 1])

    def _rocked(self, moment: float) -> Array:
        phases = 2 * np.pi * np.array([PITCHING, ROLLING]) * moment * self.interval + self.seed
        return _pose((0, 0, 0), 0, *self.rocking * np.sin(phases))

    def _merge(self, rig: Rig, frame: int, vehicle: list[Array], solids: Solids) -> Iterator[Sweep]:
        errors = np.random.default_rng([self.seed, 9]).normal(0, rig.misalignment, (len(rig.sensors), 6))
        errors[0] = 0
        for number, (sensor, error) in enumerate(zip(rig.sensors, errors, strict=True)):
            found = self._sweep(sensor, number, frame, vehicle, solids)
            believed = (
                _pose((0, 0, -rig.height)) @ _mount(sensor) @ _pose(SHIFT_A_DEGREE * error[:3], *error[3:])
            )
            yield found._replace(points=found.points @ believed[:3, :3].T + believed[:3, 3])

    def _sweep(self, sensor: Sensor, number: int, frame: int, path: list[Array], solids: Solids) -> Sweep:
        vehicle, pose = path[0], path[0] @ _mount(sensor)
        sizes = np.linalg.norm(solids.axes, axis=(1, 2))
        solids = solids.only(np.linalg.norm(solids.centre - pose[:3, 3], axis=1) < sensor.reach + sizes)
        if sensor.body:
            own = Object(models.own_car(sensor.body, sensor.height), 0.0, 0.0, speed=self.step)
            origin = vehicle @ (sensor.forward, sensor.left, 0, 1)
            solids = joined(
                [solids, assemble([own], origin[None, :3], vehicle[None, :3, :3], np.ones(1, bool))]
            )
        faults, noise = (
            np.random.default_rng([self.seed, *key]) for key in ((7, number), (8, number, frame))
        )
        return sweep(sensor, [one @ _mount(sensor) for one in path], self._paint, solids, faults, noise)

    def _traffic(self, time: float) -> Solids:
        """What leaves one end of the furnished street comes back at the other."""
        first, span = self._scenery.first, self._scenery.last - self._scenery.first
        moved = [
            one._replace(along=first + (one.along + one.speed * time - first) % span)
            for one in self._scenery.objects
            if one.speed
        ]
        return stand(moved, self._terrain)

    def _vehicle(self, along: float) -> Array:
        """Its pose on the ground. It leans as its wheels do, but beside the road it is an upright pole."""
        plan, offset = self._terrain.plan, self.street.offset
        alongs = along + HALF_TRACK * np.array([0.0, 1, -1, 0, 0])
        acrosses = offset + HALF_TRACK * np.array([0.0, 0, 0, 1, -1])
        x, y = plan.to_world(alongs, acrosses)
        wheels = np.column_stack([x, y, self._terrain.height(x, y)])
        forward, left = wheels[1] - wheels[2], wheels[3] - wheels[4]
        place = plan.locate(alongs, acrosses)
        off_road = np.maximum(place.beyond, place.island) > 0
        if off_road[3:].any():
            left[2] = 0
        if off_road[:3].any():
            forward[2] = 0
        up = np.cross(forward, left)
        axes = np.column_stack([forward, np.cross(up, forward), up])
        pose = _pose(wheels[0])
        pose[:3, :3] = axes / np.linalg.norm(axes, axis=0)
        return np.asarray(pose @ _pose((0, 0, 0), self.street.heading))


def _mount(sensor: Sensor) -> Array:
    return _pose((sensor.forward, sensor.left, sensor.height), sensor.yaw, sensor.pitch, sensor.roll)


def _pose(place: Array | tuple[float, ...], yaw: float = 0, pitch: float = 0, roll: float = 0) -> Array:
    pose = np.eye(4)
    for (first, second), angle in (((0, 1), yaw), ((2, 0), pitch), ((1, 2), roll)):
        turn, cos, sin = np.eye(4), math.cos(math.radians(angle)), math.sin(math.radians(angle))
        turn[[first, first, second, second], [first, second, first, second]] = cos, -sin, sin, cos
        pose = pose @ turn
    pose[:3, 3] = place
    return pose
