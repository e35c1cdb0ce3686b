"""SemanticKITTI's class numbers, which every labelled source is mapped to, and the groups that scores use."""

UNLABELLED = 0
OUTLIER = 1
CAR = 10
BICYCLE = 11
BUS = 13
MOTORCYCLE = 15
TRUCK = 18
OTHER_VEHICLE = 20
PERSON = 30
CARRIAGEWAY = 40
PARKING = 44
PAVEMENT = 48
OTHER_GROUND = 49
BUILDING = 50
FENCE = 51
OTHER_STRUCTURE = 52
LANE_MARKING = 60
VEGETATION = 70
TRUNK = 71
TERRAIN = 72
POLE = 80
TRAFFIC_SIGN = 81
OTHER_OBJECT = 99

UNKNOWN = (UNLABELLED, OUTLIER)
ROAD = (CARRIAGEWAY, LANE_MARKING)
GROUND = (*ROAD, PARKING, PAVEMENT, OTHER_GROUND, TERRAIN)
# SemanticKITTI gives each kind a second number, from 252, for when it moves.
VEHICLES = (CAR, BICYCLE, BUS, MOTORCYCLE, 16, TRUCK, OTHER_VEHICLE, 252, 256, 257, 258, 259)
CARS = (CAR, 252)
PEOPLE = (PERSON, 31, 32, 253, 254, 255)
ROAD_USERS = (*VEHICLES, *PEOPLE)

# Every known class once, ground first: the columns of a breakdown by class.
GROUPS = {
    "road": ROAD,
    "parking": (PARKING,),
    "pavement": (PAVEMENT,),
    "terrain": (TERRAIN,),
    "other ground": (OTHER_GROUND,),
    "vehicles": VEHICLES,
    "people": PEOPLE,
    "structures": (BUILDING, FENCE, OTHER_STRUCTURE),
    "vegetation": (VEGETATION,),
    "other objects": (TRUNK, POLE, TRAFFIC_SIGN, OTHER_OBJECT),
}
