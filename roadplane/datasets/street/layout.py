"""The description of a street. Lengths are metres, angles degrees, and grades rise over run."""

from dataclasses import dataclass
from typing import Literal

from roadplane.config import require_choice

INDOORS = ("car park", "corridor", "room")
KINDS = ("street", "lot", "tunnel", "underpass", "bridge", *INDOORS)
THINGS = ("box", "pallet", "cone", "tyre", "pit")


@dataclass(frozen=True)
class Side:
    """What lies beside the road, in order outwards."""

    kerb: float = 0.12
    """The step up from the road; 0 for none, and negative beside a raised way."""
    verge: float = 0.0
    """The width of grass between the road and the pavement."""
    pavement: float = 2.5
    lawn: float = 0.0
    """The width of grass between the pavement and the frontage."""
    bank: float = 0.0
    """The grade of the grass beyond the pavement; negative where it falls away."""
    ditch: float = 0.0
    """The depth of a ditch just beyond the pavement; negative for a heap, as of snow."""
    drop: float = 0.0
    """How far an embankment falls to the fields; negative in a cutting."""
    frontage: Literal["buildings", "wall", "hedge", "rail", "open"] = "buildings"
    parked: float = 0.0
    """The share of the road's edge that parked cars take."""
    driveways: float = 0.0
    """Metres between dropped kerbs, on average; 0 for none."""
    drive_widths: tuple[float, float] = (2.8, 7.0)
    """The narrowest are footpaths, and the widest lead to yards."""
    dive: float = 0.0
    """From 0 to 1: how steeply driveways fall behind the pavement, as to a garage under a house."""
    bays: float = 0.0
    """The share of the verge that is parking bays."""
    yards: float = 0.0
    """The share of the lawn that is paved."""
    kerb_face: float = 0.03
    """The width over which the kerb rises."""
    crossfall: float = 0.02
    """The pavement's grade down to the road."""
    sod: float = 0.0
    """How far the soil under grass stands over the paving beside it."""


@dataclass(frozen=True)
class Crossing:
    """Another road. At a shallow angle it is a slip road."""

    ahead: float = 18.0
    width: float = 7.0
    angle: float = 90.0
    arms: Literal["both", "left", "right"] = "both"
    corner: float = 4.0
    """The radius of the kerb where the roads meet."""
    grade: float = 0.0
    """How steeply it climbs away from the street."""
    bend: float = 0.0
    ends: bool = False
    """Whether the street ends here, as at a T."""
    camber: float | None = None
    """Its own, if not the street's. Negative for one that drains down its middle."""
    lip: float = 0.0
    """How far it stands over the street's edge, which it climbs within `apron` of it."""
    apron: float = 1.0
    """It also takes up its grade within this."""
    kerbs: float = 1.0
    """The height of its kerbs, as a share of the street's."""
    sill: float = 0.0
    """The step up into it, over a sunken kerb."""
    paved: bool = False
    """Whether it is as bright as the pavement."""
    length: float = 90.0
    """From the street's centre line to its end. A short, wide one is a forecourt."""


@dataclass(frozen=True)
class Island:
    """A kerbed island with round ends, `ahead` along the street and `left` of its centre line."""

    ahead: float = 18.0
    left: float = 0.0
    length: float = 8.0
    width: float = 2.0
    turn: float = 0.0
    grass: bool = False


@dataclass(frozen=True)
class Hump:
    """A rounded speed hump across the road."""

    ahead: float = 10.0
    height: float = 0.08
    length: float = 3.7


@dataclass(frozen=True)
class Ramp:
    """A straight climb to another level, which starts `ahead`."""

    ahead: float = 8.0
    rise: float = 1.5
    length: float = 10.0


@dataclass(frozen=True)
class Thing:
    """Something on the ground, `ahead` along the street and `left` of the vehicle. A plank is a long box."""

    kind: Literal["box", "pallet", "cone", "tyre", "pit"] = "box"
    ahead: float = 10.0
    left: float = 0.0
    length: float = 0.5
    width: float = 0.5
    height: float = 0.15
    """For a pit, its depth."""
    turn: float = 0.0

    def __post_init__(self) -> None:
        require_choice("kind", self.kind, THINGS)


@dataclass(frozen=True)
class Reflectance:
    """The mean intensity of each ground surface near the sensor. The defaults are typical of KITTI."""

    road: float = 0.26
    marking: float = 0.55
    pavement: float = 0.31
    grass: float = 0.36
    patchiness: float = 0.08
    """The share by which it varies from place to place."""
    concrete: float = 1.0
    """How many times as bright as the rest some lanes and side streets are."""


@dataclass(frozen=True)
class Land:
    """The country that a street runs through, and what is strewn over it."""

    reach: float = 50.0
    """Things stand within this of the vehicle, each way."""
    steepness: float = 0.0
    hill_width: float = 40.0
    """Hills about so wide and of about that grade, with smaller ones on them."""
    terraces: float = 0.0
    """The height of the steps that slopes are cut into, as stairs or a quarry are; 0 for none."""
    trees: int = 0
    tree_height: float = 12.0
    houses: int = 0
    rocks: int = 0
    furniture: int = 0
    wires: int = 0
    clearing: float = 0.35
    """Nothing stands within this of the sensor's axis."""


@dataclass(frozen=True)
class Street:
    """A street, and where the vehicle stands on it."""

    kind: Literal["street", "lot", "tunnel", "underpass", "bridge", "car park", "corridor", "room"] = "street"
    """A lot is all road, with no kerb. An underpass has a bridge overhead; a bridge has land far below.

    The last three are indoors, with walls `width` and `length` apart, and a floor that is all road.
    """
    width: float = 9.0
    camber: float = 0.02
    """The grade from the crown down to each edge."""
    slope: float = 0.02
    """The grade along the street. The vehicle leans with it."""
    hill: float = 0.015
    """The grade added from `hill_start` on: 0.12 makes a steep hill ahead."""
    hill_start: float = 10.0
    bend: float = 0.0
    """Degrees that the street turns left in 100 m."""
    crossing: Crossing | None = None
    median: float = 0.0
    """The width of a raised island along the middle, which is part of `width`."""
    median_grass: bool = False
    left: Side = Side(pavement=3.0, parked=0.35)
    right: Side = Side(pavement=2.2, lawn=7.0, bank=0.1, frontage="hedge")
    markings: bool = True
    unevenness: float = 0.006
    """How far the road's surface strays from its design."""
    grass: float = 0.015
    """The mean height of the echoes from grass."""
    reflectance: Reflectance = Reflectance()
    cars: int = 4
    """Cars in traffic. This and the counts below are for the 120 m about the vehicle."""
    people: int = 8
    poles: int = 8
    bushes: int = 10
    trees: int = 10
    offset: float = -2.0
    """How far left of the centre line the vehicle stands."""
    heading: float = 0.0
    """How far left of the street's direction the sensor's x axis points."""
    length: float = 60.0
    """Indoors, from wall to wall."""
    ceiling: float = 2.6
    """Indoors, over the floor."""
    lorries: float = 0.0
    """The distance from the vehicle's middle to a queue of lorries on each side; 0 for none."""
    humps: tuple[Hump, ...] = ()
    ramp: Ramp | None = None
    things: tuple[Thing, ...] = ()
    side_streets: tuple[Crossing, ...] = ()
    """More roads, beside `crossing`."""
    islands: tuple[Island, ...] = ()
    tilt: float = 0.0
    """The grade of road and land together, up to the left."""
    winding: float = 0.0
    """How far the street swings to each side, in bends about 100 m long."""
    rolling: float = 0.0
    """How far it rises and falls, over hills about 300 m apart."""
    swell: float = 0.0
    """How far the road's edges stray from parallel."""
    gutter: float = 0.0
    """How far the road dips in the `gutter_width` along each edge; negative where it rises."""
    gutter_width: float = 0.5
    lay_by: float = 0.0
    """The step up into that width, where it is a lay-by or a cycle lane."""
    crown: float = 0.0
    """How far left of the centre line the crown is."""
    wear: float = 0.0
    """The depth of ruts, sunken lanes and repairs."""
    cobbles: float = 0.0
    """The roughness of the coarsest paving, which is here and there on road and pavement alike."""
    barrier: float = 0.0
    """The height of a barrier along the median; 0 for none."""
    relief: float = 0.0
    """How far unpaved land strays from its design."""
    land: Land | None = None

    def __post_init__(self) -> None:
        require_choice("kind", self.kind, KINDS)

    @property
    def all_road(self) -> bool:
        return self.kind == "lot" or self.kind in INDOORS
