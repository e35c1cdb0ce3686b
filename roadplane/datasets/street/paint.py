"""The ground's material and reflectance at any place."""

import numpy as np

from roadplane.datasets import classes
from roadplane.datasets.street.chance import Array, Draw, Noise
from roadplane.datasets.street.terrain import Terrain
from roadplane.datasets.street.ways import Place

LANE_WIDTH, LINE_WIDTH = 3.3, 0.14  # m
DASH, DASH_PERIOD = 3.0, 8.0  # m
ZEBRA_LENGTH, ZEBRA_PERIOD = 3.0, 1.0  # m


class Paint:
    def __init__(self, terrain: Terrain, seed: int) -> None:
        draw = Draw(seed, stream=5)
        self.terrain, self.street = terrain, terrain.street
        self._patches, self._repairs = Noise(draw, draw.spread(2, 12)), Noise(draw, 7.0)
        ways = terrain.plan.ways
        self._way_tones = np.array([0, *(draw.between(-3, 5, chance=0.6) for _ in ways)], np.float32)
        self._lane_tones = np.array([draw.between(-3, 3, chance=0.3) for _ in range(16)], np.float32)
        self._repair_tone, self._bay_tone = draw.between(-3, 3), draw.between(0, 1)
        self._gutter_tone = draw.between(-2, 4, chance=0.4)
        self._edge_line = draw.between(0.2, 2.2, chance=0.25)
        self._zebras = [
            way.crossing.ahead + draw.sign() * (way.crossing.width / 2 + 4)
            for way in ways
            if draw.happens(0.4)
        ]
        self._concrete = np.array([draw.happens(0.35) for _ in range(16)])

    def at(self, x: Array, y: Array) -> tuple[Array, Array, Array]:
        """The class, the reflectance, and the number of the pit there or -1."""
        street, given, cover = self.street, self.street.reflectance, self.terrain.cover(x, y)
        place = cover.place
        road = (place.beyond <= 0) & (place.island <= 0)
        material = np.full(x.shape, classes.PAVEMENT, np.uint16)
        material[cover.grass], material[cover.bay] = classes.TERRAIN, classes.PARKING
        material[road] = classes.CARRIAGEWAY
        if street.markings:
            material[road & self._painted(place)] = classes.LANE_MARKING

        usual = np.zeros(max(classes.GROUND) + 1, np.float32)
        usual[[classes.CARRIAGEWAY, classes.LANE_MARKING]] = given.road, given.marking
        usual[[classes.PAVEMENT, classes.TERRAIN]] = given.pavement, given.grass
        usual[classes.PARKING] = given.road + self._bay_tone * (given.pavement - given.road)
        lane = np.floor(place.aside / LANE_WIDTH).astype(np.int32) & 15
        asphalt = self._way_tones.take(place.way) + self._lane_tones.take(lane)
        asphalt += self._repair_tone * (self._repairs(x, y) > 1.3) + self._gutter_tone * (place.beyond > -0.4)
        tone = self._patches(x, y) + np.where(road, asphalt, 2 * self.terrain.plots.tone.take(cover.plot))
        reflectance = usual.take(material) * np.exp(given.patchiness * tone)
        for way in (way for way in self.terrain.plan.ways if way.crossing.paved):
            blocks = (place.way == way.number) & (np.abs(place.across) > street.width / 2) & road
            reflectance[blocks] *= given.pavement / given.road
        if given.concrete != 1:
            slab = self._concrete.take(np.where(place.way > 0, place.way + 7, lane), mode="wrap")
            reflectance[slab & (material == classes.CARRIAGEWAY)] *= given.concrete

        things = np.full(x.shape, -1, np.int16)
        for index, pit in enumerate(street.things):
            if pit.kind == "pit":
                within = self.terrain.plan.inside(pit, place.along, place.across) > 0
                things[within], material[within] = index, classes.OTHER_OBJECT
        return material, reflectance, things

    def _painted(self, place: Place) -> Array:
        """Dashes between the lanes, zebra crossings, and a line along each edge that has no kerb."""
        street = self.street
        half = (street.width - street.median) / 2
        lane = half / max(1, round(half / LANE_WIDTH))
        outwards = np.abs(place.aside) - street.median / 2 * (place.way == 0)
        on_line = np.abs(outwards - lane * np.round(outwards / lane)) < LINE_WIDTH / 2
        painted = on_line & (outwards < half - 1) & (place.run % DASH_PERIOD < DASH)
        for ahead in self._zebras:
            painted |= (np.abs(place.along - ahead) < ZEBRA_LENGTH / 2) & (place.across % ZEBRA_PERIOD < 0.5)
        lined = np.where(place.across > 0, street.left.kerb == 0, street.right.kerb == 0) | bool(
            self._edge_line
        )
        return np.asarray(
            painted | (lined & (np.abs(place.beyond + (self._edge_line or 0.3)) < LINE_WIDTH / 2))
        )
