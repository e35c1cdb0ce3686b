"""Roads whose profile is known, as a vehicle's scanner maps them. The tests share them with the benchmark."""

import tempfile
from pathlib import Path
from typing import NamedTuple

import numpy as np
import rasterio
from numpy.typing import NDArray

from roadplane import Result, Scan, survey

Array = NDArray[np.float64]
# What nine stations in ten should be within, in the profile's own units.
TOLERANCES = {"grade": 0.1, "slope_left": 0.1, "slope_right": 0.1, "width": 0.1}
TOLERANCES |= {"kerb_left": 0.01, "kerb_right": 0.01, "rut": 0.005, "headroom": 0.03}
# Metres: the pavements' width, how far right of the crown the vehicle drives, and its scanner's height.
PAVEMENT, LANE, EYE = 3.0, 1.0, 2.2
STEP = 0.05


class Mapped(NamedTuple):
    scan: Scan
    poses: Array


class Road:
    """Places are metres along the vehicle's path and to the left of the crown."""

    def __init__(
        self, seed: int, length: float = 100.0, origin: tuple[float, ...] = (456e3, 543e4, 115)
    ) -> None:
        self.random = random = np.random.default_rng(seed)
        self.length, self.origin, self.phases = length, np.array(origin), random.uniform(0, 7, 9)
        self.along = np.arange(-10, length + 10, STEP)
        self.headings = random.uniform(0, 7) + random.uniform(0.3, 0.7) * np.sin(
            self.along / 22 + self.phases[0]
        )
        self.path = np.cumsum(STEP * np.exp(1j * self.headings))
        self.half, self.has_crown = random.uniform(3.6, 5.5), seed % 3 > 0
        self.cars = [(at, random.choice([-1, 1])) for at in np.arange(6, length, 9) if random.random() < 0.5]
        self.gantries = [(at + 0.5, random.uniform(4, 6)) for at in np.arange(20, length, 35)]

    def wave(self, k: int, along: Array, low: float, high: float, period: float) -> Array:
        return low + (high - low) * (1 + np.sin(2 * np.pi * along / period + self.phases[k])) / 2

    def edge(self, along: Array, side: int | Array) -> Array:
        return self.half + self.wave(1, along + 40 * side, -0.3, 0.3, 130)

    def kerb(self, along: Array, side: int | Array) -> Array:
        return self.wave(2, along + 25 * side, 0.07, 0.16, 90)

    def slope(self, along: Array, side: int | Array) -> Array:
        return (
            self.wave(3, along + 30 * side, -0.035, -0.015, 170)
            if self.has_crown
            else side * self.wave(3, along, -0.04, 0.04, 240)
        )

    def z(self, along: Array, left: Array) -> Array:
        side = np.where(left > 0, 1, -1)
        beyond = np.abs(left) - self.edge(along, side)
        ruts = sum(np.exp(-(((np.abs(left) - at) / 0.28) ** 2)) for at in (0.9, 2.5))
        across = self.slope(along, side) * (np.abs(left) - beyond.clip(min=0))
        across -= self.wave(4, along, -0.01, 0.03, 70).clip(min=0) * ruts
        return (
            self.wave(5, along, -1.5, 1.5, 190)
            + across
            + (beyond > 0) * (self.kerb(along, side) + 0.02 * beyond)
        )

    def place(self, along: Array, left: Array, over: Array | float = 0.0) -> Array:
        plan = np.interp(along, self.along, self.path) + 1j * (left + LANE) * np.exp(
            1j * np.interp(along, self.along, self.headings)
        )
        return np.column_stack([plan.real, plan.imag, self.z(along, left) + over]) + self.origin

    def mapped(self, density: float = 300.0, noise: float = 0.004) -> Mapped:
        """A parked car hides the road under it and the pavement behind."""
        random, reach = self.random, self.half + PAVEMENT

        def spread(*bounds: tuple[float, float], area: float) -> Array:
            return random.uniform(*np.transpose(bounds), (round(density * area), len(bounds))).T

        along, left = spread((-5, self.length + 5), (-reach, reach), area=(self.length + 10) * 2 * reach)
        parts = [(along, left, 0 * along)]
        for side in (-1, 1):
            along, up = spread((-5, self.length + 5), (0, 1), area=0.12 * self.length)
            parts.append((along, side * (self.edge(along, side) - 1e-9), up * self.kerb(along, side)))
            along, up = spread((-5, self.length + 5), (0, 5), area=1.5 * self.length)
            parts.append((along, side * reach + 0 * along, up))
        along, left, over = np.concatenate(parts, axis=1)
        is_road = np.abs(left) < self.edge(along, np.sign(left))
        seen, things = np.ones(len(along), bool), []
        for at, side in self.cars:
            near = self.edge(np.array(at), side) - 2
            seen &= (np.abs(along - at) > 2.2) | (side * left < near) | (over > 1.5)
            run, round_it = spread((at - 2.2, at + 2.2), (0.2, 3.3), area=13)
            things.append((run, side * (near + (round_it - 1.5).clip(min=0)), round_it.clip(max=1.5)))
        for at, height in self.gantries:
            run, across = spread((at - 1.3, at + 1.3), (-reach, reach), area=2.6 * reach)
            things.append((run, across, height + self.z(run, 0 * run) - self.z(run, across)))
        points = np.vstack(
            [self.place(along[seen], left[seen], over[seen]), *(self.place(*one) for one in things)]
        )
        intensity = np.append(np.where(is_road, 0.15, 0.35)[seen], np.full(len(points) - seen.sum(), 0.5))
        fields = {"intensity": np.float32(intensity + random.normal(0, 0.03, len(points)))}
        driven = np.arange(0, self.length + 0.5, 1.0)
        poses = np.tile(np.eye(4), (len(driven), 1, 1))
        poses[:, :3, 3] = self.place(driven, np.full(len(driven), -LANE), EYE)
        return Mapped(Scan(points + random.normal(0, noise, points.shape), fields), poses)

    def truth(self, stations: Array) -> dict[str, Array]:
        lane = np.full(len(stations), -LANE)
        true = {
            "z": self.place(stations, lane)[:, 2],
            "width": self.edge(stations, 1) + self.edge(stations, -1),
        }
        true["grade"] = 100 * (self.z(stations + 0.5, lane) - self.z(stations - 0.5, lane))
        for name, side in ("left", 1), ("right", -1):
            true[f"slope_{name}"], true[f"kerb_{name}"] = (
                100 * self.slope(stations, side),
                self.kerb(stations, side),
            )
        true["rut"], true["headroom"] = np.zeros(len(stations)), np.full(len(stations), np.nan)
        for k, at in enumerate(stations):
            left = np.arange(-self.edge(at, -1) + 0.01, self.edge(at, 1), STEP)
            z = self.z(np.full(len(left), at), left)
            for span in range(2, round(2 / STEP) + 1):
                under = np.lib.stride_tricks.sliding_window_view(z, span + 1)
                gaps = np.linspace(under[:, 0], under[:, -1], span + 1, axis=1) - under
                true["rut"][k] = max(true["rut"][k], gaps.max())
            for middle, height in self.gantries:
                if abs(at - middle) < 1.8:
                    true["headroom"][k] = height + self.z(at, np.array(0.0)) - z.max()
        return true

    def off_kerb(self, points: Array) -> tuple[Array, Array, Array]:
        """Each point's station, its side, and how far it is beyond the kerb there."""
        plan = (points[:, :2] - self.origin[:2]) @ [1, 1j]
        nearest = np.array([np.abs(self.path - one).argmin() for one in plan])
        left = ((plan - self.path[nearest]) * np.exp(-1j * self.headings[nearest])).imag - LANE
        along, side = self.along[nearest], np.sign(left)
        return along, side, np.abs(left) - self.edge(along, side)

    def step_errors(self, scan: Scan, result: Result) -> Array:
        """Of a 5 cm terrain model, between 15 cm before the left kerb and 15 cm after it."""
        along = np.arange(0, self.length, 0.3)
        along = along[~self.is_hidden(along, 1, margin=0.5)]
        foot, top = (self.place(along, self.edge(along, 1) + out) for out in (-0.15, 0.15))
        with tempfile.TemporaryDirectory() as folder:
            survey.save_dtm(Path(folder, "a.tif"), scan, result, 0.05)
            with rasterio.open(Path(folder, "a.tif")) as image:
                low, high = (np.concatenate([*image.sample(places[:, :2])]) for places in (foot, top))
        return np.abs(high - low - (top - foot)[:, 2])

    def is_hidden(self, along: Array, side: int | Array, margin: float = 0.0) -> NDArray[np.bool_]:
        hidden = [(np.abs(along - at) < 2.2 + margin) & (side == own) for at, own in self.cars]
        return np.any([np.zeros(len(along), bool), *hidden], axis=0)
