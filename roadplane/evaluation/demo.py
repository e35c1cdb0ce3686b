"""The demo: the real detector on a simulated street, scored against its true labels."""

from pathlib import Path

from roadplane import formats
from roadplane.batch import outputs, summary
from roadplane.datasets.labelled import LabelledScan
from roadplane.datasets.street import Crossing, Sensor, Side, Street, simulate
from roadplane.detection import Result
from roadplane.display import poster
from roadplane.evaluation import scores

NAME = "simulated-street"


def describe(street: LabelledScan, result: Result, seconds: float) -> str:
    agreement = {
        "ground F1": f"{scores.ground_f1(street.classes, result.ground):.1%}",
        "road F1": f"{scores.road_f1(street.classes, result.road):.1%}",
    }
    listing = summary.listing("Agreement with the true labels (real streets are harder):", agreement)
    return f"{summary.describe(NAME, summary.figures(result, 'm', seconds))}\n{listing}"


def save(folder: Path, street: LabelledScan, result: Result) -> tuple[Path, Path]:
    """Write the labelled cloud and the picture, and return their paths."""
    cloud, picture = folder / f"{NAME}.ply", folder / f"{NAME}.png"
    outputs.save("ply", cloud, formats.annotated(street.scan, {"true_class": street.classes}), result)
    poster.save(picture, street.scan.points, result, "roadplane on a simulated street")
    return cloud, picture


def junction() -> LabelledScan:
    """A busy junction, open on the side that the picture looks from, scanned high enough to show trees."""
    street = Street(
        left=Side(pavement=3.0, parked=0.4),
        right=Side(pavement=2.2, lawn=5.0, bank=0.1, frontage="open"),
        crossing=Crossing(ahead=14.0, arms="left"),
        cars=8,
        people=14,
        trees=7,
    )
    return simulate(street, Sensor(beams=96, columns=1400, lowest=-30.0, highest=12.0), seed=3)
